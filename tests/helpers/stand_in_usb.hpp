// What the stand-ins of librtlsdr and libhackrf share: the air, a receiver of 8 bits, and its transfers over USB.
//
// The receiver takes samples by the clock, whether or not anybody reads them. So each sample has the tuning of its own
// moment, however late it is handed over.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

struct Carrier {
    double hertz;
    double level; // dBFS at a gain of 0 dB
};
constexpr Carrier CARRIERS[] = {{96.3e6, -46}, {100.25e6, -42}, {103.1e6, -54}};
constexpr double DC_OFFSET = 2;        // steps of the converter
constexpr double LOCK_SECONDS = 0.002; // for which the old frequency goes on after a retune
constexpr int FILTER_ORDER = 5;        // of the analogue filter, a Butterworth

struct Tuning {
    double center = 100e6;
    double rate = 2.048e6;
    double gain = 0;
    double filter = 0; // Hz between its -3 dB points, or 0 for one that is flat over the whole rate
};

class Receiver {
    struct Change {
        double time;
        Tuning tuning;
    };
    std::mutex mutex;
    Tuning wanted;              // with every change so far
    std::deque<Change> changes; // that no sample has reached yet
    Tuning tuning;              // of the next sample
    double time = 0;            // of the next sample
    double phases[std::size(CARRIERS)] = {};
    uint32_t random = 1;

    static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

    // Puts the changes in force that are due, and returns the samples until the next.
    size_t follow_changes()
    {
        std::lock_guard lock(mutex);
        for (; !changes.empty() && changes.front().time <= time; changes.pop_front())
            tuning = changes.front().tuning;
        return changes.empty() ? SIZE_MAX : std::ceil((changes.front().time - time) * tuning.rate);
    }

    // Noise of a triangular distribution, which keeps the rounding from making lines.
    float dither()
    {
        random = random * 1664525 + 1013904223;
        return (int(random >> 24) - int(random >> 16 & 255)) / 128.f;
    }

    void take(uint8_t *bytes, size_t count, float zero)
    {
        std::vector<std::complex<float>> air(count, DC_OFFSET);
        for (size_t k = 0; k < std::size(CARRIERS); k++) {
            const double offset = CARRIERS[k].hertz - tuning.center;
            if (std::abs(offset) >= tuning.rate / 2)
                continue;
            const double loss = tuning.filter ? 1 + std::pow(2 * offset / tuning.filter, 2 * FILTER_ORDER) : 1;
            const double amplitude = 128 * std::pow(10, (CARRIERS[k].level + tuning.gain) / 20) / std::sqrt(loss);
            const auto turn = std::polar(1.0, 2 * M_PI * offset / tuning.rate);
            auto phasor = std::polar(amplitude, phases[k]);
            for (auto &sample : air) {
                sample += phasor;
                phasor *= turn;
            }
            phases[k] = std::arg(phasor);
        }
        const float *parts = reinterpret_cast<float *>(air.data());
        const int lowest = zero ? 0 : -128;
        for (size_t n = 0; n < 2 * count; n++) // 256.5 makes the cast round to the nearest
            bytes[n] = std::clamp(int(parts[n] + dither() + zero + 256.5f) - 256, lowest, lowest + 255);
        time += count / tuning.rate;
    }

public:
    std::atomic<bool> is_streaming{false};
    std::atomic<long> samples_taken{0};

    Tuning get()
    {
        std::lock_guard lock(mutex);
        return wanted;
    }

    void set(double Tuning::*field, double value)
    {
        std::lock_guard lock(mutex);
        wanted.*field = value;
        changes.push_back({now() + (is_streaming ? LOCK_SECONDS : 0), wanted});
    }

    // Hands over transfers of so many bytes until `is_streaming` is cleared. `zero` is the byte for no signal.
    // What comes while all `transfers` are full is lost, and nobody is told.
    template <class Callback> void stream(size_t length, int transfers, float zero, Callback callback)
    {
        std::vector<uint8_t> bytes(length);
        const size_t samples = length / 2;
        time = now();
        while (is_streaming) {
            follow_changes();
            time = std::max(time, now() - transfers * samples / tuning.rate);
            for (size_t done = 0; done < samples;) {
                std::this_thread::sleep_for(std::chrono::duration<double>(time + (samples - done) / tuning.rate - now()));
                const size_t count = std::min(samples - done, follow_changes());
                take(&bytes[2 * done], count, zero);
                done += count;
                follow_changes();
            }
            samples_taken += samples;
            callback(bytes.data());
        }
    }
};

static Receiver receiver;

// For tests: the gain in force, and the samples so far, by which they know that a driver's queue has run over.
extern "C" double stand_in_gain() { return receiver.get().gain; }
extern "C" long stand_in_samples_taken() { return receiver.samples_taken; }

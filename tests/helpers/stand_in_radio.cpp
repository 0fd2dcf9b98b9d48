// A SoapySDR driver with no hardware. It hears a carrier at 100.25 MHz, and a burst at 99.7 MHz twice a second.
// STAND_IN_RADIOS says how many there are. With overflow=1 in its arguments it drops samples now and then,
// and with unplug=SECONDS it falls silent.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Registry.hpp>
#include <atomic>
#include <chrono>
#include <complex>
#include <random>
#include <thread>

using namespace SoapySDR;
using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;

class StandIn : public Device {
    std::atomic<double> center{0}, rate{0}, gain{20};
    std::atomic<bool> automatic{false}, connected{true};
    bool overflows;
    double unplug, now = 0, phases[2] = {};
    long reads = 0;
    Clock::time_point start;
    std::minstd_rand random;

public:
    StandIn(Kwargs args) : overflows(args.count("overflow")), unplug(args.count("unplug") ? stod(args["unplug"]) : 1e9) {}
    std::string getDriverKey() const { return "standin"; }
    size_t getNumChannels(int) const { return 1; }
    Names getStreamFormats(int, size_t) const { return {"CF32"}; }
    Stream *setupStream(int, const std::string &, const std::vector<size_t> &, const Kwargs &) { return (Stream *)this; }
    size_t getStreamMTU(Stream *) const { return 8192; }
    int activateStream(Stream *, int, long long, size_t) { return start = Clock::now(), 0; }

    Names listFrequencies(int, size_t) const { return {"RF"}; }
    RangeList getFrequencyRange(int, size_t, const std::string &) const { return {Range(24e6, 1766e6)}; }
    void setFrequency(int, size_t, const std::string &, double hertz, const Kwargs &) { center = hertz; }
    double getFrequency(int, size_t, const std::string &) const { return center; }
    RangeList getSampleRateRange(int, size_t) const { return {Range(225001, 300000), Range(900001, 3200000)}; }
    void setSampleRate(int, size_t, double hertz) { rate = std::round(hertz / 100) * 100; }
    double getSampleRate(int, size_t) const { return rate; }
    Names listGains(int, size_t) const { return {"TUNER"}; }
    Range getGainRange(int, size_t, const std::string &) const { return Range(0, 40); }
    void setGain(int, size_t, const std::string &, double decibels) { gain = decibels; }
    double getGain(int, size_t, const std::string &) const { return gain; }
    bool hasGainMode(int, size_t) const { return true; }
    void setGainMode(int, size_t, bool on) { automatic = on; }
    bool getGainMode(int, size_t) const { return automatic; }
    Names listAntennas(int, size_t) const { return {"RX", "LOAD"}; }
    void setAntenna(int, size_t, const std::string &name) { connected = name == "RX"; }
    std::string getAntenna(int, size_t) const { return connected ? "RX" : "LOAD"; }

    int readStream(Stream *, void *const *buffers, size_t count, int &, long long &, long)
    {
        if (now > unplug)
            return std::this_thread::sleep_for(std::chrono::milliseconds(100)), SOAPY_SDR_TIMEOUT;
        if (overflows && ++reads % 20 == 0)
            return SOAPY_SDR_OVERFLOW;
        const double step = 1 / rate, offsets[2] = {100.25e6 - center, 99.7e6 - center};
        const double level = connected * std::pow(10, ((automatic ? 30 : gain.load()) - 40) / 20);
        std::uniform_real_distribution<float> noise(-1e-3f, 1e-3f);
        auto *samples = (std::complex<float> *)buffers[0];
        for (size_t i = 0; i < count; i++, now += step) {
            samples[i] = {noise(random), noise(random)};
            for (int k = 0; k < (std::fmod(now, 0.5) > 0.498 ? 2 : 1); k++)
                if (std::abs(offsets[k] * step) < 0.5)
                    samples[i] += std::polar(level / (1 + 9 * k), phases[k] += 2 * M_PI * offsets[k] * step);
        }
        for (double &phase : phases)
            phase = std::fmod(phase, 2 * M_PI);
        std::this_thread::sleep_until(start + std::chrono::duration<double>(now));
        return count;
    }
};

static KwargsList find(const Kwargs &wanted)
{
    KwargsList found;
    const char *count = std::getenv("STAND_IN_RADIOS");
    for (int i = 0; i < (count ? std::atoi(count) : 1); i++)
        if (const auto serial = std::to_string(i); !wanted.count("serial") || wanted.at("serial") == serial)
            found.push_back({{"serial", serial}, {"label", "Stand-in radio " + serial}});
    return found;
}

static Registry registry("standin", find, [](const Kwargs &args) -> Device * { return new StandIn(args); },
                         SOAPY_SDR_ABI_VERSION);

// A SoapySDR driver with no hardware. It hears a carrier at 100.25 MHz, a burst at 99.7 MHz twice a second,
// and with direct sampling a carrier at 7.1 MHz. A bias tee powers an amplifier of 6 dB.
// STAND_IN_RADIOS says how many there are. With STAND_IN_URIS they have a uri and no serial, as Plutos do. Its arguments:
//   like=NAME       the driver whose habits it has: rtlsdr (0.3.3, the default), hackrf, airspy, uhd (a B200),
//                   lime, pluto or sdrplay
//   buffer=SAMPLES  what it takes at one tuning and hands out in pieces; a real RTL-SDR's is 131072
//   overflow=1      every 20th buffer is an overflow, in which lose=BUFFERS go missing; lime and pluto do not say so
//   queue=BUFFERS   that it holds back, so that the old tuning goes on for that long after a retune
//   stations=1      it hears STATIONS instead, with a DC spike and aliases from beyond the edges of its band
//   ppm=ERROR       how fast its oscillator is
//   unplug=SECONDS  when it falls silent
//   absent=1        it fails when the stream starts, as a network radio does that is off
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <complex>
#include <deque>
#include <map>
#include <random>
#include <thread>

using namespace SoapySDR;
using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;
using Name = const std::string &;

// Hz, and dBFS at a gain of 40 dB.
constexpr double STATIONS[][2] = {{88.1e6, -20}, {91.2345e6, -35}, {95.5e6, -10}, {99.99e6, -50}, {104.3007e6, -28}, {107.9e6, -15}};

// A Pluto's getters of rate and frequency wait for the read that is under way. Tests count the calls.
static std::atomic<long> waiting_calls{0};
extern "C" long stand_in_waiting_calls() { return waiting_calls; }

class StandIn : public Device {
    const Kwargs args;
    const bool rtlsdr = is_like("rtlsdr"), hackrf = is_like("hackrf"), airspy = is_like("airspy"), uhd = is_like("uhd");
    const bool lime = is_like("lime"), pluto = is_like("pluto"), sdrplay = is_like("sdrplay");
    std::atomic<double> center{0}, rate{0}, bandwidth{0}, correction{0};
    std::map<std::string, std::atomic<double>> gains;
    // An RTL-SDR begins on automatic, and its driver does not know.
    std::atomic<bool> automatic{rtlsdr}, said_automatic{false}, connected{true}, direct{false}, bias{false};
    std::vector<std::complex<float>> buffer;
    std::deque<std::vector<std::complex<float>>> queue;
    size_t taken;
    double now = 0, stamp = 0, phases[3] = {};
    long buffers = 0;
    Clock::time_point start;
    std::minstd_rand random;

    bool is_like(Name name) const { return (args.count("like") ? args.at("like") : "rtlsdr") == name; }
    double number(Name key, double otherwise = 0) const { return args.count(key) ? stod(args.at(key)) : otherwise; }

    // An SDRplay's stages reduce its gain.
    double true_gain() const { return sdrplay ? 40 - Device::getGain(0, 0) : Device::getGain(0, 0); }

    void fill()
    {
        const double step = 1 / rate, fast = 1 + (number("ppm") - correction) / 1e6, tuned = center * fast;
        const double edge = std::min<double>(rate, bandwidth ? bandwidth : rate) / 2;
        const double offsets[3] = {100.25e6 - tuned, 99.7e6 - tuned, direct ? 7.1e6 - tuned : 1e9};
        const double level = connected * std::pow(10, ((automatic ? 30 : true_gain()) + 6 * bias - 40) / 20);
        const bool stations = number("stations");
        std::uniform_real_distribution<float> noise(-1e-3f, 1e-3f);
        stamp = rtlsdr ? 2 * now : now; // that driver counts bytes for samples
        for (auto &sample : buffer) {
            sample = {noise(random), noise(random)};
            if (stations) {
                sample += 0.02f;
                for (const auto &[hertz, decibels] : STATIONS)
                    if (const double offset = hertz - tuned; std::abs(offset) < 1.15 * edge)
                        sample += std::polar(level * std::pow(10, decibels / 20), 2 * M_PI * offset * now);
            }
            for (int k = 0; k < 3 && !stations; k++)
                if (std::abs(offsets[k]) < edge && (k != 1 || std::fmod(now, 0.5) > 0.498))
                    sample += std::polar(level / (k == 1 ? 10 : 1), phases[k] += 2 * M_PI * offsets[k] * step / fast);
            now += step;
        }
        for (double &phase : phases)
            phase = std::fmod(phase, 2 * M_PI);
        taken = 0;
        std::this_thread::sleep_until(start + std::chrono::duration<double>(now));
        queue.push_back(buffer);
        if (queue.size() <= number("queue"))
            return fill();
        buffer = queue.front();
        queue.pop_front();
    }

public:
    StandIn(const Kwargs &given) : args(given), buffer(number("buffer", 8192)), taken(buffer.size())
    {
        for (Name name : listGains(0, 0))
            gains[name] = hackrf && name != "AMP" ? 16 : getGainRange(0, 0, name).minimum();
    }
    size_t getNumChannels(int) const { return 1; }
    Names getStreamFormats(int, size_t) const { return {"CF32"}; }
    Stream *setupStream(int, Name, const std::vector<size_t> &, const Kwargs &) { return (Stream *)this; }
    size_t getStreamMTU(Stream *) const { return buffer.size(); }
    int activateStream(Stream *, int, long long, size_t)
    {
        if (number("absent"))
            throw std::runtime_error("could not connect");
        return start = Clock::now(), 0;
    }
    bool hasHardwareTime(Name) const { return rtlsdr || uhd || lime; }

    // SoapySDR itself shares a frequency among these parts and sums them, and it finds the correction here.
    Names listFrequencies(int, size_t) const { return rtlsdr ? Names{"RF", "CORR"} : Names{"RF"}; }
    RangeList getFrequencyRange(int, size_t, Name part) const { return {part == "RF" ? Range(24e6, 1766e6) : Range(-1000, 1000)}; }
    void setFrequency(int, size_t, Name part, double value, const Kwargs &) { (part == "RF" ? center : correction) = std::trunc(value); }
    double getFrequency(int, size_t, Name part) const { return waiting_calls++, part == "RF" ? center : correction; }

    RangeList getSampleRateRange(int, size_t) const
    {
        if (uhd) { // the master clock, which only an argument sets, over a whole number
            const double clock = number("master_clock_rate", 16e6);
            RangeList rates;
            for (int n = 512; n; n -= n > 256 ? 4 : n > 128 ? 2 : 1)
                rates.emplace_back(clock / n, clock / n);
            return rates;
        }
        return hackrf ? RangeList{Range(1e6, 1e6), Range(2e6, 2e6)} : RangeList{Range(225001, 300000), Range(900001, 3200000)};
    }
    void setSampleRate(int, size_t, double hertz)
    {
        rate = uhd ? hertz : std::round(hertz / 100) * 100;
        if (hackrf)
            bandwidth = 1.75e6;
    }
    double getSampleRate(int, size_t) const { return waiting_calls++, rate; }
    RangeList getBandwidthRange(int, size_t) const
    {
        return airspy ? RangeList{} : hackrf ? RangeList{Range(1.75e6, 1.75e6), Range(2.5e6, 2.5e6)} : RangeList{Range(0, 8e6)};
    }
    void setBandwidth(int, size_t, double hertz) { bandwidth = airspy ? 0 : hertz; }
    double getBandwidth(int, size_t) const { return airspy ? 0 : bandwidth ? bandwidth.load() : lime ? -1 : rate.load(); }

    Names listGains(int, size_t) const
    {
        if (airspy)
            return {"LNA", "MIX", "VGA"};
        return hackrf ? Names{"LNA", "AMP", "VGA"} : sdrplay ? Names{"IFGR", "RFGR"} : Names{rtlsdr ? "TUNER" : "PGA"};
    }
    Range getGainRange(int, size_t, Name name) const
    {
        return name == "IFGR" ? Range(20, 59) : Range(0, name == "RFGR" ? 9 : name == "AMP" ? 14 : 40);
    }
    void setGain(int, size_t, Name name, double decibels) { gains.at(name) = decibels; }
    double getGain(int, size_t, Name name) const { return gains.at(name); }
    bool hasGainMode(int, size_t) const { return !hackrf; }
    void setGainMode(int, size_t, bool on) { automatic = said_automatic = on; }
    bool getGainMode(int, size_t) const { return said_automatic && !uhd; }

    Names listAntennas(int, size_t) const { return {"RX", "LOAD"}; }
    void setAntenna(int, size_t, Name name) { connected = name == "RX"; }
    std::string getAntenna(int, size_t) const { return connected ? "RX" : "LOAD"; }

    ArgInfoList getSettingInfo() const
    {
        ArgInfo tee, sampling;
        tee.key = hackrf ? "bias_tx" : "biastee", tee.value = "false", tee.type = ArgInfo::BOOL;
        sampling.key = "direct_samp", sampling.value = "0", sampling.type = ArgInfo::STRING;
        sampling.options = {"0", "1", "2"}, sampling.optionNames = {"Off", "I-ADC", "Q-ADC"};
        return uhd ? ArgInfoList{} : rtlsdr ? ArgInfoList{sampling, tee} : ArgInfoList{tee};
    }
    void writeSetting(Name key, Name value)
    {
        if (key == "direct_samp")
            direct = value == "2";
        else
            bias = value == "true";
    }

    int readStream(Stream *, void *const *samples, size_t count, int &flags, long long &nanoseconds, long)
    {
        if (taken == buffer.size()) {
            if (now > number("unplug", 1e9))
                return std::this_thread::sleep_for(std::chrono::milliseconds(100)), airspy ? 0 : SOAPY_SDR_TIMEOUT;
            if (number("overflow") && ++buffers % 20 == 0) {
                now += number("lose") * buffer.size() / rate;
                if (!(lime || pluto))
                    return SOAPY_SDR_OVERFLOW;
            }
            fill();
        }
        count = std::min(count, buffer.size() - taken);
        std::copy_n(buffer.begin() + taken, count, (std::complex<float> *)samples[0]);
        if (hasHardwareTime(""))
            flags |= SOAPY_SDR_HAS_TIME, nanoseconds = std::llround(1e9 * (stamp + taken / rate));
        taken += count;
        return count;
    }
};

static KwargsList find(const Kwargs &wanted)
{
    KwargsList found;
    const char *count = std::getenv("STAND_IN_RADIOS");
    const std::string key = std::getenv("STAND_IN_URIS") ? "uri" : "serial";
    for (int i = 0; i < (count ? std::atoi(count) : 1); i++)
        if (const auto name = (key == "uri" ? "usb:1." : "") + std::to_string(i); !wanted.count(key) || wanted.at(key) == name)
            found.push_back({{key, name}, {"label", "Stand-in radio " + std::to_string(i)}});
    return found;
}

static Registry registry("standin", find, [](const Kwargs &args) -> Device * { return new StandIn(args); },
                         SOAPY_SDR_ABI_VERSION);

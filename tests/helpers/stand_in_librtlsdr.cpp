// A librtlsdr with no USB behind it: one dongle with an R820T tuner. It has what SoapyRTLSDR calls.
#include "stand_in_usb.hpp"
#include <cerrno>
#include <cstring>

// Tenths of a dB that each step of the tuner's two amplifiers adds. They are raised in turn.
constexpr int LNA_STEPS[] = {9, 13, 40, 38, 13, 31, 22, 26, 31, 26, 14, 19, 5, 35, 13};
constexpr int MIXER_STEPS[] = {5, 10, 10, 19, 9, 10, 25, 17, 10, 8, 16, 13, 6, 3};
constexpr double AUTOMATIC_GAIN = 25;
constexpr double CRYSTAL = 28.8e6;
constexpr int R820T = 5;

static int asked_gain, correction;

static std::vector<int> gains()
{
    std::vector<int> all{0};
    for (size_t k = 0; k < std::size(MIXER_STEPS); k++) {
        all.push_back(all.back() + LNA_STEPS[k]);
        all.push_back(all.back() + MIXER_STEPS[k]);
    }
    all.push_back(all.back() + LNA_STEPS[14]);
    all.erase(all.end() - 2); // the library does not list the mixer's last step
    return all;
}

extern "C" {

uint32_t rtlsdr_get_device_count() { return 1; }
const char *rtlsdr_get_device_name(uint32_t) { return "Stand-in RTL2832U"; }
int rtlsdr_get_index_by_serial(const char *) { return 0; }
int rtlsdr_get_tuner_type(void *) { return R820T; }
int rtlsdr_close(void *) { return 0; }

int rtlsdr_get_device_usb_strings(uint32_t, char *maker, char *product, char *serial)
{
    std::strcpy(maker, "Nobody");
    std::strcpy(product, "Stand-in");
    std::strcpy(serial, "00000001");
    return 0;
}

int rtlsdr_open(void **device, uint32_t)
{
    *device = &receiver;
    receiver.set(&Tuning::gain, AUTOMATIC_GAIN);
    return 0;
}

int rtlsdr_set_center_freq(void *, uint32_t hertz) { return receiver.set(&Tuning::center, hertz), 0; }
uint32_t rtlsdr_get_center_freq(void *) { return receiver.get().center; }
int rtlsdr_get_freq_correction(void *) { return correction; }

int rtlsdr_set_freq_correction(void *, int ppm)
{
    if (ppm == correction)
        return -2;
    correction = ppm;
    return 0;
}

// The resampler divides the crystal by a number with 20 binary places.
int rtlsdr_set_sample_rate(void *, uint32_t rate)
{
    if (rate <= 225000 || rate > 3200000 || (rate > 300000 && rate <= 900000))
        return -EINVAL;
    receiver.set(&Tuning::rate, CRYSTAL * 0x100000 / std::floor(CRYSTAL * 0x100000 / rate));
    return 0;
}
uint32_t rtlsdr_get_sample_rate(void *) { return receiver.get().rate; }
int rtlsdr_set_tuner_bandwidth(void *, uint32_t hertz) { return receiver.set(&Tuning::filter, hertz), 0; }

int rtlsdr_get_tuner_gains(void *, int *listed)
{
    const auto all = gains();
    if (listed)
        std::copy(all.begin(), all.end(), listed);
    return all.size();
}

// The tuner is raised until it has at least that gain, and the library remembers what was asked for.
int rtlsdr_set_tuner_gain(void *, int tenths)
{
    const auto all = gains();
    asked_gain = tenths;
    receiver.set(&Tuning::gain, *std::lower_bound(all.begin(), all.end() - 1, tenths) / 10.0);
    return 0;
}
int rtlsdr_get_tuner_gain(void *) { return asked_gain; }
int rtlsdr_set_tuner_gain_mode(void *, int is_manual) { return receiver.set(&Tuning::gain, is_manual ? 0 : AUTOMATIC_GAIN), 0; }

int rtlsdr_set_tuner_if_gain(void *, int, int) { return 0; }
int rtlsdr_set_agc_mode(void *, int) { return 0; }
int rtlsdr_set_bias_tee(void *, int) { return 0; }
int rtlsdr_set_direct_sampling(void *, int) { return 0; }
int rtlsdr_set_offset_tuning(void *, int) { return -2; } // not with this tuner
int rtlsdr_set_testmode(void *, int) { return 0; }

// The driver calls this just before it starts the thread that reads.
int rtlsdr_reset_buffer(void *) { return receiver.is_streaming = true, 0; }
int rtlsdr_cancel_async(void *) { return receiver.is_streaming = false, 0; }

int rtlsdr_read_async(void *, void (*callback)(uint8_t *, uint32_t, void *), void *context, uint32_t count, uint32_t length)
{
    const uint32_t bytes = length && length % 512 == 0 ? length : 262144;
    receiver.stream(bytes, count ? count : 15, 127.4f, [&](uint8_t *buffer) { callback(buffer, bytes, context); });
    return 0;
}
}

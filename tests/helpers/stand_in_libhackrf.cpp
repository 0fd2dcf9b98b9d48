// A libhackrf with no USB behind it: one HackRF One. It has what SoapyHackRF calls.
#include "stand_in_usb.hpp"
#include <cstring>

constexpr uint32_t FILTERS[] = {1750000, 2500000,  3500000,  5000000,  5500000,  6000000,  7000000,  8000000,
                                9000000, 10000000, 12000000, 14000000, 15000000, 20000000, 24000000, 28000000};
constexpr int TRANSFER_BYTES = 262144, TRANSFERS = 4;
constexpr int INVALID_PARAMETER = -2, STREAMING_STOPPED = -1003;

struct Transfer {
    void *device;
    uint8_t *buffer;
    int buffer_length, valid_length;
    void *rx_context, *tx_context;
};
struct DeviceList {
    char **serials;
    int *board_ids, *indices, count;
    void **usb_devices;
    int usb_count;
};
struct Identity {
    uint32_t part[2], serial[4];
};

static std::thread reader;
static int amp = 0, lna = 40, vga = 16; // dB; the firmware starts the LNA at its most

static int set_gain(int &stage, int decibels)
{
    stage = decibels;
    receiver.set(&Tuning::gain, amp + lna + vga);
    return 0;
}

extern "C" {

int hackrf_init() { return 0; }
int hackrf_exit() { return 0; }
const char *hackrf_error_name(int) { return "a stand-in's error"; }
const char *hackrf_board_id_name(int) { return "HackRF One"; }
int hackrf_board_id_read(void *, uint8_t *id) { return *id = 2, 0; }
int hackrf_version_string_read(void *, char *version, uint8_t) { return std::strcpy(version, "stand-in"), 0; }
int hackrf_board_partid_serialno_read(void *, Identity *identity) { return *identity = {{1, 2}, {0, 0, 0, 1}}, 0; }
int hackrf_si5351c_read(void *, uint16_t, uint16_t *value) { return *value = 0x51, 0; }

DeviceList *hackrf_device_list()
{
    static char serial[] = "00000000000000000000000000000001", *serials[] = {serial};
    static int board_id = 0x6089, index = 0;
    static DeviceList list{serials, &board_id, &index, 1, nullptr, 0};
    return &list;
}
void hackrf_device_list_free(DeviceList *) {}
int hackrf_open_by_serial(const char *, void **device) { return *device = &receiver, set_gain(amp, amp); }
int hackrf_device_list_open(DeviceList *, int, void **device) { return hackrf_open_by_serial("", device); }
int hackrf_close(void *) { return 0; }

// The widest filter that is no wider than that, or else the narrowest.
uint32_t hackrf_compute_baseband_filter_bw(uint32_t hertz) { return std::upper_bound(FILTERS + 1, std::end(FILTERS), hertz)[-1]; }
uint32_t hackrf_compute_baseband_filter_bw_round_down_lt(uint32_t hertz) { return hackrf_compute_baseband_filter_bw(hertz - 1); }

// The firmware takes the narrowest filter that is at least that wide.
int hackrf_set_baseband_filter_bandwidth(void *, uint32_t hertz)
{
    receiver.set(&Tuning::filter, *std::lower_bound(FILTERS, std::end(FILTERS) - 1, hertz));
    return 0;
}

int hackrf_set_sample_rate(void *device, double rate)
{
    receiver.set(&Tuning::rate, rate);
    return hackrf_set_baseband_filter_bandwidth(device, hackrf_compute_baseband_filter_bw(0.75 * rate));
}

int hackrf_set_freq(void *, uint64_t hertz) { return receiver.set(&Tuning::center, hertz), 0; }
int hackrf_set_amp_enable(void *, uint8_t is_on) { return set_gain(amp, is_on ? 14 : 0); }
int hackrf_set_lna_gain(void *, uint32_t decibels) { return decibels > 40 ? INVALID_PARAMETER : set_gain(lna, decibels / 8 * 8); }
int hackrf_set_vga_gain(void *, uint32_t decibels) { return decibels > 62 ? INVALID_PARAMETER : set_gain(vga, decibels / 2 * 2); }
int hackrf_set_antenna_enable(void *, uint8_t) { return 0; }

int hackrf_set_txvga_gain(void *, uint32_t) { return INVALID_PARAMETER; }
int hackrf_start_tx(void *, void *, void *) { return INVALID_PARAMETER; }
int hackrf_stop_tx(void *) { return 0; }

int hackrf_is_streaming(void *) { return receiver.is_streaming ? 1 : STREAMING_STOPPED; }

int hackrf_start_rx(void *device, int (*callback)(Transfer *), void *context)
{
    receiver.is_streaming = true;
    reader = std::thread([=] {
        receiver.stream(TRANSFER_BYTES, TRANSFERS, 0, [&](uint8_t *buffer) {
            Transfer transfer{device, buffer, TRANSFER_BYTES, TRANSFER_BYTES, context, nullptr};
            callback(&transfer);
        });
    });
    return 0;
}

int hackrf_stop_rx(void *)
{
    receiver.is_streaming = false;
    if (reader.joinable())
        reader.join();
    return 0;
}
}

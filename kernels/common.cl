// Types and layouts that all kernels share. The words are those of docs/architecture.md.
//
// Build-time constants:
//   BINS       points of a spectrum
//   COLUMNS    columns of the density and the waterfall, each PLANES neighbouring bins
//   LEVELS     rows of the density
//   LANES      floats that a work-item computes at once: 1 on a GPU, 8 or 16 on a CPU
//   STRIP      neighbouring columns whose density counts lie together, a multiple of LANES
//   GROUP      work-items per work-group, for kernels that share nothing
//   LINE_PAD   floats after the bins of a line
//   RING_ROWS  waterfall rows that the device holds
//   FULL_COUNT what a spectrum that has not faded adds to a density count

#define INLINE static inline __attribute__((always_inline))
// Asks a CPU's cache for memory, and is harmless past a buffer's end. OpenCL's own `prefetch` does nothing on PoCL.
#if defined(__x86_64__) || defined(__aarch64__)
#define FETCH(address) __builtin_prefetch((const void *)(size_t)(address), 1)
#else
#define FETCH(address)
#endif
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if LANES == 1
typedef float real;
typedef uint whole;
typedef ushort shorts;
typedef uchar bytes;
#define as_real as_float
#define as_whole as_uint
#define convert_real convert_float
#define convert_shorts convert_ushort
#define convert_bytes convert_uchar
#define any_set(a) ((a) != 0)
#define larger(a, b) fmax(a, b)
#define smaller(a, b) fmin(a, b)
#else
typedef JOIN(float, LANES) real;
typedef JOIN(uint, LANES) whole;
typedef JOIN(ushort, LANES) shorts;
typedef JOIN(uchar, LANES) bytes;
#define as_real JOIN(as_float, LANES)
#define as_whole JOIN(as_uint, LANES)
#define convert_real JOIN(convert_float, LANES)
#define convert_shorts JOIN(convert_ushort, LANES)
#define convert_bytes JOIN(convert_uchar, LANES)
#define any_set(a) has_bits(a)
// One instruction each, where fmax and fmin spend three on NaN.
#define larger(a, b) ((a) > (b) ? (a) : (b))
#define smaller(a, b) ((a) < (b) ? (a) : (b))
// PoCL's `any` tests the lanes one by one, with a branch for each.
INLINE bool has_bits(whole lanes)
{
#if LANES == 16
    const ulong4 bits = as_ulong4(lanes.lo | lanes.hi);
#else
    const ulong4 bits = as_ulong4(lanes);
#endif
    return bits.x | bits.y | bits.z | bits.w;
}
#endif

// A line holds a value per bin, then the count bin. Bin column * PLANES + plane lies at
// plane * COLUMNS + column, so the bins that share a column also share a lane. In units of `real`:
#define PLANES (BINS / COLUMNS)
#define PLANE (COLUMNS / LANES)
#define COUNT_BIN (BINS / LANES)
#define LINE ((BINS + LINE_PAD) / LANES)

// A table of density counts has the shape [strip][level][column of the strip], with one more level
// for whatever is off the scale. So each column adds up to the weight of all spectra.
#define STRIP_CELLS ((LEVELS + 1) * STRIP)
#define TABLE_CELLS ((LEVELS + 1) * COLUMNS)

// A hair under -200 dB, so that silence rounds to no more than the floor.
#define MIN_POWER 0.9993e-20f
// +200 dB. Compared as integers, infinity and every NaN lie above it too.
#define MAX_POWER_BITS as_uint(1e20f)

// A float under 2^22 that is added to this leaves its nearest integer in the low bits.
#define ROUNDER 0x1.8p23f

// What is left of a value after some time: keep = 1 - loss. Each is exact where the other is not.
typedef struct {
    float keep, loss;
} Fade;

// Takes a radio's DC offset and imbalance out of samples with a full scale of 1:
// I becomes i_gain I + cross_gain Q + i_shift, and Q becomes q_gain Q + cross_gain I + q_shift.
typedef struct {
    uint is_on;
    float i_gain, q_gain, cross_gain, i_shift, q_shift;
} Compensation;

// The host's Batch, field for field.
typedef struct {
    uint spectra;
    uint sample_type;
    uint start;          // the first spectrum's first sample, in the loaded input
    uint hop;            // samples
    uint is_corrected;   // whether each bin's power is multiplied by its gain
    uint chunk;          // spectra per chunk
    uint row_spectra;    // spectra per waterfall row; 0 if they are only kept, and not reduced
    uint row_phase;      // spectrum k belongs to the batch's row (k + row_phase) / row_spectra
    uint row_continues;  // whether the first row began in an earlier batch
    uint row_slot;       // the first row's place in the ring
    uint row_is_mean;    // whether the waterfall shows the mean, or else the peak
    uint first_result;   // where the first spectrum's goes; 0 with no limit test
    uint ceiling;        // the highest code that can violate a limit
    uint first_kept;     // spectra that the detector's interval has been offered before the batch
    uint kept_stride;    // it keeps one in so many; 0 with no detector
    float live_rate;     // halvings of weight per spectrum
    float fade_rate;     // the same for peak and density
    float density_lead;  // halvings that the batch's last spectrum is short of FULL_COUNT
    float level_scale;   // density level = level_scale * log2(power) + level_bias
    float level_bias;
    Fade live_fade;      // from the previous batch's last spectrum to this one's
    Fade peak_fade;
    Compensation compensation;
} Batch;

// How much one spectrum counts at the end of its batch. All zero if it is invalid.
typedef struct __attribute__((aligned(16))) {
    float valid, live, peak;
    uint density;
} Weight;

INLINE Weight weight_of(const Batch *batch, uint spectrum)
{
    const float age = batch->spectra - 1 - spectrum;
    const float fade = age * batch->fade_rate;
    const Weight weight = {1.0f, exp2(-age * batch->live_rate), exp2(-fade),
                           (uint)(FULL_COUNT * exp2(-fade - batch->density_lead) + 0.5f)};
    return weight;
}

INLINE Weight no_weight(void)
{
    const Weight weight = {0.0f, 0.0f, 0.0f, 0};
    return weight;
}

INLINE uint chunk_count(const Batch *batch) { return (batch->spectra + batch->chunk - 1) / batch->chunk; }

INLINE uint chunk_end(const Batch *batch, uint chunk) { return min(batch->spectra, (chunk + 1) * batch->chunk); }

INLINE uint row_of(const Batch *batch, uint spectrum) { return (spectrum + batch->row_phase) / batch->row_spectra; }

// Whether each spectrum is a whole row, whose mean is therefore its peak. A lone spectrum may be part of a longer row.
INLINE bool has_row_each(const Batch *batch) { return batch->row_spectra == 1 && batch->spectra > 1; }

INLINE uint row_end(const Batch *batch, uint row)
{
    return min(batch->spectra, (row + 1) * batch->row_spectra - batch->row_phase);
}

// Within 1e-4, which is 0.0003 dB: the exponent, plus a minimax polynomial of the mantissa.
INLINE real rough_log2(real power)
{
    const real exponent = as_real(as_whole(power) >> 23 | as_uint(ROUNDER)) - (ROUNDER + 127.0f);
    const real m = as_real((as_whole(power) & 0x007fffffu) | as_uint(1.0f));
    return exponent + ((((-0.08161582f * m + 0.64514242f) * m - 2.12067524f) * m + 4.07009087f) * m - 2.51285464f);
}

// Rounds to a row of the density. Negative ones wrap, so both sides of the scale end up at LEVELS.
INLINE whole nearest_level(real level)
{
    const whole nearest = as_whole(level + ROUNDER) - as_uint(ROUNDER);
    return nearest < (whole)LEVELS ? nearest : (whole)LEVELS;
}

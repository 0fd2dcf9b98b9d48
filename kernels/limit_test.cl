// Compares spectra with a limit per bin. A chunk's max hold tells which bins can have violated theirs,
// and only those are looked at spectrum by spectrum. So a test that passes costs almost nothing.
//
//   limits    [BINS], in the order of a line    the highest code that passes
//   results  [1 + spectra]                     all zero beforehand; the first says whether any other is not

// A level as 16 bits: CODES_PER_OCTAVE * log2(power) + CODE_OF_ONE, in steps of 0.0063 dB from -200 to +200 dB.
#define CODES_PER_OCTAVE 480.0f
#define CODE_OF_ONE 31891.0f

INLINE whole code_of_octaves(real octaves)
{
    return as_whole(octaves * CODES_PER_OCTAVE + (CODE_OF_ONE + ROUNDER)) & 0xffffu;
}

// A spectrum's result is the greatest of its bins': the excess over the limit, then the bin's place.
#define INVALID_RESULT 1u

INLINE whole result_of(const Batch *batch, whole code, whole limit, whole place)
{
    return code > limit && code <= (whole)batch->ceiling ? (code - limit) << 16 | place : (whole)0;
}

INLINE __global const real *max_hold_of(uint chunk, __global const real *partials)
{
    return partials + (chunk * TRACES + MAX_HOLD) * LINE;
}

INLINE bool has_invalid(uint chunk, __global const real *partials)
{
    return *(__global const float *)(partials + (chunk * TRACES + SUM) * LINE + COUNT_BIN) > 0.0f;
}

typedef struct {
    uint chunks, continues;
} Hold;

// Each bin's highest power over several batches, from which the host tells the bins of a violation that lasts.
// A work-item owns one bin per lane.
__kernel __attribute__((reqd_work_group_size(PLANE < GROUP ? PLANE : GROUP, 1, 1)))
void hold_highest(const Hold hold, __global const real *restrict partials, __global real *restrict highest)
{
    const uint place = get_global_id(0);
    real power = hold.continues ? highest[place] : (real)0.0f;
    for (uint chunk = 0; chunk < hold.chunks; chunk++)
        power = larger(power, max_hold_of(chunk, partials)[place]);
    highest[place] = power;
}

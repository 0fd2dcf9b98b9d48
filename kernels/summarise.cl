// Reduces the kept spectra of one tuning of a sweep, for the host to add to its panorama. The same for both shapes.

// The host's Summary, field for field.
typedef struct {
    uint spectra;
    uint first, end;    // the tuning's own bins
    uint lead;          // bins of the first column that lie before those
    uint width;         // bins per column
    uint columns;
    float live_rate;    // these four as in a Batch
    float fade_rate;
    float level_scale;
    float level_bias;
} Summary;

// Prefetches the same bin eight spectra back. Lines lie too far apart for a processor to see the pattern.
INLINE void fetch_earlier(__global const float *value) { FETCH((size_t)value - 8 * sizeof(float) * KEPT_LINE); }

// A GPU would wait for each spectrum's load in turn, so it is given those of many at once.
#define SPECTRA_AT_ONCE (LANES == 1 ? 16 : 1)

// Reduces one place of all spectra to its traces, as if they were one chunk with one segment of traces.cl.
// Both weights halve at a steady rate, so the newest spectrum goes first and each step back multiplies them.
INLINE void summarise_bins(const Summary *summary, uint place, __global const float *restrict lines,
                           __global real *restrict traces)
{
    const float2 fading = exp2(-(float2)(summary->live_rate, summary->fade_rate));
    float2 weight = 1.0f;
    Traces found = empty_traces();
    for (uint done = 0; done < summary->spectra; done += SPECTRA_AT_ONCE, lines -= SPECTRA_AT_ONCE * KEPT_LINE) {
        fetch_earlier(lines + place * LANES);
        real powers[SPECTRA_AT_ONCE];
#pragma unroll
        for (int i = 0; i < SPECTRA_AT_ONCE; i++)
            powers[i] = done + i < summary->spectra ? ((__global const real *)(lines - i * KEPT_LINE))[place] : (real)0.0f;
#pragma unroll
        for (int i = 0; i < SPECTRA_AT_ONCE; i++, weight *= fading)
            if (any_set(as_whole(powers[i])))  // an invalid spectrum is all zero
                add_spectrum(&found, powers[i], (Weight){1.0f, weight.x, weight.y, 0});
    }
    found.sum = found.segment_sum;
    found.max_hold = found.segment_max;
    end_chunk(&found, 0, place, traces);
}

// A column is counted at the level of its strongest bin.
INLINE void count_columns(const Summary *summary, uint column, __global const float *restrict lines,
                          __global float *restrict counts)
{
    const float fading = exp2(-summary->fade_rate);
    float weight = 1.0f;
    uint firsts[LANES], ends[LANES];  // of each column's bins; the first column lacks `lead` of them
    for (int lane = 0; lane < LANES; lane++) {
        const uint end = min(column + lane + 1, summary->columns) * summary->width - summary->lead;
        firsts[lane] = summary->first + max(end, summary->width) - summary->width;
        ends[lane] = min(summary->first + end, summary->end);
    }
    float own_counts[LANES * (LEVELS + 1)];  // which a GPU keeps in its nearest cache
    for (uint cell = 0; cell < LANES * (LEVELS + 1); cell++)
        own_counts[cell] = 0.0f;

    for (uint done = 0; done < summary->spectra; done += SPECTRA_AT_ONCE, lines -= SPECTRA_AT_ONCE * KEPT_LINE) {
        for (uint bin = firsts[0]; bin < ends[LANES - 1] + 15; bin += 16)
            fetch_earlier(lines + bin);
        union {
            real power;
            whole levels;
            float powers[LANES];
            uint each[LANES];
        } found[SPECTRA_AT_ONCE];
        for (int lane = 0; lane < LANES; lane++) {
            float highest[SPECTRA_AT_ONCE] = {0.0f};
            for (uint bin = firsts[lane]; bin < ends[lane]; bin++)
#pragma unroll
                for (int i = 0; i < SPECTRA_AT_ONCE; i++) {
                    const float power = done + i < summary->spectra ? (lines - i * KEPT_LINE)[bin] : 0.0f;
                    highest[i] = larger(highest[i], power);
                }
#pragma unroll
            for (int i = 0; i < SPECTRA_AT_ONCE; i++)
                found[i].powers[lane] = highest[i];
        }
#pragma unroll
        for (int i = 0; i < SPECTRA_AT_ONCE; i++, weight *= fading) {
            if (found[i].powers[0] == 0.0f)  // invalid, or past the oldest
                continue;
            found[i].levels = nearest_level(rough_log2(found[i].power) * summary->level_scale + summary->level_bias);
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                own_counts[lane * (LEVELS + 1) + found[i].each[lane]] += weight;
        }
    }
    for (uint cell = 0; cell < LANES * (LEVELS + 1); cell++)
        counts[column * (LEVELS + 1) + cell] = own_counts[cell];
}

// An even work-item owns a vector of bins, and an odd one a vector of columns.
__kernel __attribute__((reqd_work_group_size(LANES == 1 ? GROUP : 1, 1, 1), vec_type_hint(real)))
void summarise(const Summary summary, __global const float *restrict lines,
               __global float *restrict results)  // [TRACES][LINE], then [column][LEVELS + 1]
{
    const uint job = get_global_id(0) / 2;
    lines += (summary.spectra - 1) * KEPT_LINE;  // the newest
    if (get_global_id(0) % 2) {
        if (job * LANES < summary.columns)
            count_columns(&summary, job * LANES, lines, results + TRACES * LINE * LANES);
    } else if (job == COUNT_BIN || (job < COUNT_BIN && (job + 1) * LANES > summary.first && job * LANES < summary.end)) {
        summarise_bins(&summary, job, lines, (__global real *)results);
    }
}

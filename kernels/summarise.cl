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

// Lines lie too far apart for a processor to see the pattern.
INLINE void fetch_earlier(__global const float *value)
{
#if LANES > 1 && (defined(__x86_64__) || defined(__aarch64__))
    __builtin_prefetch((const void *)((size_t)value - 8 * 4 * KEPT_LINE));
#endif
}

// Both weights halve at a steady rate, so the newest spectrum goes first and each step back multiplies them.
// In the order of traces.cl, with the valid spectra's weights in the count bin.
INLINE void summarise_bins(const Summary *summary, uint place, __global const float *restrict lines,
                           __global real *restrict traces)
{
    const float2 fading = exp2(-(float2)(summary->live_rate, summary->fade_rate));
    float2 weight = 1.0f;
    Traces found = empty_traces();
    for (uint k = 0; k < summary->spectra; k++, lines -= KEPT_LINE, weight *= fading) {
        const real power = ((__global const real *)lines)[place];
        fetch_earlier(lines + place * LANES);
        if (lines[place * LANES] != 0.0f)
            add_spectrum(&found, power, (Weight){1.0f, weight.x, weight.y, 0});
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
    uint firsts[LANES], ends[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const uint end = min(column + lane + 1, summary->columns) * summary->width - summary->lead;
        firsts[lane] = summary->first + max(end, summary->width) - summary->width;
        ends[lane] = min(summary->first + end, summary->end);
    }
    counts += column * (LEVELS + 1);
    for (uint cell = 0; cell < LANES * (LEVELS + 1); cell++)
        counts[cell] = 0.0f;
    for (uint k = 0; k < summary->spectra; k++, lines -= KEPT_LINE, weight *= fading) {
        for (uint bin = firsts[0]; bin < ends[LANES - 1] + 15; bin += 16)
            fetch_earlier(lines + bin);
        if (lines[firsts[0]] == 0.0f)
            continue;
        union {
            real power;
            whole levels;
            float powers[LANES];
            uint each[LANES];
        } found;
        for (int lane = 0; lane < LANES; lane++) {
            float highest = lines[firsts[lane]];
            for (uint bin = firsts[lane] + 1; bin < ends[lane]; bin++)
                highest = larger(highest, lines[bin]);
            found.powers[lane] = highest;
        }
        found.levels = nearest_level(rough_log2(found.power) * summary->level_scale + summary->level_bias);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            counts[lane * (LEVELS + 1) + found.each[lane]] += weight;
    }
}

// A work-item owns a vector of bins, or else one of columns.
__kernel __attribute__((reqd_work_group_size(LANES == 1 ? GROUP : 1, 1, 1), vec_type_hint(real)))
void summarise(const Summary summary, __global const float *restrict lines,
               __global float *restrict results)  // [TRACES][LINE], then [column][LEVELS + 1]
{
    const uint job = get_global_id(0) / 2;
    lines += (summary.spectra - 1) * KEPT_LINE;
    if (get_global_id(0) % 2) {
        if (job * LANES < summary.columns)
            count_columns(&summary, job * LANES, lines, results + TRACES * LINE * LANES);
    } else if (job == COUNT_BIN || (job < COUNT_BIN && (job + 1) * LANES > summary.first && job * LANES < summary.end)) {
        summarise_bins(&summary, job, lines, (__global real *)results);
    }
}

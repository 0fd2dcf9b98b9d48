// Reduces the spectra of a chunk to its traces and waterfall segments, all in linear power.
//
//   partials  [chunk][TRACES][LINE]
//   segments  [row + chunk][SEGMENT]    the part of a row that lies in a chunk: a line of its peak, and one of its sum

enum { SUM, LIVE, PEAK, MAX_HOLD, MIN_HOLD, TRACES };

#define SEGMENT (2 * LINE)

// SUM and MAX_HOLD follow from the segments, which keeps them out of the inner loop.
typedef struct {
    real segment_sum, segment_max, live, peak, min_hold, sum, max_hold;
} Traces;

INLINE Traces empty_traces(void)
{
    const real zero = 0.0f;
    const Traces traces = {zero, zero, zero, zero, (real)INFINITY, zero, zero};
    return traces;
}

INLINE void add_spectrum(Traces *traces, real power, Weight weight)
{
    const real faded = weight.peak * power;
    traces->segment_sum += power;
    traces->segment_max = larger(traces->segment_max, power);
    traces->live += weight.live * power;
    traces->peak = larger(traces->peak, faded);
    traces->min_hold = smaller(traces->min_hold, power);
}

INLINE void end_segment(Traces *traces, __global real *segment, bool needs_sum)
{
    segment[0] = traces->segment_max;
    if (needs_sum)
        segment[LINE] = traces->segment_sum;
    traces->sum += traces->segment_sum;
    traces->max_hold = larger(traces->max_hold, traces->segment_max);
    traces->segment_sum = traces->segment_max = 0.0f;
}

INLINE void end_chunk(const Traces *traces, uint chunk, uint place, __global real *partials)
{
    __global real *partial = partials + chunk * TRACES * LINE + place;
    partial[SUM * LINE] = traces->sum;
    partial[LIVE * LINE] = traces->live;
    partial[PEAK * LINE] = traces->peak;
    partial[MAX_HOLD * LINE] = traces->max_hold;
    partial[MIN_HOLD * LINE] = traces->min_hold;
}

// The count bin is a bin whose power is always 1, so it ends up as the divisor of every mean.
// Its SUM counts invalid spectra instead: the host knows the total, and this count stays small.
INLINE void count_spectra(const Batch *batch, uint chunk, __global const Weight *weights,
                        __global real *partials, __global real *segments)
{
    const uint first = chunk * batch->chunk, end = chunk_end(batch, chunk);
    Traces traces = empty_traces();
    for (uint k = first, row = row_of(batch, first); k < end; row++) {
        const uint stop = min(end, row_end(batch, row));
#pragma unroll 8
        for (; k < stop; k++)
            add_spectrum(&traces, (real)weights[k].valid, weights[k]);
        end_segment(&traces, segments + (row + chunk) * SEGMENT + COUNT_BIN, true);
    }
    traces.sum = (float)(end - first) - traces.sum;
    end_chunk(&traces, chunk, COUNT_BIN, partials);
}

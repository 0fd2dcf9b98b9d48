// Merges what a batch gave into the results that last. The same for both shapes.

// A total is two floats, the second holding what the first rounded away. One float alone
// would stop growing after 2^24 additions, and could not fade by less than a part in 2^24.
INLINE void fade_and_add(__global real *total, __global real *residue, Fade fade, real part)
{
    const bool slow = fade.loss < 0.5f;
    const real before = slow ? *total : *total * fade.keep;
    const real change = slow ? part - fade.loss * before + *residue * fade.keep : part;
    const real after = before + change;
    const real taken = after - before;
    *residue = (before - (after - taken)) + (change - taken);
    *total = after;
}

typedef enum { ADD, MAXIMUM, MINIMUM } Operation;

INLINE real combine(Operation operation, real a, real b)
{
    return operation == ADD ? a + b : operation == MAXIMUM ? larger(a, b) : smaller(a, b);
}

// A GPU would wait for each load in turn, so it is given many at once.
#define TOGETHER (LANES == 1 ? 32 : 1)

// Reduces one place of `count` lines that lie `stride` apart.
INLINE real reduce(Operation operation, __global const real *values, uint count, uint stride)
{
    const real neutral = operation == MINIMUM ? INFINITY : 0.0f;
    if (count == 1)
        return *values;
    real result = neutral;
    for (uint done = 0; done < count; done += TOGETHER) {
        real loaded[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            loaded[i] = done + i < count ? (values + done * stride)[i * stride] : neutral;
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            result = combine(operation, result, loaded[i]);
    }
    return result;
}

INLINE void merge_trace(const Batch *batch, uint trace, __global const real *partial, __global real *total)
{
    __global real *residue = total + TRACES * LINE;
    const uint chunks = chunk_count(batch);
    if (trace == SUM || trace == LIVE) {
        const Fade none = {1.0f, 0.0f};
        const real sum = reduce(ADD, partial, chunks, TRACES * LINE);
        fade_and_add(total, residue, trace == LIVE ? batch->live_fade : none, sum);
    } else if (trace == MIN_HOLD) {
        const real lowest = reduce(MINIMUM, partial, chunks, TRACES * LINE);
        *total = smaller(*total, lowest);
    } else {
        const real highest = reduce(MAXIMUM, partial, chunks, TRACES * LINE);
        if (trace == PEAK) {
            fade_and_add(total, residue, batch->peak_fade, (real)0.0f);
            *residue = *total > highest ? *residue : (real)0.0f;
        }
        *total = larger(*total, highest);
    }
}

// One place of a row so far: its segments, and what earlier batches left of it.
INLINE real join_segments(Operation operation, const Batch *batch, uint row, uint place, __global const real *segments,
                          __global const real *open_row)
{
    const uint first = row ? row_end(batch, row - 1) / batch->chunk : 0;
    const uint count = (row_end(batch, row) - 1) / batch->chunk - first + 1;
    const real earlier = row == 0 && batch->row_continues ? open_row[place] : (real)0.0f;
    return combine(operation, earlier, reduce(operation, segments + (row + first) * SEGMENT + place, count, SEGMENT));
}

// A row of the ring holds each column's peak and each column's mean as codes, and then the number of valid spectra.
#define RING_ROW (PLANE + LINE_PAD / LANES)

// In steps of 1/160 dB, from 16 at the floor of -200 dB, as in core/rows.py.
INLINE shorts row_code(real power)
{
    const real code = rough_log2(larger(power, (real)MIN_POWER)) * (160 * 3.01029996f) + (200 * 160 + 16);
    return convert_shorts(as_whole(larger(code, (real)16.0f) + ROUNDER) - as_uint(ROUNDER));
}

// A row's peak or its mean. A column takes the strongest of its bins.
INLINE void merge_row(bool is_mean, const Batch *batch, uint row, uint column, __global const real *segments,
                      __global const real *open_row, __global real *next_open_row, __global real *ring)
{
    const bool last = row_end(batch, row) == batch->spectra;
    __global real *slot = ring + (batch->row_slot + row) % RING_ROWS * RING_ROW;
    real highest = 0.0f;
    for (uint place = is_mean * LINE + column; place < is_mean * LINE + COUNT_BIN; place += PLANE) {
        const real power = join_segments(is_mean ? ADD : MAXIMUM, batch, row, place, segments, open_row);
        highest = larger(highest, power);
        if (last)
            next_open_row[place] = power;
    }
    if (is_mean) {
        const real spectra = join_segments(ADD, batch, row, LINE + COUNT_BIN, segments, open_row);
        highest /= larger(spectra, (real)1.0f);
        if (column == 0)
            slot[PLANE] = spectra;
        if (last && column == 0)
            next_open_row[LINE + COUNT_BIN] = spectra;
    }
    ((__global shorts *)slot)[is_mean * PLANE + column] = row_code(highest);
}

// Does as merge_row does for both the peak and the mean, where the row is one spectrum.
INLINE void copy_row(const Batch *batch, uint row, uint column, __global const real *segments, __global real *ring)
{
    __global const real *segment = segments + (row + row / batch->chunk) * SEGMENT;
    __global real *slot = ring + (batch->row_slot + row) % RING_ROWS * RING_ROW;
    real highest = 0.0f;
    for (uint place = column; place < COUNT_BIN; place += PLANE)
        highest = larger(highest, segment[place]);
    const shorts code = row_code(highest);
    ((__global shorts *)slot)[column] = code;
    ((__global shorts *)slot)[PLANE + column] = code;
    if (column == 0)
        slot[PLANE] = segment[LINE + COUNT_BIN];
}

// A work-item owns one column of one job. Dimension 1 counts the jobs: first each plane of each
// trace, then the traces' tallies, then the peak and the mean of each row of the batch, or both at once.
__kernel __attribute__((reqd_work_group_size(PLANE < GROUP ? PLANE : GROUP, 1, 1)))
void merge(const Batch batch,
           __global const real *restrict open_row,  // [SEGMENT], as the last batch left it
           __global real *restrict next_open_row,
           __global const real *restrict partials,
           __global const real *restrict segments,
           __global real *restrict totals,          // [2][TRACES][LINE]: totals, residues
           __global real *restrict ring)            // [RING_ROWS][RING_ROW]
{
    const uint column = get_global_id(0), job = get_global_id(1);
    if (job > TRACES * PLANES) {
        const uint row_job = job - TRACES * PLANES - 1;
        if (has_row_each(&batch))
            copy_row(&batch, row_job, column, segments, ring);
        else if (row_job % 2)
            merge_row(true, &batch, row_job / 2, column, segments, open_row, next_open_row, ring);
        else
            merge_row(false, &batch, row_job / 2, column, segments, open_row, next_open_row, ring);
    } else if (job < TRACES * PLANES || column < TRACES) {
        const bool is_count_bin = job == TRACES * PLANES;
        const uint trace = is_count_bin ? column : job / PLANES;
        const uint place = trace * LINE + (is_count_bin ? COUNT_BIN : job % PLANES * PLANE + column);
        merge_trace(&batch, trace, partials + place, totals + place);
    }
}

// A float's top bits are nearly its logarithm. A cell's code is those from bit `shift` up, less `lowest`.
typedef struct {
    uint shift, lowest;
} Coding;

// Moves the counts into the density and zeroes them. A work-item owns one cell per lane.
__kernel void fold_density(const Fade fade, const float spectra_per_count, const uint tables, const Coding coding,
                           __global whole *restrict counts,   // [tables][TABLE_CELLS]
                           __global real *restrict density,   // [LEVELS + 1][COLUMNS], then the codes
                           __global real *restrict residues)
{
    __global bytes *codes = (__global bytes *)(density + TABLE_CELLS / LANES);  // [LEVELS][COLUMNS], top row first
    const uint column = get_global_id(0) * LANES, level = get_global_id(1);
    __global whole *cell = counts + (column / STRIP * STRIP_CELLS + level * STRIP + column % STRIP) / LANES;
    whole count = 0;
    // Memory is the cost here, so the many cells that stay empty are not written.
    for (uint table = 0; table < tables; table++, cell += TABLE_CELLS / LANES) {
        FETCH(cell + 4);  // a later level's; strips lie too far apart for a CPU to foresee that
        if (any_set(*cell)) {
            count += *cell;
            *cell = 0;
        }
    }
    const uint place = (level * COLUMNS + column) / LANES;
    const real spectra = convert_real(count) * spectra_per_count;
    if (any_set(count | as_whole(density[place]))) {
        if (fade.loss > 0x1p-10f)  // a brisk fade forgets its own rounding without a residue
            density[place] = density[place] * fade.keep + spectra;
        else
            fade_and_add(density + place, residues + place, fade, spectra);
        const whole top_bits = as_whole(density[place]) >> coding.shift;
        const whole code = top_bits > (whole)coding.lowest ? top_bits - coding.lowest : (whole)0;
        if (level < LEVELS)
            codes[((LEVELS - 1 - level) * COLUMNS + column) / LANES] = convert_bytes(code);
    }
}

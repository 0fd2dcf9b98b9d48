// Finds the cells of time and frequency that noise alone would not fill so well. The same for both shapes.
//
// An interval is a buffer of lines: first its spectra, then their means by 16, by 256, and by blocks.

// Power in ascending frequency, and then 16 floats that are 1. All are 0 for an invalid spectrum.
#define KEPT_LINE (BINS + 16)
#define TILES (BINS / 16)
#define WIDEST (TILES < 16 ? TILES : 16)  // tiles
#define WIDTHS 5                          // of cells: 1, 4, 16, 64 and 256 bins

// Where a spectrum of the batch goes in the interval, or 0 if the stride passes over it.
INLINE __global float *kept_line(const Batch *batch, uint spectrum, __global float *interval)
{
    const uint number = batch->first_kept + spectrum;
    return number % batch->kept_stride ? 0 : interval + number / batch->kept_stride * KEPT_LINE;
}

INLINE void integrate_tile(uint source, uint target, uint count, __global float16 *tiles)
{
    float16 sum = 0.0f;
    for (uint i = 0; i < count; i++)
        sum += tiles[(source + i) * (TILES + 1)];
    tiles[target * (TILES + 1)] = sum * (1.0f / count);
}

// A work-item owns 16 bins of one mean of `count` lines.
__kernel void integrate(const uint source, const uint target, const uint count, __global float16 *lines)
{
    if (get_global_id(0) <= TILES)
        integrate_tile(source + get_global_id(1) * count, target + get_global_id(1), count, lines + get_global_id(0));
}

INLINE float most_of_4(float4 values)
{
    const float2 halves = larger(values.lo, values.hi);
    return larger(halves.x, halves.y);
}

INLINE float most_of_16(float16 values)
{
    const float8 halves = larger(values.lo, values.hi);
    return most_of_4(larger(halves.lo, halves.hi));
}

INLINE float16 sums_of_2(float16 first, float16 second)
{
    return (float16)(first.even, second.even) + (float16)(first.odd, second.odd);
}

INLINE float4 sums_of_4(float16 values)
{
    const float8 pairs = values.even + values.odd;
    return pairs.even + pairs.odd;
}

// The cell of a tile that is furthest over its threshold, as a share of that threshold's height over the noise.
typedef struct {
    float score;
    uint word;  // the float of its mean power over the floor, with the kind of cell in the last four bits
} Candidate;

INLINE void offer(Candidate *best, float power, uint kind, __global const float *thresholds)
{
    if (power > thresholds[kind]) {
        const float score = (power - 1.0f) / (thresholds[kind] - 1.0f);
        if (score > best->score)
            *best = (Candidate){score, (as_uint(power) & ~15u) | kind};
    }
}

// The cells of one width, from each line's mean over it.
INLINE void offer_lines(Candidate *best, float4 means, uint width, __global const float *thresholds)
{
    offer(best, most_of_4(means), width, thresholds);
    offer(best, 0.25f * (means.x + means.y + means.z + means.w), WIDTHS + width, thresholds);
}

// A cell wider than a tile is marked in all its tiles, unless one of them has a candidate that would account for it.
INLINE bool offer_wide(bool taken, float4 means, uint width, uint tiles, __global const float *thresholds,
                       __global uint *words)
{
    Candidate best = {0.0f, 0};
    if (!taken)
        offer_lines(&best, means, width, thresholds);
    for (uint tile = 0; tile < tiles && best.word; tile++)
        words[tile] = best.word;
    return taken || best.word;
}

// WIDEST tiles of a row, from the `first`. A row is four lines, and its cells are one line long or all four.
// `parameters` are 1 / floor per bin, 1 / gain per row, and the thresholds.
// `words` say whether there is any candidate, and then which there are, as [row][tile].
INLINE void detect_row(uint row, uint first, uint4 rows, __global const float16 *lines,
                       __global const float *restrict parameters, __global uint *restrict words)
{
    const uint level = (row >= rows.y) + (row >= rows.z);
    __global const float *thresholds = parameters + BINS + rows.w + level * 2 * WIDTHS;
    __global uint *own = words + 1 + row * TILES + first;
    lines += 4 * row * (TILES + 1) + first;

    const float8 reach = 1.0f / (float8)(thresholds[0], 4 * thresholds[WIDTHS], 4 * thresholds[1],
                                         16 * thresholds[WIDTHS + 1], thresholds[2], 4 * thresholds[WIDTHS + 2], 1, 1);
    bool found = false;
    float4 all = 0.0f;
    for (uint quarter = 0; quarter < WIDEST; quarter += 4) {
        bool taken = false;
        float4 some = 0.0f;
        for (uint tile = quarter; tile < quarter + 4; tile++) {
            const float16 scale = ((__global const float16 *)parameters)[first + tile] * parameters[BINS + row];
            const float16 a = lines[tile] * scale, b = lines[tile + TILES + 1] * scale;
            const float16 c = lines[tile + 2 * (TILES + 1)] * scale, d = lines[tile + 3 * (TILES + 1)] * scale;
            const float16 singles = larger(larger(a, b), larger(c, d)), long_singles = a + b + c + d;
            const float16 fours = sums_of_2(sums_of_2(a, b), sums_of_2(c, d));
            const float4 long_fours = fours.s0123 + fours.s4567 + fours.s89ab + fours.scdef;
            const float4 means = sums_of_4(fours) * (1.0f / 16);
            // Most tiles have nothing, which one comparison can tell.
            const float16 narrow = larger(larger(singles * reach.s0, long_singles * reach.s1), fours * reach.s2);
            const float8 halves = larger(narrow.lo, narrow.hi);
            const float4 wide = larger(larger(long_fours * reach.s3, means * reach.s4), (float4)((means.x + means.y + means.z + means.w) * reach.s5));
            Candidate best = {0.0f, 0};
            if (most_of_4(larger(larger(halves.lo, halves.hi), wide)) > 1.0f) {
                offer(&best, most_of_16(singles), 0, thresholds);
                offer(&best, most_of_16(long_singles) / 4, WIDTHS, thresholds);
                offer(&best, most_of_16(fours) / 4, 1, thresholds);
                offer(&best, most_of_4(long_fours) / 16, WIDTHS + 1, thresholds);
                offer_lines(&best, means, 2, thresholds);
            }
            own[tile] = best.word;
            taken |= best.word != 0;
            some += means;
        }
        found |= offer_wide(taken, 0.25f * some, 3, 4, thresholds, own + quarter);
        all += some;
    }
    if (offer_wide(found, all / WIDEST, 4, WIDEST, thresholds, own))
        atomic_max(words, 1u);
}

// `rows` are the first to test, the first of the means by 16, that of the means by 256, and the end of all.
__kernel void detect(const uint4 rows, __global const float16 *lines, __global const float *restrict parameters,
                     __global uint *restrict words)
{
    const uint row = rows.x + get_global_id(0) / (TILES / WIDEST);
    if (row < rows.w)
        detect_row(row, get_global_id(0) % (TILES / WIDEST) * WIDEST, rows, lines, parameters, words);
}

// Tests 16 spectra and takes their mean, so that a CPU fetches them from memory only once.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void detect_and_integrate(const uint4 rows, __global float16 *lines, __global const float *restrict parameters,
                          __global uint *restrict words)
{
    const uint mean = get_global_id(0);
    for (uint row = 4 * mean; row < 4 * mean + 4; row++)
        for (uint first = 0; first < TILES; first += WIDEST)
            detect_row(row, first, rows, lines, parameters, words);
    for (uint tile = 0; tile <= TILES; tile++)
        integrate_tile(16 * mean, 4 * rows.y + mean, 16, lines + tile);
}

// One of the boxes whose spectra are added up. Its sums lie after those of the boxes before it.
typedef struct {
    uint start, stop;  // lines
    uint low, high;    // bins
    uint first_item;   // the first of the work-items that it takes
    uint first_line;   // how many lines the boxes before it have
} Box;

INLINE Box box_of_item(__global const Box *boxes, uint count)
{
    uint first = 0;
    while (count > 1) {
        const uint skipped = count / 2;
        first += boxes[first + skipped].first_item <= get_global_id(0) ? skipped : 0;
        count -= skipped;
    }
    return boxes[first];
}

// A work-item adds up one line of a box.
__kernel void sum_across(const uint count, __global const Box *boxes, __global float *restrict sums,
                         __global const float *restrict lines)
{
    const Box box = box_of_item(boxes, count);
    const uint line = box.start + get_global_id(0) - box.first_item;
    if (line >= box.stop)
        return;
    __global const float *bins = lines + line * KEPT_LINE;
    float8 eights = 0.0f;
    uint bin = box.low;
    for (; bin + 8 <= box.high; bin += 8)
        eights += vload8(0, bins + bin);
    const float4 fours = eights.lo + eights.hi;
    float sum = fours.x + fours.y + fours.z + fours.w;
    for (; bin < box.high; bin++)
        sum += bins[bin];
    sums[get_global_id(0)] = sum;
}

// A work-item adds up 16 bins of a box over its lines, whose weights follow the boxes. Those past `high` mean nothing.
__kernel void sum_along(const uint count, __global const Box *boxes, __global float16 *restrict sums,
                        __global const float *restrict lines)
{
    const Box box = box_of_item(boxes, count);
    const uint bin = box.low + 16 * (get_global_id(0) - box.first_item);
    if (bin >= box.high)
        return;
    __global const float *weights = (__global const float *)(boxes + count) + box.first_line;
    float16 sum = 0.0f;
    for (uint line = box.start; line < box.stop; line++)
        sum += weights[line - box.start] * vload16(0, lines + line * KEPT_LINE + bin);
    sums[get_global_id(0)] = sum;
}

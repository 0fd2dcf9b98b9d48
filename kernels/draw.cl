// Draws the finished plot of the spectrum: density, grid and traces. ui/panes/plot.py draws the same with Qt.
//
// A work-item owns some neighbouring columns of pixels, from top to bottom: one on a GPU, and all on a CPU.
// The constants are those of common.cl, where LANES is 1 on a GPU.

#define CODES 256  // of the density's cells, and shades of its colours
#define HALF_UP 0.501f  // rounds a shade; some lie halfway, where a GPU's division could tip them either way

// The host's description of a plot, field for field. Places are in pixels, from the top left corner.
typedef struct {
    int width, height;
    int item_width;        // columns of pixels per work-item
    int verticals;         // lines of the grid
    int horizontals;
    uint grid_colour;      // 0xAARRGGBB, as all colours
    int traces;
    int points;            // of each trace
    float first_x, step_x; // of those points
    float y_scale, y_bias; // y = y_scale * log2(power) + y_bias
    float thickness;       // of a trace
    float min_depth, fade_octaves, single_spectrum;  // the density's scale of colours, as in core/drawing.py
} Plot;

// What changes from one frame to the next.
typedef struct {
    float spectra;         // in the totals, valid or not
    float lowest_octave;   // log2 of the weight of code 0
    float octaves_per_code;
    uint is_last_unseen;   // whether the last plot was never shown, so that its peak trace must be in this one
} FrameState;

// The cells behind a pixel or a point, inclusive. There are none if `first` is the greater.
typedef struct {
    int first, last;
} Range;

// Mixes `colour` into a pixel, by a share from 0 to 256. Red and blue are far enough apart to share a product.
INLINE void blend(__global uint *pixel, uint colour, uint share)
{
    const uint red_blue = (colour & 0xff00ffu) * share + (*pixel & 0xff00ffu) * (256 - share) + 0x800080u;
    const uint green = (colour & 0xff00u) * share + (*pixel & 0xff00u) * (256 - share) + 0x8000u;
    *pixel = 0xff000000u | ((red_blue & 0xff00ff00u) | (green & 0xff0000u)) >> 8;
}

// The place of a code among the colours. A single spectrum lies `depth` octaves under the `weight` of all. Shades rise
// evenly with the octaves from there to the last, and fall to the first over `fade_octaves` below it.
INLINE uint shade_of(const Plot *plot, const FrameState *frame, float weight, uint code)
{
    const float depth = fmax(plot->min_depth, ceil(log2(fmax(weight, 1.0f))));
    // A code is a float's exponent and the top of its mantissa, so the weight is rounded down in the same way.
    int exponent;
    const float mantissa = 2.0f * frexp(weight > 0.0f ? weight : 1.0f, &exponent) - 1.0f;
    const float step = frame->octaves_per_code;
    const float weight_octave = exponent - 1 + floor(mantissa / step) * step;
    const float over_single = frame->lowest_octave + code * step - weight_octave + depth;
    const float single = plot->single_spectrum;
    const float slope = over_single < 0.0f ? single / plot->fade_octaves : (1.0f - single) / depth;
    return code ? (uint)((CODES - 1) * clamp(single + slope * over_single, 0.0f, 1.0f) + HALF_UP) : 0;
}

// The greatest code behind a pixel, so that no cell is lost where several share it.
INLINE uint code_behind(__global const uchar *restrict codes, Range levels, Range columns)
{
    uint code = 0;
    for (int level = levels.first; level <= levels.last; level++)
        for (int column = columns.first; column <= columns.last; column++)
            code = max(code, (uint)codes[level * COLUMNS + column]);
    return code;
}

#if LANES == 1
INLINE void draw_density(const Plot *plot, int left, int right, __global const uchar *restrict codes,
                         __local const uint *palette, __global const Range *restrict levels,
                         __global const Range *restrict columns, __global uint *restrict pixels)
{
    for (int y = 0; y < plot->height; y++)
        pixels[y * plot->width + left] = palette[code_behind(codes, levels[y], columns[left])];
}
#else
// The same picture, a row at a time. Most rows are empty, or the same as the one above.
INLINE void draw_density(const Plot *plot, int left, int right, __global const uchar *restrict codes,
                         __local const uint *palette, __global const Range *restrict levels,
                         __global const Range *restrict columns, __global uint *restrict pixels)
{
    union {
        uchar16 vectors[COLUMNS / 16];
        uchar each[COLUMNS];
    } merged;
    bool has_one_column_each = true;
    for (int x = left; x < right; x++)
        has_one_column_each &= columns[x].first == columns[x].last;

    const int width = plot->width;
    for (int y = 0; y < plot->height; y++, pixels += width) {
        if (y && levels[y].first == levels[y - 1].first && levels[y].last == levels[y - 1].last) {
            for (int x = left; x < right; x++)
                pixels[x] = pixels[x - width];
            continue;
        }
        uchar16 seen = 0;
        for (int i = 0; i < COLUMNS / 16; i++) {
            uchar16 greatest = 0;
            for (int level = levels[y].first; level <= levels[y].last; level++) {
                const uchar16 more = ((__global const uchar16 *)(codes + level * COLUMNS))[i];
                greatest = larger(greatest, more);
            }
            merged.vectors[i] = greatest;
            seen |= greatest;
        }
        if (!(as_ulong2(seen).x | as_ulong2(seen).y)) {
            const uint empty = palette[0];
            for (int x = left; x < right; x++)
                pixels[x] = empty;
        } else if (has_one_column_each) {
#pragma unroll 4
            for (int x = left; x < right; x++)
                pixels[x] = palette[merged.each[columns[x].first]];
        } else {
            for (int x = left; x < right; x++) {
                uchar code = 0;
                for (int column = columns[x].first; column <= columns[x].last; column++)
                    code = larger(code, merged.each[column]);
                pixels[x] = palette[code];
            }
        }
    }
}
#endif

// `lines` holds the column of each vertical, and then the row of each horizontal.
INLINE void draw_grid(const Plot *plot, int left, int right, __global const int *restrict lines,
                      __global uint *restrict pixels)
{
    const uint colour = plot->grid_colour, share = ((colour >> 24) * 257 + 128) >> 8;  // alpha, in 256ths
    const int width = plot->width;
    for (int i = 0; i < plot->verticals; i++)
        if (left <= lines[i] && lines[i] < right)
            for (int y = 0; y < plot->height; y++)
                blend(pixels + y * width + lines[i], colour, share);
    for (int i = 0; i < plot->horizontals; i++) {
        __global uint *row = pixels + lines[plot->verticals + i] * width;
        for (int x = left; x < right; x++)
            blend(row + x, colour, share);
    }
}

// A place of a trace's totals, with what its float rounded away.
INLINE float total_at(__global const float *restrict totals, uint trace, uint place)
{
    return totals[trace * LINE * LANES + place] + totals[(TRACES + trace) * LINE * LANES + place];
}

// A trace's total in one bin. `unseen_peak` is null unless the peak trace has to include that one.
INLINE float power_at(__global const float *restrict totals, __global const float *restrict unseen_peak, uint trace,
                      uint bin)
{
    const uint place = bin % PLANES * COLUMNS + bin / PLANES;
    const float power = total_at(totals, trace, place);
    return trace == PEAK && unseen_peak ? larger(power, unseen_peak[bin]) : power;
}

// The y of a trace's point, which shows the highest of its bins, or the lowest for the min hold.
INLINE float height_of(const Plot *plot, __global const float *restrict totals,
                       __global const float *restrict unseen_peak, uint trace, float divisor, Range bins)
{
    float power = trace == MIN_HOLD ? INFINITY : 0.0f;
    for (uint bin = bins.first; bin <= bins.last; bin++) {
        const float own = power_at(totals, unseen_peak, trace, bin);
        power = trace == MIN_HOLD ? smaller(power, own) : larger(power, own);
    }
    return plot->y_scale * log2(larger(power / divisor, MIN_POWER)) + plot->y_bias;
}

// Draws a smooth line from `a` to `b`, which lies to its right, within the owned columns. It steps along the longer
// axis, and at each step covers the pixels on either side of the line by how near they are.
INLINE void draw_line(const Plot *plot, int left, int right, float2 a, float2 b, uint colour,
                      __global uint *restrict pixels)
{
    const bool is_steep = fabs(b.y - a.y) > b.x - a.x;
    // From here on, x is along the longer axis and y is across it.
    const float2 from = !is_steep ? a : a.y < b.y ? a.yx : b.yx;
    const float2 to = !is_steep ? b : a.y < b.y ? b.yx : a.yx;
    const int2 low = is_steep ? (int2)(0, left) : (int2)(left, 0);
    const int2 high = is_steep ? (int2)(plot->height, right) : (int2)(right, plot->height);
    const int2 stride = is_steep ? (int2)(plot->width, 1) : (int2)(1, plot->width);

    const float slope = (to.y - from.y) / (to.x - from.x);
    const float reach = 0.5f * plot->thickness;
    const float start = larger(from.x, (float)low.x), stop = smaller(to.x, (float)high.x);
    if (start >= stop)
        return;
    for (int step = (int)start; step < stop; step++) {
        const float along = smaller(stop, step + 1.0f) - larger(start, (float)step);  // less than 1 at the ends
        const float middle = from.y + slope * (step + 0.5f - from.x);
        const float near = larger(middle - reach, (float)low.y), far = smaller(middle + reach, (float)high.y);
        if (near >= far)
            continue;
        for (int side = (int)near; side < far; side++) {
            const float across = smaller(far, side + 1.0f) - larger(near, (float)side);
            blend(pixels + step * stride.x + side * stride.y, colour, (uint)(256.0f * along * across + 0.5f));
        }
    }
}

INLINE void draw_trace(const Plot *plot, const FrameState *frame, int left, int right, uint trace, uint colour,
                       __global const float *restrict totals, __global const Range *restrict bins,
                       __global const float *restrict unseen_peak, __global uint *restrict pixels)
{
    const float valid = frame->spectra - total_at(totals, SUM, BINS);  // that count bin has the invalid spectra
    if (valid < 0.5f)
        return;
    float divisor = 1.0f;
    if (trace == SUM)
        divisor = valid;
    else if (trace == LIVE)
        divisor = larger(total_at(totals, LIVE, BINS), FLT_MIN);

    // The points whose lines can reach the owned columns.
    const int first = max(0, (int)floor((left - plot->thickness - plot->first_x) / plot->step_x));
    const int last = min(plot->points - 1, (int)ceil((right + plot->thickness - plot->first_x) / plot->step_x));
    float2 before = 0.0f;
    for (int i = first; i <= last; i++) {
        const float y = height_of(plot, totals, unseen_peak, trace, divisor, bins[i]);
        const float2 point = (float2)(plot->first_x + i * plot->step_x, y);
        if (i > first)
            draw_line(plot, left, right, before, point, colour, pixels);
        before = point;
    }
}

__kernel void draw(const FrameState frame,
                   __global uint *restrict pixels,          // [height][width], then the peak trace's power, [BINS]
                   __global const float *restrict last,     // the same of the last plot
                   __global const Plot *restrict description,
                   __global const float *restrict density,  // [LEVELS + 1][COLUMNS], then the codes
                   __global const float *restrict totals,   // [2][TRACES][LINE]
                   __global const uint *restrict colours,   // [CODES], by shade
                   __global const Range *restrict levels,   // [height], counted from the top
                   __global const Range *restrict columns,  // [width]
                   __global const int *restrict grid,
                   __global const uint2 *restrict traces,   // each one's number and colour; the last lies on top
                   __global const Range *restrict bins)     // [points]
{
    const Plot plot = *description;
    __local uint palette[CODES];
    float weight = 0.0f;  // of all spectra, to which every column adds up
    for (int level = 0; level <= LEVELS; level++)
        weight += density[level * COLUMNS];
    for (uint code = get_local_id(0); code < CODES; code += get_local_size(0))
        palette[code] = colours[shade_of(&plot, &frame, weight, code)];
    barrier(CLK_LOCAL_MEM_FENCE);

    __global float *peak = (__global float *)pixels + plot.width * plot.height;
    __global const float *unseen_peak = frame.is_last_unseen ? last + plot.width * plot.height : 0;
    for (uint bin = get_global_id(0); bin < BINS; bin += get_global_size(0))
        peak[bin] = power_at(totals, unseen_peak, PEAK, bin);

    const int left = get_global_id(0) * plot.item_width, right = min(left + plot.item_width, plot.width);
    if (left >= right)
        return;
    draw_density(&plot, left, right, (__global const uchar *)(density + TABLE_CELLS), palette, levels, columns, pixels);
    draw_grid(&plot, left, right, grid, pixels);
    for (int i = 0; i < plot.traces; i++)
        draw_trace(&plot, &frame, left, right, traces[i].x, traces[i].y, totals, bins, unseen_peak, pixels);
}

// The shape for CPUs. A work-item is a core: it takes a chunk of spectra, transforms them with
// explicit vectors, and reduces them while they are still in its cache. It shares nothing.
//
// Build-time constants:
//   RADIX_1 .. RADIX_4  the passes whose butterflies join whole vectors; 1 where there is none.
//                       Their product is BINS / LANES, which leaves one pass across the lanes.
//   CHUNK               spectra per chunk, at most

#define VECTORS (BINS / LANES)
#define BLOCK_2 (VECTORS / RADIX_1)
#define BLOCK_3 (BLOCK_2 / RADIX_2)
#define BLOCK_4 (BLOCK_3 / RADIX_3)
// Vector i of the work area lies here. Without the gaps, the points of a butterfly would
// be a power of two apart and push each other out of the cache.
#define SPREAD(i) ((i) + (i) / 16)

// Samples lie wherever the caller's array and the hop put them.
typedef real __attribute__((aligned(4))) unaligned_real;
typedef whole __attribute__((aligned(1))) short_pairs;
typedef JOIN(ushort, LANES) __attribute__((aligned(1))) byte_pairs;

#define PASSES (2 + (RADIX_2 > 1) + (RADIX_3 > 1) + (RADIX_4 > 1))

// How far the next spectrum's samples have been asked for.
typedef struct {
    size_t address;
    uint sample_bytes;
    size_t kept;  // where this spectrum's power goes: the detector's copy, if there is one
} Ahead;

// For a pass that has done this many vectors. All passes take a share, since a burst of requests would stall the core.
// It is harmless past a buffer's end. OpenCL's own `prefetch` does nothing on PoCL.
INLINE void fetch(Ahead *next, int vectors)
{
    const int samples = (vectors * LANES + PASSES - 1) / PASSES;
#if defined(__x86_64__) || defined(__aarch64__)
#pragma unroll
    for (int i = 0; i < MAX_POINTS * LANES; i += 8)  // a cache line holds eight floats' pairs
        if (i < samples)
            __builtin_prefetch((const void *)(next->address + 8 * i));
#pragma unroll
    for (int i = 0; i < MAX_POINTS * LANES; i += 16)
        if (i < samples)
            __builtin_prefetch((const void *)(next->kept + 4 * i), 1);
    next->kept += 4 * samples;
#endif
    next->address += samples * next->sample_bytes;
}

// Eight lanes shuffle best in fours, so they hold their samples in another order until the last pass.
#if LANES == 8
#define SAMPLE_OF(lane) ((lane) & 1 | (lane) << 1 & 4 | (lane) >> 1 & 2)
#define IN_LANE_ORDER(values) (values).s01452367
#define DEAL(a, b, part) (real)((a).lo.part, (b).lo.part, (a).hi.part, (b).hi.part)
#else
#define SAMPLE_OF(lane) (lane)
#define IN_LANE_ORDER(values) (values)
#define DEAL(a, b, part) (real)((a).part, (b).part)
#endif

// The signed integer that begins `shift` bits from the top of each lane.
INLINE real signed_field(whole pairs, int shift, int bits)
{
    return convert_real(JOIN(as_int, LANES)(pairs << shift) >> (32 - bits));
}

// Vector `i` of the samples, not yet scaled.
INLINE Complex load(uint type, __global const uchar *samples, int i)
{
    if (type == CF32) {
        const real a = ((__global const unaligned_real *)samples)[2 * i];
        const real b = ((__global const unaligned_real *)samples)[2 * i + 1];
        return (Complex){DEAL(a, b, even), DEAL(a, b, odd)};
    }
    if (type == CI16) {
        const whole pairs = IN_LANE_ORDER(((__global const short_pairs *)samples)[i]);
        return (Complex){signed_field(pairs, 16, 16), signed_field(pairs, 0, 16)};
    }
    const whole pairs = JOIN(convert_uint, LANES)(IN_LANE_ORDER(((__global const byte_pairs *)samples)[i]));
    if (type == CI8)
        return (Complex){signed_field(pairs, 24, 8), signed_field(pairs, 16, 8)};
    return (Complex){signed_field(pairs & 0xffu, 0, 32) - ZERO_OF_CU8, signed_field(pairs >> 8, 0, 32) - ZERO_OF_CU8};
}

// The values are not yet scaled, so the shifts are scaled the other way.
INLINE Complex compensate(uint type, Compensation by, Complex value)
{
    const float i_shift = by.i_shift * (1.0f / sample_scale(type)), q_shift = by.q_shift * (1.0f / sample_scale(type));
    return (Complex){value.re * by.i_gain + (value.im * by.cross_gain + i_shift),
                     value.im * by.q_gain + (value.re * by.cross_gain + q_shift)};
}

// One step of decimation in frequency: `radix` points become one point each of `radix` shorter transforms.
INLINE void split_points(Complex *points, int radix, __global const Complex *restrict twiddles,
                         __global Complex *restrict work, int stride)
{
    small_fft(points, radix, 1);
#pragma unroll
    for (int q = 0; q < MAX_POINTS; q++)
        if (q < radix)
            work[SPREAD(q * stride)] = q ? multiply(points[q], twiddles[q]) : points[0];
}

INLINE void first_pass(uint type, Compensation compensation, Ahead *next, __global const uchar *restrict samples,
                       __global const real *restrict window, __global const Complex *restrict twiddles,
                       __global Complex *restrict work)
{
#pragma unroll 1
    for (size_t i = 0; i < BLOCK_2; i++, samples += LANES * sample_bytes(type)) {
        Complex points[RADIX_1];
        fetch(next, RADIX_1);
#pragma unroll
        for (int q = 0; q < RADIX_1; q++)
            points[q] = load(type, samples, q * BLOCK_2);
        if (compensation.is_on) {
#pragma unroll
            for (int q = 0; q < RADIX_1; q++)
                points[q] = compensate(type, compensation, points[q]);
        }
#pragma unroll
        for (int q = 0; q < RADIX_1; q++) {
            const real factor = window[i * RADIX_1 + q] * sample_scale(type);
            points[q] = (Complex){points[q].re * factor, points[q].im * factor};
        }
        split_points(points, RADIX_1, twiddles + i * RADIX_1, work + SPREAD(i), BLOCK_2);
    }
}

// Splits every block of `block` vectors, in place.
INLINE void later_pass(Ahead *next, int block, int radix, __global const Complex *restrict twiddles, __global Complex *restrict work)
{
    if (radix == 1)
        return;
    const uint stride = block / radix;
#pragma unroll 1
    for (uint group = 0; group < VECTORS / radix; group++) {
        const uint i = group % stride;
        __global Complex *first = work + SPREAD(group / stride * block + i);
        Complex points[MAX_POINTS];
        fetch(next, radix);
#pragma unroll
        for (int q = 0; q < MAX_POINTS; q++)
            if (q < radix)
                points[q] = first[SPREAD(q * stride)];
        split_points(points, radix, twiddles + i * radix, first, stride);
    }
}

// Exchanges vectors with lanes, by shuffles that are one instruction each.
INLINE void transpose(real *rows)
{
    real next[LANES];
#if LANES == 16
    // Dealing out even and odd lanes rotates the bits of a value's place by one.
#pragma unroll
    for (int step = 0; step < 4; step++) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            next[i] = (real)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + 8] = (real)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < 16; i++)
            rows[i] = next[i];
    }
#else
    // AVX2 and Arm shuffle best within four lanes: first each 4 x 4 tile is transposed, then the tiles.
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
        const real a = rows[i], b = rows[i + 1];
        next[i] = (real)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5);
        next[i + 1] = (real)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7);
    }
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
        const real a = next[i / 4 * 4 + i / 2 % 2], b = next[i / 4 * 4 + i / 2 % 2 + 2];
        rows[i] = (real)(a.s0, a.s1, b.s0, b.s1, a.s4, a.s5, b.s4, b.s5);
        rows[i + 1] = (real)(a.s2, a.s3, b.s2, b.s3, a.s6, a.s7, b.s6, b.s7);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const real a = rows[i], b = rows[i + 4];
        rows[i] = (real)(a.lo, b.lo);
        rows[i + 4] = (real)(a.hi, b.hi);
    }
#endif
}

// Where the passes left the vector whose transform gives bins `bin`, `bin + VECTORS`, and so on.
// It is linear in the bits of `bin`: the place of a sum of different bits is the sum of their places.
INLINE uint place_of(uint bin)
{
    return SPREAD(bin % RADIX_1 * BLOCK_2 + bin / RADIX_1 % RADIX_2 * BLOCK_3 +
                  bin / (RADIX_1 * RADIX_2) % RADIX_3 * BLOCK_4 + bin / (RADIX_1 * RADIX_2 * RADIX_3));
}

// Transforms across the lanes and writes a line of power. Returns whether the spectrum is valid.
INLINE bool last_pass(Ahead *next, __global const Complex *restrict work, __global real *restrict line)
{
    whole highest = 0;
#pragma unroll 1
    for (uint tile = 0; tile < VECTORS / LANES; tile++) {
        const uint plane = tile / (PLANE / LANES), column = tile % (PLANE / LANES);
        __global const Complex *source = work + place_of(column * LANES * PLANES + plane);
        real re[LANES], im[LANES];
        Complex points[LANES];
#pragma unroll
        for (int i = 0; i < LANES; i++) {
            re[i] = source[place_of(i * PLANES)].re;
            im[i] = source[place_of(i * PLANES)].im;
        }
        fetch(next, LANES);
        transpose(re);
        transpose(im);
#pragma unroll
        for (int i = 0; i < LANES; i++)
            points[SAMPLE_OF(i)] = (Complex){re[i], im[i]};
        small_fft(points, LANES, 1);
#pragma unroll
        for (int i = 0; i < LANES; i++) {
            const real power = power_of(points[i]);
            highest = larger(highest, as_whole(power));
            line[plane * PLANE + column + i * (PLANE / LANES)] = larger(power, (real)MIN_POWER);
        }
    }
    return !any_set(as_whole(highest > (whole)MAX_POWER_BITS));
}

INLINE whole lane_numbers(void)
{
    const uint16 lanes = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return *(const whole *)&lanes;
}

// Where each lane counts in its strip, less the lane's own number.
typedef union {
    whole all;
    uint each[LANES];
} Cells;

// Right to 0.002 dB. A float's bits are its exponent plus its mantissa, and a cubic turns the latter into a logarithm.
INLINE whole find_cells(real power, float scale, float bias)
{
    const real m = as_real((as_whole(power) & 0x007fffffu) | as_uint(1.0f));
    const real rest = ((0.15825f * scale * m + -1.05188f * scale) * m + 2.04788f * scale) * m + ((-1.15362f - 127.0f) * scale + bias);
    return nearest_level(signed_field(as_whole(power), 0, 32) * (0x1p-23f * scale) + rest) * LANES;
}

INLINE void count_cells(const Cells *cells, uint weight, __global uint *restrict strip)
{
#pragma unroll
    for (int lane = 0; lane < LANES; lane++)
        (strip + lane)[cells->each[lane]] += weight;
}

// Reduces one place of the chunk's lines, with the running traces in registers. Given a column's last plane, it
// counts `cells` into the strip of the column before, and puts its own in their place. So the vector units
// find cells while the others count.
INLINE void reduce_place(const Batch *batch, uint chunk, uint first_row, uint place, bool is_last_plane,
                         __global const real *restrict line, __global const Weight *restrict weight,
                         __global real *restrict partials, __global real *restrict segments, Cells *cells,
                         __global uint *restrict strip)
{
    const uint end = chunk_end(batch, chunk);
    const float scale = batch->level_scale, bias = batch->level_bias;
    Traces traces = empty_traces();
    line += place;
    for (uint k = chunk * batch->chunk, row = first_row; k < end; row++) {
        const uint stop = min(end, row_end(batch, row));
        for (const Cells *last = cells + (stop - k); cells < last; cells++, weight++, line += LINE) {
            if (!as_uint(weight->valid))
                continue;
            real power = *line;
            add_spectrum(&traces, power, (Weight){1.0f, weight->live, weight->peak, 0});
            if (is_last_plane) {
                for (int plane = 1; plane < PLANES; plane++)
                    power = larger(power, line[-plane * PLANE]);
                count_cells(cells, weight->density, strip);
                cells->all = find_cells(power, scale, bias);
            }
        }
        k = stop;
        end_segment(&traces, segments + (row + chunk) * SEGMENT + place, !has_row_each(batch));
    }
    end_chunk(&traces, chunk, place, partials);
}

// Fills in the weights of spectra that are marked as valid or not. It does as weight_of does, a vector at a time,
// since at few points the powers of two would otherwise cost as much as the transform.
INLINE void weigh_chunk(const Batch *batch, uint first, uint spectra, __global Weight *restrict weights)
{
    for (uint done = 0; done < spectra; done += LANES) {
        const real age = (float)(batch->spectra - 1 - first - done) - convert_real(lane_numbers());
        const real fade = age * batch->fade_rate;
        union {
            real all;
            float each[LANES];
        } live, peak, density;
        live.all = exp2(-age * batch->live_rate);
        peak.all = exp2(-fade);
        density.all = FULL_COUNT * exp2(-fade - batch->density_lead) + 0.5f;
        for (uint lane = 0; lane < min((uint)LANES, spectra - done); lane++) {
            __global Weight *weight = weights + first + done + lane;
            const Weight own = {1.0f, live.each[lane], peak.each[lane], (uint)density.each[lane]};
            *weight = as_uint(weight->valid) ? own : no_weight();
        }
    }
}

// `scratch` takes what the first column counts, since it has none before it.
INLINE void reduce_chunk(const Batch *batch, uint chunk, __global const real *restrict lines,
                         __global const Weight *restrict weights, __global real *restrict partials,
                         __global real *restrict segments, __global uint *counts, __global uint *scratch)
{
    const uint first = chunk * batch->chunk, spectra = chunk_end(batch, chunk) - first, row = row_of(batch, first);
    __global uint *strip = scratch;
    Cells cells[CHUNK];
    for (uint k = 0; k < spectra; k++)
        cells[k].all = 0;
    weights += first;
    for (uint column = 0; column < PLANE; column++) {
        uint place = column;
        for (; place + PLANE < COUNT_BIN; place += PLANE)
            reduce_place(batch, chunk, row, place, false, lines, weights, partials, segments, cells, strip);
        reduce_place(batch, chunk, row, place, true, lines, weights, partials, segments, cells, strip);
        strip = counts + column * STRIP_CELLS;
    }
    for (uint k = 0; k < spectra; k++)
        count_cells(cells + k, weights[k].density, strip);
}

INLINE void test_chunk(const Batch *batch, uint chunk, __global const real *restrict lines,
                        __global const Weight *restrict weights, __global const real *restrict partials,
                        __global const whole *restrict limits, __global uint *results)
{
    const uint first = chunk * batch->chunk, spectra = chunk_end(batch, chunk) - first;
    union {
        whole vectors[CHUNK];
        uint lanes[CHUNK][LANES];
    } worst;
    for (uint k = 0; k < spectra; k++)
        worst.vectors[k] = 0;

    bool suspect = has_invalid(chunk, partials);
    for (uint place = 0; place < COUNT_BIN; place++) {
        if (!any_set(as_whole(code_of_octaves(rough_log2(max_hold_of(chunk, partials)[place])) >= limits[place])))
            continue;
        suspect = true;
        for (uint k = 0; k < spectra; k++) {
            const whole code = code_of_octaves(rough_log2(lines[k * LINE + place]));
            const whole result = result_of(batch, code, limits[place], place * LANES + lane_numbers());
            worst.vectors[k] = larger(worst.vectors[k], result);
        }
    }
    if (!suspect)
        return;

    for (uint k = 0; k < spectra; k++) {
        uint result = 0;
        for (int lane = 0; lane < LANES; lane++)
            result = larger(result, worst.lanes[k][lane]);
        results[batch->first_result + first + k] = as_uint(weights[first + k].valid) ? result : INVALID_RESULT;
    }
    atomic_max(results, 1u);
}

INLINE void keep(__global const real *restrict power, bool valid, __global float *restrict line)
{
    if (PLANES == 1) {
        for (uint place = 0; place < COUNT_BIN; place++)
            ((__global real *)line)[place] = valid ? power[place] : (real)0.0f;
    } else {
        for (uint column = 0; column < COLUMNS; column++)
#pragma unroll
            for (int plane = 0; plane < PLANES; plane++)
                line[column * PLANES + plane] = valid ? ((__global const float *)power)[plane * COLUMNS + column] : 0.0f;
    }
    *(__global float16 *)(line + BINS) = valid ? 1.0f : 0.0f;
}

// Silence stays at the floor. The detector has taken its copy by now.
INLINE void correct(__global real *restrict line, __global const real *restrict gains)
{
    for (uint place = 0; place < COUNT_BIN; place++) {
        const real power = smaller(larger(line[place] * gains[place], (real)MIN_POWER), (real)1e20f);
        line[place] = line[place] > MIN_POWER ? power : (real)MIN_POWER;
    }
}

// The stream is `head` followed by `body`. After its `head_length` samples, `head` repeats
// enough of `body` that every spectrum lies whole in one of the two.
// Without the hint, Intel's compiler spends minutes on vectorising over work-items.
__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(real)))
void analyse(const Batch batch, const uint first_ticket, const uint head_length,
             const uint body_offset,                    // bytes before the first sample
             __global const uchar *restrict head, __global const uchar *restrict body,
             __global float *restrict interval,
             __global uint *next_ticket,                // counts on from batch to batch
             __global const real *restrict window,      // in the order that first_pass reads it
             __global const Complex *restrict twiddles, // [pass][vector of the stride][radix]
             __global Complex *restrict all_work,       // [core][2 * VECTORS]
             __global real *restrict all_lines,         // [core][CHUNK][LINE]
             __global Weight *restrict weights,         // [spectrum]
             __global real *restrict partials, __global real *restrict segments,
             __global uint *restrict all_counts,        // [core][TABLE_CELLS]
             __global uint *all_clipped,
             __global const whole *restrict limits, __global uint *results, __global const real *restrict gains)
{
    const uint core = get_global_id(0);
    __global Complex *work = all_work + core * 2 * VECTORS;
    __global real *lines = all_lines + core * CHUNK * LINE;
    __global uint *counts = all_counts + core * TABLE_CELLS;
    const uint size = sample_bytes(batch.sample_type);
    uint clipped = 0;

    // Chunks go to whichever core is free, since the source and the display want cores too.
    for (uint chunk; (chunk = atomic_inc(next_ticket) - first_ticket) < chunk_count(&batch);) {
        const uint first = chunk * batch.chunk, spectra = chunk_end(&batch, chunk) - first;
        for (uint k = 0; k < spectra; k++) {
            const uint start = batch.start + (first + k) * batch.hop;
            __global const uchar *samples =
                start < head_length ? head + size * start : body + body_offset + size * (start - head_length);
            clipped += count_clipped(batch.sample_type, samples, 0, batch.hop, 1);
            __global float *kept = batch.kept_stride ? kept_line(&batch, first + k, interval) : 0;
            Ahead next = {(size_t)samples + size * batch.hop, size, kept ? (size_t)kept : (size_t)(lines + k * LINE)};
            WITH_CONSTANT_TYPE(first_pass, batch.sample_type, batch.compensation, &next, samples, window, twiddles, work);
            later_pass(&next, BLOCK_2, RADIX_2, twiddles + VECTORS, work);
            later_pass(&next, BLOCK_3, RADIX_3, twiddles + VECTORS + BLOCK_2, work);
            later_pass(&next, BLOCK_4, RADIX_4, twiddles + VECTORS + BLOCK_2 + BLOCK_3, work);
            const bool valid = last_pass(&next, work, lines + k * LINE);
            weights[first + k].valid = valid;
            if (kept)
                keep(lines + k * LINE, valid, kept);
            if (batch.is_corrected)
                correct(lines + k * LINE, gains);
        }
        if (!batch.row_spectra)
            continue;
        weigh_chunk(&batch, first, spectra, weights);
        reduce_chunk(&batch, chunk, lines, weights, partials, segments, counts, (__global uint *)work);
        count_spectra(&batch, chunk, weights, partials, segments);
        if (batch.first_result)
            test_chunk(&batch, chunk, lines, weights, partials, limits, results);
    }
    if (clipped)
        atomic_add(all_clipped, clipped);
}

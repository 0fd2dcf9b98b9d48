// The shape for GPUs. `transform` turns samples into 16-bit codes of level, a quarter of the bytes
// of complex values, and `accumulate` reduces those by strips. No warp width is assumed.
//
// Build-time constants:
//   LENGTH              points of a transform: BINS, or a part of them if the device has no room for so many
//   SPLIT               whether `split` makes the parts; otherwise each transform loads all samples and sums its own
//   POINTS              points that a work-item of `transform` holds in registers
//   RADIX_2, RADIX_3    with POINTS, the passes of a transform; RADIX_3 may be 1
//   TEAMS               transforms per work-group
//   DEPTH               work-items of `accumulate` that share a column of a strip
//   AHEAD               loads that it has under way at once; one at a time would leave memory idle

#define PARTS (BINS / LENGTH)
#define TEAM (LENGTH / POINTS)
// A gap after each work-item's points spreads an exchange over all banks of local memory.
#define SPREAD(i) ((i) + (i) / POINTS)

INLINE ushort encode(float power) { return code_of_octaves(native_log2(fmax(power, MIN_POWER))); }

// log2(power), exact to a float's precision near 0 dB.
INLINE float decode(uint code)
{
    return (as_float(code | as_uint(ROUNDER)) - (ROUNDER + CODE_OF_ONE)) * (1.0f / CODES_PER_OCTAVE);
}

INLINE Complex as_complex(float2 value) { return (Complex){value.x, value.y}; }

// Sample `i`, with a full scale of 1.
INLINE float2 load(uint type, __global const uchar *samples, int i)
{
    const float2 value = type == CF32   ? ((__global const float2 *)samples)[i]
                         : type == CI16 ? convert_float2(((__global const short2 *)samples)[i])
                         : type == CI8  ? convert_float2(((__global const char2 *)samples)[i])
                                        : convert_float2(((__global const uchar2 *)samples)[i]) - ZERO_OF_CU8;
    return value * sample_scale(type);
}

// Sample `i` as it goes into a transform. All work-items take the same branch.
INLINE Complex load_windowed(uint type, Compensation by, __global const uchar *samples, __global const float *window,
                             int i)
{
    float2 value = load(type, samples, i);
    if (by.is_on)
        value = value * (float2)(by.i_gain, by.q_gain) + (value.yx * by.cross_gain + (float2)(by.i_shift, by.q_shift));
    return as_complex(value * window[i]);
}

// The work-items share out the samples, in turn.
__kernel void count_clipping(const Batch batch, __global const uchar *restrict samples, __global uint *all_clipped)
{
    const uint first = batch.start + get_global_id(0), end = batch.start + batch.spectra * batch.hop;
    const uint clipped = count_clipped(batch.sample_type, samples, first, end, get_global_size(0));
    if (clipped)
        atomic_add(all_clipped, clipped);
}

// A work-item owns a spectrum. `transform` later takes back the weight of invalid ones.
__kernel void weigh(const Batch batch, __global Weight *weights)
{
    if (get_global_id(0) < batch.spectra)
        weights[get_global_id(0)] = weight_of(&batch, get_global_id(0));
}

// A spectrum is cut into parts by one step of decimation in frequency: part p has the bins p, p + PARTS, and so on.
// Its factors have the shape [PARTS][LENGTH + PARTS]: a twiddle per point, and then one per stretch of samples.
#define PART_FACTORS (LENGTH + PARTS)

#if SPLIT
INLINE void load_stretches(uint type, Compensation compensation, __global const uchar *samples,
                           __global const float *window, uint first, uint point, Complex *values)
{
    samples += (first + point) * sample_bytes(type);
#pragma unroll
    for (int i = 0; i < PARTS; i++)
        values[i] = load_windowed(type, compensation, samples, window + point, i * LENGTH);
}

// A work-item owns the same point of every part.
__kernel void split(const Batch batch, __global const uchar *restrict samples, __global const float *restrict window,
                    __global const float2 *restrict factors, __global float2 *restrict parts)  // [spectrum][BINS]
{
    const uint point = get_global_id(0), spectrum = get_global_id(1);
    const uint first = batch.start + spectrum * batch.hop;
    Complex values[PARTS];
    WITH_CONSTANT_TYPE(load_stretches, batch.sample_type, batch.compensation, samples, window, first, point, values);
    small_fft(values, PARTS, 1);
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
        const Complex value = p ? multiply(values[p], as_complex(factors[point + p * PART_FACTORS])) : values[0];
        parts[spectrum * BINS + point + p * LENGTH] = (float2)(value.re, value.im);
    }
}
#endif

// A work-item's points of one part. The other parts' loads of the same samples come from the cache.
INLINE void load_part(uint type, Compensation compensation, __global const uchar *samples, __global const float *window,
                      __global const float2 *factors, uint member, Complex *values)
{
    samples += member * sample_bytes(type);
    window += member;
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        values[i] = load_windowed(type, compensation, samples, window, i * TEAM);
    for (int stretch = 1; stretch < PARTS; stretch++) {
        samples += LENGTH * sample_bytes(type);
        window += LENGTH;
        const Complex turn = as_complex(factors[LENGTH + stretch]);
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const Complex value = load_windowed(type, compensation, samples, window, i * TEAM);
            const Complex turned = PARTS == 2 ? (Complex){value.re * turn.re, value.im * turn.re} : multiply(value, turn);
            values[i] = (Complex){values[i].re + turned.re, values[i].im + turned.im};
        }
    }
#pragma unroll
    for (int i = 0; i < POINTS && PARTS > 1; i++)
        values[i] = multiply(values[i], multiply(as_complex(factors[member]), as_complex(factors[i * TEAM])));
}

// A Stockham pass: joins transforms of `length` points, `radix` at a time.
// Before it, values[i] is point member + i * TEAM.
INLINE void join(Complex *values, int radix, int length, uint member, __global const float2 *restrict twiddles)
{
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const int q = i / (POINTS / radix), group = i % (POINTS / radix);
        __global const float2 *factors = twiddles + (member + group * TEAM) % length;
        // Most factors are the product of two others. That is cheaper than loading them
        // through a cache which the samples keep flushing.
        if (q > 8 && q % 8)
            values[i] = multiply(values[i], multiply(as_complex(factors[q % 8 * length]),
                                                     as_complex(factors[q / 8 * 8 * length])));
        else if (q > 0)
            values[i] = multiply(values[i], as_complex(factors[q * length]));
    }
#pragma unroll
    for (int group = 0; group < POINTS; group++)
        if (group < POINTS / radix)
            small_fft(values + group, radix, POINTS / radix);
}

// Deals out the results of a pass of radix POINTS for the next pass. Real and imaginary
// parts go in turn, which halves the local memory that a transform needs.
INLINE void exchange(Complex *values, int length, uint member, __local float *shared)
{
    __local float *out = shared + SPREAD(member / length * length * POINTS + member % length);
    // Unless it is volatile, PoCL 7 gives wrong results, as if it loaded again after a barrier.
    volatile __local const float *in = shared + SPREAD(member);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        out[SPREAD(i * length)] = values[i].re;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        values[i].re = in[SPREAD(i * TEAM)];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        out[SPREAD(i * length)] = values[i].im;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        values[i].im = in[SPREAD(i * TEAM)];
}

// A team of work-items owns one part of one spectrum.
__kernel __attribute__((reqd_work_group_size(TEAM * TEAMS, 1, 1)))
void transform(const Batch batch,
               __global const uchar *restrict source,     // samples, or what `split` made of them
               __global const float *restrict window, __global const float2 *restrict factors,
               __global const float2 *restrict twiddles,  // [pass][radix][length]
               __global ushort *restrict codes,           // [spectrum][BINS], with room for idle teams
               __global Weight *restrict weights)
{
    __local float shared[TEAMS][SPREAD(LENGTH)];
    const uint member = get_local_id(0) % TEAM, team = get_local_id(0) / TEAM;
    const uint job = get_group_id(0) * TEAMS + team, part = job % PARTS;
    // Teams past the end must reach the barriers too, so they repeat the last spectrum.
    const uint spectrum = min(job / PARTS, batch.spectra - 1);

    Complex values[POINTS];
#if SPLIT
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        values[i] = as_complex(load(CF32, source + 8 * (spectrum * BINS + part * LENGTH + member), i * TEAM));
#else
    source += (batch.start + spectrum * batch.hop) * sample_bytes(batch.sample_type);
    WITH_CONSTANT_TYPE(load_part, batch.sample_type, batch.compensation, source, window, factors + part * PART_FACTORS,
                       member, values);
#endif

    small_fft(values, POINTS, 1);
    exchange(values, 1, member, shared[team]);
    join(values, RADIX_2, POINTS, member, twiddles);
#if RADIX_3 > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange(values, POINTS, member, shared[team]);
    join(values, RADIX_3, POINTS * RADIX_2, member, twiddles + POINTS * RADIX_2);
#endif

    uint highest = 0;
    const uint bin = member * PARTS + part;
    codes += job / PARTS * BINS + bin % PLANES * COLUMNS + bin / PLANES;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const float power = power_of(values[i]);
        highest = max(highest, as_uint(power));
        codes[i * (COLUMNS / POINTS)] = encode(power);
    }
    if (highest > MAX_POWER_BITS)
        weights[spectrum] = no_weight();
}

// A work-item owns one bin of one spectrum. The detector has taken its copy by now.
__kernel void correct(__global ushort *restrict codes, __global const float *restrict gains)
{
    __global ushort *code = codes + get_global_id(1) * BINS + get_global_id(0);
    const int shifted = *code + convert_int_rte(native_log2(gains[get_global_id(0)]) * CODES_PER_OCTAVE);
    const int lowest = encode(MIN_POWER);
    *code = *code > lowest ? clamp(shifted, lowest, (int)encode(1e20f)) : lowest;
}

// A work-item's share of a strip: the codes of two neighbouring columns, which one load brings.
// Every other row of the work-group takes them in swapped order, so that two rows together
// count in all banks of local memory at once.
#define PAIRS (STRIP / 2)

INLINE uint column_of(int i) { return 2 * get_global_id(0) + (i ^ get_local_id(1) % 2); }

INLINE uint code_of(uint pair, int i) { return pair >> 16 * (i ^ (uint)get_local_id(1) % 2) & 0xffff; }

INLINE void count(const Batch *batch, int i, float octaves, uint weight, __local uint *strip)
{
    const uint level = nearest_level(octaves * batch->level_scale + batch->level_bias);
    atomic_add(strip + column_of(i) % STRIP + level * STRIP, weight);
}

INLINE void take(const Batch *batch, Traces *traces, uint pair, Weight weight, __local uint *strip)
{
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const float octaves = decode(code_of(pair, i));
        add_spectrum(traces + i, native_exp2(octaves), weight);
        if (PLANES == 1)
            count(batch, i, octaves, weight.density, strip);
    }
}

// Where bins share a column, its work-items share out the spectra from `first` on, and count the strongest bin.
// The others load the same codes at about the same time, so they come from the cache.
INLINE void count_strongest(const Batch *batch, uint first, uint end, __global const uint *restrict pairs,
                            __global const Weight *restrict weights, __local uint *strip)
{
    uint highest[AHEAD / PLANES][2], weight[AHEAD / PLANES];
#pragma unroll
    for (int n = 0; n < AHEAD / PLANES; n++) {
        highest[n][0] = highest[n][1] = 0;
        weight[n] = (weights + first)[n * PLANES].density;
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            const uint pair = (pairs + first * (BINS / 2))[n * PLANES * (BINS / 2) + plane * (COLUMNS / 2)];
            highest[n][0] = max(highest[n][0], code_of(pair, 0));
            highest[n][1] = max(highest[n][1], code_of(pair, 1));
        }
    }
#pragma unroll
    for (int n = 0; n < AHEAD / PLANES; n++)
        if (first + n * PLANES < end) {
            count(batch, 0, decode(highest[n][0]), weight[n], strip);
            count(batch, 1, decode(highest[n][1]), weight[n], strip);
        }
}

INLINE void end_segments(Traces *traces, __global float *line)
{
#pragma unroll
    for (int i = 0; i < 2; i++)
        end_segment(traces + i, line + column_of(i), true);
}

INLINE void reduce_chunk(const Batch *batch, uint chunk, uint plane, __global const uint *restrict pairs,
                         __global const Weight *restrict weights, __global float *restrict partials,
                         __global float *restrict segments, __local uint *strip)
{
    const uint first = chunk * batch->chunk, end = chunk_end(batch, chunk);
    uint row = row_of(batch, first), stop = min(end, row_end(batch, row));
    Traces traces[2] = {empty_traces(), empty_traces()};
    // Steps of one length, wherever rows end, keep the work-items of different chunks together.
    // The buffers have room for the last step to overrun.
    for (uint k = first; k < end; k += AHEAD) {
        uint codes[AHEAD];
        Weight factors[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            codes[i] = (pairs + k * (BINS / 2) + plane * (COLUMNS / 2))[i * (BINS / 2)];
            factors[i] = (weights + k)[i];
        }
        if (PLANES > 1)
            count_strongest(batch, k + plane, end, pairs, weights, strip);
        bool plain = k + AHEAD < stop;
#pragma unroll
        for (int i = 0; i < AHEAD; i++)
            plain &= factors[i].valid != 0.0f;
        if (plain) {
#pragma unroll
            for (int i = 0; i < AHEAD; i++)
                take(batch, traces, codes[i], factors[i], strip);
            continue;
        }
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            if (k + i < end && factors[i].valid != 0.0f)
                take(batch, traces, codes[i], factors[i], strip);
            if (k + i + 1 == stop) {
                end_segments(traces, segments + (row + chunk) * SEGMENT + plane * COLUMNS);
                row++;
                stop = min(end, row_end(batch, row));
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 2; i++)
        end_chunk(traces + i, chunk, plane * COLUMNS + column_of(i), partials);
}

// A work-item owns two bins of one chunk, and a work-group counts a strip in local memory. Neighbouring
// work-items count in different columns, hence banks, so a steady tone costs no more than noise.
// One more strip, past the last column, makes the tallies.
__kernel __attribute__((reqd_work_group_size(PAIRS, DEPTH, 1)))
void accumulate(const Batch batch, __global const uint *restrict pairs, __global const Weight *restrict weights,
                __global float *restrict partials, __global float *restrict segments,
                __global uint *restrict counts)  // [TABLE_CELLS]
{
    __local uint strip[STRIP_CELLS];
    const uint member = get_local_id(1) * PAIRS + get_local_id(0);
    const uint chunk = get_global_id(1) / PLANES, plane = get_global_id(1) % PLANES;

    for (uint cell = member; cell < STRIP_CELLS; cell += PAIRS * DEPTH)
        strip[cell] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (chunk < chunk_count(&batch)) {
        if (get_global_id(0) < COLUMNS / 2)
            reduce_chunk(&batch, chunk, plane, pairs + get_global_id(0), weights, partials, segments, strip);
        else if (get_global_id(0) == COLUMNS / 2 && plane == 0)
            count_spectra(&batch, chunk, weights, partials, segments);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint cell = member; cell < STRIP_CELLS; cell += PAIRS * DEPTH)
        if (strip[cell])
            atomic_add(counts + get_group_id(0) * STRIP_CELLS + cell, strip[cell]);
}

// A work-item owns eight neighbouring bins of one chunk, whose codes one load brings.
__kernel void test_limits(const Batch batch, __global const ushort8 *restrict codes, __global const Weight *restrict weights,
                    __global const float *restrict partials, __global const uint *restrict limits,
                    __global uint *results)
{
    const uint place = 8 * get_global_id(0), chunk = get_global_id(1);
    uint limit[8];
    bool suspect = place == 0 && has_invalid(chunk, partials);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        limit[i] = limits[place + i];
        suspect |= encode(max_hold_of(chunk, partials)[place + i]) >= limit[i];
    }
    if (!suspect)
        return;

    uint found = 0;
#pragma unroll 4
    for (uint k = chunk * batch.chunk; k < chunk_end(&batch, chunk); k++) {
        const union {
            ushort8 all;
            ushort each[8];
        } loaded = {codes[k * (BINS / 8) + get_global_id(0)]};
        uint result = 0;
#pragma unroll
        for (int i = 0; i < 8; i++)
            result = max(result, result_of(&batch, loaded.each[i], limit[i], place + i));
        if (weights[k].valid == 0.0f)
            result = place == 0 ? INVALID_RESULT : 0;
        if (result)
            atomic_max(results + batch.first_result + k, result);
        found |= result;
    }
    if (found)
        atomic_max(results, 1u);
}

// A work-item owns one bin of one spectrum, or one of the floats after the bins.
__kernel void keep(const Batch batch, __global float *restrict interval, __global const ushort *restrict codes,
                   __global const Weight *restrict weights)
{
    const uint bin = get_global_id(0), spectrum = get_global_id(1);
    __global float *line = kept_line(&batch, spectrum, interval);
    if (line && bin < KEPT_LINE) {
        const uint place = spectrum * BINS + bin % PLANES * COLUMNS + bin / PLANES;
        line[bin] = weights[spectrum].valid == 0.0f ? 0.0f : bin < BINS ? native_exp2(decode(codes[place])) : 1.0f;
    }
}

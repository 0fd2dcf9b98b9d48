// The down-converter, for both shapes. A cascade shifts its input and halves its rate up to three times.
// A work-group owns a tile of the outputs, and keeps what lies between the filters to itself.
// On a CPU it is a single work-item, which computes on vectors of neighbouring samples.
//
// Build-time constants:
//   CONVERT_TILE   inputs from one tile to the next
//   CONVERT_SPAN   the most that a tile reads, with room for the last block of each filter to overrun

#define LAST_TAPS 128

#if LANES == 1
#define FLOATS 2
#define BLOCK 2
#define SCRATCH __local
#define ANYWHERE(bytes)
#define EVENS(a, b) (a)
#define ODDS(a, b) (b)
#define SWAPPED yx
#define REALS xx
#define IMAGINARIES yy
#else
#define FLOATS LANES
#define BLOCK 8
#define SCRATCH __private
#define ANYWHERE(bytes) __attribute__((aligned(bytes)))
#if LANES == 8
#define EVENS(a, b) (float8)((a).s0145, (b).s0145)
#define ODDS(a, b) (float8)((a).s2367, (b).s2367)
#define SWAPPED s10325476
#define REALS s00224466
#define IMAGINARIES s11335577
#else
#define EVENS(a, b) (float16)((a).s014589cd, (b).s014589cd)
#define ODDS(a, b) (float16)((a).s2367abef, (b).s2367abef)
#define SWAPPED s1032547698badcfe
#define REALS s0022446688aaccee
#define IMAGINARIES s1133557799bbddff
#endif
#endif

// A vector holds this many samples, each as I and then Q. A filter makes a block of BLOCK vectors at once.
#define SAMPLES (FLOATS / 2)

typedef JOIN(float, FLOATS) ANYWHERE(4) iq;
typedef JOIN(short, FLOATS) ANYWHERE(1) short_iq;
typedef JOIN(char, FLOATS) ANYWHERE(1) char_iq;
typedef JOIN(uchar, FLOATS) ANYWHERE(1) uchar_iq;

// One launch of a cascade, as the host packs it.
typedef struct {
    ulong phase, step;  // of the oscillator, in 2^-64 turns: at the first input, and per input
    uint outputs;
    uint sample_type;
    uint head_length;   // as for `analyse`
    uint body_offset;
    uint target;        // the first output's place
    uint lengths[3];    // of the filters; 0 where there is none
    Compensation compensation;
} Cascade;

// Samples with even and odd numbers lie apart, so that a filter's loads are contiguous.
typedef struct {
    SCRATCH float2 *even, *odd;
} Phases;

INLINE iq load_iq(uint type, __global const uchar *samples)
{
    const iq value = type == CF32   ? *(__global const iq *)samples
                     : type == CI16 ? JOIN(convert_float, FLOATS)(*(__global const short_iq *)samples)
                     : type == CI8  ? JOIN(convert_float, FLOATS)(*(__global const char_iq *)samples)
                                    : JOIN(convert_float, FLOATS)(*(__global const uchar_iq *)samples) - ZERO_OF_CU8;
    return value * sample_scale(type);
}

// A vector with `i` for every I and `q` for every Q.
INLINE iq repeat_iq(float i, float q)
{
    const float16 values = (float16)(i, q, i, q, i, q, i, q, i, q, i, q, i, q, i, q);
    return *(const iq *)&values;
}

INLINE iq compensate_iq(Compensation by, iq value)
{
    return value * repeat_iq(by.i_gain, by.q_gain) + (value.SWAPPED * by.cross_gain + repeat_iq(by.i_shift, by.q_shift));
}

INLINE iq rotate_iq(iq value, iq turn)
{
    return value * turn.REALS + value.SWAPPED * (turn.IMAGINARIES * repeat_iq(-1, 1));
}

// Two vectors, from the even sample `i` on.
INLINE void store_phases(Phases phases, uint i, iq a, iq b)
{
    *(SCRATCH iq *)(phases.even + i / 2) = EVENS(a, b);
    *(SCRATCH iq *)(phases.odd + i / 2) = ODDS(a, b);
}

// Where a tile's inputs are: those before `head_length` in `head`, and the others in `body`.
typedef struct {
    __global const uchar *head, *body;
    uint head_length;
} Source;

// Every tile's oscillator starts at 0, so one table serves them all. Their outputs are turned afterwards.
INLINE void shift_tile(uint type, Compensation compensation, Source source, uint first, uint count,
                       __global const float2 *restrict turns, Phases into)
{
    const uint size = sample_bytes(type);
    for (uint next = 2 * SAMPLES * get_local_id(0); next < count; next += 2 * SAMPLES * get_local_size(0)) {
        const uint i = min(next, count - 2 * SAMPLES), n = first + i;  // nothing past the caller's array is read
        __global const uchar *samples =
            n < source.head_length ? source.head + size * n : source.body + size * (n - source.head_length);
        iq a = load_iq(type, samples), b = load_iq(type, samples + size * SAMPLES);
        if (compensation.is_on) {
            a = compensate_iq(compensation, a);
            b = compensate_iq(compensation, b);
        }
        a = rotate_iq(a, *(__global const iq *)(turns + i));
        b = rotate_iq(b, *(__global const iq *)(turns + i + SAMPLES));
        store_phases(into, i, a, b);
    }
}

// A core's next tile usually follows its last, so the filters ask for that one's samples a cache line at a time.
INLINE void fetch_line(size_t *ahead, size_t end)
{
#if LANES > 1 && (defined(__x86_64__) || defined(__aarch64__))
    __builtin_prefetch((const void *)*ahead, 0, 2);
    *ahead = min(*ahead + 64, end);
#endif
}

// Adds `count` taps, which lie SAMPLES apart within their phase. So each load serves them all.
INLINE void add_taps(iq *sums, SCRATCH const float2 *samples, __global const float *restrict taps, int count)
{
#pragma unroll
    for (int place = 0; place < BLOCK + 3; place++) {
        if (place >= BLOCK + count - 1)
            continue;
        const iq value = *(SCRATCH const iq *)(samples + place * SAMPLES);
#pragma unroll
        for (int tap = 0; tap < 4; tap++)
            if (tap < count && place - tap >= 0 && place - tap < BLOCK)
                sums[place - tap] += value * taps[2 * SAMPLES * tap];
    }
}

// A half-band filter's odd taps are 0, except the middle one. The last filter's very last is 0 too, and is left out.
INLINE void halve(Phases from, uint outputs, uint length, __global const float *restrict taps, Phases into,
                  size_t *ahead, size_t end)
{
    for (uint i = BLOCK * SAMPLES * get_local_id(0); i < outputs; i += BLOCK * SAMPLES * get_local_size(0)) {
        iq sums[BLOCK];
#pragma unroll
        for (int n = 0; n < BLOCK; n++)
            sums[n] = 0.0f;
        if (length == LAST_TAPS) {
#pragma unroll 1
            for (uint step = 0; step < LAST_TAPS / 8; step++) {
                const uint tap = step / SAMPLES * 4 * SAMPLES + step % SAMPLES;
                fetch_line(ahead, end);
                add_taps(sums, from.even + i + tap, taps + 2 * tap, 4);
                if (step < LAST_TAPS / 8 - 1)
                    add_taps(sums, from.odd + i + tap, taps + 2 * tap + 1, 4);
                else
                    add_taps(sums, from.odd + i + tap, taps + 2 * tap + 1, 3);
            }
        } else {
            add_taps(sums, from.odd + i + length / 4 - 1, taps + length / 2 - 1, 1);
#pragma unroll 1
            for (uint tap = 0; tap < length / 2; tap++) {
                fetch_line(ahead, end);
                add_taps(sums, from.even + i + tap, taps + 2 * tap, 1);
            }
        }
#pragma unroll
        for (int n = 0; n < BLOCK; n += 2)
            store_phases(into, i + n * SAMPLES, sums[n], sums[n + 1]);
    }
}

INLINE void count_tile_clipping(uint type, Source source, uint first, uint end, __global uint *all_clipped)
{
    const uint member = get_local_id(0), team = LANES == 1 ? get_local_size(0) : 1, seam = source.head_length;
    uint clipped = count_clipped(type, source.head, first + member, min(end, seam), team);
    clipped += count_clipped(type, source.body, max(first, seam) - seam + member, max(end, seam) - seam, team);
    if (clipped)
        atomic_add(all_clipped, clipped);
}

__kernel __attribute__((reqd_work_group_size(LANES == 1 ? GROUP : 1, 1, 1), vec_type_hint(real)))
void convert(const Cascade cascade, __global const uchar *restrict head, __global const uchar *restrict body,
             __global float2 *restrict target,
             __global const float2 *restrict turns,  // [CONVERT_SPAN]
             __global const float *restrict taps,    // [filter][LAST_TAPS]
             __global uint *all_clipped)
{
    SCRATCH float2 wide[CONVERT_SPAN] __attribute__((aligned(64))), narrow[CONVERT_SPAN / 2] __attribute__((aligned(64)));
    const Phases one = {wide, wide + CONVERT_SPAN / 2}, other = {narrow, narrow + CONVERT_SPAN / 4};
    const Source source = {head, body + cascade.body_offset, cascade.head_length};
    const uint halvings = 1 + (cascade.lengths[1] > 0) + (cascade.lengths[2] > 0);
    const uint first = get_group_id(0) * CONVERT_TILE;

    uint counts[4];  // of each filter's inputs, and then of the outputs
    counts[3] = min((uint)CONVERT_TILE >> halvings, cascade.outputs - (first >> halvings));
#pragma unroll
    for (int n = 2; n >= 0; n--)
        counts[n] = cascade.lengths[n] ? 2 * (counts[n + 1] - 1) + cascade.lengths[n] : counts[n + 1];

    WITH_CONSTANT_TYPE(shift_tile, cascade.sample_type, cascade.compensation, source, first, counts[0], turns, one);
    count_tile_clipping(cascade.sample_type, source, first, first + (counts[3] << halvings), all_clipped);
    const uint size = sample_bytes(cascade.sample_type);
    size_t ahead = (size_t)source.body + size * ((size_t)first + counts[0] - source.head_length);
    const size_t end = ahead + size * CONVERT_TILE;
#pragma unroll 1
    for (uint n = 0; n < 3; n++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint outputs = n < halvings ? counts[n + 1] : 0;
        halve(n % 2 ? other : one, outputs, cascade.lengths[n], taps + n * LAST_TAPS, n % 2 ? one : other, &ahead, end);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const Phases result = halvings % 2 ? other : one;
    const float half_turns = (int)((cascade.phase + first * cascade.step) >> 32) * 0x1p-31f;
    const float2 turn = (float2)(cospi(half_turns), sinpi(half_turns));
    target += cascade.target + (first >> halvings);
    // The target has room for one more.
    for (uint i = get_local_id(0); 2 * i < counts[3]; i += get_local_size(0)) {
        const float4 two = (float4)(result.even[i], result.odd[i]);
        vstore4(two * turn.x + two.yxwz * (float4)(-turn.y, turn.y, -turn.y, turn.y), i, (__global float *)target);
    }
}

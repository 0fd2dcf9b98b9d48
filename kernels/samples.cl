// The types that samples come in. Integers stay as they are until a transform loads them.

enum { CF32, CI16, CI8, CU8 };  // the host's SAMPLE_TYPES

#define ZERO_OF_CU8 127.4f

INLINE uint sample_bytes(uint type) { return type == CF32 ? 8 : type == CI16 ? 4 : 2; }

// A power of two, so that integers give the very same results as floats made from them.
INLINE float sample_scale(uint type) { return type == CF32 ? 1.0f : type == CI16 ? 0x1p-15f : 0x1p-7f; }

// Calls `function` with `type` as a constant, which takes the choice out of its loops.
#define WITH_CONSTANT_TYPE(function, type, a, b, c, d, e, f) \
    ((type) == CF32   ? function(CF32, a, b, c, d, e, f)     \
     : (type) == CI16 ? function(CI16, a, b, c, d, e, f)     \
     : (type) == CI8  ? function(CI8, a, b, c, d, e, f)      \
                      : function(CU8, a, b, c, d, e, f))

// I and Q as one word. A caller's array may begin at any even address, or for bytes at any.
typedef uint __attribute__((aligned(LANES == 1 ? 4 : 1))) short_pair;
typedef ushort __attribute__((aligned(LANES == 1 ? 2 : 1))) byte_pair;

// Counts those with I or Q at a limit of their type. Less the highest value, the two limits wrap to 0 and 1.
INLINE uint count_clipped(uint type, __global const uchar *samples, uint first, uint end, uint step)
{
    uint count = 0;
    if (type == CI16) {
        for (uint i = first; i < end; i += step) {
            const uint pair = ((__global const short_pair *)samples)[i];
            count += (((pair - 0x7fffu) & 0xfffeu) == 0) | (pair - 0x7fff0000u < 0x20000u);
        }
    } else if (type != CF32) {
        const uint highest = type == CI8 ? 0x7f : 0xff;
        for (uint i = first; i < end; i += step) {
            const uint pair = ((__global const byte_pair *)samples)[i];
            count += (((pair - highest) & 0xfeu) == 0) | (((pair - (highest << 8)) & 0xfe00u) == 0);
        }
    }
    return count;
}

// Transforms of up to 32 points, held in registers. Each lane of `real` is a transform of its own.
// Every size and index is a constant after unrolling, so only the arithmetic remains.
//
// Build-time constants:
//   MAX_POINTS  of any transform in this build. Compiling takes time in proportion.

typedef struct {
    real re, im;
} Complex;

INLINE Complex multiply(Complex a, Complex b)
{
    const Complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

INLINE real power_of(Complex a) { return a.re * a.re + a.im * a.im; }

// cos(2 pi step / 32), for steps from -8 to 16.
INLINE float cosine(int step)
{
    const int distance = step < 0 ? -step : step;
    const int folded = distance > 8 ? 16 - distance : distance;
    const float size = folded == 0   ? 1.0f
                       : folded == 1 ? 0.98078528040f
                       : folded == 2 ? 0.92387953251f
                       : folded == 3 ? 0.83146961230f
                       : folded == 4 ? 0.70710678119f
                       : folded == 5 ? 0.55557023302f
                       : folded == 6 ? 0.38268343237f
                       : folded == 7 ? 0.19509032202f
                                     : 0.0f;
    return distance > 8 ? -size : size;
}

// (a, b) becomes (a + w b, a - w b), with w = exp(-2 pi i step / 32).
INLINE void butterfly(Complex *first, Complex *second, int step)
{
    const Complex a = *first, b = *second;
    if (step == 0) {
        *first = (Complex){a.re + b.re, a.im + b.im};
        *second = (Complex){a.re - b.re, a.im - b.im};
    } else if (step == 8) {
        *first = (Complex){a.re + b.im, a.im - b.re};
        *second = (Complex){a.re - b.im, a.im + b.re};
    } else {
        // Six fused operations in all, since a - w b = 2 a - (a + w b).
        const float c = cosine(step), s = cosine(step - 8);
        const Complex sum = {a.re + c * b.re + s * b.im, a.im + c * b.im - s * b.re};
        *first = sum;
        *second = (Complex){2.0f * a.re - sum.re, 2.0f * a.im - sum.im};
    }
}

INLINE int reverse_bits(int index, int points)
{
    const int of_five = (index & 1) << 4 | (index & 2) << 2 | (index & 4) | (index & 8) >> 2 | (index & 16) >> 4;
    return of_five / (32 / points);
}

// Joins transforms of `length` points, two by two.
INLINE void join_pairs(Complex *values, int points, int length)
{
    if (length >= points)
        return;
#pragma unroll
    for (int pair = 0; pair < MAX_POINTS / 2; pair++) {
        const int k = pair % length, first = 2 * (pair - k) + k;
        if (pair < points / 2)
            butterfly(values + first, values + first + length, k * (16 / length));
    }
}

// Transforms values[0], values[stride], ... in place, in natural order.
INLINE void small_fft(Complex *values, int points, int stride)
{
    Complex work[MAX_POINTS];
#pragma unroll
    for (int i = 0; i < MAX_POINTS; i++)
        if (i < points)
            work[reverse_bits(i, points)] = values[i * stride];
    join_pairs(work, points, 1);
    join_pairs(work, points, 2);
    join_pairs(work, points, 4);
    join_pairs(work, points, 8);
    join_pairs(work, points, 16);
#pragma unroll
    for (int i = 0; i < MAX_POINTS; i++)
        if (i < points)
            values[i * stride] = work[i];
}

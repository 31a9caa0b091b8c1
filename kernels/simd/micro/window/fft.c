/* The butterflies of an FFT. A vector holds the same step of several independent transforms. */
#include "kernels/simd/window/fft.h"
#include "kernels/simd/micro/vector.h"

enum { DOUBLE_LANES = LANES / 2 };

typedef double doubles __attribute__((vector_size(sizeof(vector))));

typedef struct complex_vector {
    doubles real, imaginary;
} complex_vector;

INLINE complex_vector plus(complex_vector a, complex_vector b)
{
    return (complex_vector){a.real + b.real, a.imaginary + b.imaginary};
}

INLINE complex_vector minus(complex_vector a, complex_vector b)
{
    return (complex_vector){a.real - b.real, a.imaginary - b.imaginary};
}

INLINE complex_vector times_i(complex_vector a)
{
    return (complex_vector){-a.imaginary, a.real};
}

INLINE complex_vector scaled(complex_vector a, double factor)
{
    return (complex_vector){a.real * factor, a.imaginary * factor};
}

INLINE complex_vector load_term(const prt_fft_pass *pass, size_t group, size_t column, size_t term)
{
    const size_t place = (term * pass->groups + group) * pass->width + column;

    return (complex_vector){(doubles)vector_load(pass->source.real + place),
                            (doubles)vector_load(pass->source.imaginary + place)};
}

INLINE void store_bin(const prt_fft_pass *pass, size_t group, size_t column, size_t bin, complex_vector value)
{
    const size_t place = (group * pass->radix + bin) * pass->width + column;

    if (bin > 0) {
        const prt_complex root = pass->roots[group * bin * pass->root_step];

        value = plus(scaled(value, root.real), scaled(times_i(value), root.imaginary));
    }
    vector_store(pass->target.real + place, (vector)value.real);
    vector_store(pass->target.imaginary + place, (vector)value.imaginary);
}

INLINE void butterfly_2(const prt_fft_pass *pass, size_t group, size_t column)
{
    const complex_vector a = load_term(pass, group, column, 0), b = load_term(pass, group, column, 1);

    store_bin(pass, group, column, 0, plus(a, b));
    store_bin(pass, group, column, 1, minus(a, b));
}

INLINE void butterfly_4(const prt_fft_pass *pass, size_t group, size_t column)
{
    const complex_vector a = load_term(pass, group, column, 0), b = load_term(pass, group, column, 1);
    const complex_vector c = load_term(pass, group, column, 2), d = load_term(pass, group, column, 3);
    const complex_vector turned = times_i(minus(b, d));

    store_bin(pass, group, column, 0, plus(plus(a, c), plus(b, d)));
    store_bin(pass, group, column, 1, minus(minus(a, c), turned));
    store_bin(pass, group, column, 2, minus(plus(a, c), plus(b, d)));
    store_bin(pass, group, column, 3, plus(minus(a, c), turned));
}

/* Terms j and radix - j meet conjugate roots, and so do bins k and radix - k. That saves three products in four. */
INLINE void butterfly_odd(const prt_fft_pass *pass, size_t group, size_t column)
{
    const size_t radix = pass->radix, half = radix / 2, root_step = pass->groups * pass->root_step;
    const complex_vector first = load_term(pass, group, column, 0);
    complex_vector sums[PRT_MAX_RADIX / 2], differences[PRT_MAX_RADIX / 2], bins[PRT_MAX_RADIX], total = first;

    for (size_t term = 1; term <= half; term++) {
        const complex_vector a = load_term(pass, group, column, term), b = load_term(pass, group, column, radix - term);

        sums[term - 1] = plus(a, b);
        differences[term - 1] = minus(a, b);
        total = plus(total, sums[term - 1]);
    }
    for (size_t bin = 1; bin <= half; bin++) {
        complex_vector even = first, odd = {{0}, {0}};

        for (size_t pair = 0, turn = bin; pair < half; pair++) {
            even = plus(even, scaled(sums[pair], pass->roots[turn * root_step].real));
            odd = plus(odd, scaled(differences[pair], pass->roots[turn * root_step].imaginary));
            turn += turn + bin < radix ? bin : bin - radix;
        }
        bins[bin] = plus(even, times_i(odd));
        bins[radix - bin] = minus(even, times_i(odd));
    }
    store_bin(pass, group, column, 0, total);
    for (size_t bin = 1; bin < radix; bin++)
        store_bin(pass, group, column, bin, bins[bin]);
}

/* A row's last vector moves back to end with the row. If the rows are shorter than a vector, they are stored in order,
 * so that each covers what the one before wrote past its end. */
static void f64_fft_pass(const prt_fft_pass *restrict pass)
{
    const size_t last = pass->width - PRT_MIN(pass->width, DOUBLE_LANES);

    for (size_t group = 0; group < pass->groups; group++)
        for (size_t next = 0; next < pass->width; next += DOUBLE_LANES) {
            if (pass->radix == 4)
                butterfly_4(pass, group, PRT_MIN(next, last));
            else if (pass->radix == 2)
                butterfly_2(pass, group, PRT_MIN(next, last));
            else
                butterfly_odd(pass, group, PRT_MIN(next, last));
        }
}

const prt_fft_kernels PRT_SIMD_TABLE(prt_fft_kernels_for) = {.pass = f64_fft_pass};

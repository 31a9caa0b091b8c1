/* The fast Fourier transform of any length, in double precision. */
#ifndef PRT_KERNELS_OPS_SIGNAL_FFT_H
#define PRT_KERNELS_OPS_SIGNAL_FFT_H

#include <math.h>

#include "runtime/interface/operator.h"

typedef struct prt_complex {
    double real, imaginary;
} prt_complex;

/* ---- What the fast kernel shares. It is inline, so that a build can leave out this folder's sources. ---- */

enum { PRT_MAX_RADIX = 61 };

static inline prt_complex prt_conjugate(prt_complex value)
{
    return (prt_complex){value.real, -value.imaginary};
}

static inline prt_complex prt_complex_product(prt_complex a, prt_complex b)
{
    return (prt_complex){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/* Exact at every quarter turn. */
static inline prt_complex prt_root_of_unity(size_t step, size_t length, bool is_inverse)
{
    const size_t quarters = 4 * step / length;
    const double angle = M_PI_2 * (double)(4 * step % length) / (double)length;
    prt_complex root = {cos(angle), sin(angle)};

    for (size_t turn = 0; turn < quarters; turn++)
        root = (prt_complex){-root.imaginary, root.real};
    return (prt_complex){root.real, is_inverse ? root.imaginary : -root.imaginary};
}

static inline size_t prt_smallest_radix(size_t number)
{
    size_t radix = 2;

    while (radix <= PRT_MAX_RADIX && number % radix != 0)
        radix++;
    return radix;
}

/* The length itself if its prime factors are small, or else a power of two for Bluestein's method. */
static inline size_t prt_factored_length(size_t length)
{
    size_t rest = length, padded = 1;

    while (prt_smallest_radix(rest) <= PRT_MAX_RADIX)
        rest /= prt_smallest_radix(rest);
    while (padded / 2 < length && padded <= SIZE_MAX / 2)
        padded *= 2;
    return rest == 1 ? length : padded;
}

/* ---- The reference transform ---- */

/* Cooley and Tukey's method, whose work grows with the length's prime factors. */
typedef struct prt_factored_fft {
    size_t length;
    prt_complex *roots; /* of unity, turning in the transform's direction */
    prt_complex *terms;
} prt_factored_fft;

/* A length with a large prime factor goes through Bluestein's method: a convolution with a chirp, at a power of two. */
typedef struct prt_fft {
    size_t length;
    prt_factored_fft factored;
    prt_complex *signal, *spectrum;
    prt_complex *chirp, *chirp_spectrum; /* NULL without Bluestein's method */
} prt_fft;

/* Makes a plan in scratch memory. An inverse transform is not divided by its length. */
PRT_MUST_USE prt_status prt_fft_begin(prt_call *call, size_t length, bool is_inverse, prt_fft *plan);

/* From the plan's signal, which it may overwrite, to its spectrum. */
void prt_fft_run(const prt_fft *plan);

#endif

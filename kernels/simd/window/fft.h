/* The micro-kernel of the FFT: one pass of Stockham's method, in double precision. */
#ifndef PRT_KERNELS_SIMD_WINDOW_FFT_H
#define PRT_KERNELS_SIMD_WINDOW_FFT_H

#include "kernels/ops/signal/fft.h"
#include "kernels/simd/processor.h"

/* Complex numbers, with their parts in separate arrays. Each array has a vector to spare after it. */
typedef struct prt_split_complex {
    double *real, *imaginary;
} prt_split_complex;

/* The source is [radix, groups, width], and the target [groups, radix, width]. With n = radix * groups,
 * target[g, k] = exp(-2 pi i g k / n) * the sum over j of source[j, g] * exp(-2 pi i j k / radix). */
typedef struct prt_fft_pass {
    size_t radix, groups, width; /* the radix is 2, 4, or odd and at most PRT_MAX_RADIX */
    const prt_complex *roots;    /* exp(-2 pi i j / n) is roots[j * root_step] */
    size_t root_step;
    prt_split_complex source, target;
} prt_fft_pass;

typedef struct prt_fft_kernels {
    void (*pass)(const prt_fft_pass *pass);
} prt_fft_kernels;

PRT_SIMD_DECLARE(prt_fft_kernels, prt_fft_kernels_for)

#endif

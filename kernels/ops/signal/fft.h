/* The fast Fourier transform of any length, in double precision. */
#ifndef PRT_KERNELS_OPS_SIGNAL_FFT_H
#define PRT_KERNELS_OPS_SIGNAL_FFT_H

#include "runtime/interface/operator.h"

typedef struct prt_complex {
    double real, imaginary;
} prt_complex;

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

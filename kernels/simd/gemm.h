/* The float32 GEMM micro-kernels: C = activation(initial + A B + addend), with A of M by K and B of K by N. */
#ifndef PRT_KERNELS_SIMD_GEMM_H
#define PRT_KERNELS_SIMD_GEMM_H

#include "kernels/simd/matrix.h"

/* A register tile has up to MR rows and NR columns. Both are at most these in every instruction set. */
enum { PRT_GEMM_MR = 6, PRT_GEMM_MAX_NR = 4 * PRT_MAX_LANES };

/* Any number of rows of A times one panel of B, so `n` is at most NR. Strides are in floats. The rows of `b` and
 * `addend` are read up to the next whole vector. */
typedef struct prt_gemm_args {
    size_t m, n;

    /* A row of A is `ks` runs of `kc` floats, so K is ks * kc. With an indirection buffer, run s of row r begins
     * `a_offset` floats after indirection[s * indirection_stride + r]. Without one, `ks` is 1 and the run begins
     * `a_offset` floats after a + r * a_stride. */
    size_t ks, kc;
    const float *const *indirection;
    size_t indirection_stride, a_offset;
    const float *a;
    ptrdiff_t a_stride;

    const float *b;
    ptrdiff_t b_stride;

    const float *initial, *addend; /* either may be NULL, and `initial` may be C */
    ptrdiff_t initial_stride, addend_stride;
    prt_activation activation;

    float *c;
    ptrdiff_t c_stride;

    /* What the next call will read, which this one brings into the cache meanwhile. Any address will do. */
    uintptr_t prefetch;
    size_t prefetch_bytes;
} prt_gemm_args;

/* One row of A times consecutive panels, each of NR columns: c = initial + a B. */
typedef struct prt_gemv_args {
    size_t panels, k;
    const float *a, *b, *initial;
    ptrdiff_t b_stride; /* from row to row of a panel */
    size_t panel_stride;
    float *c;
} prt_gemv_args;

typedef void prt_gemm_kernel(const prt_gemm_args *args);

typedef struct prt_gemm_kernels {
    size_t nr_vectors; /* NR, in vectors */

    /* The two give the same bits. They differ only on AArch64, in how they schedule their loads. */
    prt_gemm_kernel *gemm, *gemm_in_order;

    /* Streams several panels at once, which keeps more loads from memory in flight. */
    void (*gemv)(const prt_gemv_args *args);

    /* For measuring the peak rate: does nothing but multiply and add, and returns how many operations that was. */
    double (*run_fmas)(size_t rounds, float *sink);
} prt_gemm_kernels;

PRT_SIMD_DECLARE(prt_gemm_kernels, prt_gemm_kernels_for)

static inline prt_gemm_kernel *prt_gemm_kernel_for(const prt_processor *processor)
{
    const prt_gemm_kernels *kernels = prt_gemm_kernels_for(processor->isa);

    return PRT_BUILT_neon && processor->is_in_order ? kernels->gemm_in_order : kernels->gemm;
}

#endif

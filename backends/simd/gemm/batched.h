/* A batch of matrix products of any shape, which MatMul and Einsum share. */
#ifndef PRT_BACKENDS_SIMD_GEMM_BATCHED_H
#define PRT_BACKENDS_SIMD_GEMM_BATCHED_H

#include "backends/simd/gemm/gemm.h"
#include "kernels/ops/linalg/matmul.h"

#define PRT_BATCHED_GEMM_TYPES \
    (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_INDEX_TYPES | PRT_TYPE(PRT_UINT32) | PRT_TYPE(PRT_UINT64))

/* C = A B for each index of the batch, where C is contiguous and no size is zero. The rows of A are contiguous. */
typedef struct prt_batched_gemm {
    prt_type type;
    prt_shape batch;
    size_t m, n, k;
    const void *a, *b;
    prt_matrix_strides a_strides, b_strides;
    void *c;

    const float *packed;               /* the one B of the whole batch, or NULL */
    const prt_simd_epilogue *epilogue; /* for float32; may be NULL. Its rows are counted through the batch */
    float *scratch;                    /* prt_batched_gemm_scratch_size for each worker, unless B is packed */
    size_t scratch_stride;
} prt_batched_gemm;

/* In floats, and a whole number of vectors. */
size_t prt_batched_gemm_scratch_size(const prt_processor *processor, prt_type type, size_t k, size_t n);

/* Whether the batch's matrices of `m` rows are one tall matrix, and if so its row stride. */
bool prt_stack_rows(const prt_shape *batch, size_t m, const prt_matrix_strides *strides, int64_t *row_stride);

/* On the context's threads. With a single column in float32, the columns of A may be contiguous instead of its rows, if
 * B's column is. */
void prt_batched_gemm_run(const prt_step *step, const prt_batched_gemm *product);

#endif

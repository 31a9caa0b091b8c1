/* PRT_FAMILY_MATMUL: MatMul and Gemm, as Y = alpha * A B + beta * C for each index of a broadcast batch.
 * A is m by k and B is k by n once transposed. Only Gemm has C, which is optional and broadcasts to Y. */
#ifndef PRT_KERNELS_OPS_LINALG_MATMUL_H
#define PRT_KERNELS_OPS_LINALG_MATMUL_H

#include "runtime/interface/operator.h"

/* The first three are also the positions of the inputs. */
typedef enum prt_matmul_operand { PRT_MATMUL_A, PRT_MATMUL_B, PRT_MATMUL_C, PRT_MATMUL_Y } prt_matmul_operand;

typedef struct prt_matmul_params {
    float alpha, beta; /* 1 for MatMul. With a beta of 0, C is not read */
    bool transpose_a, transpose_b;
    bool allows_any_rank; /* Gemm from opset 29: A may be a vector or a stack of matrices */
    int64_t int8_a_block; /* if positive, A may be quantized to 8 bits in blocks this long. The reference does not */
} prt_matmul_params;

/* The private attribute by which a lowered MatMulNBits says so. */
#define PRT_INT8_A_BLOCK "__int8_a_block"

typedef struct prt_matmul_geometry {
    prt_shape batch; /* of rank 0 for a single GEMM */
    size_t batch_count, m, n, k;
    bool transpose_a, transpose_b;
    bool a_is_vector, b_is_vector; /* of rank 1: m or n is 1, and Y lacks that axis */
} prt_matmul_geometry;

/* In elements. Zero along an axis that the operand lacks or broadcasts, and along any of length 1. */
typedef struct prt_matrix_strides {
    int64_t batch[PRT_MAX_RANK];
    int64_t row, column;
} prt_matrix_strides;

/* Reads `tensor`, under its present strides, as the given operand with the transposes applied. */
prt_matrix_strides prt_matmul_strides(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                      const prt_tensor *tensor);

/* Whether every row of Y, in every matrix, gets the same elements of C. */
bool prt_matmul_addend_is_one_row(const prt_tensor *c);

/* Where the matrix at a row-major position of the batch begins. */
static inline int64_t prt_matrix_offset(const prt_shape *batch, const prt_matrix_strides *strides, size_t position)
{
    int64_t offset = 0;

    for (size_t axis = batch->rank; axis-- > 0;) {
        offset += (int64_t)(position % (size_t)batch->dims[axis]) * strides->batch[axis];
        position /= (size_t)batch->dims[axis];
    }
    return offset;
}

/* ---- For the operators that build on MatMul. Their geometry begins with a prt_matmul_geometry. ---- */

/* Applies NumPy's rule to the shapes, fills the geometry and describes output 0. */
PRT_MUST_USE prt_status prt_infer_matmul(prt_call *call, const prt_tensor *a, const prt_tensor *b,
                                         prt_type output_type);

/* The same where the last two axes of A or B may be swapped first. */
PRT_MUST_USE prt_status prt_infer_transposed_matmul(prt_call *call, const prt_matmul_params *params,
                                                    const prt_tensor *a, const prt_tensor *b, prt_type output_type);

/* The same for Gemm's A and B, and an optional C. */
PRT_MUST_USE prt_status prt_infer_gemm(prt_call *call, const prt_matmul_params *params, const prt_tensor *a,
                                       const prt_tensor *b, const prt_tensor *c, prt_type output_type);

prt_status prt_run_matmul(prt_call *call);
size_t prt_matmul_reduction_length(const prt_call *call);

#define PRT_MATMUL_FIELDS                                                                                      \
    .since = 1, .family = PRT_FAMILY_MATMUL,                                                                   \
    .types = PRT_FLOAT_TYPES | PRT_INDEX_TYPES | PRT_TYPE(PRT_UINT32) | PRT_TYPE(PRT_UINT64), .min_inputs = 2, \
    .geometry_size = sizeof(prt_matmul_geometry), .run = prt_run_matmul,                                       \
    .reduction_length = prt_matmul_reduction_length

/* The strides of any tensor whose last two axes are rows and columns, and whose others broadcast to `batch`. */
prt_matrix_strides prt_stacked_matrix_strides(const prt_shape *batch, const prt_tensor *tensor);

#endif

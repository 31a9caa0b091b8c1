/* Jobs that multiply matrices: the work of MatMul, the convolutions, attention and the recurrent cells. */
#ifndef PRT_BACKENDS_OPENCL_GEMM_GEMM_H
#define PRT_BACKENDS_OPENCL_GEMM_GEMM_H

#include "backends/opencl/cost_model.h"
#include "backends/opencl/launch/epilogue.h"
#include "kernels/ops/linalg/matmul.h"

/* The right-hand matrices of a product, as they lie in one of the step's inputs. Each has taps * depth rows. */
typedef struct prt_cl_matrices {
    size_t input;
    prt_shape batch; /* at most PRT_CL_MAX_BATCH_AXES are longer than 1 */
    size_t taps, depth, columns;
    prt_matrix_strides strides; /* `row` is along the depth */
    int64_t tap_stride;
} prt_cl_matrices;

/* The same in panels of columns. */
typedef struct prt_cl_panels {
    prt_cl_slot slot;
    prt_shape batch;
    size_t columns, width;
    int64_t batch_strides[PRT_MAX_RANK];
} prt_cl_panels;

typedef struct prt_cl_product {
    prt_cl_slot output, left;
    prt_matrix_strides output_strides, left_strides; /* their columns are consecutive */
    prt_cl_panels right;
    size_t rows, taps, depth;

    /* Optional: the offset in `left` of each row, and then of each tap. Without one, there is one tap. */
    prt_cl_slot table;

    /* Its operands' strides are along the batch, the rows and the columns, where they are 0 or 1. */
    prt_cl_chain chain;
} prt_cl_product;

/* For a claim: leaves a constant to be packed once, and asks for anything else in `layout`. */
void prt_cl_request_matrices(const prt_step *step, prt_claim *claim, size_t input, prt_layout layout);

/* For a kernel's pack and unpack. Matrices that are not constant give NULL. */
PRT_MUST_USE prt_status prt_cl_pack_constant(prt_step *step, const prt_cl_matrices *matrices, void **packed);
void prt_cl_unpack(void *shared, const prt_allocator *allocator, void *packed);

/* Finds the step's packed constant, or else adds a job that packs the matrices into the workspace. */
PRT_MUST_USE prt_status prt_cl_add_panels(prt_step *step, const prt_cl_matrices *matrices, prt_cl_panels *panels);

/* May rearrange the product's axes. */
PRT_MUST_USE prt_status prt_cl_add_product(prt_step *step, prt_cl_product *product);

/* Likewise with a given tile; NULL for the best one. */
PRT_MUST_USE prt_status prt_cl_add_tiled_product(prt_step *step, prt_cl_product *product, const prt_cl_tile *tile);

/* Runs, once and to their end, the jobs that `describe` adds to a copy of the step. They find the elements of a
 * constant input in `source`, and fill `target`, a new buffer of `count` elements that becomes `*packed`. */
typedef prt_status prt_cl_packer(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source);
PRT_MUST_USE prt_status prt_cl_run_packer(prt_step *step, size_t input, size_t count, prt_cl_packer *describe,
                                          const void *data, void **packed);

#endif

/* Launches that compute C = A * B and an epilogue: the work of MatMul, the convolutions, attention and the recurrent
 * cells. A is M by K, and B is K by N. See kernels/opencl/gemm/gemm_common.cl. */
#ifndef PRT_BACKENDS_OPENCL_GEMM_GEMM_H
#define PRT_BACKENDS_OPENCL_GEMM_GEMM_H

#include "backends/opencl/launch/epilogue.h"
#include "kernels/ops/linalg/compact_panels.h"

/* The B matrices, as they are in one of the step's inputs. Their K is taps * k. */
typedef struct prt_cl_b_matrices {
    size_t input;
    prt_shape batch; /* at most PRT_CL_MAX_BATCH_AXES are longer than 1 */
    size_t taps, k, n;
    size_t zero_rows;           /* packed after each tap's k, and counted in the GEMM's */
    bool has_open_sizes;        /* K or N may follow an input's shape, so no program may depend on them */
    bool stays_float;           /* at either precision; only for matrices that are not constant */
    prt_matrix_strides strides; /* `row` is along k */
    int64_t tap_stride;
} prt_cl_b_matrices;

/* The same, packed into panels of `width` columns. */
typedef struct prt_cl_panels {
    prt_cl_slot slot;
    prt_shape batch;
    size_t n, width;
    bool has_open_sizes;
    int64_t batch_strides[PRT_MAX_RANK];
    prt_compact_panels compact; /* its format is float32 unless the panels are as the file's weights are stored */
} prt_cl_panels;

typedef struct prt_cl_gemm {
    prt_cl_slot output, a;
    prt_matrix_strides output_strides,
        a_strides; /* their columns are consecutive. With indirection, A's `row` ORs its offsets */
    prt_cl_panels b;
    size_t m, taps, k;

    /* Optional: see gemm_common.cl. Without it, there is one tap. */
    prt_cl_slot indirection;
    size_t zeros; /* where the run that stands for padding begins in it; 0 if there is no padding */

    /* Its operands' strides are along the batch, the rows and the columns, where they are 0 or 1. */
    prt_cl_epilogue epilogue;
} prt_cl_gemm;

/* For a claim: leaves a constant to be packed once, and asks for anything else in `layout`. */
void prt_cl_request_matrices(const prt_step *step, prt_claim *claim, size_t input, prt_layout layout);

/* After that, for a MatMul or a Conv: keeps the weights as small as the file has them, where the kernels can. */
void prt_cl_request_compact(const prt_step *step, prt_claim *claim);

/* For a kernel's pack and unpack. Matrices that are not constant give NULL. */
PRT_MUST_USE prt_status prt_cl_pack_constant(prt_step *step, const prt_cl_b_matrices *matrices, void **packed);
void prt_cl_unpack(void *shared, const prt_allocator *allocator, void *packed);

/* Finds the step's packed constant, or else adds a launch that packs the matrices into the workspace. */
PRT_MUST_USE prt_status prt_cl_add_panels(prt_step *step, const prt_cl_b_matrices *matrices, prt_cl_panels *panels);

/* May rearrange the GEMM's axes. */
PRT_MUST_USE prt_status prt_cl_add_gemm(prt_step *step, prt_cl_gemm *gemm);

/* Likewise with a given tile; NULL for the best one. */
PRT_MUST_USE prt_status prt_cl_add_gemm_with_tile(prt_step *step, prt_cl_gemm *gemm, const prt_cl_tile *tile);

/* Runs, once and to their end, the launches that `describe` adds to a copy of the step. They find the elements of a
 * constant input in `source`, and fill `target`, a new buffer of `count` elements that becomes `*packed`. */
typedef prt_status prt_cl_packer(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source);
PRT_MUST_USE prt_status prt_cl_run_packer(prt_step *step, size_t input, size_t count, prt_cl_packer *describe,
                                          const void *data, void **packed);

/* ---- For operators on stacks of matrices ---- */

/* Why the kernels cannot take this batch, or NULL. */
const char *prt_cl_check_batch(const prt_shape *batch);

/* Asks for a tensor whose last axis is contiguous. The kernels take any other strides. */
void prt_cl_request_rows(prt_layout_request *request, const prt_tensor *tensor);

/* Adds an operand to a GEMM's epilogue, and returns its number. */
int prt_cl_add_matrix_operand(prt_cl_epilogue *epilogue, prt_cl_slot slot, size_t batch_rank,
                              const prt_matrix_strides *strides);

#endif

/* An epilogue as the simd kernels apply it: to parts of the output, seen as a matrix, while they are in the cache. */
#ifndef PRT_BACKENDS_SIMD_EPILOGUE_H
#define PRT_BACKENDS_SIMD_EPILOGUE_H

#include "backends/simd/claims.h"
#include "backends/simd/stage.h"

/* Gemm's alpha and C are two more stages, before the node's own. */
enum { PRT_MAX_SIMD_STAGES = PRT_MAX_STAGES + 2 };

/* The bias, and then the stages. A kernel that adds `addend` and activates in its registers has done the first
 * `in_register_count` of them. */
typedef struct prt_simd_epilogue {
    const float *bias;
    prt_matrix addend;
    prt_activation activation;
    size_t in_register_count, count;
    prt_simd_stage stages[PRT_MAX_SIMD_STAGES];
} prt_simd_epilogue;

/* A `column_axis` is the output's axis whose positions are the matrix's columns. The other axes, in order, make its
 * rows. With this one, the matrix has a single column. */
enum { PRT_NO_COLUMN_AXIS = PRT_MAX_RANK };

/* Reads `tensor`, broadcast to `shape`, as a matrix. False if its rows are not evenly spaced. */
bool prt_as_matrix(const prt_tensor *tensor, const prt_shape *shape, size_t column_axis, prt_matrix *matrix);

/* Requests the layouts of the epilogue's operands, or returns a reason. The output will have `layout`. */
const char *prt_simd_epilogue_claim(const prt_step *step, prt_claim *claim, size_t column_axis, prt_layout layout);

/* An epilogue is built again for each run, since addresses change. `bias` may be NULL. */
void prt_simd_epilogue_begin(prt_simd_epilogue *epilogue, const prt_tensor *bias);
void prt_simd_epilogue_add_stage(prt_simd_epilogue *epilogue, prt_isa isa, const prt_stage *stage, prt_matrix operand);
void prt_simd_epilogue_add_fused(prt_simd_epilogue *epilogue, const prt_step *step, const prt_epilogue *fused,
                                 size_t column_axis);

/* Applies the stages from `first` on to a matrix whose corner is at `row` and `column` of the output. */
void prt_simd_epilogue_apply(const prt_simd_epilogue *epilogue, size_t first, prt_out_matrix results, size_t row,
                             size_t column);

#endif

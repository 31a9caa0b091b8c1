/* An epilogue as the simd kernels apply it: to blocks of the output, seen as a matrix, while they are in the cache. */
#ifndef PRT_BACKENDS_SIMD_GEMM_EPILOGUE_H
#define PRT_BACKENDS_SIMD_GEMM_EPILOGUE_H

#include "backends/simd/claims.h"
#include "kernels/ops/elementwise/epilogue.h"
#include "kernels/simd/map.h"

typedef struct prt_map_stage {
    prt_map_kernel *kernel;
    prt_matrix operand; /* `data` is NULL for a function of one operand */
    bool reversed;
    float alpha, beta;
} prt_map_stage;

/* Fills all but the operand. False if there is no micro-kernel for the stage. */
bool prt_map_stage_for(prt_isa isa, const prt_stage *stage, prt_map_stage *mapped);

/* target = function(source, operand), with the operand read from `row` and `column` on. */
void prt_map_stage_apply(const prt_map_stage *stage, prt_matrix source, prt_block target, size_t row, size_t column);

/* Gemm's alpha and C come before the epilogue. */
enum { PRT_MAX_FINISH_STAGES = PRT_MAX_STAGES + 2 };

/* The bias, and then the stages. A kernel that adds `addend` and activates in its registers has done the first
 * `folded_count` of them. */
typedef struct prt_finish {
    const float *bias;
    prt_matrix addend;
    prt_activation activation;
    size_t folded_count, count;
    prt_map_stage stages[PRT_MAX_FINISH_STAGES];
} prt_finish;

/* The output's axis whose positions are the matrix's columns. The other axes, in order, make its rows. */
enum { PRT_NO_COLUMN_AXIS = PRT_MAX_RANK };

/* Reads `tensor`, broadcast to `shape`, as such a matrix. False if the rows are not evenly spaced. */
bool prt_as_matrix(const prt_tensor *tensor, const prt_shape *shape, size_t column_axis, prt_matrix *matrix);

/* Sets the wants of the epilogue's operands, or returns a reason. The output will have `layout`. */
const char *prt_finish_claim(const prt_step *step, prt_claim *claim, size_t column_axis, prt_layout layout);

/* A finish is built for each run, since addresses change. `bias` may be NULL. */
void prt_finish_begin(prt_finish *finish, const prt_tensor *bias);
void prt_finish_add(prt_finish *finish, prt_isa isa, const prt_stage *stage, prt_matrix operand);
void prt_finish_add_epilogue(prt_finish *finish, const prt_step *step, const prt_epilogue *epilogue,
                             size_t column_axis);

/* Applies the stages from `first` on to a block whose corner is at `row` and `column` of the output. */
void prt_finish_apply(const prt_finish *finish, size_t first, prt_block block, size_t row, size_t column);

#endif

/* One stage of an epilogue or of a chain of elementwise operators, as a call of a micro-kernel. */
#ifndef PRT_BACKENDS_SIMD_STAGE_H
#define PRT_BACKENDS_SIMD_STAGE_H

#include "kernels/ops/elementwise/epilogue.h"
#include "kernels/simd/elementwise.h"

typedef struct prt_simd_stage {
    prt_elementwise_kernel *kernel;
    prt_matrix operand; /* `data` is NULL for a function of one operand */
    bool reversed;
    float alpha, beta;
} prt_simd_stage;

/* Fills all but the operand. False if there is no micro-kernel for the stage. */
bool prt_simd_stage_for(prt_isa isa, const prt_stage *stage, prt_simd_stage *prepared);

/* target = function(source, operand), with the operand read from `row` and `column` on. */
void prt_simd_stage_apply(const prt_simd_stage *stage, prt_matrix source, prt_out_matrix target, size_t row,
                          size_t column);

#endif

/* An integer convolution or GEMM whose 8-bit result is added to another tensor in the same step. It is only ever a
 * proposal, whose two parts are the GEMM and the sum. The node has the GEMM's operator, parameters and inputs. Its
 * extra inputs are the sum's, with the GEMM's result omitted. The other operand, the residual, has the output's shape,
 * and the GEMM's result has the output's type. */
#ifndef PRT_KERNELS_OPS_QUANTIZED_RESIDUAL_H
#define PRT_KERNELS_OPS_QUANTIZED_RESIDUAL_H

#include "kernels/ops/quantized/qlinear.h"

typedef struct prt_residual_sum {
    prt_call call; /* of the sum alone. It points into this record, which must not be copied */
    const prt_tensor *inputs[2 * PRT_OPERAND_INPUTS + PRT_RESULT_INPUTS];
    size_t operand;  /* which of the sum's two is the residual */
    size_t position; /* which of the fused node's inputs it is */
} prt_residual_sum;

/* For an inferred call of PRT_FAMILY_INTEGER_CONV or PRT_FAMILY_INTEGER_MATMUL. */
static inline bool prt_has_residual(const prt_call *call)
{
    return call->node->extra_count > 0;
}

/* The fused call's output stands in for the GEMM's result. */
void prt_describe_residual_sum(const prt_call *fused, prt_residual_sum *sum);

#endif

/* The reference kernels compute on arrays of doubles, and round to the output's type once. */
#ifndef PRT_KERNELS_OPS_COMMON_DOUBLES_H
#define PRT_KERNELS_OPS_COMMON_DOUBLES_H

#include "runtime/interface/operator.h"

/* Zeros in scratch memory, or NULL when that is exhausted. */
double *prt_scratch_matrix(prt_call *call, size_t rows, size_t columns);

/* Likewise, the elements of a contiguous tensor. */
double *prt_scratch_copy(prt_call *call, const prt_tensor *tensor);

/* The value that a tensor of `type` would hold. */
static inline double prt_round_to_type(double value, prt_type type)
{
    double element;

    prt_store_double(&element, type, 0, value);
    return prt_load_double(&element, type, 0);
}

/* Replaces each row with its softmax. */
void prt_softmax_rows(double *values, size_t rows, size_t columns);

#endif

/* A total order on the elements of any type but complex numbers, for sorting and searching. */
#ifndef PRT_KERNELS_OPS_COMMON_ELEMENT_ORDER_H
#define PRT_KERNELS_OPS_COMMON_ELEMENT_ORDER_H

#include "runtime/graph/tensor.h"

/* Negative, zero or positive. The tensors are contiguous, and both hold strings, floats or integers. Strings go by
 * their bytes; NaNs are equal to each other and above every number. */
int prt_compare_elements(const prt_tensor *left, size_t a, const prt_tensor *right, size_t b);

#endif

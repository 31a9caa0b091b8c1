/* Choosing the layout of an output from that of an input, so that no reorder is needed between them. */
#ifndef PRT_BACKENDS_SIMD_LAYOUTS_H
#define PRT_BACKENDS_SIMD_LAYOUTS_H

#include "backends/simd/simd.h"

/* The dense layout that is closest to that of `tensor`. */
prt_layout_request prt_layout_like(const prt_tensor *tensor);

/* Requests the input, and an output of its shape, without gaps and in the order that it has. */
void prt_keep_dense_order(const prt_tensor *input, prt_layout_request *input_request,
                          prt_layout_request *output_request);

/* The order of a bound step whose input 0 and output 0 were requested both like that input, or both contiguous. */
void prt_shared_order(const prt_call *call, uint8_t *order);

#endif

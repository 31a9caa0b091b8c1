/* Moving float32 elements into and out of a cache that stores them as halves. */
#ifndef PRT_BACKENDS_SIMD_INDEX_STORED_ROWS_H
#define PRT_BACKENDS_SIMD_INDEX_STORED_ROWS_H

#include "kernels/simd/half.h"
#include "runtime/graph/element.h"

/* One of the two types is float32, and the other float16. */
static inline void prt_convert_stored(prt_isa isa, const void *source, prt_type from, void *target, prt_type to,
                                      size_t count)
{
    const prt_half_kernels *kernels = prt_half_kernels_for(isa);
    const prt_span_op op = {.loop = to == PRT_FLOAT16 ? kernels->narrow : kernels->widen,
                            .target_size = (uint8_t)prt_type_size(to),
                            .operand_sizes = {(uint8_t)prt_type_size(from)}};

    PRT_ASSERT(from != to);
    prt_span_run(&op, count, &(prt_span_args){.target = target, .operands = {source}});
}

#endif

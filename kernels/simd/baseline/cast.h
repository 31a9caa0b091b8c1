/* Converting spans between bool, the integers of 8 to 64 bits and the floats of 16 to 64 bits, as Cast does. */
#ifndef PRT_KERNELS_SIMD_BASELINE_CAST_H
#define PRT_KERNELS_SIMD_BASELINE_CAST_H

#include "kernels/simd/baseline/span.h"
#include "kernels/simd/processor.h"
#include "runtime/graph/element.h"

#define PRT_SPAN_TYPES (PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL))
#define PRT_HALF_TYPES (PRT_TYPE(PRT_FLOAT16) | PRT_TYPE(PRT_BFLOAT16))

enum { PRT_MAX_CAST_HOPS = 4 };

/* Most pairs of types have no loop of their own, and go by way of other types. With no hops, the bits stay. */
typedef struct prt_span_cast {
    size_t hop_count, source_size, target_size;
    prt_span_op hops[PRT_MAX_CAST_HOPS];
} prt_span_cast;

/* The types are the same, or both among PRT_SPAN_TYPES. */
void prt_find_span_cast(prt_isa isa, prt_type from, prt_type to, prt_span_cast *cast);

/* The target does not overlap the source. */
void prt_cast_span(const prt_span_cast *cast, size_t count, void *target, const void *source);

#endif

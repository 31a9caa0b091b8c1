/* Short names for sets of element types, for the tables that say which loop serves which types. */
#ifndef PRT_KERNELS_SIMD_BASELINE_TYPE_SETS_H
#define PRT_KERNELS_SIMD_BASELINE_TYPE_SETS_H

#include "runtime/graph/element.h"

/* U is unsigned, S is signed, and X is either. */
enum {
    BOOLS = PRT_TYPE(PRT_BOOL),
    U8 = PRT_TYPE(PRT_UINT8),
    S8 = PRT_TYPE(PRT_INT8),
    U16 = PRT_TYPE(PRT_UINT16),
    S16 = PRT_TYPE(PRT_INT16),
    U32 = PRT_TYPE(PRT_UINT32),
    S32 = PRT_TYPE(PRT_INT32),
    U64 = PRT_TYPE(PRT_UINT64),
    S64 = PRT_TYPE(PRT_INT64),
    X8 = U8 | S8,
    X16 = U16 | S16,
    X32 = U32 | S32,
    X64 = U64 | S64,
    BF16 = PRT_TYPE(PRT_BFLOAT16),
    F16 = PRT_TYPE(PRT_FLOAT16),
    F32 = PRT_TYPE(PRT_FLOAT32),
    F64 = PRT_TYPE(PRT_FLOAT64)
};

#endif

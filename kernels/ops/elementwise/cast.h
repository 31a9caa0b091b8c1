/* PRT_FAMILY_CAST: Cast and CastLike convert input 0 to the type of output 0, as runtime/graph/element.h describes: a
 * float becomes an integer by truncating and clamping, with 0 for NaN, and an integer wraps. Anything but zero is true.
 * Narrower integers than int32 do not clamp: see prt_cast_wraps. The 4-bit and 2-bit ones take the low bits of the
 * int64 that a float gives.
 *
 * PRT_FAMILY_BIT_CAST: BitCast reads input 0's bits as output 0's type, which is as wide. */
#ifndef PRT_KERNELS_OPS_ELEMENTWISE_CAST_H
#define PRT_KERNELS_OPS_ELEMENTWISE_CAST_H

#include "runtime/interface/operator.h"

typedef enum prt_round_mode { PRT_ROUND_UP = 0, PRT_ROUND_DOWN, PRT_ROUND_NEAREST } prt_round_mode;

typedef struct prt_cast_params {
    prt_type to;               /* PRT_UNDEFINED for CastLike */
    bool saturate;             /* matters only for the 8-bit floats */
    prt_round_mode round_mode; /* matters only for float8e8m0 */
} prt_cast_params;

/* Whether a float goes to an 8-bit or 16-bit integer, which takes the low bits of the truncated value as in PyTorch and
 * ONNX Runtime. NaN, and a magnitude of 2^31 or more, give 0. */
static inline bool prt_cast_wraps(prt_type from, prt_type to)
{
    return prt_type_is_float(from) && prt_type_in(to, PRT_INTEGER_TYPES) && prt_type_size(to) < sizeof(int32_t);
}

#endif

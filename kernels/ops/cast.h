/* PRT_FAMILY_CAST: Cast and CastLike convert input 0 to the type of output 0, as runtime/element.h describes: a float
 * becomes an integer by truncating and clamping, with 0 for NaN, and an integer wraps. Anything but zero is true.
 * The 4-bit and 2-bit integers take the low bits of the int64 that a float gives. */
#ifndef PRT_KERNELS_OPS_CAST_H
#define PRT_KERNELS_OPS_CAST_H

#include "runtime/operator.h"

typedef enum prt_round_mode { PRT_ROUND_UP = 0, PRT_ROUND_DOWN, PRT_ROUND_NEAREST } prt_round_mode;

typedef struct prt_cast_params {
    prt_type to;               /* PRT_UNDEFINED for CastLike */
    bool saturate;             /* matters only for the 8-bit floats */
    prt_round_mode round_mode; /* matters only for float8e8m0 */
} prt_cast_params;

#endif

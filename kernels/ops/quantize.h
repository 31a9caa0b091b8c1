/* PRT_FAMILY_QUANTIZE and PRT_FAMILY_DEQUANTIZE. Inputs: x, scale, optional zero point (which is laid out as the
 * scale).
 *
 *     quantized = saturate(round_to_even(x / scale) + zero_point), with the quotient rounded to float32 first
 *     real      = (quantized - zero_point) * scale
 *
 * NaN quantizes to the lowest integer. PRT_FAMILY_DYNAMIC_QUANTIZE has neither parameters nor geometry. */
#ifndef PRT_KERNELS_OPS_QUANTIZE_H
#define PRT_KERNELS_OPS_QUANTIZE_H

#include "kernels/ops/axis_split.h"
#include "runtime/operator.h"

typedef struct prt_quantize_params {
    int64_t axis, block_size;
    prt_type output_type; /* PRT_UNDEFINED: the inputs decide */
    prt_type precision;   /* of the quotient; PRT_UNDEFINED: the scale's type */
    bool saturate;        /* matters only for the 8-bit floats */
} prt_quantize_params;

typedef enum prt_granularity {
    PRT_PER_TENSOR = 0, /* one scale; the split is [1, 1, all] */
    PRT_PER_AXIS,       /* `length` scales */
    PRT_PER_BLOCK       /* scales are [outer, ceil(length / block_size), inner] */
} prt_granularity;

typedef struct prt_quantize_geometry {
    prt_granularity granularity;
    prt_axis_split split;
    size_t block_size;
} prt_quantize_geometry;

/* Refuses a zero, negative or non-finite element of a plain host tensor. The shape rules check a known scale, so that
 * only one that is data is left to the kernel. `what` is the input's name in the specification. */
PRT_MUST_USE prt_status prt_check_scales(const prt_call *call, const prt_tensor *scales, const char *what);

/* The lowest and highest values of an integer type of at most 32 bits. */
void prt_integer_range(prt_type type, int64_t *low, int64_t *high);

/* saturate(round_to_even(quotient) + zero_point) for the integers from `low` to `high`. */
int64_t prt_quantize_quotient(double quotient, int64_t zero_point, int64_t low, int64_t high);

#endif

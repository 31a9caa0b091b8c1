/* PRT_FAMILY_QUANTIZE and PRT_FAMILY_DEQUANTIZE. Inputs: x, scale, optional zero point (which is laid out as the
 * scale).
 *
 *     quantized = saturate(round_to_even(x / scale) + zero_point), with the quotient rounded to float32 first
 *     real      = (quantized - zero_point) * scale
 *
 * NaN quantizes to the lowest integer. PRT_FAMILY_DYNAMIC_QUANTIZE has neither parameters nor geometry. */
#ifndef PRT_KERNELS_OPS_QUANTIZED_QUANTIZE_H
#define PRT_KERNELS_OPS_QUANTIZED_QUANTIZE_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/interface/operator.h"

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

/* Refuses a non-finite element of a contiguous host tensor; a scale may be negative or zero. The shape rules check a
 * known scale, so that only one that is data is left to the kernel. `what` is the input's name in the specification. */
PRT_MUST_USE prt_status prt_check_scales(const prt_call *call, const prt_tensor *scales, const char *what);

/* The same for an input of the call, if it is present and its elements are known. */
PRT_MUST_USE prt_status prt_check_known_scales(const prt_call *call, const prt_tensor *scales, const char *what);

/* The lowest and highest values of an integer type of at most 32 bits. */
void prt_integer_range(prt_type type, int64_t *low, int64_t *high);

/* saturate(round_to_even(quotient) + zero_point) for the integers from `low` to `high`. */
int64_t prt_quantize_quotient(double quotient, int64_t zero_point, int64_t low, int64_t high);

/* The same for the whole range of the output's type, which may also be a small float. */
void prt_store_quantized(prt_tensor *output, size_t index, double quotient, double zero_point, bool saturate);

#define PRT_BYTE_TYPES (PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8))

/* How the integers of one 8-bit tensor stand for real numbers. A result is clamped to [low, high]. */
typedef struct prt_quantization {
    float scale;
    int32_t zero_point, low, high;
    bool is_signed;
} prt_quantization;

/* From contiguous host tensors of one element. NULL means a scale of 1, or a zero point of 0. */
prt_quantization prt_read_quantization(prt_type type, const prt_tensor *scale, const prt_tensor *zero_point);

/* What DynamicQuantizeLinear chooses for data between these bounds, which enclose zero. */
prt_quantization prt_dynamic_quantization(float min_value, float max_value);

/* With this private flag, DynamicQuantizeLinear gives each row a scale and a zero point, in tensors whose last axis has
 * length 1. */
#define PRT_BY_ROWS_ATTRIBUTE "__by_rows"

static inline bool prt_quantizes_by_rows(const prt_node *node)
{
    return *(const bool *)node->params;
}

/* How many scales the call chooses. The second stores one of them, with its zero point. */
size_t prt_dynamic_range_count(const prt_call *call);
void prt_store_dynamic_range(const prt_call *call, size_t index, prt_quantization chosen);

/* All of DynamicQuantizeLinear. NaN has no part in the bounds. */
prt_quantization prt_quantize_dynamically(const float *values, size_t count, uint8_t *quantized);

/* What a fused Relu or Clip, and the QuantizeLinear after it, say about an operator's result. */
typedef struct prt_result_params {
    prt_type type; /* PRT_UNDEFINED: the operator's own rule */
    bool is_clamped;
    float low, high; /* real bounds, which may be infinite */
} prt_result_params;

/* Narrows the range to what the clamp leaves. Only a result with a positive scale is ever clamped. */
prt_quantization prt_clamp_quantization(prt_quantization quantization, const prt_result_params *result);

#endif

/* QuantizeLinear and DequantizeLinear. */
#include <inttypes.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/quantized/quantize.h"

#define REAL_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16) | PRT_TYPE(PRT_BFLOAT16))
#define SCALE_TYPES (REAL_TYPES | PRT_TYPE(PRT_FLOAT8_E8M0))
#define QUANTIZED_TYPES                                                                      \
    (PRT_BYTE_TYPES | PRT_TYPE(PRT_INT16) | PRT_TYPE(PRT_UINT16) | PRT_SMALL_INTEGER_TYPES | \
     (PRT_SMALL_FLOAT_TYPES & ~PRT_TYPE(PRT_FLOAT8_E8M0)))

enum { INPUT, SCALE, ZERO_POINT };

/* com.microsoft's copies have per-axis scales and the wider types in their only version. */
static prt_status parse_linear(prt_parse *parse)
{
    prt_quantize_params *params = parse->params;
    const bool quantizes = parse->node->op->family == PRT_FAMILY_QUANTIZE;
    const int opset = parse->node->op->domain == PRT_DOMAIN_microsoft ? 13 : parse->opset;

    /* Quantizers wrote the axis into files of opset 10 to 12 too. */
    params->axis = prt_attribute_int(parse, "axis", 1);
    params->saturate = !quantizes || opset < 19 || prt_attribute_flag(parse, "saturate", true);
    if (opset >= 21)
        params->block_size = prt_attribute_int(parse, "block_size", 0);
    if (opset >= (quantizes ? 21 : 23) && prt_attribute_int(parse, "output_dtype", 0) != 0)
        params->output_type = prt_attribute_element_type(parse, "output_dtype", PRT_UNDEFINED);
    if (quantizes && opset >= 23 && prt_attribute_int(parse, "precision", 0) != 0)
        params->precision = prt_attribute_element_type(parse, "precision", PRT_UNDEFINED);
    if (params->block_size < 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "block_size is %" PRId64 ", but must not be negative",
                        params->block_size);
    if (params->output_type && !prt_type_in(params->output_type, quantizes ? QUANTIZED_TYPES : REAL_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_dtype cannot be %s",
                        prt_type_name(params->output_type));
    if (params->precision && !prt_type_in(params->precision, PRT_FLOAT_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "precision cannot be %s", prt_type_name(params->precision));
    return PRT_OK;
}

static prt_status resolve_axis_scales(prt_call *call)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);
    const prt_shape *input = &call->inputs[INPUT]->shape, *scale = &call->inputs[SCALE]->shape;
    prt_quantize_geometry *geometry = PRT_GEOMETRY(call, prt_quantize_geometry);
    size_t axis = 0;

    /* A vector has only one axis that its scales can mean, and exporters leave the default of 1 there. */
    if (input->rank != 1 || params->axis != 1)
        PRT_TRY(prt_resolve_axis(call, params->axis, input->rank, &axis));
    geometry->split = prt_split_axes(input, axis, axis + 1);
    if (params->block_size > 0) {
        prt_shape blocks = *input;

        geometry->granularity = PRT_PER_BLOCK;
        geometry->block_size = prt_clamp_count(params->block_size);
        blocks.dims[axis] = (int64_t)prt_divide_up(geometry->split.length, geometry->block_size);
        return prt_expect_shape(call, call->inputs[SCALE], "the scale", &blocks);
    }
    geometry->granularity = PRT_PER_AXIS;
    if (scale->rank != 1 || scale->dims[0] != input->dims[axis])
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the scale has shape %s, but the input %s has %" PRId64 " channels along axis %zu",
                        prt_shape_text(scale).text, prt_shape_text(input).text, input->dims[axis], axis);
    return PRT_OK;
}

static prt_status resolve_granularity(prt_call *call)
{
    const prt_tensor *scale = call->inputs[SCALE], *zero_point = prt_input(call, ZERO_POINT);
    const prt_shape *input = &call->inputs[INPUT]->shape;
    prt_quantize_geometry *geometry = PRT_GEOMETRY(call, prt_quantize_geometry);

    PRT_TRY(prt_check_known_scales(call, scale, "the scale"));
    if (prt_tensor_count(scale) == 1) {
        geometry->split = prt_split_axes(input, 0, 0);
        return prt_expect_scalar(call, ZERO_POINT, "the zero point");
    }
    PRT_TRY(resolve_axis_scales(call));
    return prt_expect_shape(call, zero_point, "the zero point", &scale->shape);
}

/* Which scale belongs to the element at a row-major position. */
static size_t scale_position(const prt_quantize_geometry *geometry, size_t index)
{
    const prt_axis_split *split = &geometry->split;

    if (geometry->granularity == PRT_PER_TENSOR)
        return 0;

    const size_t along = index / split->inner % split->length, outer = index / split->inner / split->length;

    if (geometry->granularity == PRT_PER_AXIS)
        return along;

    const size_t block = outer * prt_divide_up(split->length, geometry->block_size) + along / geometry->block_size;

    return block * split->inner + index % split->inner;
}

static prt_status infer_quantize(prt_call *call)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);
    const prt_tensor *zero_point = prt_input(call, ZERO_POINT);
    const prt_type natural = zero_point ? zero_point->type : PRT_UINT8;
    const prt_type type = params->output_type ? params->output_type : natural;

    PRT_TRY(prt_expect_type(call, SCALE, "the scale", SCALE_TYPES | PRT_TYPE(PRT_INT32)));
    PRT_TRY(
        prt_expect_type(call, ZERO_POINT, "the zero point", params->output_type ? PRT_TYPE(type) : QUANTIZED_TYPES));
    PRT_TRY(resolve_granularity(call));
    return prt_set_output(call, 0, type, &call->inputs[INPUT]->shape);
}

static prt_status run_quantize(prt_call *call)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);
    const prt_tensor *input = call->inputs[INPUT], *scale = call->inputs[SCALE];
    const prt_tensor *zero_point = prt_input(call, ZERO_POINT);
    const prt_type natural = prt_type_in(scale->type, REAL_TYPES) ? scale->type : PRT_FLOAT32;
    const prt_type precision = params->precision ? params->precision : natural;
    const size_t count = prt_tensor_count(input);

    PRT_TRY(prt_check_scales(call, scale, "the scale"));
    for (size_t index = 0; index < count; index++) {
        const size_t position = scale_position(PRT_GEOMETRY(call, prt_quantize_geometry), index);
        const double quotient = prt_get_double(input, index) / prt_get_double(scale, position);

        prt_store_quantized(call->outputs[0], index, prt_round_to_type(quotient, precision),
                            zero_point ? prt_get_double(zero_point, position) : -0.0, params->saturate);
    }
    return PRT_OK;
}

static prt_status infer_dequantize(prt_call *call)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);
    const prt_type scale_type = call->inputs[SCALE]->type;
    const prt_type natural = prt_type_in(scale_type, REAL_TYPES) ? scale_type : PRT_FLOAT32;

    PRT_TRY(prt_expect_type(call, SCALE, "the scale", SCALE_TYPES));
    PRT_TRY(prt_expect_like_first(call, ZERO_POINT, "the zero point"));
    PRT_TRY(resolve_granularity(call));
    return prt_set_output(call, 0, params->output_type ? params->output_type : natural, &call->inputs[INPUT]->shape);
}

static prt_status run_dequantize(prt_call *call)
{
    const prt_tensor *input = call->inputs[INPUT], *scale = call->inputs[SCALE];
    const prt_tensor *zero_point = prt_input(call, ZERO_POINT);
    const size_t count = prt_tensor_count(input);

    PRT_TRY(prt_check_scales(call, scale, "the scale"));
    for (size_t index = 0; index < count; index++) {
        const size_t position = scale_position(PRT_GEOMETRY(call, prt_quantize_geometry), index);
        const double steps = prt_get_double(input, index) - (zero_point ? prt_get_double(zero_point, position) : 0);

        prt_set_double(call->outputs[0], index, steps * prt_get_double(scale, position));
    }
    return PRT_OK;
}

#define LINEAR                                                                    \
    .min_inputs = 2, .max_inputs = 3, .params_size = sizeof(prt_quantize_params), \
    .geometry_size = sizeof(prt_quantize_geometry), .parse = parse_linear
#define QUANTIZE                                                                                                  \
    LINEAR, .family = PRT_FAMILY_QUANTIZE, .flags = PRT_DISCONTINUOUS, .types = REAL_TYPES | PRT_TYPE(PRT_INT32), \
            .infer = infer_quantize, .run = run_quantize
#define DEQUANTIZE                                                                           \
    LINEAR, .family = PRT_FAMILY_DEQUANTIZE, .types = QUANTIZED_TYPES | PRT_TYPE(PRT_INT32), \
            .infer = infer_dequantize, .run = run_dequantize

PRT_OPERATOR(onnx, QuantizeLinear, .since = 10, QUANTIZE);
PRT_OPERATOR(onnx, DequantizeLinear, .since = 10, DEQUANTIZE);
PRT_OPERATOR(microsoft, QuantizeLinear, .since = 1, QUANTIZE);
PRT_OPERATOR(microsoft, DequantizeLinear, .since = 1, DEQUANTIZE);

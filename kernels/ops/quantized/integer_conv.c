/* QLinearConv, ConvInteger, and the convolution that rewrites make. */
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/quantized/integer_gemm.h"

static prt_status parse_integer_conv(prt_parse *parse)
{
    prt_qgemm_params *params = parse->params;

    params->alpha = 1;
    return prt_parse_conv(parse, PRT_WINDOW_AUTO_PAD, &params->conv);
}

static prt_status infer_integer_conv(prt_call *call)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    prt_type type;

    PRT_TRY(prt_check_qgemm(call, &type));
    PRT_TRY(prt_infer_conv(call, &params->conv, call->inputs[0], prt_qgemm_input(call, PRT_QGEMM_B),
                           prt_qgemm_input(call, PRT_QGEMM_BIAS), type));
    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand <= PRT_QGEMM_A_ZERO_POINT; operand++)
        PRT_TRY(prt_expect_scalar(call, prt_qgemm_position(call, operand), prt_qgemm_operand_name(operand)));
    PRT_TRY(prt_expect_entries(call, PRT_QGEMM_B_SCALE, geometry->output_channels, "output channels"));
    return prt_expect_entries(call, PRT_QGEMM_B_ZERO_POINT, geometry->output_channels, "output channels");
}

/* The elements less their zero point, which varies along the first axis at most. */
static const double *subtract_zero_point(prt_call *call, prt_qgemm_operand operand,
                                         prt_qgemm_operand zero_point_operand)
{
    const prt_tensor *tensor = prt_qgemm_input(call, operand);
    const size_t size = prt_shape_product(&tensor->shape, 1, tensor->shape.rank);
    double *values = prt_scratch_copy(call, tensor);

    for (size_t outer = 0; values && size > 0 && outer < (size_t)tensor->shape.dims[0]; outer++) {
        const double offset = prt_qgemm_entry(call, zero_point_operand, outer, 0);

        for (size_t index = outer * size; index < (outer + 1) * size; index++)
            values[index] -= offset;
    }
    return values;
}

static prt_status run_integer_conv(prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const size_t plane_size = prt_window_output_size(&geometry->window);

    PRT_TRY(prt_check_qgemm_scales(call));

    const double *input = subtract_zero_point(call, PRT_QGEMM_A, PRT_QGEMM_A_ZERO_POINT);
    const double *weights = subtract_zero_point(call, PRT_QGEMM_B, PRT_QGEMM_B_ZERO_POINT);
    const double *accumulators = input && weights ? prt_convolve(call, geometry, input, weights) : NULL;
    const double a_scale = prt_qgemm_entry(call, PRT_QGEMM_A_SCALE, 0, 1);

    if (!accumulators)
        return prt_out_of_memory(call->error);
    for (size_t plane = 0; plane < geometry->batch * geometry->output_channels; plane++) {
        const size_t channel = plane % geometry->output_channels;
        const double b_scale = prt_qgemm_entry(call, PRT_QGEMM_B_SCALE, channel, 1);
        const double bias = prt_qgemm_entry(call, PRT_QGEMM_BIAS, channel, 0);

        for (size_t index = plane * plane_size; index < (plane + 1) * plane_size; index++)
            prt_store_qgemm_output(call, index, accumulators[index], a_scale, b_scale, bias);
    }
    return PRT_OK;
}

#define INTEGER_CONV                                                                                      \
    .family = PRT_FAMILY_INTEGER_CONV, .types = PRT_BYTE_TYPES, .params_size = sizeof(prt_qgemm_params),  \
    .geometry_size = sizeof(prt_conv_geometry), .parse = parse_integer_conv, .infer = infer_integer_conv, \
    .run = run_integer_conv, .reduction_length = prt_conv_reduction_length

PRT_OPERATOR(onnx, QLinearConv, .since = 10, INTEGER_CONV, .flags = PRT_DISCONTINUOUS, .min_inputs = 8,
             .max_inputs = 9);
PRT_OPERATOR(onnx, ConvInteger, .since = 10, INTEGER_CONV, .subtype = PRT_SIGNATURE_INTEGER, .flags = PRT_EXACT,
             .min_inputs = 2, .max_inputs = 4);
PRT_OPERATOR(internal, QuantizedConv, .since = 1, INTEGER_CONV, .flags = PRT_DISCONTINUOUS, .min_inputs = 1,
             .max_inputs = PRT_QGEMM_OPERAND_COUNT);

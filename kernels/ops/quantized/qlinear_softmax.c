/* com.microsoft's QLinearSoftmax. */
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/quantized/qlinear.h"

static prt_status parse_softmax(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", -1);
    params->flattens = prt_attribute_int(parse, "opset", 0) < 13;
    return prt_require_attribute(parse, "opset");
}

static prt_status infer_softmax(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_shape *shape = &call->inputs[0]->shape;
    size_t axis;

    PRT_TRY(prt_check_qlinear(call));
    PRT_TRY(prt_resolve_axis(call, params->axis, shape->rank, &axis));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(shape, axis, params->flattens ? shape->rank : axis + 1);
    return prt_describe_qlinear_output(call, shape);
}

static prt_status run_softmax(prt_call *call)
{
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    double *values = prt_scratch_matrix(call, 1, split->length);

    PRT_TRY(prt_check_qlinear_scales(call));
    if (!values)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(split); fiber++) {
        const size_t start = prt_fiber_start(split, fiber);

        for (size_t index = 0; index < split->length; index++)
            values[index] = prt_get_double(call->inputs[0], start + index * split->inner) * source.scale;
        prt_softmax_rows(values, 1, split->length);
        for (size_t index = 0; index < split->length; index++)
            ((uint8_t *)call->outputs[0]->data)[start + index * split->inner] =
                prt_quantize_byte((float)values[index] / result.scale, &result);
    }
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearSoftmax, PRT_QLINEAR_FIELDS(PRT_FAMILY_INTEGER_SOFTMAX, 1),
             .geometry_size = sizeof(prt_axis_split), .parse = parse_softmax, .infer = infer_softmax,
             .run = run_softmax);

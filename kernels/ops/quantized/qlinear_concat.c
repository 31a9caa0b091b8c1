/* com.microsoft's QLinearConcat, which requantizes each operand through a table. */
#include "kernels/ops/common/axis_split.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/quantized/qlinear.h"

static prt_status parse_concat(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    if ((parse->node->input_count - PRT_RESULT_INPUTS) % PRT_OPERAND_INPUTS != 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "every tensor needs a scale and a zero point after it");
    params->axis = prt_attribute_int(parse, "axis", 0);
    return prt_require_attribute(parse, "axis");
}

static prt_status infer_concat(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    int64_t length = 0;
    size_t axis;

    PRT_TRY(prt_check_qlinear(call));

    prt_shape shape = prt_operand(call, 0)->shape;

    PRT_TRY(prt_resolve_axis(call, params->axis, shape.rank, &axis));
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const prt_tensor *input = prt_operand(call, operand);

        if (axis < input->shape.rank)
            shape.dims[axis] = input->shape.dims[axis];
        PRT_TRY(prt_expect_shape(call, input, "an input", &shape));
        if (!prt_checked_add(length, shape.dims[axis], &length))
            return prt_fail(call->error, PRT_INVALID_MODEL, "the output is too large");
    }
    shape.dims[axis] = length;
    PRT_TRY(prt_describe_qlinear_output(call, &shape));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(&shape, axis, axis + 1);
    return PRT_OK;
}

static prt_status run_concat(prt_call *call)
{
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    uint8_t *target = call->outputs[0]->data;
    uint8_t table[PRT_LOOKUP_SIZE];

    PRT_TRY(prt_check_qlinear_scales(call));
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const prt_tensor *input = prt_operand(call, operand);
        const size_t run = (size_t)input->shape.dims[split->axis] * split->inner;

        prt_fill_lookup(call, operand, table);
        for (size_t outer = 0; run > 0 && outer < split->outer; outer++)
            prt_apply_lookup(table, (const uint8_t *)input->data + outer * run,
                             target + outer * split->length * split->inner, run);
        target += run;
    }
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearConcat, .since = 1, .family = PRT_FAMILY_INTEGER_CONCAT, .flags = PRT_EXACT,
             .min_inputs = PRT_RESULT_INPUTS + PRT_OPERAND_INPUTS, .max_inputs = PRT_VARIADIC,
             .params_size = sizeof(prt_integer_params), .geometry_size = sizeof(prt_axis_split), .parse = parse_concat,
             .infer = infer_concat, .run = run_concat);

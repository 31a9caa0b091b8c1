/* ConstantOfShape: a tensor that repeats one element. */
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "runtime/graph/fill.h"

typedef struct fill_params {
    prt_type type;
    unsigned char element[16];
} fill_params;

static prt_status parse_constant_of_shape(prt_parse *parse)
{
    const prt_tensor *value = prt_attribute_tensor(parse, "value");
    fill_params *params = parse->params;

    params->type = value ? value->type : PRT_FLOAT32;
    if (!value)
        return PRT_OK;
    if (prt_tensor_count(value) != 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "value has shape %s, but must be one element",
                        prt_shape_text(&value->shape).text);
    memcpy(params->element, value->data, prt_type_size(value->type));
    return PRT_OK;
}

static prt_status infer_constant_of_shape(prt_call *call)
{
    const fill_params *params = PRT_PARAMS(call, fill_params);
    prt_ints lengths;
    prt_shape shape;

    PRT_TRY(prt_expect_rank(call, 0, "the shape", 0, 1));
    PRT_TRY(prt_input_ints(call, 0, &lengths));
    PRT_TRY(prt_shape_from_ints(call, lengths, &shape));
    return prt_set_output(call, 0, params->type, &shape);
}

static prt_status run_constant_of_shape(prt_call *call)
{
    const fill_params *params = PRT_PARAMS(call, fill_params);
    prt_tensor *output = call->outputs[0];

    prt_repeat_item(params->element, prt_tensor_count(output), prt_type_size(output->type), output->data);
    return PRT_OK;
}

PRT_OPERATOR(onnx, ConstantOfShape, .since = 9, .flags = PRT_EXACT, .types = PRT_INDEX_TYPES, .min_inputs = 1,
             .max_inputs = 1, .shape_inputs = PRT_INPUT(0), .params_size = sizeof(fill_params),
             .parse = parse_constant_of_shape, .infer = infer_constant_of_shape, .run = run_constant_of_shape);

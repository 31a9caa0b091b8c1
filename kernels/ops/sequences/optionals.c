/* The operators on optionals. One that holds a value is that value, and an empty one has the kind PRT_NONE. */
#include "kernels/ops/common/deferred.h"

#define ON_OPTIONALS .since = 15, .flags = PRT_EXACT | PRT_ANY_KIND, .max_inputs = 1

static prt_status parse_optional(prt_parse *parse)
{
    const prt_attribute *type = prt_find_attribute(parse, "type", PRT_ATTRIBUTE_TYPE);

    *(prt_type *)parse->params = type ? type->declared_type->type : PRT_UNDEFINED;
    return parse->node->input_count ? PRT_OK : prt_require_attribute(parse, "type");
}

static prt_status run_optional(prt_call *call)
{
    const prt_tensor nothing = {.kind = PRT_NONE, .type = *PRT_PARAMS(call, prt_type)};

    return prt_clone_to_output(call, 0, prt_input(call, 0) ? call->inputs[0] : &nothing);
}

PRT_OPERATOR(onnx, Optional, ON_OPTIONALS, .params_size = sizeof(prt_type), .parse = parse_optional,
             .infer = prt_infer_deferred, .run = run_optional);

static prt_status infer_has_element(prt_call *call)
{
    return prt_set_output(call, 0, PRT_BOOL, &(prt_shape){0});
}

static prt_status run_has_element(prt_call *call)
{
    prt_set_integer(call->outputs[0], 0, prt_input(call, 0) && call->inputs[0]->kind != PRT_NONE);
    return PRT_OK;
}

PRT_OPERATOR(onnx, OptionalHasElement, ON_OPTIONALS, .infer = infer_has_element, .run = run_has_element);

static prt_status run_get_element(prt_call *call)
{
    if (call->inputs[0]->kind == PRT_NONE)
        return prt_fail(call->error, PRT_INVALID_INPUT, "the optional is empty");
    return prt_clone_to_output(call, 0, call->inputs[0]);
}

PRT_OPERATOR(onnx, OptionalGetElement, ON_OPTIONALS, .min_inputs = 1, .infer = prt_infer_deferred,
             .run = run_get_element);

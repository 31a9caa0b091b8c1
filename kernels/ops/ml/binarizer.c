/* Binarizer: 1 above a threshold, and 0 elsewhere. */
#include "runtime/interface/operator.h"

static prt_status parse_binarizer(prt_parse *parse)
{
    *(float *)parse->params = prt_attribute_float(parse, "threshold", 0);
    return PRT_OK;
}

static prt_status infer_binarizer(prt_call *call)
{
    return prt_set_output(call, 0, call->inputs[0]->type, &call->inputs[0]->shape);
}

static prt_status run_binarizer(prt_call *call)
{
    const size_t count = prt_tensor_count(call->inputs[0]);

    for (size_t i = 0; i < count; i++)
        prt_set_integer(call->outputs[0], i, prt_get_double(call->inputs[0], i) > *PRT_PARAMS(call, float));
    return PRT_OK;
}

PRT_OPERATOR(ml, Binarizer, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_INDEX_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(float), .parse = parse_binarizer, .infer = infer_binarizer, .run = run_binarizer);

/* EyeLike: a matrix with ones on one diagonal. */
#include <string.h>

#include "runtime/interface/operator.h"

#define EYE_TYPES (PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL))

typedef struct eye_params {
    prt_type type;
    int64_t diagonal;
} eye_params;

static prt_status parse_eye_like(prt_parse *parse)
{
    eye_params *params = parse->params;

    params->type = prt_attribute_element_type(parse, "dtype", PRT_UNDEFINED);
    params->diagonal = prt_attribute_int(parse, "k", 0);
    if (params->type != PRT_UNDEFINED && !prt_type_in(params->type, EYE_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "dtype cannot be %s", prt_type_name(params->type));
    return PRT_OK;
}

static prt_status infer_eye_like(prt_call *call)
{
    const eye_params *params = PRT_PARAMS(call, eye_params);

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, 2));
    return prt_set_output(call, 0, params->type ? params->type : call->inputs[0]->type, &call->inputs[0]->shape);
}

static prt_status run_eye_like(prt_call *call)
{
    const eye_params *params = PRT_PARAMS(call, eye_params);
    prt_tensor *output = call->outputs[0];
    const int64_t rows = output->shape.dims[0], columns = output->shape.dims[1];

    memset(output->data, 0, prt_tensor_bytes(output));
    for (int64_t row = 0; row < rows; row++)
        if (params->diagonal >= -row && params->diagonal < columns - row)
            prt_set_integer(output, (size_t)(row * columns + row + params->diagonal), 1);
    return PRT_OK;
}

PRT_OPERATOR(onnx, EyeLike, .since = 9, .flags = PRT_EXACT | PRT_READS_SHAPES, .types = EYE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(eye_params), .parse = parse_eye_like, .infer = infer_eye_like,
             .run = run_eye_like);

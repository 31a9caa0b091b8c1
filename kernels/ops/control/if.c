/* If: runs one of two bodies. */
#include "kernels/ops/control/bodies.h"

static prt_status parse_if(prt_parse *parse)
{
    prt_if_params *params = parse->params;

    PRT_TRY(prt_parse_body(parse, "then_branch", 0, 0, &params->then_body));
    return prt_parse_body(parse, "else_branch", 0, 0, &params->else_body);
}

static prt_status run_if(prt_call *call)
{
    const prt_if_params *params = PRT_PARAMS(call, prt_if_params);
    const prt_tensor *const *results = NULL;
    int64_t condition = 0;

    PRT_TRY(prt_read_control(call, call->inputs[0], "the condition", PRT_BOOL, &condition));
    PRT_TRY(prt_run_body(call, condition ? params->then_body : params->else_body, NULL, &results));
    for (size_t i = 0; i < call->output_count; i++)
        prt_forward_result(call, i, results[i]);
    return PRT_OK;
}

PRT_OPERATOR(onnx, If, .since = 1, .flags = PRT_DISCONTINUOUS | PRT_BRANCHES, .min_inputs = 1, .max_inputs = 1,
             .max_outputs = PRT_VARIADIC, .params_size = sizeof(prt_if_params), .parse = parse_if,
             .infer = prt_infer_deferred, .run = run_if);

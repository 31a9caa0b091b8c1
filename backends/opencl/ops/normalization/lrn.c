/* LRN. */
#include "backends/opencl/launch/axis.h"
#include "kernels/ops/normalization/normalization.h"

static prt_status describe_lrn(prt_step *step)
{
    const prt_local_response_params *params = PRT_PARAMS(&step->call, prt_local_response_params);
    const prt_tensor *input = step->call.inputs[0];
    const prt_axis_split split = prt_cl_input_fibers(step);
    const prt_cl_lrn_args args = {.fibers = {.length = (int)split.length, .inner = (int)split.inner},
                                  .before = (int)PRT_MIN((params->size - 1) / 2, PRT_CL_MAX_ELEMENTS),
                                  .after = (int)PRT_MIN(params->size / 2, PRT_CL_MAX_ELEMENTS),
                                  .scale = params->alpha / (float)params->size,
                                  .beta = params->beta,
                                  .bias = params->bias};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_lrn);
    builder.launch.item_cost = 4 * (uint64_t)PRT_MIN((size_t)params->size, split.length);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(input), &args, sizeof args);
}

const char *prt_cl_claim_lrn(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("local_response", .run = prt_cl_run),
                                         .describe = describe_lrn};

    prt_cl_request_like(&claim->inputs[0], step->call.inputs[0]);
    claim->outputs[0] = claim->inputs[0];
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(LOCAL_RESPONSE, prt_cl_claim_lrn);

/* OneHot. */
#include "kernels/ops/index/one_hot.h"

#include "backends/opencl/launch/claim.h"

static prt_status describe_one_hot(prt_step *step)
{
    const prt_one_hot_geometry *geometry = PRT_GEOMETRY(&step->call, prt_one_hot_geometry);
    const prt_cl_one_hot_args args = {
        .depth = geometry->depth, .inner = geometry->inner, .wraps = geometry->policy == PRT_INDEX_WRAPS};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_one_hot);
    prt_cl_tensor(&builder, "output", prt_cl_raw(step, prt_cl_output(step, 0)));
    prt_cl_tensor(&builder, "values", prt_cl_raw(step, prt_cl_input(step, 2)));
    prt_cl_tensor(&builder, "indices", prt_cl_input(step, 0));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(step->call.outputs[0]), &args, sizeof args);
}

const char *prt_cl_claim_one_hot(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("one_hot", .run = prt_cl_run),
                                         .describe = describe_one_hot};

    claim->inputs[2].stored = claim->outputs[0].stored = step->call.inputs[2]->stored;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ONE_HOT, prt_cl_claim_one_hot);

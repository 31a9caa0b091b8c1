/* Softmax, LogSoftmax and Hardmax. */
#include "backends/opencl/ops/normalization/softmax.h"

#include "backends/opencl/ops/reduce.h"
#include "kernels/ops/normalization/softmax.h"

prt_status prt_cl_add_softmax(prt_step *step, prt_cl_slot output, prt_cl_slot input, const prt_axis_split *split,
                              bool logarithm)
{
    prt_cl_builder builder;
    prt_cl_fibers fibers;

    prt_cl_begin(&builder, step, &prt_cl_file_softmax);
    prt_cl_define(&builder, "LOGARITHM", logarithm);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", input);
    return prt_cl_add_fiber_launch(&builder, split, &fibers, sizeof fibers);
}

static prt_status describe_softmax(prt_step *step)
{
    const prt_softmax_kind kind = PRT_PARAMS(&step->call, prt_softmax_params)->kind;
    const prt_axis_split split = prt_cl_input_fibers(step);

    if (kind == PRT_HARDMAX)
        return prt_cl_add_hardmax(step);
    return prt_cl_add_softmax(step, prt_cl_output(step, 0), prt_cl_input(step, 0), &split, kind == PRT_LOG_SOFTMAX);
}

const char *prt_cl_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("softmax", .run = prt_cl_run),
                                         .describe = describe_softmax};

    prt_cl_request_same_fibers(&step->call, claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(SOFTMAX, prt_cl_claim_softmax);

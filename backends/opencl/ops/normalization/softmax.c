/* Softmax, LogSoftmax and Hardmax. */
#include "kernels/ops/normalization/softmax.h"

#include "backends/opencl/ops/reduce.h"

static prt_status describe_softmax(prt_step *step)
{
    const prt_softmax_kind kind = PRT_PARAMS(&step->call, prt_softmax_params)->kind;
    const prt_cl_fiber_work work = {
        .split = prt_cl_input_fibers(step), .reductions = 2, .partials = PRT_FLOAT32, .suits_sub_groups = true};
    prt_cl_builder builder;
    prt_cl_fibers fibers;

    if (kind == PRT_HARDMAX)
        return prt_cl_add_hardmax(step);
    prt_cl_begin(&builder, step, &prt_cl_file_softmax);
    prt_cl_define(&builder, "LOGARITHM", kind == PRT_LOG_SOFTMAX);
    prt_cl_fiber_tensor(&builder, "output", prt_cl_output(step, 0), &work);
    prt_cl_fiber_tensor(&builder, "input", prt_cl_input(step, 0), &work);
    return prt_cl_add_fiber_launch(&builder, &work, &fibers, sizeof fibers);
}

const char *prt_cl_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("softmax", .run = prt_cl_run),
                                         .describe = describe_softmax};

    prt_cl_request_same_fibers(&step->call, claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(SOFTMAX, prt_cl_claim_softmax);

/* CumSum and CumProd. */
#include "backends/opencl/ops/reduce.h"

static prt_status describe_cumulative(prt_step *step)
{
    const prt_cumulative_params *params = PRT_PARAMS(&step->call, prt_cumulative_params);
    const prt_axis_split split = prt_cl_input_fibers(step);
    const prt_cl_slot input = prt_cl_input(step, 0);
    const size_t fibers = prt_fiber_count(&split);
    const prt_cl_grain grain =
        prt_cl_fiber_grain(step, (prt_cl_fibers){.length = (int)split.length, .inner = (int)split.inner}, fibers);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_cumulative);

    const size_t sharers = grain == PRT_CL_EACH_GROUP ? builder.launch.group_size : 1;
    const prt_cl_cumulative_args args = {.segments = prt_cl_cut_scan(step, &builder.launch, sharers, split.length),
                                         .fibers = (int)fibers,
                                         .inner = (int)split.inner,
                                         .is_product = params->is_product,
                                         .exclusive = params->exclusive,
                                         .reverse = params->reverse};
    const size_t items = fibers * (size_t)args.segments.count;
    prt_cl_slot totals = {.stored = prt_type_is_float(input.stored) ? PRT_FLOAT32 : input.stored};

    if (args.segments.count > 1) {
        builder.launch.rounds = 2;
        totals = prt_cl_workspace(step, totals.stored, items);
    }
    builder.width = 1;
    prt_cl_compute_in(&builder, input.stored);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", input);
    prt_cl_tensor(&builder, "totals", totals);
    return prt_cl_add_launch(&builder, grain, items, &args, sizeof args);
}

const char *prt_cl_claim_cumulative(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("cumulative", .run = prt_cl_run),
                                         .describe = describe_cumulative};

    prt_cl_request_same_fibers(&step->call, claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(CUMULATIVE, prt_cl_claim_cumulative);

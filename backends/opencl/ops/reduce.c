/* The reductions, ArgMax and ArgMin, the cumulative sums and products, and the softmaxes. */
#include "backends/opencl/launch/axis.h"
#include "kernels/ops/normalization/softmax.h"

static void begin_lanes(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file)
{
    prt_cl_begin(builder, step, file);
    prt_cl_compute_in(builder, step->call.inputs[0]->stored);
    prt_cl_tensor(builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(builder, "input", prt_cl_input(step, 0));
}

/* For an operator whose geometry is a prt_axis_split. */
static prt_axis_split input_lanes(const prt_step *step)
{
    return prt_cl_split_in_memory(step->call.inputs[0], prt_cl_axes_of(step->call.geometry));
}

prt_status prt_cl_add_reduction(prt_step *step, prt_reduction reduction, const prt_axis_split *split)
{
    static const char *const names[] = {"SUM", "MEAN", "MAX",        "MIN",     "PROD",
                                        "L1",  "L2",   "SUM_SQUARE", "LOG_SUM", "LOG_SUM_EXP"};
    prt_cl_builder builder;
    prt_cl_lanes lanes;

    begin_lanes(&builder, step, &prt_cl_file_reduce);
    prt_cl_write(&builder, "#define REDUCE_%s\n", names[reduction]);
    return prt_cl_add_lanes(&builder, split, &lanes, sizeof lanes);
}

static prt_status describe_reduce(prt_step *step)
{
    const prt_reduce_geometry *geometry = step->call.geometry;
    const prt_axis_split split = prt_cl_split_in_memory(step->call.inputs[0], geometry->axes);

    return prt_cl_add_reduction(step, ((const prt_reduce_params *)step->call.params)->reduction, &split);
}

static void want_reduced(const prt_call *call, prt_claim *claim, uint32_t axes)
{
    const size_t rank = call->inputs[0]->shape.rank;

    prt_cl_request_lanes(&claim->inputs[0], call->inputs[0], axes, false);
    prt_cl_request_lane_results(&claim->outputs[0], &claim->inputs[0], rank, axes,
                                call->outputs[0]->shape.rank == rank);
}

const char *prt_cl_claim_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("reduce", .run = prt_cl_run), describe_reduce, false};
    const prt_reduction reduction = ((const prt_reduce_params *)step->call.params)->reduction;
    const prt_tensor *input = step->call.inputs[0];
    const bool needs_floats =
        reduction == PRT_REDUCE_MEAN || reduction == PRT_REDUCE_L2 || reduction >= PRT_REDUCE_LOG_SUM;

    want_reduced(&step->call, claim, ((const prt_reduce_geometry *)step->call.geometry)->axes);
    if (reduction == PRT_REDUCE_MAX || reduction == PRT_REDUCE_MIN)
        claim->outputs[0].stored = input->stored;
    return prt_cl_accept(step, claim, &kernel, needs_floats ? PRT_CL_REAL_TYPES : PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(REDUCE, prt_cl_claim_reduce);

static prt_status add_arg_reduce(prt_step *step, bool largest, bool last_of_ties, bool marks)
{
    const prt_axis_split split = input_lanes(step);
    prt_cl_arg_reduce_arguments arguments = {.largest = largest, .last_of_ties = last_of_ties};
    prt_cl_builder builder;

    begin_lanes(&builder, step, &prt_cl_file_arg_reduce);
    builder.width = 1;
    prt_cl_define(&builder, "MARKS", marks);
    return prt_cl_add_lanes(&builder, &split, &arguments, sizeof arguments);
}

static prt_status describe_arg_reduce(prt_step *step)
{
    const prt_arg_reduce_params *params = step->call.params;

    return add_arg_reduce(step, params->largest, params->last_of_ties, false);
}

const char *prt_cl_claim_arg_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("arg_reduce", .run = prt_cl_run), describe_arg_reduce, false};

    want_reduced(&step->call, claim, prt_cl_axes_of(step->call.geometry));
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ARG_REDUCE, prt_cl_claim_arg_reduce);

static void want_same_lanes(const prt_call *call, prt_claim *claim)
{
    prt_cl_request_lanes(&claim->inputs[0], call->inputs[0], prt_cl_axes_of(call->geometry), true);
    claim->outputs[0] = claim->inputs[0];
}

static prt_status describe_cumulative(prt_step *step)
{
    const prt_cumulative_params *params = step->call.params;
    const prt_axis_split split = input_lanes(step);
    prt_cl_cumulative_arguments arguments = {
        .is_product = params->is_product, .exclusive = params->exclusive, .reverse = params->reverse};
    prt_cl_builder builder;

    begin_lanes(&builder, step, &prt_cl_file_cumulative);
    builder.width = 1;
    return prt_cl_add_lanes(&builder, &split, &arguments, sizeof arguments);
}

const char *prt_cl_claim_cumulative(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("cumulative", .run = prt_cl_run), describe_cumulative, false};

    want_same_lanes(&step->call, claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(CUMULATIVE, prt_cl_claim_cumulative);

prt_status prt_cl_add_softmax(prt_step *step, prt_cl_slot output, prt_cl_slot input, const prt_axis_split *split,
                              bool logarithm)
{
    prt_cl_builder builder;
    prt_cl_lanes lanes;

    prt_cl_begin(&builder, step, &prt_cl_file_softmax);
    prt_cl_define(&builder, "LOGARITHM", logarithm);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", input);
    return prt_cl_add_lanes(&builder, split, &lanes, sizeof lanes);
}

static prt_status describe_softmax(prt_step *step)
{
    const prt_softmax_kind kind = ((const prt_softmax_params *)step->call.params)->kind;
    const prt_axis_split split = input_lanes(step);

    if (kind == PRT_HARDMAX)
        return add_arg_reduce(step, true, false, true);
    return prt_cl_add_softmax(step, prt_cl_output(step, 0), prt_cl_input(step, 0), &split, kind == PRT_LOG_SOFTMAX);
}

const char *prt_cl_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("softmax", .run = prt_cl_run), describe_softmax, false};

    want_same_lanes(&step->call, claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(SOFTMAX, prt_cl_claim_softmax);

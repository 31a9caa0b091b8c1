/* The reductions, ArgMax and ArgMin. */
#include "backends/opencl/ops/reduce.h"

static void add_tensors(prt_cl_builder *builder, const prt_cl_fiber_work *work)
{
    const prt_step *step = builder->step;

    prt_cl_compute_in(builder, step->call.inputs[0]->stored);
    prt_cl_vector_tensor(builder, "output", prt_cl_output(step, 0),
                         prt_cl_has_open_sizes(step) ? 1 : (int64_t)work->split.inner);
    prt_cl_fiber_tensor(builder, "input", prt_cl_input(step, 0), work);
}

prt_status prt_cl_add_reduction(prt_step *step, prt_reduction reduction, const prt_axis_split *split)
{
    static const char *const names[] = {[PRT_REDUCE_SUM] = "SUM",         [PRT_REDUCE_MEAN] = "MEAN",
                                        [PRT_REDUCE_MAX] = "MAX",         [PRT_REDUCE_MIN] = "MIN",
                                        [PRT_REDUCE_PROD] = "PROD",       [PRT_REDUCE_L1] = "L1",
                                        [PRT_REDUCE_L2] = "L2",           [PRT_REDUCE_SUM_SQUARE] = "SUM_SQUARE",
                                        [PRT_REDUCE_LOG_SUM] = "LOG_SUM", [PRT_REDUCE_LOG_SUM_EXP] = "LOG_SUM_EXP"};
    const prt_type stored = step->call.inputs[0]->stored;
    const prt_cl_fiber_work work = {.split = *split,
                                    .reductions = reduction == PRT_REDUCE_LOG_SUM_EXP ? 2 : 1,
                                    .partials = prt_type_is_float(stored) ? PRT_FLOAT32 : stored,
                                    .suits_sub_groups = prt_type_is_float(stored) && reduction != PRT_REDUCE_PROD};
    prt_cl_builder builder;
    prt_cl_fibers fibers;

    prt_cl_begin(&builder, step, &prt_cl_file_reduce);
    add_tensors(&builder, &work);
    prt_cl_write(&builder, "#define REDUCE_%s\n", names[reduction]);
    return prt_cl_add_fiber_launch(&builder, &work, &fibers, sizeof fibers);
}

static prt_status describe_reduce(prt_step *step)
{
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(&step->call, prt_reduce_geometry);
    const prt_axis_split split = prt_cl_split_in_memory(step->call.inputs[0], geometry->axes);

    return prt_cl_add_reduction(step, PRT_PARAMS(&step->call, prt_reduce_params)->reduction, &split);
}

static void request_reduced(const prt_call *call, prt_claim *claim, uint32_t axes)
{
    const size_t rank = call->inputs[0]->shape.rank;

    prt_cl_request_fibers(&claim->inputs[0], call->inputs[0], axes, false);
    prt_cl_request_fiber_results(&claim->outputs[0], &claim->inputs[0], rank, axes,
                                 call->outputs[0]->shape.rank == rank);
}

const char *prt_cl_claim_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("reduce", .run = prt_cl_run), .describe = describe_reduce};
    const prt_reduction reduction = PRT_PARAMS(&step->call, prt_reduce_params)->reduction;
    const prt_tensor *input = step->call.inputs[0];
    const bool needs_floats =
        reduction == PRT_REDUCE_MEAN || reduction == PRT_REDUCE_L2 || reduction >= PRT_REDUCE_LOG_SUM;

    request_reduced(&step->call, claim, PRT_GEOMETRY(&step->call, prt_reduce_geometry)->axes);
    if (reduction == PRT_REDUCE_MAX || reduction == PRT_REDUCE_MIN)
        claim->outputs[0].stored = input->stored;
    return prt_cl_accept(step, claim, &kernel, needs_floats ? PRT_CL_REAL_TYPES : PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(REDUCE, prt_cl_claim_reduce);

static prt_status add_arg_reduce(prt_step *step, const prt_arg_reduce_params *params, bool is_hardmax)
{
    const prt_cl_fiber_work work = {.split = prt_cl_input_fibers(step), .reductions = 1, .partials = PRT_INT32};
    prt_cl_arg_reduce_args args = {.largest = params->largest, .last_of_ties = params->last_of_ties};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_arg_reduce);
    builder.width = 1;
    add_tensors(&builder, &work);
    prt_cl_define(&builder, "IS_HARDMAX", is_hardmax);
    return prt_cl_add_fiber_launch(&builder, &work, &args, sizeof args);
}

prt_status prt_cl_add_hardmax(prt_step *step)
{
    return add_arg_reduce(step, &(prt_arg_reduce_params){.largest = true}, true);
}

static prt_status describe_arg_reduce(prt_step *step)
{
    const prt_arg_reduce_params *params = PRT_PARAMS(&step->call, prt_arg_reduce_params);

    return add_arg_reduce(step, params, false);
}

const char *prt_cl_claim_arg_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("arg_reduce", .run = prt_cl_run),
                                         .describe = describe_arg_reduce};

    request_reduced(&step->call, claim, prt_cl_axes_of(PRT_GEOMETRY(&step->call, prt_axis_split)));
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ARG_REDUCE, prt_cl_claim_arg_reduce);

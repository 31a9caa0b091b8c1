/* ArgMax and ArgMin of float32. */
#include "backends/simd/claims.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/simd/search.h"

static const char *refuse_long_floats(const prt_step *step, size_t length)
{
    if (step->call.inputs[0]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    return length > INT32_MAX ? "the axis is too long for 32-bit positions" : NULL;
}

/* Reducing the channels of a channels-last tensor leaves the rest contiguous, so that needs no reorder. */
static bool reduces_last_channels(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_axis_split)->axis == 1 && prt_tensor_is_channels_last(call->inputs[0]);
}

static prt_status bind_arg_reduce(prt_step *step)
{
    prt_axis_split *split = PRT_STATE(step, prt_axis_split);

    *split = *PRT_GEOMETRY(&step->call, prt_axis_split);
    if (reduces_last_channels(&step->call)) {
        split->outer *= split->inner;
        split->inner = 1;
    }
    return PRT_OK;
}

static void search_fibers(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_arg_reduce_params *params = PRT_PARAMS(&step->call, prt_arg_reduce_params);
    const prt_axis_split *split = PRT_STATE(step, prt_axis_split);
    const float *values = (const float *)step->call.inputs[0]->data + prt_fiber_start(split, first);
    prt_argmax_args search = {.length = split->length,
                              .stride = split->inner,
                              .columns = 0,
                              .sign = params->largest ? 1 : -1,
                              .last_of_ties = params->last_of_ties};

    (void)worker;
    for (size_t column = first % split->inner; first < end; first += search.columns, column = 0) {
        search.columns = PRT_MIN(split->inner - column, end - first);
        prt_search_kernels_for(prt_simd_isa(step))
            ->argmax(&search, values, (int64_t *)step->call.outputs[0]->data + first);
        values += split->length * split->inner - column;
    }
}

static prt_status run_arg_reduce(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(PRT_STATE(step, prt_axis_split)), 1,
                   prt_tensor_count(step->call.inputs[0]) / PRT_SEARCH_PER_CYCLE, search_fibers, step);
    return PRT_OK;
}

const char *prt_simd_claim_arg_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "arg_reduce", .state_size = sizeof(prt_axis_split), .bind = bind_arg_reduce, .run = run_arg_reduce};

    claim->kernel = &kernel;
    claim->inputs[0].layout = reduces_last_channels(&step->call) ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    return refuse_long_floats(step, PRT_GEOMETRY(&step->call, prt_axis_split)->length);
}

PRT_CLAIM(ARG_REDUCE, prt_simd_claim_arg_reduce);

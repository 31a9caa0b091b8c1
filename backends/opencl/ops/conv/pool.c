/* MaxPool, AveragePool, LpPool and the global pools. A window that covers the whole input is a reduction. */
#include "kernels/ops/conv/pool.h"

#include "backends/opencl/launch/stream.h"
#include "backends/opencl/ops/conv/conv.h"
#include "backends/opencl/ops/reduce.h"

/* A CPU has one program for every window. */
static void define_window(prt_cl_builder *builder, const prt_window *window)
{
    const bool is_on_cpu = prt_cl_is_on_cpu(builder->step);
    bool is_dilated = false;

    builder->launch.item_cost = builder->width;
    for (size_t i = 0; i < window->rank; i++) {
        is_dilated |= window->axes[i].dilation != 1;
        builder->launch.item_cost *= (uint64_t)PRT_MIN(window->axes[i].kernel, window->axes[i].input);
    }
    prt_cl_define(builder, "IS_DEEP", is_on_cpu || window->rank > 2);
    prt_cl_define(builder, "IS_DILATED", is_on_cpu || is_dilated);
}

static prt_status describe_pool(prt_step *step)
{
    const prt_pool_params *params = PRT_PARAMS(&step->call, prt_pool_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pool_geometry);
    const bool is_indexed = prt_output(&step->call, 1) != NULL;
    prt_cl_pool_args args = {.counts_padding = params->count_padding,
                             .column_major = params->column_major_indices,
                             .power = (float)params->power};
    const prt_cl_window_axis *axes = args.axes;
    prt_cl_builder builder;

    prt_cl_describe_window(&geometry->window, args.axes);
    args.inverse_height = prt_cl_inverse(axes[1].output);
    args.inverse_depth = prt_cl_inverse(axes[2].output);

    const size_t outer = geometry->batch * axes[1].output * axes[2].output;
    const prt_type stored = step->call.inputs[0]->stored;

    prt_cl_begin(&builder, step, &prt_cl_file_pool);
    prt_cl_compute_in(&builder, stored);

    /* Integers only ever have their maximum taken, which works on vectors. */
    builder.width = is_indexed || prt_type_size(stored) > sizeof(float) ? 1 : prt_cl_profile_of(step)->width;
    define_window(&builder, &geometry->window);
    prt_cl_define_outer(&builder, outer);
    prt_cl_define(&builder, "INDEXED", is_indexed);
    prt_cl_define(&builder, "TAKES_MAXIMUM", params->kind == PRT_POOL_MAX);
    prt_cl_define(&builder, "TAKES_NORM", params->kind == PRT_POOL_LP);
    prt_cl_vector_tensor(&builder, "output", prt_cl_output(step, 0), (int64_t)geometry->channels);
    prt_cl_tensor(&builder, "positions", prt_cl_output(step, 1));
    prt_cl_vector_tensor(&builder, "input", prt_cl_input(step, 0), (int64_t)geometry->channels);

    const size_t patches = prt_cl_cut(step, builder.width, geometry->channels, (size_t)axes[0].output, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * outer, &args, sizeof args);
}

static prt_status describe_global_pool(prt_step *step)
{
    const prt_pool_params *params = PRT_PARAMS(&step->call, prt_pool_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pool_geometry);
    const size_t inner = prt_tensor_is_channels_last(step->call.inputs[0]) ? geometry->channels : 1;
    const prt_axis_split split = {.outer = geometry->batch * geometry->channels / PRT_MAX(inner, 1),
                                  .length = prt_window_input_size(&geometry->window),
                                  .inner = inner};

    return prt_cl_add_reduction(step, params->kind == PRT_POOL_MAX ? PRT_REDUCE_MAX : PRT_REDUCE_MEAN, &split);
}

static bool covers_input(const prt_window *window)
{
    for (size_t i = 0; i < window->rank; i++) {
        const prt_window_axis *axis = &window->axes[i];

        if (axis->kernel != axis->input || axis->output != 1 || axis->dilation != 1 ||
            axis->pad_begin + axis->pad_end != 0)
            return false;
    }
    return true;
}

const char *prt_cl_claim_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel windowed = {.base = PRT_CL_BASE("pool", .run = prt_cl_run), .describe = describe_pool};
    static const prt_cl_kernel global = {.base = PRT_CL_BASE("global_pool", .run = prt_cl_run),
                                         .describe = describe_global_pool};
    const prt_call *call = &step->call;
    const prt_pool_params *params = PRT_PARAMS(call, prt_pool_params);
    const prt_window *window = &PRT_GEOMETRY(call, prt_pool_geometry)->window;
    const char *reason = prt_cl_check_window(window, PRT_CL_MAX_WINDOW_AXES);

    /* A maximum is one of the input's elements, and stays exactly that. */
    if (params->kind == PRT_POOL_MAX)
        claim->outputs[0].stored = call->inputs[0]->stored;
    if (covers_input(window) && params->kind != PRT_POOL_LP && prt_output(call, 1) == NULL) {
        claim->inputs[0].layout =
            prt_tensor_is_contiguous(call->inputs[0]) ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST;
        return prt_cl_accept(step, claim, &global, PRT_CL_NUMBER_TYPES);
    }
    claim->inputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    for (size_t i = 0; i < call->output_count; i++)
        claim->outputs[i].layout = PRT_LAYOUT_CHANNELS_LAST;
    return reason != NULL ? reason : prt_cl_accept(step, claim, &windowed, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(POOL, prt_cl_claim_pool);

/* Batch, layer, RMS, group and instance normalisation. Most find each fiber's statistics, and apply them with a map. */
#include "kernels/ops/normalization/normalization.h"

#include "backends/opencl/launch/axis.h"
#include "backends/opencl/launch/map.h"

enum { DATA, SCALE, BIAS, MEAN, VARIANCE };

/* See kernels/opencl/normalization/layer_norm.cl. Means that are given have no residuals. */
typedef struct statistics {
    prt_cl_slot means, residuals, factors;
} statistics;

/* Adds operand 0 less its mean, times its factor. The statistics all have the same strides. */
static void add_standardization(prt_cl_map *map, const statistics *of, const int64_t *strides)
{
    prt_cl_add_stage(&map->epilogue, "sub", prt_cl_add_operand(&map->epilogue, of->means, strides, map->shape.rank));
    if (of->residuals.place != PRT_CL_NOWHERE)
        prt_cl_add_stage(&map->epilogue, "sub",
                         prt_cl_add_operand(&map->epilogue, of->residuals, strides, map->shape.rank));
    prt_cl_add_stage(&map->epilogue, "mul", prt_cl_add_operand(&map->epilogue, of->factors, strides, map->shape.rank));
}

/* The strides of a contiguous tensor that has the lengths of axes [first, end) of `shape`. */
static void strides_over(const prt_shape *shape, size_t first, size_t end, int64_t *strides)
{
    for (size_t axis = 0; axis < shape->rank; axis++)
        strides[axis] = axis >= first && axis < end ? (int64_t)prt_shape_product(shape, axis + 1, end) : 0;
}

/* ---- BatchNormalization ---- */

enum { BATCH_STAGES = 3 };

static prt_status add_batch_factors(prt_step *step, prt_cl_slot factors, size_t channels)
{
    static const int64_t stride = 1;
    prt_cl_map map = {.output = factors, .shape = {1, {(int64_t)channels}}, .strides = &stride, .number = PRT_FLOAT32};

    prt_cl_add_operand(&map.epilogue, prt_cl_input(step, SCALE), &stride, 1);
    prt_cl_add_stage(&map.epilogue, "over_deviation",
                     prt_cl_add_operand(&map.epilogue, prt_cl_input(step, VARIANCE), &stride, 1))
        ->constants.alpha = PRT_PARAMS(&step->call, prt_batch_normalization_params)->epsilon;
    return prt_cl_add_map(step, &map);
}

static prt_status describe_batch_normalization(prt_step *step)
{
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const prt_cl_slot factors = prt_cl_workspace(step, PRT_FLOAT32, split->length);
    int64_t strides[PRT_MAX_RANK];
    prt_cl_map map;

    PRT_TRY(add_batch_factors(step, factors, split->length));
    prt_cl_begin_map(&map, step);
    strides_over(&map.shape, split->axis, split->end, strides);
    prt_cl_add_broadcast_input(&map.epilogue, step, DATA, &map.shape);
    add_standardization(&map, &(statistics){.means = prt_cl_input(step, MEAN), .factors = factors}, strides);
    prt_cl_add_stage(&map.epilogue, "add",
                     prt_cl_add_operand(&map.epilogue, prt_cl_input(step, BIAS), strides, map.shape.rank));
    prt_cl_add_node_epilogue(&map.epilogue, step);
    return prt_cl_add_map(step, &map);
}

const char *prt_cl_claim_batch_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("batch_normalization", .run = prt_cl_run),
                                         .describe = describe_batch_normalization,
                                         .takes_epilogue = true};
    const prt_call *call = &step->call;

    if (PRT_PARAMS(&step->call, prt_batch_normalization_params)->is_training)
        return "the device kernel does not train";
    if (call->node->epilogue != NULL && call->node->epilogue->count + BATCH_STAGES > PRT_CL_MAX_STAGES)
        return "the epilogue is too long for the device kernel";
    claim->inputs[DATA].layout = PRT_LAYOUT_ANY;
    for (size_t i = call->input_count; i < call->input_count + call->node->extra_count; i++)
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
    prt_cl_request_like(&claim->outputs[0], step->call.inputs[DATA]);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(BATCH_NORMALIZATION, prt_cl_claim_batch_normalization);

/* ---- LayerNormalization and RMSNormalization ---- */

static prt_cl_fiber_work work_along(const prt_axis_split *split)
{
    return (prt_cl_fiber_work){.split = *split, .reductions = 2, .partials = PRT_FLOAT32, .suits_sub_groups = true};
}

static prt_status add_statistics(prt_step *step, const prt_axis_split *split, prt_cl_layer_norm_args args,
                                 const statistics *found)
{
    const prt_cl_fiber_work work = work_along(split);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_layer_norm);
    prt_cl_define(&builder, "APPLIES", false);
    prt_cl_fiber_tensor(&builder, "input", prt_cl_input(step, DATA), &work);
    prt_cl_tensor(&builder, "means", found->means);
    prt_cl_tensor(&builder, "residuals", found->residuals);
    prt_cl_tensor(&builder, "inverse_deviations", found->factors);
    return prt_cl_add_fiber_launch(&builder, &work, &args, sizeof args);
}

static prt_status add_whole_normalization(prt_step *step, const prt_axis_split *split, prt_cl_layer_norm_args args)
{
    prt_cl_fiber_work work = work_along(split);
    prt_cl_builder builder;

    work.has_fixed_length = step->call.inputs[SCALE]->constness == PRT_CONSTANT;
    prt_cl_begin(&builder, step, &prt_cl_file_layer_norm);
    prt_cl_define(&builder, "APPLIES", true);
    prt_cl_fiber_tensor(&builder, "input", prt_cl_input(step, DATA), &work);
    prt_cl_fiber_tensor(&builder, "output", prt_cl_output(step, 0), &work);
    prt_cl_fiber_tensor(&builder, "scale", prt_cl_input(step, SCALE), &work);
    prt_cl_fiber_tensor(&builder, "bias", prt_cl_input(step, BIAS), &work);
    return prt_cl_add_fiber_launch(&builder, &work, &args, sizeof args);
}

static bool is_one_launch(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_layer_normalization_geometry)->per_column && prt_output(call, 1) == NULL &&
           prt_output(call, 2) == NULL;
}

static prt_cl_slot statistic_slot(prt_step *step, size_t output, size_t count)
{
    return prt_output(&step->call, output) != NULL ? prt_cl_output(step, output)
                                                   : prt_cl_workspace(step, PRT_FLOAT32, count);
}

static prt_status describe_layer_normalization(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_layer_normalization_params *params = PRT_PARAMS(call, prt_layer_normalization_params);
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_layer_normalization_geometry);
    const prt_axis_split *split = &geometry->split;
    prt_cl_layer_norm_args args = {
        .epsilon = params->epsilon, .is_rms = params->is_rms, .has_bias = prt_input(call, BIAS) != NULL};

    if (is_one_launch(call))
        return add_whole_normalization(step, split, args);

    const statistics found = {.means = statistic_slot(step, 1, split->outer),
                              .residuals = prt_cl_workspace(step, PRT_FLOAT32, split->outer),
                              .factors = statistic_slot(step, 2, split->outer)};
    int64_t strides[PRT_MAX_RANK];
    prt_cl_map map;

    PRT_TRY(add_statistics(step, split, args, &found));
    prt_cl_begin_map(&map, step);
    strides_over(&map.shape, 0, split->axis, strides);
    prt_cl_add_broadcast_input(&map.epilogue, step, DATA, &map.shape);
    add_standardization(&map, &found, strides);
    strides_over(&map.shape, split->axis, split->end, strides);
    for (size_t input = SCALE; input <= BIAS && prt_input(call, input) != NULL; input++) {
        const int operand = geometry->per_column
                                ? prt_cl_add_operand(&map.epilogue, prt_cl_input(step, input), strides, map.shape.rank)
                                : prt_cl_add_broadcast_input(&map.epilogue, step, input, &map.shape);

        prt_cl_add_stage(&map.epilogue, input == SCALE ? "mul" : "add", operand);
    }
    return prt_cl_add_map(step, &map);
}

const char *prt_cl_claim_layer_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("layer_normalization", .run = prt_cl_run),
                                         .describe = describe_layer_normalization};

    for (size_t i = 1; i < step->call.output_count; i++)
        claim->outputs[i].stored = step->call.outputs[i] != NULL ? step->call.outputs[i]->type : PRT_UNDEFINED;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(LAYER_NORMALIZATION, prt_cl_claim_layer_normalization);

/* ---- GroupNormalization and InstanceNormalization ---- */

static prt_status describe_group_normalization(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const int64_t groups = (int64_t)geometry->groups, group_channels = (int64_t)geometry->group_channels;
    const int64_t spatial = (int64_t)geometry->spatial;
    const bool is_contiguous = prt_tensor_is_contiguous(step->call.inputs[DATA]);
    const size_t fibers = geometry->batch * geometry->groups;
    const prt_axis_split split = {.outer = is_contiguous ? fibers : geometry->batch,
                                  .length = geometry->group_channels * geometry->spatial,
                                  .inner = is_contiguous ? 1 : geometry->groups};
    const prt_cl_layer_norm_args args = {.epsilon = PRT_PARAMS(&step->call, prt_group_normalization_params)->epsilon};
    const statistics found = {.means = prt_cl_workspace(step, PRT_FLOAT32, fibers),
                              .residuals = prt_cl_workspace(step, PRT_FLOAT32, fibers),
                              .factors = prt_cl_workspace(step, PRT_FLOAT32, fibers)};

    /* Strides along the batch, the groups, a group's channels, and the positions. Data that is not contiguous is
     * channels last, with one channel in each group. */
    const int64_t data[] = {groups * group_channels * spatial, is_contiguous ? group_channels * spatial : 1, spatial,
                            is_contiguous ? 1 : groups};
    const int64_t per_fiber[] = {groups, 1, 0, 0};
    const int64_t weights[] = {0, geometry->per_group ? 1 : group_channels, !geometry->per_group, 0};
    prt_cl_map map = {.output = prt_cl_output(step, 0),
                      .shape = {4, {(int64_t)geometry->batch, groups, group_channels, spatial}},
                      .strides = data,
                      .number = PRT_FLOAT32};

    PRT_TRY(add_statistics(step, &split, args, &found));
    prt_cl_add_operand(&map.epilogue, prt_cl_input(step, DATA), data, 4);
    add_standardization(&map, &found, per_fiber);
    prt_cl_add_stage(&map.epilogue, "mul", prt_cl_add_operand(&map.epilogue, prt_cl_input(step, SCALE), weights, 4));
    prt_cl_add_stage(&map.epilogue, "add", prt_cl_add_operand(&map.epilogue, prt_cl_input(step, BIAS), weights, 4));
    return prt_cl_add_map(step, &map);
}

const char *prt_cl_claim_group_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("group_normalization", .run = prt_cl_run),
                                         .describe = describe_group_normalization};
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);

    if (geometry->group_channels == 1 && prt_tensor_is_channels_last(step->call.inputs[DATA]))
        claim->inputs[DATA].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(GROUP_NORMALIZATION, prt_cl_claim_group_normalization);

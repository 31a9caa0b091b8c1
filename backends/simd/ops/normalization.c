/* Layer, batch, group and instance normalisation, and LRN. Batch and group normalisation take their input contiguous or
 * channels-last. */
#include "kernels/ops/normalization/normalization.h"
#include "backends/simd/blocks/widened.h"
#include "backends/simd/epilogue.h"
#include "backends/simd/ops/normalization.h"
#include "kernels/simd/norm.h"
#include "kernels/simd/reduce.h"

#include <math.h>

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

static const float *floats_of(const prt_step *step, size_t input)
{
    const prt_tensor *tensor = prt_input(&step->call, input);

    return tensor ? tensor->data : NULL;
}

/* ---- LayerNormalization ---- */

static float *statistics_from(const prt_step *step, size_t output, size_t row)
{
    const prt_tensor *tensor = prt_output(&step->call, output);

    return tensor ? (float *)tensor->data + row : NULL;
}

static void normalize_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_layer_normalization_params *params = PRT_PARAMS(&step->call, prt_layer_normalization_params);
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_layer_normalization_geometry);
    const size_t length = geometry->split.length;
    const prt_layer_norm_args args = {
        .target = prt_contiguous_matrix((float *)step->call.outputs[0]->data + first * length, end - first, length),
        .source = {floats_of(step, INPUT) + first * length, (ptrdiff_t)length, 1},
        .scale = floats_of(step, SCALE),
        .bias = floats_of(step, BIAS),
        .means = statistics_from(step, 1, first),
        .inverses = statistics_from(step, 2, first),
        .epsilon = params->epsilon,
        .is_rms = params->is_rms};

    (void)worker;
    prt_norm_kernels_for(prt_simd_isa(step))->layer_norm(&args);
}

static prt_status run_layer_normalization(prt_step *step)
{
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_layer_normalization_geometry);

    prt_simd_split(step, geometry->split.outer, 1, prt_tensor_count(step->call.outputs[0]) / PRT_NORM_PER_CYCLE,
                   normalize_rows, step);
    return PRT_OK;
}

const char *prt_simd_claim_layer_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "layer_normalization", .run = run_layer_normalization};
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_layer_normalization_geometry);

    if (!geometry->per_column)
        return "the simd kernel takes a scale for each column";
    for (size_t i = 1; i < step->call.output_count; i++)
        if (step->call.outputs[i] && step->call.outputs[i]->type != PRT_FLOAT32)
            return "the simd kernel is for float32";
    claim->kernel = &kernel;
    prt_simd_allow_in_place(claim, geometry->split.length);
    return prt_simd_refuse_unless_bare(step);
}

/* ---- A shift, a scale and a bias for each channel ---- */

static bool is_channels_last(const prt_tensor *tensor)
{
    return tensor->shape.rank > 1 && tensor->shape.dims[1] > 1 && tensor->strides[1] == 1;
}

/* A relu or a clip is the only epilogue. Threads divide a plane never, and a pixel at multiples of `channel_grain`. */
static const char *claim_by_channel(const prt_step *step, prt_claim *claim, size_t spatial, size_t channel_grain)
{
    const prt_epilogue *epilogue = step->call.node->epilogue;
    float low, high;
    prt_matrix pixels;

    if (epilogue && (epilogue->count != 1 || !prt_stage_is_clamp(&epilogue->stages[0], &low, &high)))
        return "the simd kernel takes no epilogue but a clip";
    prt_simd_allow_in_place(claim, is_channels_last(step->call.inputs[INPUT]) ? channel_grain : spatial);
    if (is_channels_last(step->call.inputs[INPUT])) {
        claim->inputs[INPUT].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
        claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
        if (prt_as_matrix(step->call.inputs[INPUT], &step->call.inputs[INPUT]->shape, 1, &pixels))
            claim->inputs[INPUT].layout = PRT_LAYOUT_ANY;
    }
    return prt_simd_refuse_unless_floats(step);
}

/* The arguments for the whole tensor: a row is a pixel, or else a plane. */
static prt_rescale_args rescale_args_of(const prt_step *step, size_t channels, size_t spatial)
{
    const prt_epilogue *epilogue = step->call.node->epilogue;
    const bool per_row = !is_channels_last(step->call.inputs[INPUT]);
    const size_t columns = per_row ? spatial : channels;
    prt_rescale_args args = {.target =
                                 prt_contiguous_matrix(step->call.outputs[0]->data,
                                                       prt_tensor_count(step->call.outputs[0]) / columns, columns),
                             .source = {floats_of(step, INPUT), (ptrdiff_t)columns, 1},
                             .per_row = per_row,
                             .low = -INFINITY,
                             .high = INFINITY};

    if (!per_row) {
        const prt_tensor *output = step->call.outputs[0];
        prt_matrix pixels;

        prt_as_matrix(step->call.inputs[INPUT], &output->shape, 1, &args.source);
        prt_as_matrix(output, &output->shape, 1, &pixels);
        args.target.row_stride = pixels.row_stride;
    }
    if (epilogue)
        prt_stage_is_clamp(&epilogue->stages[0], &args.low, &args.high);
    return args;
}

static void narrow(prt_rescale_args *args, size_t row, size_t rows, size_t column, size_t columns)
{
    args->target = prt_submatrix(args->target, row, rows, column, columns);
    args->source = prt_matrix_at(args->source, row, column);
}

/* ---- BatchNormalization ---- */

void prt_batch_scales(prt_isa isa, const float *scale, const float *variance, float epsilon, prt_out_matrix scales)
{
    const prt_elementwise_kernels *kernels = prt_elementwise_kernels_for(isa);
    const prt_matrix partial = prt_as_input(scales);

    kernels->functions[PRT_AFFINE](
        &(prt_elementwise_args){.target = scales, .x = {variance, 0, 1}, .alpha = 1, .beta = epsilon});
    kernels->functions[PRT_SQRT](&(prt_elementwise_args){.target = scales, .x = partial});
    kernels->functions[PRT_DIV](&(prt_elementwise_args){.target = scales, .x = {scale, 0, 1}, .y = partial});
}

static void normalize_batch_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_batch_normalization_params *params = PRT_PARAMS(&step->call, prt_batch_normalization_params);
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const prt_out_matrix scales = prt_contiguous_matrix(prt_simd_scratch(step, worker), 1, split->length);

    prt_batch_scales(prt_simd_isa(step), floats_of(step, SCALE), floats_of(step, VARIANCE), params->epsilon, scales);
    for (size_t count; first < end; first += count) {
        prt_rescale_args args = rescale_args_of(step, split->length, split->inner);
        const size_t channel = args.per_row ? first % split->length : 0;

        count = args.per_row ? PRT_MIN(split->length - channel, end - first) : end - first;
        narrow(&args, first, count, 0, args.target.columns);
        args.shifts = floats_of(step, MEAN) + channel;
        args.scales = scales.data + channel;
        args.biases = floats_of(step, BIAS) + channel;
        prt_norm_kernels_for(prt_simd_isa(step))->rescale(&args);
    }
}

static prt_status bind_batch_normalization(prt_step *step)
{
    return prt_simd_reserve(step, PRT_GEOMETRY(&step->call, prt_axis_split)->length);
}

static prt_status run_batch_normalization(prt_step *step)
{
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);

    prt_simd_split(step, rescale_args_of(step, split->length, split->inner).target.rows, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_BATCH_NORM_PER_CYCLE, normalize_batch_rows, step);
    return PRT_OK;
}

const char *prt_simd_claim_batch_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "batch_normalization", .bind = bind_batch_normalization, .run = run_batch_normalization};
    const prt_batch_normalization_params *params = PRT_PARAMS(&step->call, prt_batch_normalization_params);
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);

    if (params->is_training || params->per_activation)
        return "the simd kernel is for inference, with statistics for each channel";
    claim->kernel = &kernel;
    return claim_by_channel(step, claim, split->inner, split->length);
}

/* ---- GroupNormalization and InstanceNormalization ---- */

/* Replaces each channel's value by the mean over its group. */
static void average_in_groups(float *values, size_t groups, size_t each)
{
    for (size_t group = 0; group < groups && each > 1; group++, values += each) {
        double total = 0;

        for (size_t channel = 0; channel < each; channel++)
            total += values[channel];
        for (size_t channel = 0; channel < each; channel++)
            values[channel] = (float)(total / (double)each);
    }
}

/* On entry, a channel's mean is its shift plus its residual. Replaces both by those of the mean of its group. The
 * residual holds what a float cannot, which matters where a group's values nearly agree. */
static void find_group_means(float *shifts, float *residuals, size_t groups, size_t each)
{
    for (size_t group = 0; group < groups; group++, shifts += each, residuals += each) {
        double total = 0;

        for (size_t channel = 0; channel < each; channel++)
            total += (double)shifts[channel] + residuals[channel];

        const double mean = total / (double)each;
        for (size_t channel = 0; channel < each; channel++) {
            shifts[channel] = (float)mean;
            residuals[channel] = (float)(mean - shifts[channel]);
        }
    }
}

static void normalize_image_groups(const prt_step *step, size_t image, size_t group, size_t groups, float *scratch)
{
    const prt_group_normalization_params *params = PRT_PARAMS(&step->call, prt_group_normalization_params);
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const prt_reduce_kernels *kernels = prt_reduce_kernels_for(prt_simd_isa(step));
    const size_t each = geometry->group_channels, channels = geometry->groups * each, count = groups * each;
    float *shifts = scratch, *scales = shifts + channels, *biases = scales + channels, *residuals = biases + channels;
    prt_rescale_args args = rescale_args_of(step, channels, geometry->spatial);

    if (args.per_row)
        narrow(&args, image * channels + group * each, count, 0, geometry->spatial);
    else
        narrow(&args, image * geometry->spatial, geometry->spatial, group * each, count);

    prt_reduce_kernel *const *reducers = args.per_row ? kernels->rows : kernels->columns;
    prt_reduce_args reduction = {.source = args.source.data,
                                 .row_stride = args.source.row_stride,
                                 .rows = args.target.rows,
                                 .columns = args.target.columns,
                                 .shifts = shifts,
                                 .scale = 1 / (float)geometry->spatial,
                                 .results = residuals};

    for (size_t channel = 0; channel < count; channel++)
        shifts[channel] = args.source.data[(ptrdiff_t)channel * (args.per_row ? args.source.row_stride : 1)];
    reducers[PRT_REDUCE_OP_SUM](&reduction);
    find_group_means(shifts, residuals, groups, each);
    reduction.results = scales;
    reducers[PRT_REDUCE_OP_SQUARES](&reduction);
    average_in_groups(scales, groups, each);
    for (size_t channel = 0; channel < count; channel++) {
        const size_t parameter = geometry->per_group ? group + channel / each : group * each + channel;
        const float variance = scales[channel] - residuals[channel] * residuals[channel];

        scales[channel] = floats_of(step, SCALE)[parameter] / sqrtf(variance + params->epsilon);
        biases[channel] = floats_of(step, BIAS)[parameter] - residuals[channel] * scales[channel];
    }
    args.shifts = shifts;
    args.scales = scales;
    args.biases = biases;
    prt_norm_kernels_for(prt_simd_isa(step))->rescale(&args);
}

/* Groups are counted over the batch. Planes go as few groups at a time as make up a stage, which then stay in the
 * cache for all three passes. */
static void normalize_groups(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const size_t groups = geometry->groups;
    const size_t at_once = is_channels_last(step->call.inputs[INPUT])
                               ? groups
                               : prt_divide_up(PRT_STAGE_FLOATS, geometry->group_channels * geometry->spatial);

    for (size_t count; first < end; first += count) {
        count = PRT_MIN(PRT_MIN(groups - first % groups, end - first), at_once);
        normalize_image_groups(step, first / groups, first % groups, count, prt_simd_scratch(step, worker));
    }
}

static prt_status bind_group_normalization(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);

    /* Shifts, scales, biases and residuals. */
    return prt_simd_reserve(step, 4 * geometry->groups * geometry->group_channels);
}

static size_t groups_per_vector(const prt_group_normalization_geometry *geometry)
{
    return prt_divide_up(PRT_MAX_LANES, PRT_MAX(geometry->group_channels, 1));
}

static prt_status run_group_normalization(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const size_t grain = is_channels_last(step->call.inputs[INPUT]) ? groups_per_vector(geometry) : 1;

    prt_simd_split(step, geometry->batch * geometry->groups, grain,
                   prt_tensor_count(step->call.outputs[0]) / PRT_NORM_PER_CYCLE, normalize_groups, step);
    return PRT_OK;
}

const char *prt_simd_claim_group_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "group_normalization", .bind = bind_group_normalization, .run = run_group_normalization};
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const size_t grain = groups_per_vector(geometry);

    claim->kernel = &kernel;
    return claim_by_channel(step, claim, geometry->spatial,
                            (geometry->groups % grain == 0 ? grain : 1) * geometry->group_channels);
}

/* ---- LRN ---- */

static void normalize_pixels(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_local_response_params *params = PRT_PARAMS(&step->call, prt_local_response_params);
    const size_t channels = PRT_GEOMETRY(&step->call, prt_axis_split)->length, size = (size_t)params->size;
    const size_t before = PRT_MIN((size - 1) / 2, channels - 1), after = PRT_MIN(size / 2, channels - 1);
    const prt_lrn_args args = {
        .target = prt_contiguous_matrix((float *)step->call.outputs[0]->data + first * channels, end - first, channels),
        .source = {floats_of(step, INPUT) + first * channels, (ptrdiff_t)channels, 1},
        .size = before + 1 + after,
        .before = before,
        .bias = params->bias,
        .scale = params->alpha / (float)size,
        .power = -params->beta,
        .squares = prt_simd_scratch(step, worker)};

    prt_norm_kernels_for(prt_simd_isa(step))->lrn(&args);
}

static prt_status bind_local_response(prt_step *step)
{
    return prt_simd_reserve(step, 3 * PRT_GEOMETRY(&step->call, prt_axis_split)->length + PRT_MAX_LANES);
}

static prt_status run_local_response(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(PRT_GEOMETRY(&step->call, prt_axis_split)), 1,
                   prt_tensor_count(step->call.outputs[0]) * PRT_LRN_CYCLES, normalize_pixels, step);
    return PRT_OK;
}

const char *prt_simd_claim_local_response(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "local_response", .bind = bind_local_response, .run = run_local_response};
    const prt_local_response_params *params = PRT_PARAMS(&step->call, prt_local_response_params);

    if (!(params->bias > 0 && params->alpha >= 0 && params->beta > 0))
        return "the simd kernel takes positive coefficients";
    if (prt_has_half_tensors(step))
        return prt_simd_claim_widened(step, claim);
    claim->kernel = &kernel;
    claim->inputs[INPUT].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(LOCAL_RESPONSE, prt_simd_claim_local_response);

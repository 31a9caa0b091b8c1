/* The normalisations. Batch and group normalisation take their input plain or channels-last. */
#include "kernels/ops/normalization/normalization.h"
#include "backends/simd/gemm/epilogue.h"
#include "backends/simd/ops/axes.h"

#include <math.h>

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

static const float *floats_of(const prt_step *step, size_t input)
{
    const prt_tensor *tensor = prt_input(&step->call, input);

    return tensor ? tensor->data : NULL;
}

/* ---- LayerNormalization ---- */

static void normalize_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_layer_normalization_params *params = step->call.params;
    const prt_layer_normalization_geometry *geometry = step->call.geometry;
    const size_t length = geometry->split.length;
    const prt_layer_job job = {
        .target = {(float *)step->call.outputs[0]->data + first * length, (ptrdiff_t)length, end - first, length},
        .source = {floats_of(step, INPUT) + first * length, (ptrdiff_t)length, 1},
        .scale = floats_of(step, SCALE),
        .bias = floats_of(step, BIAS),
        .epsilon = params->epsilon,
        .is_rms = params->is_rms};

    (void)worker;
    prt_statistics_kernels_for(prt_simd_isa(step))->normalize_rows(&job);
}

static prt_status run_layer_normalization(prt_step *step)
{
    const prt_layer_normalization_geometry *geometry = step->call.geometry;

    prt_simd_split(step, geometry->split.outer, 1, prt_tensor_count(step->call.outputs[0]) / 3, normalize_rows, step);
    return PRT_OK;
}

const char *prt_simd_claim_layer_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "layer_normalization", .run = run_layer_normalization};
    const prt_layer_normalization_geometry *geometry = step->call.geometry;

    if (!geometry->per_column || prt_output(&step->call, 1) || prt_output(&step->call, 2))
        return "the simd kernel takes a scale for each column, and gives no statistics";
    claim->kernel = &kernel;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(LAYER_NORMALIZATION, prt_simd_claim_layer_normalization);

/* ---- A centre, a scale and a bias for each channel ---- */

static bool lies_channels_last(const prt_tensor *tensor)
{
    return tensor->shape.rank > 1 && tensor->shape.dims[1] > 1 && tensor->strides[1] == 1;
}

/* A relu or a clip is the only epilogue. */
static const char *claim_by_channel(const prt_step *step, prt_claim *claim)
{
    const prt_epilogue *epilogue = step->call.node->epilogue;
    float low, high;

    if (epilogue && (epilogue->count != 1 || !prt_stage_is_clamp(&epilogue->stages[0], &low, &high)))
        return "the simd kernel takes no epilogue but a clip";
    if (lies_channels_last(step->call.inputs[INPUT]))
        claim->inputs[INPUT].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_simd_refuse_unless_floats(step);
}

/* The job for the whole tensor: a row is a pixel, or else a plane. */
static prt_rescale_job rescaling_of(const prt_step *step, size_t channels, size_t spatial)
{
    const prt_epilogue *epilogue = step->call.node->epilogue;
    const bool per_row = !lies_channels_last(step->call.inputs[INPUT]);
    const size_t columns = per_row ? spatial : channels;
    prt_rescale_job job = {.target = {step->call.outputs[0]->data, (ptrdiff_t)columns,
                                      prt_tensor_count(step->call.outputs[0]) / columns, columns},
                           .source = {floats_of(step, INPUT), (ptrdiff_t)columns, 1},
                           .per_row = per_row,
                           .low = -INFINITY,
                           .high = INFINITY};

    if (epilogue)
        prt_stage_is_clamp(&epilogue->stages[0], &job.low, &job.high);
    return job;
}

static void narrow(prt_rescale_job *job, size_t row, size_t rows, size_t column, size_t columns)
{
    job->target = prt_block_part(job->target, row, rows, column, columns);
    job->source = prt_matrix_from(job->source, row, column);
}

/* ---- BatchNormalization ---- */

static void normalize_batch_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_batch_normalization_params *params = step->call.params;
    const prt_axis_split *split = step->call.geometry;
    const prt_map_kernels *maps = prt_map_kernels_for(prt_simd_isa(step));
    const prt_block scales = {prt_simd_scratch(step, worker), 0, 1, split->length};
    const prt_matrix partial = prt_block_matrix(scales);

    maps->functions[PRT_AFFINE](
        &(prt_map_job){.target = scales, .x = {floats_of(step, VARIANCE), 0, 1}, .alpha = 1, .beta = params->epsilon});
    maps->functions[PRT_SQRT](&(prt_map_job){.target = scales, .x = partial});
    maps->functions[PRT_DIV](&(prt_map_job){.target = scales, .x = {floats_of(step, SCALE), 0, 1}, .y = partial});
    for (size_t count; first < end; first += count) {
        prt_rescale_job job = rescaling_of(step, split->length, split->inner);
        const size_t channel = job.per_row ? first % split->length : 0;

        count = job.per_row ? PRT_MIN(split->length - channel, end - first) : end - first;
        narrow(&job, first, count, 0, job.target.columns);
        job.centres = floats_of(step, MEAN) + channel;
        job.scales = scales.data + channel;
        job.biases = floats_of(step, BIAS) + channel;
        prt_statistics_kernels_for(prt_simd_isa(step))->rescale(&job);
    }
}

static prt_status bind_batch_normalization(prt_step *step)
{
    return prt_simd_reserve(step, ((const prt_axis_split *)step->call.geometry)->length);
}

static prt_status run_batch_normalization(prt_step *step)
{
    const prt_axis_split *split = step->call.geometry;

    prt_simd_split(step, rescaling_of(step, split->length, split->inner).target.rows, 1,
                   prt_tensor_count(step->call.outputs[0]) / 6, normalize_batch_rows, step);
    return PRT_OK;
}

const char *prt_simd_claim_batch_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "batch_normalization", .bind = bind_batch_normalization, .run = run_batch_normalization};
    const prt_batch_normalization_params *params = step->call.params;

    if (params->is_training || params->per_activation)
        return "the simd kernel is for inference, with statistics for each channel";
    claim->kernel = &kernel;
    return claim_by_channel(step, claim);
}

PRT_CLAIM(BATCH_NORMALIZATION, prt_simd_claim_batch_normalization);

/* ---- GroupNormalization and InstanceNormalization ---- */

/* Replaces each channel's figure by the mean over its group. */
static void share_in_groups(float *figures, size_t groups, size_t each)
{
    for (size_t group = 0; group < groups && each > 1; group++, figures += each) {
        double total = 0;

        for (size_t channel = 0; channel < each; channel++)
            total += figures[channel];
        for (size_t channel = 0; channel < each; channel++)
            figures[channel] = (float)(total / (double)each);
    }
}

/* Takes each channel's first value, and its mean distance from that. Leaves the mean of the channel's group, as the
 * nearest float and what that lacks, which matters where a group's values nearly agree. */
static void find_group_means(float *centres, float *rests, size_t groups, size_t each)
{
    for (size_t group = 0; group < groups; group++, centres += each, rests += each) {
        double total = 0;

        for (size_t channel = 0; channel < each; channel++)
            total += (double)centres[channel] + rests[channel];

        const double mean = total / (double)each;
        for (size_t channel = 0; channel < each; channel++) {
            centres[channel] = (float)mean;
            rests[channel] = (float)(mean - centres[channel]);
        }
    }
}

static void normalize_image_groups(const prt_step *step, size_t image, size_t group, size_t groups, float *scratch)
{
    const prt_group_normalization_params *params = step->call.params;
    const prt_group_normalization_geometry *geometry = step->call.geometry;
    const prt_statistics_kernels *kernels = prt_statistics_kernels_for(prt_simd_isa(step));
    const size_t each = geometry->group_channels, channels = geometry->groups * each, count = groups * each;
    float *centres = scratch, *scales = centres + channels, *biases = scales + channels, *rests = biases + channels;
    prt_rescale_job job = rescaling_of(step, channels, geometry->spatial);

    if (job.per_row)
        narrow(&job, image * channels + group * each, count, 0, geometry->spatial);
    else
        narrow(&job, image * geometry->spatial, geometry->spatial, group * each, count);

    void (*const *folds)(const prt_fold_job *) = job.per_row ? kernels->fold_rows : kernels->fold_columns;
    prt_fold_job fold = {job.source.data,
                         job.source.row_stride,
                         job.target.rows,
                         job.target.columns,
                         centres,
                         1 / (float)geometry->spatial,
                         rests};

    for (size_t channel = 0; channel < count; channel++)
        centres[channel] = job.source.data[(ptrdiff_t)channel * (job.per_row ? job.source.row_stride : 1)];
    folds[PRT_FOLD_SUM](&fold);
    find_group_means(centres, rests, groups, each);
    fold.results = scales;
    folds[PRT_FOLD_SQUARES](&fold);
    share_in_groups(scales, groups, each);
    for (size_t channel = 0; channel < count; channel++) {
        const size_t parameter = geometry->per_group ? group + channel / each : group * each + channel;
        const float variance = scales[channel] - rests[channel] * rests[channel];

        scales[channel] = floats_of(step, SCALE)[parameter] / sqrtf(variance + params->epsilon);
        biases[channel] = floats_of(step, BIAS)[parameter] - rests[channel] * scales[channel];
    }
    job.centres = centres;
    job.scales = scales;
    job.biases = biases;
    kernels->rescale(&job);
}

/* Groups are counted over the batch. Planes go a group at a time, which then stays in the cache for all three passes.
 */
static void normalize_groups(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const size_t groups = ((const prt_group_normalization_geometry *)step->call.geometry)->groups;

    for (size_t count; first < end; first += count) {
        count = lies_channels_last(step->call.inputs[INPUT]) ? PRT_MIN(groups - first % groups, end - first) : 1;
        normalize_image_groups(step, first / groups, first % groups, count, prt_simd_scratch(step, worker));
    }
}

static prt_status bind_group_normalization(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = step->call.geometry;

    return prt_simd_reserve(step, 4 * geometry->groups * geometry->group_channels);
}

static prt_status run_group_normalization(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = step->call.geometry;
    const size_t grain =
        lies_channels_last(step->call.inputs[INPUT]) ? prt_divide_up(PRT_MAX_LANES, geometry->group_channels) : 1;

    prt_simd_split(step, geometry->batch * geometry->groups, grain, prt_tensor_count(step->call.outputs[0]) / 3,
                   normalize_groups, step);
    return PRT_OK;
}

const char *prt_simd_claim_group_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "group_normalization", .bind = bind_group_normalization, .run = run_group_normalization};

    claim->kernel = &kernel;
    return claim_by_channel(step, claim);
}

PRT_CLAIM(GROUP_NORMALIZATION, prt_simd_claim_group_normalization);

/* ---- LRN ---- */

static void respond_in_pixels(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_local_response_params *params = step->call.params;
    const size_t channels = ((const prt_axis_split *)step->call.geometry)->length, size = (size_t)params->size;
    const prt_response_job job = {
        .target = {(float *)step->call.outputs[0]->data + first * channels, (ptrdiff_t)channels, end - first, channels},
        .source = {floats_of(step, INPUT) + first * channels, (ptrdiff_t)channels, 1},
        .size = size,
        .before = (size - 1) / 2,
        .bias = params->bias,
        .scale = params->alpha / (float)size,
        .power = -params->beta,
        .squares = prt_simd_scratch(step, worker)};

    prt_statistics_kernels_for(prt_simd_isa(step))->respond(&job);
}

static prt_status bind_local_response(prt_step *step)
{
    return prt_simd_reserve(step, 2 * ((const prt_axis_split *)step->call.geometry)->length + PRT_MAX_LANES);
}

static prt_status run_local_response(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(step->call.geometry), 1, 2 * prt_tensor_count(step->call.outputs[0]),
                   respond_in_pixels, step);
    return PRT_OK;
}

const char *prt_simd_claim_local_response(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "local_response", .bind = bind_local_response, .run = run_local_response};
    const prt_local_response_params *params = step->call.params;

    if (!(params->bias > 0 && params->alpha >= 0 && params->beta > 0) ||
        (size_t)params->size > ((const prt_axis_split *)step->call.geometry)->length)
        return "the simd kernel takes positive coefficients, and a size within the channels";
    claim->kernel = &kernel;
    claim->inputs[INPUT].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(LOCAL_RESPONSE, prt_simd_claim_local_response);

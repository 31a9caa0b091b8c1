/* The normalizations in the forms and types that the float32 micro-kernels leave, as folds and block programs. */
#include "kernels/ops/normalization/normalization.h"

#include <math.h>

#include "backends/simd/blocks/statistics.h"
#include "backends/simd/blocks/widened.h"
#include "backends/simd/layouts.h"
#include "backends/simd/ops/axes.h"
#include "backends/simd/ops/normalization.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/simd/baseline/quantize.h"
#include "kernels/simd/norm.h"
#include "kernels/simd/reduce.h"

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

/* A contiguous tensor with another shape. */
static prt_tensor reshaped(const prt_tensor *tensor, size_t a, size_t b, size_t c, size_t d)
{
    const prt_shape shape = {.rank = 4, .dims = {(int64_t)a, (int64_t)b, (int64_t)c, (int64_t)d}};

    return prt_tensor_wrap(tensor->type, &shape, tensor->data);
}

/* The input in a shape in which each group of elements is all that differ along `axes`. */
static prt_tensor grouped_input(const prt_call *call, uint32_t *axes)
{
    const prt_family family = call->node->op->family;
    const prt_tensor *x = call->inputs[INPUT];

    if (family == PRT_FAMILY_MEAN_VARIANCE) {
        *axes = PRT_GEOMETRY(call, prt_reduce_geometry)->axes;
        return *x;
    }
    if (family == PRT_FAMILY_GROUP_NORMALIZATION) {
        const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_group_normalization_geometry);

        *axes = prt_axis_range(2, 4);
        return reshaped(x, geometry->batch, geometry->groups, geometry->group_channels, geometry->spatial);
    }

    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    if (family == PRT_FAMILY_BATCH_NORMALIZATION) {
        *axes = prt_axis_range(0, 1) | prt_axis_range(2, 4);
        return reshaped(x, split->outer, split->length, split->inner, 1);
    }
    *axes = prt_axis_range(split->axis, split->end);
    return *x;
}

static prt_status bind_normalization(prt_step *step)
{
    uint32_t axes;
    const prt_tensor x = grouped_input(&step->call, &axes);

    return prt_reserve_statistics(step, &x, axes);
}

static prt_statistics statistics_of(const prt_step *step)
{
    uint32_t axes;
    const prt_tensor x = grouped_input(&step->call, &axes);

    return prt_statistics_of(step, &x, axes);
}

/* What a group is multiplied by once its mean is subtracted. It may also store the moments in outputs. */
typedef double factor_function(const prt_call *call, size_t group, prt_moments moments);

/* Leaves the elements less their rounded means in y, and in `residuals` the sums of those. */
static void subtract_means(const prt_step *step, const prt_statistics *parts, const prt_tensor *means,
                           const prt_tensor *residuals)
{
    prt_block_program program;

    prt_fold_axes(step, (prt_fold){.combine = PRT_ADD}, &parts->x, parts->axes, means, parts->spare);
    prt_program_begin(&program, step, means, means);
    prt_program_apply_scalar(&program, PRT_DIV, (double)parts->length);
    prt_program_run(&program);

    prt_program_begin(&program, step, &parts->y, &parts->x);
    prt_program_apply(&program, PRT_SUB, means);
    prt_program_run(&program);
    prt_fold_axes(step, (prt_fold){.combine = PRT_ADD}, &parts->y, parts->axes, residuals, parts->spare);
}

/* Begins a program for y with (x - mean) * factor. What was rounded off a mean is subtracted afterwards, which
 * matters where a group's values nearly agree. */
static void standardize(prt_block_program *program, const prt_step *step, const prt_statistics *parts, bool about_zero,
                        factor_function *factor_of)
{
    const prt_type type = parts->x.type;
    const prt_tensor *centred = about_zero ? &parts->x : &parts->y;
    const prt_tensor means = prt_statistic(parts, 0, type), factors = prt_statistic(parts, 1, type),
                     residuals = prt_statistic(parts, 2, type);

    if (!about_zero)
        subtract_means(step, parts, &means, &residuals);
    prt_fold_axes(step, (prt_fold){.map = PRT_MUL, .combine = PRT_ADD}, centred, parts->axes, &factors, parts->spare);
    for (size_t group = 0; group < parts->count; group++) {
        const double residual = about_zero ? 0 : prt_get_double(&residuals, group) / (double)parts->length;
        const double rounded = about_zero ? 0 : prt_get_double(&means, group),
                     mean = isnan(residual) ? rounded : rounded + residual;
        const double variance = prt_get_double(&factors, group) / (double)parts->length - residual * residual;

        prt_store_double(factors.data, type, group,
                         factor_of(&step->call, group, (prt_moments){mean, variance < 0 ? 0 : variance}));
        prt_store_double(residuals.data, type, group, residual);
    }
    prt_program_begin(program, step, &parts->y, centred);
    if (!about_zero)
        prt_program_apply(program, PRT_SUB, &residuals);
    prt_program_apply(program, PRT_MUL, &factors);
}

/* ---- LayerNormalization and RMSNormalization ---- */

static double layer_factor(const prt_call *call, size_t row, prt_moments moments)
{
    const double inverse = 1 / sqrt(moments.variance + PRT_PARAMS(call, prt_layer_normalization_params)->epsilon);

    if (prt_output(call, 1))
        prt_set_double(call->outputs[1], row, moments.mean);
    if (prt_output(call, 2))
        prt_set_double(call->outputs[2], row, inverse);
    return inverse;
}

static prt_status run_layer(prt_step *step)
{
    const prt_statistics parts = statistics_of(step);
    prt_block_program program;

    standardize(&program, step, &parts, PRT_PARAMS(&step->call, prt_layer_normalization_params)->is_rms, layer_factor);
    prt_program_apply(&program, PRT_MUL, step->call.inputs[SCALE]);
    if (prt_input(&step->call, BIAS))
        prt_program_apply(&program, PRT_ADD, step->call.inputs[BIAS]);
    prt_program_run(&program);
    return PRT_OK;
}

/* ---- GroupNormalization and InstanceNormalization ---- */

static double group_factor(const prt_call *call, size_t group, prt_moments moments)
{
    (void)group;
    return 1 / sqrt(moments.variance + PRT_PARAMS(call, prt_group_normalization_params)->epsilon);
}

static prt_status run_group(prt_step *step)
{
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(&step->call, prt_group_normalization_geometry);
    const size_t each = geometry->per_group ? 1 : geometry->group_channels;
    const prt_tensor scales = reshaped(step->call.inputs[SCALE], 1, geometry->groups, each, 1);
    const prt_tensor biases = reshaped(step->call.inputs[BIAS], 1, geometry->groups, each, 1);
    const prt_statistics parts = statistics_of(step);
    prt_block_program program;

    standardize(&program, step, &parts, false, group_factor);
    prt_program_apply(&program, PRT_MUL, &scales);
    prt_program_apply(&program, PRT_ADD, &biases);
    prt_program_run(&program);
    return PRT_OK;
}

/* ---- BatchNormalization ---- */

/* The mean over a channel's planes of the values less `shift`, or of their squares. */
static double channel_mean(const prt_step *step, size_t channel, prt_reduce_op op, float shift)
{
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const float *x = step->call.inputs[INPUT]->data;
    double total = 0;
    float sum;

    for (size_t plane = channel; plane < split->outer * split->length; plane += split->length) {
        prt_reduce_kernels_for(prt_simd_isa(step))
            ->rows[op](&(prt_reduce_args){.source = x + plane * split->inner,
                                          .rows = 1,
                                          .columns = split->inner,
                                          .shifts = &shift,
                                          .scale = 1,
                                          .results = &sum});
        total += sum;
    }
    return total / (double)(split->outer * split->inner);
}

/* Large planes of float32 go a channel at a time, which then stays in the cache for all three passes. */
static void train_channels(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_call *call = &step->call;
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const float *x = call->inputs[INPUT]->data;
    float *y = call->outputs[0]->data;

    (void)worker;
    for (size_t channel = first; channel < end; channel++) {
        const float sample = isfinite(x[channel * split->inner]) ? x[channel * split->inner] : 0;
        const double mean = sample + channel_mean(step, channel, PRT_REDUCE_OP_SUM, sample);
        const float shift = (float)mean;
        const double residual = mean - shift;
        const double variance = channel_mean(step, channel, PRT_REDUCE_OP_SQUARES, shift) - residual * residual;
        const float scale = (float)prt_batch_factor(call, channel, (prt_moments){mean, variance < 0 ? 0 : variance});
        const float bias = (float)(prt_get_double(call->inputs[BIAS], channel) - residual * scale);
        prt_rescale_args args = {
            .shifts = &shift, .scales = &scale, .biases = &bias, .per_row = true, .low = -INFINITY, .high = INFINITY};

        for (size_t plane = channel; plane < split->outer * split->length; plane += split->length) {
            args.source = (prt_matrix){x + plane * split->inner, 0, 1};
            args.target = prt_contiguous_matrix(y + plane * split->inner, 1, split->inner);
            prt_norm_kernels_for(prt_simd_isa(step))->rescale(&args);
        }
    }
}

static prt_status run_batch(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_statistics parts = statistics_of(step);
    const bool is_training = PRT_PARAMS(call, prt_batch_normalization_params)->is_training;
    const prt_tensor means = reshaped(call->inputs[MEAN], 1, parts.count, 1, 1);
    const prt_tensor biases = reshaped(call->inputs[BIAS], 1, parts.count, 1, 1);
    const prt_tensor factors = prt_statistic(&parts, 1, PRT_FLOAT64);
    prt_block_program program;

    if (is_training && parts.x.type == PRT_FLOAT32 &&
        PRT_GEOMETRY(call, prt_axis_split)->inner * sizeof(float) >= PRT_MIN_SEPARATE_ROW_BYTES) {
        prt_simd_split(step, parts.count, 1, prt_tensor_count(&parts.x) / PRT_NORM_PER_CYCLE, train_channels, step);
        return PRT_OK;
    }
    if (is_training) {
        standardize(&program, step, &parts, false, prt_batch_factor);
    } else {
        for (size_t channel = 0; channel < parts.count; channel++)
            parts.arrays[1][channel] = prt_batch_factor(call, channel, prt_given_moments(call, channel));
        prt_program_begin(&program, step, &parts.y, &parts.x);
        prt_program_append(
            &program,
            &(prt_span_function){.op = prt_rescale_op(prt_simd_isa(step), parts.x.type), .type = parts.x.type},
            &factors, &means, parts.x.type);
    }
    prt_program_apply(&program, PRT_ADD, &biases);
    prt_program_run(&program);
    return PRT_OK;
}

/* ---- MeanVarianceNormalization and LpNormalization ---- */

static double mean_variance_factor(const prt_call *call, size_t group, prt_moments moments)
{
    const prt_mean_variance_params *params = PRT_PARAMS(call, prt_mean_variance_params);

    (void)group;
    return params->divides ? 1 / (sqrt(moments.variance) + params->epsilon) : 1;
}

static prt_status run_mean_variance(prt_step *step)
{
    const prt_statistics parts = statistics_of(step);
    prt_block_program program;

    standardize(&program, step, &parts, false, mean_variance_factor);
    prt_program_run(&program);
    return PRT_OK;
}

/* Whether no sum has overflowed, or is so small that its terms may have vanished. */
static bool are_ordinary(const prt_step *step, void *sums, size_t count)
{
    const prt_tensor all = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){.rank = 1, .dims = {(int64_t)count}}, sums);
    float extreme;
    const prt_tensor result = prt_folded_tensor(&all, 1, PRT_FLOAT32, &extreme);

    prt_fold_axes(step, (prt_fold){.combine = PRT_MINIMUM}, &all, 1, &result, NULL);
    if (!(extreme > 0x1p-80F))
        return false;
    prt_fold_axes(step, (prt_fold){.combine = PRT_MAXIMUM}, &all, 1, &result, NULL);
    return extreme < INFINITY;
}

static prt_status run_lp(prt_step *step)
{
    const bool squares = PRT_PARAMS(&step->call, prt_lp_normalization_params)->p == 2;
    const prt_fold fold = {.map = squares ? PRT_MUL : PRT_ABS, .combine = PRT_ADD};
    const prt_statistics parts = statistics_of(step);
    prt_tensor norms = prt_statistic(&parts, 0, PRT_FLOAT32);
    prt_block_program program;

    if (parts.x.type == PRT_FLOAT32)
        prt_fold_axes(step, fold, &parts.x, parts.axes, &norms, parts.spare);
    if (parts.x.type != PRT_FLOAT32 || !are_ordinary(step, norms.data, parts.count)) {
        norms = prt_statistic(&parts, 0, PRT_FLOAT64);
        prt_fold_axes(step, fold, &parts.x, parts.axes, &norms, parts.spare);
        for (size_t group = 0; group < parts.count; group++)
            if (parts.arrays[0][group] == 0)
                parts.arrays[0][group] = INFINITY;
    }
    if (squares) {
        prt_program_begin(&program, step, &norms, &norms);
        prt_program_apply(&program, PRT_SQRT, NULL);
        prt_program_run(&program);
    }
    prt_program_begin(&program, step, &parts.y, &parts.x);
    prt_program_cast(&program, norms.type);
    prt_program_apply(&program, PRT_DIV, &norms);
    prt_program_run(&program);
    return PRT_OK;
}

/* ---- Claims ---- */

/* `fast` claims the family's float32 kernel, if it has one. */
static const char *claim_with(const prt_step *step, prt_claim *claim, prt_claim_function *fast,
                              const prt_kernel *kernel)
{
    const prt_call *call = &step->call;

    if (prt_has_half_tensors(step))
        return prt_simd_claim_widened(step, claim);

    const char *reason = fast ? fast(step, claim) : "";
    if (!reason || call->node->epilogue)
        return reason;
    if (prt_tensor_count(call->inputs[INPUT]) == 0)
        return "an input is empty";
    if (call->inputs[INPUT]->type != call->outputs[0]->type)
        return "the simd kernel gives the input's type";
    *claim = (prt_claim){.kernel = kernel, .inputs = claim->inputs, .outputs = claim->outputs};
    claim->inputs[INPUT] = claim->outputs[0] = fast ? (prt_layout_request){0} : prt_layout_like(call->inputs[INPUT]);
    return NULL;
}

#define NORMALIZATION(name_, run_)                                         \
    {                                                                      \
        .name = name_ "_blocks", .bind = bind_normalization, .run = (run_) \
    }

const char *prt_simd_claim_any_layer_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = NORMALIZATION("layer_normalization", run_layer);
    const char *reason = claim_with(step, claim, prt_simd_claim_layer_normalization, &kernel);

    /* The parts take any layout. Only the micro-kernel's single pass repays a reorder before it and one after. */
    if (claim->kernel == &kernel && step->node->part_count > 0 && !prt_tensor_is_contiguous(step->call.inputs[INPUT]))
        return "its parts need no reorder";
    return reason;
}

PRT_CLAIM(LAYER_NORMALIZATION, prt_simd_claim_any_layer_normalization);

const char *prt_simd_claim_any_group_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = NORMALIZATION("group_normalization", run_group);

    return claim_with(step, claim, prt_simd_claim_group_normalization, &kernel);
}

PRT_CLAIM(GROUP_NORMALIZATION, prt_simd_claim_any_group_normalization);

const char *prt_simd_claim_any_batch_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = NORMALIZATION("batch_normalization", run_batch);

    return claim_with(step, claim, prt_simd_claim_batch_normalization, &kernel);
}

PRT_CLAIM(BATCH_NORMALIZATION, prt_simd_claim_any_batch_normalization);

const char *prt_simd_claim_mean_variance(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = NORMALIZATION("mean_variance", run_mean_variance);

    return claim_with(step, claim, NULL, &kernel);
}

PRT_CLAIM(MEAN_VARIANCE, prt_simd_claim_mean_variance);

const char *prt_simd_claim_lp_normalization(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = NORMALIZATION("lp_normalization", run_lp);

    return claim_with(step, claim, NULL, &kernel);
}

PRT_CLAIM(LP_NORMALIZATION, prt_simd_claim_lp_normalization);

/* The normalizations in the forms and types that the float32 micro-kernels leave, as folds and block programs. */
#include "kernels/ops/normalization/normalization.h"

#include <math.h>

#include "backends/simd/blocks/statistics.h"
#include "backends/simd/blocks/widened.h"
#include "backends/simd/layouts.h"
#include "backends/simd/ops/axes.h"
#include "backends/simd/ops/normalization.h"
#include "kernels/ops/reduce/reduce.h"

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

/* Leaves the means in the first array, and the elements less their means, as x's type rounds those, in y. */
static void subtract_means(const prt_step *step, const prt_statistics *parts)
{
    const prt_tensor means = prt_statistic(parts, 0, PRT_FLOAT64);
    prt_block_program program;

    prt_fold_axes(step, (prt_fold){.combine = PRT_ADD}, &parts->x, parts->axes, &means, parts->spare);
    for (size_t group = 0; group < parts->count; group++)
        parts->arrays[0][group] /= (double)parts->length;
    prt_program_begin(&program, step, &parts->y, &parts->x);
    prt_program_apply(&program, PRT_SUB, &means);
    prt_program_run(&program);
}

/* Begins a program for y with (x - mean) * factor. What float32 rounds off a mean is subtracted afterwards, which
 * matters where a group's values nearly agree. */
static void standardize(prt_block_program *program, const prt_step *step, const prt_statistics *parts, bool about_zero,
                        factor_function *factor_of)
{
    const prt_type type = parts->x.type;
    const prt_tensor *centred = about_zero ? &parts->x : &parts->y;
    const prt_tensor residuals = prt_statistic(parts, 0, type), factors = prt_statistic(parts, 1, type);

    if (!about_zero)
        subtract_means(step, parts);
    prt_fold_axes(step, (prt_fold){.map = PRT_MUL, .combine = PRT_ADD}, centred, parts->axes, &factors, parts->spare);
    for (size_t group = 0; group < parts->count; group++) {
        const double mean = about_zero ? 0 : parts->arrays[0][group];
        const double residual = type == PRT_FLOAT32 ? mean - (float)mean : 0;
        const double variance = prt_get_double(&factors, group) / (double)parts->length - residual * residual;

        prt_store_double(factors.data, type, group,
                         factor_of(&step->call, group, (prt_moments){mean, variance < 0 ? 0 : variance}));
        prt_store_double(residuals.data, type, group, residual);
    }
    prt_program_begin(program, step, &parts->y, centred);
    if (type == PRT_FLOAT32 && !about_zero)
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

static prt_status run_batch(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_statistics parts = statistics_of(step);
    const prt_tensor means = reshaped(call->inputs[MEAN], 1, parts.count, 1, 1);
    const prt_tensor biases = reshaped(call->inputs[BIAS], 1, parts.count, 1, 1);
    const prt_tensor factors = prt_statistic(&parts, 1, PRT_FLOAT64);
    prt_block_program program;

    if (PRT_PARAMS(call, prt_batch_normalization_params)->is_training) {
        standardize(&program, step, &parts, false, prt_batch_factor);
    } else {
        for (size_t channel = 0; channel < parts.count; channel++)
            parts.arrays[1][channel] = prt_batch_factor(call, channel, prt_given_moments(call, channel));
        prt_program_begin(&program, step, &parts.y, &parts.x);
        prt_program_apply(&program, PRT_SUB, &means);
        prt_program_apply(&program, PRT_MUL, &factors);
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

/* The sums are doubles, so that no square of a float overflows or vanishes. */
static prt_status run_lp(prt_step *step)
{
    const bool squares = PRT_PARAMS(&step->call, prt_lp_normalization_params)->p == 2;
    const prt_statistics parts = statistics_of(step);
    const prt_tensor norms = prt_statistic(&parts, 0, PRT_FLOAT64);
    double *sums = norms.data;
    prt_block_program program;

    prt_fold_axes(step, (prt_fold){.map = squares ? PRT_MUL : PRT_ABS, .combine = PRT_ADD}, &parts.x, parts.axes,
                  &norms, parts.spare);
    for (size_t group = 0; group < parts.count; group++) {
        const double norm = squares ? sqrt(sums[group]) : sums[group];

        sums[group] = norm == 0 ? INFINITY : norm;
    }
    prt_program_begin(&program, step, &parts.y, &parts.x);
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

    return claim_with(step, claim, prt_simd_claim_layer_normalization, &kernel);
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

/* LinearRegressor and LinearClassifier: a score is the product of a sample and a row of coefficients, plus an
 * intercept. The usual forms are lowered to a Gemm, which is several times as fast as the kernels here. */
#include "kernels/ops/lowered/emit.h"
#include "kernels/ops/ml/samples.h"
#include "kernels/ops/ml/scores.h"
#include "kernels/ops/ml/weight_rows.h"

typedef struct linear_params {
    prt_weight_rows coefficients;
    prt_floats intercepts; /* one for each row, or none */
    prt_post_transform transform;
    prt_tensor labels;
} linear_params;

static void compute_scores(const prt_sample_block *block, size_t sample, double *scores)
{
    const linear_params *params = PRT_PARAMS(block->call, linear_params);

    prt_multiply_rows(&params->coefficients, block->values + sample * block->features, scores);
    for (size_t i = 0; i < params->intercepts.count; i++)
        scores[i] += params->intercepts.items[i];
}

/* ---- Lowering ---- */

static prt_status parse_samples(prt_parse *parse)
{
    *(int64_t *)parse->params = prt_attribute_int(parse, "features", 0);
    return PRT_OK;
}

static prt_status infer_sample_matrix(prt_call *call)
{
    const prt_samples_geometry *geometry = PRT_GEOMETRY(call, prt_samples_geometry);
    const int64_t features = *PRT_PARAMS(call, int64_t);

    PRT_TRY(prt_infer_samples(call));
    PRT_TRY(prt_expect_features(call, (size_t)features));
    return prt_set_output(call, 0, call->inputs[0]->type, &(prt_shape){2, {(int64_t)geometry->samples, features}});
}

static bool view_sample_matrix(const prt_call *call, size_t output, prt_view *view)
{
    const prt_tensor *x = call->inputs[0];

    (void)output;
    view->strides[1] = x->strides[x->shape.rank - 1];
    view->strides[0] = x->shape.rank == 2 ? x->strides[0] : view->strides[1] * x->shape.dims[0];
    return true;
}

/* Checks X as the file's operator does, and shows it as [samples, features]. */
PRT_OPERATOR(internal, SampleMatrix, .since = 1, .flags = PRT_EXACT | PRT_KEEPS_ORDER, .types = PRT_FEATURE_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(int64_t),
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_samples, .infer = infer_sample_matrix,
             .view = view_sample_matrix, .run = prt_run_views);

static prt_value_id emit_constant(prt_lowering *lowering, prt_tensor tensor)
{
    prt_parse *parse = &lowering->parse;
    prt_value_id id = PRT_NO_VALUE;

    if (parse->status != PRT_OK)
        return id;

    prt_tensor *kept = prt_region_allocate(parse->region, 1, sizeof *kept);
    parse->status =
        kept ? prt_tensor_clone(&tensor, parse->region, kept, parse->error) : prt_out_of_memory(parse->error);
    if (parse->status != PRT_OK)
        return id;
    kept->constness = PRT_CONSTANT;
    parse->status = lowering->add_value(lowering->builder, parse->node->name, kept, &id);
    return id;
}

/* Emits the scores, and returns them before their transform. `output` may be PRT_NO_VALUE. */
static prt_value_id emit_scores(prt_lowering *lowering, const linear_params *params, prt_value_id output)
{
    const int64_t rows = (int64_t)params->coefficients.count, features = (int64_t)params->coefficients.length;
    const prt_floats coefficients = prt_attribute_floats(&lowering->parse, "coefficients");
    const prt_value_id weights = emit_constant(
        lowering, prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){2, {rows, features}}, (void *)coefficients.items));
    const prt_value_id samples = prt_emit_value(lowering);
    const bool has_transform = params->transform != PRT_POST_NONE;
    prt_value_id bias = PRT_NO_VALUE;

    if (params->intercepts.count > 0)
        bias = emit_constant(lowering,
                             prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){1, {rows}}, (void *)params->intercepts.items));
    prt_set_int(lowering, "features", features);
    prt_emit_node(lowering, PRT_DOMAIN_internal, "SampleMatrix", PRT_VALUES(prt_lowered_input(lowering, 0)),
                  PRT_VALUES(samples));
    prt_set_int(lowering, "to", PRT_FLOAT32);

    const prt_value_id floats = PRT_EMIT(lowering, "Cast", samples);
    prt_set_int(lowering, "transB", 1);

    const prt_value_id scores =
        PRT_EMIT_INTO(lowering, has_transform ? PRT_NO_VALUE : output, "Gemm", floats, weights, bias);
    if (has_transform && output != PRT_NO_VALUE)
        PRT_EMIT_INTO(lowering, output, params->transform == PRT_POST_SOFTMAX ? "Softmax" : "Sigmoid", scores);
    return scores;
}

static void emit_classifier(prt_lowering *lowering, const linear_params *params)
{
    const prt_value_id labels = emit_constant(lowering, params->labels);
    const prt_value_id scores = emit_scores(lowering, params, prt_lowered_output(lowering, 1));

    prt_set_int(lowering, "axis", 1);
    prt_set_int(lowering, "keepdims", 0);

    const prt_value_id winners = PRT_EMIT(lowering, "ArgMax", scores);
    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 0), "Gather", labels, winners);
}

/* A node stays if no standard operator has its transform, or if it is a classifier with one row for two classes. */
static prt_status lower_linear(prt_lowering *lowering)
{
    prt_parse *parse = &lowering->parse;
    prt_region *lasting = parse->region, scratch = {.allocator = lasting->allocator};
    const bool is_classifier = parse->node->op->max_outputs == 2;
    linear_params params = {0};

    parse->params = &params;
    parse->region = &scratch;

    const prt_status status = parse->node->op->parse(parse);
    parse->params = NULL;
    parse->region = lasting;
    if (status == PRT_OK && params.transform != PRT_POST_PROBIT && params.transform != PRT_POST_SOFTMAX_ZERO) {
        if (!is_classifier)
            emit_scores(lowering, &params, prt_lowered_output(lowering, 0));
        else if (params.coefficients.count > 1)
            emit_classifier(lowering, &params);
    }
    prt_region_release(&scratch);
    return status;
}

/* ---- LinearRegressor ---- */

static prt_status parse_regressor(prt_parse *parse)
{
    linear_params *params = parse->params;
    const int64_t targets = prt_attribute_int(parse, "targets", 1);

    if (targets < 1 || targets > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "targets must be positive, and below 2^31");
    params->intercepts = prt_attribute_floats(parse, "intercepts");
    params->transform = prt_effective_transform(prt_parse_post_transform(parse), (size_t)targets);
    if (params->intercepts.count > 0 && params->intercepts.count != (size_t)targets)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu intercepts, but %zu targets",
                        params->intercepts.count, (size_t)targets);
    return prt_parse_weight_rows(parse, "coefficients", (size_t)targets, &params->coefficients);
}

static prt_status infer_regressor(prt_call *call)
{
    const prt_weight_rows *coefficients = &PRT_PARAMS(call, linear_params)->coefficients;

    PRT_TRY(prt_infer_samples(call));
    PRT_TRY(prt_expect_features(call, coefficients->length));
    return prt_set_regressor_output(call, PRT_FLOAT32, coefficients->count);
}

static void regress(const prt_sample_block *block)
{
    for (size_t sample = 0; sample < block->count; sample++) {
        double *scores = block->scores + sample * block->columns;

        compute_scores(block, sample, scores);
        prt_transform_scores(PRT_PARAMS(block->call, linear_params)->transform, scores, block->columns);
    }
}

static prt_status run_regressor(prt_call *call)
{
    return prt_score_samples(call, &(prt_scorer){.score = regress});
}

PRT_OPERATOR(ml, LinearRegressor, .since = 1, .types = PRT_FEATURE_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(linear_params), .geometry_size = sizeof(prt_samples_geometry), .lower = lower_linear,
             .parse = parse_regressor, .infer = infer_regressor, .run = run_regressor,
             .reduction_length = prt_feature_count);

/* ---- LinearClassifier. It has a row for each class, or one row for the second of two classes. ---- */

static prt_status parse_classifier(prt_parse *parse)
{
    linear_params *params = parse->params;

    prt_has_attribute(parse, "multi_class");
    params->intercepts = prt_attribute_floats(parse, "intercepts");
    params->transform = prt_parse_post_transform(parse);
    PRT_TRY(prt_parse_class_labels(parse, "classlabels_ints", &params->labels));

    const size_t classes = prt_tensor_count(&params->labels);
    const size_t rows = params->intercepts.count > 0 ? params->intercepts.count : classes;
    if (classes != PRT_MAX(rows, 2))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu class labels, but its scores need %zu", classes,
                        PRT_MAX(rows, 2));
    return prt_parse_weight_rows(parse, "coefficients", rows, &params->coefficients);
}

static prt_status infer_classifier(prt_call *call)
{
    const linear_params *params = PRT_PARAMS(call, linear_params);

    PRT_TRY(prt_infer_samples(call));
    PRT_TRY(prt_expect_features(call, params->coefficients.length));
    return prt_set_classifier_outputs(call, &params->labels, prt_tensor_count(&params->labels));
}

static void classify(const prt_sample_block *block)
{
    const linear_params *params = PRT_PARAMS(block->call, linear_params);

    for (size_t sample = 0; sample < block->count; sample++) {
        double *scores = block->scores + sample * block->columns;

        compute_scores(block, sample, scores);
        if (params->coefficients.count == 1) {
            prt_write_label(block, sample, &params->labels, scores[0] > 0);
            prt_write_binary_scores(params->transform, scores[0], true, scores);
        } else {
            prt_write_label(block, sample, &params->labels, prt_best_score(scores, block->columns));
            prt_transform_scores(params->transform, scores, block->columns);
        }
    }
}

static prt_status run_classifier(prt_call *call)
{
    return prt_score_samples(call, &(prt_scorer){.score = classify});
}

PRT_OPERATOR(ml, LinearClassifier, .since = 1, .flags = PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .max_outputs = 2, .params_size = sizeof(linear_params),
             .geometry_size = sizeof(prt_samples_geometry), .lower = lower_linear, .parse = parse_classifier,
             .infer = infer_classifier, .run = run_classifier, .reduction_length = prt_feature_count);

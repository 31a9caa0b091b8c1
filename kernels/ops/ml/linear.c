/* LinearRegressor and LinearClassifier: a score is the product of a sample and a row of coefficients, plus an
 * intercept. */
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
             .params_size = sizeof(linear_params), .geometry_size = sizeof(prt_samples_geometry),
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
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_classifier, .infer = infer_classifier,
             .run = run_classifier, .reduction_length = prt_feature_count);

/* SVMRegressor and SVMClassifier, whose attributes are those of a LIBSVM model. A node without support vectors is a
 * linear model, and its coefficients multiply the features. */
#include <math.h>
#include <string.h>

#include "kernels/ops/ml/pairwise_coupling.h"
#include "kernels/ops/ml/samples.h"
#include "kernels/ops/ml/scores.h"
#include "kernels/ops/ml/weight_rows.h"

enum { MAX_CLASSES = 16384 }; /* so that the bytes of a table of all pairs can be counted in 32 bits */

typedef enum svm_kernel { LINEAR, POLYNOMIAL, RBF, SIGMOID } svm_kernel;

typedef struct svm_params {
    svm_kernel kernel;
    double gamma, coef0, degree;
    prt_weight_rows vectors, coefficients;
    prt_floats rho;
    prt_post_transform transform;
    bool is_one_class;

    prt_tensor labels;
    size_t classes, pairs;
    prt_ints class_sizes; /* the vectors are grouped by class */
    prt_floats prob_a, prob_b;
    bool has_negative_coefficient;
} svm_params;

static prt_status expect_length(prt_parse *parse, const char *name, size_t length, size_t needed)
{
    if (length == needed)
        return PRT_OK;
    return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %zu values, but %zu are needed", name, length, needed);
}

static prt_status parse_kernel(prt_parse *parse, svm_params *svm)
{
    static const char *const kernels[] = {"LINEAR", "POLY", "RBF", "SIGMOID", NULL};
    const prt_floats settings = prt_attribute_floats(parse, "kernel_params");

    svm->kernel = (svm_kernel)prt_attribute_choice(parse, "kernel_type", kernels, LINEAR);
    if (settings.count == 0)
        return PRT_OK;
    PRT_TRY(expect_length(parse, "kernel_params", settings.count, 3));
    svm->gamma = settings.items[0];
    svm->coef0 = settings.items[1];
    svm->degree = settings.items[2];
    return PRT_OK;
}

/* The coefficients have `rows` rows, each with a value for every support vector, if there are any. */
static prt_status parse_machine(prt_parse *parse, svm_params *svm, size_t vector_count, size_t rows)
{
    svm->rho = prt_attribute_floats(parse, "rho");
    svm->transform = prt_parse_post_transform(parse);
    prt_has_attribute(parse, "support_vectors");
    if (svm->rho.count == 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "rho must hold at least one value");
    PRT_TRY(parse_kernel(parse, svm));
    PRT_TRY(prt_parse_weight_rows(parse, "coefficients", rows, &svm->coefficients));
    if (vector_count == 0)
        return PRT_OK;
    PRT_TRY(expect_length(parse, "each row of coefficients", svm->coefficients.length, vector_count));
    return prt_parse_weight_rows(parse, "support_vectors", vector_count, &svm->vectors);
}

static prt_status infer_samples(prt_call *call)
{
    const svm_params *svm = PRT_PARAMS(call, svm_params);

    PRT_TRY(prt_infer_samples(call));
    return prt_expect_features(call, svm->vectors.count > 0 ? svm->vectors.length : svm->coefficients.length);
}

static size_t svm_reduction_length(const prt_call *call)
{
    return prt_feature_count(call) * PRT_MAX(PRT_PARAMS(call, svm_params)->vectors.count, 1);
}

/* The degree is nearly always 2 or 3, for which pow would take most of the time. */
static double power(double base, double degree)
{
    if (degree == 2)
        return base * base;
    return degree == 3 ? base * base * base : pow(base, degree);
}

/* The kernel of the sample and each support vector. */
static void apply_kernel(const svm_params *svm, const double *sample, double *values)
{
    if (svm->kernel == RBF)
        prt_squared_distances(&svm->vectors, sample, values);
    else
        prt_multiply_rows(&svm->vectors, sample, values);
    for (size_t i = 0; i < svm->vectors.count && svm->kernel != LINEAR; i++) {
        if (svm->kernel == RBF)
            values[i] = exp(-svm->gamma * values[i]);
        else if (svm->kernel == SIGMOID)
            values[i] = tanh(svm->gamma * values[i] + svm->coef0);
        else
            values[i] = power(svm->gamma * values[i] + svm->coef0, svm->degree);
    }
}

/* ---- SVMRegressor. As in ONNX Runtime, it applies no post-transform. ---- */

static prt_status parse_regressor(prt_parse *parse)
{
    svm_params *svm = parse->params;
    const int64_t vector_count = prt_attribute_int(parse, "n_supports", 0);

    if (vector_count < 0 || vector_count > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "n_supports must be 0 or more, and below 2^31");
    svm->is_one_class = prt_attribute_int(parse, "one_class", 0) != 0;
    return parse_machine(parse, svm, (size_t)vector_count, 1);
}

static prt_status infer_regressor(prt_call *call)
{
    PRT_TRY(infer_samples(call));
    return prt_set_regressor_output(call, PRT_FLOAT32, 1);
}

static void regress(const prt_sample_block *block)
{
    const svm_params *svm = PRT_PARAMS(block->call, svm_params);

    for (size_t sample = 0; sample < block->count; sample++) {
        const double *terms = block->values + sample * block->features;

        if (svm->vectors.count > 0) {
            apply_kernel(svm, terms, block->workspace);
            terms = block->workspace;
        }

        const double score =
            prt_dot_product(svm->coefficients.values, terms, svm->coefficients.length) + svm->rho.items[0];
        const double side = score > 0 ? 1 : -1;
        block->scores[sample] = svm->is_one_class ? side : score;
    }
}

static prt_status run_regressor(prt_call *call)
{
    const size_t vector_count = PRT_PARAMS(call, svm_params)->vectors.count;

    return prt_score_samples(call, &(prt_scorer){.score = regress, .block_bytes = vector_count * sizeof(double)});
}

PRT_OPERATOR(ml, SVMRegressor, .since = 1, .flags = PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(svm_params), .geometry_size = sizeof(prt_samples_geometry),
             .parse = parse_regressor, .infer = infer_regressor, .run = run_regressor,
             .reduction_length = svm_reduction_length);

/* ---- SVMClassifier. Each pair of classes has a decision value, which is a vote for the first if positive. ---- */

static prt_status count_vectors(prt_parse *parse, prt_ints class_sizes, size_t *count)
{
    for (size_t i = 0; i < class_sizes.count; i++) {
        if (class_sizes.items[i] < 0 || class_sizes.items[i] > INT32_MAX - (int64_t)*count)
            return prt_fail(parse->error, PRT_INVALID_MODEL,
                            "vectors_per_class must hold counts of 0 or more, whose sum is below 2^31");
        *count += (size_t)class_sizes.items[i];
    }
    return PRT_OK;
}

static prt_status parse_pairs(prt_parse *parse, svm_params *svm, size_t vector_count)
{
    if (svm->classes < 2 || svm->classes > MAX_CLASSES)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu class labels, but needs 2 to %d", svm->classes,
                        MAX_CLASSES);
    svm->pairs = svm->classes * (svm->classes - 1) / 2;
    PRT_TRY(expect_length(parse, "vectors_per_class", svm->class_sizes.count, svm->classes));
    PRT_TRY(parse_machine(parse, svm, vector_count, svm->classes - 1));
    if (svm->prob_a.count > 0)
        PRT_TRY(expect_length(parse, "prob_a", svm->prob_a.count, svm->pairs));
    return expect_length(parse, "rho", svm->rho.count, svm->pairs);
}

static prt_status parse_classifier(prt_parse *parse)
{
    svm_params *svm = parse->params;
    size_t vector_count = 0;

    PRT_TRY(prt_parse_class_labels(parse, "classlabels_ints", &svm->labels));
    svm->classes = prt_tensor_count(&svm->labels);
    svm->class_sizes = prt_attribute_ints(parse, "vectors_per_class");
    svm->prob_a = prt_attribute_floats(parse, "prob_a");
    svm->prob_b = prt_attribute_floats(parse, "prob_b");
    PRT_TRY(expect_length(parse, "prob_b", svm->prob_b.count, svm->prob_a.count));
    PRT_TRY(count_vectors(parse, svm->class_sizes, &vector_count));
    if (vector_count > 0)
        return parse_pairs(parse, svm, vector_count);

    PRT_TRY(parse_machine(parse, svm, 0, svm->classes));
    svm->transform = prt_effective_transform(svm->transform, svm->classes);
    for (size_t i = 0; i < svm->classes * svm->coefficients.length; i++)
        svm->has_negative_coefficient |= svm->coefficients.values[i] < 0;
    return PRT_OK;
}

static prt_status infer_classifier(prt_call *call)
{
    const svm_params *svm = PRT_PARAMS(call, svm_params);
    const bool scores_pairs = svm->pairs > 1 && svm->prob_a.count == 0;

    PRT_TRY(infer_samples(call));
    return prt_set_classifier_outputs(call, &svm->labels, scores_pairs ? svm->pairs : svm->classes);
}

static void classify_linearly(const prt_sample_block *block)
{
    const svm_params *svm = PRT_PARAMS(block->call, svm_params);

    for (size_t sample = 0; sample < block->count; sample++) {
        double *scores = block->scores + sample * block->columns;

        prt_multiply_rows(&svm->coefficients, block->values + sample * block->features, scores);
        for (size_t i = 0; i < svm->classes; i++)
            scores[i] += svm->rho.items[0];

        /* ONNX Runtime takes a high score of either of two classes as a decision for the second. */
        const size_t best = prt_best_score(scores, svm->classes);
        const bool is_high = svm->has_negative_coefficient ? scores[best] > 0 : scores[best] >= 0.5;
        prt_write_label(block, sample, &svm->labels, svm->classes == 2 && svm->prob_a.count == 0 && is_high ? 1 : best);
        prt_transform_scores(svm->transform, scores, svm->classes);
    }
}

/* A vector has a coefficient against each class but its own, so the rows for later classes move up by one. */
static void decide_pairs(const svm_params *svm, const double *kernels, double *decisions, double *votes)
{
    const double *coefficients = svm->coefficients.values;
    const size_t row_length = svm->coefficients.length;
    size_t pair = 0;

    memset(votes, 0, svm->classes * sizeof *votes);
    for (size_t i = 0, first_i = 0; i < svm->classes; i++) {
        const size_t size_i = (size_t)svm->class_sizes.items[i];

        for (size_t j = i + 1, first_j = first_i + size_i; j < svm->classes; j++, pair++) {
            const size_t size_j = (size_t)svm->class_sizes.items[j];

            decisions[pair] =
                prt_dot_product(coefficients + (j - 1) * row_length + first_i, kernels + first_i, size_i) +
                prt_dot_product(coefficients + i * row_length + first_j, kernels + first_j, size_j) +
                svm->rho.items[pair];
            votes[decisions[pair] > 0 ? i : j]++;
            first_j += size_j;
        }
        first_i += size_i;
    }
}

/* Platt scaling, in place. The results keep clear of 0 and 1, and a NaN stays one. */
static void calibrate_pairs(const svm_params *svm, double *decisions)
{
    const double lowest = 1e-7, highest = 1 - lowest;

    for (size_t pair = 0; pair < svm->pairs; pair++) {
        const double probability = prt_logistic(-(decisions[pair] * svm->prob_a.items[pair] + svm->prob_b.items[pair]));

        decisions[pair] = isnan(probability) ? probability : fmin(fmax(probability, lowest), highest);
    }
}

/* The votes choose the label even where there are probabilities, which may favour another class. */
static void classify_by_pairs(const prt_sample_block *block)
{
    const svm_params *svm = PRT_PARAMS(block->call, svm_params);
    double *kernels = block->workspace, *decisions = kernels + svm->vectors.count;
    double *votes = decisions + svm->pairs, *coupling = votes + svm->classes;

    for (size_t sample = 0; sample < block->count; sample++) {
        double *scores = block->scores + sample * block->columns;

        apply_kernel(svm, block->values + sample * block->features, kernels);
        decide_pairs(svm, kernels, decisions, votes);
        prt_write_label(block, sample, &svm->labels, prt_best_score(votes, svm->classes));
        if (svm->prob_a.count > 0) {
            calibrate_pairs(svm, decisions);
            prt_couple_pairs(decisions, svm->classes, coupling, scores);
            prt_transform_scores(svm->transform, scores, svm->classes);
        } else if (svm->pairs > 1) {
            memcpy(scores, decisions, svm->pairs * sizeof *scores);
            prt_transform_scores(svm->transform, scores, svm->pairs);
        } else {
            prt_write_binary_scores(svm->transform, decisions[0], svm->transform != PRT_POST_NONE, scores);
        }
    }
}

static prt_status run_classifier(prt_call *call)
{
    const svm_params *svm = PRT_PARAMS(call, svm_params);

    if (svm->vectors.count == 0)
        return prt_score_samples(call, &(prt_scorer){.score = classify_linearly});

    const size_t coupling = svm->prob_a.count > 0 ? svm->classes * (svm->classes + 1) : 0;
    const size_t doubles = svm->vectors.count + svm->pairs + svm->classes + coupling;
    return prt_score_samples(call, &(prt_scorer){.score = classify_by_pairs, .block_bytes = doubles * sizeof(double)});
}

PRT_OPERATOR(ml, SVMClassifier, .since = 1, .flags = PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .max_outputs = 2, .params_size = sizeof(svm_params),
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_classifier, .infer = infer_classifier,
             .run = run_classifier, .reduction_length = svm_reduction_length);

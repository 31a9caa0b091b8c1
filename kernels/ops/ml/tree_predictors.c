/* TreeEnsembleRegressor and TreeEnsembleClassifier. The specification leaves classifiers of two classes open, so those
 * follow ONNX Runtime, for which the converters write. */
#include "kernels/ops/ml/scores.h"
#include "kernels/ops/ml/tree_tables.h"

typedef struct tree_params {
    prt_forest forest;
    prt_tensor base_values; /* for the first so many targets */
    size_t base_count;
    prt_post_transform transform;

    prt_tensor labels;
    bool votes_for_one_class; /* of two */
    bool votes_probabilities; /* for that one class: no weight is negative */
} tree_params;

static prt_status parse_base_values(prt_parse *parse, tree_params *params, size_t fewest)
{
    const size_t targets = params->forest.target_count;

    PRT_TRY(prt_parse_reals(parse, "base_values", &params->base_values));
    params->base_count = prt_tensor_count(&params->base_values);
    if (params->base_count > targets || (params->base_count > 0 && params->base_count < fewest))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "base_values holds %zu values, but there are %zu scores",
                        params->base_count, targets);
    return PRT_OK;
}

/* Unless the input is float64, sums are rounded to float32 as they grow. Labels depend on that: five votes of 0.1 are a
 * tie in float32, but exceed a half if they are added exactly. */
static bool sums_in_float32(const prt_call *call)
{
    return call->inputs[0]->type != PRT_FLOAT64;
}

static double plus_base(const prt_sample_block *block, double score, size_t target)
{
    const tree_params *params = PRT_PARAMS(block->call, tree_params);

    if (target >= params->base_count)
        return score;

    const double sum = score + prt_get_double(&params->base_values, target);
    return sums_in_float32(block->call) ? (float)sum : sum;
}

static prt_status score_with_trees(prt_call *call, void (*score)(const prt_sample_block *block))
{
    const size_t targets = PRT_PARAMS(call, prt_forest)->target_count;

    return prt_score_samples(call, &(prt_scorer){.score = score,
                                                 .keeps_doubles = !sums_in_float32(call),
                                                 .bytes_per_sample = targets * sizeof(bool)});
}

/* ---- TreeEnsembleRegressor ---- */

static prt_status parse_regressor(prt_parse *parse)
{
    static const char *const aggregates[] = {"AVERAGE", "SUM", "MIN", "MAX", NULL};
    tree_params *params = parse->params;
    prt_forest *forest = &params->forest;
    const int64_t targets = prt_attribute_int(parse, "n_targets", 1);

    PRT_TRY(prt_expect_id(parse, "n_targets", targets, INT32_MAX));
    forest->target_count = (size_t)targets;
    forest->aggregate = (prt_aggregate)prt_attribute_choice(parse, "aggregate_function", aggregates, PRT_AGGREGATE_SUM);
    params->transform = prt_effective_transform(prt_parse_post_transform(parse), forest->target_count);
    PRT_TRY(parse_base_values(parse, params, forest->target_count));
    return prt_parse_tree_tables(parse, "target", forest, NULL);
}

static prt_status infer_regressor(prt_call *call)
{
    PRT_TRY(prt_infer_forest_samples(call));
    return prt_set_regressor_output(call, PRT_FLOAT32, PRT_PARAMS(call, prt_forest)->target_count);
}

/* As in ONNX Runtime, one of several targets gets its base value only along with a vote. */
static void regress(const prt_sample_block *block)
{
    const bool *has_vote = prt_count_votes(block, sums_in_float32(block->call));

    for (size_t sample = 0; sample < block->count; sample++) {
        double *scores = block->scores + sample * block->columns;

        for (size_t target = 0; target < block->columns; target++)
            if (block->columns == 1 || has_vote[sample * block->columns + target])
                scores[target] = plus_base(block, scores[target], target);
        prt_transform_scores(PRT_PARAMS(block->call, tree_params)->transform, scores, block->columns);
    }
}

static prt_status run_regressor(prt_call *call)
{
    return score_with_trees(call, regress);
}

PRT_OPERATOR(ml, TreeEnsembleRegressor, .since = 1, .flags = PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(tree_params),
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_regressor, .infer = infer_regressor,
             .run = run_regressor, .reduction_length = prt_forest_reduction_length);

/* ---- TreeEnsembleClassifier ---- */

static prt_status parse_classifier(prt_parse *parse)
{
    tree_params *params = parse->params;
    prt_forest *forest = &params->forest;
    size_t vote_count = 0;
    bool has_negative_weight = false;

    PRT_TRY(prt_parse_class_labels(parse, "classlabels_int64s", &params->labels));
    forest->target_count = prt_tensor_count(&params->labels);
    forest->aggregate = PRT_AGGREGATE_SUM;
    params->transform = prt_effective_transform(prt_parse_post_transform(parse), forest->target_count);
    PRT_TRY(parse_base_values(parse, params, 1));
    PRT_TRY(prt_parse_tree_tables(parse, "class", forest, &vote_count));

    params->votes_for_one_class = forest->target_count == 2;
    for (size_t i = 0; i < vote_count; i++) {
        params->votes_for_one_class &= forest->votes[i].target == forest->votes[0].target;
        has_negative_weight |= forest->votes[i].weight < 0;
    }
    params->votes_probabilities = params->votes_for_one_class && !has_negative_weight;
    return PRT_OK;
}

static prt_status infer_classifier(prt_call *call)
{
    const tree_params *params = PRT_PARAMS(call, tree_params);

    PRT_TRY(prt_infer_forest_samples(call));
    return prt_set_classifier_outputs(call, &params->labels, params->forest.target_count);
}

/* A class with neither a vote nor a base value cannot win, even against negative scores. */
static void choose_among_many(const prt_sample_block *block, size_t sample, double *scores, const bool *has_vote)
{
    const tree_params *params = PRT_PARAMS(block->call, tree_params);
    size_t winner = 0;
    bool has_winner = false;

    for (size_t i = 0; i < block->columns; i++) {
        scores[i] = plus_base(block, scores[i], i);
        if ((has_vote[i] || i < params->base_count) && (!has_winner || scores[i] > scores[winner])) {
            winner = i;
            has_winner = true;
        }
    }
    prt_write_label(block, sample, &params->labels, winner);
    prt_transform_scores(params->transform, scores, block->columns);
}

/* One score decides: the second class's if that has a vote, and otherwise the first's, which then speaks for the
 * second class. A class without a vote keeps the score 0. */
static void choose_between_two(const prt_sample_block *block, size_t sample, double *scores, const bool *has_vote)
{
    const tree_params *params = PRT_PARAMS(block->call, tree_params);
    const bool has_two_bases = params->base_count == 2;

    if (has_two_bases && has_vote[1]) {
        scores[1] = plus_base(block, scores[0], 1);
        scores[0] = has_vote[0] ? -scores[1] : 0;
    } else if (has_vote[0]) {
        scores[0] = plus_base(block, scores[0], 0);
    }

    const double deciding = has_vote[1] ? scores[1] : scores[0];
    const bool is_second = deciding > (params->votes_probabilities ? 0.5 : 0);

    /* Where both classes get votes, ONNX Runtime gives 0 or 1 in place of an integer label. */
    if (params->votes_for_one_class || params->labels.type == PRT_STRING)
        prt_write_label(block, sample, &params->labels, is_second);
    else
        prt_set_integer(block->call->outputs[0], block->first + sample, is_second);

    if (has_two_bases || has_vote[1])
        prt_transform_scores(params->transform, scores, 2);
    else
        prt_write_binary_scores(params->transform, scores[0], params->votes_probabilities, scores);
}

static void classify(const prt_sample_block *block)
{
    const bool *has_vote = prt_count_votes(block, sums_in_float32(block->call));

    for (size_t sample = 0; sample < block->count; sample++) {
        const size_t row = sample * block->columns;

        if (block->columns == 2)
            choose_between_two(block, sample, block->scores + row, has_vote + row);
        else
            choose_among_many(block, sample, block->scores + row, has_vote + row);
    }
}

static prt_status run_classifier(prt_call *call)
{
    return score_with_trees(call, classify);
}

PRT_OPERATOR(ml, TreeEnsembleClassifier, .since = 1, .flags = PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES,
             .min_inputs = 1, .max_inputs = 1, .max_outputs = 2, .params_size = sizeof(tree_params),
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_classifier, .infer = infer_classifier,
             .run = run_classifier, .reduction_length = prt_forest_reduction_length);

/* TreeEnsemble, whose attributes list branches and leaves apart, and refer to them by position. */
#include <math.h>

#include "kernels/ops/common/dictionary.h"
#include "kernels/ops/ml/forest.h"
#include "kernels/ops/ml/scores.h"

typedef struct ensemble {
    prt_forest forest;
    prt_post_transform transform;
} ensemble;

/* Reads numbers, one for each node. */
static prt_status parse_column(prt_parse *parse, const char *name, prt_attribute_type type, prt_tensor *column)
{
    const prt_forest *forest = parse->params;

    *column = prt_attribute_as_tensor(parse, name, type);
    if (!prt_type_in(column->type, PRT_NUMERIC_TYPES) || prt_tensor_count(column) != forest->branch_count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s must hold a number for each of %zu nodes", name,
                        forest->branch_count);
    return PRT_OK;
}

static prt_status parse_links(prt_parse *parse, bool outcome, const char *ids_name, const char *leaves_name,
                              size_t leaf_count)
{
    const prt_forest *forest = parse->params;
    prt_tensor ids, leaves;

    PRT_TRY(parse_column(parse, ids_name, PRT_ATTRIBUTE_INTS, &ids));
    PRT_TRY(parse_column(parse, leaves_name, PRT_ATTRIBUTE_INTS, &leaves));
    for (size_t i = 0; i < forest->branch_count; i++) {
        const bool is_leaf = prt_get_integer(&leaves, i) != 0;
        const int64_t id = prt_get_integer(&ids, i);

        PRT_TRY(prt_expect_id(parse, ids_name, id, is_leaf ? leaf_count : forest->branch_count));
        forest->branches[i].next[outcome] = (is_leaf ? PRT_LEAF : 0) + (prt_tree_link)id;
    }
    return PRT_OK;
}

/* Each set of members ends with a NaN. */
static void assign_members(const prt_forest *forest)
{
    const size_t count = prt_tensor_count(&forest->members);
    uint32_t next = 0;

    for (prt_branch *branch = forest->branches; branch < forest->branches + forest->branch_count; branch++) {
        if (!branch->tests_membership)
            continue;
        branch->members.first = next;
        branch->members.count = 0;
        while (next < count && !isnan(prt_get_double(&forest->members, next++)))
            branch->members.count++;
    }
}

static prt_status parse_tests(prt_parse *parse, prt_forest *forest, prt_ints features)
{
    prt_tensor modes, splits, missing = {0};

    PRT_TRY(parse_column(parse, "nodes_modes", PRT_ATTRIBUTE_TENSOR, &modes));
    PRT_TRY(parse_column(parse, "nodes_splits", PRT_ATTRIBUTE_TENSOR, &splits));
    if (prt_has_attribute(parse, "nodes_missing_value_tracks_true"))
        PRT_TRY(parse_column(parse, "nodes_missing_value_tracks_true", PRT_ATTRIBUTE_INTS, &missing));
    for (size_t i = 0; i < features.count; i++) {
        const int64_t mode = prt_get_integer(&modes, i);

        PRT_TRY(prt_expect_id(parse, "nodes_modes", mode, PRT_BRANCH_MEMBER + 1));
        PRT_TRY(prt_set_branch_test(parse, forest, i, features.items[i], (prt_branch_mode)mode,
                                    prt_get_double(&splits, i), missing.data && prt_get_integer(&missing, i)));
    }
    assign_members(forest);
    return PRT_OK;
}

/* Each leaf has one vote. */
static prt_status parse_leaves(prt_parse *parse, const prt_forest *forest, prt_ints targets)
{
    const prt_tensor weights = prt_attribute_as_tensor(parse, "leaf_weights", PRT_ATTRIBUTE_TENSOR);

    if (!prt_type_is_float(weights.type) || prt_tensor_count(&weights) != targets.count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "leaf_weights must hold a float for each of %zu leaves",
                        targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        PRT_TRY(prt_expect_id(parse, "leaf_targetids", targets.items[i], forest->target_count));
        forest->votes[i] = (prt_vote){.weight = prt_get_double(&weights, i), .target = (size_t)targets.items[i]};
        forest->first_votes[i + 1] = i + 1;
    }
    return PRT_OK;
}

static prt_status parse_settings(prt_parse *parse, ensemble *params)
{
    const int64_t targets = prt_attribute_int(parse, "n_targets", 1);
    const int64_t aggregate = prt_attribute_int(parse, "aggregate_function", PRT_AGGREGATE_SUM);
    const int64_t transform = prt_attribute_int(parse, "post_transform", PRT_POST_NONE);
    const prt_tensor members = prt_attribute_as_tensor(parse, "membership_values", PRT_ATTRIBUTE_TENSOR);

    prt_has_attribute(parse, "nodes_hitrates");
    PRT_TRY(prt_expect_id(parse, "n_targets", targets, INT32_MAX));
    PRT_TRY(prt_expect_id(parse, "aggregate_function", aggregate, PRT_AGGREGATE_MAX + 1));
    PRT_TRY(prt_expect_id(parse, "post_transform", transform, PRT_POST_PROBIT + 1));
    if (members.type != PRT_UNDEFINED && !prt_type_is_float(members.type))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "membership_values must hold floats");
    *params = (ensemble){
        .forest = {.target_count = (size_t)targets, .aggregate = (prt_aggregate)aggregate, .members = members},
        .transform = (prt_post_transform)transform};
    return PRT_OK;
}

static prt_status parse_ensemble(prt_parse *parse)
{
    ensemble *params = parse->params;
    prt_forest *forest = &params->forest;
    const prt_ints roots = prt_attribute_ints(parse, "tree_roots");
    const prt_ints features = prt_attribute_ints(parse, "nodes_featureids");
    const prt_ints leaf_targets = prt_attribute_ints(parse, "leaf_targetids");

    PRT_TRY(parse_settings(parse, params));
    forest->tree_count = roots.count;
    forest->branch_count = features.count;
    PRT_TRY(prt_allocate_forest(parse, forest, leaf_targets.count, leaf_targets.count));
    PRT_TRY(parse_leaves(parse, forest, leaf_targets));
    PRT_TRY(parse_tests(parse, forest, features));
    PRT_TRY(parse_links(parse, false, "nodes_falsenodeids", "nodes_falseleafs", leaf_targets.count));
    PRT_TRY(parse_links(parse, true, "nodes_truenodeids", "nodes_trueleafs", leaf_targets.count));
    for (size_t i = 0; i < roots.count; i++) {
        PRT_TRY(prt_expect_id(parse, "tree_roots", roots.items[i], forest->branch_count));
        forest->roots[i] = (prt_tree_link)roots.items[i];
    }
    return prt_refuse_cycles(parse, forest);
}

static prt_status infer_ensemble(prt_call *call)
{
    PRT_TRY(prt_expect_rank(call, 0, "X", 2, 2));
    PRT_TRY(prt_infer_forest_samples(call));
    return prt_set_regressor_output(call, call->inputs[0]->type, PRT_PARAMS(call, prt_forest)->target_count);
}

static void score_ensemble(const prt_sample_block *block)
{
    const prt_post_transform transform = PRT_PARAMS(block->call, ensemble)->transform;

    prt_count_votes(block, false);
    for (size_t sample = 0; sample < block->count; sample++)
        prt_transform_scores(transform, block->scores + sample * block->columns, block->columns);
}

static prt_status run_ensemble(prt_call *call)
{
    const size_t targets = PRT_PARAMS(call, prt_forest)->target_count;

    return prt_score_samples(
        call,
        &(prt_scorer){.score = score_ensemble, .keeps_doubles = true, .bytes_per_sample = targets * sizeof(bool)});
}

PRT_OPERATOR(ml, TreeEnsemble, .since = 5, .flags = PRT_DISCONTINUOUS, .types = PRT_FLOAT_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(ensemble), .geometry_size = sizeof(prt_samples_geometry),
             .parse = parse_ensemble, .infer = infer_ensemble, .run = run_ensemble,
             .reduction_length = prt_forest_reduction_length);

/* TreeEnsemble: each tree leads a sample to one leaf, whose weight goes toward one target. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/dictionary.h"
#include "runtime/interface/operator.h"

typedef enum branch_mode { AT_MOST, BELOW, AT_LEAST, ABOVE, EQUAL, UNEQUAL, MEMBER } branch_mode;
enum { AVERAGE, SUM, SMALLEST, LARGEST };
enum { NO_TRANSFORM, SOFTMAX, LOGISTIC, SOFTMAX_ZERO, PROBIT };

typedef struct tree_node {
    branch_mode mode;
    bool missing_is_true;
    bool is_leaf[2]; /* for the false branch, then the true one */
    size_t next[2], feature;
    double split;
    size_t first_member, member_count;
} tree_node;

typedef struct ensemble {
    tree_node *nodes;
    size_t node_count, features_needed;
    prt_ints roots, leaf_targets;
    prt_tensor leaf_weights, members;
    int64_t targets, aggregate, transform;
} ensemble;

/* ---- Attributes ---- */

static prt_status expect_below(prt_parse *parse, const char *name, int64_t value, uint64_t end)
{
    if (value >= 0 && (uint64_t)value < end)
        return PRT_OK;
    return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %" PRId64 ", which is out of range", name, value);
}

/* Reads numbers, one for each node. */
static prt_status parse_column(prt_parse *parse, const char *name, prt_attribute_type type, prt_tensor *column)
{
    const ensemble *trees = parse->params;

    *column = prt_attribute_as_tensor(parse, name, type);
    if (!prt_type_in(column->type, PRT_NUMERIC_TYPES) || prt_tensor_count(column) != trees->node_count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s must hold a number for each of %zu nodes", name,
                        trees->node_count);
    return PRT_OK;
}

static prt_status parse_branches(prt_parse *parse, bool branch, const char *ids_name, const char *leaves_name)
{
    const ensemble *trees = parse->params;
    prt_tensor ids, leaves;

    PRT_TRY(parse_column(parse, ids_name, PRT_ATTRIBUTE_INTS, &ids));
    PRT_TRY(parse_column(parse, leaves_name, PRT_ATTRIBUTE_INTS, &leaves));
    for (size_t i = 0; i < trees->node_count; i++) {
        const bool is_leaf = prt_get_integer(&leaves, i) != 0;

        PRT_TRY(expect_below(parse, ids_name, prt_get_integer(&ids, i),
                             is_leaf ? trees->leaf_targets.count : trees->node_count));
        trees->nodes[i].is_leaf[branch] = is_leaf;
        trees->nodes[i].next[branch] = (size_t)prt_get_integer(&ids, i);
    }
    return PRT_OK;
}

/* Each set of members ends with a NaN. */
static void assign_members(const ensemble *trees)
{
    const size_t count = prt_tensor_count(&trees->members);
    size_t next = 0;

    for (tree_node *node = trees->nodes; node < trees->nodes + trees->node_count; node++) {
        node->first_member = next;
        while (node->mode == MEMBER && next < count && !isnan(prt_get_double(&trees->members, next++)))
            node->member_count++;
    }
}

static prt_status parse_nodes(prt_parse *parse, ensemble *trees)
{
    const prt_ints features = prt_attribute_ints(parse, "nodes_featureids");
    prt_tensor modes, splits, missing = {0};

    trees->node_count = features.count;
    trees->nodes = prt_region_allocate(parse->region, features.count, sizeof *trees->nodes);
    if (!trees->nodes)
        return prt_out_of_memory(parse->error);
    PRT_TRY(parse_column(parse, "nodes_modes", PRT_ATTRIBUTE_TENSOR, &modes));
    PRT_TRY(parse_column(parse, "nodes_splits", PRT_ATTRIBUTE_TENSOR, &splits));
    if (prt_has_attribute(parse, "nodes_missing_value_tracks_true"))
        PRT_TRY(parse_column(parse, "nodes_missing_value_tracks_true", PRT_ATTRIBUTE_INTS, &missing));
    for (size_t i = 0; i < features.count; i++) {
        PRT_TRY(expect_below(parse, "nodes_modes", prt_get_integer(&modes, i), MEMBER + 1));
        PRT_TRY(expect_below(parse, "nodes_featureids", features.items[i], INT32_MAX));
        trees->nodes[i] = (tree_node){.mode = (branch_mode)prt_get_integer(&modes, i),
                                      .missing_is_true = missing.data && prt_get_integer(&missing, i),
                                      .feature = (size_t)features.items[i],
                                      .split = prt_get_double(&splits, i)};
        trees->features_needed = PRT_MAX(trees->features_needed, trees->nodes[i].feature + 1);
    }
    assign_members(trees);
    PRT_TRY(parse_branches(parse, false, "nodes_falsenodeids", "nodes_falseleafs"));
    return parse_branches(parse, true, "nodes_truenodeids", "nodes_trueleafs");
}

static prt_status parse_ensemble(prt_parse *parse)
{
    ensemble *trees = parse->params;

    prt_has_attribute(parse, "nodes_hitrates");
    *trees = (ensemble){.roots = prt_attribute_ints(parse, "tree_roots"),
                        .leaf_targets = prt_attribute_ints(parse, "leaf_targetids"),
                        .leaf_weights = prt_attribute_as_tensor(parse, "leaf_weights", PRT_ATTRIBUTE_TENSOR),
                        .members = prt_attribute_as_tensor(parse, "membership_values", PRT_ATTRIBUTE_TENSOR),
                        .targets = prt_attribute_int(parse, "n_targets", 1),
                        .aggregate = prt_attribute_int(parse, "aggregate_function", SUM),
                        .transform = prt_attribute_int(parse, "post_transform", NO_TRANSFORM)};
    PRT_TRY(expect_below(parse, "n_targets", trees->targets, INT32_MAX));
    PRT_TRY(expect_below(parse, "aggregate_function", trees->aggregate, LARGEST + 1));
    PRT_TRY(expect_below(parse, "post_transform", trees->transform, PROBIT + 1));
    if (!prt_type_is_float(trees->leaf_weights.type) ||
        prt_tensor_count(&trees->leaf_weights) != trees->leaf_targets.count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "leaf_weights must hold a float for each of %zu leaves",
                        trees->leaf_targets.count);
    if (trees->members.type != PRT_UNDEFINED && !prt_type_is_float(trees->members.type))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "membership_values must hold floats");
    PRT_TRY(parse_nodes(parse, trees));
    for (size_t i = 0; i < trees->leaf_targets.count; i++)
        PRT_TRY(expect_below(parse, "leaf_targetids", trees->leaf_targets.items[i], (uint64_t)trees->targets));
    for (size_t i = 0; i < trees->roots.count; i++)
        PRT_TRY(expect_below(parse, "tree_roots", trees->roots.items[i], trees->node_count));
    return PRT_OK;
}

static prt_status infer_ensemble(prt_call *call)
{
    const ensemble *trees = PRT_PARAMS(call, ensemble);
    const prt_shape *input = &call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "X", 2, 2));
    if ((size_t)input->dims[1] < trees->features_needed)
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but the trees need %zu features",
                        prt_shape_text(input).text, trees->features_needed);
    return prt_set_output(call, 0, call->inputs[0]->type, &(prt_shape){2, {input->dims[0], trees->targets}});
}

/* ---- Scores ---- */

static bool takes_true_branch(const ensemble *trees, const tree_node *node, double value)
{
    if (isnan(value))
        return node->missing_is_true;
    switch (node->mode) {
    case AT_MOST:
        return value <= node->split;
    case BELOW:
        return value < node->split;
    case AT_LEAST:
        return value >= node->split;
    case ABOVE:
        return value > node->split;
    case EQUAL:
        return value == node->split;
    case UNEQUAL:
        return value != node->split;
    case MEMBER:
        break;
    }
    for (size_t i = 0; i < node->member_count; i++)
        if (prt_get_double(&trees->members, node->first_member + i) == value)
            return true;
    return false;
}

static prt_status find_leaf(prt_call *call, size_t sample, size_t tree, size_t *leaf)
{
    const ensemble *trees = PRT_PARAMS(call, ensemble);
    const size_t row = sample * (size_t)call->inputs[0]->shape.dims[1];
    const tree_node *node = &trees->nodes[trees->roots.items[tree]];

    for (size_t depth = 0; depth < trees->node_count; depth++) {
        const bool branch = takes_true_branch(trees, node, prt_get_double(call->inputs[0], row + node->feature));

        *leaf = node->next[branch];
        if (node->is_leaf[branch])
            return PRT_OK;
        node = &trees->nodes[node->next[branch]];
    }
    return prt_fail(call->error, PRT_INVALID_MODEL, "tree %zu has a cycle", tree);
}

/* The inverse of the normal distribution function, by bisection. */
static double probit(double probability)
{
    double low = -40, high = 40;

    if (probability == 0)
        return -INFINITY;
    if (probability == 1)
        return INFINITY;
    if (!(probability > 0 && probability < 1))
        return NAN;
    for (int step = 0; step < 64; step++) {
        const double middle = (low + high) / 2;

        if (erfc(-middle * M_SQRT1_2) / 2 < probability)
            low = middle;
        else
            high = middle;
    }
    return probability == 0.5 ? 0 : high;
}

static void softmax(double *scores, size_t count, bool keeps_zeros)
{
    double largest = -INFINITY, sum = 0;

    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, scores[i]);
    for (size_t i = 0; i < count; i++) {
        scores[i] = keeps_zeros && scores[i] == 0 ? 0 : exp(scores[i] - largest);
        sum += scores[i];
    }
    for (size_t i = 0; i < count && sum != 0; i++)
        scores[i] /= sum;
}

static void finish_scores(const ensemble *trees, double *scores)
{
    const double divisor = trees->aggregate == AVERAGE ? (double)trees->roots.count : 1;

    for (int64_t i = 0; i < trees->targets; i++) {
        scores[i] = isnan(scores[i]) ? 0 : scores[i] / divisor;
        if (trees->transform == LOGISTIC)
            scores[i] = 1 / (1 + exp(-scores[i]));
        else if (trees->transform == PROBIT)
            scores[i] = probit(scores[i]);
    }
    if (trees->transform == SOFTMAX || trees->transform == SOFTMAX_ZERO)
        softmax(scores, (size_t)trees->targets, trees->transform == SOFTMAX_ZERO);
}

/* A target that no leaf has reached yet is NaN. */
static double aggregate(int64_t function, double score, double weight)
{
    if (isnan(score))
        return weight;
    if (function == SMALLEST)
        return fmin(score, weight);
    return function == LARGEST ? fmax(score, weight) : score + weight;
}

static prt_status run_ensemble(prt_call *call)
{
    const ensemble *trees = PRT_PARAMS(call, ensemble);
    const size_t targets = (size_t)trees->targets;
    prt_tensor *output = call->outputs[0];
    double *scores = prt_scratch(call, targets, sizeof *scores);

    if (!scores)
        return prt_out_of_memory(call->error);
    for (size_t sample = 0; sample < (size_t)output->shape.dims[0]; sample++) {
        for (size_t target = 0; target < targets; target++)
            scores[target] = NAN;
        for (size_t tree = 0, leaf = 0; tree < trees->roots.count; tree++) {
            PRT_TRY(find_leaf(call, sample, tree, &leaf));

            double *score = &scores[trees->leaf_targets.items[leaf]];
            *score = aggregate(trees->aggregate, *score, prt_get_double(&trees->leaf_weights, leaf));
        }
        finish_scores(trees, scores);
        prt_store_doubles(output->data, output->type, sample * targets, targets, scores);
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, TreeEnsemble, .since = 5, .flags = PRT_DISCONTINUOUS, .types = PRT_FLOAT_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(ensemble), .parse = parse_ensemble, .infer = infer_ensemble,
             .run = run_ensemble);

/* Turns tables of nodes and votes into a forest. */
#include "kernels/ops/ml/tree_tables.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/ops/common/dictionary.h"
#include "kernels/ops/common/merge_sort.h"

enum { NAME_SIZE = 48, LEAF_MODE = PRT_BRANCH_NEQ + 1 };

typedef struct node_table {
    size_t count, leaf_count;
    const int64_t *trees, *ids, *features, *children[2];
    prt_ints missing;
    prt_strings modes;
    prt_tensor splits;
    size_t *order;        /* the rows, sorted by tree and id */
    prt_tree_link *links; /* what each row becomes */
} node_table;

typedef struct vote_table {
    size_t count;
    const int64_t *trees, *nodes, *targets;
    prt_tensor weights;
    char nodes_name[NAME_SIZE], targets_name[NAME_SIZE];
} vote_table;

static const char *const child_names[] = {"nodes_falsenodeids", "nodes_truenodeids"};

/* ---- Columns ---- */

prt_status prt_parse_reals(prt_parse *parse, const char *name, prt_tensor *reals)
{
    char tensor_name[2 * NAME_SIZE];

    snprintf(tensor_name, sizeof tensor_name, "%s_as_tensor", name);
    *reals = prt_attribute_as_tensor(parse, name, PRT_ATTRIBUTE_FLOATS);

    const prt_tensor *tensor = prt_attribute_tensor(parse, tensor_name);
    if (!tensor || prt_tensor_count(tensor) == 0)
        return PRT_OK;
    if (prt_tensor_count(reals) > 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "only one of %s and %s may be given", name, tensor_name);
    if (!prt_type_is_float(tensor->type))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s must hold floats", tensor_name);
    *reals = *tensor;
    return PRT_OK;
}

static prt_status expect_rows(prt_parse *parse, const char *name, size_t count, size_t rows)
{
    if (count == rows)
        return PRT_OK;
    return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %zu values, but %zu are needed", name, count, rows);
}

static prt_status parse_integers(prt_parse *parse, const char *name, size_t rows, const int64_t **column)
{
    const prt_ints given = prt_attribute_ints(parse, name);

    *column = given.items;
    return expect_rows(parse, name, given.count, rows);
}

static prt_status parse_node_table(prt_parse *parse, node_table *nodes)
{
    const prt_ints trees = prt_attribute_ints(parse, "nodes_treeids");

    prt_has_attribute(parse, "nodes_hitrates");
    prt_has_attribute(parse, "nodes_hitrates_as_tensor");
    *nodes = (node_table){.count = trees.count,
                          .trees = trees.items,
                          .missing = prt_attribute_ints(parse, "nodes_missing_value_tracks_true"),
                          .modes = prt_attribute_strings(parse, "nodes_modes")};
    if (nodes->count == 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "nodes_treeids must hold at least one node");
    PRT_TRY(parse_integers(parse, "nodes_nodeids", nodes->count, &nodes->ids));
    PRT_TRY(parse_integers(parse, "nodes_featureids", nodes->count, &nodes->features));
    for (size_t outcome = 0; outcome < 2; outcome++)
        PRT_TRY(parse_integers(parse, child_names[outcome], nodes->count, &nodes->children[outcome]));
    if (nodes->missing.count > 0)
        PRT_TRY(expect_rows(parse, "nodes_missing_value_tracks_true", nodes->missing.count, nodes->count));
    PRT_TRY(expect_rows(parse, "nodes_modes", nodes->modes.count, nodes->count));
    PRT_TRY(prt_parse_reals(parse, "nodes_values", &nodes->splits));
    return expect_rows(parse, "nodes_values", prt_tensor_count(&nodes->splits), nodes->count);
}

static prt_status parse_vote_table(prt_parse *parse, const char *prefix, vote_table *votes)
{
    char trees_name[NAME_SIZE], weights_name[NAME_SIZE];

    snprintf(trees_name, NAME_SIZE, "%s_treeids", prefix);
    snprintf(weights_name, NAME_SIZE, "%s_weights", prefix);
    snprintf(votes->nodes_name, NAME_SIZE, "%s_nodeids", prefix);
    snprintf(votes->targets_name, NAME_SIZE, "%s_ids", prefix);

    const prt_ints trees = prt_attribute_ints(parse, trees_name);
    votes->count = trees.count;
    votes->trees = trees.items;
    PRT_TRY(parse_integers(parse, votes->nodes_name, votes->count, &votes->nodes));
    PRT_TRY(parse_integers(parse, votes->targets_name, votes->count, &votes->targets));
    PRT_TRY(prt_parse_reals(parse, weights_name, &votes->weights));
    return expect_rows(parse, weights_name, prt_tensor_count(&votes->weights), votes->count);
}

/* A prt_branch_mode or LEAF_MODE; -1 for any other name. */
static int mode_of(const node_table *nodes, size_t row)
{
    static const char *const names[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                        "BRANCH_EQ",  "BRANCH_NEQ", "LEAF"};

    for (int mode = 0; mode <= LEAF_MODE; mode++)
        if (prt_string_is(nodes->modes.items[row], names[mode]))
            return mode;
    return -1;
}

/* ---- Finding nodes by their ids ---- */

static int compare_with_row(const node_table *nodes, int64_t tree, int64_t id, size_t row)
{
    if (tree != nodes->trees[row])
        return tree < nodes->trees[row] ? -1 : 1;
    return (id > nodes->ids[row]) - (id < nodes->ids[row]);
}

static int compare_rows(const void *items, size_t a, size_t b)
{
    const node_table *nodes = items;

    return compare_with_row(nodes, nodes->trees[a], nodes->ids[a], b);
}

/* `name` is the attribute that refers to the node. */
static prt_status find_node(prt_parse *parse, const node_table *nodes, const char *name, int64_t tree, int64_t id,
                            prt_tree_link *link)
{
    for (size_t low = 0, high = nodes->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int order = compare_with_row(nodes, tree, id, nodes->order[middle]);

        if (order == 0) {
            *link = nodes->links[nodes->order[middle]];
            return PRT_OK;
        }
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %" PRId64 ", which is no node of tree %" PRId64, name,
                    id, tree);
}

/* Sorts the nodes, and counts the trees. */
static prt_status index_nodes(prt_parse *parse, node_table *nodes, prt_forest *forest)
{
    prt_merge_sort(nodes, nodes->count, compare_rows, nodes->order);
    forest->tree_count = 1;
    for (size_t i = 1; i < nodes->count; i++) {
        const size_t row = nodes->order[i], previous = nodes->order[i - 1];

        if (compare_rows(nodes, row, previous) == 0)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "tree %" PRId64 " has two nodes with the id %" PRId64,
                            nodes->trees[row], nodes->ids[row]);
        forest->tree_count += nodes->trees[row] != nodes->trees[previous];
    }
    return PRT_OK;
}

/* ---- The forest ---- */

static prt_status number_nodes(prt_parse *parse, node_table *nodes, prt_forest *forest)
{
    for (size_t row = 0; row < nodes->count; row++) {
        const int mode = mode_of(nodes, row);
        const prt_string name = nodes->modes.items[row];

        if (mode < 0)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "nodes_modes holds \"%.*s\", which is no mode",
                            (int)PRT_MIN(name.length, 80), name.text ? name.text : "");
        nodes->links[row] =
            (prt_tree_link)(mode == LEAF_MODE ? PRT_LEAF + nodes->leaf_count++ : forest->branch_count++);
    }
    return PRT_OK;
}

/* The root of a tree is the first of its nodes in the table, whatever its id. */
static void find_roots(const node_table *nodes, const prt_forest *forest)
{
    for (size_t tree = 0, i = 0; tree < forest->tree_count; tree++) {
        size_t root = nodes->order[i];

        for (; i < nodes->count && nodes->trees[nodes->order[i]] == nodes->trees[root]; i++)
            root = PRT_MIN(root, nodes->order[i]);
        forest->roots[tree] = nodes->links[root];
    }
}

static prt_status make_branch(prt_parse *parse, const node_table *nodes, size_t row, prt_forest *forest)
{
    const prt_branch_mode mode = (prt_branch_mode)mode_of(nodes, row);
    const size_t branch = nodes->links[row];

    /* NaN is unequal to every split, whether or not missing values track the true branch. */
    const bool takes_nan = mode == PRT_BRANCH_NEQ || (nodes->missing.count > 0 && nodes->missing.items[row] != 0);

    for (size_t outcome = 0; outcome < 2; outcome++)
        PRT_TRY(find_node(parse, nodes, child_names[outcome], nodes->trees[row], nodes->children[outcome][row],
                          &forest->branches[branch].next[outcome]));
    return prt_set_branch_test(parse, forest, branch, nodes->features[row], mode, prt_get_double(&nodes->splits, row),
                               takes_nan);
}

/* A counting sort of the votes by leaf. Votes of branches, which older converters write, are dropped. */
static prt_status gather_votes(prt_parse *parse, const node_table *nodes, const vote_table *votes,
                               prt_tree_link *voters, const prt_forest *forest)
{
    size_t *bounds = forest->first_votes;

    for (size_t i = 0; i < votes->count; i++) {
        PRT_TRY(prt_expect_id(parse, votes->targets_name, votes->targets[i], forest->target_count));
        PRT_TRY(find_node(parse, nodes, votes->nodes_name, votes->trees[i], votes->nodes[i], &voters[i]));
        if (voters[i] >= PRT_LEAF)
            bounds[voters[i] - PRT_LEAF]++;
    }
    for (size_t leaf = 0; leaf < nodes->leaf_count; leaf++)
        bounds[leaf + 1] += bounds[leaf];

    /* Each bound moves from the end of its leaf's votes to their beginning. */
    for (size_t i = votes->count; i-- > 0;)
        if (voters[i] >= PRT_LEAF)
            forest->votes[--bounds[voters[i] - PRT_LEAF]] =
                (prt_vote){.weight = prt_get_double(&votes->weights, i), .target = (size_t)votes->targets[i]};
    return PRT_OK;
}

static prt_status build_forest(prt_parse *parse, node_table *nodes, const vote_table *votes, prt_region *scratch,
                               prt_forest *forest)
{
    prt_tree_link *voters = prt_region_allocate(scratch, votes->count, sizeof *voters);

    nodes->order = prt_region_allocate(scratch, nodes->count, 2 * sizeof *nodes->order);
    nodes->links = prt_region_allocate(scratch, nodes->count, sizeof *nodes->links);
    if (!voters || !nodes->order || !nodes->links)
        return prt_out_of_memory(parse->error);
    PRT_TRY(index_nodes(parse, nodes, forest));
    PRT_TRY(number_nodes(parse, nodes, forest));
    PRT_TRY(prt_allocate_forest(parse, forest, nodes->leaf_count, votes->count));
    find_roots(nodes, forest);
    for (size_t row = 0; row < nodes->count; row++)
        if (nodes->links[row] < PRT_LEAF)
            PRT_TRY(make_branch(parse, nodes, row, forest));
    PRT_TRY(gather_votes(parse, nodes, votes, voters, forest));
    return prt_refuse_cycles(parse, forest);
}

prt_status prt_parse_tree_tables(prt_parse *parse, const char *prefix, prt_forest *forest, size_t *vote_count)
{
    prt_region scratch = {.allocator = parse->region->allocator};
    node_table nodes;
    vote_table votes;

    PRT_TRY(parse_node_table(parse, &nodes));
    PRT_TRY(parse_vote_table(parse, prefix, &votes));

    const prt_status status = build_forest(parse, &nodes, &votes, &scratch, forest);
    prt_region_release(&scratch);
    if (status == PRT_OK && vote_count)
        *vote_count = forest->first_votes[nodes.leaf_count];
    return status;
}

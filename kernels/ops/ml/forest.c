/* Building and walking decision trees. */
#include "kernels/ops/ml/forest.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* How a value compares with a split: (value <= split) + 2 * (value >= split). */
enum { UNORDERED = 1 << 0, BELOW = 1 << 1, ABOVE = 1 << 2, EQUAL = 1 << 3 };

/* ---- Building ---- */

prt_status prt_expect_id(prt_parse *parse, const char *name, int64_t value, uint64_t end)
{
    if (value >= 0 && (uint64_t)value < end)
        return PRT_OK;
    return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %" PRId64 ", which is out of range", name, value);
}

prt_status prt_allocate_forest(prt_parse *parse, prt_forest *forest, size_t leaves, size_t votes)
{
    if (forest->branch_count >= PRT_LEAF || leaves >= PRT_LEAF || prt_tensor_count(&forest->members) >= PRT_LEAF)
        return prt_fail(parse->error, PRT_LIMIT_EXCEEDED, "the trees have 2^31 or more branches, leaves or members");
    forest->roots = prt_region_allocate(parse->region, forest->tree_count, sizeof *forest->roots);
    forest->branches = prt_region_allocate(parse->region, forest->branch_count, sizeof *forest->branches);
    forest->first_votes = prt_region_allocate(parse->region, leaves + 1, sizeof *forest->first_votes);
    forest->votes = prt_region_allocate(parse->region, votes, sizeof *forest->votes);
    if (!forest->roots || !forest->branches || !forest->first_votes || !forest->votes)
        return prt_out_of_memory(parse->error);
    return PRT_OK;
}

prt_status prt_set_branch_test(prt_parse *parse, prt_forest *forest, size_t branch, int64_t feature,
                               prt_branch_mode mode, double split, bool takes_nan)
{
    static const uint8_t orders[] = {
        [PRT_BRANCH_LEQ] = BELOW | EQUAL, [PRT_BRANCH_LT] = BELOW, [PRT_BRANCH_GTE] = ABOVE | EQUAL,
        [PRT_BRANCH_GT] = ABOVE,          [PRT_BRANCH_EQ] = EQUAL, [PRT_BRANCH_NEQ] = BELOW | ABOVE,
        [PRT_BRANCH_MEMBER] = 0};
    prt_branch *test = &forest->branches[branch];

    PRT_ASSERT(branch < forest->branch_count && (size_t)mode < PRT_COUNT(orders));
    PRT_TRY(prt_expect_id(parse, "nodes_featureids", feature, INT32_MAX));
    test->feature = (uint32_t)feature;
    test->tests_membership = mode == PRT_BRANCH_MEMBER;
    test->split = split;
    test->holds_when = orders[mode];

    /* A split of NaN would make every value look missing. */
    if (isnan(split)) {
        test->split = 0;
        test->holds_when = mode == PRT_BRANCH_NEQ ? BELOW | EQUAL | ABOVE : 0;
    }
    if (takes_nan)
        test->holds_when |= UNORDERED;
    forest->features_needed = PRT_MAX(forest->features_needed, (size_t)feature + 1);
    return PRT_OK;
}

typedef enum visit { UNSEEN, ON_PATH, FINISHED } visit;

static bool needs_visit(prt_tree_link link, const uint8_t *visits)
{
    return link < PRT_LEAF && visits[link] != FINISHED;
}

/* A depth-first search. Branches may share a child, as they do where LightGBM tests for several categories. */
static bool has_cycle(const prt_forest *forest, prt_tree_link root, uint8_t *visits, prt_tree_link *path)
{
    size_t depth = 0;

    if (needs_visit(root, visits))
        path[depth++] = root;
    while (depth > 0) {
        const prt_tree_link *children = forest->branches[path[depth - 1]].next;
        const prt_tree_link child = needs_visit(children[0], visits) ? children[0] : children[1];

        visits[path[depth - 1]] = ON_PATH;
        if (!needs_visit(child, visits))
            visits[path[--depth]] = FINISHED;
        else if (visits[child] == UNSEEN)
            path[depth++] = child;
        else
            return true;
    }
    return false;
}

prt_status prt_refuse_cycles(prt_parse *parse, const prt_forest *forest)
{
    prt_region scratch = {.allocator = parse->region->allocator};
    uint8_t *visits = prt_region_allocate(&scratch, forest->branch_count, sizeof *visits);
    prt_tree_link *path = prt_region_allocate(&scratch, forest->branch_count, sizeof *path);
    prt_status status = PRT_OK;

    if (!visits || !path)
        status = prt_out_of_memory(parse->error);
    else
        for (size_t tree = 0; tree < forest->tree_count && status == PRT_OK; tree++)
            if (has_cycle(forest, forest->roots[tree], visits, path))
                status = prt_fail(parse->error, PRT_INVALID_MODEL, "tree %zu has a cycle", tree);
    prt_region_release(&scratch);
    return status;
}

/* ---- Shapes ---- */

prt_status prt_infer_forest_samples(prt_call *call)
{
    const size_t needed = PRT_PARAMS(call, prt_forest)->features_needed;

    PRT_TRY(prt_infer_samples(call));
    if (prt_feature_count(call) < needed)
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but the trees need %zu features",
                        prt_shape_text(&call->inputs[0]->shape).text, needed);
    return PRT_OK;
}

size_t prt_forest_reduction_length(const prt_call *call)
{
    return PRT_PARAMS(call, prt_forest)->tree_count;
}

/* ---- Walking ---- */

static bool is_member(const prt_forest *forest, const prt_branch *branch, double value)
{
    if (isnan(value))
        return branch->holds_when & UNORDERED;
    for (size_t i = 0; i < branch->members.count; i++)
        if (prt_get_double(&forest->members, branch->members.first + i) == value)
            return true;
    return false;
}

static inline prt_tree_link follow(const prt_forest *forest, const prt_branch *branch, const double *sample)
{
    const double value = sample[branch->feature];

    if (branch->tests_membership)
        return branch->next[is_member(forest, branch, value)];

    const unsigned order = (value <= branch->split) + 2U * (value >= branch->split);
    return branch->next[(branch->holds_when >> order) & 1];
}

/* All samples descend together, a level at a time. Their loads then overlap, and no jump depends on a comparison, which
 * the processor could not predict. */
static void find_leaves(const prt_forest *forest, const prt_sample_block *block, prt_tree_link root,
                        prt_tree_link *places)
{
    const prt_branch *branches = forest->branches;
    const double *values = block->values;
    const size_t features = block->features;
    uint16_t descending[PRT_MAX_BLOCK_SAMPLES];

    for (size_t sample = 0; sample < block->count; sample++) {
        places[sample] = root;
        descending[sample] = (uint16_t)sample;
    }
    for (size_t count = root < PRT_LEAF ? block->count : 0; count > 0;) {
        size_t kept = 0;

        for (size_t i = 0; i < count; i++) {
            const uint16_t sample = descending[i];
            const prt_tree_link next = follow(forest, &branches[places[sample]], values + sample * features);

            places[sample] = next;
            descending[kept] = sample;
            kept += next < PRT_LEAF;
        }
        count = kept;
    }
}

static inline double add_vote(prt_aggregate aggregate, double score, bool has_vote, double weight)
{
    if (aggregate == PRT_AGGREGATE_SUM || aggregate == PRT_AGGREGATE_AVERAGE)
        return score + weight;
    if (!has_vote)
        return weight;
    return aggregate == PRT_AGGREGATE_MIN ? fmin(score, weight) : fmax(score, weight);
}

const bool *prt_count_votes(const prt_sample_block *block, bool in_float32)
{
    const prt_forest *forest = PRT_PARAMS(block->call, prt_forest);
    const size_t score_count = block->count * block->columns;
    double *scores = block->scores;
    bool *has_vote = block->workspace;
    prt_tree_link places[PRT_MAX_BLOCK_SAMPLES];

    PRT_ASSERT(block->columns == forest->target_count && block->count <= PRT_MAX_BLOCK_SAMPLES);
    memset(scores, 0, score_count * sizeof *scores);
    memset(has_vote, 0, score_count * sizeof *has_vote);
    for (size_t tree = 0; tree < forest->tree_count; tree++) {
        find_leaves(forest, block, forest->roots[tree], places);
        for (size_t sample = 0; sample < block->count; sample++) {
            const size_t leaf = places[sample] - PRT_LEAF;
            const prt_vote *end = forest->votes + forest->first_votes[leaf + 1];

            for (const prt_vote *vote = forest->votes + forest->first_votes[leaf]; vote < end; vote++) {
                const size_t at = sample * block->columns + vote->target;
                const double score = add_vote(forest->aggregate, scores[at], has_vote[at], vote->weight);

                scores[at] = in_float32 ? (float)score : score;
                has_vote[at] = true;
            }
        }
    }
    if (forest->aggregate == PRT_AGGREGATE_AVERAGE && forest->tree_count > 0)
        for (size_t i = 0; i < score_count; i++)
            scores[i] /= (double)forest->tree_count;
    return has_vote;
}

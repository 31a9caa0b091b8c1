/* Decision trees in the form that the three tree ensembles share. Each tree leads a sample to one leaf, whose votes
 * go toward the scores of targets. */
#ifndef PRT_KERNELS_OPS_ML_FOREST_H
#define PRT_KERNELS_OPS_ML_FOREST_H

#include "kernels/ops/ml/samples.h"

/* Both are numbered as in TreeEnsemble. */
typedef enum prt_branch_mode {
    PRT_BRANCH_LEQ,
    PRT_BRANCH_LT,
    PRT_BRANCH_GTE,
    PRT_BRANCH_GT,
    PRT_BRANCH_EQ,
    PRT_BRANCH_NEQ,
    PRT_BRANCH_MEMBER
} prt_branch_mode;

typedef enum prt_aggregate {
    PRT_AGGREGATE_AVERAGE,
    PRT_AGGREGATE_SUM,
    PRT_AGGREGATE_MIN,
    PRT_AGGREGATE_MAX
} prt_aggregate;

/* The number of a branch, or PRT_LEAF plus the number of a leaf. */
typedef uint32_t prt_tree_link;
#define PRT_LEAF ((prt_tree_link)1 << 31)

typedef struct prt_branch {
    union {
        double split;
        struct {
            uint32_t first, count;
        } members; /* a range of the forest's */
    };
    prt_tree_link next[2]; /* if the test fails, and if it holds */
    uint32_t feature;
    uint8_t holds_when; /* a bit for each way in which a value can compare with the split */
    bool tests_membership;
} prt_branch;

typedef struct prt_vote {
    double weight;
    size_t target;
} prt_vote;

typedef struct prt_forest {
    size_t tree_count, branch_count, target_count;
    prt_tree_link *roots;
    prt_branch *branches;
    size_t *first_votes; /* of each leaf, and then the number of votes */
    prt_vote *votes;
    prt_tensor members;
    prt_aggregate aggregate;
    size_t features_needed;
} prt_forest;

/* ---- For parse ---- */

/* Checks that a value of the attribute `name` lies in [0, end). */
PRT_MUST_USE prt_status prt_expect_id(prt_parse *parse, const char *name, int64_t value, uint64_t end);

/* Makes zeroed arrays for the forest's trees and branches, and for this many leaves and votes. */
PRT_MUST_USE prt_status prt_allocate_forest(prt_parse *parse, prt_forest *forest, size_t leaves, size_t votes);

/* Sets all of a branch but its links and members. `takes_nan` says whether the test holds for a missing value. */
PRT_MUST_USE prt_status prt_set_branch_test(prt_parse *parse, prt_forest *forest, size_t branch, int64_t feature,
                                            prt_branch_mode mode, double split, bool takes_nan);

/* Every forest must pass this before it is walked. Its links must be in range. */
PRT_MUST_USE prt_status prt_refuse_cycles(prt_parse *parse, const prt_forest *forest);

/* ---- For an operator whose parameters begin with a prt_forest ---- */

/* prt_infer_samples, for an input that must have every feature that the trees test. */
PRT_MUST_USE prt_status prt_infer_forest_samples(prt_call *call);
size_t prt_forest_reduction_length(const prt_call *call);

/* Sets the block's scores to the aggregates of the votes, or to 0 where there were none. The workspace needs a bool
 * for each score, and is returned with whether each had a vote. With `in_float32`, every partial sum is rounded. */
const bool *prt_count_votes(const prt_sample_block *block, bool in_float32);

#endif

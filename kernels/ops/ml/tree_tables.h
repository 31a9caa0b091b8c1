/* The attributes of TreeEnsembleClassifier and TreeEnsembleRegressor: a table of nodes and a table of votes, which both
 * refer to a node by the id of its tree and its own. */
#ifndef PRT_KERNELS_OPS_ML_TREE_TABLES_H
#define PRT_KERNELS_OPS_ML_TREE_TABLES_H

#include "kernels/ops/ml/forest.h"

/* Reads the floats `name`, or the tensor `name`_as_tensor. The result is empty if the node has neither. */
PRT_MUST_USE prt_status prt_parse_reals(prt_parse *parse, const char *name, prt_tensor *reals);

/* Builds a forest whose target_count is set. The votes' attributes begin with `prefix`: "class" or "target".
 * `vote_count` may be NULL. */
PRT_MUST_USE prt_status prt_parse_tree_tables(prt_parse *parse, const char *prefix, prt_forest *forest,
                                              size_t *vote_count);

#endif

/* TreeEnsembleClassifier and TreeEnsembleRegressor. The expected values are ONNX Runtime's. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define ML "import ai.onnx.ml 3;"

#define LINKS                                                                                         \
    "nodes_treeids=[0,0,0] nodes_nodeids=[0,1,2] nodes_featureids=[0,0,0] nodes_truenodeids=[1,0,0] " \
    "nodes_falsenodeids=[2,0,0] "

#define STUMP                                                                                         \
    "nodes_treeids=[0,0,0] nodes_nodeids=[0,1,2] nodes_featureids=[0,0,0] nodes_truenodeids=[1,0,0] " \
    "nodes_falsenodeids=[2,0,0] nodes_modes=['BRANCH_LEQ','LEAF','LEAF'] nodes_values=[0.0,0.0,0.0] "

#define ONE_IF_TRUE                                                                                   \
    "nodes_treeids=[0,0,0] nodes_nodeids=[0,1,2] nodes_featureids=[0,0,0] nodes_truenodeids=[1,0,0] " \
    "nodes_falsenodeids=[2,0,0] nodes_values=[0.0,0.0,0.0] n_targets=1 target_treeids=[0,0] "         \
    "target_nodeids=[1,2] target_ids=[0,0] target_weights=[1.0,0.0] "

/* A stump whose root has the highest id, and a tree that is one leaf. */
#define TWO_TREES                                                                                    \
    "nodes_treeids=[3,3,3,8] nodes_nodeids=[3,2,1,0] nodes_featureids=[0,0,0,0] "                    \
    "nodes_modes=['BRANCH_LEQ','LEAF','LEAF','LEAF'] nodes_values=[0.0,0.0,0.0,0.0] "                \
    "nodes_truenodeids=[1,0,0,0] nodes_falsenodeids=[2,0,0,0] n_targets=2 target_treeids=[8,3,3,3] " \
    "target_nodeids=[0,1,2,1] target_ids=[0,0,0,1] target_weights=[2.0,1.0,4.0,-3.0] "

Test(ml_trees, each_mode)
{
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_LEQ','LEAF','LEAF'];"
              "expect y float32[4,1] = 1 1 0 0");
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_LT','LEAF','LEAF'];"
              "expect y float32[4,1] = 1 0 0 0");
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_GTE','LEAF','LEAF'];"
              "expect y float32[4,1] = 0 1 1 0");
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_GT','LEAF','LEAF'] nodes_missing_value_tracks_true=[1,0,0];"
              "expect y float32[4,1] = 0 0 1 1");
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_EQ','LEAF','LEAF'];"
              "expect y float32[4,1] = 0 1 0 0");
    YIELDS(ML "input x float32[4,1] = -1 0 1 nan; y = ai.onnx.ml:TreeEnsembleRegressor(x) " ONE_IF_TRUE
              "nodes_modes=['BRANCH_NEQ','LEAF','LEAF'];"
              "expect y float32[4,1] = 1 0 1 1");
}

Test(ml_trees, each_aggregate)
{
    YIELDS(ML "input x float32[2,1] = -1 1; y = ai.onnx.ml:TreeEnsembleRegressor(x) " TWO_TREES
              "aggregate_function='SUM' base_values=[0.5,0.25];"
              "expect y float32[2,2] = 3.5 -2.75 6.5 0");
    YIELDS(ML "input x float32[2,1] = -1 1; y = ai.onnx.ml:TreeEnsembleRegressor(x) " TWO_TREES
              "aggregate_function='AVERAGE' base_values=[0.5,0.25];"
              "expect y float32[2,2] = 2 -1.25 3.5 0");
    YIELDS(ML "input x float32[2,1] = -1 1; y = ai.onnx.ml:TreeEnsembleRegressor(x) " TWO_TREES
              "aggregate_function='MIN' base_values=[0.5,0.25];"
              "expect y float32[2,2] = 1.5 -2.75 2.5 0");
    YIELDS(ML "input x float32[2,1] = -1 1; y = ai.onnx.ml:TreeEnsembleRegressor(x) " TWO_TREES
              "aggregate_function='MAX' base_values=[0.5,0.25];"
              "expect y float32[2,2] = 2.5 -2.75 4.5 0");
}

Test(ml_trees, doubles_keep_their_precision)
{
    YIELDS(ML "input x float64[2,1] = 1 2; y = ai.onnx.ml:TreeEnsembleRegressor(x) " LINKS
              "nodes_modes=['BRANCH_LEQ','LEAF','LEAF'] nodes_values_as_tensor=<float64[3] = 0.999999999999 0.0 "
              "0.0> base_values_as_tensor=<float64[1] = -1000000000.0> n_targets=1 target_treeids=[0,0] "
              "target_nodeids=[1,2] target_ids=[0,0] target_weights_as_tensor=<float64[2] = 1000000001.0 "
              "1000000002.0>;"
              "expect y float32[2,1] = 2 2");
}

Test(ml_trees, two_classes)
{
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[0,0] "
              "class_weights=[0.25,0.75];"
              "expect label int64[2] = 5 7; expect scores float32[2,2] = 0.75 0.25 0.25 0.75");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[0,0] "
              "class_weights=[-0.25,0.25];"
              "expect label int64[2] = 5 7; expect scores float32[2,2] = 0.25 -0.25 -0.25 0.25");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[0,0] "
              "class_weights=[-0.25,0.25] post_transform='LOGISTIC' base_values=[0.125];"
              "expect label int64[2] = 5 7; expect scores float32[2,2] = 0.5312094 0.4687906 0.4073334 0.5926666");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[0,0] "
              "class_weights=[0.25,0.75] base_values=[0.125,0.5];"
              "expect label int64[2] = 5 7; expect scores float32[2,2] = 0.375 0 0.875 0");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[1,1] "
              "class_weights=[0.25,0.75];"
              "expect label int64[2] = 5 7; expect scores float32[2,2] = 0 0.25 0 0.75");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0,0,0] class_nodeids=[1,1,2,2] class_ids=[0,1,0,1] "
              "class_weights=[0.75,-0.25,0.5,0.25];"
              "expect label int64[2] = 0 1; expect scores float32[2,2] = 0.75 -0.25 0.5 0.25");
    YIELDS(ML "input x float32[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[5,7] class_treeids=[0,0,0,0] class_nodeids=[1,1,2,2] class_ids=[0,1,0,1] "
              "class_weights=[0.75,-0.25,0.5,0.25] base_values=[0.125,0.5];"
              "expect label int64[2] = 1 1; expect scores float32[2,2] = -1.25 1.25 -1 1");
}

Test(ml_trees, a_tie_in_float32_stays_a_tie)
{
    YIELDS(ML "input x float32[1,1] = 0; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) "
              "nodes_treeids=[0,1,2,3,4] nodes_nodeids=[0,0,0,0,0] nodes_featureids=[0,0,0,0,0] "
              "nodes_modes=['LEAF','LEAF','LEAF','LEAF','LEAF'] nodes_values=[0.0,0.0,0.0,0.0,0.0] "
              "nodes_truenodeids=[0,0,0,0,0] nodes_falsenodeids=[0,0,0,0,0] class_treeids=[0,1,2,3,4] "
              "class_nodeids=[0,0,0,0,0] class_ids=[0,0,0,0,0] class_weights=[0.1,0.1,0.1,0.1,0.1] "
              "classlabels_int64s=[5,7];"
              "expect label int64[1] = 5; expect scores float32[1,2] = 0.5 0.5");
}

Test(ml_trees, three_classes)
{
    YIELDS(ML "input x int64[2,1] = -1 1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_strings=['a','b','c'] class_treeids=[0,0,0,0] class_nodeids=[1,1,2,2] "
              "class_ids=[1,2,0,2] class_weights=[-1.0,-2.0,0.5,1.0] post_transform='SOFTMAX';"
              "expect label string[2] = b c; expect scores float32[2,3] = 0.6652409 0.2447285 0.09003057 0.3071959 "
              "0.1863237 0.5064804");
    YIELDS(ML "input x float32[1] = -1; label, scores = ai.onnx.ml:TreeEnsembleClassifier(x) " STUMP
              "classlabels_int64s=[3,2,1] class_treeids=[0,0] class_nodeids=[1,2] class_ids=[1,2] "
              "class_weights=[-1.0,1.0] base_values=[0.0,0.5,0.25];"
              "expect label int64[1] = 1; expect scores float32[1,3] = 0 -0.5 0.25");
}

#define DAMAGED                                                                                               \
    ML "input x float32[1,1]; y = ai.onnx.ml:TreeEnsembleRegressor(x) n_targets=1 nodes_treeids=[0,0,0] "     \
       "nodes_nodeids=[%s] nodes_featureids=[%s] nodes_modes=['%s','LEAF','LEAF'] nodes_values=[0.0,0.0,0.0]" \
       " nodes_truenodeids=[%s] nodes_falsenodeids=[2,0,0] target_treeids=[0,0] target_nodeids=[%s] "         \
       "target_ids=[%s] target_weights=[1.0,2.0]; output y"

Test(ml_trees, damaged_attributes)
{
    STOPS(INVALID_MODEL, "tree 0 has a cycle", DAMAGED, "0,1,2", "0,0,0", "BRANCH_LEQ", "0,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "nodes_truenodeids holds 7, which is no node", DAMAGED, "0,1,2", "0,0,0", "BRANCH_LEQ",
          "7,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "two nodes with the id 2", DAMAGED, "0,2,2", "0,0,0", "BRANCH_LEQ", "1,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "nodes_nodeids holds 2 values, but 3", DAMAGED, "0,1", "0,0,0", "BRANCH_LEQ", "1,0,0", "1,2",
          "0,0");
    STOPS(INVALID_MODEL, "nodes_featureids holds -1", DAMAGED, "0,1,2", "-1,0,0", "BRANCH_LEQ", "1,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "the trees need 2 features", DAMAGED, "0,1,2", "1,0,0", "BRANCH_LEQ", "1,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "which is no mode", DAMAGED, "0,1,2", "0,0,0", "TWIG", "1,0,0", "1,2", "0,0");
    STOPS(INVALID_MODEL, "target_nodeids holds 3", DAMAGED, "0,1,2", "0,0,0", "BRANCH_LEQ", "1,0,0", "1,3", "0,0");
    STOPS(INVALID_MODEL, "target_ids holds 1", DAMAGED, "0,1,2", "0,0,0", "BRANCH_LEQ", "1,0,0", "1,2", "0,1");
    STOPS(INVALID_MODEL, "base_values holds 3 values",
          ML "input x float32[1,1]; y = ai.onnx.ml:TreeEnsembleRegressor(x) " TWO_TREES
             "base_values=[1.0,2.0,3.0]; output y");
}

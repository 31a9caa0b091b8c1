/* The operators of ai.onnx.ml. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(ml, label_encoder)
{
    YIELDS(
        "import ai.onnx.ml 4; input x float32[3] = nan 1 2; y = ai.onnx.ml:LabelEncoder(x) keys_floats=[1.0,nan,1.0] "
        "values_strings=['a','b','c']; expect y string[3] = b c _Unused");
    YIELDS("import ai.onnx.ml 1; input x string[2] = b z; y = ai.onnx.ml:LabelEncoder(x) classes_strings=['a','b'] "
           "default_int64=7;"
           "z = ai.onnx.ml:LabelEncoder(y) classes_strings=['p','q'] default_string='r'; expect y int64[2] = 1 7; "
           "expect z string[2] = q r");
    STOPS(INVALID_MODEL, "2 keys, but 1 values",
          "import ai.onnx.ml 2; input x int64[1]; y = ai.onnx.ml:LabelEncoder(x) keys_int64s=[1,2] values_int64s=[1]; "
          "output y");
}

Test(ml, features)
{
    YIELDS(ROW "input i int64[2] = 4 2; input one int64[] = 3; a = ai.onnx.ml:ArrayFeatureExtractor(x, i);"
               "b = ai.onnx.ml:ArrayFeatureExtractor(x, one); c = ai.onnx.ml:Binarizer(x) threshold=2.0;"
               "expect a int32[1,2] = 4 2; expect b int32[1,1] = 3; expect c int32[5] = 0 0 0 1 1");
}

/* Two stumps: x <= 0, where a missing value counts as true, and x in {1, 5}. */
#define TREES(leaves)                                                                                         \
    "import ai.onnx.ml 5; input x float32[3,1] = nan 1 2; y = ai.onnx.ml:TreeEnsemble(x) n_targets=1 "        \
    "tree_roots=[0,1] "                                                                                       \
    "nodes_featureids=[0,0] nodes_modes=<uint8[2] = 0 6> nodes_splits=<float32[2] = 0 0> "                    \
    "membership_values=<float32[3] = 1 5 nan> nodes_missing_value_tracks_true=[1,0] nodes_truenodeids=[0,2] " \
    "nodes_falsenodeids=[1,3] nodes_falseleafs=[1,1] leaf_targetids=[0,0,0,0] "                               \
    "leaf_weights=<float32[4] = 0.1 0.2 0.775 0.3> nodes_trueleafs=" leaves " "

Test(ml, tree_ensemble)
{
    YIELDS(TREES("[1,1]") "aggregate_function=0; expect y float32[3,1] = 0.2 0.4875 0.25");
    YIELDS(TREES("[1,1]") "aggregate_function=2; expect y float32[3,1] = 0.1 0.2 0.2");
    YIELDS(TREES("[1,1]") "post_transform=4; expect y float32[3,1] = -0.253347 1.959964 0");
    STOPS(INVALID_MODEL, "cycle", TREES("[0,1]") "; output y");
    STOPS(INVALID_MODEL, "nodes_truenodeids holds 2", TREES("[1,0]") "; output y");
}

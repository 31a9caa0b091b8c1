/* SVMClassifier and SVMRegressor. The expected values are ONNX Runtime's. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define ML "import ai.onnx.ml 3;"

#define TWO_VECTORS \
    "support_vectors=[1.0,0.5,-1.0,2.0] coefficients=[1.0,-0.75] rho=[0.25] kernel_params=[0.5,0.25,3.0] "

#define THREE_CLASSES                                                                                \
    "support_vectors=[1.0,2.0,-1.0,0.0,-2.0,1.0,0.0,-3.0] vectors_per_class=[1,2,1] "                \
    "coefficients=[1.0,-0.5,-0.5,-1.0,0.75,0.5,0.25,-0.75] rho=[0.125,-0.25,0.5] kernel_type='RBF' " \
    "kernel_params=[0.25,0.0,3.0] classlabels_strings=['a','b','c'] "

Test(ml_svm, each_kernel)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS
              "n_supports=2 kernel_type='LINEAR';"
              "expect y float32[2,1] = 0 -2");
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS
              "n_supports=2 kernel_type='POLY';"
              "expect y float32[2,1] = -1.816406 -1.216797");
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS
              "n_supports=2 kernel_type='RBF';"
              "expect y float32[2,1] = 0.473151 0.1418459");
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS
              "n_supports=2 kernel_type='SIGMOID';"
              "expect y float32[2,1] = 0.392252 -0.5105658");
}

Test(ml_svm, one_class)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS
              "n_supports=2 one_class=1;"
              "expect y float32[2,1] = -1 -1");
}

Test(ml_svm, two_classes)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; label, scores = ai.onnx.ml:SVMClassifier(x) " TWO_VECTORS
              "vectors_per_class=[1,1] classlabels_ints=[5,7];"
              "expect label int64[2] = 7 7; expect scores float32[2,2] = -0 0 2 -2");
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; label, scores = ai.onnx.ml:SVMClassifier(x) " TWO_VECTORS
              "vectors_per_class=[1,1] classlabels_ints=[5,7] post_transform='LOGISTIC';"
              "expect label int64[2] = 7 7; expect scores float32[2,2] = 0.5 0.5 0.880797 0.119203");
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; label, scores = ai.onnx.ml:SVMClassifier(x) " TWO_VECTORS
              "vectors_per_class=[1,1] classlabels_ints=[5,7] prob_a=[-1.5] prob_b=[0.25];"
              "expect label int64[2] = 7 7; expect scores float32[2,2] = 0.4376929 0.5623071 0.037297 0.962703");
}

Test(ml_svm, three_classes)
{
    YIELDS(ML "input x int32[2,2] = 1 2 -1 0; label, scores = ai.onnx.ml:SVMClassifier(x) " THREE_CLASSES ";"
              "expect label string[2] = a b; expect scores float32[2,3] = 1.01629 0.4984966 0.5870613 -0.5429301 "
              "-0.2305835 1.090069");
    YIELDS(ML "input x float32[3,2] = 1 2 -1 0 nan 0; label, scores = ai.onnx.ml:SVMClassifier(x) " THREE_CLASSES
              "prob_a=[-2.0,-1.5,-1.0] prob_b=[0.0,0.25,-0.25];"
              "expect label string[3] = a b c; expect scores float32[3,3] = 0.6112792 0.1572662 0.2314545 0.1712494"
              " 0.6341845 0.1945661 0.3333333 0.3333333 0.3333333");
}

Test(ml_svm, without_support_vectors)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:SVMRegressor(x) "
              "coefficients=[1.0,2.0] rho=[0.5] kernel_params=[0.0,0.0,0.0];"
              "expect y float32[2,1] = 5.5 0.5");
    YIELDS(ML "input x float32[3,1] = 1 -1 nan; label, scores = ai.onnx.ml:SVMClassifier(x) "
              "coefficients=[3.0,2.0] rho=[0.5] kernel_params=[0.0,0.0,0.0] classlabels_ints=[5,7];"
              "expect label int64[3] = 7 7 5; expect scores float32[3,2] = 3.5 2.5 -2.5 -1.5 nan nan");
}

Test(ml_svm, damaged_attributes)
{
    STOPS(INVALID_MODEL, "holds 2 values, but 3 are needed",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS "n_supports=3; output y");
    STOPS(INVALID_MODEL, "n_supports must be",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS "n_supports=-1; output y");
    STOPS(INVALID_MODEL, "the model has 2 features",
          ML "input x float32[1,3]; y = ai.onnx.ml:SVMRegressor(x) " TWO_VECTORS "n_supports=2; output y");
    STOPS(INVALID_MODEL, "rho must hold",
          ML "input x float32[1,1]; y = ai.onnx.ml:SVMRegressor(x) "
             "coefficients=[1.0]; output y");
    STOPS(INVALID_MODEL, "counts of 0 or more",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMClassifier(x) " TWO_VECTORS
             "vectors_per_class=[3,-1] classlabels_ints=[0,1]; output y");
    STOPS(INVALID_MODEL, "vectors_per_class holds 1 values",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMClassifier(x) " TWO_VECTORS
             "vectors_per_class=[2] classlabels_ints=[0,1]; output y");
    STOPS(INVALID_MODEL, "prob_a holds 1 values, but 3",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMClassifier(x) " THREE_CLASSES
             "prob_a=[1.0] prob_b=[1.0]; output y");
    STOPS(INVALID_MODEL, "prob_b holds 0 values",
          ML "input x float32[1,2]; y = ai.onnx.ml:SVMClassifier(x) " THREE_CLASSES "prob_a=[1.0,1.0,1.0]; output y");
}

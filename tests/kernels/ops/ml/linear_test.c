/* LinearClassifier and LinearRegressor. The expected values are ONNX Runtime's. */
#include <string.h>

#include "tests/kernels/ops/on_ref_and_cpu.h"

#define ML "import ai.onnx.ml 3;"

Test(ml_linear, several_classes)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0,0.0,0.0,1.0,-1.0,-1.0] intercepts=[0.0,-1.5,0.25] "
              "classlabels_strings=['a','b','c'] post_transform='SOFTMAX';"
              "expect label string[2] = a c; expect scores float32[2,3] = 0.6134787 0.3720936 0.01442764 0.1289557 "
              "0.1289557 0.7420887");
    YIELDS(ML "input x int64[2] = 3 -2; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0,2.0,-1.0,-2.0] intercepts=[0.5,-0.5] classlabels_ints=[5,7] "
              "post_transform='LOGISTIC' multi_class=0;"
              "expect label int64[1] = 7; expect scores float32[1,2] = 0.3775407 0.6224593");
}

Test(ml_linear, ties_and_nan_go_to_the_first_class)
{
    YIELDS(ML "input t float32[2,3] = 1 nan 0 1 0 2; x = Transpose(t); label = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0,0.0,0.0,1.0] intercepts=[0.0,0.0] classlabels_ints=[5,7] post_transform='SOFTMAX';"
              "expect label int64[3] = 5 5 7");
}

Test(ml_linear, a_transform_without_a_standard_operator)
{
    YIELDS(ML "input x float32[1,2] = 0 2; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0,0.0,0.0,1.0] intercepts=[0.0,0.0] classlabels_ints=[5,7] "
              "post_transform='SOFTMAX_ZERO'; expect label int64[1] = 7; expect scores float32[1,2] = 0 1");
}

Test(ml_linear, the_usual_forms_run_on_the_fast_gemm)
{
    test_model *model = model_from_text(ML "input x float32[300,2]; label, scores = ai.onnx.ml:LinearClassifier(x) "
                                           "coefficients=[1.0,0.5,-0.5,1.0] classlabels_ints=[5,7] "
                                           "post_transform='LOGISTIC'; output label scores");
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);

    cr_expect_null(strstr(steps_of(run, true), "ref:"), "%s", steps_of(run, true));
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

Test(ml_linear, one_row_for_two_classes)
{
    YIELDS(ML "input x float64[3,1] = -0.25 0.25 nan; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0] intercepts=[0.0] classlabels_ints=[5,7] post_transform='NONE';"
              "expect label int64[3] = 5 7 5; expect scores float32[3,2] = 1.25 -0.25 0.75 0.25 nan nan");
    YIELDS(ML "input x float64[3,1] = -0.25 0.25 nan; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0] intercepts=[0.0] classlabels_ints=[5,7] post_transform='LOGISTIC';"
              "expect label int64[3] = 5 7 5; expect scores float32[3,2] = 0.5621765 0.4378235 0.4378235 0.5621765 "
              "nan nan");
    YIELDS(ML "input x float64[3,1] = -0.25 0.25 nan; label, scores = ai.onnx.ml:LinearClassifier(x) "
              "coefficients=[1.0] intercepts=[0.0] classlabels_ints=[5,7] post_transform='SOFTMAX';"
              "expect label int64[3] = 5 7 5; expect scores float32[3,2] = 1.25 -0.25 0.75 0.25 nan nan");
}

Test(ml_linear, regression)
{
    YIELDS(ML "input x float32[2,2] = 1 2 -1 0.5; y = ai.onnx.ml:LinearRegressor(x) "
              "coefficients=[1.0,2.0,3.0,4.0] intercepts=[0.5,-1.0] targets=2;"
              "expect y float32[2,2] = 5.5 10 0.5 -2");
    YIELDS(ML "input x float32[15] = 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14; y = ai.onnx.ml:LinearRegressor(x) "
              "coefficients=[-1.0,0.0,1.0,2.0,-1.0,0.0,1.0,2.0,-1.0,0.0,1.0,2.0,-1.0,0.0,1.0] "
              "post_transform='LOGISTIC';"
              "expect y float32[1,1] = 50");
}

Test(ml_linear, damaged_attributes)
{
    STOPS(INVALID_MODEL, "do not make 2 rows",
          ML "input x float32[1,2]; y = ai.onnx.ml:LinearRegressor(x) "
             "targets=2 coefficients=[1.0,2.0,3.0]; output y");
    STOPS(INVALID_MODEL, "targets must be positive",
          ML "input x float32[1,1]; y = ai.onnx.ml:LinearRegressor(x) "
             "targets=0 coefficients=[1.0]; output y");
    STOPS(INVALID_MODEL, "2 intercepts, but 1 targets",
          ML "input x float32[1,1]; y = ai.onnx.ml:LinearRegressor(x) "
             "coefficients=[1.0] intercepts=[1.0,2.0]; output y");
    STOPS(INVALID_MODEL, "the model has 1 features",
          ML "input x float32[1,2]; y = ai.onnx.ml:LinearRegressor(x) "
             "coefficients=[1.0]; output y");
    STOPS(INVALID_MODEL, "1 class labels, but its scores need 2",
          ML "input x float32[1,1]; y = ai.onnx.ml:LinearClassifier(x) "
             "coefficients=[1.0] intercepts=[1.0] classlabels_ints=[1]; output y");
    STOPS(INVALID_MODEL, "must hold labels",
          ML "input x float32[1,1]; y = ai.onnx.ml:LinearClassifier(x) "
             "coefficients=[1.0] intercepts=[1.0]; output y");
}

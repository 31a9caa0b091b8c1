/* The operators of ai.onnx.ml that prepare features, and ZipMap. The expected values are ONNX Runtime's. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define ML "import ai.onnx.ml 3;"

Test(ml_features, scaler)
{
    YIELDS(ML "input x float32[3,2] = 1 -3 0 0 -1 -2; y = ai.onnx.ml:Scaler(x) "
              "offset=[1.0,-1.0] scale=[0.5,2.0];"
              "expect y float32[3,2] = 0 -4 -0.5 2 -1 -2");
    YIELDS(ML "input x int64[2] = 1 4; y = ai.onnx.ml:Scaler(x) "
              "offset=[1.0] scale=[0.5];"
              "expect y float32[2] = 0 1.5");
    STOPS(INVALID_MODEL, "scale holds 2 values",
          ML "input x float32[1,3]; y = ai.onnx.ml:Scaler(x) "
             "offset=[1.0,1.0] scale=[1.0,1.0]; output y");
    STOPS(INVALID_MODEL, "0 offsets, but 1 scales",
          ML "input x float32[1,3]; y = ai.onnx.ml:Scaler(x) "
             "scale=[1.0]; output y");
}

Test(ml_features, imputer)
{
    YIELDS(ML "input x float32[2,2] = nan 0 1 nan; y = ai.onnx.ml:Imputer(x) "
              "imputed_value_floats=[5.0,6.0] replaced_value_float=nan;"
              "expect y float32[2,2] = 5 0 1 6");
    YIELDS(ML "input x float32[2] = nan 0; y = ai.onnx.ml:Imputer(x) "
              "imputed_value_floats=[5.0];"
              "expect y float32[2] = nan 5");
    YIELDS(ML "input x int64[3] = -1 3 -1; y = ai.onnx.ml:Imputer(x) "
              "imputed_value_int64s=[7] replaced_value_int64=-1;"
              "expect y int64[3] = 7 3 7");
    STOPS(INVALID_MODEL, "imputed_value_int64s holds 0 values",
          ML "input x int64[2]; y = ai.onnx.ml:Imputer(x) "
             "imputed_value_floats=[1.0]; output y");
}

Test(ml_features, normalizer)
{
    YIELDS(ML "input x float32[3,2] = 1 -3 0 0 -1 -2; y = ai.onnx.ml:Normalizer(x) "
              "norm='MAX';"
              "expect y float32[3,2] = 1 -3 0 0 1 2");
    YIELDS(ML "input x float32[3,2] = 1 -3 0 0 -1 -2; y = ai.onnx.ml:Normalizer(x) "
              "norm='L1';"
              "expect y float32[3,2] = 0.25 -0.75 0 0 -0.3333333 -0.6666667");
    YIELDS(ML "input x float32[3,2] = 1 -3 0 0 -1 -2; y = ai.onnx.ml:Normalizer(x) "
              "norm='L2';"
              "expect y float32[3,2] = 0.3162278 -0.9486833 0 0 -0.4472136 -0.8944272");
    YIELDS(ML "input x float64[3] = 1 nan 2; y = ai.onnx.ml:Normalizer(x) "
              "norm='MAX';"
              "expect y float32[3] = 0.5 nan 1");
}

Test(ml_features, one_hot_encoder)
{
    YIELDS(ML "input x float32[3] = 1.75 nan 9; y = ai.onnx.ml:OneHotEncoder(x) "
              "cats_int64s=[0,1];"
              "expect y float32[3,2] = 0 1 0 0 0 0");
    YIELDS(ML "input x string[2,1] = b a; y = ai.onnx.ml:OneHotEncoder(x) "
              "cats_strings=['a','b'] zeros=0;"
              "expect y float32[2,1,2] = 0 1 1 0");
    STOPS(INVALID_INPUT, "element 1 of X is in no category",
          ML "input x int64[2] = 1 2; y = ai.onnx.ml:OneHotEncoder(x) "
             "cats_int64s=[1] zeros=0; output y");
}

Test(ml_features, category_mapper)
{
    YIELDS(ML "input x string[2] = b c; y = ai.onnx.ml:CategoryMapper(x) "
              "cats_strings=['a','b'] cats_int64s=[4,2] default_int64=9 default_string='z';"
              "expect y int64[2] = 2 9");
    YIELDS(ML "input x int64[2] = 4 5; y = ai.onnx.ml:CategoryMapper(x) "
              "cats_strings=['a','b'] cats_int64s=[4,2] default_int64=9 default_string='z';"
              "expect y string[2] = a z");
    STOPS(INVALID_MODEL, "2 keys, but 1 values",
          ML "input x int64[1]; y = ai.onnx.ml:CategoryMapper(x) "
             "cats_strings=['a','b'] cats_int64s=[1]; output y");
}

Test(ml_features, feature_vectorizer)
{
    YIELDS(ML "input x float32[3,2] = 1 -3 0 0 -1 -2; input w float32[3,1] = 7 8 9; y = "
              "ai.onnx.ml:FeatureVectorizer(x, w) "
              "inputdimensions=[1,2];"
              "expect y float32[3,3] = 1 7 0 0 8 0 -1 9 0");
    STOPS(INVALID_MODEL, "but there are 1 inputs",
          ML "input x float32[1,1]; y = ai.onnx.ml:FeatureVectorizer(x) "
             "inputdimensions=[1,1]; output y");
}

Test(ml_features, zip_map_keeps_the_order_of_its_labels)
{
    YIELDS(ML "input x float32[2] = 0.25 0.75; y = ai.onnx.ml:ZipMap(x) classlabels_int64s=[9,4];"
              "expect y float32[1,2] = 0.25 0.75");
    STOPS(INVALID_MODEL, "there are 1 class labels",
          ML "input x float32[1,2]; y = ai.onnx.ml:ZipMap(x) "
             "classlabels_strings=['a']; output y");
}

/* The operators that never became standard. Expected values are ONNX Runtime's. */
#include "tests/kernels/ops/on_ref.h"

#define IMAGE "opset 7; input x float32[1,1,3,4] = 0 1 2 3 4 5 6 7 8 9 10 11;"
#define CHANNELS "opset 7; input x float32[2,2,1,1] = 1 10 3 30;"

static void expect_arithmetic(prt_backend_choice backend)
{
    if (!can_test(backend))
        return;
    expect_outputs(strict_options_for(backend),
                   model_from_text("opset 7; input x float32[1,3,1,1] = -2 0.5 3; a = Affine(x) alpha=2.0 beta=0.5;"
                                   "b = Scale(x) scale=-3.0; c = ScaledTanh(x) alpha=2.0 beta=0.5;"
                                   "d = ParametricSoftplus(x) alpha=2.0 beta=0.5;"
                                   "e = ImageScaler(x) scale=0.5 bias=[1.0,2.0,-3.0];"
                                   "expect a float32[1,3,1,1] = -3.5 1.5 6.5; expect b float32[1,3,1,1] = 6 -1.5 -9;"
                                   "expect c float32[1,3,1,1] = -1.5231884 0.48983732 1.8102967;"
                                   "expect d float32[1,3,1,1] = 0.6265233 1.6518788 3.4028268;"
                                   "expect e float32[1,3,1,1] = 0 2.25 -1.5"));
}

Test(experimental, arithmetic)
{
    expect_arithmetic(PRT_BACKEND_REF);
    expect_arithmetic(PRT_BACKEND_CPU);
}

Test(gpu_experimental, arithmetic)
{
    expect_arithmetic(PRT_BACKEND_GPU);
}

Test(experimental, image_scaler_runs_as_a_batch_normalization)
{
    const prt_options cpu = options_for(PRT_BACKEND_CPU);

    expect_like_reference(cpu, "simd:ImageScaler+Relu",
                          model_from_text(CHANNELS "s = ImageScaler(x) bias=[-2.0,1.0]; y = Relu(s); output y"));
    expect_outputs(cpu,
                   model_from_text(CHANNELS "y = ImageScaler(x) scale=2.0; expect y float32[2,2,1,1] = 2 20 6 60"));
    expect_refusal(cpu, PRT_INVALID_MODEL, "bias has 1 entries, but the input has 2 channels",
                   model_from_text(CHANNELS "y = ImageScaler(x) bias=[1.0]; output y"));
    expect_refusal(cpu, PRT_INVALID_MODEL, "its rank must be 4",
                   model_from_text("input x float32[2,1]; y = ImageScaler(x) bias=[1.0]; output y"));
}

Test(experimental, crop)
{
    GIVES(IMAGE "y = Crop(x) border=[1,2,1,0]; expect y float32[1,1,1,2] = 9 10");
    GIVES(IMAGE "y = Crop(x) border=[1,0,9,9] scale=[2,3]; expect y float32[1,1,2,3] = 1 2 3 5 6 7");
    REFUSES(INVALID_MODEL, "does not fit axis 3", IMAGE "y = Crop(x) border=[3,0,2,0]; output y");
    REFUSES(INVALID_MODEL, "does not fit axis 2", IMAGE "y = Crop(x) border=[0,2,0,0] scale=[2,1]; output y");
    REFUSES(INVALID_MODEL, "negative", IMAGE "y = Crop(x) border=[-1,0,0,0]; output y");
    REFUSES(INVALID_MODEL, "border has 2 entries", IMAGE "y = Crop(x) border=[1,1]; output y");
}

Test(experimental, dynamic_slice)
{
    GIVES(IMAGE "input s int32[2] = -3 1; input e int32[2] = 100 2; input a int32[2] = 3 2;"
                "y = DynamicSlice(x, s, e, a); expect y float32[1,1,1,3] = 5 6 7");
    GIVES(CHANNELS "const s int64[1] = 1; const e int64[1] = 2; y = DynamicSlice(x, s, e);"
                   "expect y float32[1,2,1,1] = 3 30");
}

Test(experimental, mean_variance_normalization)
{
    GIVES(CHANNELS "y = MeanVarianceNormalization(x); expect y float32[2,2,1,1] = -1 -1 1 1");
    GIVES(CHANNELS "y = MeanVarianceNormalization(x) across_channels=1 normalize_variance=0;"
                   "expect y float32[2,2,1,1] = -10 -1 -8 19");
    GIVES("input x float32[2,2] = 1 10 3 30; y = MeanVarianceNormalization(x); expect y float32[2,2] = -1 -1 1 1");
}

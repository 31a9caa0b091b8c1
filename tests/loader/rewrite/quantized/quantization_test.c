/* Every rewrite of quantized graphs fires on its pattern, and stays away from a near miss. */
#include <string.h>

#include "tests/support/run.h"

#define SCALES "const s float32[] = 0.02; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
#define IMAGE SCALES "input q uint8[1,4,6,5] ~ 0 255; x = DequantizeLinear(q, s, z);"
#define SECOND "input r uint8[1,4,6,5] ~ 0 255; v = DequantizeLinear(r, t, u);"
#define ROWS SCALES "input q uint8[4,4] ~ 0 255; x = DequantizeLinear(q, s, z);"
#define CHANNELS "const c float32[4] = 0.001 0.002 0.004 0.003;"
#define FILTERS CHANNELS "const k int8[4,4,3,3] ~ -128 127; w = DequantizeLinear(k, c) axis=0;"
#define MATRIX(axis) CHANNELS "const k int8[4,4] ~ -128 127; w = DequantizeLinear(k, c) axis=" #axis ";"
#define BIAS(scales) \
    "const i int32[4] ~ -9000 9000; const d float32[4] = " scales "; b = DequantizeLinear(i, d) axis=0;"
#define SUM_SCALES "2e-5 4e-5 8e-5 6e-5"
#define REQUANTIZED "; y = QuantizeLinear(f, t, u); output y"
#define QUANTIZED_ALIKE "; y = QuantizeLinear(f, s, z); output y"
#define DYNAMIC "input x float32[4,4]; q, s, z = DynamicQuantizeLinear(x); const k int8[4,4] ~ -128 127;" CHANNELS
#define SUMS "i = MatMulInteger(q, k, z); f = Cast(i) to=1;"

/* NULL unless the text begins with an operator that has one. */
static const char *abbreviation_of(const char *text)
{
    if (strncmp(text, "Dequantize", strlen("Dequantize")) == 0)
        return "DQ";
    return strncmp(text, "Quantize", strlen("Quantize")) == 0 ? "Q" : NULL;
}

/* Runs the model, which may round to the step next to the reference's, and gives its steps with DequantizeLinear as DQ
 * and QuantizeLinear as Q. `reason` must be part of some step's. */
static void expect_plan(const char *steps, const char *reason, const char *text)
{
    const prt_options options = strict_options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("%s", text);
    test_run *run = must_run(model, &options);
    tolerance allowed = usual_tolerance;
    char found[256] = "";
    bool has_reason = reason == NULL;

    allowed.steps = 1;
    expect_reference_outputs(run, model, allowed);
    for (const char *name = steps_of(run, false); *name;) {
        const size_t length = PRT_MAX(strcspn(name, "+ "), 1);
        const char *brief = abbreviation_of(name);
        const size_t room = sizeof found - strlen(found) - 1;

        if (brief)
            strncat(found, brief, room);
        else
            strncat(found, name, PRT_MIN(length, room));
        name += length;
    }
    for (size_t i = 0; i < run->log.count && !has_reason; i++)
        has_reason = run->log.steps[i]->reason && strstr(run->log.steps[i]->reason, reason);
    cr_expect_str_eq(found, steps, "the steps are \"%s\", not \"%s\"\nin: %s", found, steps, text);
    cr_expect(has_reason, "no step says \"%s\"\nin: %s", reason, text);
    free_test_run(run);
    free_test_model(model);
}

Test(quantization, convolutions_fuse_with_their_bias_and_clamp)
{
    expect_plan("DQ+DQ+DQ+Conv+Relu+Q", NULL,
                IMAGE FILTERS BIAS(SUM_SCALES) "g = Conv(x, w, b) pads=[1,1,1,1]; f = Relu(g)" REQUANTIZED);
    expect_plan("DQ+DQ+Conv+Clip+Q", NULL,
                IMAGE FILTERS
                "const l float32[] = -0.5; const h float32[] = 1; g = Conv(x, w); f = Clip(g, l, h)" REQUANTIZED);
    expect_plan("DQ+DQ+Conv+Q", NULL, IMAGE FILTERS "const b float32[4]; f = Conv(x, w, b)" REQUANTIZED);
    expect_plan("DQ+DQ+Conv+Q", NULL, IMAGE FILTERS BIAS("2e-5 4e-5 8e-5 9e-4") "f = Conv(x, w, b)" REQUANTIZED);
}

Test(quantization, a_gemm_whose_float_result_is_wanted_keeps_integer_accumulators)
{
    expect_plan("DQ+DQ+DQ+Conv Q", NULL, IMAGE FILTERS BIAS(SUM_SCALES) "f = Conv(x, w, b)" REQUANTIZED " f");
    expect_plan("DQ+DQ+MatMul+Add", NULL,
                ROWS MATRIX(1) "const b float32[4]; g = MatMul(x, w); y = Add(b, g); output y");
}

Test(quantization, gemm_and_matmul_fuse)
{
    expect_plan("DQ+DQ+DQ+Gemm+Q", NULL, ROWS MATRIX(0) BIAS(SUM_SCALES) "f = Gemm(x, w, b) transB=1" REQUANTIZED);
    expect_plan("DQ+DQ+DQ+MatMul+Add+Q", NULL,
                ROWS MATRIX(-1) BIAS(SUM_SCALES) "g = MatMul(x, w); f = Add(g, b)" REQUANTIZED);
    expect_plan("DQ+DQ+Transpose+MatMul+Q", NULL, ROWS MATRIX(0) "e = Transpose(w); f = MatMul(x, e)" REQUANTIZED);
    expect_plan("DQ+MatMul+Q", NULL, ROWS "f = MatMul(x, x)" REQUANTIZED);
}

Test(quantization, gemms_stay_in_float_and_say_why)
{
    expect_plan("DQ MatMul Q", "another axis", ROWS MATRIX(0) "f = MatMul(x, w)" REQUANTIZED);
    expect_plan("DQ Gemm Q", "another axis", ROWS MATRIX(1) "f = Gemm(x, w) transB=1" REQUANTIZED);
    expect_plan("DQ Gemm Q", "alpha or beta", ROWS MATRIX(1) "f = Gemm(x, w) alpha=-1.0" REQUANTIZED);
    expect_plan("DQ MatMul Q", "not quantized", ROWS "const w float32[4,4]; f = MatMul(x, w)" REQUANTIZED);
    expect_plan("DQ MatMul Q", "in blocks",
                ROWS "const k int8[4,4] ~ -128 127; const c float32[2,4] ~ 0.001 0.01;"
                     "w = DequantizeLinear(k, c) axis=0 block_size=2; f = MatMul(x, w)" REQUANTIZED);
    expect_plan("DQ MatMul Q", "in blocks",
                ROWS "const k int8[4,512] ~ -128 127; const c float32[2,512] ~ 0.001 0.01;"
                     "w = DequantizeLinear(k, c) axis=0 block_size=2; f = MatMul(x, w)" REQUANTIZED);
    expect_plan("DQ Conv Q", "not constant", IMAGE FILTERS "input b float32[4]; f = Conv(x, w, b)" REQUANTIZED);
    expect_plan("DQ ConvTranspose Q", "no integer kernel", IMAGE FILTERS "f = ConvTranspose(x, w)" REQUANTIZED);
    expect_plan("DQ Conv Q", "more than one scale",
                SCALES FILTERS
                "input q uint8[1,4,6,5] ~ 0 255; x = DequantizeLinear(q, c); f = Conv(x, w)" REQUANTIZED);
}

Test(quantization, sums_pools_and_softmax_fuse)
{
    expect_plan("DQ+DQ+Add+Relu+Q", NULL, IMAGE SECOND "g = Add(x, v); f = Relu(g)" REQUANTIZED);
    expect_plan("DQ+DQ+Sub+Q", NULL, IMAGE SECOND "f = Sub(v, x)" REQUANTIZED);
    expect_plan("DQ+DQ+Mul+Q", NULL, IMAGE SECOND "f = Mul(x, v)" REQUANTIZED);
    expect_plan("DQ+AveragePool+Q", NULL, IMAGE "f = AveragePool(x) kernel_shape=[2,3] pads=[1,1,0,0]" REQUANTIZED);
    expect_plan("DQ+ReduceMean+Q", NULL, IMAGE "const a int64[2] = -1 2; f = ReduceMean(x, a)" REQUANTIZED);
    expect_plan("DQ+Softmax+Q", NULL,
                "opset 11;" IMAGE "f = Softmax(x) axis=2; const o float32[] = 0.001;"
                "y = QuantizeLinear(f, o); output y");
}

Test(quantization, sums_and_pools_stay_in_float)
{
    expect_plan("DQ DQ Add Q", "one 8-bit QuantizeLinear", IMAGE SECOND "f = Add(x, v)" REQUANTIZED " f");
    expect_plan("DQ DQ Add Q", "one 8-bit QuantizeLinear",
                IMAGE SECOND "f = Add(x, v); const n int16[] = 0; y = QuantizeLinear(f, t, n); output y");
    expect_plan("DQ Add Q", "not quantized", IMAGE "input v float32[5]; f = Add(x, v)" REQUANTIZED);
    expect_plan("DQ ReduceMean Q", NULL, IMAGE "const a int64[2] = 1 2; f = ReduceMean(x, a)" REQUANTIZED);
    expect_plan("DQ ReduceMean Q", NULL,
                SCALES "input q uint8[2,3,4] ~ 0 255; x = DequantizeLinear(q, s, z); const a int64[2] = -1 -2;"
                       "f = ReduceMean(x, a)" REQUANTIZED);
}

Test(quantization, functions_of_one_tensor_become_lookups)
{
    expect_plan("DQ+Sigmoid+Mul+Q", NULL, IMAGE "g = Sigmoid(x); f = Mul(x, g)" REQUANTIZED);
    expect_plan("DQ+Sub+Q", NULL, IMAGE "const h float32[] = 3; f = Sub(h, x)" REQUANTIZED);
    expect_plan("DQ+Q", NULL, IMAGE "const n int8[] = -5; y = QuantizeLinear(x, t, n); output y");
    expect_plan("DQ+Q", NULL, IMAGE "y = QuantizeLinear(x, s, z); output y");
    expect_plan("DQ Sub Q", NULL, IMAGE "const h float32[5]; f = Sub(h, x)" REQUANTIZED);
    expect_plan("DQ Sub Q", NULL, ROWS "const h float32[1,1,1] = 3; f = Sub(h, x)" REQUANTIZED);
    expect_plan("DQ DQ Div Q", "no integer kernel", IMAGE SECOND "f = Div(x, v)" REQUANTIZED);
}

Test(quantization, data_moves_as_bytes)
{
    expect_plan("DQ+Transpose+Q", NULL, IMAGE "f = Transpose(x)" QUANTIZED_ALIKE);
    expect_plan("DQ+MaxPool+Q", NULL, IMAGE "f = MaxPool(x) kernel_shape=[2,2]" QUANTIZED_ALIKE);
    expect_plan("DQ+Gather+Q", NULL, IMAGE "input i int64[3]; f = Gather(x, i) axis=1" QUANTIZED_ALIKE);
    expect_plan("DQ+Pad+Q", NULL, ROWS "const p int64[4] = 1 0 0 2; f = Pad(x, p)" QUANTIZED_ALIKE);
    expect_plan("DQ+Pad+Q", NULL,
                ROWS "const p int64[4] = 1 0 0 2; const h float32[] = 1; f = Pad(x, p, h)" QUANTIZED_ALIKE);
    expect_plan("DQ+Resize+Q", NULL, IMAGE "const h float32[4] = 1 1 2 1.5; f = Resize(x, , h)" QUANTIZED_ALIKE);
    expect_plan("DQ+Resize+Q", NULL,
                IMAGE "const h float32[4] = 1 1 2 1.5; f = Resize(x, , h) mode='linear'" QUANTIZED_ALIKE);
    expect_plan("DQ+Concat+Q", NULL, IMAGE "f = Concat(x, x) axis=1" QUANTIZED_ALIKE);
    expect_plan("DQ+DQ+Concat+Q", NULL, IMAGE SECOND "f = Concat(x, v) axis=1" QUANTIZED_ALIKE);
    expect_plan("DQ+Split+Q DQ+Split+Q", NULL,
                IMAGE "const n int64[2] = 1 3; g, f = Split(x, n) axis=1; e = QuantizeLinear(g, s, z)" QUANTIZED_ALIKE
                      " e");
}

Test(quantization, data_moves_as_floats_where_bytes_would_differ)
{
    expect_plan("DQ MaxPool Q", "scale and zero point of its input",
                IMAGE "f = MaxPool(x) kernel_shape=[2,2]" REQUANTIZED);
    expect_plan("DQ Transpose Q", NULL, IMAGE "f = Transpose(x); y = QuantizeLinear(f, s, u); output y");
    expect_plan("DQ Pad Q", NULL,
                ROWS "const p int64[4] = 1 0 0 2; input h float32[] = 1; f = Pad(x, p, h)" QUANTIZED_ALIKE);
    expect_plan("DQ Resize Q", NULL,
                ROWS
                "const o float32[4] = 0 0 1 2; const n int64[2] = 4 6; f = Resize(x, o, , n) extrapolation_value=1.0 "
                "coordinate_transformation_mode='tf_crop_and_resize'" QUANTIZED_ALIKE);
}

Test(quantization, dynamic_gemms_fuse)
{
    expect_plan("DynamicQuantizeLinear MatMulInteger+Cast+Mul+Mul+Add", NULL,
                DYNAMIC SUMS "m = Mul(s, c); g = Mul(f, m); const b float32[4]; y = Add(b, g); output y");
    expect_plan("DynamicQuantizeLinear ConvInteger+Cast+Mul+Mul", NULL,
                "input x float32[1,3,5,5]; q, s, z = DynamicQuantizeLinear(x); const k uint8[2,3,2,2] ~ 0 255;"
                "const n uint8[] = 120; const c float32[] = 0.01; i = ConvInteger(q, k, z, n) pads=[1,1,0,0];"
                "f = Cast(i) to=1; m = Mul(c, s); y = Mul(m, f); output y");
}

Test(quantization, dynamic_gemms_stay_apart)
{
    expect_plan("DynamicQuantizeLinear MatMulInteger Cast Mul", NULL, DYNAMIC SUMS "y = Mul(f, c); output y i");
    expect_plan("DynamicQuantizeLinear MatMulInteger Cast Mul", NULL,
                DYNAMIC SUMS "input m float32[4]; y = Mul(f, m); output y");
    expect_plan("DynamicQuantizeLinear MatMulInteger Cast Mul", NULL,
                DYNAMIC SUMS "const m float32[4,1] ~ 1 2; y = Mul(f, m); output y");
    expect_plan("ConvInteger Cast Mul", NULL,
                "input q uint8[1,1,4] ~ 0 255; const k uint8[4,1,1] ~ 0 255;" CHANNELS
                "i = ConvInteger(q, k); f = Cast(i) to=1; y = Mul(f, c); output y");
}

Test(quantization, a_quantized_lstm_runs_as_lstm_if_its_weights_are_constant)
{
    for (int is_constant = 0; is_constant < 2; is_constant++)
        expect_like_reference(
            options_for(PRT_BACKEND_CPU), is_constant ? "simd:DynamicQuantizeLSTM" : "ref:DynamicQuantizeLSTM",
            model_from_text("import com.microsoft 1; input x float32[3,2,5]; %s w int8[2,5,12] ~ -128 127;"
                            "const r uint8[2,3,12] ~ 0 255; const s float32[2,12] ~ 0.001 0.01; const z int8[2,12];"
                            "const t float32[2] ~ 0.001 0.01; const u uint8[2] ~ 120 130;"
                            "y, h = com.microsoft:DynamicQuantizeLSTM(x, w, r, , , , , , s, z, t, u) hidden_size=3 "
                            "direction='bidirectional'; output y h",
                            is_constant ? "const" : "input"));
}

static void expect_refused_everywhere(prt_status status, const char *fragment, const char *text, const char *detail)
{
    for (int fused = 0; fused < 2; fused++)
        expect_refusal(options_for(fused ? PRT_BACKEND_CPU : PRT_BACKEND_REF), status, fragment,
                       model_from_text("const bad %s; %s", detail, text));
}

/* The input stands for 2, -1, 0 and -3. The expected values follow from the two formulas. */
Test(quantization, scales_may_be_negative_or_zero)
{
    static const char *const cases[][2] = {
        {"f = MaxPool(x) kernel_shape=[2]; y = QuantizeLinear(f, minus, z)", "[1,1,3] = 6 10 10"},
        {"f = Transpose(x); y = QuantizeLinear(f, minus, z)", "[4,1,1] = 6 12 10 16"},
        {"f = Relu(x); y = QuantizeLinear(f, minus, z)", "[1,1,4] = 6 10 10 10"},
        {"f = Add(x, x); y = QuantizeLinear(f, minus, z)", "[1,1,4] = 2 14 10 22"},
        {"a = Add(x, x); f = Relu(a); y = QuantizeLinear(f, minus, z)", "[1,1,4] = 2 10 10 10"},
        {"c = Conv(x, w); f = Relu(c); y = QuantizeLinear(f, minus, z)", "[1,2,4] = 10 8 10 4 10 10 10 10"},
        {"f = Conv(x, w); y = QuantizeLinear(f, minus, z)", "[1,2,4] = 14 8 10 4 10 10 10 10"},
        {"f = Transpose(x); y = QuantizeLinear(f, none, z)", "[4,1,1] = 255 0 0 0"},
        {"d = DequantizeLinear(q, none, z); f = Transpose(d); y = QuantizeLinear(f, none, z)", "[4,1,1] = 0 0 0 0"},
        {"const t float32[] = 0.5; y = QLinearConv(q, minus, z, k, t, o, none, z)", "[1,2,4] = 255 0 0 0 255 0 0 0"},
        {"const big float32[] = -100; const t float32[] = 0.01\n"
         "y = com.microsoft:QLinearSoftmax(q, big, z, t, z) opset=13",
         "[1,1,4] = 110 10 10 10"},
    };

    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend <= PRT_BACKEND_XNNPACK; backend++)
        for (size_t i = 0; i < PRT_COUNT(cases) && can_test(backend); i++)
            expect_outputs(options_for(backend),
                           model_from_text("import com.microsoft 1; input q uint8[1,1,4] = 6 12 10 16\n"
                                           "const minus float32[] = -0.5; const none float32[] = 0\n"
                                           "const z uint8[] = 10; const o int8[] = 0; const k int8[2,1,1] = 2 5\n"
                                           "const c2 float32[2] = -0.5 0; w = DequantizeLinear(k, c2) axis=0\n"
                                           "x = DequantizeLinear(q, minus, z); %s; expect y uint8%s",
                                           cases[i][0], cases[i][1]));
}

Test(quantization, bad_scales_are_refused_by_name)
{
    static const char *const scales[] = {"float32[] = -inf", "float32[] = inf", "float32[] = nan"};

    for (size_t i = 0; i < PRT_COUNT(scales); i++) {
        expect_refused_everywhere(PRT_INVALID_MODEL, "node \"y\" (QuantizeLinear): the scale is",
                                  IMAGE FILTERS "f = Conv(x, w); y = QuantizeLinear(f, bad); output y", scales[i]);
        expect_refused_everywhere(PRT_INVALID_MODEL, "node \"w\" (DequantizeLinear): the scale is",
                                  ROWS "const k int8[4,4]; w = DequantizeLinear(k, bad); f = MatMul(x, w)" REQUANTIZED,
                                  scales[i]);
        expect_refused_everywhere(PRT_INVALID_MODEL, "node \"y\" (QLinearMatMul): the weights' scale is",
                                  ROWS "y = QLinearMatMul(q, s, z, q, bad, z, t, u); output y", scales[i]);
        expect_refused_everywhere(PRT_INVALID_MODEL, "node \"y\" (QLinearAdd): the output's scale is",
                                  "import com.microsoft 1;" ROWS
                                  "y = com.microsoft:QLinearAdd(q, s, z, q, s, z, bad, u); output y",
                                  scales[i]);
    }
    expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "node \"y\" (QuantizeLinear): the scale is inf",
                   model_from_text("input x float32[4]; input s float32[] = inf; y = QuantizeLinear(x, s); output y"));
}

Test(quantization, a_wrong_count_of_scales_is_refused_by_name)
{
    expect_refused_everywhere(PRT_INVALID_MODEL, "node \"w\" (DequantizeLinear): the scale has shape [3]",
                              IMAGE
                              "const k int8[4,4,1,1]; w = DequantizeLinear(k, bad) axis=0; f = Conv(x, w)" REQUANTIZED,
                              "float32[3] ~ 1 2");
    expect_refused_everywhere(PRT_INVALID_MODEL, "node \"y\" (QLinearConv): the weights' scale has shape [3]",
                              IMAGE "const k uint8[4,4,1,1]; y = QLinearConv(q, s, z, k, bad, z, t, u); output y",
                              "float32[3] ~ 1 2");
}

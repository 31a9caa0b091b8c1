/* Every rewrite fires on its pattern, and stays away from a near miss. The reference runs the graph as written. */
#include "tests/support/run.h"

#define IMAGE "input x float32[1,4,6,5]; const w float32[6,4,3,3];"
#define STATISTICS "const s float32[6]; const b float32[6]; const m float32[6]; const v float32[6] ~ 0.5 2;"
#define ROWS "input x float32[2,3,8] ~ -3 3;"
#define HEADS "input q float32[1,2,5,4]; input k float32[1,2,4,5]; input v float32[1,2,5,3]; s = MatMul(q, k);"

static void expect_steps(const char *steps, const char *text)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), steps, model_from_text("%s", text));
}

/* For a near miss, whose nodes other rewrites may take. */
static void expect_no_step(const char *rewrite, const char *text)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("%s", text);
    test_run *run = must_run(model, &options);

    expect_reference_outputs(run, model, usual_tolerance);
    for (size_t i = 0; i < run->log.count; i++)
        for (const prt_node *node = run->log.steps[i]->key.node; node && node->part_count > 0; node = node->parts[0])
            cr_expect_null(strstr(node->rewrite, rewrite), "%s fired in: %s", rewrite, text);
    free_test_run(run);
    free_test_model(model);
}

Test(rewrites, constants_and_shape_arithmetic_leave_no_steps)
{
    expect_steps("Add", "input x float32[n=3]; const a float32[1]; b = Exp(a); s = Shape(x); f = Cast(s) to=1;"
                        "c = Mul(b, f); y = Add(x, c); output y");
}

Test(rewrites, views_need_no_memory)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[4,16]; const s int64[3] = 2 2 16; a = Cast(x) to=1;"
                                        "b = Reshape(a, s); c = Transpose(b) perm=[1,0,2]; y = Neg(c); z = Shape(y);"
                                        "output z");
    test_run *run = must_run(model, &options);

    cr_expect_eq(prt_context_arena_bytes(run->context), sizeof(float) * 4 * 16);
    free_test_run(run);
    free_test_model(model);
}

Test(rewrites, batch_normalization_folds_into_weights)
{
    expect_steps("Conv+BatchNormalization+Relu",
                 IMAGE STATISTICS "c = Conv(x, w); n = BatchNormalization(c, s, b, m, v); y = Relu(n); output y");
    expect_steps("ConvTranspose+BatchNormalization",
                 "input x float32[1,4,6,5]; const w float32[4,3,2,2]; const o float32[6];" STATISTICS
                 "c = ConvTranspose(x, w, o) group=2; y = BatchNormalization(c, s, b, m, v); output y");
}

Test(rewrites, batch_normalization_stays)
{
    expect_steps("Conv BatchNormalization",
                 IMAGE STATISTICS "c = Conv(x, w); y = BatchNormalization(c, s, b, m, v); output y c");
    expect_steps("Conv BatchNormalization", IMAGE STATISTICS
                 "c = Conv(x, w); y, p, q = BatchNormalization(c, s, b, m, v) training_mode=1; output y");
    expect_steps("Conv BatchNormalization", IMAGE STATISTICS "input u float32[6] ~ 1 2; c = Conv(x, w);"
                                                             "y = BatchNormalization(c, s, b, m, u); output y");
}

Test(rewrites, zero_padding_folds_into_the_window)
{
    expect_steps("Pad+Conv", IMAGE "const p int64[8] = 0 0 1 0 0 0 2 1; a = Pad(x, p); y = Conv(a, w) pads=[0,1,1,0];"
                                   "output y");
    expect_steps("Pad+Conv", "opset 9;" IMAGE "a = Pad(x) pads=[0,0,1,0,0,0,2,1]; y = Conv(a, w); output y");
}

Test(rewrites, other_padding_stays)
{
    static const char *const forms[] = {
        "const p int64[8] = 0 0 1 1 0 0 1 1; const f float32[] = 1; a = Pad(x, p, f); y = Conv(a, w)",
        "const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p) mode='edge'; y = Conv(a, w)",
        "const p int64[8] = 0 0 -1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w)",
        "const p int64[8] = 1 0 1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w)",
        "const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w) auto_pad='SAME_UPPER'",
    };

    for (size_t i = 0; i < PRT_COUNT(forms); i++)
        expect_like_reference(options_for(PRT_BACKEND_CPU), "Pad Conv",
                              model_from_text(IMAGE "%s; output y", forms[i]));
    expect_steps("Pad MaxPool", "input x float32[1,2,4,4] ~ -2 -1; const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p);"
                                "y = MaxPool(a) kernel_shape=[2,2]; output y");
}

Test(rewrites, epilogue_takes_residual_and_activation)
{
    expect_steps("Conv+Sub+Clip", IMAGE "input r float32[1,6,4,3]; const top float32[] = 0.5; c = Conv(x, w);"
                                        "d = Sub(r, c); y = Clip(d, , top); output y");
    expect_steps("MatMul+Add+Tanh", ROWS "const w float32[8,5]; const b float32[5]; p = MatMul(x, w); a = Add(b, p);"
                                         "y = Tanh(a); output y");
}

Test(rewrites, epilogue_stays_away)
{
    expect_steps("Conv Relu", IMAGE "c = Conv(x, w); y = Relu(c); output y c");
    expect_steps("Conv Add", IMAGE "input r float32[2,6,4,3]; c = Conv(x, w); y = Add(c, r); output y");
    expect_steps("Conv Mul", IMAGE "const r float32[1,1,1,1,1]; c = Conv(x, w); y = Mul(c, r); output y");
    expect_steps("Conv Mul", IMAGE "c = Conv(x, w); y = Mul(c, c); output y");
    expect_steps("Conv Clip", IMAGE "input top float32[]; c = Conv(x, w); y = Clip(c, , top); output y");
    expect_steps("Add Abs", "input i int64[3]; a = Add(i, i); y = Abs(a); output y");
    expect_steps("Conv Add", "opset 6;" IMAGE "const b float32[6]; c = Conv(x, w); y = Add(c, b) broadcast=1 axis=1;"
                             "output y");
}

#define GELU(root)                                                                            \
    ROWS "const r float32[] = " root "; const one float32[] = 1; const half float32[] = 0.5;" \
         "d = Div(x, r); e = Erf(d); g = Add(e, one); m = Mul(x, g); y = Mul(m, half); output y"
#define GELU_TANH(cubic)                                                                               \
    ROWS "const c float32[] = " cubic "; const r float32[] = 0.7978845608; const one float32[] = 1;"   \
         "const half float32[] = 0.5; const three float32[] = 3; h = Mul(x, half); p = Pow(x, three);" \
         "q = Mul(p, c); s = Add(x, q); a = Mul(s, r); t = Tanh(a); g = Add(t, one); y = Mul(h, g); output y"
#define HARD_SWISH(top)                                                                             \
    ROWS "const three float32[] = 3; const zero float32[] = 0; const six float32[] = 6;"            \
         "const top float32[] = " top "; a = Add(x, three); c = Clip(a, zero, top); m = Mul(x, c);" \
         "y = Div(m, six); output y"

Test(rewrites, activations_are_recognised)
{
    expect_steps("Sigmoid+Mul", ROWS "s = Sigmoid(x); y = Mul(s, x); output y");
    expect_steps("HardSigmoid+Mul", ROWS "s = HardSigmoid(x) alpha=0.25; y = Mul(x, s); output y");
    expect_steps("Add+Clip+Mul+Div", HARD_SWISH("6"));
    expect_steps("Div+Erf+Add+Mul+Mul", GELU("1.4142135624"));
    expect_steps("Mul+Pow+Mul+Add+Mul+Tanh+Add+Mul", GELU_TANH("0.044715"));
    expect_steps("Conv+Sigmoid+Mul", IMAGE "c = Conv(x, w); s = Sigmoid(c); y = Mul(c, s); output y");
}

Test(rewrites, near_activations_are_not)
{
    expect_no_step("activation", ROWS "input z float32[8]; s = Sigmoid(z); y = Mul(s, x); output y");
    expect_no_step("activation", ROWS "s = Sigmoid(x); y = Mul(s, x); output y s");
    expect_no_step("activation", HARD_SWISH("5"));
    expect_no_step("activation", GELU("1.41"));
    expect_no_step("activation", GELU_TANH("0.05"));
}

#define NORMALIZATION(first_axis, second_axis, scale_shape)                                                         \
    "opset 17; input x float32[2,8,8]; const two float32[] = 2; const e float32[] = 1e-5;"                          \
    "const g float32[" scale_shape "]; const b float32[8]; m = ReduceMean(x) axes=[" first_axis "]; d = Sub(x, m);" \
    "p = Pow(d, two); v = ReduceMean(p) axes=[" second_axis "]; a = Add(v, e); s = Sqrt(a); n = Div(d, s);"         \
    "h = Mul(n, g); y = Add(h, b); output y"

Test(rewrites, normalizations_are_recognised)
{
    expect_steps("ReduceMean+Sub+Pow+ReduceMean+Add+Sqrt+Div+Mul+Add", NORMALIZATION("-1", "-1", "8"));
    expect_steps("ReduceMean+Sub+Pow+ReduceMean+Add+Sqrt+Div+Mul+Add", NORMALIZATION("2", "2", "1,1,8"));
    expect_steps("Mul+ReduceMean+Add+Sqrt+Reciprocal+Mul+Mul",
                 ROWS "const last int64[1] = -1; const e float32[] = 1e-6; const g float32[8]; p = Mul(x, x);"
                      "v = ReduceMean(p, last); a = Add(v, e); s = Sqrt(a); r = Reciprocal(s); n = Mul(x, r);"
                      "y = Mul(g, n); output y");
}

Test(rewrites, near_normalizations_are_not)
{
    expect_no_step("normalization", NORMALIZATION("1", "1", "8"));
    expect_no_step("normalization", NORMALIZATION("2", "1", "8"));
    expect_no_step("scale", NORMALIZATION("-1", "-1", "3,1,1,8"));
    expect_steps(NULL, NORMALIZATION("1", "2", "8") " d m");
}

Test(rewrites, attention_is_recognised)
{
    expect_steps("MatMul+Div+Add+Softmax+MatMul", HEADS "const c float32[] = 2; input mask float32[1,1,1,5];"
                                                        "d = Div(s, c); a = Add(mask, d); p = Softmax(a) axis=3;"
                                                        "y = MatMul(p, v); output y");
    expect_steps("MatMul+Softmax+MatMul", HEADS "p = Softmax(s); y = MatMul(p, v); output y");
}

Test(rewrites, near_attention_is_not)
{
    expect_no_step("attention", HEADS "p = Softmax(s) axis=2; y = MatMul(p, v); output y");
    expect_no_step("attention", "opset 11;" HEADS "p = Softmax(s); y = MatMul(p, v); output y");
    expect_no_step("attention", HEADS "p = Softmax(s); y = MatMul(p, v); output y p");
    expect_no_step("attention", HEADS "const c float32[5]; d = Mul(s, c); p = Softmax(d); y = MatMul(p, v); output y");
    expect_no_step("attention",
                   HEADS "const c float32[] = 2; d = Div(c, s); p = Softmax(d); y = MatMul(p, v); output y");
    expect_no_step("attention", HEADS "input m float32[3,1,1,5]; a = Add(s, m); p = Softmax(a); y = MatMul(p, v);"
                                      "output y");
}

#define UNREAD_OUTPUTS                                                                                      \
    "input x float32[1,4,6,6]; const g float32[3]; a, mask = Dropout(x);"                                   \
    "b, places = MaxPool(a) kernel_shape=[2,2] strides=[2,2]; y, mean, inverse = LayerNormalization(b, g);" \
    "output y"

Test(rewrites, unread_outputs_are_not_computed)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(UNREAD_OUTPUTS);
    test_run *run = must_run(model, &options);
    prt_array mask;
    size_t bytes;

    cr_expect_null(strstr(steps_of(run, true), "ref:"), "%s", steps_of(run, true));
    cr_expect_eq(prt_context_measure_arena(run->context, &bytes, NULL), PRT_OK);
    cr_assert_eq(prt_context_observe(run->context, "mask", NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    expect_reference_outputs(run, model, usual_tolerance);
    cr_assert_eq(prt_context_get_observed(run->context, "mask", &mask, NULL, NULL), PRT_OK);
    cr_expect(*(const bool *)mask.data);
    free_test_run(run);
    free_test_model(model);
    expect_steps(NULL, UNREAD_OUTPUTS " mask places inverse");
    expect_steps(NULL, "input x float32[9]; input t bool[] = 1; y, mask = Dropout(x, , t) seed=3; output y");
}

Test(gpu_rewrites, unread_outputs_need_no_fallback)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_like_reference(strict_options_for(PRT_BACKEND_GPU), NULL, model_from_text(UNREAD_OUTPUTS));
}

#define LENGTH(element) \
    "input x float32[n=2,m=3,4]; const zero int64[1] = 0; s = Shape(x);" element "; y = Unsqueeze(e, zero);"

Test(rewrites, axis_lengths)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    const char *sliced =
        LENGTH("const a int64[1] = %d; const b int64[1] = %s; c = Slice(s, a, b); e = Squeeze(c, zero)") "%s";
    const char *gathered = LENGTH("const i int64[%s] = %d; e = Gather(s, i)") "%s";

    expect_outputs(options, model_from_text(gathered, "", 1, "expect y int64[1] = 3"));
    expect_outputs(options, model_from_text(gathered, "", -1, "expect y int64[1] = 4; expect e int64[] = 4"));
    expect_outputs(options, model_from_text(gathered, "1", 0, "expect y int64[1,1] = 2"));
    expect_outputs(options, model_from_text(sliced, -2, "-1", "expect y int64[1] = 3"));
    expect_outputs(options, model_from_text(sliced, -1, "9223372036854775807", "expect y int64[1] = 4"));
    expect_refusal(options, PRT_INVALID_INPUT, "(Gather)", model_from_text(gathered, "", 3, "output y"));
    expect_refusal(options, PRT_INVALID_INPUT, "(Gather)", model_from_text(gathered, "", -4, "output y"));
    expect_refusal(options, PRT_INVALID_MODEL, "(Squeeze)", model_from_text(sliced, 0, "2", "output y"));

    test_model *model = model_from_text(gathered, "", 1, "output y");
    test_run *run = must_run(model, &options);
    prt_array length;
    cr_assert_eq(prt_context_observe(run->context, "e", NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_assert_eq(prt_context_get_observed(run->context, "e", &length, NULL, NULL), PRT_OK);
    cr_expect_eq(*(const int64_t *)length.data, 3);
    free_test_run(run);
    free_test_model(model);
}

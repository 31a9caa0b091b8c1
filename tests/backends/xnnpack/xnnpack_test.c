/* The xnnpack backend against the reference, over seeded shapes and around each of XNNPACK's known faults. */
#include <math.h>
#include <stdio.h>

#include "bench/common/random.h"
#include "tests/support/run.h"
#include "xnnpack_generation.h"

TestSuite(xnnpack, .disabled = PRT_XNNPACK_GENERATION == 0);

/* A longer search is one -D away. */
#ifndef TRIALS
#define TRIALS 100
#endif

#define TAKES(...) cr_expect(compare(model_from_text(__VA_ARGS__)), "XNNPACK left a step")
#define LEAVES(...) cr_expect_not(compare(model_from_text(__VA_ARGS__)), "XNNPACK took every step")

static int draw(uint64_t *seed, int low, int high)
{
    return low + (int)(draw_bits(seed) % (uint64_t)(high - low + 1));
}

static bool took_every_step(test_run *run)
{
    const char *steps = steps_of(run, true);

    return strstr(steps, "xnnpack:") && !strstr(steps, "simd:") && !strstr(steps, "ref:");
}

static void expect_same(test_run *run, const test_model *model)
{
    tolerance allowed = usual_tolerance;

    allowed.steps = 1;
    expect_reference_outputs(run, model, allowed);
}

/* Compares as the model stands, and then with a NaN, an infinity, and two opposite infinities in its first input.
 * Returns whether XNNPACK ran all of it. */
static bool compare(test_model *model)
{
    prt_options options = strict_options_for(PRT_BACKEND_XNNPACK);
    prt_tensor *input = &model->inputs[0].tensor;

    options.threads = model->size % 8 == 0 ? 2 : 1;

    test_run *run = must_run(model, &options);
    const bool is_taken = took_every_step(run);

    expect_same(run, model);
    if (is_taken && input->type == PRT_FLOAT32) {
        const double planted[] = {NAN, INFINITY, -INFINITY};

        for (size_t i = 0; i < PRT_COUNT(planted); i++) {
            prt_set_double(input, (model->size + i / 2) % prt_tensor_count(input), planted[i]);
            cr_assert_eq(run_again(run, model), PRT_OK);
            expect_same(run, model);
        }
    }
    free_test_run(run);
    free_test_model(model);
    return is_taken;
}

typedef struct window {
    int input[2], kernel[2];
    char attributes[128];
} window;

/* Every output has at least one element, whether or not the window is transposed. */
static window draw_window(uint64_t *seed, int max_dilation)
{
    int strides[2], dilations[2], pads[4];
    window drawn;

    for (size_t axis = 0; axis < 2; axis++) {
        drawn.kernel[axis] = draw(seed, 1, 4);
        strides[axis] = draw(seed, 1, 3);
        dilations[axis] = draw(seed, 1, max_dilation);
        pads[axis] = draw(seed, 0, drawn.kernel[axis] - 1);
        pads[axis + 2] = draw(seed, 0, drawn.kernel[axis] - 1);

        const int spare = (drawn.kernel[axis] - 1) * dilations[axis] + 1 - pads[axis] - pads[axis + 2];
        drawn.input[axis] = draw(seed, 0, 6) + (spare > 0 ? spare : 2 - spare);
    }
    snprintf(drawn.attributes, sizeof drawn.attributes,
             "kernel_shape=[%d,%d] strides=[%d,%d] dilations=[%d,%d] pads=[%d,%d,%d,%d]", drawn.kernel[0],
             drawn.kernel[1], strides[0], strides[1], dilations[0], dilations[1], pads[0], pads[1], pads[2], pads[3]);
    return drawn;
}

static size_t compare_convolutions(bool is_transposed)
{
    uint64_t seed = 1;
    size_t taken = 0;

    for (size_t trial = 0; trial < TRIALS; trial++) {
        const window drawn = draw_window(&seed, 2);
        const bool is_depthwise = trial % 3 == 0;
        const int groups = draw(&seed, 1, is_depthwise ? 19 : 3), batch = draw(&seed, 1, 2);
        const int inputs = is_depthwise ? 1 : draw(&seed, 1, 5), outputs = is_depthwise ? 1 : draw(&seed, 1, 18);

        taken += compare(model_from_text(
            "input x float32[%d,%d,%d,%d]; const w float32[%d,%d,%d,%d]; const b float32[%d];"
            "c = %s(x, w, b) group=%d %s; y = Relu(c); output y",
            batch, groups * inputs, drawn.input[0], drawn.input[1], groups * (is_transposed ? inputs : outputs),
            is_transposed ? outputs : inputs, drawn.kernel[0], drawn.kernel[1], groups * outputs,
            is_transposed ? "ConvTranspose" : "Conv", groups, drawn.attributes));
    }
    return taken;
}

Test(xnnpack, convolutions)
{
    cr_expect_geq(compare_convolutions(false), PRT_XNNPACK_GENERATION == 1 ? TRIALS : TRIALS * 2 / 3);
    TAKES("input x float32[2,3,9]; const w float32[4,3,3]; y = Conv(x, w) pads=[4,0] strides=[2]; output y");
    LEAVES("input x float32[1,4,9,9]; const w float32[4,1,7,7]; y = Conv(x, w) group=4; output y");
    LEAVES("input x float32[1,2,3,3]; input w float32[2,2,1,1]; y = Conv(x, w); output y");
    LEAVES("input x float32[1,1,2] = 0 1; const w float32[1,1,1] = inf; y = Conv(x, w); output y");
}

Test(xnnpack, transposed_convolutions)
{
#define TRANSPOSED \
    "input x float32[1,2,%d,3]; const w float32[2,3,3,3]; y = ConvTranspose(x, w) strides=[3,2] %s; output y"
    cr_expect_gt(compare_convolutions(true), TRIALS / 2);
    TAKES(TRANSPOSED, 2, "output_padding=[2,1]");
    TAKES(TRANSPOSED, 2, "output_padding=[2,1] pads=[1,1,1,1]");
    LEAVES(TRANSPOSED, 1, "pads=[1,0,0,0]");
}

Test(xnnpack, pools)
{
    static const char *const pools[] = {"MaxPool(x)", "AveragePool(x)", "AveragePool(x) count_include_pad=1"};
    uint64_t seed = 2;
    size_t taken[PRT_COUNT(pools)] = {0};

    for (size_t trial = 0; trial < 3 * TRIALS; trial++) {
        const window drawn = draw_window(&seed, trial % 4 == 0 ? 2 : 1);
        const int channels = draw(&seed, 1, 9), ceil_mode = draw(&seed, 0, 1);

        taken[trial % 3] +=
            compare(model_from_text("input x float32[2,%d,%d,%d]; y = %s %s ceil_mode=%d; output y", channels,
                                    drawn.input[0], drawn.input[1], pools[trial % 3], drawn.attributes, ceil_mode));
    }
    for (size_t i = 0; i < PRT_COUNT(pools); i++)
        cr_expect_gt(taken[i], TRIALS / 5, "%s", pools[i]);
    TAKES("input x float32[2,5,3,4,2]; y = GlobalAveragePool(x); z = GlobalMaxPool(x); output y z");
    TAKES("input x float32[2,3,6,5]; const w float32[7,3,1,1]; const a int64[2] = -1 -2; c = Conv(x, w);"
          "y = ReduceMean(c, a) keepdims=0; output y");
}

Test(xnnpack, pools_that_it_gets_wrong)
{
    LEAVES("input x float32[1,2,5,6]; y = MaxPool(x) kernel_shape=[2,2] dilations=[1,2] pads=[1,0,0,0]; output y");
    LEAVES("input x float32[1,2,5,5]; y = MaxPool(x) kernel_shape=[2,2] dilations=[2,1] strides=[1,2] ceil_mode=1\n"
           "output y");
    TAKES("input x float32[1,2,5,6]; y = MaxPool(x) kernel_shape=[2,2] dilations=[1,2]; output y");
    LEAVES("input x float32[1,1,300,400] ~ 0.7 0.7; y = GlobalAveragePool(x); output y");
}

Test(xnnpack, matmul_and_gemm)
{
    TAKES("input a float32[2,3,5]; const b float32[1,5,19]; y = MatMul(a, b); output y");
    TAKES("input a float32[5]; const b float32[5]; y = MatMul(a, b); output y");
    for (int flags = 0; flags < 4; flags++)
        TAKES("input a float32[%s]; const b float32[%s]; const c float32[%d];"
              "g = Gemm(a, b, c) transA=%d transB=%d alpha=0.5 beta=-2.0; y = Relu(g); output y",
              flags & 1 ? "5,3" : "3,5", flags & 2 ? "7,5" : "5,7", flags ? 7 : 1, flags & 1, flags >> 1);
    LEAVES("input a float32[3,5]; const b float32[5,7]; const c float32[3,1]; y = Gemm(a, b, c); output y");
    LEAVES("input a float32[2,3,5]; const b float32[2,5,7]; y = MatMul(a, b); output y");
    LEAVES("input a float32[3,0]; const b float32[0,7]; y = MatMul(a, b); output y");
}

Test(xnnpack, only_clamps_are_fused)
{
#define PRODUCT                                                                                                 \
    "input a float32[3,5]; const b float32[5,7]; const low float32[] = -0.25; const high float32[] = 0.5; p = " \
    "MatMul(a, b);"
    const prt_options options = strict_options_for(PRT_BACKEND_XNNPACK);

    expect_like_reference(options, "xnnpack:MatMul+Clip", model_from_text(PRODUCT "y = Clip(p, low, high); output y"));
    expect_like_reference(options, "xnnpack:MatMul xnnpack:Sigmoid",
                          model_from_text(PRODUCT "y = Sigmoid(p); output y"));
    LEAVES(PRODUCT "y = Clip(p, high, high); output y");
    LEAVES(PRODUCT "y = Clip(p, high, low); output y");
}

Test(xnnpack, elementwise_functions)
{
#define SPECIAL "input x float32[2,5] = -2.5 -0.5 0 0.5 1.5 7 -30 inf -inf nan;"
    static const char *const functions[] = {
        "Abs(x)",
        "Neg(x)",
        "Ceil(x)",
        "Floor(x)",
        "Round(x)",
        "Sqrt(x)",
        "Relu(x)",
        "Sigmoid(x)",
        "HardSwish(x)",
        "Elu(x) alpha=0.3",
        "LeakyRelu(x) alpha=-2.0",
        "Add(x, c)",
        "Sub(c, x)",
        "Mul(x, c)",
        "Div(x, c)",
        "Max(x, c)",
        "Min(c, x)",
        "PRelu(x, c)",
    };

    for (size_t i = 0; i < PRT_COUNT(functions); i++) {
        TAKES("input x float32[41,5] ~ -5 5; const c float32[5]; y = %s; output y", functions[i]);
        TAKES(SPECIAL "const c float32[5] = 1 nan 0 inf 0; y = %s; output y", functions[i]);
    }
    TAKES("input x float32[2] = 0 1; input d float32[] = 0; y = Div(x, d); output y");
    TAKES("input x float32[2,1,4,1]; input z float32[3,1,5]; s = Sub(x, z); y = Relu(s); output y");
    TAKES("input x float32[1,3,4,5]; const w float32[6,3,1,1]; input z float32[6,1,5]; const s float32[6,1,1];"
          "c = Conv(x, w); m = Mul(z, c); y = PRelu(m, s); output y");
    compare(model_from_text("input x float32[99] ~ -9 9; y = Tanh(x); z = Gelu(x); output y z"));
    LEAVES("input x float32[3]; y = Elu(x) alpha=-1.0; output y");
}

Test(xnnpack, softmax)
{
    for (int axis = 0; axis < 3; axis++) {
        TAKES("input x float32[3,9,4] ~ -9 9; y = Softmax(x) axis=%d; output y", axis);
        TAKES("opset 11; input x float32[3,9,4] ~ -9 9; y = Softmax(x) axis=%d; output y", axis);
    }
    TAKES("input x float32[4,2] = -inf 1 -inf -inf inf 0 1 2; y = Softmax(x); output y");
    LEAVES("input x float32[3]; y = LogSoftmax(x); output y");
}

Test(xnnpack, bilinear_resizing)
{
#define RESIZE "input x float32[2,3,%d,5]; const s int64[4] = 2 3 %d 9; y = Resize(x, , , s) mode='linear' %s; output y"
    static const char *const samplings[] = {"", "coordinate_transformation_mode='asymmetric'",
                                            "coordinate_transformation_mode='align_corners'"};

    for (size_t i = 0; i < PRT_COUNT(samplings); i++)
        for (int input = 1; input < 8; input += 3)
            for (int output = 1; output < 12; output += 3)
                TAKES(RESIZE, input, output, samplings[i]);
    TAKES("input x float32[1,4,5,3]; const s int64[4] = 1 7 3 3; y = Resize(x, , , s) mode='linear'; output y");
    LEAVES(RESIZE, 8, 3, "antialias=1");
    LEAVES(RESIZE, 8, 1, "coordinate_transformation_mode='pytorch_half_pixel'");
    LEAVES("input x float32[1,2,5,5]; const s float32[4] = 1 1 1.5 1.5; y = Resize(x, , s) mode='linear'; output y");
}

Test(xnnpack, follows_changing_shapes_and_pads)
{
    const char *text = "input x float32[n=%d,3,h=%d,w=%d]; const k float32[4,3,4,3]; const u float32[4,2,3,3];"
                       "c = Conv(x, k) auto_pad='SAME_UPPER' strides=[2,2]; t = ConvTranspose(c, u) strides=[2,2];"
                       "p = AveragePool(t) kernel_shape=[3,3] pads=[1,1,1,1]; y = Softmax(p) axis=1; output y";
    const prt_options options = strict_options_for(PRT_BACKEND_XNNPACK);
    test_model *first = model_from_text(text, 1, 8, 8);
    test_run *run = must_run(first, &options);
    uint64_t seed = 3;

    for (int trial = 0; trial < 12; trial++) {
        const int height = draw(&seed, 5, 8), width = draw(&seed, 7, 8);
        test_model *next = model_from_text(text, 1 + trial % 2, height, width);

        cr_assert_eq(run_again(run, next), PRT_OK);
        expect_same(run, next);
        free_test_model(next);
    }
    cr_expect(took_every_step(run));
    free_test_run(run);
    free_test_model(first);
}

/* Full-range values, and every mixture of signedness. */
static const char *const byte_types[][3] = {{"int8", "-128 127", "-3"}, {"uint8", "0 255", "125"}};

Test(xnnpack, quantized_convolutions_and_matmuls)
{
    for (size_t mixture = 0; mixture < 8; mixture++) {
        const char *const *a = byte_types[mixture & 1], *const *b = byte_types[mixture >> 1 & 1];
        const char *const *y = byte_types[mixture >> 2];
        const int symmetric = b == byte_types[0] ? 0 : 128;
        char terms[256];

        snprintf(terms, sizeof terms,
                 "const as float32[] = 0.02; const az %s[] = %s; const ys float32[] = 0.3; const yz %s[] = %s;", a[0],
                 a[2], y[0], y[2]);

        const bool is_taken = compare(
            model_from_text("input a %s[2,6,7,5] ~ %s; const b %s[4,3,3,2] ~ %s; %s const bs float32[4] ~ 0.005 0.02;"
                            "const bz %s[] = %d; const bias int32[4] ~ -999 999;"
                            "y = QLinearConv(a, as, az, b, bs, bz, ys, yz, bias) group=2 pads=[1,1,2,0]; output y",
                            a[0], a[1], b[0], b[1], terms, b[0], symmetric));

        cr_expect_eq(is_taken, xnnpack_has_int8_convolutions(), "mixture %zu", mixture);
        TAKES("input a %s[2,3,21] ~ %s; const b %s[21,10] ~ %s; %s const bs float32[] = 0.01; const bz %s[] = %s;"
              "y = QLinearMatMul(a, as, az, b, bs, bz, ys, yz); output y",
              a[0], a[1], b[0], b[1], terms, b[0], b[2]);
    }
}

Test(xnnpack, quantized_sums_and_products)
{
    for (size_t mixture = 0; mixture < 4; mixture++) {
        const char *const *type = byte_types[mixture & 1];

        TAKES("import com.microsoft 1; input a %s[3,37] ~ %s; input b %s[37] ~ %s; const s float32[] = 0.02;"
              "const t float32[] = 0.05; const z %s[] = %s; y = com.microsoft:QLinear%s(a, s, z, b, t, z, t, z); "
              "output y",
              type[0], type[1], type[0], type[1], type[0], type[2], mixture < 2 ? "Add" : "Mul");
    }
}

/* fp16 on the CPU: which kernels run, where tensors are converted, and that the results are the reference's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "bench/common/text.h"
#include "tests/support/half_cpu.h"

/* A few of half's rounding units, which is enough for the short sums here. */
static const tolerance half_tolerance = {.of_local = 0x1p-7, .atol = 0x1p-13, .slices = SLICES_CHANNEL};

/* Statements that make `h` from `x` and `y` from `r`, in half and with nothing else changed. */
#define HALVED(channels) "const one float32[" #channels ",1,1,1] ~ 1 1; h = Conv(x, one) group=" #channels "\n"
#define READ_IN_HALF(channels) \
    "\nconst last float32[" #channels ",1,1,1] ~ 1 1; y = Conv(r, last) group=" #channels "; output y"

#define PRODUCT "input x float32[3,8]; const b float32[8,5]; y = MatMul(x, b); output y"

static int draw(uint64_t *seed, int low, int high)
{
    return low + (int)(draw_bits(seed) % (uint64_t)(high - low + 1));
}

/* Each step's kernel, with ":half" if it stores halves. Views are left out. */
static const char *kernels_of(test_run *run)
{
    const char *text = "";

    for (size_t i = 0; i < run->log.count; i++) {
        const logged_step *step = run->log.steps[i];

        cr_expect_str_neq(step->backend, "ref");
        if (step->key.kind != PRT_STEP_VIEW)
            text = format_text(&run->region, "%s%s%s%s", text, *text ? " " : "", step->kernel,
                               step->is_half ? ":half" : "");
    }
    return text;
}

static void expect_kernels(test_run *run, const test_model *model, const char *fragment)
{
    const char *kernels = kernels_of(run);

    cr_expect(strstr(kernels, fragment), "\"%s\" lacks \"%s\" in\n%s", kernels, fragment, model->text);
}

/* Compares as the model stands, and then with a NaN and an infinity in its first input. */
static void compare_with(prt_options options, const char *fragment, test_model *model)
{
    const double planted[] = {NAN, INFINITY};
    prt_tensor *input = &model->inputs[0].tensor;
    test_run *run = must_run(model, &options);

    expect_kernels(run, model, fragment);
    expect_reference_outputs(run, model, half_tolerance);
    for (size_t i = 0; i < PRT_COUNT(planted); i++) {
        prt_set_double(input, model->size % prt_tensor_count(input), planted[i]);
        cr_assert_eq(run_again(run, model), PRT_OK);
        expect_reference_outputs(run, model, half_tolerance);
    }
    free_test_run(run);
    free_test_model(model);
}

static void compare(const char *fragment, test_model *model)
{
    prt_options options = half_options_for(PRT_BACKEND_CPU);

    options.threads = model->size % 3 == 0 ? 2 : 1;
    options.separate_buffers = model->size % 2 == 0;
    compare_with(options, fragment, model);
}

#define RUNS(fragment, ...) compare(fragment, model_from_text(__VA_ARGS__))

/* ---- Asking for it ---- */

Test(cpu_half, runs_where_the_processor_has_it_and_is_an_error_elsewhere)
{
    static const prt_backend_choice backends[] = {PRT_BACKEND_CPU, PRT_BACKEND_XNNPACK};
    const char *cause = why_no_half_on_cpu();

    for (size_t i = 0; i < PRT_COUNT(backends); i++) {
        prt_options options = options_for(backends[i]);

        options.precision = PRT_PRECISION_FP16;
        if (cause)
            expect_refusal(options, PRT_INVALID_ARGUMENT, cause, model_from_text(PRODUCT));
        else
            compare_with(options, "reorder:half fully_connected_f16:half reorder", model_from_text(PRODUCT));
    }
}

Test(cpu_half, so_does_a_pin)
{
    static const char placement[] = "cpu:fp16 p";
    test_model *model = model_from_text("input x float32[3,8]; const b float32[8,8]\n"
                                        "p = MatMul(x, b); y = MatMul(p, b); output y");
    prt_options options = options_for(PRT_BACKEND_CPU);

    cr_assert_eq(prt_options_parse_placement(&options, placement, strlen(placement), NULL), PRT_OK);

    test_run *run = try_run(model, &options);
    if (why_no_half_on_cpu()) {
        cr_expect_eq(run->status, PRT_INVALID_ARGUMENT);
        cr_expect(strstr(run->error.message, "node \"p\" cannot be fp16") &&
                  strstr(run->error.message, why_no_half_on_cpu()));
    } else {
        expect_kernels(run, model, "fully_connected_f16:half reorder ");
        cr_expect_null(strstr(strstr(kernels_of(run), "reorder "), "half"));
        expect_reference_outputs(run, model, half_tolerance);
    }
    free_test_run(run);
    free_test_model(model);
    prt_options_release(&options);
}

Test(cpu_half, the_reference_has_none)
{
    prt_options options = options_for(PRT_BACKEND_REF);

    options.precision = PRT_PRECISION_FP16;
    expect_refusal(options, PRT_INVALID_ARGUMENT, "the ref backend has no fp16", model_from_text(PRODUCT));
}

Test(cpu_half, the_portable_kernels_have_none)
{
    const prt_options options = half_options_for(PRT_BACKEND_CPU);

    setenv("PLUMBRT_ISA", "portable", 1);
    expect_refusal(options, PRT_INVALID_ARGUMENT, "PLUMBRT_ISA", model_from_text(PRODUCT));
}

/* ---- XNNPACK's operators ---- */

Test(cpu_half, convolutions)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 60; trial++) {
        const bool is_depthwise = trial % 3 == 0, is_transposed = trial % 4 == 1;
        const int groups = draw(&seed, 1, is_depthwise ? 19 : 3), batch = draw(&seed, 1, 2);
        const int inputs = is_depthwise ? 1 : draw(&seed, 2, 9), outputs = is_depthwise ? 1 : draw(&seed, 1, 18);
        const int side = is_depthwise ? 2 * draw(&seed, 1, 2) + 1 : draw(&seed, 1, 3);
        const int height = draw(&seed, 9, 11), width = draw(&seed, 9, 13), stride = draw(&seed, 1, 2);
        const int dilation = draw(&seed, 1, 2), before = draw(&seed, 0, side - 1), after = draw(&seed, 0, side - 1);

        RUNS(is_transposed ? " deconvolution_f16:half" : " convolution_f16:half",
             "input x float32[%d,%d,%d,%d]; const w float32[%d,%d,%d,%d]; const b float32[%d]\n"
             "c = %s(x, w, b) group=%d strides=[%d,%d] dilations=[1,%d] pads=[%d,%d,%d,%d]; y = %s(c); output y",
             batch, groups * inputs, height, width, groups * (is_transposed ? inputs : outputs),
             is_transposed ? outputs : inputs, side, side, groups * outputs, is_transposed ? "ConvTranspose" : "Conv",
             groups, stride, stride, dilation, before, after, after, before, trial % 2 ? "Identity" : "Relu");
    }
}

Test(cpu_half, products)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 24; trial++) {
        const int m = draw(&seed, 1, 14), k = draw(&seed, 2, 40), n = draw(&seed, 8, 40);
        const bool swaps_a = trial & 1, swaps_b = trial & 2;

        RUNS("fully_connected_f16:half",
             "input x float32[%d,%d]; const b float32[%d,%d]; const c float32[%d]\n"
             "y = Gemm(x, b, c) transA=%d transB=%d alpha=0.5; output y",
             swaps_a ? k : m, swaps_a ? m : k, swaps_b ? n : k, swaps_b ? k : n, n, swaps_a, swaps_b);
    }
    RUNS("fully_connected_f16:half", "input x float32[2,3,64]; const h float16[64,48]; b = Cast(h) to=1\n"
                                     "y = MatMul(x, b); output y");
}

Test(cpu_half, pools_and_resizing_keep_halves)
{
    RUNS("max_pooling_f16:half convolution",
         "input x float32[2,19,9,8]\n" HALVED(
             19) "r = MaxPool(h) kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]" READ_IN_HALF(19));
    RUNS("max_pooling_f16:half convolution",
         "input x float32[1,5,9,8]\n" HALVED(5) "r = MaxPool(h) kernel_shape=[5,5] pads=[2,2,2,2]" READ_IN_HALF(5));
    RUNS("resize_bilinear_f16:half convolution", "input x float32[2,11,5,4]; const s float32[4] = 1 1 2 3\n" HALVED(
                                                     11) "r = Resize(h, , s) mode='linear'" READ_IN_HALF(11));
}

/* ---- The steps between layers ---- */

Test(cpu_half, elementwise_steps_read_and_write_halves)
{
    static const char *const statements[] = {
        "r = Sigmoid(h)",
        "s = Sigmoid(h); r = Mul(h, s)",
        "r = HardSwish(h)",
        "a = Add(h, x); r = Relu(a)",
        "const k float32[7,1,1]; r = PRelu(h, k)",
        "input k float32[1,7,1,1]; g = Conv(k, one) group=7; r = Mul(h, g)",
        "input k float32[1,7,1,23]; g = Conv(k, one) group=7; r = Sub(g, h)",
        "input k float32[1,1,31,23]; const u float32[1,1,1,1]; g = Conv(k, u); r = Mul(h, g)",
        "input low float32[] = -0.25; r = Clip(h, low)",
        "const f int64[1] = -1; const t int64[1] = -99; const a int64[1] = 1; v = Slice(h, f, t, a, f); r = Tanh(v)",
    };

    for (size_t i = 0; i < PRT_COUNT(statements); i++)
        RUNS("elementwise:half", "input x float32[2,7,31,23]\n" HALVED(7) "%s" READ_IN_HALF(7), statements[i]);
}

Test(cpu_half, what_follows_the_last_layer_is_float32)
{
    test_model *model = model_from_text(
        "input x float32[1,4,6,6]; const big float32[] = 1e6\n" HALVED(4) "e = Exp(h); y = Mul(e, big); output y");

    compare("convolution_f16:half elementwise elementwise reorder", model);
}

Test(cpu_half, averages_sum_in_float32)
{
    static const int sizes[][4] = {{1, 3, 150, 150}, {2, 16, 9, 7}, {3, 300, 9, 9}, {2, 2100, 2, 3}};

    for (size_t i = 0; i < PRT_COUNT(sizes); i++)
        for (int is_read = 0; is_read < 2; is_read++)
            RUNS(is_read ? "average_of_halves:half convolution" : "convolution_f16:half average_of_halves",
                 "input x float32[%d,%d,%d,%d] ~ 3 9; const one float32[%d,1,1,1] ~ 1 1; const axes int64[2] = 2 3\n"
                 "h = Conv(x, one) group=%d; r = %s; y = Conv(r, one) group=%d; output %s",
                 sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3], sizes[i][1], sizes[i][1],
                 i % 2 ? "ReduceMean(h, axes)" : "GlobalAveragePool(h)", sizes[i][1], is_read ? "y" : "r");
}

Test(cpu_half, copies_move_halves)
{
    RUNS("copy:half convolution",
         "input x float32[1,40,5,4]\n" HALVED(40) "t = Tanh(h); r = Concat(h, t) axis=1" READ_IN_HALF(80));
    RUNS("copy:half convolution", "input x float32[1,4,5,4]\n" HALVED(4) "r = Concat(h, x) axis=1" READ_IN_HALF(8));
    RUNS("copy:half", "input x float32[1,8,5,4]\n" HALVED(8) "r = DepthToSpace(h) blocksize=2" READ_IN_HALF(2));
    RUNS("channel_shuffle:half convolution",
         "input x float32[2,21,5,4]; const split int64[5] = 2 2 21 5 4; const merged int64[4] = 2 42 5 4\n" HALVED(
             21) "t = Tanh(h); c = Concat(h, t) axis=1; s = Reshape(c, split); p = Transpose(s) perm=[0,2,1,3,4]\n"
                 "r = Reshape(p, merged)" READ_IN_HALF(42));
}

Test(cpu_half, so_do_enlarging_and_padding_without_a_fill)
{
    const char *const image =
        "input x float32[2,5,6,4]; const s float32[4] = 1 1 2 2; const p int64[8] = 0 0 1 2 0 0 2 1";

    RUNS("resize_nearest:half convolution", "%s\n" HALVED(5) "r = Resize(h, , s)" READ_IN_HALF(5), image);
    RUNS("pad:half convolution", "%s\n" HALVED(5) "r = Pad(h, p) mode='reflect'" READ_IN_HALF(5), image);
    RUNS("reorder pad reorder:half", "%s; const v float32[] = 0.3\n" HALVED(5) "r = Pad(h, p, v)" READ_IN_HALF(5),
         image);
}

Test(cpu_half, other_steps_get_float32)
{
    RUNS("convolution_f16:half reorder softmax reorder:half convolution",
         "input x float32[1,20,5,4]\n" HALVED(20) "r = Softmax(h) axis=1" READ_IN_HALF(20));
    RUNS("convolution_f16:half reorder",
         "input x float32[1,20,5,4]\n" HALVED(20) "a, b = Split(h) axis=1 num_outputs=2; output a b");
}

Test(cpu_half, a_block_is_converted_only_at_its_ends)
{
    RUNS("reorder:half convolution_f16:half convolution_f16:half elementwise:half average_of_halves:half "
         "convolution_f16:half elementwise:half elementwise:half convolution_f16:half elementwise reorder",
         "input x float32[1,8,12,12]; const e float32[24,8,1,1]; const d float32[24,1,3,3] ~ -0.3 0.3\n"
         "const s float32[24,24,1,1] ~ -0.3 0.3; const p float32[8,24,1,1] ~ -0.3 0.3\n"
         "a = Conv(x, e); b = Relu(a); c = Conv(b, d) group=24 pads=[1,1,1,1]; h = HardSwish(c)\n"
         "m = GlobalAveragePool(h); q = Conv(m, s); g = Sigmoid(q); k = Mul(h, g); o = Conv(k, p); y = Tanh(o)\n"
         "output y");
}

/* ---- Layers that stay in float32 ---- */

static void expect_float32(const char *reason, test_model *model)
{
    const prt_options options = half_options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);
    bool is_explained = !reason;

    cr_expect_null(strstr(kernels_of(run), "half"), "%s", kernels_of(run));
    for (size_t i = 0; reason && i < run->log.count; i++)
        is_explained |= run->log.steps[i]->reason && strstr(run->log.steps[i]->reason, reason);
    cr_expect(is_explained, "no step says \"%s\"", reason);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

Test(cpu_half, weights_that_half_cannot_hold)
{
    expect_float32("too large", model_from_text("input x float32[1,8,4,4]; const w float32[8,8,1,1] ~ -1e5 1e5\n"
                                                "y = Conv(x, w); output y"));
    expect_float32("too large", model_from_text("input x float32[3,8]; const w float32[8,2]\n"
                                                "const b float32[2] = 1 -7e4; y = Gemm(x, w, b); output y"));
    expect_float32("too small", model_from_text("input x float32[3,8] ~ 0 1e4; const w float32[8,9] ~ -2e-4 2e-4\n"
                                                "y = MatMul(x, w); output y"));
}

Test(cpu_half, sums_that_half_would_lose)
{
    expect_float32("so long a sum",
                   model_from_text("input x float32[2,5000]; const w float32[5000,9]; y = MatMul(x, w); output y"));
    expect_float32("one sign", model_from_text("input x float32[2,3000] ~ 0 1; const w float32[3000,9] ~ 0 1\n"
                                               "y = MatMul(x, w); output y"));
    expect_float32("one sign", model_from_text("input x float32[1,1,50,50] ~ 0 1; const w float32[1,1,41,41] ~ 1 1\n"
                                               "y = Conv(x, w); output y"));
}

Test(cpu_half, a_dead_channel_is_no_reason)
{
    const prt_options options = half_options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[4,200]; const a float32[8,200]\n"
                                        "const dead float32[1,200] ~ 1e-8 2e-8; w = Concat(a, dead) axis=0\n"
                                        "y = Gemm(x, w) transB=1; output y");
    test_run *run = must_run(model, &options);

    expect_kernels(run, model, "fully_connected_f16:half");
    expect_reference_outputs(run, model, half_tolerance);
    free_test_run(run);
    free_test_model(model);
}

Test(cpu_half, products_without_float_weights)
{
    expect_float32(NULL, model_from_text("input x float32[3,8]; input b float32[8,5]; y = MatMul(x, b); output y"));
    expect_float32(NULL, model_from_text("import com.microsoft 1; input x float32[3,128]\n"
                                         "const w uint8[64,4,16] ~ 0 255; const s float32[256] ~ 0.01 0.02\n"
                                         "y = com.microsoft:MatMulNBits(x, w, s) K=128 N=64 bits=4 block_size=32\n"
                                         "output y"));
}

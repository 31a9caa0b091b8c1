/* Placement files, pins, and steps that move to the next backend. */
#include <string.h>

#include "backends/backends.h"
#include "bench/common/files.h"
#include "tests/support/run.h"

#define CHAIN "input x float32[2,4]; const w float32[4,3]; first: p = MatMul(x, w); 'odd #1': y = Relu(p); output y"

static prt_options options_with(prt_backend_choice backend, const char *text)
{
    prt_options options = options_for(backend);
    prt_error error;

    cr_assert_eq(prt_options_parse_placement(&options, text, strlen(text), &error), PRT_OK, "%s", error.message);
    return options;
}

Test(placement, files_as_people_save_them)
{
    static const char *const texts[] = {
        "plumbrt-placement 1\ngpu:fp16 a/b c\nref \"x\\\"\\\\ #\\x41\"\n",
        "\xEF\xBB\xBFplumbrt-placement 1\r\n\r\n# why\r\n  GPU:FP16\ta/b c  # slow\r\nref \"x\\\"\\\\ #A\" # too",
        "gpu:fp16 a/b c\rref:fp32 \"x\\x22\\x5c #A\"",
    };

    for (size_t i = 0; i < PRT_COUNT(texts); i++) {
        prt_options options = options_with(PRT_BACKEND_CPU, texts[i]);

        cr_assert_eq(options.pin_count, 2);
        cr_expect_str_eq(options.pins[0].name, "a/b c");
        cr_expect(options.pins[0].placement.backend == PRT_BACKEND_GPU &&
                  options.pins[0].placement.precision == PRT_PRECISION_FP16);
        cr_expect_str_eq(options.pins[1].name, "x\"\\ #A");
        cr_expect_eq(options.pins[1].placement.backend, PRT_BACKEND_REF);
        prt_options_release(&options);
    }
}

Test(placement, mistakes_name_their_line_and_add_nothing)
{
    static const char *const cases[][2] = {
        {"ref a\nnpu b", "line 2: \"npu\" is no backend"},
        {"gpu:int8 a", "\"int8\" is no precision"},
        {"gpu:fp16:fp32 a", "only one precision"},
        {"ref:fp16 a", "the ref backend has only fp32"},
        {"cpu # a", "a node's name must follow"},
        {"cpu \"a", "closing quote is missing"},
        {"cpu \"a\" b", "text after"},
        {"cpu \"a\\q\"", "a backslash"},
        {"plumbrt-placement 2", "version is \"2\""},
    };
    prt_options options = options_for(PRT_BACKEND_CPU);
    prt_error error;

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        cr_expect_neq(prt_options_parse_placement(&options, cases[i][0], strlen(cases[i][0]), &error), PRT_OK);
        cr_expect_not_null(strstr(error.message, cases[i][1]), "%s", error.message);
        cr_expect_eq(options.pin_count, 0);
    }
    cr_expect_eq(prt_options_load_placement(&options, "no such file", &error), PRT_FILE_ERROR);
    cr_expect_eq(prt_options_load_placement(&options, "tests", &error), PRT_FILE_ERROR);
    cr_expect_eq(prt_options_load_placement(&options, "examples/detector/detector.onnx", &error), PRT_INVALID_ARGUMENT);
    prt_options_release(&options);
}

Test(placement, a_pin_splits_a_fused_step)
{
    const char *path = BUILD_DIRECTORY "/pin with spaces é.txt", *text = "cpu \"odd #1\"\nref \"odd #1\"\n";
    prt_options options = options_for(PRT_BACKEND_CPU);

    expect_like_reference(options, "MatMul+Relu", model_from_text(CHAIN));
    write_file(path, text, strlen(text));
    cr_assert_eq(prt_options_load_placement(&options, path, NULL), PRT_OK);
    expect_like_reference(options, "simd:MatMul ref:Relu", model_from_text(CHAIN));
    cr_assert_eq(prt_options_pin_node(&options, "third", PRT_BACKEND_REF, PRT_PRECISION_FP32, NULL), PRT_OK);
    expect_refusal(options, PRT_INVALID_ARGUMENT, "the placement names node \"third\"", model_from_text(CHAIN));
    prt_options_release(&options);
}

Test(gpu_placement, one_node_can_go_to_the_device_or_leave_it)
{
    prt_options onto = options_with(PRT_BACKEND_CPU, "gpu first"), off = options_with(PRT_BACKEND_GPU, "cpu first");

    off.forbid_fallback = true;
    if (can_test(PRT_BACKEND_GPU)) {
        expect_like_reference(onto, "opencl:MatMul simd:Relu", model_from_text(CHAIN));
        expect_like_reference(off, "simd:MatMul opencl:Relu", model_from_text(CHAIN));
        expect_refusal(strict_options_for(PRT_BACKEND_GPU), PRT_UNSUPPORTED, "node \"y\" (Det): fallback is forbidden",
                       model_from_text("input x float64[2,2]; y = Det(x); output y"));
    }
    prt_options_release(&onto);
    prt_options_release(&off);
}

static prt_status fail_to_bind(prt_step *step)
{
    return prt_fail(step->call.error, PRT_DEVICE_ERROR, "the program does not build");
}

static prt_status fail_to_pack(prt_step *step, void **packed)
{
    (void)packed;
    return fail_to_bind(step);
}

/* Asks for a reorder too, which must be taken back. */
static const char *claim_and_fail(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernels[] = {{.name = "bind", .bind = fail_to_bind},
                                         {.name = "pack", .pack = fail_to_pack}};

    claim->inputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {1, 0}};
    claim->kernel = &kernels[step->call.node->op->family == PRT_FAMILY_SOFTMAX];
    return NULL;
}

static const prt_backend *replace_optimised(void *data, const prt_backend *backend)
{
    static const prt_backend failing = {
        .name = "failing", .claims = {[PRT_FAMILY_MATMUL] = claim_and_fail, [PRT_FAMILY_SOFTMAX] = claim_and_fail}};

    (void)data;
    return backend == &prt_backend_ref ? backend : &failing;
}

Test(placement, a_backend_that_fails_late_passes_the_step_on_with_its_reason)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    options.wrap_backend = replace_optimised;

    test_model *model =
        model_from_text("input x float32[2,4]; const w float32[4,3]; p = MatMul(x, w); y = Softmax(p); output y");
    test_run *run = must_run(model, &options);
    cr_assert_eq(run->log.count, 2);
    for (size_t i = 0; i < 2; i++) {
        cr_expect(run->log.steps[i]->is_fallback);
        cr_expect_str_eq(run->log.steps[i]->reason, "the program does not build");
    }
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

/* The routing table, with the rows for other hosts tried on any processor. */
#include <stdlib.h>

#include "backends/backends.h"
#include "kernels/simd/processor.h"
#include "loader/plan/routes.h"
#include "tests/support/run.h"

#define IMAGE "input x float32[1,16,9,9]; const w float32[16,16,1,1]; const wide float32[16,1,7,7]\n"
#define MATRIX "input x float32[3,8]; const b float32[8,5]; input changing float32[8,5]\n"

static void expect_on_host(prt_host host, prt_options options, const char *steps, const char *text)
{
    test_model *model = model_from_text("%s; output y", text);
    test_run *run = must_run(model, &options);

    prt_context_destroy(run->context);
    cr_assert_eq(prt_open_routes(run->plan, host, &run->error), PRT_OK);
    cr_assert_eq(prt_context_create(run->plan, &run->context, &run->error), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK, "%s", run->error.message);
    cr_expect_str_eq(steps_of(run, true), steps, "the steps are \"%s\", not \"%s\"", steps_of(run, true), steps);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

static void expect_on_portable_host(prt_options options, const char *steps, const char *text)
{
    expect_on_host(PRT_HOST_PORTABLE, options, steps, text);
}

static prt_options with_xnnpack(prt_backend_choice choice)
{
    if (!can_test(PRT_BACKEND_XNNPACK)) {
        report_untested("routing to XNNPACK, which this build lacks");
        cr_skip_test();
    }
    return options_for(choice);
}

Test(routing, with_neon_xnnpack_gets_only_irregular_depthwise_and_shallow_transposed_layers)
{
    static const char *const expected[][2] = {
        {"simd:Conv+Relu", IMAGE "c = Conv(x, w); y = Relu(c)"},
        {"simd:MaxPool", IMAGE "y = MaxPool(x) kernel_shape=[2,2]"},
        {"simd:MatMul", MATRIX "y = MatMul(x, b)"},
        {"simd:Conv", IMAGE "const d float32[16,1,3,3]; y = Conv(x, d) group=16 dilations=[2,2] pads=[2,2,2,2]"},
        {"xnnpack:Conv", IMAGE "const d float32[16,1,3,3]; y = Conv(x, d) group=16 dilations=[3,3] pads=[3,3,3,3]"},
        {"xnnpack:Conv", IMAGE "const d float32[16,1,1,9]; y = Conv(x, d) group=16"},
        {"simd:Conv+Tanh", IMAGE "c = Conv(x, wide) group=16; y = Tanh(c)"},
        {"xnnpack:ConvTranspose", IMAGE "y = ConvTranspose(x, w)"},
        {"simd:ConvTranspose", "input x float32[1,64,3,3]; const w float32[64,8,2,2]; y = ConvTranspose(x, w)"}};

    for (size_t i = 0; i < PRT_COUNT(expected); i++)
        expect_on_host(PRT_HOST_NEON, with_xnnpack(PRT_BACKEND_CPU), expected[i][0], expected[i][1]);
}

Test(routing, without_vector_kernels_common_layers_go_to_xnnpack)
{
    const prt_options options = with_xnnpack(PRT_BACKEND_CPU);

    expect_on_portable_host(options, "xnnpack:Conv+Relu", IMAGE "c = Conv(x, w); y = Relu(c)");
    expect_on_portable_host(options, "xnnpack:ConvTranspose", IMAGE "y = ConvTranspose(x, w)");
    expect_on_portable_host(options, "xnnpack:MaxPool", IMAGE "y = MaxPool(x) kernel_shape=[2,2]");
    expect_on_portable_host(options, "xnnpack:MatMul", MATRIX "y = MatMul(x, b)");
}

Test(routing, without_vector_kernels_compact_weights_stay_with_simd)
{
    const prt_options options = with_xnnpack(PRT_BACKEND_CPU);

    expect_on_portable_host(options, "simd:MatMul",
                            "input x float32[3,64]; const h float16[64,48]; b = Cast(h) to=1; y = MatMul(x, b)");
    expect_on_portable_host(
        options, "simd:Conv",
        "input x float32[1,256,3,3]; const h float16[128,256,1,1]; w = Cast(h) to=1; y = Conv(x, w)");
}

Test(routing, without_vector_kernels_an_epilogue_does_not_move_a_layer_from_xnnpack)
{
    expect_on_portable_host(with_xnnpack(PRT_BACKEND_CPU), "xnnpack:Conv simd:Tanh",
                            IMAGE "c = Conv(x, w); y = Tanh(c)");
}

Test(routing, without_vector_kernels_other_layers_go_to_simd_with_their_epilogues)
{
    const prt_options options = with_xnnpack(PRT_BACKEND_CPU);

    expect_on_portable_host(options, "simd:MatMul+Tanh", MATRIX "p = MatMul(x, changing); y = Tanh(p)");
    expect_on_portable_host(options, "simd:Gemm+Tanh", MATRIX "p = Gemm(x, b) alpha=2.0; y = Tanh(p)");
    expect_on_portable_host(options, "simd:Conv+Tanh",
                            "input x float32[1,2,3,3,3]; const w float32[2,2,2,2,2]; c = Conv(x, w); y = Tanh(c)");
    expect_on_portable_host(options, "simd:GlobalAveragePool", IMAGE "y = GlobalAveragePool(x)");
    expect_on_portable_host(options, "simd:MaxPool",
                            IMAGE "y = MaxPool(x) kernel_shape=[2,2] strides=[2,2] ceil_mode=1");
}

Test(routing, without_vector_kernels_simd_takes_what_xnnpack_refuses)
{
    static const prt_backend_choice choices[] = {PRT_BACKEND_CPU, PRT_BACKEND_XNNPACK};

    for (size_t i = 0; i < PRT_COUNT(choices); i++) {
        const prt_options options = with_xnnpack(choices[i]);

        expect_on_portable_host(options, "simd:Conv", IMAGE "y = Conv(x, wide) group=16");
        expect_on_portable_host(options, "simd:MaxPool", IMAGE "y = MaxPool(x) kernel_shape=[2,2] strides=[3,3]");
        expect_on_portable_host(options, "simd:Gemm", MATRIX "const c float32[3,5]; y = Gemm(x, b, c)");
    }
}

static prt_status refuse_to_open(const prt_options *options, void **shared, prt_error *error)
{
    (void)options, (void)shared;
    return prt_fail(error, PRT_UNSUPPORTED, "it is not in this build");
}

static const prt_backend *hide_xnnpack(void *data, const prt_backend *real)
{
    static const prt_backend missing = {.name = "xnnpack", .open = refuse_to_open};

    (void)data;
    return real == &prt_backend_xnnpack ? &missing : real;
}

Test(routing, without_vector_kernels_without_xnnpack_simd_takes_everything)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    options.wrap_backend = hide_xnnpack;
    expect_on_portable_host(options, "simd:Conv+Tanh", IMAGE "c = Conv(x, w); y = Tanh(c)");
    expect_on_portable_host(options, "simd:ConvTranspose", IMAGE "y = ConvTranspose(x, w)");
    expect_on_portable_host(options, "simd:MaxPool", IMAGE "y = MaxPool(x) kernel_shape=[2,2]");
    expect_on_portable_host(options, "simd:MatMul+Relu", MATRIX "p = MatMul(x, b); y = Relu(p)");
}

Test(routing, only_another_host_than_x86_has_rows_of_its_own_and_a_cap_removes_them)
{
    unsetenv("PLUMBRT_ISA");
#if defined(__x86_64__)
    cr_expect_eq(prt_detect_host(), PRT_HOST_ANY);
#else
    cr_expect_eq(prt_detect_host(), prt_isa_available(PRT_ISA_NEON) ? PRT_HOST_NEON : PRT_HOST_PORTABLE);
#endif
    setenv("PLUMBRT_ISA", "neon", 1);
    cr_expect_eq(prt_detect_host(), PRT_HOST_ANY);
}

Test(routing, every_row_ends_with_the_reference_and_every_choice_with_a_row_for_all_steps)
{
    cr_assert_leq(prt_routing_row_count, PRT_MAX_ROUTES);
    for (size_t i = 0; i < prt_routing_row_count; i++) {
        const prt_routing_row *row = &prt_routing_table[i];
        const bool is_last = i + 1 == prt_routing_row_count || row[1].choice != row->choice;
        size_t count = 0;

        while (row->backends[count])
            count++;
        cr_expect_eq(row->backends[count - 1], &prt_backend_ref, "row %zu", i);
        cr_expect(row->fusing_count <= row->preferred_count && row->preferred_count <= count, "row %zu", i);
        cr_expect_eq(is_last, !row->applies && row->host == PRT_HOST_ANY, "row %zu", i);
    }
}

Test(routing, control_flow_is_no_step_on_ref)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), "simd:If simd:Neg",
                          model_from_text("input x float32[3]; input c bool[] = 1\n"
                                          "y = If(c) then_branch={ a = Neg(x); output a }"
                                          " else_branch={ b = Abs(x); output b }; output y"));
}

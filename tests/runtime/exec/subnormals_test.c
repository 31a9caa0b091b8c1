/* Subnormal numbers count as zero inside the fast products and convolutions, and nowhere else. */
#include <float.h>
#include <stdlib.h>

#include "tests/support/run.h"

/* Each result is 64 times 2^-130 times 2^40, which is normal. */
static const char *const products[] = {
    "input x float32[512,64] ~ 0x1p40 0x1p40; const w float32[64,64] ~ 0x1p-130 0x1p-130; y = MatMul(x, w)",
    "input x float32[1,64,24,24] ~ 0x1p40 0x1p40; const w float32[64,64,1,1] ~ 0x1p-130 0x1p-130; y = Conv(x, w)"};

static void expect_filled(const prt_tensor tensor, float value)
{
    size_t wrong = 0;

    for (size_t i = 0; i < prt_tensor_count(&tensor); i++)
        wrong += ((const float *)tensor.data)[i] != value;
    cr_expect_eq(wrong, 0, "%zu elements are not %g", wrong, value);
}

static void expect_products(const prt_options *options, float expected)
{
    for (size_t i = 0; i < PRT_COUNT(products); i++) {
        test_model *model =
            model_from_text("%s; input t float32[1] = 0x1p-130; sum = Add(t, t); output y sum", products[i]);
        test_run *run = must_run(model, options);
        const volatile float smallest_normal = FLT_MIN;

        cr_expect_gt(smallest_normal / 2, 0, "the caller's mode has changed");
        expect_filled(output_of(run, 0), expected);
        expect_filled(output_of(run, 1), 0x1p-129F);
        free_test_run(run);
        free_test_model(model);
    }
}

/* PLUMBRT_ISA puts the simd backend first on every processor. XNNPACK flushes in all of its operators. */
Test(subnormals, are_flushed_on_every_thread_unless_the_application_keeps_them)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    setenv("PLUMBRT_ISA", "avx512", 0);
    options.threads = 3;
    expect_products(&options, 0);
    prt_options_set_flush_subnormals(&options, false);
    expect_products(&options, 0x1p-84F);
    options.backend = PRT_BACKEND_XNNPACK;
    if (can_test(options.backend))
        expect_products(&options, 0x1p-84F);
}

Test(subnormals, are_kept_by_the_reference)
{
    const prt_options options = options_for(PRT_BACKEND_REF);

    expect_products(&options, 0x1p-84F);
}

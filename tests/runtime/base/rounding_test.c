/* The application's rounding mode changes no result, and is left as it was. */
#include <pthreadpool.h>
#include <string.h>

#include "runtime/base/float_mode.h"
#include "tests/support/run.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* Large enough for every thread to get a share. The weights are quantized when the plan is made. */
static test_model *quantized_model(void)
{
    return model_from_text("input x float32[1,16,48,48]; const real float32[32,16,3,3]; const zero int8[] = 0\n"
                           "const xs float32[] = 0.01; const ws float32[] = 0.011; const ys float32[] = 0.07\n"
                           "w = QuantizeLinear(real, ws, zero); q = QuantizeLinear(x, xs, zero)\n"
                           "y = QLinearConv(q, xs, zero, w, ws, zero, ys, zero); output y");
}

static void expect_same_bytes(test_run *run, test_run *usual)
{
    const prt_tensor actual = output_of(run, 0), expected = output_of(usual, 0);

    cr_expect_arr_eq(actual.data, expected.data, prt_tensor_bytes(&expected), "%s", steps_of(run, true));
    free_test_run(run);
}

static void try_modes(prt_backend_choice backend)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    prt_options options = options_for(backend);
    test_model *model = quantized_model();
    test_run *usual = must_run(model, &options);

    options.threads = 3;
    for (size_t i = 0; i < PRT_COUNT(modes); i++) {
        fesetround(modes[i]);
        options.thread_pool = i == 0 ? pthreadpool_create(3) : NULL;
        test_run *run = must_run(model, &options);

        cr_expect_eq(fegetround(), modes[i]);
        cr_expect_not(prt_rounds_to_nearest());
        fesetround(FE_TONEAREST);
        expect_same_bytes(run, usual);
        pthreadpool_destroy(options.thread_pool);
    }
#ifdef __x86_64__
    _MM_SET_ROUNDING_MODE(_MM_ROUND_DOWN);
    test_run *run = must_run(model, &options);

    cr_expect_eq(_MM_GET_ROUNDING_MODE(), _MM_ROUND_DOWN);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    expect_same_bytes(run, usual);
#endif
    free_test_run(usual);
    free_test_model(model);
}

Test(rounding, the_mode_changes_no_result)
{
    try_modes(PRT_BACKEND_REF);
    try_modes(PRT_BACKEND_CPU);
    if (can_test(PRT_BACKEND_XNNPACK))
        try_modes(PRT_BACKEND_XNNPACK);
}

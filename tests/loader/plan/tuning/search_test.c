/* Which backends tuning chooses. Each test holds whichever of them the routing table asks first. */
#include "tests/loader/plan/tuning/priced_steps.h"

TestSuite(tuning_search, .init = begin_tuning_test, .fini = end_tuning_test);

#define IMAGE "input x float32[1,16,12,12]; const w float32[16,16,3,3] ~ -0.1 0.1\n"
#define TWO_LAYERS IMAGE "a = Conv(x, w) strides=[2,2]; y = Conv(a, w); output y"
#define BLOCK                                                                              \
    "input x float32[1,32,56,56]; const d float32[32,1,3,3]; const p float32[16,32,1,1]\n" \
    "a = Conv(x, d) group=32 pads=[1,1,1,1]; y = Conv(a, p); output y"

static void expect_tuned(price_list prices, const char *steps, const char *text)
{
    test_model *model = model_from_text("%s", text);
    prt_options options = tuning_options(true);

    priced = prices;
    options.cache_directory = NULL;

    const char *found = steps_with(options, model);
    cr_expect_str_eq(found, steps, "the steps are \"%s\", not \"%s\"", found, steps);
    cr_expect_eq(warnings.count, 0);
    free_test_model(model);
}

Test(tuning_search, each_step_takes_its_faster_backend)
{
    expect_tuned((price_list){.prices = {{"simd", "a", 2}, {"xnnpack", "y", 2}}}, "xnnpack:Conv simd:Conv", TWO_LAYERS);
    expect_tuned((price_list){.prices = {{"simd", "y", 2}, {"xnnpack", "a", 2}}}, "simd:Conv xnnpack:Conv", TWO_LAYERS);
    expect_tuned((price_list){.prices = {{"simd", NULL, 2}}}, "xnnpack:Conv xnnpack:Conv", TWO_LAYERS);
    expect_tuned((price_list){.prices = {{"xnnpack", NULL, 2}}}, "simd:Conv simd:Conv", TWO_LAYERS);
}

Test(tuning_search, int8_steps_are_tuned_whole)
{
    static const char text[] =
        "input x int8[1,16,8,8] ~ -128 127; const w int8[16,16,1,1] ~ -3 3; const s float32[] = 0.5\n"
        "const z int8[] = 3; const n int8[] = 0; const t float32[] = 0.25; const u float32[] = 0.375\n"
        "f = DequantizeLinear(x, s, z); v = DequantizeLinear(w, t, n); c = Conv(f, v); y = QuantizeLinear(c, u, z)\n"
        "output y";

    if (!xnnpack_has_int8_convolutions())
        cr_skip_test("only simd takes this step here");
    expect_tuned((price_list){.prices = {{"simd", NULL, 2}}},
                 "xnnpack:DequantizeLinear+DequantizeLinear+Conv+QuantizeLinear", text);
    expect_tuned((price_list){.prices = {{"xnnpack", NULL, 2}}},
                 "simd:DequantizeLinear+DequantizeLinear+Conv+QuantizeLinear", text);
}

Test(tuning_search, a_fused_step_meets_the_sum_of_its_parts)
{
    static const char text[] = IMAGE "c = Conv(x, w); y = Tanh(c); output y";

    expect_tuned((price_list){.prices = {{"xnnpack", "c", 0.5}}}, "xnnpack:Conv simd:Tanh", text);
    expect_tuned((price_list){.prices = {{"xnnpack", "c", 1.5}}}, "simd:Conv+Tanh", text);
}

Test(tuning_search, a_block_stays_or_splits_between_the_backends)
{
    expect_tuned((price_list){.block = 0.9, .prices = {{"xnnpack", NULL, 0.6}}}, "simd:Conv+Conv", BLOCK);
    expect_tuned((price_list){.block = 1.5, .prices = {{"xnnpack", NULL, 0.6}}}, "xnnpack:Conv xnnpack:Conv", BLOCK);
    expect_tuned((price_list){.block = 1.8, .prices = {{"xnnpack", "y", 0.2}, {"xnnpack", "a", 2}}},
                 "simd:Conv xnnpack:Conv", BLOCK);
}

Test(tuning_search, a_small_gain_moves_nothing)
{
    test_model *model = model_from_text(TWO_LAYERS);
    const char *usual = steps_with(options_for(PRT_BACKEND_CPU), model);

    favour_the_other_backend(model);
    priced.prices[0].milliseconds = 0.995;
    cr_expect_str_eq(steps_with(tuning_options(true), model), usual);
    cr_expect_gt(timed_steps, 0);
    free_test_model(model);
}

/* The mix would take 2 ms and the change, simd alone 3 ms, and XNNPACK alone 4 ms. */
Test(tuning_search, a_mix_must_repay_its_changes_of_backend)
{
    price_list prices = {.prices = {{"simd", "a", 2}, {"xnnpack", "y", 3}}, .change_of_backend = 5};

    expect_tuned(prices, "simd:Conv simd:Conv", TWO_LAYERS);
    prices.prices[0].milliseconds = 4;
    expect_tuned(prices, "xnnpack:Conv xnnpack:Conv", TWO_LAYERS);
}

/* simd reads an image of three channels as it is, and XNNPACK needs it channels-last. */
Test(tuning_search, a_step_pays_for_its_reorders)
{
    static const char text[] = "input x float32[1,3,64,64]; const w float32[16,3,3,3]; y = Conv(x, w); output y";

    expect_tuned((price_list){.prices = {{"xnnpack", NULL, 0.5}}}, "xnnpack:Conv", text);
    expect_tuned((price_list){.prices = {{"xnnpack", NULL, 0.5}}, .reorder = 2}, "simd:Conv", text);
}

Test(tuning_search, compact_weights_stay_with_simd)
{
    expect_tuned((price_list){.prices = {{"simd", NULL, 9}}}, "simd:MatMul",
                 "input x float32[3,64]; const h float16[64,48]; b = Cast(h) to=1; y = MatMul(x, b); output y");
}

Test(tuning_search, steps_in_a_body_are_tuned_unless_their_shapes_vary)
{
    test_model *model = model_from_text(
        "input x float32[2,8]; input trips int64[] = 3; const w float32[8,8] ~ -0.3 0.3\n"
        "y, z = Loop(trips, , x, x) body={ input i; input go; input same; input growing; still = Identity(go)\n"
        "  next = MatMul(same, w); p = MatMul(growing, w); more = Concat(p, next) axis=0; output still next more }\n"
        "output y z");
    test_model *layer = model_from_text("input x float32[2,8]; const w float32[8,8]; y = MatMul(x, w); output y");
    const prt_options options = tuning_options(true);

    favour_the_other_backend(layer);

    test_run *run = must_run(model, &options);
    expect_reference_outputs(run, model, usual_tolerance);
    cr_expect_eq(count_tuned_steps(run), 1);
    for (size_t i = 0; i < run->log.count; i++)
        if (run->log.steps[i]->is_tuned)
            cr_expect_str_eq(run->log.steps[i]->key.node->name, "next");
    free_test_run(run);
    free_test_model(layer);
    free_test_model(model);
}

/* Each of the two races has two trials, and each trial two runs to warm up and the three that it must time. */
Test(tuning_search, a_slow_model_runs_only_a_few_times)
{
    test_model *model = model_from_text("input x float32[2,8]; const w float32[8,8]; y = MatMul(x, w); output y");

    priced = (price_list){.prices = {{"simd", NULL, 9000}, {"xnnpack", NULL, 5000}}};
    cr_expect_str_eq(steps_with(tuning_options(true), model), "xnnpack:MatMul");
    cr_expect_leq(timed_steps, 2 * 2 * (2 + 3) + 2);
    free_test_model(model);
}

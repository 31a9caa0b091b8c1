/* Sums that are long enough to drift in float32, and statistics of values that nearly agree. */
#include <math.h>

#include "tests/backends/opencl/variants.h"

/* Every element of output `index` is within `allowed` of that value. */
static void expect_all(test_run *run, size_t index, double value, double allowed)
{
    const prt_tensor output = output_of(run, index);
    double worst = 0;

    for (size_t i = 0; i < prt_tensor_count(&output); i++) {
        const double error = fabs(prt_get_double(&output, i) - value);

        worst = error <= worst ? worst : error;
    }
    cr_expect_leq(worst, allowed, "output %zu is off by %g in %s", index, worst, steps_of(run, true));
}

static void expect_steady_averages(prt_options options)
{
    test_model *model = model_from_text("input x float32[1,1,300,800] ~ 0.7 0.7; a = GlobalAveragePool(x)\n"
                                        "b = AveragePool(x) kernel_shape=[300,400] strides=[1,400]; output a b");
    test_run *run = must_run(model, &options);

    expect_all(run, 0, 0.7, 1e-5);
    expect_all(run, 1, 0.7, 1e-5);
    free_test_run(run);
    free_test_model(model);
}

/* Flat values normalise to the bias. Two neighbouring floats are 2^-13 apart here, and their mean is no float. */
static void expect_steady_normalizations(prt_options options)
{
    test_model *model = model_from_text(
        "input x float32[1,4,21,21] ~ 1234.567 1234.567; input pair float32[1,1,2] = 1024 1024.0001220703125\n"
        "const one float32[4] ~ 1 1; const bias float32[4] ~ 3 3; const row float32[21] ~ 1 1\n"
        "const unit float32[1] = 1; const zero float32[1] = 0; const both float32[2] = 1 1\n"
        "a = InstanceNormalization(x, one, bias); b = GroupNormalization(x, one, bias) num_groups=2\n"
        "c = LayerNormalization(x, row); i = InstanceNormalization(pair, unit, zero) epsilon=0.0; d = Abs(i)\n"
        "l = LayerNormalization(pair, both) epsilon=0.0; e = Abs(l); output a b c d e");
    test_run *run = must_run(model, &options);
    static const double expected[] = {3, 3, 0, 1, 1};

    for (size_t i = 0; i < PRT_COUNT(expected); i++)
        expect_all(run, i, expected[i], 1e-5);
    free_test_run(run);
    free_test_model(model);
}

static void expect_steady_softmax(prt_options options)
{
    test_model *model = model_from_text("input x float32[200000,1] ~ 0 0; input top float32[1,1] = 0.3\n"
                                        "c = Concat(top, x) axis=0; s = Softmax(c) axis=0; a = ReduceMax(s)\n"
                                        "d = Concat(c, c) axis=1; t = Softmax(d) axis=0; b = ReduceMax(t); output a b");
    test_run *run = must_run(model, &options);
    const double share = exp(0.3) / (exp(0.3) + 200000);

    expect_all(run, 0, share, 2e-5 * share);
    expect_all(run, 1, share, 2e-5 * share);
    free_test_run(run);
    free_test_model(model);
}

Test(long_sums, on_the_processor)
{
    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend <= PRT_BACKEND_XNNPACK; backend++) {
        if (!can_test(backend))
            continue;
        expect_steady_averages(options_for(backend));
        expect_steady_normalizations(options_for(backend));
        expect_steady_softmax(options_for(backend));
    }
}

Test(opencl_long_sums, averages_and_normalizations)
{
    expect_steady_averages(device_options(ON_CPU));
    expect_steady_normalizations(device_options(ON_CPU));
}

Test(opencl_long_sums, running_totals)
{
    expect_on_device(ON_BOTH | ONLY_FLOAT, "cumulative",
                     model_from_text("input x float32[1000000] ~ 0.1 0.1; const axis int64[] = 0; y = CumSum(x, axis)\n"
                                     "input edge float32[5] = 1 inf 2 -inf 3; z = CumSum(edge, axis); output y z"));
}

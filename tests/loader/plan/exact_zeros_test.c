/* Where a plan may use Winograd's method. */
#include <string.h>

#include "runtime/bind/plan.h"
#include "tests/backends/opencl/variants.h"

#define CONVOLUTION                                                                                     \
    "input x float32[1,32,16,16] ~ 0 1; const w float32[32,32,3,3] ~ 0 1; const one float32[] = 1\n"    \
    "const zeros float32[32] ~ 0 0; const bias float32[32] ~ 1 2; const mix float32[32,32,1,1] ~ 0 1\n" \
    "first: c = Conv(x, w) pads=[1,1,1,1]\n"

/* Whether some step has the method, or on a processor without our own convolutions, is allowed it. */
static bool allows_winograd(prt_options options, const char *ending)
{
    test_model *model = model_from_text(CONVOLUTION "%s; output y", ending);
    test_run *run = must_run(model, &options);
    bool allows = false;

    for (size_t i = 0; i < run->log.count; i++) {
        const logged_step *step = run->log.steps[i];

        if (!runs_nodes(step->key.kind) || strcmp(prt_node_first_origin(step->key.node)->name, "first") != 0)
            continue;
        if (strcmp(step->backend, "xnnpack") == 0)
            allows = !step->key.graph->cache->nodes[step->key.node->id].placement.forbid_winograd;
        else
            allows = strstr(step->kernel, "winograd") != NULL;
    }
    free_test_run(run);
    free_test_model(model);
    return allows;
}

Test(exact_zeros, a_sensitive_operator_gets_a_direct_sum)
{
    static const char *const endings[] = {
        "y = Sqrt(c)",
        "y = Log(c)",
        "y = Reciprocal(c)",
        "y = Div(one, c)",
        "const half float32[] = 0.5; y = Pow(c, half)",
        "y = Sign(c)",
        "y = Floor(c)",
        "y = Greater(one, c)",
        "y = Cast(c) to=9",
        "y = Cast(c) to=6",
        "y = NonZero(c)",
        "y = ReduceLogSum(c)",
        "y = LpNormalization(c) axis=1",
        "r = Relu(c); p = MaxPool(r) kernel_shape=[2,2]; t = Transpose(p); s = Add(t, one); y = Ceil(s)",
        "d = Conv(c, mix, zeros); y = Sqrt(d)",
        "d = BatchNormalization(c, bias, zeros, zeros, bias); y = Sqrt(d)",
        "input b bool[] = 1; y = If(b) then_branch={ s = Sqrt(c); output s } else_branch={ n = Neg(c); output n }",
        "input b bool[] = 1; d = If(b) then_branch={ s = Abs(c); output s } else_branch={ output x }; y = Log(d)",
        "const shift float32[32,1,1]; s = Add(c, shift); y = Sign(s)",
    };

    for (size_t i = 0; i < PRT_COUNT(endings); i++)
        cr_expect_not(allows_winograd(options_for(PRT_BACKEND_CPU), endings[i]), "%s", endings[i]);
}

Test(exact_zeros, ordinary_networks_keep_the_method)
{
    static const char *const endings[] = {
        "r = Relu(c); s = Add(r, x); p = GlobalAveragePool(s); y = ArgMax(p) axis=1",
        "y = Div(c, one)",
        "const two float32[] = 2; y = Pow(c, two)",
        "y = Cast(c) to=10",
        "d = Conv(c, mix, bias); s = Sigmoid(d); y = Greater(s, one)",
        "const shift float32[32,1,1]; d = Conv(c, mix); s = Add(d, shift); y = Sign(s)",
        "d = Conv(c, mix); n = BatchNormalization(d, bias, bias, bias, bias); y = Sign(n)",
        "d = InstanceNormalization(c, bias, bias); y = Sign(d)",
        "s = Softmax(c) axis=1; y = Log(s)",
        "s = Shape(c); f = Cast(s) to=1; q = Sqrt(f); m = ReduceSum(q); y = Div(c, m)",
    };

    for (size_t i = 0; i < PRT_COUNT(endings); i++)
        cr_expect(allows_winograd(options_for(PRT_BACKEND_CPU), endings[i]), "%s", endings[i]);
}

static void expect_switches(prt_options options, const char *pin)
{
    const char *ending = "y = Relu(c)";

    cr_expect(allows_winograd(options, ending));
    prt_options_set_winograd(&options, false);
    cr_expect_not(allows_winograd(options, ending));
    prt_options_set_winograd(&options, true);
    cr_assert_eq(prt_options_parse_placement(&options, pin, strlen(pin), NULL), PRT_OK);
    cr_expect_not(allows_winograd(options, ending));
    prt_options_release(&options);
}

Test(exact_zeros, an_option_or_a_pin_turns_the_method_off)
{
    expect_switches(options_for(PRT_BACKEND_CPU), "cpu:no-winograd first");
}

Test(gpu_exact_zeros, an_option_or_a_pin_turns_the_method_off)
{
    expect_switches(device_options(ON_CPU), "plumbrt-placement 1\ngpu:fp32:no-winograd first");
}

/* The checker's verdicts and repairs with fp16 on the CPU. */
#include <string.h>

#include "bench/checker/remedies/repair.h"
#include "bench/common/text.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/fault_injector.h"
#include "tests/bench/shell.h"
#include "tests/support/half_cpu.h"

static const char network[] = "input x float32[1,8,8,8]; const w float32[32,8,3,3] ~ -0.2 0.2\n"
                              "const v float32[32,32,3,3] ~ -0.1 0.1; const u float32[32,12]\n"
                              "a = Conv(x, w) pads=[1,1,1,1]; s = HardSwish(a); p = MaxPool(s) kernel_shape=[2,2]\n"
                              "c = Conv(p, v); m = GlobalAveragePool(c); f = Flatten(m); y = MatMul(f, u); output y";

static test_model *model;
static checked_model subject;
static prt_options options;
static fault_injector injector;

static void forget_check(void)
{
    if (!model)
        return;
    end_checking(&subject);
    free_test_model(model);
    prt_options_release(&options);
    model = NULL;
}

static void end(void)
{
    forget_check();
    leave_scratch_folder();
}

TestSuite(cpu_half_check, .init = enter_scratch_folder, .fini = end);

static const check *check_in_half(const char *text, fault_injector fault)
{
    forget_check();
    options = half_options_for(PRT_BACKEND_CPU);
    model = model_from_text("%s", text);
    injector = fault;
    if (fault.node)
        install_fault_injector(&injector, &options);
    begin_checking(&subject, model);
    return check_with(&subject, &options);
}

static size_t count_half_operators(const check *result)
{
    size_t count = 0;

    for (size_t i = 0; i < result->step_count; i++)
        count += strstr(result->steps[i]->kernel, "_f16") != NULL;
    return count;
}

static void expect_sound(const char *text, size_t half_operators)
{
    const check *result = check_in_half(text, (fault_injector){0});

    cr_expect(check_passes(result), "%s", result->culprit_count ? result->culprits->cause : "an output differs");
    cr_expect_eq(count_half_operators(result), half_operators);
}

static void expect_first_culprit(const check *result, culprit_kind kind, const char *node)
{
    cr_assert_gt(result->culprit_count, 0, "\"%s\" is not blamed", node);
    cr_expect_eq(result->culprits->kind, kind, "%s", result->culprits->cause);
    cr_expect(has_text(names_of(result->culprits->nodes, &subject.region), node), "%s is blamed for \"%s\"",
              describe_nodes(result->culprits->nodes, &subject.region), node);
}

/* The repair must keep `node` in float32, and leave that many of XNNPACK's operators in half. */
static void expect_repair(const char *node, size_t half_operators)
{
    const repair repaired =
        find_repair(&subject.settings, subject.workloads, subject.checks, "pins.txt", &subject.region);
    bool is_pinned = false;

    cr_assert_null(repaired.failure, "%s", repaired.failure);
    cr_assert_eq(prt_options_load_placement(&options, "pins.txt", NULL), PRT_OK);
    for (const prt_pin *pin = options.pins; pin < options.pins + options.pin_count; pin++) {
        cr_expect(pin->placement.backend == PRT_BACKEND_CPU && pin->placement.precision == PRT_PRECISION_FP32);
        is_pinned |= strcmp(pin->name, node) == 0;
    }
    cr_expect(is_pinned);

    const check *result = check_with(&subject, &options);
    cr_expect(check_passes(result));
    cr_expect_eq(count_half_operators(result), half_operators);
}

Test(cpu_half_check, sound_models_pass)
{
    expect_sound(network, 4);
    expect_sound("input x float32[1,2048]; const w float32[2048,100]; y = MatMul(x, w); output y", 1);
}

/* The rows are nearly equal, so a column that cancels is small throughout, though its partial sums are not. */
Test(cpu_half_check, a_column_that_cancels_is_no_fault)
{
    const check *result = check_in_half("input x float32[24,192] ~ 0.999 1.001; const w float32[192,300]\n"
                                        "y = MatMul(x, w); output y",
                                        (fault_injector){0});

    cr_expect_eq(count_half_operators(result), 1);
    for (size_t i = 0; i < result->culprit_count; i++)
        cr_expect_eq(result->culprits[i].kind, CULPRIT_DRIFT, "%s", result->culprits[i].cause);
}

Test(cpu_half_check, flushed_subnormals_are_no_fault)
{
    expect_sound("input x float32[1,2,6,6] ~ -0.1 0.1; const w float32[2,1,1,1] = 1 1e-3\n"
                 "const v float32[8,2,1,1]; a = Conv(x, w) group=2; p = MaxPool(a) kernel_shape=[2,2]\n"
                 "y = Conv(p, v); output y",
                 3);
}

Test(cpu_half_check, a_planted_fault_is_named)
{
    static const char *const nodes[] = {"a", "s", "p", "c", "m", "y"};
    static const fault_kind kinds[] = {FAULT_ELEMENT, FAULT_SHIFT, FAULT_NAN};

    for (size_t i = 0; i < PRT_COUNT(nodes); i++)
        for (size_t j = 0; j < PRT_COUNT(kinds); j++)
            expect_first_culprit(
                check_in_half(network, (fault_injector){.node = nodes[i], .kind = kinds[j], .seed = 1}), CULPRIT_WRONG,
                nodes[i]);
}

Test(cpu_half_check, an_overflow_is_named_and_repaired)
{
    const check *result =
        check_in_half("input x float32[6,16]; const w float32[16,16] ~ -90 90; const v float32[16,16] ~ -900 900\n"
                      "const u float32[16,16] ~ -0.01 0.01; const t float32[16,16]\n"
                      "a = MatMul(x, w); b = MatMul(a, v); c = MatMul(b, u); y = MatMul(c, t); output y",
                      (fault_injector){0});

    expect_first_culprit(result, CULPRIT_HALF_RANGE, "b");
    expect_repair("b", 2);
}

Test(cpu_half_check, an_input_that_overflows_is_blamed_on_its_reader)
{
    const check *result = check_in_half("input x float32[6,16] ~ -2e5 2e5; const w float32[16,16] ~ -0.01 0.01\n"
                                        "const v float32[16,16]; a = MatMul(x, w); y = MatMul(a, v); output y",
                                        (fault_injector){0});

    expect_first_culprit(result, CULPRIT_HALF_RANGE, "a");
    expect_repair("a", 1);
}

Test(cpu_half_check, a_sum_that_overflows_on_its_way_is_repaired)
{
    const check *result = check_in_half("input x float32[6,4] ~ 200 210; const w float32[4,1] = 200 200 -200 -190\n"
                                        "const v float32[1,16]; a = MatMul(x, w); y = MatMul(a, v); output y",
                                        (fault_injector){0});

    expect_first_culprit(result, CULPRIT_WRONG, "a");
    expect_repair("a", 1);
}

Test(cpu_half_check, an_underflow_is_repaired)
{
    const check *result = check_in_half("input x float32[6,16] ~ -1e-3 1e-3; const w float32[16,16] ~ -0.01 0.01\n"
                                        "const v float32[16,16] ~ -900 900; const t float32[16,16]\n"
                                        "a = MatMul(x, w); b = MatMul(a, v); y = MatMul(b, t); output y",
                                        (fault_injector){0});

    expect_first_culprit(result, CULPRIT_DRIFT, "a");
    expect_repair("a", 1);
}

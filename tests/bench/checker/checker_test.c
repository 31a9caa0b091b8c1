/* The checker's verdicts on faults that a test-only backend injects. */
#include <stdio.h>

#include "bench/checker/remedies/repair.h"
#include "bench/checker/remedies/reproduce.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/fault_injector.h"
#include "tests/bench/shell.h"

static const char chain[] = "input x float32[1,4,6,6]; const w float32[4,4,3,3]; const b float32[4,1,1]\n"
                            "a = Conv(x, w) pads=[1,1,1,1]; r = Relu(a); p = MaxPool(r) kernel_shape=[2,2]\n"
                            "c = Conv(p, w); y = Tanh(c); output y";

static test_model *model;
static checked_model subject;
static prt_options options;
static fault_injector injector;

static check *check_with_fault(const char *text, fault_injector fault)
{
    model = model_from_text("%s", text);
    options = options_for(PRT_BACKEND_CPU);
    injector = fault;
    install_fault_injector(&injector, &options);
    begin_checking(&subject, model);
    return check_with(&subject, &options);
}

static void end(void)
{
    end_checking(&subject);
    free_test_model(model);
    leave_scratch_folder();
}

TestSuite(checker, .init = enter_scratch_folder, .fini = end);
TestSuite(cli_checker, .init = enter_scratch_folder, .fini = end);

static void expect_only_culprit(const check *result, culprit_kind kind, const char *node, const char *fragment)
{
    cr_assert_eq(result->culprit_count, 1, "%zu culprits", result->culprit_count);
    cr_expect_eq(result->culprits->kind, kind);
    cr_expect(has_text(names_of(result->culprits->nodes, &subject.region), node), "%s",
              describe_nodes(result->culprits->nodes, &subject.region));
    cr_expect(strstr(result->culprits->cause, fragment), "%s", result->culprits->cause);
}

static const char int8_activations[] =
    "import com.microsoft 1; input x float32[40,128]; const w uint8[64,4,16] ~ 0 255; const s float32[256] ~ 0.01 "
    "0.02\n"
    "p = com.microsoft:MatMulNBits(x, w, s) K=128 N=64 bits=4 block_size=32 accuracy_level=4; y = Gelu(p); output y";

Test(checker, activations_may_be_quantized_where_the_node_allows_it)
{
    const check *result = check_with_fault(int8_activations, (fault_injector){.node = "none"});

    cr_expect_eq(result->culprit_count, 0, "%s", result->culprits->cause);
}

Test(checker, quantized_activations_hide_no_fault)
{
    const check *result =
        check_with_fault(int8_activations, (fault_injector){.node = "y", .kind = FAULT_ELEMENT, .seed = 1});

    expect_only_culprit(result, CULPRIT_WRONG, "p", "1 of 2560 elements differ");
}

/* Such weights have kernels of their own, whose faults a reproducer in float32 would not show. */
static void expect_reproducer_with_kernel(const char *text, const char *kernel)
{
    check *result = check_with_fault(text, (fault_injector){.node = "p", .kind = FAULT_SHIFT, .seed = 1});

    cr_assert_eq(result->culprit_count, 1);
    write_reproducer(result, "case");
    expect_says(shell("rtbench case/model.onnx --plan --runs=1"), 0, kernel);
    expect_says(shell("rtconform case"), 0, "1 passed");
}

Test(cli_checker, a_reproducer_keeps_weights_in_blocks)
{
    expect_reproducer_with_kernel(
        "import com.microsoft 1; input x float32[8,64]; const w uint8[48,2,16] ~ 0 255; const s float32[96]\n"
        "p = com.microsoft:MatMulNBits(x, w, s) K=64 N=48 bits=4 block_size=32; y = Softmax(p); output y",
        "gemm_q4");
}

Test(cli_checker, a_reproducer_keeps_weights_in_half)
{
    expect_reproducer_with_kernel(
        "input x float16[8,64]; const w float16[64,48]; r = Abs(x); p = MatMul(r, w); y = Softmax(p); output y",
        "gemm_f16");
}

Test(checker, later_steps_only_inherit_the_error)
{
    const check *result = check_with_fault(chain, (fault_injector){.node = "p", .kind = FAULT_SHIFT, .seed = 1});

    expect_only_culprit(result, CULPRIT_WRONG, "p", "the worst, at [");
    cr_expect_not(result->outputs[0].result.ok);
    cr_expect_gt(result->seen[subject.model->graph.outputs[0]].drift, 1e-2);
}

Test(checker, a_nan_is_blamed_once)
{
    expect_only_culprit(check_with_fault(chain, (fault_injector){.node = "r", .kind = FAULT_NAN, .seed = 1}),
                        CULPRIT_WRONG, "a", "the first NaN is at [");
}

Test(checker, a_mask_does_not_hide_a_fault_beside_it)
{
    const char *const text = "input x float32[5,8]; const w float32[8,4]; const mask float32[4] = 0 0 0 -3e38\n"
                             "p = MatMul(x, w); y = Add(p, mask); output y";
    const culprit *found =
        check_with_fault(text, (fault_injector){.node = "y", .kind = FAULT_SHIFT, .seed = 1})->culprits;
    replayed_step step = {.part = found->part};
    prt_tensor *slightly_off = clone_tensor(&subject.region, found->expected);
    tolerance used;

    prt_set_double(slightly_off, 0, prt_get_double(slightly_off, 0) + 0.01);
    cr_assert(step.part.nodes.count == 2 && replay_step(&step, &subject.region, NULL) == PRT_OK);
    cr_expect_eq(
        judge_output(&step, found->part_outputs.items->id, slightly_off, (tolerance){0}, &subject.region, &used).wrong,
        1);
}

Test(checker, a_fault_of_the_fused_step_alone_is_the_rewrites)
{
    check *result = check_with_fault(chain, (fault_injector){.node = "r", .kind = FAULT_SCALE, .only_fused = true});

    try_unfused(result);
    expect_only_culprit(result, CULPRIT_WRONG, "r", "Unfused the nodes pass");
}

Test(checker, a_fault_that_stays_unfused_is_the_kernels)
{
    check *result = check_with_fault(chain, (fault_injector){.node = "r", .kind = FAULT_SCALE, .seed = 1});

    try_unfused(result);
    expect_only_culprit(result, CULPRIT_WRONG, "r", "still fails, at \"r\" (Relu)");
}

Test(checker, a_fault_that_instrumentation_hides)
{
    expect_only_culprit(
        check_with_fault(chain, (fault_injector){.node = "p", .kind = FAULT_SHIFT, .only_first_run = true}),
        CULPRIT_UNSTEADY, "y", "uninstrumented");
}

Test(checker, an_overwritten_value)
{
    const char *const text =
        "input x float32[4,9]; a = Exp(x); s = Softmax(a); m = ReduceMax(a); y = Add(s, m); output y s";
    expect_only_culprit(check_with_fault(text, (fault_injector){.node = "s", .kind = FAULT_INPUT, .seed = 1}),
                        CULPRIT_UNSTEADY, "m", "\"a\" is no longer");
}

Test(checker, a_wrong_index_that_stops_the_run)
{
    const char *const text =
        "input x float32[1,2] = 0 1; i = ArgMax(x) axis=1; y = GatherElements(x, i) axis=1; output y";
    expect_only_culprit(
        check_with_fault(text, (fault_injector){.node = "i", .kind = FAULT_ELEMENT, .affects_reference = true}),
        CULPRIT_WRONG, "i", "is 3 where 1");
}

static const char loop[] =
    "input x float32[8]; const n int64[] = 3; const go bool[] = 1; const k float32[8]\n"
    "y = Loop(n, go, x) body={ input i; input c; input v; u = Softmax(v); w = Mul(u, k); output c w }\n"
    "output y";

Test(checker, inside_a_loop)
{
    expect_only_culprit(check_with_fault(loop, (fault_injector){.node = "u", .kind = FAULT_SCALE, .seed = 1}),
                        CULPRIT_WRONG, "u", "differ");
}

Test(checker, more_than_one_quantization_step_is_wrong)
{
    const char *const text = "input x float32[9] ~ 0 1; const s float32[] = 0.01; y = QuantizeLinear(x, s); output y";

    expect_only_culprit(check_with_fault(text, (fault_injector){.node = "y", .kind = FAULT_ELEMENT, .seed = 1}),
                        CULPRIT_WRONG, "y", "1 of 9");
}

static const char quantizer[] = "const s float32[] = 0.01; y = QuantizeLinear(x, s); output y";

Test(checker, one_quantization_step_at_a_tie_is_a_near_tie)
{
    char text[160];

    snprintf(text, sizeof text, "input x float32[2] = 1.504999 0.2; %s", quantizer);
    const check *result = check_with_fault(text, (fault_injector){.node = "y", .kind = FAULT_SCALE, .seed = 1});
    cr_expect(injector.has_changed_anything && check_passes(result) &&
              result->outputs[0].explanation == EXPLANATION_NEAR_TIE);
}

Test(checker, one_quantization_step_away_from_a_tie_is_none)
{
    char text[160];

    snprintf(text, sizeof text, "input x float32[2] = 1.5 0.2; %s", quantizer);
    expect_only_culprit(check_with_fault(text, (fault_injector){.node = "y", .kind = FAULT_SCALE, .seed = 1}),
                        CULPRIT_DRIFT, "y", "no near-tie");
}

/* The reference sums in double precision, and so sees the small terms that float32 loses one by one. */
Test(checker, a_flip_at_a_near_tie_is_no_fault)
{
    const check *result =
        check_with_fault("input x float32[1,4] = 1 3e-8 3e-8 2e-8; const w float32[4,2] = 1 1 0 1 0 1 0 1\n"
                         "p = MatMul(x, w); best = ArgMax(p) axis=1; output best",
                         (fault_injector){.node = "none", .seed = 0});

    cr_assert(check_passes(result) && result->outputs[0].explanation == EXPLANATION_NEAR_TIE);
    cr_expect(strstr(result->notes.items[0], "near-tie at \"best\""));
}

Test(checker, cancellation_within_a_step_is_no_fault)
{
    cr_expect(
        check_with_fault(
            "input x float32[40,50] ~ 999 1001; const g float32[50] ~ 1 1; y = LayerNormalization(x, g); output y",
            (fault_injector){.node = "none", .seed = 0})
            ->steps[0]
            ->error_ratio <= 1);
}

Test(checker, a_repair_moves_only_the_faulty_step)
{
    check_with_fault(chain, (fault_injector){.node = "p", .kind = FAULT_SCALE, .seed = 1});
    const repair repaired =
        find_repair(&subject.settings, subject.workloads, subject.checks, "pins.txt", &subject.region);

    cr_assert(!repaired.failure && repaired.pin_count == 1);
    cr_assert_eq(prt_options_load_placement(&options, "pins.txt", NULL), PRT_OK);
    cr_expect(options.pin_count == 1 && strcmp(options.pins[0].name, "p") == 0 &&
              options.pins[0].placement.backend == PRT_BACKEND_REF);
    cr_expect(check_passes(check_with(&subject, &options)));
    prt_options_release(&options);
}

Test(cli_checker, a_reproducer_has_only_the_faulty_node)
{
    cr_expect(
        strstr(write_reproducer(check_with_fault(chain, (fault_injector){.node = "r", .kind = FAULT_SCALE, .seed = 1}),
                                "case"),
               "1 node (\"r\")"));
    expect_says(shell("rtconform case --backend=ref"), 0, "1 passed");
}

Test(cli_checker, a_reproducer_from_inside_a_loop)
{
    cr_expect(strstr(
        write_reproducer(check_with_fault(loop, (fault_injector){.node = "w", .kind = FAULT_SCALE, .seed = 1}), "case"),
        "1 node (\"w\")"));
    expect_says(shell("rtconform case"), 0, "1 passed");
}

/* A fault is injected into one step, and the checker must name that step first. `make fault-injection` runs these on
 * the model zoo. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/fault_injector.h"

static const char *const fault_names[] = {"a wrong element", "a shifted index", "a 1% scale", "a 1% scale of one slice",
                                          "a NaN"};

static const char residual_block[] =
    "input x float32[1,3,20,20]; const w0 float32[16,3,3,3] ~ -0.4 0.4; const w1 float32[16,16,3,3] ~ -0.2 0.2\n"
    "const w2 float32[16,16,3,3] ~ -0.2 0.2; const s float32[16] ~ 0.5 2; const b float32[16]; const fc "
    "float32[10,16]\n"
    "a = Conv(x, w0) pads=[1,1,1,1] strides=[2,2]; n = BatchNormalization(a, s, b, b, s); r = Relu(n)\n"
    "p = MaxPool(r) kernel_shape=[3,3] pads=[1,1,1,1]; c1 = Conv(p, w1, b) pads=[1,1,1,1]; r1 = Relu(c1)\n"
    "c2 = Conv(r1, w2) pads=[1,1,1,1]; sum = Add(c2, p); r2 = Relu(sum); g = GlobalAveragePool(r2); f = Flatten(g)\n"
    "y = Gemm(f, fc) transB=1; output y";

static const char inverted_block[] =
    "input x float32[1,8,9,9]; const up float32[24,8,1,1]; const dw float32[24,1,5,5] ~ -0.3 0.3\n"
    "const s1 float32[6,24,1,1] ~ -0.3 0.3; const s2 float32[24,6,1,1]; const down float32[8,24,1,1]\n"
    "const twice float32[4] = 1 1 2 2\n"
    "a = Conv(x, up); h = HardSwish(a); d = Conv(h, dw) group=24 pads=[2,2,2,2]; g = GlobalAveragePool(d)\n"
    "e = Conv(g, s1); r = Relu(e); f = Conv(r, s2); gate = HardSigmoid(f); m = Mul(d, gate); p = Conv(m, down)\n"
    "sum = Add(p, x); big = Resize(sum, , twice) mode='linear'; y = Sigmoid(big); output y";

static const char transformer_block[] =
    "input x float32[1,7,16]; const wq float32[16,16]; const wk float32[16,16]; const wv float32[16,16]\n"
    "const w1 float32[16,40]; const w2 float32[40,16]; const g float32[16] ~ 0.5 2; const b float32[16]\n"
    "const root float32[] = 0.1; n = LayerNormalization(x, g, b); q = MatMul(n, wq); k = MatMul(n, wk)\n"
    "v = MatMul(n, wv); kt = Transpose(k) perm=[0,2,1]; s = MatMul(q, kt); t = Mul(s, root); p = Softmax(t)\n"
    "o = MatMul(p, v); sum = Add(o, x); m = LayerNormalization(sum, g, b); h = MatMul(m, w1); a = Gelu(h)\n"
    "z = MatMul(a, w2); y = Add(z, sum); output y";

typedef struct score {
    size_t trials, right;
} score;

/* The last node of each step that a kernel other than the reference's computes. */
static text_list list_targets(checked_model *subject, const prt_options *options)
{
    const check *clean = check_with(subject, options);
    text_list names = {0};

    cr_assert(check_passes(clean), "%s", clean->culprit_count ? clean->culprits[0].cause : "an output differs");
    for (size_t i = 0; i < clean->step_count; i++) {
        const checked_step *step = clean->steps[i];
        if (step->key.kind == PRT_STEP_KERNEL && strcmp(step->backend, "ref") != 0)
            *APPEND(&subject->region, names.items, names.count) = step->nodes.items[step->nodes.count - 1]->name;
    }
    cr_assert_gt(names.count, 0);
    return names;
}

/* A draw that changes no element, such as a scale of zeros, is no trial. */
static void run_trials(checked_model *subject, prt_backend_choice backend, size_t count, score *total)
{
    prt_options options = options_for(backend);
    const text_list targets = list_targets(subject, &options);
    const size_t end = total->trials + count;

    subject->settings.stops_at_first = true;
    for (uint64_t random = state_for_name(end, subject->model->label); total->trials < end;) {
        fault_injector state = {.node = targets.items[draw_bits(&random) % targets.count],
                                .kind = total->trials % RESULT_FAULT_KINDS,
                                .seed = draw_bits(&random)};
        install_fault_injector(&state, &options);
        const check *result = check_with(subject, &options);
        if (!state.has_changed_anything)
            continue;
        const node_list blamed = result->culprit_count ? result->culprits[0].nodes : (node_list){0};
        const bool is_right = has_text(names_of(blamed, &subject->region), state.node);
        if (!is_right)
            cr_log_warn("%s: %s in \"%s\" is blamed on %s", subject->model->label, fault_names[state.kind], state.node,
                        describe_nodes(blamed, &subject->region));
        total->trials++;
        total->right += is_right;
    }
}

static void expect_all_right(const char *text, prt_backend_choice backend, size_t count)
{
    test_model *model = model_from_text("%s", text);
    checked_model subject;
    score total = {0};

    begin_checking(&subject, model);
    run_trials(&subject, backend, count, &total);
    cr_expect_eq(total.right, count);
    end_checking(&subject);
    free_test_model(model);
}

Test(fault_injection, blocks_of_real_architectures)
{
    const char *const blocks[] = {residual_block, inverted_block, transformer_block};

    for (size_t i = 0; i < PRT_COUNT(blocks); i++) {
        expect_all_right(blocks[i], PRT_BACKEND_CPU, 24);
        expect_all_right(blocks[i], PRT_BACKEND_XNNPACK, 8);
    }
}

Test(gpu_fault_injection, residual_block)
{
    expect_all_right(residual_block, PRT_BACKEND_GPU, 4);
}

/* CASES lists the folders of golden cases. Their trials take turns among the backends. */
Test(fault_injection, whole_models)
{
    static const prt_backend_choice backends[] = {PRT_BACKEND_CPU, PRT_BACKEND_XNNPACK};
    prt_region region = new_region();
    const size_t trials = number_from_environment("TRIALS", 16);
    const text_list folders = cases_from_environment(&region);
    score total = {0};

    for (size_t i = 0, parts = 2 * folders.count; i < parts; i++) {
        checked_model subject;
        begin_checking_case(&subject, folders.items[i / 2]);
        run_trials(&subject, backends[i % 2], trials * (i + 1) / parts - total.trials, &total);
        end_checking(&subject);
    }
    if (getenv("CASES"))
        printf("The first culprit was right in %zu of %zu trials.\n", total.right, total.trials);
    cr_expect_geq(100 * total.right, 99 * trials);
    prt_region_release(&region);
}

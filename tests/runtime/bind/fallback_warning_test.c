/* The warning for a step that lands on ref or leaves the device. Unique has only a reference kernel. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/backends.h"
#include "runtime/bind/plan.h"
#include "tests/support/run.h"

#define UNIQUE(length) "input x int32[n=" #length "] ~ 0 99; slow: y = Unique(x); output y"

typedef struct warnings {
    atomic_int count;
    char first[PRT_MESSAGE_CAPACITY];
} warnings;

static void hear(void *data, const char *message)
{
    warnings *heard = data;

    if (strstr(message, "node \"") && heard->count++ == 0)
        snprintf(heard->first, sizeof heard->first, "%s", message);
}

/* Frees the model. `fragment` is in the first warning, or NULL if there is to be none. */
static void expect_warnings(prt_options options, int count, const char *fragment, test_model *model)
{
    warnings heard = {0};

    prt_options_set_warning_handler(&options, hear, &heard);
    free_test_run(must_run(model, &options));
    cr_expect_eq(heard.count, count, "%d warnings for %s\n%s", heard.count, model->text, heard.first);
    if (fragment)
        cr_expect_not_null(strstr(heard.first, fragment), "%s", heard.first);
    free_test_model(model);
}

static const prt_backend *without_kernels(void *data, const prt_backend *backend)
{
    static const prt_backend empty = {.name = "empty"};

    (void)data;
    return backend == &prt_backend_ref ? backend : &empty;
}

static prt_options options_without_fast_kernels(void)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    options.wrap_backend = without_kernels;
    return options;
}

Test(fallback_warning, names_the_node_the_backend_and_the_reason)
{
    expect_warnings(options_for(PRT_BACKEND_CPU), 1,
                    "model: node \"slow\" (Unique) runs slowly on ref, because the fast backend refuses it: it has no "
                    "kernel for this operator",
                    model_from_text(UNIQUE(20000)));
}

Test(fallback_warning, counts_multiply_adds_and_names_a_lowered_node_once)
{
    expect_warnings(options_without_fast_kernels(), 1, "node \"y\" (MatMul)",
                    model_from_text("input x float32[32,32]; y = MatMul(x, x); output y"));
    expect_warnings(options_without_fast_kernels(), 1, "node \"y\" (SkipLayerNormalization)",
                    model_from_text("import com.microsoft 1; input x float32[1,256,128]; const g float32[128]\n"
                                    "y = com.microsoft:SkipLayerNormalization(x, x, g); output y"));
}

Test(fallback_warning, is_not_given_for_little_work)
{
    expect_warnings(options_for(PRT_BACKEND_CPU), 0, NULL, model_from_text(UNIQUE(100)));
    expect_warnings(options_without_fast_kernels(), 0, NULL,
                    model_from_text("input x float32[20000,2]; input i int64[2]; y = Gather(x, i); output y"));
    expect_warnings(options_without_fast_kernels(), 0, NULL,
                    model_from_text("const c float32[20000]; input x float32[1]; n = Neg(c); s = Shape(x)\n"
                                    "e = Expand(n, s); output e"));
}

Test(fallback_warning, is_not_given_where_ref_is_meant_to_run)
{
    prt_options pinned = options_for(PRT_BACKEND_CPU);

    expect_warnings(options_for(PRT_BACKEND_REF), 0, NULL, model_from_text(UNIQUE(20000)));
    cr_assert_eq(prt_options_pin_node(&pinned, "slow", PRT_BACKEND_CPU, PRT_PRECISION_FP32, NULL), PRT_OK);
    expect_warnings(pinned, 0, NULL, model_from_text(UNIQUE(20000)));
    prt_options_release(&pinned);
    expect_warnings(options_for(PRT_BACKEND_CPU), 0, NULL,
                    model_from_text("import ai.onnx.ml 1; input x float32[10000,4]; b = ai.onnx.ml:Normalizer(x)\n"
                                    "noise = RandomNormalLike(x); s = SequenceConstruct(b, noise)\n"
                                    "y = ConcatFromSequence(s) axis=0; output y"));
}

Test(fallback_warning, xnnpack_may_pass_a_step_to_simd)
{
    if (!can_test(PRT_BACKEND_XNNPACK))
        return;
    expect_warnings(options_for(PRT_BACKEND_XNNPACK), 0, NULL,
                    model_from_text("input x float32[20000]; y = Erf(x); output y"));
    expect_warnings(options_for(PRT_BACKEND_XNNPACK), 1, "on ref", model_from_text(UNIQUE(20000)));
}

Test(fallback_warning, a_body_warns_once_for_all_iterations)
{
    expect_warnings(options_for(PRT_BACKEND_CPU), 1, "node \"u\" (Unique)",
                    model_from_text("input x int32[20000] ~ 0 99; input trips int64[] = 3\n"
                                    "y = Loop(trips, , x) body={ input i; input c; input p; u = Unique(p)\n"
                                    "longer = Concat(p, u) axis=0; output c longer }; output y"));
}

typedef struct other_context {
    const prt_plan *plan;
    prt_array input;
    prt_status status;
} other_context;

static void *run_other_context(void *data)
{
    other_context *other = data;
    prt_context *context = NULL;

    other->status = prt_context_create(other->plan, &context, NULL);
    if (other->status == PRT_OK)
        other->status = prt_context_set_input(context, "x", &other->input, NULL);
    if (other->status == PRT_OK)
        other->status = prt_context_run(context, NULL);
    prt_context_destroy(context);
    return NULL;
}

Test(fallback_warning, is_given_once_for_all_contexts_and_shapes)
{
    test_model *small = model_from_text(UNIQUE(100)), *large = model_from_text(UNIQUE(20000));
    test_model *larger = model_from_text(UNIQUE(30000));
    prt_options options = options_for(PRT_BACKEND_CPU);
    warnings heard = {0};
    other_context others[3];
    pthread_t threads[PRT_COUNT(others)];

    prt_options_set_warning_handler(&options, hear, &heard);
    test_run *run = must_run(small, &options);
    cr_expect_eq(heard.count, 0);
    for (size_t i = 0; i < PRT_COUNT(others); i++) {
        others[i] = (other_context){run->plan, array_of_tensor(&run->region, &large->inputs[0].tensor), PRT_OK};
        cr_assert_eq(pthread_create(&threads[i], NULL, run_other_context, &others[i]), 0);
    }
    for (size_t i = 0; i < PRT_COUNT(others); i++) {
        pthread_join(threads[i], NULL);
        cr_expect_eq(others[i].status, PRT_OK);
    }
    cr_expect_eq(run_again(run, larger), PRT_OK);
    cr_expect_eq(heard.count, 1);
    free_test_run(run);
    free_test_model(small);
    free_test_model(large);
    free_test_model(larger);
}

Test(fallback_warning, is_not_repeated_when_a_default_is_fed)
{
    test_model *model = model_from_text("input x int32[20000] ~ 0 99; input k int32[] = 2; const k int32[] = 1\n"
                                        "m = Mul(x, k); y = Unique(m); output y");
    prt_options options = options_for(PRT_BACKEND_CPU);
    warnings heard = {0};

    prt_options_set_warning_handler(&options, hear, &heard);
    test_run *run = must_run(model, &options);
    other_context other = {run->plan, array_of_tensor(&run->region, &model->inputs[0].tensor), PRT_OK};

    run_other_context(&other);
    cr_expect_eq(other.status, PRT_OK);
    cr_expect_not_null(run->plan->fed_graphs);
    cr_expect_eq(heard.count, 1);
    free_test_run(run);
    free_test_model(model);
}

Test(gpu_fallback_warning, any_step_that_leaves_the_device_is_reported)
{
    if (!can_test(PRT_BACKEND_GPU))
        return;
    expect_warnings(options_for(PRT_BACKEND_GPU), 1, "node \"y\" (Det) leaves the GPU and runs on simd, because",
                    model_from_text("input x float32[2,2]; y = Det(x); output y"));
    expect_warnings(options_for(PRT_BACKEND_GPU), 0, NULL,
                    model_from_text("input x float32[n=2,2]; input c bool[] = 1; s = Shape(x); r = Reshape(x, s)\n"
                                    "y = If(c) then_branch={ t = Neg(r); output t } else_branch={ output r }\n"
                                    "output y"));
}

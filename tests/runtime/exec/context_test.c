/* Running: changing shapes, inputs and outputs, errors, limits, and stopping. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/support/run.h"
#include "tests/support/sample_models.h"

#define ENDLESS                                                                                     \
    "input go bool[] = %d; input x float32[1]; y = Loop(, go, x) body={ input i; input c; input v;" \
    "w = Neg(v); d = Identity(c); output d w }; output y"

static void expect_samples_to_follow_their_inputs(prt_backend_choice backend)
{
    const prt_options options = options_for(backend);

    for (size_t sample = 0; sample < SAMPLE_COUNT && can_test(backend); sample++) {
        test_model *first = sample_model(sample, 3);
        test_run *run = must_run(first, &options);

        for (int variation = 0; variation < 7; variation++) {
            test_model *model = sample_model(sample, variation * 5 % 7);

            cr_assert_eq(run_again(run, model), PRT_OK, "%s", run->error.message);
            expect_reference_outputs(run, model, usual_tolerance);
            free_test_model(model);
        }
        free_test_run(run);
        free_test_model(first);
    }
}

Test(context, one_context_follows_changing_shapes)
{
    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++)
        expect_samples_to_follow_their_inputs(backend);
}

Test(gpu_context, one_context_follows_changing_shapes)
{
    expect_samples_to_follow_their_inputs(PRT_BACKEND_GPU);
}

Test(context, data_that_feeds_a_shape_is_followed)
{
    const char *text =
        "input x float32[6] = 1 2 3 4 5 6; input n int64[1] = %d; const one int64[1] = 1; k = Add(n, one);"
        "s = Slice(x, one, k); y = Neg(s); output y";
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *two = model_from_text(text, 2), *four = model_from_text(text, 4);
    test_run *run = must_run(two, &options);

    cr_expect_eq(output_of(run, 0).shape.dims[0], 2);
    cr_assert_eq(run_again(run, four), PRT_OK);
    cr_expect_eq(output_of(run, 0).shape.dims[0], 4);
    cr_expect_eq(((const float *)output_of(run, 0).data)[3], -5);
    free_test_run(run);
    free_test_model(two);
    free_test_model(four);
}

Test(context, outputs_can_be_swapped_into_the_inputs)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input a float32[1] = 1; input b float32[1] = 2; c = Identity(b); output c a");
    test_run *run = must_run(model, &options);
    prt_array first, second;

    cr_assert_eq(prt_context_get_output(run->context, "c", &first, NULL), PRT_OK);
    cr_assert_eq(prt_context_get_output(run->context, "a", &second, NULL), PRT_OK);
    cr_assert_eq(prt_context_set_input(run->context, "a", &first, NULL), PRT_OK);
    cr_assert_eq(prt_context_set_input(run->context, "b", &second, NULL), PRT_OK);
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_eq(*(const float *)output_of(run, 0).data, 1);
    cr_expect_eq(*(const float *)output_of(run, 1).data, 2);
    free_test_run(run);
    free_test_model(model);
}

static void expect_input_refused(test_run *run, const char *name, prt_array array, const char *message)
{
    cr_expect_eq(prt_context_set_input(run->context, name, &array, &run->error), PRT_INVALID_INPUT, "%s", message);
    cr_expect_not_null(strstr(run->error.message, message), "\"%s\" lacks \"%s\"", run->error.message, message);
}

Test(context, bad_inputs_are_named)
{
    static const float data[64];
    const int64_t right[] = {1, 3, 4, 5}, last[] = {1, 4, 5, 3}, negative[] = {-1, 3, 4, 5};
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[n=1,3,4,5]; input z float32[1]; y = Add(x, z); output y");
    test_run *run = must_run(model, &options);
    const prt_array good = {.type = PRT_FLOAT32, .rank = 4, .dims = right, .data = data};
    prt_array bad = good;

    expect_input_refused(run, "w", good, "model: there is no input \"w\"; the model has \"x\", \"z\"");
    expect_input_refused(run, NULL, good, "an input needs its name");
    bad.type = PRT_INT32;
    expect_input_refused(run, "x", bad, "input \"x\": it is int32, but the model wants float32");
    bad = good, bad.dims = last;
    expect_input_refused(run, "x", bad,
                         "shape [1, 4, 5, 3], but the model wants [n, 3, 4, 5]; the array looks channels-last");
    bad.dims = negative;
    expect_input_refused(run, "x", bad, "negative length");
    bad = good, bad.data = NULL;
    expect_input_refused(run, "x", bad, "its data is NULL");
    bad = good, bad.kind = PRT_SEQUENCE;
    expect_input_refused(run, "x", bad, "it is a sequence, but the model wants a tensor");
    cr_expect_eq(prt_context_run(run->context, NULL), PRT_OK, "the earlier inputs still stand");
    free_test_run(run);
    free_test_model(model);
}

Test(context, calls_out_of_order_are_refused)
{
    prt_context *context;
    prt_array array;
    prt_error error;

    cr_expect_eq(prt_context_open("no such file.onnx", NULL, &context, &error), PRT_FILE_ERROR);
    cr_expect_null(context);
    cr_expect_eq(prt_context_run(NULL, &error), PRT_INVALID_ARGUMENT);
    cr_expect_eq(prt_context_create(NULL, &context, &error), PRT_INVALID_ARGUMENT);
    cr_assert_eq(prt_context_open("examples/detector/detector.onnx", NULL, &context, &error), PRT_OK);
    cr_expect_str_eq(prt_model_input(prt_context_model(context), 0)->name, "image");
    cr_expect_eq(prt_context_get_output(context, "boxes", &array, &error), PRT_INVALID_ARGUMENT);
    cr_expect_eq(prt_context_prepare(context, &error), PRT_INVALID_INPUT);
    cr_expect_str_eq(error.message, "examples/detector/detector.onnx: input \"image\" has not been set");
    prt_context_destroy(context);
}

static void expect_recovery_from_a_bad_index(prt_backend_choice backend)
{
    const char *text = "input x float32[3] = 5 6 7; input i int64[1] = %d; pick: y = Gather(x, i); output y";
    const prt_options options = options_for(backend);
    test_model *bad = model_from_text(text, 3), *good = model_from_text(text, 2);
    test_run *run = try_run(bad, &options);

    cr_expect_eq(run->status, PRT_INVALID_INPUT);
    cr_expect_not_null(strstr(run->error.message, "model: node \"pick\" (Gather): index 3"), "%s", run->error.message);
    cr_assert_eq(run_again(run, good), PRT_OK);
    cr_expect_eq(*(const float *)output_of(run, 0).data, 7);
    free_test_run(run);
    free_test_model(bad);
    free_test_model(good);
}

Test(context, a_failed_run_leaves_it_usable)
{
    expect_recovery_from_a_bad_index(PRT_BACKEND_REF);
    expect_recovery_from_a_bad_index(PRT_BACKEND_CPU);
}

Test(gpu_context, a_failed_run_leaves_it_usable)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_recovery_from_a_bad_index(PRT_BACKEND_GPU);
}

/* NonZero waits for the device, and so is the step that learns of the fault. */
Test(gpu_context, a_fault_is_blamed_on_its_own_node_alone)
{
    if (!can_test(PRT_BACKEND_GPU))
        return;

    const prt_options options = options_for(PRT_BACKEND_GPU);
    test_model *model = model_from_text(
        "input x float32[3] = 5 6 7; input i int64[1] = 3; pick: p = Gather(x, i); count: y = NonZero(p); output y");
    test_run *run = try_run(model, &options);

    cr_expect_eq(run->status, PRT_INVALID_INPUT);
    cr_expect_not_null(strstr(run->error.message, "model: node \"pick\" (Gather): index 3"), "%s", run->error.message);
    free_test_run(run);
    free_test_model(model);
}

Test(context, a_faulty_constant_in_a_branch_not_taken_does_no_harm)
{
    const char *text = "input c bool[] = %d; const x float32[1] = 4; const i int64[1] = 9;"
                       "y = If(c) then_branch={ t = Neg(x); output t } else_branch={ bad: e = Gather(x, i); output e };"
                       "expect y float32[1] = -4";

    expect_outputs(options_for(PRT_BACKEND_CPU), model_from_text(text, 1));
    expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "node \"bad\" (Gather)", model_from_text(text, 0));
}

static void expect_limit(prt_limit limit, uint64_t value, const char *name, test_model *model)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    cr_assert_eq(prt_options_set_limit(&options, limit, value, NULL), PRT_OK);
    expect_refusal(options, PRT_LIMIT_EXCEEDED, name, model);
}

Test(context, limits_are_named)
{
    const char *large =
        "input x float32[1]; const s int64[1] = 100000; c = ConstantOfShape(s); y = Add(x, c); output y";

    expect_limit(PRT_LIMIT_TENSOR_BYTES, 1000, "PRT_LIMIT_TENSOR_BYTES", model_from_text("%s", large));
    expect_limit(PRT_LIMIT_FOLDED_BYTES, 1000, "PRT_LIMIT_FOLDED_BYTES", model_from_text("%s", large));
    expect_limit(PRT_LIMIT_TOTAL_BYTES, 100000, "PRT_LIMIT_TOTAL_BYTES", model_from_text("%s", large));
    expect_limit(PRT_LIMIT_TOTAL_BYTES, 700000, "PRT_LIMIT_TOTAL_BYTES", model_from_text("%s", large));
    expect_limit(PRT_LIMIT_LOOP_TRIPS, 50, "PRT_LIMIT_LOOP_TRIPS", model_from_text(ENDLESS, 1));
    expect_limit(PRT_LIMIT_SELECTIONS, 2, "PRT_LIMIT_SELECTIONS", detector_sample(0));
    expect_limit(PRT_LIMIT_RANK, 2, "PRT_LIMIT_RANK",
                 model_from_text("input x float32[1,1]; const a int64[1] = 0; y = Unsqueeze(x, a); output y"));
}

typedef struct canceller {
    prt_context *context;
    atomic_bool is_done;
} canceller;

static void *keep_cancelling(void *data)
{
    canceller *job = data;

    while (!job->is_done) {
        prt_context_cancel(job->context);
        sched_yield();
    }
    return NULL;
}

Test(context, an_endless_loop_can_be_stopped, .timeout = 60)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *finite = model_from_text(ENDLESS, 0), *endless = model_from_text(ENDLESS, 1);
    pthread_t thread;

    options.limits[PRT_LIMIT_LOOP_TRIPS] = UINT64_MAX;
    test_run *run = must_run(finite, &options);
    canceller job = {.context = run->context};
    cr_assert_eq(pthread_create(&thread, NULL, keep_cancelling, &job), 0);
    cr_expect_eq(run_again(run, endless), PRT_CANCELLED);
    job.is_done = true;
    pthread_join(thread, NULL);
    cr_expect_eq(run_again(run, finite), PRT_OK);

    prt_context_set_deadline(run->context, 0.01);
    cr_expect_eq(run_again(run, endless), PRT_CANCELLED);
    cr_expect_not_null(strstr(run->error.message, "deadline"));
    prt_context_set_deadline(run->context, 0);
    cr_expect_eq(run_again(run, finite), PRT_OK);
    free_test_run(run);
    free_test_model(finite);
    free_test_model(endless);
}

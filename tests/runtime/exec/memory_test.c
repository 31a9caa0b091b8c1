/* What the library promises about memory: none taken in a repeated run, no growth, and every refusal survived. */
#include <string.h>

#include "tests/support/counting_allocator.h"
#include "tests/support/run.h"
#include "tests/support/sample_models.h"

static void expect_no_allocation_in_repeats(prt_backend_choice backend)
{
    for (size_t sample = 0; sample < SAMPLE_COUNT && can_test(backend); sample++) {
        allocation_counts counts = {0};
        prt_options options = options_for(backend);
        options.allocator = counting_allocator(&counts);
        options.threads = 2;

        test_model *model = sample_model(sample, 4);
        test_run *run = must_run(model, &options);
        const size_t before = counts.requests;
        for (int repeat = 0; repeat < 3; repeat++)
            cr_assert_eq(run_again(run, model), PRT_OK);
        cr_expect_eq(counts.requests, before, "sample %zu on backend %d allocated %zu times", sample, backend,
                     counts.requests - before);
        free_test_run(run);
        free_test_model(model);
        cr_expect_eq(counts.live_blocks, 0);
    }
}

Test(memory, repeated_runs_allocate_nothing)
{
    expect_no_allocation_in_repeats(PRT_BACKEND_REF);
    expect_no_allocation_in_repeats(PRT_BACKEND_CPU);
    expect_no_allocation_in_repeats(PRT_BACKEND_XNNPACK);
}

Test(gpu_memory, repeated_runs_allocate_nothing)
{
    expect_no_allocation_in_repeats(PRT_BACKEND_GPU);
}

enum { VARIATIONS = 7 };

static void run_without_logging(test_run *run, const test_model *model)
{
    for (size_t i = 0; i < model->input_count; i++) {
        const prt_tensor *tensor = &model->inputs[i].tensor;
        const prt_array array = {
            .type = tensor->type, .rank = tensor->shape.rank, .dims = tensor->shape.dims, .data = tensor->data};

        run->status = prt_context_set_input(run->context, model->inputs[i].name, &array, &run->error);
    }
    if (prt_context_run(run->context, &run->error) != PRT_OK)
        cr_assert_fail("%s", run->error.message);
}

static void expect_no_growth(prt_backend_choice backend, int runs)
{
    for (size_t sample = 0; sample < SAMPLE_COUNT && can_test(backend); sample++) {
        allocation_counts counts = {0};
        prt_options options = options_for(backend);
        test_model *models[VARIATIONS];
        size_t settled = 0;

        options.allocator = counting_allocator(&counts);
        for (int i = 0; i < VARIATIONS; i++)
            models[i] = sample_model(sample, i);

        test_run *run = must_run(models[0], &options);
        for (int i = 1; i <= runs; i++) {
            run_without_logging(run, models[i * 3 % VARIATIONS]);
            settled = i == 3 * VARIATIONS ? counts.live_bytes : settled;
        }
        cr_expect_eq(counts.live_bytes, settled, "sample %zu on backend %d", sample, backend);
        expect_reference_outputs(run, models[runs * 3 % VARIATIONS], usual_tolerance);
        free_test_run(run);
        for (int i = 0; i < VARIATIONS; i++)
            free_test_model(models[i]);
    }
}

Test(memory, ten_thousand_changes_of_shape_leave_it_as_it_was)
{
    expect_no_growth(PRT_BACKEND_CPU, 10000);
    expect_no_growth(PRT_BACKEND_XNNPACK, 200);
    expect_no_growth(PRT_BACKEND_REF, 200);
}

Test(gpu_memory, changes_of_shape_leave_it_as_it_was)
{
    expect_no_growth(PRT_BACKEND_GPU, 200);
}

/* A selection, a body and a kernel with state, all of which grow with the input. */
static test_model *growing_model(int rows)
{
    return model_from_text("input x float32[n=%d,20]; input flag bool[] = 1; const w float32[20,20]; a = MatMul(x, w);"
                           "b = If(flag) then_branch={ t = Neg(a); output t } else_branch={ e = Abs(a); output e };"
                           "z = NonZero(b); output b z x",
                           rows);
}

static void expect_trim_to_undo_growth(prt_backend_choice backend)
{
    allocation_counts counts = {0};
    prt_options options = options_for(backend);
    test_model *small = growing_model(3), *large = growing_model(3000);
    prt_array output;

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(small, &options);
    const size_t at_first = counts.live_bytes;
    cr_assert_eq(run_again(run, large), PRT_OK);
    cr_assert_eq(run_again(run, small), PRT_OK);
    cr_expect_gt(counts.live_bytes, at_first + sizeof(float[2][3000][20]));

    prt_context_trim(run->context);
    cr_expect_lt(counts.live_bytes, at_first);
    cr_expect_eq(prt_context_arena_bytes(run->context), 0);
    cr_expect_eq(prt_context_get_output(run->context, "b", &output, NULL), PRT_INVALID_ARGUMENT);
    cr_assert_eq(prt_context_run(run->context, &run->error), PRT_OK, "%s", run->error.message);
    expect_reference_outputs(run, small, usual_tolerance);
    free_test_run(run);
    free_test_model(small);
    free_test_model(large);
    cr_expect_eq(counts.live_blocks, 0);
}

Test(memory, trimming_gives_back_what_a_large_input_took)
{
    prt_context_trim(NULL);
    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++)
        if (can_test(backend))
            expect_trim_to_undo_growth(backend);
}

Test(gpu_memory, trimming_gives_back_what_a_large_input_took)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_trim_to_undo_growth(PRT_BACKEND_GPU);
}

/* Returns false once `refused` is past the last request. */
static bool survive_refusal(const test_model *model, const test_model *other, prt_options options, size_t refused)
{
    allocation_counts counts = {.refused_request = refused};

    options.allocator = counting_allocator(&counts);
    test_run *run = try_run(model, &options);
    if (run->status == PRT_OK)
        run_again(run, other);

    const bool was_refused = counts.requests >= refused;
    const bool was_a_cache_miss = options.cache_directory && run->status == PRT_OK;
    cr_assert_eq(run->status, was_refused && !was_a_cache_miss ? PRT_OUT_OF_MEMORY : PRT_OK,
                 "request %zu: status %d, %s\nin: %.80s", refused, run->status, run->error.message, model->text);
    if (run->context) {
        cr_assert_eq(run_again(run, model), PRT_OK, "after request %zu: %s", refused, run->error.message);
        expect_reference_outputs(run, model, usual_tolerance);
    }
    free_test_run(run);
    cr_assert_eq(counts.live_blocks, 0, "request %zu leaves a leak", refused);
    return was_refused;
}

static void sweep(prt_options options, size_t sample)
{
    test_model *model = sample_model(sample, 2), *other = sample_model(sample, 6);
    size_t refused = 1;

    while (survive_refusal(model, other, options, refused))
        refused++;
    cr_expect_gt(refused, 20);
    free_test_model(model);
    free_test_model(other);
}

Test(memory, every_refused_allocation_is_survived)
{
    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++)
        for (size_t sample = 0; sample < SAMPLE_COUNT && can_test(backend); sample++)
            sweep(options_for(backend), sample);
}

Test(gpu_memory, every_refused_allocation_is_survived)
{
    prt_options options = options_for(PRT_BACKEND_GPU);

    /* Each trial opens the device again, and without a cache would build its programs again. */
    options.cache_directory = BUILD_DIRECTORY "/test-cache";
    if (can_test(PRT_BACKEND_GPU))
        sweep(options, 2);
}

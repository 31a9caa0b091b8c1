/* Keeping what tuning has found, and what tuning must leave as it is. */
#include <stdlib.h>

#include "bench/checker/remedies/reproduce.h"
#include "bench/common/files.h"
#include "kernels/simd/processor.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/fault_injector.h"
#include "tests/loader/plan/tuning/priced_steps.h"
#include "tests/runtime/state/decoder.h"
#include "tests/support/counting_allocator.h"
#include "tests/support/sample_models.h"

TestSuite(tuning, .init = begin_tuning_test, .fini = end_tuning_test);
TestSuite(cli_tuning, .init = begin_tuning_test, .fini = end_tuning_test);

static test_model *layers(int rows)
{
    return model_from_text(
        "input x float32[n=%d,8]; const w float32[8,8]; a = MatMul(x, w); y = MatMul(a, w); output y", rows);
}

static size_t tuned_steps_with(prt_options options, const test_model *model)
{
    test_run *run = must_run(model, &options);
    const size_t count = count_tuned_steps(run);

    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    return count;
}

/* The model, with both steps moved in the cache. */
static test_model *tuned_layers(int rows)
{
    test_model *model = layers(rows);

    favour_the_other_backend(model);
    cr_assert_eq(tuned_steps_with(tuning_options(true), model), 2);
    timed_steps = 0;
    return model;
}

static void expect_one_warning(const char *fragment)
{
    cr_assert_eq(warnings.count, 1);
    cr_expect_not_null(strstr(warnings.items[0], fragment), "%s", warnings.items[0]);
}

/* ---- The cache ---- */

Test(tuning, later_plans_follow_the_cache_and_time_nothing)
{
    test_model *model = tuned_layers(2);

    cr_expect_eq(tuned_steps_with(tuning_options(false), model), 2);
    cr_expect_eq(tuned_steps_with(tuning_options(true), model), 2);
    cr_expect_eq(timed_steps, 0);
    free_test_model(model);
}

Test(tuning, the_cache_can_be_given_in_memory)
{
    test_model *model = tuned_layers(2);
    prt_options options = tuning_options(false);
    prt_region region = new_region();
    file_contents joined;

    cr_assert_eq(shell("cat cache/*.bin > joined").status, 0);
    cr_assert_eq(read_file("joined", &region, &joined, NULL), PRT_OK);
    options.cache_directory = NULL;
    prt_options_set_program_cache(&options, joined.bytes, joined.size);
    cr_expect_eq(tuned_steps_with(options, model), 2);
    prt_region_release(&region);
    free_test_model(model);
}

Test(tuning, choices_hold_only_for_what_was_timed)
{
    test_model *model = tuned_layers(2), *longer = layers(3);
    test_model *wider = model_from_text("input x float32[n=2,8]; const w float32[8,8]; const v float32[8,9]\n"
                                        "a = MatMul(x, w); y = MatMul(a, v); output y");
    prt_options threaded = tuning_options(false), exact = threaded;
    prt_processor processor;

    threaded.threads = 2;
    exact.forbid_winograd = true;
    cr_expect_eq(tuned_steps_with(tuning_options(false), longer), 0);
    cr_expect_eq(tuned_steps_with(tuning_options(false), wider), 0);
    cr_expect_eq(tuned_steps_with(threaded, model), 0);
    cr_expect_eq(tuned_steps_with(exact, model), 0);
    cr_assert_eq(prt_processor_detect(&processor, NULL), PRT_OK);
    if (processor.isa != PRT_ISA_PORTABLE && prt_isa_available(PRT_ISA_PORTABLE)) {
        setenv("PLUMBRT_ISA", "portable", 1);
        cr_expect_eq(tuned_steps_with(tuning_options(false), model), 0);
    }
    free_test_model(wider);
    free_test_model(longer);
    free_test_model(model);
}

Test(tuning, a_plan_without_choices_has_no_tuner)
{
    test_model *model = layers(2);
    const prt_options options = tuning_options(false);
    test_run *run = must_run(model, &options);

    cr_expect_null(run->plan->tuner);
    cr_expect_neq(shell("ls cache").status, 0);
    free_test_run(run);
    free_test_model(model);
}

Test(tuning, a_context_follows_its_shapes_in_and_out_of_the_cache)
{
    test_model *model = tuned_layers(2), *longer = layers(3);
    const prt_options options = tuning_options(false);
    test_run *run = must_run(longer, &options);

    for (int i = 0; i < 4; i++) {
        const test_model *inputs = i % 2 ? longer : model;

        MUST(run, run_again(run, inputs));
        cr_expect_eq(count_tuned_steps(run), inputs == model ? 2 : 0);
        expect_reference_outputs(run, inputs, usual_tolerance);
    }
    free_test_run(run);
    free_test_model(longer);
    free_test_model(model);
}

Test(tuning, plans_that_tune_side_by_side_keep_each_others_choices)
{
    test_model *first = layers(2), *second = layers(3);
    const prt_options options = tuning_options(true);
    test_run *runs[] = {open_model(first, &options), open_model(second, &options)};

    favour_the_other_backend(first);
    MUST(runs[0], run_again(runs[0], first));
    MUST(runs[1], run_again(runs[1], second));
    cr_expect_eq(tuned_steps_with(tuning_options(false), first), 2);
    cr_expect_eq(tuned_steps_with(tuning_options(false), second), 2);
    free_test_run(runs[0]);
    free_test_run(runs[1]);
    free_test_model(first);
    free_test_model(second);
}

Test(tuning, a_damaged_or_unwritable_cache_only_loses_the_tuning)
{
    static const char *const damages[] = {"truncate -s -5 $f", ": > $f", "echo more >> $f",
                                          "printf wrong | dd of=$f bs=1 seek=100 conv=notrunc"};
    prt_options unwritable = tuning_options(true);
    char nowhere[] = "/dev/null/cache";
    test_model *model = tuned_layers(2);

    for (size_t i = 0; i < PRT_COUNT(damages); i++) {
        cr_assert_eq(shell("f=$(echo cache/cpu-tuning-*.bin) && test -s $f && %s", damages[i]).status, 0);
        cr_expect_eq(tuned_steps_with(tuning_options(false), model), 0, "%s", damages[i]);
        cr_expect_eq(tuned_steps_with(tuning_options(true), model), 2);
    }
    unwritable.cache_directory = nowhere;
    cr_expect_eq(tuned_steps_with(unwritable, model), 2);
    free_test_model(model);
}

Test(tuning, pins_win_over_timings_and_over_the_cache)
{
    test_model *model = tuned_layers(2);
    char name[] = "a";
    prt_pin pin = {name, {.backend = PRT_BACKEND_CPU}};

    for (int tunes = 0; tunes < 2; tunes++) {
        prt_options options = tuning_options(tunes);

        options.pins = &pin;
        options.pin_count = 1;
        options.cache_directory = tunes ? NULL : options.cache_directory;

        test_run *run = must_run(model, &options);
        cr_assert_eq(run->log.count, 2);
        cr_expect(!run->log.steps[0]->is_tuned && run->log.steps[1]->is_tuned);
        cr_expect_str_neq(run->log.steps[0]->backend, run->log.steps[1]->backend);
        free_test_run(run);
    }
    free_test_model(model);
}

/* ---- Contexts ---- */

Test(tuning, a_plan_tunes_for_a_bounded_number_of_shapes)
{
    test_model *model = layers(1);
    const prt_options options = tuning_options(true);

    favour_the_other_backend(model);

    test_run *run = must_run(model, &options);
    for (int rows = 2; rows <= 10; rows++) {
        test_model *inputs = layers(rows);

        MUST(run, run_again(run, inputs));
        cr_expect_eq(count_tuned_steps(run), rows <= 8 ? 2 : 0);
        free_test_model(inputs);
    }
    expect_one_warning("8 sets of input shapes");
    free_test_run(run);
    free_test_model(model);
}

Test(tuning, trials_leave_states_and_random_numbers_alone)
{
    test_model *model = model_from_text("input s float32[2,8]; const w float32[8,8] ~ -0.3 0.3; p = MatMul(s, w)\n"
                                        "r = RandomUniformLike(s) seed=1.0; y = Add(p, r); output y");
    const prt_options options[] = {options_for(PRT_BACKEND_CPU), tuning_options(true)};
    test_model *layer = layers(2);
    test_run *runs[PRT_COUNT(options)];

    favour_the_other_backend(layer);
    for (size_t i = 0; i < PRT_COUNT(runs); i++) {
        runs[i] = open_model(model, &options[i]);
        MUST(runs[i], prt_context_tie(runs[i]->context, "y", "s", &runs[i]->error));
        for (int repeat = 0; repeat < 3; repeat++)
            MUST(runs[i], run_again(runs[i], &(test_model){0}));
    }

    const prt_tensor plain = output_of(runs[0], 0), tuned = output_of(runs[1], 0);
    cr_expect_gt(count_tuned_steps(runs[1]), 0);
    cr_expect(compare_values(&tuned, &plain, usual_tolerance).ok);
    free_test_run(runs[0]);
    free_test_run(runs[1]);
    free_test_model(layer);
    free_test_model(model);
}

Test(tuning, a_decoder_is_left_alone)
{
    const prt_options options = tuning_options(true);
    decoder *pair = open_decoder(written_out_decoder(1, 8), &options, 0);

    for (int token = 0; token < 3; token++)
        decode_tokens(pair, 1);
    cr_expect_eq(timed_steps, 0);
    expect_one_warning("key-value cache");
    close_decoder(pair);
}

static prt_context *cancelled;

static void cancel_at_fifth_step(const prt_step *step)
{
    (void)step;
    if (timed_steps == 5)
        prt_context_cancel(cancelled);
}

Test(tuning, a_cancelled_search_stops_at_once_and_keeps_nothing)
{
    test_model *model = layers(2);
    const prt_options options = tuning_options(true);
    test_run *run = open_model(model, &options);

    favour_the_other_backend(model);
    cancelled = run->context;
    priced.on_step = cancel_at_fifth_step;
    cr_expect_eq(run_again(run, model), PRT_CANCELLED);
    cr_expect_eq(timed_steps, 5);
    cr_expect_neq(shell("ls cache").status, 0);
    MUST(run, run_again(run, model));
    cr_expect_eq(count_tuned_steps(run), 2);
    free_test_run(run);
    free_test_model(model);
}

Test(tuning, bad_inputs_fail_as_usual_and_good_ones_then_tune)
{
#define LOOKUP "input i int64[2] = 0 %d; const w float32[8,8]; g = Gather(w, i); y = MatMul(g, w); output y"
    test_model *bad = model_from_text(LOOKUP, 99), *good = model_from_text(LOOKUP, 3), *layer = layers(2);
    const prt_options options = tuning_options(true);

    favour_the_other_backend(layer);

    test_run *run = try_run(bad, &options);
    cr_expect_eq(run->status, PRT_INVALID_INPUT);
    cr_expect_not_null(strstr(run->error.message, "99"), "%s", run->error.message);
    MUST(run, run_again(run, good));
    cr_expect_eq(count_tuned_steps(run), 1);
    cr_expect_eq(warnings.count, 0);
    free_test_run(run);
    free_test_model(layer);
    free_test_model(good);
    free_test_model(bad);
}

Test(tuning, every_kind_of_model_is_right_and_then_allocates_nothing)
{
    for (size_t sample = 0; sample < 2 * SAMPLE_COUNT; sample++) {
        allocation_counts counts = {0};
        prt_options options = tuning_options(true);
        test_model *model = sample_model(sample / 2, 4);

        priced.prices[0] = (price){sample % 2 ? "simd" : "xnnpack", NULL, 9};
        options.allocator = counting_allocator(&counts);
        options.cache_directory = NULL;
        options.threads = 2;

        test_run *run = must_run(model, &options);
        const size_t before = counts.requests;
        MUST(run, run_again(run, model));
        cr_expect_eq(counts.requests, before);
        expect_reference_outputs(run, model, usual_tolerance);
        free_test_run(run);
        free_test_model(model);
        cr_expect_eq(counts.live_blocks, 0);
    }
}

/* A refusal fails the call, or only loses the tuning. What reaches the cache is never half of a search. */
Test(tuning, every_refused_allocation_is_survived)
{
    test_model *model = layers(2);
    size_t lost = 0;
    bool was_refused = true;

    favour_the_other_backend(model);
    for (size_t refused = 1; was_refused; refused++) {
        allocation_counts counts = {.refused_request = refused};
        prt_options options = tuning_options(true);
        char directory[32];

        snprintf(directory, sizeof directory, "cache%zu", refused);
        options.cache_directory = directory;
        options.allocator = counting_allocator(&counts);

        test_run *run = try_run(model, &options);
        was_refused = counts.requests >= refused;
        cr_assert(run->status == PRT_OK || (was_refused && run->status == PRT_OUT_OF_MEMORY), "%s", run->error.message);
        lost += run->status == PRT_OK && count_tuned_steps(run) == 0;
        if (run->context) {
            MUST(run, run_again(run, model));
            expect_reference_outputs(run, model, usual_tolerance);
        }
        free_test_run(run);
        cr_assert_eq(counts.live_blocks, 0, "request %zu leaves a leak", refused);
        options.allocator = *prt_default_allocator();
        cr_assert_eq(tuned_steps_with(options, model), 2, "after request %zu", refused);
    }
    cr_expect_gt(lost, 20);
    cr_expect_eq(warnings.count, lost);
    free_test_model(model);
}

/* ---- The tools ---- */

Test(tuning, the_checker_blames_a_tuned_step_and_says_so)
{
    test_model *model = tuned_layers(2);
    prt_options options = tuning_options(false);
    fault_injector fault = {.node = "y", .kind = FAULT_SCALE};
    checked_model subject;

    install_fault_injector(&fault, &options);
    begin_checking(&subject, model);

    check *result = check_with(&subject, &options);
    try_unfused(result);
    cr_assert_eq(result->culprit_count, 1);
    cr_expect_str_eq(result->culprits->backend, priced.prices[0].backend);
    cr_expect_not_null(strstr(result->culprits->cause, "Tuning moved the step"), "%s", result->culprits->cause);
    end_checking(&subject);
    free_test_model(model);
}

Test(cli_tuning, the_tools_report_and_check_the_plan_in_the_cache)
{
    static const char flags[] = "m.onnx --dim=n=2 --threads=1 --cache-dir=cache";

    save_onnx("m.onnx", tuned_layers(2));

    const char *backend = priced.prices[0].backend;
    expect_says(shell("rtbench %s --runs=1 --plan", flags), 0, "<- chosen by tuning",
                "2 steps compared, 2 moved: a run went from 2.00 ms to 1.00 ms (from the cache)");
    expect_says(shell("rtbench %s --runs=1 --plan --json", flags), 0, "\"tuned\": true",
                "\"tuning\": {\"from_cache\": true, \"compared_steps\": 2, \"moved_steps\": 2,");
    expect_says(shell("rtcheck %s --steps | grep -c ' %s '", flags, backend), 0, "2");
}

/* Whatever the real clock makes them choose. */
Test(cli_tuning, processes_can_tune_at_the_same_time)
{
    save_onnx("m.onnx", layers(2));
    expect_says(shell("for i in 1 2 3; do rtbench m.onnx --dim=n=2 --runs=1 --tune --cache-dir=cache & done; wait"), 0,
                "2 steps compared", "(took ");
    expect_says(shell("rtbench m.onnx --dim=n=2 --runs=1 --cache-dir=cache"), 0, "(from the cache)");
    cr_expect_str_eq(shell("ls cache | wc -l").out, "1\n");
}

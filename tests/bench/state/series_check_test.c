/* Faults are injected into models that keep a state, and the checker must name the run and the node. */
#include "bench/checker/series_check.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/fault_injector.h"

#include <string.h>

typedef struct verdict {
    size_t runs;
    bool passes, blames_node;
    culprit_kind kind;
} verdict;

/* Frees the model. */
static verdict check_with_fault(prt_model *model, state_flags flags, fault_injector *fault, prt_precision cache)
{
    prt_options options = *prt_options_or_defaults(NULL);
    prt_region region = new_region();

    options.threads = 1;
    options.cache_precision = cache;
    install_fault_injector(fault, &options);
    checker settings = new_checker(model, &options, &region);
    const series_check result = check_series(&settings, &flags, &(input_flags){0}, 10, &region);
    const check *last = &result.checks[result.workloads.count - 1];
    verdict found = {.runs = result.run_count, .passes = checks_pass(result.checks, result.workloads.count)};

    if (last->culprit_count > 0) {
        found.kind = last->culprits[0].kind;
        found.blames_node = has_text(names_of(last->culprits[0].nodes, &region), fault->node);
    }
    for (size_t i = 0; i < result.workloads.count; i++)
        forget_reference(&result.workloads.items[i].expected);
    release_checks(result.checks, result.workloads.count);
    prt_model_destroy(model);
    prt_region_release(&region);
    return found;
}

static verdict check_decoder(const char *path, fault_injector *fault, prt_precision cache)
{
    prt_model *model = NULL;
    prt_error error;

    cr_assert_eq(prt_model_load_file(path, NULL, &model, &error), PRT_OK, "%s", error.message);
    return check_with_fault(model, (state_flags){.generate = 10, .prompt_tokens = 3}, fault, cache);
}

/* Frees the source. */
static verdict check_tied(test_model *source, const char *tie, fault_injector *fault)
{
    prt_model *model = NULL;
    prt_error error;

    cr_assert_eq(prt_model_load_memory(source->bytes, source->size, NULL, &model, &error), PRT_OK, "%s", error.message);
    const verdict found = check_with_fault(model, (state_flags){.ties = {&tie, 1}}, fault, PRT_PRECISION_FP32);
    free_test_model(source);
    return found;
}

static const char plain[] = "examples/decoder/decoder.onnx", grouped[] = "tests/bench/state/decoders/grouped.onnx";

Test(series_check, a_wrong_kernel_is_the_culprit_of_the_first_run)
{
    for (prt_precision cache = PRT_PRECISION_FP32; cache <= PRT_PRECISION_FP16; cache++) {
        fault_injector attention = {.node = "mixed1", .kind = FAULT_ELEMENT};
        const verdict found = check_decoder(grouped, &attention, cache);

        cr_expect(!found.passes && found.blames_node);
        cr_expect_eq(found.runs, 1);
        cr_expect_eq(found.kind, CULPRIT_WRONG);
    }
}

/* A fault that strikes once is gone when the run is repeated, as one would be that an earlier run has prepared. */
Test(series_check, a_fault_at_one_length_is_found_in_its_run)
{
    for (prt_precision cache = PRT_PRECISION_FP32; cache <= PRT_PRECISION_FP16; cache++)
        for (int is_once = 0; is_once < 2; is_once++) {
            fault_injector append = {
                .node = "present.0.value", .kind = FAULT_SHIFT, .only_at_length = 7, .only_first_run = is_once};
            const verdict found = check_decoder(plain, &append, cache);

            cr_expect(!found.passes && found.blames_node);
            cr_expect_eq(found.runs, 5);
            cr_expect_eq(found.kind, is_once ? CULPRIT_STATE : CULPRIT_WRONG);
        }
}

Test(series_check, a_wrong_state_is_blamed_on_the_node_in_the_branch)
{
    fault_injector append = {.node = "appended", .kind = FAULT_SHIFT, .only_at_length = 4, .only_first_run = true};
    const verdict found =
        check_tied(model_from_text("input x float32[1,1,8]; input past float32[1,n=1,8]; input flag bool[]\n"
                                   "present = If(flag) then_branch={ appended: a = Concat(past, x) axis=1; output a }"
                                   " else_branch={ appended: b = Concat(past, x) axis=1; output b }; output present"),
                   "present=past", &append);

    cr_expect(!found.passes && found.blames_node);
    cr_expect_eq(found.runs, 4);
    cr_expect_eq(found.kind, CULPRIT_STATE);
}

Test(series_check, a_fault_that_never_strikes_is_no_alarm)
{
    fault_injector append = {.node = "present.0.value", .kind = FAULT_SHIFT, .only_at_length = 20};
    const verdict found = check_decoder(plain, &append, PRT_PRECISION_FP32);

    cr_expect(found.passes);
    cr_expect_eq(found.runs, 10);
}

Test(series_check, a_recurrent_state)
{
    fault_injector cell = {.node = "cell", .kind = FAULT_SCALE, .only_first_run = true};
    const verdict found =
        check_tied(model_from_text("input x float32[1,8]; input h float32[1,8]; const w float32[8,8]\n"
                                   "p = MatMul(h, w); s = Add(p, x); cell: next = Tanh(s)\n"
                                   "y = Softmax(next); output y next"),
                   "next=h", &cell);

    cr_expect(!found.passes && found.blames_node);
    cr_expect_eq(found.kind, CULPRIT_STATE);
}

/* Runs test models, and compares their outputs and steps with what a test expects. */
#include "tests/support/run.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/os.h"

const tolerance usual_tolerance = {.rtol = 1e-4, .atol = 1e-6, .of_largest = 1e-5};

prt_options options_for(prt_backend_choice backend)
{
    prt_options options = *prt_options_or_defaults(NULL);

    options.backend = backend;
    options.threads = 1;
    return options;
}

prt_options strict_options_for(prt_backend_choice backend)
{
    prt_options options = options_for(backend);

    options.separate_buffers = true;
    options.forbid_fallback = true;
    return options;
}

prt_status run_again(test_run *run, const test_model *inputs)
{
    run->status = PRT_OK;
    for (size_t i = 0; i < inputs->input_count && run->status == PRT_OK; i++) {
        const prt_array array = array_of_tensor(&run->region, &inputs->inputs[i].tensor);

        run->status = prt_context_set_input(run->context, inputs->inputs[i].name, &array, &run->error);
    }
    release_step_log(&run->log);
    run->log = (step_log){.region = &run->region};
    if (run->status == PRT_OK)
        run->status = log_run(&run->log, run->context, false, &run->error);
    return run->status;
}

test_run *try_run(const test_model *model, const prt_options *options)
{
    test_run *run = calloc(1, sizeof *run);

    if (!run)
        abort();
    run->region = new_region();
    run->status = prt_model_load_memory(model->bytes, model->size, options, &run->model, &run->error);
    if (run->status == PRT_OK)
        run->status = prt_plan_create(run->model, options, &run->plan, &run->error);
    if (run->status == PRT_OK)
        run->status = prt_context_create(run->plan, &run->context, &run->error);
    if (run->status == PRT_OK)
        run_again(run, model);
    return run;
}

test_run *must_run(const test_model *model, const prt_options *options)
{
    test_run *run = try_run(model, options);

    cr_assert_eq(run->status, PRT_OK, "%s\nin: %.600s", run->error.message, model->text);
    return run;
}

void free_test_run(test_run *run)
{
    release_step_log(&run->log);
    prt_context_destroy(run->context);
    prt_plan_destroy(run->plan);
    prt_model_destroy(run->model);
    prt_region_release(&run->region);
    free(run);
}

static prt_tensor output_named(test_run *run, const char *name)
{
    prt_array array;

    cr_assert_eq(prt_context_get_output(run->context, name, &array, &run->error), PRT_OK, "%s", run->error.message);
    return tensor_of_array(&run->region, &array);
}

prt_tensor output_of(test_run *run, size_t index)
{
    return output_named(run, prt_model_output(run->model, index)->name);
}

const char *steps_of(test_run *run, bool with_backends)
{
    text_list names = {0};

    for (size_t i = 0; i < run->log.count; i++) {
        const logged_step *step = run->log.steps[i];

        if (runs_nodes(step->key.kind))
            *APPEND(&run->region, names.items, names.count) =
                format_text(&run->region, "%s%s%s", with_backends ? step->backend : "", with_backends ? ":" : "",
                            operators_of(origins_of(step->key.node, &run->region), &run->region));
    }
    return join_texts(&run->region, names, " ");
}

static void expect_output(test_run *run, const test_model *model, const named_tensor *expected, tolerance allowed)
{
    const prt_tensor actual = output_named(run, expected->name);
    const comparison result = compare_values(&actual, &expected->tensor, allowed);

    cr_expect(result.ok, "output \"%s\": %s\nsteps: %.300s\nin: %.600s", expected->name, result.summary,
              steps_of(run, true), model->text);
}

void expect_reference_outputs(test_run *run, const test_model *model, tolerance allowed)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_run *reference = must_run(model, &options);

    for (size_t i = 0; i < prt_model_output_count(run->model); i++)
        expect_output(run, model, &(named_tensor){prt_model_output(run->model, i)->name, output_of(reference, i)},
                      allowed);
    free_test_run(reference);
}

void expect_outputs(prt_options options, test_model *model)
{
    test_run *run = must_run(model, &options);

    cr_expect_gt(model->expected_count, 0, "the model expects nothing: %.600s", model->text);
    for (size_t i = 0; i < model->expected_count; i++)
        expect_output(run, model, &model->expected[i], usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

void expect_like_reference(prt_options options, const char *steps, test_model *model)
{
    test_run *run = must_run(model, &options);

    expect_reference_outputs(run, model, usual_tolerance);
    if (steps) {
        const char *found = steps_of(run, strchr(steps, ':') != NULL);

        cr_expect_str_eq(found, steps, "the steps are \"%s\", not \"%s\"\nin: %.600s", found, steps, model->text);
    }
    free_test_run(run);
    free_test_model(model);
}

void expect_refusal(prt_options options, prt_status status, const char *fragment, test_model *model)
{
    test_run *run = try_run(model, &options);

    cr_expect(run->status == status && strstr(run->error.message, fragment),
              "wanted status %d and \"%s\", but got %d and \"%s\"\nin: %.600s", status, fragment, run->status,
              run->status == PRT_OK ? "" : run->error.message, model->text);
    free_test_run(run);
    free_test_model(model);
}

/* One plan on the device lives as long as the test's process. PoCL reads its whole library of built-in functions again
 * whenever the last context has closed, which takes as long as compiling a program. */
static volatile struct {
    test_run *run;
    test_model *model;
} held_open;

bool xnnpack_has_int8_convolutions(void)
{
#ifdef __arm__
    return prt_os_arm_features().has_neon;
#else
    return true;
#endif
}

bool can_test(prt_backend_choice backend)
{
    const prt_options options = options_for(backend);
    test_model *model = model_from_text("input x float32[1]; output x");
    test_run *run = try_run(model, &options);
    const bool is_there = run->status == PRT_OK;

    /* Tests of a backend that is missing by accident must not pass by being skipped. */
    cr_assert(is_there || getenv("PLUMBRT_TEST_PARTIAL_BUILD"), "%s", run->error.message);
    if (backend == PRT_BACKEND_GPU && is_there && !held_open.run) {
        held_open.run = run;
        held_open.model = model;
        return true;
    }
    free_test_run(run);
    free_test_model(model);
    return is_there;
}

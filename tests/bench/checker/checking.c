/* Sets up the checker for a test's model or golden case. */
#include "tests/bench/checker/checking.h"

#include <stdlib.h>
#include <string.h>

#include "bench/common/files.h"

static void add_workload(checked_model *subject, input_set inputs)
{
    *APPEND(&subject->region, subject->workloads.items, subject->workloads.count) =
        (workload){.expected = new_reference(&subject->settings.map, inputs, &subject->region)};
}

void add_inputs(checked_model *subject, const test_model *inputs)
{
    input_set set = {.model = subject->model,
                     .values = ALLOCATE(&subject->region, inputs->input_count, prt_tensor),
                     .is_random = ALLOCATE(&subject->region, inputs->input_count, bool)};

    for (size_t i = 0; i < inputs->input_count; i++)
        set.values[i] = inputs->inputs[i].tensor;
    add_workload(subject, set);
}

void begin_checking(checked_model *subject, const test_model *model)
{
    prt_error error;

    *subject = (checked_model){.region = new_region()};
    cr_assert_eq(prt_model_load_memory(model->bytes, model->size, NULL, &subject->model, &error), PRT_OK, "%s",
                 error.message);
    subject->settings = new_checker(subject->model, prt_options_or_defaults(NULL), &subject->region);
    add_inputs(subject, model);
}

void begin_checking_case(checked_model *subject, const char *folder)
{
    prt_region *region = &subject->region;
    prt_error error;

    *subject = (checked_model){.region = new_region()};
    cr_assert_eq(prt_model_load_file(join_path(region, folder, "model.onnx"), NULL, &subject->model, &error), PRT_OK,
                 "%s", error.message);
    subject->settings = new_checker(subject->model, prt_options_or_defaults(NULL), region);
    add_workload(subject, gather_inputs(subject->model, &(input_flags){0}, join_path(region, folder, "test_data_set_0"),
                                        region));
}

void add_goldens(checked_model *subject, const char *folder)
{
    attach_goldens(subject->workloads.items, &subject->settings.map, folder, &subject->region);
}

check *check_with(checked_model *subject, const prt_options *options)
{
    release_checks(subject->checks, subject->checks ? subject->workloads.count : 0);
    subject->settings.options = options;
    subject->settings.uses_half = options->precision == PRT_PRECISION_FP16;
    subject->checks = check_workloads(&subject->settings, subject->workloads, &subject->region);
    return subject->checks;
}

void end_checking(checked_model *subject)
{
    release_checks(subject->checks, subject->checks ? subject->workloads.count : 0);
    for (size_t i = 0; i < subject->workloads.count; i++)
        forget_reference(&subject->workloads.items[i].expected);
    prt_model_destroy(subject->model);
    prt_region_release(&subject->region);
}

size_t number_from_environment(const char *name, size_t fallback)
{
    const char *text = getenv(name);
    uint64_t number = fallback;

    if (text && *text)
        cr_assert_not_null(parse_digits(text, &number), "%s must be a whole number", name);
    return (size_t)number;
}

text_list cases_from_environment(prt_region *region)
{
    char *rest = format_text(region, "%s", getenv("CASES") ? getenv("CASES") : "tests/cases/examples/detector");
    text_list folders = {0};

    for (const char *folder = NULL; (folder = strtok_r(rest, " ", &rest));)
        *APPEND(region, folders.items, folders.count) = folder;
    return folders;
}

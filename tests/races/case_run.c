#include "tests/races/case_run.h"

#include "bench/common/console.h"
#include "bench/tensors/case_tolerance.h"
#include "bench/tensors/map_sequence.h"
#include "bench/tensors/onnx_value.h"
#include "runtime/base/options.h"

case_plan plan_case(const char *folder, prt_backend_choice backend, size_t threads)
{
    prt_options options = *prt_options_or_defaults(NULL);
    prt_region region = new_region();
    case_plan made = {.folder = folder};
    prt_error error;

    options.threads = threads;
    options.backend = backend;
    stop_on_failure(prt_model_load_file(join_path(&region, folder, "model.onnx"), &options, &made.model, &error),
                    &error);
    stop_on_failure(prt_plan_create(made.model, &options, &made.plan, &error), &error);
    prt_region_release(&region);
    return made;
}

void destroy_case_plan(case_plan *plan)
{
    prt_plan_destroy(plan->plan);
    prt_model_destroy(plan->model);
}

static const char *data_file(const case_plan *plan, const char *role, size_t index, prt_region *region)
{
    return numbered_file(region, join_path(region, plan->folder, "test_data_set_0"), role, index);
}

prt_context *open_case(const case_plan *plan)
{
    prt_region region = new_region();
    prt_context *context = NULL;
    prt_error error;

    stop_on_failure(prt_context_create(plan->plan, &context, &error), &error);
    for (size_t i = 0; i < prt_model_input_count(plan->model); i++) {
        const prt_port *port = prt_model_input(plan->model, i);
        prt_tensor value;

        stop_on_failure(read_onnx_value(data_file(plan, "input", i, &region), port, &region, &value, &error), &error);

        const prt_array array = array_of_tensor(&region, &value);
        stop_on_failure(prt_context_set_input(context, port->name, &array, &error), &error);
    }
    prt_region_release(&region);
    return context;
}

void run_and_compare(const case_plan *plan, prt_context *context)
{
    prt_region region = new_region();
    tolerance allowed = {.rtol = 1e-4, .atol = 1e-5};
    prt_error error;

    stop_on_failure(read_case_tolerance(plan->folder, &region, &allowed, &error), &error);
    if (prt_context_run(context, &error) != PRT_OK)
        stop("%s: %s", plan->folder, error.message);
    for (size_t i = 0; i < prt_model_output_count(plan->model); i++) {
        const prt_port *port = prt_model_output(plan->model, i);
        const char *path = data_file(plan, "output", i, &region);
        prt_tensor expected;
        prt_array array;

        stop_on_failure(read_expected_output(path, plan->model, i, &region, &expected, &error), &error);
        stop_on_failure(prt_context_get_output(context, port->name, &array, &error), &error);

        const prt_tensor actual = tensor_of_array(&region, &array);
        const comparison result = compare_values(&actual, &expected, allowed);
        if (!result.ok)
            stop("%s: output \"%s\": %s", plan->folder, port->name, result.summary);
    }
    prt_region_release(&region);
}

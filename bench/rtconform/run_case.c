/* Runs a case's data sets, and compares the outputs. */
#include "bench/rtconform/run_case.h"

#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "bench/rtconform/cases.h"
#include "bench/tensors/case_tolerance.h"
#include "bench/tensors/compare.h"
#include "bench/tensors/map_sequence.h"
#include "bench/tensors/onnx_value.h"
#include "runtime/graph/model.h"

#include <string.h>

static prt_status read_tolerance(const char *path, const case_settings *settings, prt_region *region,
                                 tolerance *allowed, prt_error *error)
{
    *allowed = (tolerance){.rtol = 1e-3, .atol = 1e-7, .slices = SLICES_WIDE};
    PRT_TRY(read_case_tolerance(path, region, allowed, error));
    if (settings->rtol >= 0)
        allowed->rtol = settings->rtol;
    if (settings->atol >= 0)
        *allowed = (tolerance){.rtol = allowed->rtol, .atol = settings->atol, .steps = allowed->steps};
    return PRT_OK;
}

/* What an earlier data set fed does not carry over. A variable is not restored in this way, but by a reset. */
static prt_status set_default_inputs(prt_context *context, const char *set, prt_region *region, prt_error *error)
{
    const prt_model *model = prt_context_model(context);

    for (size_t i = 0; i < prt_model_default_input_count(model); i++)
        if (!prt_model_is_variable(model, prt_model_input_count(model) + i))
            PRT_TRY(prt_context_set_input(context, prt_model_default_input(model, i)->name,
                                          &(prt_array){.kind = PRT_NONE}, error));
    for (size_t i = prt_model_input_count(model); path_exists(numbered_file(region, set, "input", i)); i++) {
        const char *name = NULL;
        prt_tensor value;
        PRT_TRY(read_default_override(model, set, i, region, &name, &value, error));
        const prt_array array = array_of_tensor(region, &value);
        PRT_TRY(prt_context_set_input(context, name, &array, error));
    }
    return PRT_OK;
}

static prt_status set_numbered_inputs(prt_context *context, const char *set, prt_region *region, prt_error *error)
{
    const prt_model *model = prt_context_model(context);
    const size_t count = prt_model_input_count(model);

    for (size_t i = 0; i < count; i++) {
        const prt_port *port = prt_model_input(model, i);
        prt_tensor value;
        PRT_TRY(read_onnx_value(numbered_file(region, set, "input", i), port, region, &value, error));
        const prt_array array = array_of_tensor(region, &value);
        PRT_TRY(prt_context_set_input(context, port->name, &array, error));
    }
    return set_default_inputs(context, set, region, error);
}

static prt_status check_outputs(prt_context *context, const char *set, tolerance allowed, prt_region *region,
                                prt_error *error)
{
    const prt_model *model = prt_context_model(context);
    const size_t count = prt_model_output_count(model);

    for (size_t i = 0; i < count; i++) {
        const prt_port *port = prt_model_output(model, i);
        prt_tensor expected;
        prt_array output;
        PRT_TRY(read_expected_output(numbered_file(region, set, "output", i), model, i, region, &expected, error));
        PRT_TRY(prt_context_get_output(context, port->name, &output, error));

        const prt_tensor actual = tensor_of_array(region, &output);
        const comparison result = compare_values(&actual, &expected, allowed);
        if (!result.ok)
            return prt_fail(error, PRT_INVALID_INPUT, "output \"%s\": %s", port->name, result.summary);
    }
    if (path_exists(numbered_file(region, set, "output", count)))
        return prt_fail(error, PRT_INVALID_INPUT, "there is an output_%zu.pb, but the model's output count is %zu",
                        count, count);
    return PRT_OK;
}

static prt_status run_data_set(prt_context *context, const char *set, tolerance allowed, prt_error *error)
{
    prt_region region = new_region();

    prt_status status = set_numbered_inputs(context, set, &region, error);
    if (status == PRT_OK)
        status = prt_context_run(context, error);
    if (status == PRT_OK)
        status = check_outputs(context, set, allowed, &region, error);
    prt_region_release(&region);
    return status;
}

/* Shortens a message that begins with the model's path, since the report names the case already. */
static void drop_model_path(prt_error *error, const char *model_path)
{
    const size_t length = strlen(model_path);
    if (strncmp(error->message, model_path, length) == 0 && strncmp(error->message + length, ": ", 2) == 0)
        memmove(error->message, error->message + length + 2, strlen(error->message + length + 2) + 1);
}

prt_status run_case(const char *path, const case_settings *settings, prt_error *error)
{
    prt_region region = new_region();
    const text_list sets = find_data_sets(path, &region);
    const char *model_path = case_model_path(path, &region);
    prt_context *context = NULL;
    tolerance allowed;
    bool carries_variables = false;
    size_t begun = 0;

    prt_status status = read_tolerance(path, settings, &region, &allowed, error);
    if (status == PRT_OK)
        status = read_case_carries_variables(path, &region, &carries_variables, error);
    if (status == PRT_OK)
        status = prt_context_open(model_path, settings->options, &context, error);
    while (status == PRT_OK && begun < sets.count) {
        if (!carries_variables)
            prt_context_reset(context);
        status = run_data_set(context, sets.items[begun++], allowed, error);
    }
    if (status != PRT_OK) {
        drop_model_path(error, model_path);
        if (begun > 0 && sets.count > 1)
            prt_error_prefix(error, "%s", file_name(sets.items[begun - 1]));
    }
    prt_context_destroy(context);
    prt_region_release(&region);
    return status;
}

/* Reads a case's tolerance, runs its data sets, and compares the outputs. */
#include "bench/rtconform/run_case.h"

#include "bench/common/files.h"
#include "bench/common/json_reader.h"
#include "bench/inputs/default_inputs.h"
#include "bench/rtconform/cases.h"
#include "bench/tensors/compare.h"
#include "bench/tensors/map_sequence.h"
#include "bench/tensors/onnx_value.h"

#include <string.h>

/* `value` may be NULL. */
static prt_status refuse_decimal_comma(const char *value, const char *key, prt_error *error)
{
    static const char digits[] = "0123456789";

    if (!value)
        return PRT_OK;
    if (*value == '"')
        value++;

    const char *comma = value + strspn(value, digits);
    if (comma == value || *comma != ',' || strspn(comma + 1, digits) == 0)
        return PRT_OK;

    const int fraction = (int)strspn(comma + 1, "0123456789eE+-"), whole = (int)(comma - value);
    return prt_fail(error, PRT_FILE_ERROR,
                    "data.json: \"%s\" is %.*s, with a decimal comma; write it with a point, as %.*s.%.*s", key,
                    whole + 1 + fraction, value, whole, value, fraction, comma + 1);
}

static prt_status read_case_settings(const char *path, prt_region *region, tolerance *allowed, prt_error *error)
{
    static const char *const keys[] = {"rtol", "atol", "atol_of_largest", "atol_of_neighbours", "integer_steps"};
    double *const values[] = {&allowed->rtol, &allowed->atol, &allowed->of_largest, &allowed->of_local,
                              &allowed->steps};
    char *text = NULL;

    PRT_TRY(read_text_file(path, region, &text, error));
    for (size_t i = 0; i < PRT_COUNT(keys); i++)
        PRT_TRY(refuse_decimal_comma(json_find_value(text, keys[i]), keys[i], error));
    if (!json_is_object(text))
        return prt_fail(error, PRT_FILE_ERROR, "data.json must be one JSON object, such as {\"rtol\": 0.001}");
    for (size_t i = 0; i < PRT_COUNT(keys); i++)
        if (!json_read_number(text, keys[i], values[i]) || !(*values[i] >= 0))
            return prt_fail(error, PRT_FILE_ERROR, "data.json: \"%s\" must be a number of 0 or more, without quotes",
                            keys[i]);
    return PRT_OK;
}

static prt_status read_tolerance(const char *path, const case_settings *settings, prt_region *region,
                                 tolerance *allowed, prt_error *error)
{
    const char *file_name = join_path(region, path, "data.json");

    *allowed = (tolerance){.rtol = 1e-3, .atol = 1e-7, .slices = SLICES_WIDE};
    if (path_exists(file_name))
        PRT_TRY(read_case_settings(file_name, region, allowed, error));
    if (allowed->of_largest > 0) /* the file's atol is then only for runners that do not know atol_of_largest */
        allowed->atol = 0;
    if (settings->rtol >= 0)
        allowed->rtol = settings->rtol;
    if (settings->atol >= 0)
        *allowed = (tolerance){.rtol = allowed->rtol, .atol = settings->atol, .steps = allowed->steps};
    return PRT_OK;
}

/* What an earlier data set fed does not carry over. */
static prt_status set_default_inputs(prt_context *context, const char *set, prt_region *region, prt_error *error)
{
    const prt_model *model = prt_context_model(context);

    for (size_t i = 0; i < prt_model_default_input_count(model); i++)
        PRT_TRY(prt_context_set_input(context, prt_model_default_input(model, i)->name, &(prt_array){.kind = PRT_NONE},
                                      error));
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
    const char *model_path = join_path(&region, path, "model.onnx");
    prt_context *context = NULL;
    tolerance allowed;
    size_t begun = 0;

    prt_status status = read_tolerance(path, settings, &region, &allowed, error);
    if (status == PRT_OK)
        status = prt_context_open(model_path, settings->options, &context, error);
    while (status == PRT_OK && begun < sets.count)
        status = run_data_set(context, sets.items[begun++], allowed, error);
    if (status != PRT_OK) {
        drop_model_path(error, model_path);
        if (begun > 0 && sets.count > 1)
            prt_error_prefix(error, "%s", basename(sets.items[begun - 1]));
    }
    prt_context_destroy(context);
    prt_region_release(&region);
    return status;
}

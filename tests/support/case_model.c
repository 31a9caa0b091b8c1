/* Reads a golden case's files into a test model. */
#include "tests/support/case_model.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "bench/common/files.h"
#include "bench/rtconform/cases.h"
#include "bench/tensors/onnx_value.h"

test_model *model_from_file(const char *path)
{
    test_model *model = calloc(1, sizeof *model);
    file_contents file;

    cr_assert_not_null(model);
    model->region = new_region();
    model->text = format_text(&model->region, "%s", path);
    cr_assert_eq(read_file(path, &model->region, &file, NULL), PRT_OK, "%s cannot be read", path);
    model->bytes = file.bytes;
    model->size = file.size;
    return model;
}

static named_tensor read_port(test_model *model, const char *path, const prt_port *port)
{
    named_tensor read = {.name = format_text(&model->region, "%s", port->name)};
    prt_error error;

    cr_assert_eq(read_onnx_value(path, port, &model->region, &read.tensor, &error), PRT_OK, "%s", error.message);
    return read;
}

test_model *model_from_case(const char *folder, size_t data_set)
{
    prt_region scratch = new_region();
    test_model *model = model_from_file(case_model_path(folder, &scratch));
    const char *set = format_text(&scratch, "%s/test_data_set_%zu", folder, data_set);
    prt_model *loaded = NULL;
    prt_error error;

    cr_assert_eq(prt_model_load_memory(model->bytes, model->size, NULL, &loaded, &error), PRT_OK, "%s", error.message);
    for (size_t i = 0; i < prt_model_input_count(loaded); i++) {
        const named_tensor input =
            read_port(model, numbered_file(&scratch, set, "input", i), prt_model_input(loaded, i));

        *APPEND(&model->region, model->inputs, model->input_count) = input;
    }
    for (size_t i = 0; i < prt_model_output_count(loaded); i++) {
        const named_tensor output =
            read_port(model, numbered_file(&scratch, set, "output", i), prt_model_output(loaded, i));

        *APPEND(&model->region, model->expected, model->expected_count) = output;
    }
    prt_model_destroy(loaded);
    prt_region_release(&scratch);
    return model;
}

/* Unpacking a test model into messages, and packing it again. */
#include "tests/loader/onnx/edit.h"

static PrtOnnx__Model *unpack_into(const test_model *model, prt_region *region)
{
    PrtOnnx__Model *message =
        unpack_message(&prt_onnx__model__descriptor, (file_contents){(char *)model->bytes, model->size}, region);

    cr_assert_not_null(message);
    return message;
}

PrtOnnx__Model *edit_model(test_model *model)
{
    return unpack_into(model, &model->region);
}

test_model *save_model(test_model *model, const PrtOnnx__Model *edited)
{
    const file_contents packed = pack_message(edited, &model->region);

    model->bytes = packed.bytes;
    model->size = packed.size;
    return model;
}

PrtOnnx__Function *add_function(test_model *model, PrtOnnx__Model *edited, const char *name, const char *text)
{
    test_model *written = model_from_text("%s", text);
    const PrtOnnx__Graph *graph = unpack_into(written, &model->region)->graph;
    PrtOnnx__Function *function = new_message(&prt_onnx__function__descriptor, &model->region);

    function->name = (char *)name;
    function->domain = "local";
    function->nodes = graph->nodes;
    function->n_nodes = graph->n_nodes;
    for (size_t i = 0; i < graph->n_inputs; i++)
        append_value(function, "inputs", &graph->inputs[i]->name, &model->region);
    for (size_t i = 0; i < graph->n_outputs; i++)
        append_value(function, "outputs", &graph->outputs[i]->name, &model->region);
    append_value(edited, "functions", &function, &model->region);
    free_test_model(written);
    return function;
}

void expect_load_failure(const void *bytes, size_t size, const prt_options *options, prt_status status,
                         const char *fragment)
{
    prt_model *model = NULL;
    prt_error error = {0};

    cr_expect_eq(prt_model_load_memory(bytes, size, options, &model, &error), status, "wanted \"%s\", got \"%s\"",
                 fragment, error.message);
    cr_expect_not_null(strstr(error.message, fragment), "\"%s\" lacks \"%s\"", error.message, fragment);
    cr_expect_null(model);
    prt_model_destroy(model);
}

/* The public functions of a model. */
#include <string.h>

#include "loader/onnx/loader.h"
#include "loader/onnx/recognise.h"
#include "runtime/base/rounding.h"

enum { FIRST_IR_WITH_IMPORTS = 3 };

static prt_status unpack_model(prt_loader *loader, const void *bytes, size_t size, void **message)
{
    if (size == 0)
        return prt_fail(loader->error, PRT_INVALID_MODEL, "the file is empty; export or download it again");

    const prt_status status =
        prt_unpack(&prt_onnx__model__descriptor, bytes, size, &loader->scratch, message, loader->error);
    if (status == PRT_OK ? ((const PrtOnnx__Model *)*message)->graph != NULL : status != PRT_INVALID_MODEL)
        return status;

    const char *advice = prt_recognise_file(bytes, size);
    if (advice)
        return prt_fail(loader->error, PRT_INVALID_MODEL, "this is %s", advice);
    PRT_TRY(status);
    return prt_fail(loader->error, PRT_INVALID_MODEL, "the file holds no graph: it is truncated or not an ONNX model");
}

static prt_status list_initializers(prt_model *model, prt_error *error)
{
    const prt_graph *graph = &model->graph;
    const size_t count = graph->input_count + graph->default_count;

    model->initializers = prt_region_allocate(&model->region, count, sizeof *model->initializers);
    if (!model->initializers)
        return prt_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        model->initializers[i] = graph->values[graph->inputs[i]].constant;
    return PRT_OK;
}

static prt_status read_model(prt_loader *loader, const char *label, const void *bytes, size_t size)
{
    prt_model *model = loader->files.model;
    void *unpacked = NULL;

    model->label = prt_region_text(loader->region, label, strlen(label));
    if (!model->label)
        return prt_out_of_memory(loader->error);
    if (loader->files.path)
        PRT_TRY(prt_open_model_file(&loader->files, &bytes, &size));
    prt_budget_grant(&loader->budget, size);
    PRT_TRY(unpack_model(loader, bytes, size, &unpacked));

    const PrtOnnx__Model *message = unpacked;
    if (message->has_ir_version && message->ir_version < FIRST_IR_WITH_IMPORTS)
        loader->opsets.versions[PRT_DOMAIN_onnx] = 1;
    PRT_TRY(prt_read_imports(loader, message->imports, message->n_imports, &loader->opsets));
    PRT_TRY(prt_index_functions(loader, message));
    PRT_TRY(prt_build_graph(loader, message->graph, NULL, NULL, &model->graph));
    return list_initializers(model, loader->error);
}

/* Reads the file at `path`, or `bytes` if that is NULL. While it does, the model's region draws on the budget. */
static prt_status fill_model(prt_model *model, const char *path, const void *bytes, size_t size,
                             const prt_options *options, prt_error *error)
{
    prt_loader loader = {.options = options, .region = &model->region, .error = error};

    prt_budget_begin(&loader.budget, &model->allocator, options);
    loader.scratch.allocator = model->region.allocator = &loader.budget.allocator;
    loader.files =
        (prt_files){.model = model, .path = path, .scratch = &loader.scratch, .budget = &loader.budget, .error = error};
    loader.tensors =
        (prt_tensor_reader){.options = options, .region = loader.region, .files = &loader.files, .error = error};

    prt_rounding rounding;
    prt_round_to_nearest(&rounding);
    const prt_status status = read_model(&loader, path ? path : "model", bytes, size);
    prt_restore_rounding(&rounding);
    prt_region_release(&loader.scratch);
    model->region.allocator = &model->allocator;
    return prt_budget_explain(&loader.budget, status, error);
}

static prt_status load(const char *path, const void *bytes, size_t size, const prt_options *options, prt_model **model,
                       prt_error *error)
{
    options = prt_options_or_defaults(options);

    prt_model *made = prt_allocate(&options->allocator, 1, sizeof *made);
    if (made)
        made->allocator = options->allocator;

    const prt_status status = made ? fill_model(made, path, bytes, size, options, error) : prt_out_of_memory(error);
    if (status != PRT_OK) {
        prt_error_prefix(error, "%s", path ? path : "model");
        prt_model_destroy(made);
        return status;
    }
    *model = made;
    return PRT_OK;
}

prt_status prt_model_load_file(const char *path, const prt_options *options, prt_model **model, prt_error *error)
{
    if (model)
        *model = NULL;
    if (!path || !model)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_model_load_file needs a path and a place for the model");
    return load(path, NULL, 0, options, model, error);
}

prt_status prt_model_load_memory(const void *bytes, size_t size, const prt_options *options, prt_model **model,
                                 prt_error *error)
{
    if (model)
        *model = NULL;
    if ((!bytes && size > 0) || !model)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_model_load_memory needs bytes and a place for the model");
    return load(NULL, bytes, size, options, model, error);
}

void prt_model_destroy(prt_model *model)
{
    if (!model)
        return;

    const prt_allocator allocator = model->allocator;
    prt_unmap_files(model);
    prt_region_release(&model->region);
    prt_release(&allocator, model);
}

size_t prt_model_input_count(const prt_model *model)
{
    return model ? model->graph.input_count : 0;
}

size_t prt_model_output_count(const prt_model *model)
{
    return model ? model->graph.output_count : 0;
}

const prt_port *prt_model_input(const prt_model *model, size_t index)
{
    return index < prt_model_input_count(model) ? &model->graph.input_ports[index] : NULL;
}

const prt_port *prt_model_output(const prt_model *model, size_t index)
{
    return index < prt_model_output_count(model) ? &model->graph.output_ports[index] : NULL;
}

size_t prt_model_default_input_count(const prt_model *model)
{
    return model ? model->graph.default_count : 0;
}

const prt_port *prt_model_default_input(const prt_model *model, size_t index)
{
    if (index >= prt_model_default_input_count(model))
        return NULL;
    return &model->graph.input_ports[model->graph.input_count + index];
}

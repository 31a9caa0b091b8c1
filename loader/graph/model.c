/* The model object: making one with a format's reader, and its public functions. */
#include <string.h>

#include "kernels/ops/registry.h"
#include "loader/graph/draft.h"
#include "loader/graph/widen_halves.h"
#include "runtime/base/float_mode.h"

/* Until end_builder, the model's region draws on the builder's budget. */
static void begin_builder(prt_builder *builder, prt_model *model, const char *path, const prt_options *options,
                          prt_error *error)
{
    *builder = (prt_builder){.model = model, .options = options, .region = &model->region, .error = error};
    builder->files = (prt_files){
        .model = model, .path = path, .scratch = &builder->scratch, .budget = &builder->budget, .error = error};
    prt_budget_begin(&builder->budget, &model->allocator, options);
    builder->scratch.allocator = &builder->budget.allocator;
    model->region.allocator = &builder->budget.allocator;
}

/* Turns the reader's status into the load's. */
static prt_status end_builder(prt_builder *builder, prt_status status)
{
    while (builder->draft)
        prt_draft_close(builder);
    prt_region_release(&builder->scratch);
    builder->model->region.allocator = &builder->model->allocator;
    return prt_budget_explain(&builder->budget, status, builder->error);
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

static prt_status run_reader(prt_builder *builder, prt_format_reader *read, const char *label, const void *bytes,
                             size_t size)
{
    prt_model *model = builder->model;

    model->label = prt_region_text(builder->region, label, strlen(label));
    if (!model->label)
        return prt_out_of_memory(builder->error);
    if (builder->files.path)
        PRT_TRY(prt_open_model_file(&builder->files, &bytes, &size));
    prt_budget_grant(&builder->budget, size);
    PRT_TRY(read(builder, bytes, size));

    /* The reader has built the main graph to its end. */
    PRT_ASSERT(!builder->draft && model->graph.output_count > 0);
    if (PRT_BUILDS_HALVES)
        PRT_TRY(prt_widen_halves(builder, &model->graph));
    return list_initializers(model, builder->error);
}

prt_status prt_build_model(prt_format_reader *read, const char *path, const void *bytes, size_t size,
                           const prt_options *options, prt_model **model, prt_error *error)
{
    const char *label = path ? path : "model";

    options = prt_options_or_defaults(options);

    prt_model *made = prt_allocate(&options->allocator, 1, sizeof *made);
    prt_status status = made ? PRT_OK : prt_out_of_memory(error);

    if (status == PRT_OK) {
        prt_builder builder;
        prt_rounding rounding;

        made->allocator = options->allocator;
        begin_builder(&builder, made, path, options, error);
        prt_round_to_nearest(&rounding);
        status = run_reader(&builder, read, label, bytes, size);
        prt_restore_rounding(&rounding);
        status = end_builder(&builder, status);
    }
    if (status != PRT_OK) {
        prt_error_prefix(error, "%s", label);
        prt_model_destroy(made);
        return status;
    }
    *model = made;
    return PRT_OK;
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
    return model ? model->graph.output_count - model->variable_count : 0;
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

/* Loading a model from a .tflite file: its signature, inputs, outputs and variables. */
#include <inttypes.h>

#include "loader/tflite/reader.h"
#include "loader/tflite/tflite.h"

enum { VERSION, OPERATOR_CODES, SUBGRAPHS, BUFFERS = 4, SIGNATURES = 7 };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ENTRY_NAME, ENTRY_TENSOR };
enum { SCHEMA_VERSION = 3, MAX_LISTED_SIGNATURES = 8 };

/* The one that the options name. By default it is that of subgraph 0, which may have none. */
static prt_status choose_signature(const prt_builder *builder, prt_fb_table model, prt_fb_table *signature)
{
    const prt_fb_vector signatures = prt_fb_list(model, SIGNATURES, PRT_FB_OFFSET);
    const char *key = builder->options->signature;

    for (size_t i = 0; i < signatures.count; i++) {
        *signature = prt_fb_table_at(model.file, signatures, i);
        if (key ? prt_string_is(prt_fb_string(*signature, SIGNATURE_KEY), key)
                : prt_fb_int(*signature, SIGNATURE_SUBGRAPH) == 0)
            return PRT_OK;
    }
    *signature = (prt_fb_table){.file = model.file};
    if (!key)
        return PRT_OK;
    prt_error_set(builder->error, PRT_INVALID_ARGUMENT, "there is no signature \"%.200s\"; the model has%s", key,
                  signatures.count > 0 ? "" : " none");
    for (size_t i = 0; i < PRT_MIN(signatures.count, MAX_LISTED_SIGNATURES); i++) {
        const prt_string name = prt_fb_string(prt_fb_table_at(model.file, signatures, i), SIGNATURE_KEY);

        prt_error_append(builder->error, "%s \"%.*s\"", i > 0 ? "," : "", (int)PRT_MIN(name.length, 60), name.text);
    }
    return PRT_INVALID_ARGUMENT;
}

/* The name that a signature's list gives to each of the subgraph's tensors, or NULL. */
static prt_status read_signature_names(const prt_tfl_subgraph *subgraph, prt_fb_vector entries, const char ***names)
{
    prt_builder *builder = subgraph->reader->builder;

    *names = prt_region_allocate(&builder->scratch, subgraph->tensors.count, sizeof **names);
    if (!*names)
        return prt_out_of_memory(builder->error);
    for (size_t i = 0; i < entries.count; i++) {
        const prt_fb_table entry = prt_fb_table_at(&subgraph->reader->file, entries, i);
        const prt_string name = prt_fb_string(entry, ENTRY_NAME);
        const uint32_t tensor = (uint32_t)prt_fb_int(entry, ENTRY_TENSOR);

        if (tensor >= subgraph->tensors.count)
            return prt_fail(builder->error, PRT_INVALID_MODEL,
                            "the signature names tensor %" PRIu32 ", of only %" PRIu32, tensor,
                            subgraph->tensors.count);
        (*names)[tensor] = prt_region_text(builder->region, name.text, name.length);
        if (!(*names)[tensor])
            return prt_out_of_memory(builder->error);
    }
    return PRT_OK;
}

/* Old files and custom operators declare no axes for an output whose shape they do not know. */
static prt_status describe_port(const prt_builder *builder, const prt_tfl_tensor *tensor, prt_port *port)
{
    prt_dimension *dims = prt_region_allocate(builder->region, tensor->shape.rank, sizeof *dims);

    if (!dims)
        return prt_out_of_memory(builder->error);
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        dims[axis].length = tensor->shape.dims[axis];
    port->name = tensor->name;
    port->type = tensor->type;
    port->has_shape = tensor->has_rank;
    port->rank = tensor->shape.rank;
    port->dims = dims;
    if (tensor->is_quantized && tensor->quantization.scales.count == 1) {
        port->scale = tensor->quantization.scale;
        port->zero_point = (int32_t)tensor->quantization.zero_point;
    }
    return PRT_OK;
}

static prt_status define_input(prt_builder *builder, prt_tfl_tensor *tensor)
{
    if (tensor->value != PRT_NO_VALUE || tensor->type == PRT_UNDEFINED)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "input \"%.200s\" is listed twice, or is a resource",
                        tensor->name);
    tensor->constant = NULL;
    tensor->is_variable = false;
    return prt_builder_add_value(builder, tensor->name, NULL, &tensor->value);
}

static prt_status add_ports(prt_tfl_subgraph *subgraph, prt_fb_table signature, unsigned field)
{
    const bool are_inputs = field == SIGNATURE_INPUTS;
    const prt_fb_vector indices = are_inputs ? subgraph->inputs : subgraph->outputs;
    prt_builder *builder = subgraph->reader->builder;
    const char **names = NULL;

    PRT_TRY(read_signature_names(subgraph, prt_fb_list(signature, field, PRT_FB_OFFSET), &names));
    for (size_t i = 0; i < indices.count; i++) {
        prt_tfl_tensor *tensor = NULL;
        prt_value_id value = PRT_NO_VALUE;

        PRT_TRY(prt_tfl_find_tensor(subgraph, prt_fb_int_at(indices, i), &tensor));
        if (are_inputs)
            PRT_TRY(define_input(builder, tensor));

        prt_port port = {.signature_name = names[prt_fb_int_at(indices, i)]};
        PRT_TRY(prt_tfl_port_value(builder, tensor, &value));
        PRT_TRY(describe_port(builder, tensor, &port));
        (are_inputs ? prt_builder_add_input : prt_builder_add_output)(builder, value, &port);
    }
    return PRT_OK;
}

/* A variable that a run changes gets an output, which a context ties to its input. */
static prt_status add_variable_outputs(prt_tfl_reader *reader, size_t max_count)
{
    prt_builder *builder = reader->builder;
    prt_model *model = builder->model;

    model->variable_inputs = prt_region_allocate(builder->region, max_count, sizeof *model->variable_inputs);
    if (!model->variable_inputs)
        return prt_out_of_memory(builder->error);
    for (const prt_tfl_variable *variable = reader->variables; variable; variable = variable->next) {
        if (variable->first == PRT_NO_VALUE || variable->latest == variable->first)
            continue;

        const prt_port port = {.name = prt_region_join(builder->region, variable->name, "/next", ""),
                               .type = variable->type};
        if (!port.name)
            return prt_out_of_memory(builder->error);
        PRT_ASSERT(model->variable_count < max_count);
        model->variable_inputs[model->variable_count++] = variable->input;
        prt_builder_add_output(builder, variable->latest, &port);
    }
    return PRT_OK;
}

static prt_status read_main_subgraph(prt_tfl_reader *reader, prt_fb_table signature)
{
    const int64_t index = prt_fb_int(signature, SIGNATURE_SUBGRAPH);
    prt_builder *builder = reader->builder;
    prt_tfl_subgraph subgraph;

    PRT_TRY(prt_tfl_check_support(reader, index));
    PRT_TRY(prt_tfl_open_subgraph(reader, index, &subgraph));
    PRT_TRY(
        prt_builder_begin_graph(builder, NULL, subgraph.inputs.count, subgraph.outputs.count, &builder->model->graph));
    reader->main_graph = builder->draft;
    PRT_TRY(add_ports(&subgraph, signature, SIGNATURE_INPUTS));
    PRT_TRY(prt_tfl_lower_subgraph(&subgraph));
    PRT_TRY(add_ports(&subgraph, signature, SIGNATURE_OUTPUTS));
    if (subgraph.outputs.count == 0)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "the graph has no outputs");

    const size_t max_variables = builder->model->graph.default_count;
    PRT_TRY(prt_builder_allow_more_ports(builder, 0, max_variables));
    PRT_TRY(add_variable_outputs(reader, max_variables));
    return prt_builder_end_graph(builder);
}

static prt_status read_model(prt_tfl_reader *reader)
{
    const prt_fb_table model = prt_fb_root(&reader->file);
    prt_fb_table signature;

    if (prt_fb_int(model, VERSION) != SCHEMA_VERSION)
        return prt_fail(reader->builder->error, PRT_INVALID_MODEL,
                        "the file has version %" PRId32 " of TensorFlow Lite's format, and only %d is known",
                        prt_fb_int(model, VERSION), SCHEMA_VERSION);
    reader->builder->model->is_channels_last = true;
    reader->builder->model->has_integer_operators = true;
    reader->operator_codes = prt_fb_list(model, OPERATOR_CODES, PRT_FB_OFFSET);
    reader->subgraphs = prt_fb_list(model, SUBGRAPHS, PRT_FB_OFFSET);
    reader->buffers = prt_fb_list(model, BUFFERS, PRT_FB_OFFSET);
    PRT_TRY(choose_signature(reader->builder, model, &signature));
    return read_main_subgraph(reader, signature);
}

/* What lies outside the file reads as absent, so any other complaint would only be a consequence. */
prt_status prt_read_tflite(prt_builder *builder, const void *bytes, size_t size)
{
    prt_tfl_reader reader = {.builder = builder, .file = {bytes, size, false}};
    const prt_status status = read_model(&reader);

    if (!reader.file.is_damaged)
        return status;
    return prt_fail(builder->error, PRT_INVALID_MODEL,
                    "the .tflite file is truncated or damaged: it refers to data outside its %zu bytes; export or "
                    "download it again",
                    size);
}

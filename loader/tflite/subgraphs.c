/* Walks a subgraph's operators, and has each lowered. */
#include <inttypes.h>

#include "loader/tflite/int16/int16.h"

enum { OMITTED = -1 };
enum { OPSET = 29 }; /* in which the emitted nodes have their meaning */

prt_status prt_tfl_open_subgraph(prt_tfl_reader *reader, int64_t index, prt_tfl_subgraph *subgraph)
{
    prt_builder *builder = reader->builder;

    if (index < 0 || index >= reader->subgraphs.count)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "there is no subgraph %" PRId64 " among the file's %" PRIu32,
                        index, reader->subgraphs.count);

    const prt_fb_table message = prt_fb_table_at(&reader->file, reader->subgraphs, (size_t)index);
    *subgraph = (prt_tfl_subgraph){.reader = reader,
                                   .tensors = prt_fb_list(message, PRT_TFL_TENSORS, PRT_FB_OFFSET),
                                   .inputs = prt_fb_list(message, PRT_TFL_SUBGRAPH_INPUTS, sizeof(int32_t)),
                                   .outputs = prt_fb_list(message, PRT_TFL_SUBGRAPH_OUTPUTS, sizeof(int32_t)),
                                   .operators = prt_fb_list(message, PRT_TFL_OPERATORS, PRT_FB_OFFSET)};
    subgraph->known = prt_region_allocate(&builder->scratch, subgraph->tensors.count, sizeof *subgraph->known);
    if (!subgraph->known || !prt_budget_spend(&builder->budget, subgraph->outputs.count))
        return prt_out_of_memory(builder->error);
    for (size_t i = 0; i < subgraph->outputs.count; i++) {
        prt_tfl_tensor *output = NULL;

        PRT_TRY(prt_tfl_find_tensor(subgraph, prt_fb_int_at(subgraph->outputs, i), &output));
        output->is_output = true;
    }
    return PRT_OK;
}

prt_fb_vector prt_tfl_operators_of(prt_tfl_reader *reader, int64_t index)
{
    if (index < 0 || index >= reader->subgraphs.count)
        return (prt_fb_vector){0};
    return prt_fb_list(prt_fb_table_at(&reader->file, reader->subgraphs, (size_t)index), PRT_TFL_OPERATORS,
                       PRT_FB_OFFSET);
}

static bool is_declared_empty(const prt_tfl_tensor *tensor)
{
    bool has_zero = false;
    size_t bytes;

    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        has_zero |= tensor->shape.dims[axis] == 0;
    return has_zero && prt_shape_bytes(&tensor->shape, tensor->type, &bytes, NULL) == PRT_OK;
}

/* An empty constant has no data, so only its use shows that no operator makes it. */
static prt_status make_empty_constant(prt_builder *builder, prt_tfl_tensor *tensor)
{
    prt_tensor empty = prt_tensor_wrap(tensor->type, &tensor->shape, prt_region_buffer(builder->region, 0));

    empty.constness = PRT_CONSTANT;
    tensor->constant = prt_region_copy(builder->region, &empty, 1, sizeof empty);
    return tensor->constant && empty.data ? PRT_OK : prt_out_of_memory(builder->error);
}

static prt_status expect_defined(prt_builder *builder, prt_tfl_tensor *tensor)
{
    if (tensor->value != PRT_NO_VALUE || tensor->image_rank > 0 || tensor->constant || tensor->variable)
        return PRT_OK;
    if (tensor->type != PRT_UNDEFINED && is_declared_empty(tensor))
        return make_empty_constant(builder, tensor);
    return prt_fail(builder->error, PRT_INVALID_MODEL,
                    "tensor \"%.200s\" has no data, and no earlier operator writes it", tensor->name);
}

prt_status prt_tfl_port_value(prt_builder *builder, prt_tfl_tensor *tensor, prt_value_id *value)
{
    PRT_TRY(expect_defined(builder, tensor));
    if (tensor->type == PRT_COMPLEX64)
        return prt_fail(builder->error, PRT_UNSUPPORTED,
                        "tensor \"%.200s\" is complex, as only the values inside a graph can be; use its real and "
                        "imaginary parts",
                        tensor->name);
    if (tensor->value == PRT_NO_VALUE && (!tensor->constant || tensor->constant->lazy))
        return prt_fail(builder->error, PRT_UNSUPPORTED, "tensor \"%.200s\" is a resource or sparse, and so no output",
                        tensor->name);
    if (tensor->value == PRT_NO_VALUE)
        PRT_TRY(prt_builder_add_value(builder, tensor->name, tensor->constant, &tensor->value));
    *value = tensor->value;
    return PRT_OK;
}

static prt_status find_tensors(prt_tfl_op *op, unsigned field, prt_tfl_tensor ***tensors, size_t *count)
{
    prt_builder *builder = op->lowering.builder;
    const prt_fb_vector indices = prt_fb_list(op->message, field, sizeof(int32_t));

    *count = indices.count;
    *tensors = prt_region_allocate(&builder->scratch, *count + 1, sizeof **tensors);
    if (!*tensors)
        return prt_out_of_memory(builder->error);
    for (size_t i = 0; i < *count; i++)
        if (field == PRT_TFL_OPERATOR_OUTPUTS || prt_fb_int_at(indices, i) != OMITTED)
            PRT_TRY(prt_tfl_find_tensor(op->subgraph, prt_fb_int_at(indices, i), &(*tensors)[i]));
    return PRT_OK;
}

static prt_status check_operands(const prt_tfl_op *op)
{
    const bool takes_complex = op->kind->flags & (PRT_TFL_MOVES_COMPLEX | PRT_TFL_TAKES_COMPLEX);
    prt_builder *builder = op->lowering.builder;

    for (size_t i = 0; i < PRT_MAX(op->input_count, op->kind->min_inputs); i++) {
        prt_tfl_tensor *input = prt_tfl_operand(op, i);

        if (!input && i < op->kind->min_inputs)
            return prt_fail(builder->error, PRT_INVALID_MODEL, "input %zu is required, but omitted", i);
        if (input)
            PRT_TRY(expect_defined(builder, input));
        if (input && input->type == PRT_COMPLEX64 && !takes_complex)
            return prt_fail(builder->error, PRT_UNSUPPORTED, "it is not supported for complex numbers");
    }
    if (op->output_count == 0 && !prt_tfl_only_has_effects(op->kind))
        return prt_fail(builder->error, PRT_INVALID_MODEL, "it has no outputs");
    return PRT_OK;
}

static void lower_part(prt_tfl_op *op, bool is_imaginary)
{
    op->is_imaginary = is_imaginary;

    const prt_value_id result = op->kind->lower(op);
    if (result != PRT_NO_VALUE)
        prt_tfl_set_result(op, 0, result);
}

/* The file's node is in no graph. It tells the tools which nodes belong together, and which values they share. */
static prt_status describe_values(const prt_tfl_op *op, prt_node *node)
{
    prt_value_id *values =
        prt_region_allocate(op->lowering.parse.region, op->input_count + op->output_count, sizeof *values);

    if (!values)
        return prt_out_of_memory(op->lowering.parse.error);
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const prt_tfl_tensor *tensor = i < op->input_count ? op->inputs[i] : op->outputs[i - op->input_count];

        values[i] = PRT_NO_VALUE;
        if (tensor)
            values[i] = tensor->image_rank > 0 && !tensor->is_output ? tensor->channels_first : tensor->value;
    }
    node->inputs = values;
    node->input_count = op->input_count;
    node->outputs = values + op->input_count;
    node->output_count = op->output_count;
    return PRT_OK;
}

static prt_status lower_operator(prt_tfl_op *op, prt_node *node)
{
    PRT_TRY(find_tensors(op, PRT_TFL_OPERATOR_OUTPUTS, &op->outputs, &op->output_count));
    if (op->output_count > 0)
        node->name = op->outputs[0]->name;
    if (op->output_count == 1 && op->outputs[0]->stands_for)
        return PRT_OK;
    PRT_TRY(find_tensors(op, PRT_TFL_OPERATOR_INPUTS, &op->inputs, &op->input_count));
    prt_tfl_take_list_update(op);
    PRT_TRY(check_operands(op));
    if (op->kind->flags & PRT_TFL_ELEMENTWISE)
        op->image_rank = prt_tfl_shared_image_rank(op, op->input_count);
    if (!prt_tfl_lower_int16(op))
        lower_part(op, false);
    node->needs_float32 = op->has_integers;
    if ((op->kind->flags & PRT_TFL_MOVES_COMPLEX) && op->outputs[0]->type == PRT_COMPLEX64)
        lower_part(op, true);
    PRT_TRY(op->lowering.parse.status);
    return describe_values(op, node);
}

static prt_status read_operator(prt_tfl_subgraph *subgraph, prt_fb_table message)
{
    prt_builder *builder = subgraph->reader->builder;
    prt_node *node = prt_region_allocate(builder->region, 1, sizeof *node);
    const prt_tfl_code *code = NULL;

    if (!node)
        return prt_out_of_memory(builder->error);
    PRT_TRY(prt_tfl_find_code(subgraph->reader, message, &code));
    if (!code->op)
        return prt_builder_report_unsupported(builder);
    *node = (prt_node){.name = code->op->name, .op = code->op, .origin = node};

    prt_tfl_op op = {.lowering = prt_builder_begin_lowering(builder, node),
                     .subgraph = subgraph,
                     .kind = code->kind,
                     .message = message,
                     .options = prt_tfl_options(message),
                     .first_value = prt_builder_next_value(builder)};
    op.lowering.opset = OPSET;
    op.lowering.value_count = op.first_value; /* long names are cut short, so the number must tell values apart */

    const prt_status status = lower_operator(&op, node);
    return prt_builder_blame_node(builder, "", node->name, node->op->name, status);
}

prt_status prt_tfl_lower_subgraph(prt_tfl_subgraph *subgraph)
{
    prt_tfl_reader *reader = subgraph->reader;

    PRT_TRY(prt_builder_count_nodes(reader->builder, subgraph->operators.count));
    if (reader->call_depth > 0)
        PRT_TRY(prt_tfl_find_list_updates(subgraph));
    for (size_t i = 0; i < subgraph->operators.count && !reader->file.is_damaged; i++)
        PRT_TRY(read_operator(subgraph, prt_fb_table_at(&reader->file, subgraph->operators, i)));
    return PRT_OK;
}

/* Finds a node's bodies, reads their conditions and stacks their scan outputs. */
#include "kernels/ops/control/bodies.h"

#include <string.h>

#include "kernels/ops/common/axis_list.h"

prt_status prt_parse_body(prt_parse *parse, const char *name, size_t inputs, size_t spare_outputs, size_t *body)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_GRAPH);
    const size_t outputs = parse->node->output_count + spare_outputs;

    if (!attribute)
        return parse->status != PRT_OK ? parse->status : prt_require_attribute(parse, name);

    const prt_graph *graph = &parse->node->bodies[attribute->body];
    if (graph->input_count != inputs || graph->output_count < outputs)
        return prt_fail(parse->error, PRT_INVALID_MODEL,
                        "%s has %zu inputs and %zu outputs, but the node needs %zu and %zu", name, graph->input_count,
                        graph->output_count, inputs, outputs);
    *body = attribute->body;
    return PRT_OK;
}

prt_status prt_read_control(prt_call *call, const prt_tensor *value, const char *what, prt_type type, int64_t *number)
{
    if (value->kind != PRT_TENSOR || value->type != type || prt_tensor_count(value) != 1)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s must be one %s, but is %s %s", what, prt_type_name(type),
                        value->kind == PRT_TENSOR ? prt_type_name(value->type) : "no tensor",
                        prt_shape_text(&value->shape).text);
    *number = prt_get_integer(value, 0);
    return PRT_OK;
}

void prt_forward_result(prt_call *call, size_t output, const prt_tensor *result)
{
    if (!call->outputs[output])
        return;
    *call->outputs[output] = *result;

    /* A result that is a view may have any stride along an axis of length 1. */
    if (result->kind == PRT_TENSOR)
        prt_tensor_lay_out(call->outputs[output], NULL);
}

static prt_status make_room(prt_call *call, prt_stack *stack, size_t rows)
{
    const size_t held = stack->row.data ? stack->capacity : 0, row_bytes = prt_tensor_bytes(&stack->row);

    if (stack->row.data && rows <= held)
        return PRT_OK;
    /* The first allocation takes the rows that were expected, and each later one doubles them. */
    stack->capacity = PRT_MAX(rows, stack->capacity + held);

    void *grown = prt_run_memory(call, stack->capacity, row_bytes);
    if (!grown)
        return prt_out_of_memory(call->error);
    if (stack->row.data)
        memcpy(grown, stack->row.data, held * row_bytes);
    stack->row.data = grown;
    return PRT_OK;
}

prt_status prt_stack_put(prt_call *call, prt_stack *stack, size_t index, const prt_tensor *value)
{
    if (value->kind != PRT_TENSOR)
        return prt_fail(call->error, PRT_INVALID_MODEL, "a scan output must be a tensor");
    if (stack->row.type == PRT_UNDEFINED)
        stack->row = prt_tensor_wrap(value->type, &value->shape, NULL);
    if (value->type != stack->row.type || !prt_shape_equal(&value->shape, &stack->row.shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "a scan output is %s %s in one iteration, but %s %s in another",
                        prt_type_name(stack->row.type), prt_shape_text(&stack->row.shape).text,
                        prt_type_name(value->type), prt_shape_text(&value->shape).text);
    PRT_TRY(make_room(call, stack, index + 1));

    prt_tensor row = stack->row;
    prt_copy whole;
    row.data = (char *)row.data + index * prt_tensor_bytes(&row);
    prt_copy_whole(value, &row, &whole);
    prt_copy_run(&whole, value->data, row.data, prt_type_size(row.type));
    return prt_keep_text(call, &row);
}

static prt_tensor declared_row(const prt_port *declared)
{
    prt_shape shape = {0};

    for (size_t axis = 0; declared->has_shape && axis < declared->rank; axis++)
        prt_shape_append(&shape, PRT_MAX(declared->dims[axis].length, 0));

    const prt_type type = declared->type ? declared->type : PRT_FLOAT32;
    return (prt_tensor){.type = type, .stored = type, .shape = shape};
}

prt_status prt_stack_finish(prt_call *call, prt_stack *stack, const prt_shape *rows, const prt_port *declared,
                            prt_tensor *stacked)
{
    prt_shape shape = *rows;
    size_t bytes;

    if (stack->row.type == PRT_UNDEFINED)
        *stack = (prt_stack){.row = declared_row(declared)};
    prt_shape_extend(&shape, &stack->row.shape, 0, stack->row.shape.rank);
    PRT_TRY(prt_shape_bytes(&shape, stack->row.type, &bytes, call->error));
    PRT_TRY(make_room(call, stack, prt_shape_count(rows)));
    *stacked = prt_tensor_wrap(stack->row.type, &shape, stack->row.data);
    return PRT_OK;
}

void prt_take_position(prt_tensor *view, size_t axis, int64_t position)
{
    PRT_ASSERT(axis < view->shape.rank);
    if (prt_tensor_count(view) > 0)
        view->data = (char *)view->data + position * view->strides[axis] * (int64_t)prt_type_size(view->type);
    for (view->shape.rank--; axis < view->shape.rank; axis++) {
        view->shape.dims[axis] = view->shape.dims[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
}

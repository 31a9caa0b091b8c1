/* A context's inputs: finding them by name, checking them against what the model declares, and taking them over. */
#include <inttypes.h>
#include <string.h>

#include "built_families.h"
#include "runtime/exec/context.h"

static const char *const kind_names[] = {"a tensor", "a sequence", "an empty optional"};

/* `axes` says which of the array's axes stands for each of the port's; NULL means the same. */
static bool matches_port(const prt_port *port, const prt_array *array, const size_t *axes)
{
    for (size_t axis = 0; axis < port->rank && port->rank == array->rank; axis++)
        if (port->dims[axis].length >= 0 && port->dims[axis].length != array->dims[axes ? axes[axis] : axis])
            return false;
    return port->rank == array->rank;
}

static prt_status refuse_shape(const prt_port *port, const prt_array *array, const prt_shape *shape, prt_error *error)
{
    prt_error_set(error, PRT_INVALID_INPUT, "it has shape %s, but the model wants [", prt_shape_text(shape).text);
    for (size_t axis = 0; axis < port->rank; axis++) {
        const prt_dimension *dimension = &port->dims[axis];

        if (dimension->length >= 0)
            prt_error_append(error, "%s%" PRId64, axis ? ", " : "", dimension->length);
        else
            prt_error_append(error, "%s%.40s", axis ? ", " : "", dimension->name ? dimension->name : "?");
    }
    prt_error_append(error, "]");
    if (port->rank == 4 && matches_port(port, array, (size_t[]){0, 3, 1, 2}))
        prt_error_append(error, "; the array looks channels-last (NHWC), so transpose it to NCHW");
    else if (port->rank == 4 && matches_port(port, array, (size_t[]){0, 2, 3, 1}))
        prt_error_append(error, "; the array looks channels-first (NCHW), so transpose it to NHWC");
    return PRT_INVALID_INPUT;
}

static prt_status wrap_tensor(const prt_port *port, const prt_array *array, bool checks_shape, prt_tensor *tensor,
                              prt_error *error)
{
    prt_shape shape = {.rank = array->rank};
    size_t bytes;

    if (array->kind != PRT_TENSOR || prt_type_size(array->type) == 0 || (array->rank > 0 && !array->dims))
        return prt_fail(error, PRT_INVALID_INPUT, "a tensor needs a type, and a length for each axis");
    if (port->type != PRT_UNDEFINED && port->type != array->type)
        return prt_fail(error, PRT_INVALID_INPUT, "it is %s, but the model wants %s", prt_type_name(array->type),
                        prt_type_name(port->type));
    for (size_t axis = 0; axis < PRT_MIN(array->rank, PRT_MAX_RANK); axis++)
        shape.dims[axis] = array->dims[axis];

    const prt_status status = prt_shape_bytes(&shape, array->type, &bytes, error);
    PRT_TRY(status == PRT_INVALID_MODEL ? PRT_INVALID_INPUT : status);

    /* A scalar may be given with the shape [1]. */
    if (checks_shape && port->rank == 0 && shape.rank == 1 && shape.dims[0] == 1)
        shape.rank = 0;
    else if (checks_shape && !matches_port(port, array, NULL))
        return refuse_shape(port, array, &shape, error);
    if (bytes > 0 && !array->data)
        return prt_fail(error, PRT_INVALID_INPUT, "its data is NULL");
    *tensor = prt_tensor_wrap(array->type, &shape, (void *)array->data);
    return PRT_OK;
}

/* A port without a declared type takes both tensors and sequences. */
static bool accepts_kind(const prt_port *port, prt_kind kind)
{
    if (kind == PRT_NONE)
        return port->is_optional;
    return kind == port->kind || port->type == PRT_UNDEFINED;
}

/* Files declare the shapes of a sequence's items loosely, so those are not checked. */
static prt_status wrap_value(prt_frame *frame, const prt_port *port, const prt_array *array, prt_tensor *value)
{
    prt_error *error = &frame->instance->error;

    if ((unsigned)array->kind > PRT_NONE || (array->kind == PRT_SEQUENCE && array->item_count > 0 && !array->items))
        return prt_fail(error, PRT_INVALID_INPUT, "it is neither a tensor, a sequence nor an empty optional");
    if (!accepts_kind(port, array->kind))
        return prt_fail(error, PRT_INVALID_INPUT, "it is %s, but the model wants %s", kind_names[array->kind],
                        kind_names[port->kind]);
    if (array->kind == PRT_TENSOR)
        return wrap_tensor(port, array, port->has_shape, value, error);

    const prt_type type = port->type != PRT_UNDEFINED ? port->type : array->type;
    *value = (prt_tensor){.kind = array->kind, .type = type, .stored = type};
    if (array->kind == PRT_NONE)
        return PRT_OK;
    prt_region_reset(&frame->scratch);
    value->item_count = array->item_count;
    value->items = prt_region_allocate(&frame->scratch, value->item_count, sizeof *value->items);
    if (!value->items)
        return prt_out_of_memory(error);
    for (size_t i = 0; i < value->item_count; i++)
        PRT_TRY(wrap_tensor(&(prt_port){.type = type}, &array->items[i], false, &value->items[i], error));
    return PRT_OK;
}

/* Each takes what the application gives for the input with that index. */
typedef prt_status input_setter(prt_frame *frame, size_t index, const void *given);

static prt_status copy_array(prt_frame *frame, size_t index, const void *given)
{
    const prt_array *array = given;
    prt_tensor value;

    if (PRT_BUILDS_STATE && frame->inputs[index].state) {
        if (array->kind != PRT_TENSOR)
            return prt_fail(&frame->instance->error, PRT_INVALID_INPUT, "a state must be a tensor");
        PRT_TRY(wrap_value(frame, &frame->graph->input_ports[index], array, &value));
        return prt_context_set_state(prt_context_of(frame), frame->inputs[index].state, &value);
    }

    /* An empty optional restores an input's default. */
    if (index >= frame->graph->input_count && array->kind == PRT_NONE) {
        frame->inputs[index].version.tensor = (prt_tensor){0};
        frame->inputs[index].is_set = false;
        return PRT_OK;
    }
    PRT_TRY(wrap_value(frame, &frame->graph->input_ports[index], array, &value));
    return prt_frame_copy_input(frame, index, &value);
}

typedef struct image {
    const void *pixels;
    size_t width, height, row_stride;
} image;

static prt_status copy_image(prt_frame *frame, size_t index, const void *given)
{
    const prt_port *port = &frame->graph->input_ports[index];
    const image *picture = given;
    prt_error *error = &frame->instance->error;
    prt_tensor value;

    if (port->type != PRT_UINT8 || port->rank != 4 || port->dims[3].length < 0)
        return prt_fail(error, PRT_INVALID_INPUT, "it takes no images: name it in prt_options_add_image_input");

    const int64_t dims[] = {1, (int64_t)picture->height, (int64_t)picture->width, port->dims[3].length};
    PRT_TRY(wrap_value(frame, port, &(prt_array){.type = PRT_UINT8, .rank = 4, .dims = dims, .data = picture->pixels},
                       &value));
    if (picture->row_stride < (size_t)(dims[2] * dims[3]) || picture->row_stride > INT32_MAX)
        return prt_fail(error, PRT_INVALID_INPUT, "a row stride of %zu bytes does not suit rows of %" PRId64,
                        picture->row_stride, dims[2] * dims[3]);
    value.strides[1] = (int64_t)picture->row_stride;
    return prt_frame_copy_input(frame, index, &value);
}

static prt_status borrow_array(prt_frame *frame, size_t index, const void *array)
{
    prt_tensor value;

    PRT_TRY(wrap_value(frame, &frame->graph->input_ports[index], array, &value));
    if (value.kind != PRT_TENSOR || value.type == PRT_STRING || !value.data ||
        (uintptr_t)value.data % PRT_MIN(prt_type_size(value.type), sizeof(double)) != 0)
        return prt_fail(&frame->instance->error, PRT_INVALID_INPUT, "only an aligned tensor of numbers can be bound");
    prt_frame_borrow_input(frame, index, &value);
    return PRT_OK;
}

static prt_status borrow_device_array(prt_frame *frame, size_t index, const void *array)
{
    prt_error *error = &frame->instance->error;
    prt_tensor value;
    size_t bytes = 0;

    PRT_TRY(wrap_value(frame, &frame->graph->input_ports[index], array, &value));
    if (value.kind != PRT_TENSOR || value.type == PRT_STRING || !value.data)
        return prt_fail(error, PRT_INVALID_INPUT, "only a tensor of numbers can be bound");
    PRT_TRY(prt_measure_device_buffer(prt_context_of(frame), value.data, &bytes, error));
    if (bytes < prt_tensor_bytes(&value) + PRT_SLACK)
        return prt_fail(error, PRT_INVALID_INPUT, "its buffer has %zu bytes, but needs %zu with the slack", bytes,
                        prt_tensor_bytes(&value) + PRT_SLACK);
    value.on_device = true;
    value.buffer = value.data;
    value.data = NULL;
    prt_frame_borrow_input(frame, index, &value);
    return PRT_OK;
}

/* A model may have hundreds of inputs with a default, so a failure lists only the others. */
prt_status prt_find_input(const prt_graph *graph, const char *name, size_t *index, prt_error *error)
{
    const prt_status status = prt_find_port("input", graph->input_ports, graph->input_count, name, index, error);

    if (status == PRT_OK || !name)
        return status;
    for (*index = graph->input_count; *index < graph->input_count + graph->default_count; ++*index)
        if (strcmp(graph->input_ports[*index].name, name) == 0)
            return PRT_OK;
    return status;
}

static prt_status set_input(prt_context *context, const char *name, input_setter *take, const void *given,
                            prt_error *error)
{
    if (!context || !given)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "setting an input needs a context and a value");

    const prt_graph *graph = context->frame->graph;
    size_t index;
    prt_status status = prt_find_input(graph, name, &index, &context->instance.error);
    if (status != PRT_OK)
        return prt_context_report(context, status, error);

    const prt_tensor *input = &context->frame->inputs[index].version.tensor;
    const bool was_on_device = input->on_device;
    if (context->frame->inputs[index].state && take != copy_array)
        status = prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT,
                          "it is tied, so only prt_context_set_input can give it a value");
    else
        status = take(context->frame, index, given);
    context->has_new_defaults |= index >= graph->input_count;
    if (input->on_device != was_on_device)
        prt_frame_unbind(context->frame, 0);
    if (status != PRT_OK)
        prt_error_prefix(&context->instance.error, "input \"%.200s\"", graph->input_ports[index].name);
    return prt_context_report(context, status, error);
}

prt_status prt_context_set_input(prt_context *context, const char *name, const prt_array *value, prt_error *error)
{
    return set_input(context, name, copy_array, value, error);
}

prt_status prt_context_bind_input(prt_context *context, const char *name, const prt_array *value, prt_error *error)
{
    return set_input(context, name, borrow_array, value, error);
}

prt_status prt_context_bind_device_input(prt_context *context, const char *name, const prt_array *value,
                                         prt_error *error)
{
    return set_input(context, name, borrow_device_array, value, error);
}

prt_status prt_context_set_image(prt_context *context, const char *name, const void *pixels, size_t width,
                                 size_t height, size_t row_stride, prt_error *error)
{
    const image picture = {.pixels = pixels, .width = width, .height = height, .row_stride = row_stride};

    return set_input(context, name, copy_image, &picture, error);
}

prt_status prt_context_check_inputs(prt_context *context)
{
    const prt_graph *graph = context->frame->graph;

    for (size_t i = 0; i < graph->input_count; i++) {
        if (context->frame->inputs[i].is_set)
            continue;
        if (!graph->input_ports[i].is_optional)
            return prt_fail(&context->instance.error, PRT_INVALID_INPUT, "input \"%s\" has not been set",
                            graph->input_ports[i].name);
        prt_frame_borrow_input(context->frame, i, &(prt_tensor){.kind = PRT_NONE, .type = graph->input_ports[i].type});
    }
    return PRT_OK;
}

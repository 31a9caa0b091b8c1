/* A state's buffers: their layout, their growth, and the next value that a run leaves in them. */
#include <inttypes.h>
#include <string.h>

#include "runtime/bind/state/state.h"

void prt_state_release(prt_instance *instance, prt_state *state)
{
    prt_page *pages[] = {&state->front, &state->back, &state->journal};

    for (size_t i = 0; i < PRT_COUNT(pages); i++)
        prt_page_release(instance->plan, state->whole.tensor.on_device, pages[i]);
    prt_release(&instance->plan->options.allocator, state->overwritten.starts);
    prt_release(&instance->plan->options.allocator, state);
}

static bool differs_only_in_length(const prt_state *state, const prt_shape *shape)
{
    prt_shape own = state->whole.tensor.shape;

    if (state->kind == PRT_STATE_GROWING)
        own.dims[state->axis] = shape->dims[state->axis];
    return prt_shape_equal(&own, shape);
}

bool prt_is_state_value(const prt_state *state, const prt_tensor *tensor)
{
    const prt_value_version *version = prt_version_of(tensor);

    return version && version->allocation == &state->allocation && version->offset == 0 &&
           differs_only_in_length(state, &tensor->shape) && prt_tensor_same_layout(tensor, &state->whole.tensor);
}

prt_status prt_state_check_shape(prt_instance *instance, const prt_state *state, const prt_shape *shape)
{
    const prt_port *port = state->port;
    bool suits = !port->has_shape || shape->rank == port->rank;

    for (size_t axis = 0; suits && port->has_shape && axis < port->rank; axis++)
        suits = port->dims[axis].length < 0 || port->dims[axis].length == shape->dims[axis];
    if (!suits)
        return prt_fail(&instance->error, PRT_INVALID_ARGUMENT,
                        "output \"%.200s\" has shape %s, which the input \"%.200s\" that it is tied to cannot take",
                        state->output_port->name, prt_shape_text(shape).text, port->name);
    if (state->kind == PRT_STATE_GROWING && instance->reserved_length > 0 &&
        (size_t)shape->dims[state->axis] > instance->reserved_length)
        return prt_fail(&instance->error, PRT_LIMIT_EXCEEDED,
                        "state \"%.200s\" would have the length %" PRId64 ", but only %zu is reserved", port->name,
                        shape->dims[state->axis], instance->reserved_length);
    return PRT_OK;
}

/* A capacity never shrinks, so the strides that a bound segment has seen always mean that much room. */
static size_t capacity_for(const prt_instance *instance, const prt_state *state, const prt_shape *shape)
{
    enum { MIN_CAPACITY = 64 };

    if (state->kind != PRT_STATE_GROWING)
        return 0;

    const size_t length = (size_t)shape->dims[state->axis];
    if (instance->reserved_length > 0)
        return PRT_MAX(state->capacity, instance->reserved_length);
    if (length <= state->capacity)
        return state->capacity;
    return PRT_MAX(PRT_MAX(length + length / 4, 2 * state->capacity), (size_t)MIN_CAPACITY);
}

static prt_shape at_capacity(const prt_state *state, prt_shape shape, size_t capacity)
{
    if (state->kind == PRT_STATE_GROWING)
        shape.dims[state->axis] = (int64_t)capacity;
    return shape;
}

bool prt_state_has_room(const prt_instance *instance, const prt_state *state, const prt_shape *shape)
{
    return state->front.memory && differs_only_in_length(state, shape) &&
           capacity_for(instance, state, shape) == state->capacity;
}

/* A value that nothing will read again gives up its buffer, so that a cache need not have two. */
static void give_up_front(prt_state *state)
{
    if (state->back.memory)
        return;
    state->back = state->front;
    state->front = (prt_page){0};
}

/* Makes `next` a tensor of this shape in the back buffer, without filling it. */
static prt_status lay_out_next(prt_instance *instance, prt_state *state, const prt_shape *shape)
{
    const prt_plan *plan = instance->plan;
    const size_t capacity = capacity_for(instance, state, shape);
    prt_tensor next = state->whole.tensor;
    size_t bytes;

    next.shape = at_capacity(state, *shape, capacity);
    PRT_TRY(prt_shape_bytes(&next.shape, next.stored, &bytes, &instance->error));
    PRT_TRY(prt_check_limit(&plan->options, PRT_LIMIT_TENSOR_BYTES, "a state takes", bytes, &instance->error));
    if (prt_tensor_count(&state->whole.tensor) == 0)
        give_up_front(state);
    PRT_TRY(prt_page_reserve(plan, next.on_device, &state->back, PRT_MAX(bytes, 1), &instance->error));
    prt_tensor_lay_out(&next, NULL);
    prt_set_address(&next, state->back.memory, 0);
    next.shape = *shape;
    state->next = next;
    state->next_capacity = capacity;
    return PRT_OK;
}

prt_status prt_state_copy_rows(prt_instance *instance, const prt_state *state, const prt_row_copy *rows,
                               prt_error *error)
{
    if (rows->count == 0 || rows->bytes == 0)
        return PRT_OK;
    if (state->whole.tensor.on_device)
        return prt_instance_device(instance)->copy_rows(prt_device_session(instance), rows, error);
    for (size_t row = 0; row < rows->count; row++)
        memcpy((char *)rows->target.memory + rows->target.offset + row * rows->target.pitch,
               (const char *)rows->source.memory + rows->source.offset + row * rows->source.pitch, rows->bytes);
    return PRT_OK;
}

/* Copies a row-major tensor, which has room for `capacity` along a growing axis, into `next`. */
static prt_status fill_next(prt_instance *instance, prt_state *state, const prt_tensor *source, size_t capacity)
{
    const prt_shape *shape = &source->shape;
    const size_t size = prt_type_size(source->stored);
    prt_row_copy rows = {.source = prt_rows_of(source, 0), .target = prt_rows_of(&state->next, 0), .count = 1};

    rows.bytes = rows.source.pitch = rows.target.pitch = prt_tensor_bytes(source);
    if (state->kind == PRT_STATE_GROWING) {
        const size_t inner = prt_shape_product(shape, state->axis + 1, shape->rank) * size;

        rows.count = prt_shape_product(shape, 0, state->axis);
        rows.bytes = (size_t)shape->dims[state->axis] * inner;
        rows.source.pitch = capacity * inner;
        rows.target.pitch = state->next_capacity * inner;
    }
    return prt_state_copy_rows(instance, state, &rows, &instance->error);
}

static void swap_buffers(prt_state *state)
{
    const prt_page front = state->front;

    state->front = state->back;
    state->back = front;
    state->whole.tensor = state->next;
    state->capacity = state->next_capacity;
}

/* The old buffer is kept as the back one, since an earlier segment of this run may have made a view of it. */
prt_status prt_state_make_room(prt_instance *instance, prt_state *state, const prt_shape *shape)
{
    const prt_tensor value = state->whole.tensor;

    PRT_ASSERT(state->kind == PRT_STATE_GROWING && state->outcome == PRT_STATE_UNTOUCHED);
    PRT_ASSERT(prt_tensor_count(&value) == 0 || differs_only_in_length(state, shape));
    PRT_TRY(lay_out_next(instance, state, shape));
    PRT_TRY(fill_next(instance, state, &value, state->capacity));
    state->next.shape.dims[state->axis] = value.shape.dims[state->axis];
    swap_buffers(state);
    return PRT_OK;
}

prt_status prt_state_stage(prt_instance *instance, prt_state *state, const prt_tensor *next)
{
    PRT_TRY(prt_state_check_shape(instance, state, &next->shape));
    PRT_ASSERT(prt_tensor_count(next) == 0 ||
               (prt_tensor_is_contiguous(next) && next->on_device == state->whole.tensor.on_device &&
                next->stored == state->whole.tensor.stored));
    PRT_TRY(lay_out_next(instance, state, &next->shape));
    PRT_TRY(fill_next(instance, state, next, (size_t)next->shape.dims[state->axis]));
    state->outcome = PRT_STATE_REPLACED;
    return PRT_OK;
}

void prt_state_commit(prt_state *state)
{
    if (state->outcome == PRT_STATE_REPLACED)
        swap_buffers(state);
    else if (state->outcome == PRT_STATE_UPDATED)
        state->whole.tensor.shape = state->next.shape;
    state->is_blank &= state->outcome == PRT_STATE_UNTOUCHED;
    state->outcome = PRT_STATE_UNTOUCHED;
    state->overwritten.item_count = 0;
}

static prt_status stage_through_device(prt_instance *instance, prt_state *state, prt_tensor value)
{
    const size_t bytes = prt_tensor_bytes(&value);
    prt_page page = {0};
    prt_status status = prt_page_reserve(instance->plan, true, &page, bytes, &instance->error);

    if (status == PRT_OK)
        status = prt_instance_device(instance)->upload(prt_device_session(instance), value.data, page.memory, 0, bytes,
                                                       &instance->error);
    value.on_device = true;
    prt_set_address(&value, page.memory, 0);
    if (status == PRT_OK)
        status = prt_state_stage(instance, state, &value);
    prt_page_release(instance->plan, true, &page);
    return status;
}

static prt_status stage_from_host(prt_instance *instance, prt_state *state, const prt_tensor *value,
                                  prt_region *scratch)
{
    prt_tensor stored = prt_tensor_wrap(value->type, &value->shape, NULL);

    if (!state->whole.tensor.on_device && state->kind != PRT_STATE_GROWING) {
        PRT_TRY(lay_out_next(instance, state, &value->shape));
        PRT_TRY(prt_tensor_convert(value, &state->next, scratch, &instance->error));
        state->outcome = PRT_STATE_REPLACED;
        return PRT_OK;
    }
    if (prt_tensor_count(value) == 0)
        return prt_state_stage(instance, state, &stored);
    stored.stored = state->whole.tensor.stored;
    stored.data = prt_region_buffer(scratch, prt_tensor_bytes(&stored));
    if (!stored.data)
        return prt_out_of_memory(&instance->error);
    PRT_TRY(prt_tensor_convert(value, &stored, scratch, &instance->error));
    return state->whole.tensor.on_device ? stage_through_device(instance, state, stored)
                                         : prt_state_stage(instance, state, &stored);
}

prt_status prt_state_assign(prt_instance *instance, prt_state *state, const prt_tensor *value)
{
    prt_region scratch = {.allocator = &instance->plan->options.allocator};

    if (state->is_blank)
        give_up_front(state);

    const prt_status status = stage_from_host(instance, state, value, &scratch);
    prt_region_release(&scratch);
    prt_state_commit(state);
    return status;
}

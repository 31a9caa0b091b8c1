/* What happens to the states before and after each run. */
#include <string.h>

#include "runtime/bind/state/in_place.h"
#include "runtime/exec/state/states.h"

/* The length that another input gives to a declared axis of the same name. Without one, a state's first axis is taken
 * to be the batch. -1 if there is none. */
static int64_t length_from_inputs(const prt_frame *frame, const prt_dimension *wanted, bool is_first)
{
    int64_t batch = -1;

    for (size_t i = 0; i < frame->graph->input_count; i++) {
        const prt_port *port = &frame->graph->input_ports[i];
        const prt_tensor *given = &frame->inputs[i].version.tensor;

        if (frame->inputs[i].state || !frame->inputs[i].is_set || !port->has_shape || given->kind != PRT_TENSOR)
            continue;
        for (size_t axis = 0; axis < port->rank && wanted->name; axis++)
            if (port->dims[axis].name && strcmp(port->dims[axis].name, wanted->name) == 0)
                return given->shape.dims[axis];
        if (is_first && batch < 0 && port->rank > 1 && port->dims[0].length < 0)
            batch = given->shape.dims[0];
    }
    return batch;
}

static prt_status find_blank_length(prt_frame *frame, const prt_state *state, size_t axis, int64_t *length)
{
    const prt_dimension *declared = &state->port->dims[axis];
    const prt_shape *earlier = &state->whole.tensor.shape;

    *length = declared->length;
    if (*length >= 0)
        return PRT_OK;
    *length = 0;
    if ((state->kind == PRT_STATE_GROWING && axis == state->axis) || (state->kind == PRT_STATE_HELD && axis > 0))
        return PRT_OK;
    *length = (int64_t)state->window;
    if (state->window > 0 && axis == state->axis)
        return PRT_OK;
    *length = length_from_inputs(frame, declared, axis == 0);
    if (*length >= 0)
        return PRT_OK;
    if (state->kind != PRT_STATE_FIXED || axis != state->axis) {
        /* An empty cache takes its other lengths from the first rows that it gets, and keeps them after a reset. */
        *length = state->kind == PRT_STATE_GROWING && earlier->rank > 0 ? earlier->dims[axis] : 1;
        return PRT_OK;
    }
    *length = (int64_t)frame->instance->reserved_length;
    if (*length > 0)
        return PRT_OK;
    return prt_fail(&frame->instance->error, PRT_INVALID_INPUT,
                    "state \"%.200s\" is a cache whose size the model leaves open: reserve a length, or set it",
                    state->port->name);
}

/* An empty cache that has the right shape keeps its buffer, and so the strides that its steps are bound to. */
static prt_status fill_with_zeros(prt_frame *frame, prt_state *state)
{
    prt_instance *instance = frame->instance;
    prt_shape shape = {.rank = state->port->rank};
    size_t bytes;

    if (!state->port->has_shape)
        return prt_fail(&instance->error, PRT_INVALID_INPUT,
                        "state \"%.200s\" needs a first value, because the model declares no shape for it",
                        state->port->name);
    for (size_t axis = 0; axis < shape.rank; axis++)
        PRT_TRY(find_blank_length(frame, state, axis, &shape.dims[axis]));
    PRT_TRY(prt_shape_bytes(&shape, state->port->type, &bytes, &instance->error));
    PRT_TRY(
        prt_check_limit(&instance->plan->options, PRT_LIMIT_TENSOR_BYTES, "a state takes", bytes, &instance->error));
    if (bytes == 0 && state->kind == PRT_STATE_GROWING && prt_state_has_room(instance, state, &shape)) {
        state->whole.tensor.shape = shape;
        return PRT_OK;
    }

    /* All strides are 0. */
    uint64_t zero[2] = {0};
    const prt_tensor zeros = {
        .type = state->port->type, .stored = state->whole.tensor.stored, .shape = shape, .data = zero};
    return prt_state_assign(instance, state, &zeros);
}

static prt_status begin_state(prt_frame *frame, size_t input)
{
    const prt_graph *file = &frame->instance->plan->model->graph;
    const prt_tensor *given = input >= file->input_count ? file->values[file->inputs[input]].constant : NULL;
    prt_state *state = frame->inputs[input].state;

    frame->inputs[input].is_set = false;
    state->is_blank |= !state->front.memory; /* an empty one may have given up its buffer to a run that failed */
    if (state->is_blank) {
        if (!given && !state->output_port)
            return PRT_OK; /* like any input that has not been set */
        PRT_TRY(given ? prt_state_assign(frame->instance, state, given) : fill_with_zeros(frame, state));
        state->is_blank = true; /* until a run succeeds, its shape may follow other inputs */
    }
    prt_frame_show_state(frame, input);
    return PRT_OK;
}

prt_status prt_begin_states(prt_context *context)
{
    for (size_t i = 0; i < prt_frame_input_count(context->frame); i++)
        if (context->frame->inputs[i].state)
            PRT_TRY(begin_state(context->frame, i));
    return PRT_OK;
}

/* The node that first meets the two can only say that some shapes differ. */
prt_status prt_explain_by_states(prt_context *context, prt_status status)
{
    for (const prt_state *state = context->instance.states; state && status == PRT_INVALID_MODEL;
         state = state->earlier) {
        const prt_shape *shape = &state->whole.tensor.shape;

        for (size_t axis = 0; !state->is_blank && state->port->has_shape && axis < shape->rank; axis++) {
            const prt_dimension *declared = &state->port->dims[axis];
            const int64_t given = length_from_inputs(context->frame, declared, false);

            if (given >= 0 && given != shape->dims[axis])
                return prt_fail(
                    &context->instance.error, PRT_INVALID_INPUT,
                    "the inputs give \"%.80s\" the length %lld, but state \"%.200s\" has shape %s; reset the "
                    "context, or set the state",
                    declared->name, (long long)given, state->port->name, prt_shape_text(shape).text);
        }
    }
    return status;
}

void prt_end_states(prt_context *context, bool has_succeeded)
{
    for (prt_state *state = context->instance.states; state; state = state->earlier) {
        if (has_succeeded) {
            prt_state_commit(state);
            continue;
        }
        state->outcome = PRT_STATE_UNTOUCHED;
        prt_state_undo_scatter(&context->instance, state);
    }
}

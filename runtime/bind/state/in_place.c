/* Binding the steps that update a state where it lies, and the outputs that are tied to one. */
#include "runtime/bind/state/in_place.h"

#include <string.h>

void prt_frame_show_state(prt_frame *frame, size_t input)
{
    prt_state *state = frame->inputs[input].state;

    prt_frame_borrow_input(frame, input, &state->whole.tensor);
    frame->inputs[input].version.allocation = &state->allocation;
}

/* The state that the graph updates in that output, if the types and shapes allow it. */
static prt_state *updated_state(const prt_binder *binder, const prt_call *call, size_t output)
{
    prt_state *state = output < PRT_MAX_UPDATED_OUTPUTS ? binder->frame->nodes[call->node->id].updated[output] : NULL;

    if (!state || !call->outputs[output] || binder->placement.backend == PRT_BACKEND_REF)
        return NULL;

    const prt_tensor *value = &state->whole.tensor, *next = call->outputs[output];
    const prt_update update = call->node->op->describe_update(call->node, output);
    const int64_t axis = update.axis < 0 ? update.axis + (int64_t)next->shape.rank : update.axis;
    const bool is_widened = next->type == PRT_FLOAT32 && value->type == PRT_FLOAT16;

    if ((next->type != value->type && !is_widened) || next->shape.rank != value->shape.rank ||
        axis != (int64_t)state->axis)
        return NULL;
    if (state->kind == PRT_STATE_GROWING)
        return update.kind == PRT_UPDATE_SCATTERS ? NULL : state;
    return state->kind == PRT_STATE_FIXED && prt_shape_equal(&next->shape, &value->shape) ? state : NULL;
}

static prt_status make_room(prt_binder *binder, const prt_call *call, size_t output, bool *has_moved)
{
    prt_frame *frame = binder->frame;
    prt_state *state = updated_state(binder, call, output);

    if (!state || state->kind != PRT_STATE_GROWING)
        return PRT_OK;

    const prt_shape *shape = &call->outputs[output]->shape;
    PRT_TRY(prt_state_check_shape(frame->instance, state, shape));
    state->bound_length = (size_t)shape->dims[state->axis];
    state->has_padding = state->bound_length == prt_state_length(state);
    if (prt_state_has_room(frame->instance, state, shape))
        return PRT_OK;
    PRT_TRY(prt_state_make_room(frame->instance, state, shape));
    for (size_t input = 0; input < prt_frame_input_count(frame); input++)
        if (frame->inputs[input].state == state)
            prt_frame_show_state(frame, input);
    *has_moved = true;
    return PRT_OK;
}

prt_status prt_make_room_in_states(prt_binder *binder, bool *has_moved)
{
    for (const prt_inferred_call *inferred = binder->first_call; inferred; inferred = inferred->next) {
        const prt_call *call = &inferred->bound.step.call;

        binder->placement = binder->frame->graph->cache->nodes[call->node->id].placement;
        for (size_t output = 0; output < call->output_count; output++)
            PRT_TRY(make_room(binder, call, output, has_moved));
    }
    return PRT_OK;
}

/* Whether a later node needs the rows that this one may overwrite. Around a branch, that is not known. */
static bool is_read_later(const prt_frame *frame, const prt_state *state, size_t id)
{
    for (const prt_frame *outer = frame->parent; outer; outer = outer->parent)
        if (outer->graph->node_count > 1)
            return true;
    for (prt_value_id value = 0; value < frame->graph->value_count; value++) {
        const prt_tensor *tensor = frame->values[value] ? prt_original_version(frame, value) : NULL;

        if (prt_state_of(tensor) == state && frame->graph->cache->values[value].last_use > id)
            return true;
    }
    return false;
}

prt_state *prt_state_to_update(const prt_binder *binder, const prt_call *call, size_t output)
{
    prt_state *state = updated_state(binder, call, output);

    if (!state || !prt_state_has_room(binder->frame->instance, state, &call->outputs[output]->shape))
        return NULL;

    const prt_update update = call->node->op->describe_update(call->node, output);
    const prt_tensor *past = prt_original_version(binder->frame, call->node->inputs[update.input]);

    if (prt_tensor_count(past) == 0)
        return prt_tensor_count(&state->whole.tensor) == 0 ? state : NULL;
    if (update.kind != PRT_UPDATE_APPENDS && is_read_later(binder->frame, state, call->node->id))
        return NULL;
    return prt_is_state_value(state, past) ? state : NULL;
}

void prt_put_in_state(prt_bound_step *bound, size_t output, prt_state *state)
{
    prt_value_version *version = (prt_value_version *)bound->step.call.outputs[output];
    const prt_tensor *value = &state->whole.tensor;

    memcpy(version->tensor.strides, value->strides, sizeof value->strides);
    version->tensor.stored = value->stored;
    version->tensor.on_device = value->on_device;
    version->allocation = &state->allocation;
    version->is_borrowed = true;
    bound->outputs_in_state |= PRT_INPUT(output);
}

static prt_state *state_for_step(const prt_binder *binder, const prt_step *step, size_t output)
{
    prt_state *state = prt_state_to_update(binder, &step->call, output);

    return state && state->whole.tensor.on_device == (step->backend->memory != NULL) ? state : NULL;
}

prt_status prt_offer_updates(prt_binder *binder, prt_bound_step *bound)
{
    prt_call *call = &bound->step.call;
    bool *is_in_place = NULL;

    /* Another backend may have claimed the step before, and failed. */
    for (size_t output = 0; output < call->output_count; output++)
        if (call->outputs[output])
            ((prt_value_version *)call->outputs[output])->is_borrowed = false;
    bound->outputs_in_state = 0;
    bound->is_aliased = false;
    for (size_t output = 0; output < call->output_count; output++) {
        if (!state_for_step(binder, &bound->step, output))
            continue;
        if (!is_in_place)
            is_in_place = prt_segment_allocate(binder, call->input_count, sizeof *is_in_place);
        if (!is_in_place)
            return prt_out_of_memory(binder->error);
        is_in_place[call->node->op->describe_update(call->node, output).input] = true;
    }
    call->is_in_place = is_in_place;
    return PRT_OK;
}

void prt_settle_updates(const prt_binder *binder, prt_bound_step *bound, const prt_claim *claim)
{
    prt_call *call = &bound->step.call;

    /* A branch reads a state where it lies. */
    for (size_t i = call->input_count; i < call->input_count + call->node->extra_count; i++) {
        const prt_state *state = prt_state_of_input(binder->frame, call->node->inputs[i]);

        if (state && (call->node->op->flags & PRT_BRANCHES)) {
            call->inputs[i] = prt_original_version(binder->frame, call->node->inputs[i]);
            claim->inputs[i].layout = PRT_LAYOUT_UNREAD;
        }
    }
    if (!claim->updates_in_place)
        call->is_in_place = NULL;
    for (size_t output = 0; call->is_in_place && output < call->output_count; output++) {
        prt_state *state = state_for_step(binder, &bound->step, output);

        if (!state)
            continue;
        claim->inputs[call->node->op->describe_update(call->node, output).input].layout = PRT_LAYOUT_UNREAD;
        prt_put_in_state(bound, output, state);
    }
}

bool prt_is_cast_of_state(const prt_call *call)
{
    const prt_type_set types = PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16);

    return call->node->op->family == PRT_FAMILY_CAST && prt_state_of(call->inputs[0]) &&
           call->inputs[0]->stored == PRT_FLOAT16 && prt_type_in(call->outputs[0]->type, types);
}

prt_status prt_bind_state_output(prt_binder *binder, size_t output)
{
    prt_frame *frame = binder->frame;
    const prt_value_id id = frame->graph->outputs[output];
    const prt_state *state = frame->outputs[output].state;
    const prt_tensor *kept = &state->whole.tensor, *value = prt_original_version(frame, id);

    PRT_TRY(prt_add_shape_guard(binder, value, false));
    if (value->kind != PRT_TENSOR || value->type != kept->type)
        return prt_fail(binder->error, PRT_INVALID_ARGUMENT,
                        "output \"%.200s\" is no tensor of %s, as the input \"%.200s\" that it is tied to is",
                        state->output_port->name, prt_type_name(kept->type), state->port->name);
    frame->outputs[output].is_in_state = prt_is_state_value(state, value);
    if (!frame->outputs[output].is_in_state && prt_tensor_count(value) > 0)
        PRT_TRY(prt_convert(binder, id, &(prt_layout_request){.stored = kept->stored}, kept->on_device, &value));
    frame->outputs[output].source = prt_version_of(value);
    frame->outputs[output].tensor = value;
    return PRT_OK;
}

prt_status prt_stage_state_output(prt_frame *frame, size_t output)
{
    prt_state *state = frame->outputs[output].state;
    const prt_tensor *next = frame->outputs[output].tensor;

    if (!frame->outputs[output].is_in_state)
        return state->is_cache && prt_tensor_count(next) == 0 ? PRT_OK : prt_state_stage(frame->instance, state, next);
    PRT_TRY(prt_state_check_shape(frame->instance, state, &next->shape));
    state->next.shape = next->shape;
    state->outcome = PRT_STATE_UPDATED;
    return PRT_OK;
}

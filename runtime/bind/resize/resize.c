/* The passes over a resizable segment's records, at the horizon and at the length that a run has. */
#include "runtime/bind/resize/resize.h"

#include <string.h>

#include "runtime/bind/state/state.h"

/* ---- Passes ---- */

static bool reads_varying_value(const prt_call *call)
{
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++)
        if (prt_variation_of(call->inputs[i]))
            return true;
    return false;
}

static void begin_pass(prt_frame *frame, prt_segment *segment)
{
    prt_region_reset(&segment->resize_memory);
    frame->environment.bind_memory = &segment->resize_memory;
    frame->environment.run_memory = NULL;
}

/* Redoes every record that reads a value which varies, and finds the leaders among them. */
static bool survey(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment, .is_surveying = true};
    prt_record **end = &segment->volatile_records;

    begin_pass(frame, segment);
    for (prt_record *record = segment->records; record; record = record->next) {
        if (!reads_varying_value(record->call))
            continue;
        prt_region_reset(&frame->scratch);
        if (!prt_redo_record(&resizer, record))
            return false;
        *end = record;
        end = &record->next_volatile;
    }
    *end = NULL;
    prt_group_inputs(frame);
    prt_group_records(frame, segment);
    segment->surveyed_variations = ++frame->variation_count;
    for (size_t i = 0; frame->segments[i] != segment; i++)
        frame->segments[i]->surveyed_variations = frame->variation_count;
    return true;
}

static bool redo_leaders(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment};

    if (segment->surveyed_variations != frame->variation_count || !prt_inputs_stay_grouped(frame))
        return survey(frame, segment);
    begin_pass(frame, segment);
    for (const prt_record *record = segment->volatile_records; record; record = record->next_volatile) {
        prt_region_reset(&frame->scratch);
        if (!(record->leader ? prt_follow_leader(&resizer, record) : prt_redo_record(&resizer, record)))
            return resizer.has_surprise && survey(frame, segment);
    }
    return true;
}

/* ---- A run's length ---- */

/* Only what has varied at the horizon may have a new shape. Anything else, such as another number of new tokens, would
 * make nearly every record volatile. The elements of a shape input are free to change. */
static bool follow_guard(prt_resizer *resizer, prt_shape_guard *guard)
{
    const prt_tensor *now = guard->tensor;
    prt_value_version *version = prt_version_of(now);

    if (prt_guard_holds(guard))
        return true;
    if (now->kind != PRT_TENSOR || guard->seen.kind != PRT_TENSOR || now->type != guard->seen.type ||
        now->type == PRT_STRING || now->stored != guard->seen.stored || now->on_device != guard->seen.on_device ||
        now->shape.rank != guard->seen.shape.rank)
        return false;
    if (guard->elements) {
        if (!prt_shape_equal(&now->shape, &guard->seen.shape) || !prt_note_change(resizer, version))
            return false;
        memcpy(guard->elements, now->data, prt_tensor_bytes(now));
    }
    guard->seen = *now;
    return version->variation != NULL;
}

/* The application's buffer is checked for an output when that is bound. */
static bool has_varying_bound_output(const prt_frame *frame, const prt_segment *segment)
{
    for (size_t i = 0; i < frame->graph->output_count && segment->is_last; i++)
        if (frame->outputs[i].sparse && prt_variation_of(frame->outputs[i].tensor))
            return true;
    return false;
}

bool prt_resize_segment(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment, .is_surveying = true};

    for (prt_shape_guard *guard = segment->guards; guard; guard = guard->next)
        if (!follow_guard(&resizer, guard))
            return false;
    return redo_leaders(frame, segment) && !has_varying_bound_output(frame, segment);
}

/* ---- The horizon ---- */

static const prt_state *growing_state(const prt_frame *frame, size_t input)
{
    const prt_state *state = prt_state_of(&frame->inputs[input].version.tensor);

    return state && state->kind == PRT_STATE_GROWING ? state : NULL;
}

/* The first cache that has begun to grow stands for all. */
static const prt_state *leading_cache(const prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        if (growing_state(frame, i) && prt_state_length(growing_state(frame, i)) > 0)
            return growing_state(frame, i);
    return NULL;
}

bool prt_expects_growth(prt_frame *frame, size_t index)
{
    if (index > 0)
        return frame->segments[index - 1]->is_resizable;
    if (frame->binds_until_survey > 0) {
        frame->binds_until_survey--;
        return false;
    }
    return leading_cache(frame) != NULL;
}

/* A body does not declare what it captures. */
static bool is_open_axis(const prt_frame *frame, size_t input, size_t axis)
{
    const prt_frame_input *given = &frame->inputs[input];
    const prt_port *port = frame->parent ? NULL : &frame->graph->input_ports[input];

    if (!given->is_set || given->version.tensor.kind != PRT_TENSOR || prt_state_of(&given->version.tensor))
        return false;
    return !port || !port->has_shape || port->dims[axis].length < 0;
}

static bool has_open_axis_of(const prt_frame *frame, int64_t length)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        for (size_t axis = 0; axis < frame->inputs[i].version.tensor.shape.rank; axis++)
            if (frame->inputs[i].version.tensor.shape.dims[axis] == length && is_open_axis(frame, i, axis))
                return true;
    return false;
}

/* The axes, as bits, that will grow with the caches. In an input that is no state, such as a mask, they are taken to
 * be those that span the past and the new tokens. A wrong guess costs only time. */
static uint32_t growing_axes(const prt_frame *frame, size_t input, int64_t past)
{
    const prt_shape *shape = &frame->inputs[input].version.tensor.shape;
    const prt_state *state = growing_state(frame, input);
    uint32_t axes = 0;

    if (state)
        return prt_state_length(state) > 0 ? 1U << state->axis : 0;
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (is_open_axis(frame, input, axis) && shape->dims[axis] > past &&
            has_open_axis_of(frame, shape->dims[axis] - past))
            axes |= 1U << axis;
    return axes;
}

/* Their elements are not read while they have other shapes than their own. */
static void stretch_inputs(prt_frame *frame, int64_t distance)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        prt_tensor *tensor = &frame->inputs[i].version.tensor;

        for (size_t axis = 0; axis < tensor->shape.rank; axis++)
            tensor->shape.dims[axis] += frame->inputs[i].growing_axes >> axis & 1 ? distance : 0;
        if (frame->inputs[i].growing_axes && !prt_state_of(tensor))
            prt_tensor_lay_out(tensor, NULL);
    }
}

static bool is_read_by_shape_rule(const prt_frame *frame, size_t index, const prt_tensor *input)
{
    for (size_t i = 0; i <= index; i++)
        for (const prt_shape_guard *guard = frame->segments[i]->guards; guard; guard = guard->next)
            if (guard->tensor == input && guard->elements)
                return true;
    return false;
}

static bool mark_growing_inputs(prt_frame *frame, size_t index, int64_t past, int64_t distance)
{
    prt_resizer resizer = {.frame = frame, .is_surveying = true};

    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        prt_frame_input *input = &frame->inputs[i];
        prt_shape far = input->version.tensor.shape;
        size_t bytes;

        input->growing_axes = growing_axes(frame, i, past);
        if (input->growing_axes == 0)
            continue;
        for (size_t axis = 0; axis < far.rank; axis++)
            far.dims[axis] += input->growing_axes >> axis & 1 ? distance : 0;
        if (prt_shape_bytes(&far, input->version.tensor.type, &bytes, NULL) != PRT_OK ||
            is_read_by_shape_rule(frame, index, &input->version.tensor) || !prt_note_change(&resizer, &input->version))
            return false;

        /* The application will copy in longer and longer masks. */
        if (input->is_copy && !prt_region_make_room(&input->memory, bytes))
            return false;
    }
    return true;
}

/* How much longer the caches can be before a run like this one fills them. */
static int64_t distance_to_horizon(const prt_frame *frame, const prt_state *cache, unsigned reach)
{
    const size_t past = prt_state_length(cache), reserved = frame->instance->reserved_length;
    const size_t total = PRT_MAX(cache->bound_length, past + 1), limit = reserved > 0 ? reserved : cache->capacity;

    return limit > total ? (int64_t)((limit - total) >> 3 * reach) : 0;
}

bool prt_survey_horizon(prt_frame *frame, size_t index, unsigned reach, bool *has_spoilt_earlier)
{
    const prt_state *cache = leading_cache(frame);
    const int64_t distance = PRT_MAX(distance_to_horizon(frame, cache, reach), 1);
    bool succeeds = true;

    if (!mark_growing_inputs(frame, index, (int64_t)prt_state_length(cache), distance))
        return false;
    stretch_inputs(frame, distance);
    frame->is_at_horizon = true;
    for (size_t i = 0; i <= index && succeeds; i++)
        succeeds = i < index ? redo_leaders(frame, frame->segments[i]) : survey(frame, frame->segments[i]);
    frame->is_at_horizon = false;
    stretch_inputs(frame, -distance);
    for (size_t i = 0; i < index; i++)
        *has_spoilt_earlier |= !survey(frame, frame->segments[i]);
    return succeeds && !*has_spoilt_earlier && redo_leaders(frame, frame->segments[index]);
}

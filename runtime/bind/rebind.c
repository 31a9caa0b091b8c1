/* Keeping a frame's segments bound: checking their shape guards, dropping those that no longer fit, and laying out a
 * newly bound one. */
#include <string.h>

#include "runtime/bind/resize/resize.h"
#include "runtime/bind/state/state.h"

void prt_frame_unbind(prt_frame *frame, size_t first)
{
    /* With cold caches, this is far quicker than rolling the versions back one by one. */
    if (first == 0)
        prt_frame_forget_versions(frame);
    while (frame->bound_count > first) {
        prt_segment *segment = frame->segments[--frame->bound_count];

        prt_segment_roll_back(frame, segment, &(prt_segment_contents){0});
        prt_region_reset(&segment->memory);
        segment->guards = NULL;
        segment->leases = NULL;
        segment->records = NULL;
        segment->visited_capacity = 0;
        segment->is_last = segment->has_addresses = false;
        segment->is_resizable = segment->is_laid_out = segment->is_stale = false;
        for (size_t i = 0; i < frame->graph->output_count; i++)
            frame->outputs[i].writer = NULL;
    }
}

void prt_frame_unbind_all(prt_frame *frame)
{
    prt_frame_unbind(frame, 0);
    prt_frame_visit_bodies(frame, prt_frame_unbind_all);
}

bool prt_guard_holds(const prt_shape_guard *guard)
{
    const prt_tensor *now = guard->tensor, *seen = &guard->seen;

    if (now->kind != seen->kind || now->type != seen->type || now->item_count != seen->item_count ||
        !prt_shape_equal(&now->shape, &seen->shape))
        return false;
    if (prt_state_of(now) && !prt_tensor_same_layout(now, seen))
        return false;
    if (!guard->elements)
        return true;

    /* The elements of strings are only pointers, which say nothing about the text. */
    return now->type != PRT_STRING && memcmp(now->data, guard->elements, prt_tensor_bytes(now)) == 0;
}

static bool is_still_bound(const prt_segment *segment)
{
    for (const prt_shape_guard *guard = segment->guards; guard; guard = guard->next)
        if (!prt_guard_holds(guard))
            return false;
    return !segment->is_stale;
}

static prt_status add_segment(prt_frame *frame)
{
    const prt_plan *plan = frame->instance->plan;
    prt_segment *segment = prt_region_allocate(&frame->memory, 1, sizeof *segment);

    if (!segment || !prt_reserve(&plan->options.allocator, &frame->segments, &frame->segment_capacity,
                                 frame->segment_count + 1, sizeof *frame->segments))
        return prt_out_of_memory(&frame->instance->error);
    segment->memory.allocator = segment->resize_memory.allocator = &plan->options.allocator;
    segment->host = (prt_arena){.plan = plan};
    segment->device = (prt_arena){.plan = plan, .on_device = true};
    segment->uploads = (prt_arena){.plan = plan, .on_device = true, .holds_contents = true};
    frame->segments[frame->segment_count++] = segment;
    return PRT_OK;
}

static prt_status upload_contents(prt_instance *instance, const prt_allocation *allocation)
{
    if (!allocation->contents)
        return PRT_OK;
    return prt_instance_device(instance)->upload(prt_device_session(instance), allocation->contents,
                                                 allocation->tensor->buffer, allocation->offset,
                                                 prt_tensor_bytes(allocation->tensor), &instance->error);
}

/* The values that were computed at bind, and that device steps read. */
static prt_status upload_known_values(prt_instance *instance, const prt_segment *segment)
{
    for (const prt_allocation *allocation = segment->contents.allocations; allocation; allocation = allocation->earlier)
        PRT_TRY(upload_contents(instance, allocation));
    return PRT_OK;
}

/* Those that a resize has changed. */
static prt_status upload_varying_values(prt_instance *instance, const prt_segment *segment)
{
    for (const prt_record *record = segment->visited; record < segment->visited + segment->visited_count; record++) {
        const prt_value_version *version = record->first_output;

        if (record->kind == PRT_RECORD_CONVERTED && version->allocation)
            PRT_TRY(upload_contents(instance, version->allocation));
    }
    return PRT_OK;
}

static prt_status lay_out(prt_frame *frame, prt_segment *segment)
{
    prt_instance *instance = frame->instance;
    prt_allocation *allocations = segment->contents.allocations;

    segment->is_laid_out = true;
    for (prt_allocation *allocation = allocations; allocation && prt_is_resizable(segment);
         allocation = allocation->earlier)
        allocation->room = prt_allocation_bytes(allocation);
    PRT_TRY(prt_add_leases(frame, segment));
    prt_region_reset(&frame->scratch);
    PRT_TRY(prt_arena_lay_out(&segment->host, allocations, &frame->scratch, &instance->error));
    if (instance->is_measuring || !instance->plan->device)
        return PRT_OK;
    PRT_TRY(prt_arena_lay_out(&segment->device, allocations, &frame->scratch, &instance->error));
    PRT_TRY(prt_arena_lay_out(&segment->uploads, allocations, &frame->scratch, &instance->error));
    PRT_TRY(prt_arena_commit(&segment->uploads, allocations, &instance->error));
    return upload_known_values(instance, segment);
}

/* A state that has had to move has new strides, which only a fresh binding can take into account. */
static prt_status bind_afresh(prt_frame *frame, size_t index, bool is_resizable)
{
    prt_segment *segment = frame->segments[index];
    bool has_moved_state = true;

    while (has_moved_state) {
        has_moved_state = false;
        prt_frame_unbind(frame, index);
        frame->bound_count++;
        segment->is_resizable = is_resizable;
        PRT_TRY(prt_bind_segment(frame, segment, index > 0 ? frame->segments[index - 1]->end : 0, &has_moved_state));
    }
    return prt_is_resizable(segment) ? prt_finish_records(frame, segment) : PRT_OK;
}

/* The segment may fail at the horizon and yet serve for a while, so nearer ones are tried. If none will do, the frame
 * waits longer and longer before it tries again. */
static prt_status bind_for_growth(prt_frame *frame, size_t index)
{
    enum { MAX_REACHES = 4, MAX_WAIT_DOUBLINGS = 8 };
    bool has_spoilt_earlier = false;

    for (unsigned reach = 0; reach < MAX_REACHES && !has_spoilt_earlier; reach++) {
        PRT_TRY(bind_afresh(frame, index, true));
        if (!frame->segments[index]->is_resizable)
            break;
        if (prt_survey_horizon(frame, index, reach, &has_spoilt_earlier)) {
            frame->failed_surveys = frame->segments[index]->is_last ? 0 : frame->failed_surveys;
            return PRT_OK;
        }
    }
    frame->binds_until_survey = (size_t)1 << PRT_MIN(frame->failed_surveys, MAX_WAIT_DOUBLINGS);
    frame->failed_surveys++;
    if (!has_spoilt_earlier)
        return bind_afresh(frame, index, false);
    frame->instance->must_start_over = true;
    return prt_out_of_memory(&frame->instance->error);
}

static bool try_resizing(prt_frame *frame, size_t index)
{
    prt_instance *instance = frame->instance;
    prt_segment *segment = frame->segments[index];

    if (!prt_is_resizable(segment) || !prt_resize_segment(frame, segment) ||
        (instance->plan->device && upload_varying_values(instance, segment) != PRT_OK))
        return false;
    segment->is_stale = false;
    if (index + 1 < frame->bound_count)
        frame->segments[index + 1]->is_stale = true;
    return true;
}

static prt_status bind_if_changed(prt_frame *frame, size_t index)
{
    if (index < frame->bound_count && (is_still_bound(frame->segments[index]) || try_resizing(frame, index)))
        return PRT_OK;
    if (index == frame->segment_count)
        PRT_TRY(add_segment(frame));

    const bool grows = prt_has_states(frame->instance) && prt_expects_growth(frame, index);
    prt_status status = grows ? bind_for_growth(frame, index) : bind_afresh(frame, index, false);
    if (status == PRT_OK)
        status = lay_out(frame, frame->segments[index]);
    if (status == PRT_OK && prt_has_states(frame->instance) && prt_binds_prompt(frame))
        status = prt_leave_room_for_tokens(frame, frame->segments[index]);
    if (status != PRT_OK)
        prt_frame_unbind(frame, index);
    return status;
}

prt_status prt_frame_bind(prt_frame *frame, size_t index)
{
    prt_instance *instance = frame->instance;

    PRT_ASSERT(index <= frame->bound_count && (index == 0 || !frame->segments[index - 1]->is_last));
    if (!instance->times_binding)
        return bind_if_changed(frame, index);

    const double start = prt_os_seconds();
    const prt_status status = bind_if_changed(frame, index);
    instance->binding_seconds += prt_os_seconds() - start;
    return status;
}

/* Keeping a frame's segments bound: checking their shape guards, dropping those that no longer fit, and laying out a
 * newly bound one. */
#include <string.h>

#include "runtime/bind/binder.h"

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
        segment->is_last = segment->has_addresses = false;
        for (size_t i = 0; i < frame->graph->output_count; i++)
            frame->outputs[i].writer = NULL;
    }
}

void prt_frame_unbind_all(prt_frame *frame)
{
    prt_frame_unbind(frame, 0);
    prt_frame_visit_bodies(frame, prt_frame_unbind_all);
}

static bool guard_holds(const prt_shape_guard *guard)
{
    const prt_tensor *now = guard->tensor;

    if (now->kind != guard->kind || now->type != guard->type || now->item_count != guard->item_count ||
        !prt_shape_equal(&now->shape, &guard->shape))
        return false;
    if (!guard->elements)
        return true;

    /* The elements of strings are only pointers, which say nothing about the text. */
    return now->type != PRT_STRING && memcmp(now->data, guard->elements, prt_tensor_bytes(now)) == 0;
}

static bool is_still_bound(const prt_segment *segment)
{
    for (const prt_shape_guard *guard = segment->guards; guard; guard = guard->next)
        if (!guard_holds(guard))
            return false;
    return true;
}

static prt_status add_segment(prt_frame *frame)
{
    const prt_plan *plan = frame->instance->plan;
    prt_segment *segment = prt_region_allocate(&frame->memory, 1, sizeof *segment);

    if (!segment || !prt_reserve(&plan->options.allocator, &frame->segments, &frame->segment_capacity,
                                 frame->segment_count + 1, sizeof *frame->segments))
        return prt_out_of_memory(&frame->instance->error);
    segment->memory.allocator = &plan->options.allocator;
    segment->host = (prt_arena){.plan = plan};
    segment->device = (prt_arena){.plan = plan, .on_device = true};
    segment->uploads = (prt_arena){.plan = plan, .on_device = true, .holds_contents = true};
    frame->segments[frame->segment_count++] = segment;
    return PRT_OK;
}

/* The values that were computed at bind, and that device steps read. */
static prt_status upload_known_values(prt_instance *instance, const prt_segment *segment)
{
    const prt_device_memory *memory = prt_instance_device(instance);

    for (const prt_allocation *allocation = segment->contents.allocations; allocation; allocation = allocation->earlier)
        if (allocation->contents)
            PRT_TRY(memory->upload(prt_device_session(instance), allocation->contents, allocation->tensor->buffer,
                                   allocation->offset, prt_tensor_bytes(allocation->tensor), &instance->error));
    return PRT_OK;
}

static prt_status lay_out(prt_frame *frame, prt_segment *segment)
{
    prt_instance *instance = frame->instance;
    prt_allocation *allocations = segment->contents.allocations;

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

prt_status prt_frame_bind(prt_frame *frame, size_t index)
{
    PRT_ASSERT(index <= frame->bound_count && (index == 0 || !frame->segments[index - 1]->is_last));
    if (index < frame->bound_count && is_still_bound(frame->segments[index]))
        return PRT_OK;
    prt_frame_unbind(frame, index);
    if (index == frame->segment_count)
        PRT_TRY(add_segment(frame));

    const prt_segment *previous = index > 0 ? frame->segments[index - 1] : NULL;
    frame->bound_count++;

    prt_status status = prt_bind_segment(frame, frame->segments[index], previous ? previous->end : 0);
    if (status == PRT_OK)
        status = lay_out(frame, frame->segments[index]);
    if (status != PRT_OK)
        prt_frame_unbind(frame, index);
    return status;
}

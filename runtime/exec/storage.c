/* Lends a context's heaps to its segments as they run. A segment borrows its arena for as long as it runs, and its
 * leases until nothing reads them. So 40 segments or bodies in a row need no more than the largest of them. Between
 * runs nothing is lent, though the last results still lie where they were written. */
#include "runtime/exec/context.h"

/* The application's arena serves the main graph. What does not fit between its other blocks goes to the heap. */
static prt_status take(prt_frame *frame, bool on_device, size_t bytes, prt_heap_block *block)
{
    prt_context *context = prt_context_of(frame);
    prt_error *error = &frame->instance->error;

    if (on_device)
        return frame->instance->is_measuring ? PRT_OK : prt_heap_take(&context->device_heap, bytes, block, error);
    if (context->supplied_heap.is_fixed && !frame->parent)
        PRT_TRY(prt_heap_take(&context->supplied_heap, bytes, block, error));
    return block->heap ? PRT_OK : prt_heap_take(&context->host_heap, bytes, block, error);
}

static prt_status begin_lease(prt_frame *frame, prt_lease *lease)
{
    lease->next_held = frame->held_leases;
    frame->held_leases = lease;
    if (!lease->allocation) {
        lease->run_memory.allocator = &prt_context_of(frame)->host_heap.allocator;
        return PRT_OK;
    }
    PRT_TRY(take(frame, lease->allocation->tensor->on_device, prt_allocation_bytes(lease->allocation), lease->blocks));
    if (!frame->instance->is_measuring)
        prt_set_address(lease->allocation->tensor, lease->blocks->memory, lease->blocks->start);
    return PRT_OK;
}

/* A repeated run gets the same blocks again, and so need not visit the tensors. */
static prt_status borrow_arena(prt_frame *frame, prt_segment *segment, prt_arena *arena)
{
    bool has_moved = !segment->has_addresses;

    for (size_t i = 0; i < arena->page_count; i++) {
        prt_heap_block *block = &arena->pages[i].block;
        const prt_heap_block before = *block;

        PRT_TRY(take(frame, arena->on_device, arena->pages[i].needed, block));
        has_moved |= block->memory != before.memory || block->start != before.start;
    }
    if (has_moved && !frame->instance->is_measuring)
        prt_arena_set_addresses(arena, segment->contents.allocations);
    return PRT_OK;
}

/* Leases come first, so that the arena leaves no gap below them. */
static prt_status borrow_all(prt_frame *frame, prt_segment *segment)
{
    for (prt_lease *lease = segment->leases; lease; lease = lease->next_in_segment)
        PRT_TRY(begin_lease(frame, lease));
    PRT_TRY(borrow_arena(frame, segment, &segment->host));
    return borrow_arena(frame, segment, &segment->device);
}

prt_status prt_segment_borrow(prt_frame *frame, prt_segment *segment)
{
    const prt_status status = borrow_all(frame, segment);

    segment->has_addresses = status == PRT_OK && !frame->instance->is_measuring;
    return status;
}

void prt_give_back_bodies(prt_frame *frame, size_t id)
{
    for (size_t i = 0; i < prt_body_frame_count(frame, id); i++)
        if (frame->nodes[id].bodies[i])
            prt_frame_give_back(frame->nodes[id].bodies[i]);
}

static void end_lease(prt_frame *frame, prt_lease *lease)
{
    for (size_t i = 0; i < lease->block_count; i++)
        prt_heap_give_back(&lease->blocks[i]);
    if (lease->allocation)
        return;
    prt_region_release(&lease->run_memory);
    prt_give_back_bodies(frame, lease->call->node->id);
}

/* Steps copy only the pointers to text, so any later string may point into what this step made. */
static bool holds_text(const prt_lease *lease)
{
    for (size_t i = 0; lease->call && i < lease->call->output_count; i++)
        if (lease->call->outputs[i] && lease->call->outputs[i]->type == PRT_STRING)
            return true;
    return false;
}

void prt_segment_give_back(prt_frame *frame, prt_segment *segment)
{
    for (size_t i = 0; i < segment->host.page_count; i++)
        prt_heap_give_back(&segment->host.pages[i].block);
    for (size_t i = 0; i < segment->device.page_count; i++)
        prt_heap_give_back(&segment->device.pages[i].block);
    for (prt_lease **link = &frame->held_leases; *link;) {
        prt_lease *lease = *link;

        if (lease->last_use >= segment->end || holds_text(lease)) {
            link = &lease->next_held;
            continue;
        }
        *link = lease->next_held;
        end_lease(frame, lease);
    }
}

void prt_frame_give_back(prt_frame *frame)
{
    for (; frame->held_leases; frame->held_leases = frame->held_leases->next_held)
        end_lease(frame, frame->held_leases);
    if (frame->parent)
        prt_region_release(&frame->result_memory);
}

void prt_give_back_body_inputs(prt_frame *frame, size_t id)
{
    for (size_t i = 0; i < prt_body_frame_count(frame, id); i++) {
        prt_frame *body = frame->nodes[id].bodies[i];

        for (size_t input = 0; body && input < body->graph->input_count; input++)
            prt_region_release(&body->inputs[input].memory);
    }
}

void prt_context_begin_lending(prt_context *context)
{
    prt_region_release(&context->rescued_results);
    context->host_heap.arena.bytes = context->device_heap.arena.bytes = context->supplied_heap.arena.bytes = 0;
}

prt_status prt_context_end_lending(prt_context *context, prt_status status)
{
    prt_error *error = status == PRT_OK ? &context->instance.error : NULL;

    prt_frame_give_back(context->frame);

    const prt_status on_host = prt_heap_grow(&context->host_heap, error);
    const prt_status on_device = prt_heap_grow(&context->device_heap, on_host == PRT_OK ? error : NULL);
    PRT_TRY(status);
    PRT_TRY(on_host);
    return on_device;
}

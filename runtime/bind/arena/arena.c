/* An arena's memory: its pages on the host or the device, and the addresses of the tensors in them. */
#include "runtime/bind/arena/arena.h"

size_t prt_largest_device_tensor(const prt_plan *plan)
{
    const size_t largest = plan->device->backend->memory->largest_buffer(plan->device->shared);

    return (largest - PRT_SLACK) / PRT_DEVICE_ALIGNMENT * PRT_DEVICE_ALIGNMENT;
}

void prt_page_release(const prt_plan *plan, bool on_device, prt_page *page)
{
    if (on_device && page->memory)
        plan->device->backend->memory->release(plan->device->shared, page->memory);
    else
        prt_release(&plan->options.allocator, page->memory);
    page->memory = NULL;
    page->capacity = 0;
}

prt_status prt_page_reserve(const prt_plan *plan, bool on_device, prt_page *page, size_t bytes, prt_error *error)
{
    const bool exact = plan->options.separate_buffers;

    if (page->memory && (exact ? bytes == page->capacity : bytes <= page->capacity))
        return PRT_OK;

    const size_t grown = exact ? 0 : page->capacity + page->capacity / 2;
    const size_t ceiling = on_device ? prt_largest_device_tensor(plan) : SIZE_MAX;
    const size_t capacity = PRT_MAX(bytes, PRT_MIN(grown, ceiling));
    void *memory = NULL;

    prt_page_release(plan, on_device, page);
    if (on_device)
        PRT_TRY(
            plan->device->backend->memory->allocate(plan->device->shared, capacity + PRT_SLACK, NULL, &memory, error));
    else
        memory = prt_allocate_buffer(&plan->options.allocator, capacity);
    if (!memory)
        return prt_fail(error, PRT_OUT_OF_MEMORY, "out of memory for %zu bytes of activations", capacity);
    page->memory = memory;
    page->capacity = capacity;
    return PRT_OK;
}

void prt_set_address(prt_tensor *tensor, void *memory, size_t start)
{
    if (tensor->on_device) {
        tensor->buffer = memory;
        tensor->offset = (int64_t)(start / prt_type_size(tensor->stored));
    } else {
        tensor->data = (char *)memory + start;
    }
}

void prt_arena_set_addresses(const prt_arena *arena, prt_allocation *newest)
{
    for (prt_allocation *allocation = newest; allocation && arena->page_count > 0; allocation = allocation->earlier) {
        if (!prt_arena_holds(arena, allocation))
            continue;
        PRT_ASSERT(allocation->page < arena->page_count);

        const prt_heap_block *block = &arena->pages[allocation->page].block;
        prt_set_address(allocation->tensor, block->memory, block->start + allocation->offset);
    }
}

prt_status prt_arena_commit(prt_arena *arena, prt_allocation *newest, prt_error *error)
{
    for (size_t i = 0; i < arena->page_count; i++) {
        prt_page *page = &arena->pages[i];

        PRT_TRY(prt_page_reserve(arena->plan, arena->on_device, page, page->needed, error));
        page->block.memory = page->memory;
    }
    prt_arena_set_addresses(arena, newest);
    return PRT_OK;
}

void prt_arena_release(prt_arena *arena)
{
    for (size_t i = 0; i < arena->page_capacity; i++)
        prt_page_release(arena->plan, arena->on_device, &arena->pages[i]);
    prt_release(&arena->plan->options.allocator, arena->pages);
    *arena = (prt_arena){.plan = arena->plan, .on_device = arena->on_device, .holds_contents = arena->holds_contents};
}

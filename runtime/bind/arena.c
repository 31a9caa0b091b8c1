/* Blocks are placed greedily, the largest first, each at the lowest offset that is free throughout its life. Doing so
 * for a batch of consecutive blocks at a time keeps the work linear in their number. */
#include "runtime/bind/arena.h"

#include <string.h>

enum { BATCH = 64, MAX_TRACKED = 1024 };

/* Offsets here run on across pages. */
typedef struct layout {
    size_t page_limit;
    size_t floor, top;       /* nothing more is placed below the floor, and nothing lies above the top */
    prt_allocation **placed; /* those that may still be alive, by rising offset */
    size_t placed_count;
} layout;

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
    const size_t capacity = PRT_MAX(bytes, on_device ? PRT_MIN(grown, prt_largest_device_tensor(plan)) : grown);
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

static bool belongs(const prt_arena *arena, const prt_allocation *block)
{
    return block->tensor->on_device == arena->on_device && !block->is_external;
}

static size_t within_one_page(const layout *state, size_t offset, size_t size)
{
    return offset % state->page_limit + size > state->page_limit ? prt_round_up(offset, state->page_limit) : offset;
}

static void place(layout *state, prt_allocation *block)
{
    size_t offset = within_one_page(state, state->floor, block->size);

    for (size_t i = 0; i < state->placed_count && state->placed[i]->offset < offset + block->size; i++) {
        const prt_allocation *other = state->placed[i];

        if (other->first <= block->last && block->first <= other->last && other->offset + other->size > offset)
            offset = within_one_page(state, other->offset + other->size, block->size);
    }
    block->offset = offset;
    state->top = PRT_MAX(state->top, offset + block->size);

    size_t position = state->placed_count++;
    for (; position > 0 && state->placed[position - 1]->offset > offset; position--)
        state->placed[position] = state->placed[position - 1];
    state->placed[position] = block;
}

/* Forgets the blocks that die before `step`. If too many are still alive, their bytes are given up for good. */
static void retire(layout *state, size_t step)
{
    size_t kept = 0;

    for (size_t i = 0; i < state->placed_count; i++)
        if (state->placed[i]->last >= step)
            state->placed[kept++] = state->placed[i];
    state->placed_count = kept > MAX_TRACKED ? 0 : kept;
    if (kept > MAX_TRACKED)
        state->floor = state->top;
}

static void sort_by_falling_size(prt_allocation **blocks, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        prt_allocation *block = blocks[i];
        size_t position = i;

        for (; position > 0 && blocks[position - 1]->size < block->size; position--)
            blocks[position] = blocks[position - 1];
        blocks[position] = block;
    }
}

/* `blocks` are in the order of their first steps. */
static void place_all(layout *state, prt_allocation **blocks, size_t count)
{
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t end = PRT_MIN(first + BATCH, count);

        retire(state, blocks[first]->first);
        sort_by_falling_size(blocks + first, end - first);
        for (size_t i = first; i < end; i++)
            place(state, blocks[i]);
    }
}

static prt_status divide_into_pages(prt_arena *arena, prt_allocation *newest, size_t page_limit, prt_error *error)
{
    const bool separate = arena->plan->options.separate_buffers;
    size_t count = 0;

    for (size_t i = 0; i < arena->page_count; i++)
        arena->pages[i].needed = 0;
    for (prt_allocation *block = newest; block; block = block->earlier) {
        if (!belongs(arena, block))
            continue;
        block->page = separate ? count : block->offset / page_limit;
        block->offset = separate ? 0 : block->offset % page_limit;
        count = PRT_MAX(count, block->page + 1);
        if (!prt_reserve(&arena->plan->options.allocator, &arena->pages, &arena->page_capacity, count,
                         sizeof *arena->pages))
            return prt_out_of_memory(error);

        prt_page *page = &arena->pages[block->page];
        page->needed =
            PRT_MAX(page->needed, block->offset + (separate ? prt_tensor_bytes(block->tensor) : block->size));
    }
    arena->page_count = count;
    return PRT_OK;
}

prt_status prt_arena_lay_out(prt_arena *arena, prt_allocation *newest, prt_region *scratch, prt_error *error)
{
    const size_t alignment = arena->on_device ? PRT_DEVICE_ALIGNMENT : PRT_ALIGNMENT;
    layout state = {.page_limit = arena->on_device ? prt_largest_device_tensor(arena->plan) : SIZE_MAX / 2};
    size_t count = 0, total = 0;

    for (prt_allocation *block = newest; block; block = block->earlier) {
        if (!belongs(arena, block))
            continue;
        block->size = prt_round_up(PRT_MAX(prt_tensor_bytes(block->tensor), 1), alignment);
        if (!prt_checked_add(total, block->size, &total) || total > SIZE_MAX / 4)
            return prt_fail(error, PRT_LIMIT_EXCEEDED, "the activations are too large to address");
        if (block->contents) {
            block->offset = within_one_page(&state, state.floor, block->size);
            state.top = state.floor = block->offset + block->size;
        }
        count += !block->contents;
    }

    prt_allocation **blocks = prt_region_allocate(scratch, 2 * count, sizeof *blocks);
    if (!blocks)
        return prt_out_of_memory(error);
    state.placed = blocks + count;

    size_t position = count;
    for (prt_allocation *block = newest; block; block = block->earlier)
        if (belongs(arena, block) && !block->contents)
            blocks[--position] = block;
    place_all(&state, blocks, count);
    arena->bytes = state.top;
    return divide_into_pages(arena, newest, state.page_limit, error);
}

prt_status prt_arena_commit(prt_arena *arena, prt_allocation *newest, char *supplied, prt_error *error)
{
    for (size_t i = 0; i < arena->page_count && !supplied; i++)
        PRT_TRY(prt_page_reserve(arena->plan, arena->on_device, &arena->pages[i], arena->pages[i].needed, error));
    for (prt_allocation *block = newest; block; block = block->earlier) {
        if (!belongs(arena, block))
            continue;
        if (arena->on_device) {
            block->tensor->buffer = arena->pages[block->page].memory;
            block->tensor->offset = (int64_t)(block->offset / prt_type_size(block->tensor->stored));
        } else {
            block->tensor->data = (supplied ? supplied : (char *)arena->pages[block->page].memory) + block->offset;
        }
    }
    return PRT_OK;
}

void prt_arena_release(prt_arena *arena)
{
    for (size_t i = 0; i < arena->page_capacity; i++)
        prt_page_release(arena->plan, arena->on_device, &arena->pages[i]);
    prt_release(&arena->plan->options.allocator, arena->pages);
    *arena = (prt_arena){.plan = arena->plan, .on_device = arena->on_device};
}

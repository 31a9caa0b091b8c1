/* The heap is a first-fit allocator that knows nothing of the requests to come, because they can depend on the data.
 *
 * Offsets are chosen as if the heap were endless, so the same requests always get the same offsets. Memory that is in
 * use cannot move, so a block that lies past the heap's present end overflows: it gets an allocation of its own for as
 * long as it is out. When the run ends the heap grows to span every offset that was chosen, and a repeated run
 * therefore allocates nothing. Until then a few of those allocations are kept as spares. Otherwise each iteration of a
 * Loop would fault in fresh pages, and a chain of segments would fragment the C library's heap.
 *
 * As in an arena, offsets run on across a device's pages, and no block crosses from one page into the next. */
#include "runtime/exec/heap.h"

#include <string.h>

typedef struct prt_heap_gap {
    size_t start, end;
} prt_heap_gap;

/* ---- Choosing offsets ---- */

static void insert_gap(prt_heap *heap, size_t position, size_t start, size_t end)
{
    if (start == end)
        return;
    PRT_ASSERT(heap->gap_count < heap->gap_capacity);
    memmove(heap->gaps + position + 1, heap->gaps + position, (heap->gap_count++ - position) * sizeof *heap->gaps);
    heap->gaps[position] = (prt_heap_gap){start, end};
}

static prt_heap_gap remove_gap(prt_heap *heap, size_t position)
{
    const prt_heap_gap gap = heap->gaps[position];

    memmove(heap->gaps + position, heap->gaps + position + 1, (--heap->gap_count - position) * sizeof *heap->gaps);
    return gap;
}

static size_t occupy_range(prt_heap *heap, size_t size)
{
    const size_t page_limit = prt_arena_page_limit(&heap->arena);

    for (size_t i = 0; i < heap->gap_count; i++) {
        const size_t offset = prt_within_one_page(page_limit, heap->gaps[i].start, size);

        if (offset + size > heap->gaps[i].end)
            continue;

        const prt_heap_gap gap = remove_gap(heap, i);
        insert_gap(heap, i, offset + size, gap.end);
        insert_gap(heap, i, gap.start, offset);
        return offset;
    }

    const size_t offset = prt_within_one_page(page_limit, heap->top, size);
    insert_gap(heap, heap->gap_count, heap->top, offset);
    heap->top = offset + size;
    return offset;
}

/* Joins the range with the gaps that it touches. */
static void vacate_range(prt_heap *heap, size_t start, size_t end)
{
    size_t position = 0;

    while (position < heap->gap_count && heap->gaps[position].start < start)
        position++;
    if (position < heap->gap_count && heap->gaps[position].start == end)
        end = remove_gap(heap, position).end;
    if (position > 0 && heap->gaps[position - 1].end == start)
        start = remove_gap(heap, --position).start;
    if (end == heap->top)
        heap->top = start;
    else
        insert_gap(heap, position, start, end);
}

/* ---- Giving blocks memory ---- */

static prt_page remove_spare(prt_heap *heap, size_t position)
{
    struct prt_heap_buffer *spare = &heap->spares[position];
    const prt_page page = {.memory = spare->memory, .capacity = spare->capacity};

    memmove(spare, spare + 1, (--heap->spare_count - position) * sizeof *spare);
    return page;
}

static void keep_spares(prt_heap *heap, size_t count)
{
    while (heap->spare_count > count) {
        prt_page smallest = remove_spare(heap, heap->spare_count - 1);

        prt_page_release(heap->arena.plan, heap->arena.on_device, &smallest);
    }
}

static void add_spare(prt_heap *heap, struct prt_heap_buffer buffer)
{
    keep_spares(heap, PRT_HEAP_SPARES - 1);

    size_t position = heap->spare_count++;
    for (; position > 0 && heap->spares[position - 1].capacity < buffer.capacity; position--)
        heap->spares[position] = heap->spares[position - 1];
    heap->spares[position] = buffer;
    if (heap->arena.plan->options.separate_buffers)
        keep_spares(heap, 0);
}

/* A spare that is within a factor of two of the size, or an empty page. One that is too small is for growing. */
static prt_page take_spare(prt_heap *heap, size_t bytes)
{
    size_t found = heap->spare_count;

    for (size_t i = heap->spare_count; i-- > 0;) {
        const size_t capacity = heap->spares[i].capacity;

        if (capacity / 2 > bytes || capacity < bytes / 2)
            continue;
        if (capacity >= bytes)
            return remove_spare(heap, i);
        found = i;
    }
    return found < heap->spare_count ? remove_spare(heap, found) : (prt_page){0};
}

static prt_status overflow(prt_heap *heap, size_t bytes, prt_heap_block *block, prt_error *error)
{
    prt_page own = take_spare(heap, bytes);

    PRT_TRY(prt_page_reserve(heap->arena.plan, heap->arena.on_device, &own, bytes, error));
    block->memory = own.memory;
    block->capacity = own.capacity;
    block->has_overflowed = true;
    return PRT_OK;
}

static prt_status find_memory(prt_heap *heap, size_t bytes, prt_heap_block *block, prt_error *error)
{
    prt_arena *arena = &heap->arena;
    const size_t page_limit = prt_arena_page_limit(arena);
    const size_t index = block->offset / page_limit, start = block->offset % page_limit;

    if (arena->plan->options.separate_buffers)
        return overflow(heap, bytes, block, error);
    if (!prt_reserve(&arena->plan->options.allocator, &arena->pages, &arena->page_capacity, index + 1,
                     sizeof *arena->pages))
        return prt_out_of_memory(error);
    arena->page_count = PRT_MAX(arena->page_count, index + 1);

    /* With no other block out, the heap can grow at once. That spares a graph of one segment any overflow. */
    prt_page *page = &arena->pages[index];
    if (heap->block_count == 1)
        PRT_TRY(prt_page_reserve(arena->plan, arena->on_device, page, start + block->size, error));
    if (start + block->size <= page->capacity) {
        block->memory = page->memory;
        block->start = start;
        return PRT_OK;
    }
    PRT_TRY(overflow(heap, bytes, block, error));
    page->needed = PRT_MAX(page->needed, start + block->size);
    return PRT_OK;
}

static prt_status find_fixed_memory(const prt_heap *heap, prt_heap_block *block, prt_error *error)
{
    if (heap->taken_bytes + PRT_SLACK > heap->fixed_bytes)
        return prt_fail(error, PRT_OUT_OF_MEMORY, "the arena has %zu bytes, but at least %zu are needed",
                        heap->fixed_bytes, heap->taken_bytes + PRT_SLACK);
    block->memory = heap->fixed_memory;
    block->start = block->offset;
    if (block->offset + block->size + PRT_SLACK > heap->fixed_bytes)
        prt_heap_give_back(block);
    return PRT_OK;
}

prt_status prt_heap_take(prt_heap *heap, size_t bytes, prt_heap_block *block, prt_error *error)
{
    PRT_ASSERT(!block->heap);
    if (bytes > SIZE_MAX / 4 || heap->top > SIZE_MAX / 4)
        return prt_fail(error, PRT_LIMIT_EXCEEDED, "the activations are too large to address");

    /* There is at most one gap below each block, so giving one back never needs more room. */
    if (!prt_reserve(&heap->arena.plan->options.allocator, &heap->gaps, &heap->gap_capacity, heap->block_count + 1,
                     sizeof *heap->gaps))
        return prt_out_of_memory(error);

    const size_t size = prt_round_up(PRT_MAX(bytes, 1), prt_arena_alignment(&heap->arena));
    *block = (prt_heap_block){.heap = heap, .offset = occupy_range(heap, size), .size = size};
    heap->block_count++;
    heap->taken_bytes += size;

    const prt_status status =
        heap->is_fixed ? find_fixed_memory(heap, block, error) : find_memory(heap, bytes, block, error);
    if (status != PRT_OK)
        prt_heap_give_back(block);
    heap->arena.bytes = PRT_MAX(heap->arena.bytes, heap->top);
    return status;
}

void prt_heap_give_back(prt_heap_block *block)
{
    prt_heap *heap = block->heap;

    if (!heap)
        return;
    vacate_range(heap, block->offset, block->offset + block->size);
    heap->block_count--;
    heap->taken_bytes -= block->size;
    if (block->has_overflowed)
        add_spare(heap, (struct prt_heap_buffer){.memory = block->memory, .capacity = block->capacity});
    block->heap = NULL;
}

/* ---- As an allocator. Each block lies just before the memory that is handed out. ---- */

_Static_assert(sizeof(prt_heap_block) <= PRT_ALIGNMENT, "a block must fit before aligned memory");

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    prt_heap_block block = {0};

    PRT_ASSERT(alignment <= PRT_ALIGNMENT);
    if (prt_heap_take(user_data, PRT_ALIGNMENT + size, &block, NULL) != PRT_OK)
        return NULL;
    return (char *)memcpy((char *)block.memory + block.start, &block, sizeof block) + PRT_ALIGNMENT;
}

static void release(void *user_data, void *memory)
{
    prt_heap_block block;

    memcpy(&block, (char *)memory - PRT_ALIGNMENT, sizeof block);
    PRT_ASSERT(block.heap == user_data);
    prt_heap_give_back(&block);
}

/* ---- Between runs ---- */

void prt_heap_begin(prt_heap *heap, const prt_plan *plan, bool on_device)
{
    *heap = (prt_heap){.arena = {.plan = plan, .on_device = on_device},
                       .allocator = {.allocate = allocate, .release = release, .user_data = heap}};
}

bool prt_heap_must_grow(const prt_heap *heap)
{
    for (size_t i = 0; i < heap->arena.page_count; i++)
        if (heap->arena.pages[i].needed > 0)
            return true;
    return heap->arena.plan->options.separate_buffers;
}

prt_status prt_heap_grow(prt_heap *heap, prt_error *error)
{
    prt_arena *arena = &heap->arena;

    PRT_ASSERT(heap->block_count == 0 && heap->top == 0);
    keep_spares(heap, 0);
    for (size_t i = 0; i < arena->page_count; i++) {
        const size_t needed = arena->pages[i].needed;

        arena->pages[i].needed = 0;
        if (needed > 0)
            PRT_TRY(prt_page_reserve(arena->plan, arena->on_device, &arena->pages[i], needed, error));
    }
    return PRT_OK;
}

void prt_heap_release(prt_heap *heap)
{
    PRT_ASSERT(heap->block_count == 0);
    keep_spares(heap, 0);
    prt_arena_release(&heap->arena);
    prt_release(&heap->arena.plan->options.allocator, heap->gaps);
    heap->gaps = NULL;
    heap->gap_capacity = 0;
}

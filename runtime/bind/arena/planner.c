/* The arena planner gives each allocation an offset, so that those which are never alive at once share their bytes.
 *
 * An allocation is alive from the step that writes it to the last step that reads it. The best packing is too costly to
 * find, so the planner is greedy: it takes the allocations from the largest to the smallest, and puts each at the
 * lowest offset where it overlaps none that is already placed and is alive at the same time. The large ones thus
 * settle the arena's size, and the small ones fill the gaps. For example:
 *
 *   allocation   size   alive in
 *   a            256    steps 0 and 1
 *   b            128    steps 1 and 2
 *   c            128    steps 2 and 3
 *
 *                step 0   step 1   step 2   step 3
 *   offset 256            b        b
 *   offset 128   a        a
 *   offset 0     a        a        c        c
 *
 * a goes first, to 0. b is alive with a in step 1, so it goes above it, to 256. c is alive only with b, and so reuses
 * a's bytes. The arena takes 384 bytes rather than 512.
 *
 * Two things are added to that:
 *
 *   - Allocations are sorted and placed a batch at a time, in the order of their first steps, and those that have died
 *     before a batch begins are forgotten. That keeps the work linear in their number.
 *   - A device limits the size of a buffer, so the arena is cut into pages of that size, and no allocation may cross
 *     from one page into the next. Offsets run on across the pages until the very end. */
#include "runtime/bind/arena/arena.h"

enum {
    BATCH_SIZE = 64,
    MAX_TRACKED = 1024 /* placed allocations that each new one is compared with, apart from those of its batch */
};

typedef struct planner {
    size_t page_limit;
    size_t floor, top;       /* nothing more is placed below the floor, and nothing lies above the top */
    prt_allocation **placed; /* those that may still be alive, by rising offset */
    size_t placed_count;
} planner;

static bool are_alive_together(const prt_allocation *a, const prt_allocation *b)
{
    return a->first <= b->last && b->first <= a->last;
}

/* Climbs past each placed allocation that is in the way, until there is a gap that is large enough. */
static void place(planner *state, prt_allocation *allocation)
{
    size_t offset = prt_within_one_page(state->page_limit, state->floor, allocation->size);

    for (size_t i = 0; i < state->placed_count && state->placed[i]->offset < offset + allocation->size; i++) {
        const prt_allocation *other = state->placed[i];

        if (are_alive_together(allocation, other) && other->offset + other->size > offset)
            offset = prt_within_one_page(state->page_limit, other->offset + other->size, allocation->size);
    }
    allocation->offset = offset;
    state->top = PRT_MAX(state->top, offset + allocation->size);

    size_t position = state->placed_count++;
    for (; position > 0 && state->placed[position - 1]->offset > offset; position--)
        state->placed[position] = state->placed[position - 1];
    state->placed[position] = allocation;
}

/* Forgets the allocations that die before `step`. If too many are still alive, their bytes are given up for good. */
static void retire(planner *state, size_t step)
{
    size_t kept = 0;

    for (size_t i = 0; i < state->placed_count; i++)
        if (state->placed[i]->last >= step)
            state->placed[kept++] = state->placed[i];
    state->placed_count = kept > MAX_TRACKED ? 0 : kept;
    if (kept > MAX_TRACKED)
        state->floor = state->top;
}

/* An insertion sort: a batch is short, and allocations of equal size must keep their order. */
static void sort_by_falling_size(prt_allocation **allocations, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        prt_allocation *allocation = allocations[i];
        size_t position = i;

        for (; position > 0 && allocations[position - 1]->size < allocation->size; position--)
            allocations[position] = allocations[position - 1];
        allocations[position] = allocation;
    }
}

/* `allocations` are in the order of their first steps. */
static void place_all(planner *state, prt_allocation **allocations, size_t count)
{
    for (size_t first = 0; first < count; first += BATCH_SIZE) {
        const size_t end = PRT_MIN(first + BATCH_SIZE, count);

        retire(state, allocations[first]->first);
        sort_by_falling_size(allocations + first, end - first);
        for (size_t i = first; i < end; i++)
            place(state, allocations[i]);
    }
}

/* Turns each running offset into a page and an offset within it, and finds what each page needs. */
static prt_status divide_into_pages(prt_arena *arena, prt_allocation *newest, size_t page_limit, prt_error *error)
{
    const bool separate = arena->plan->options.separate_buffers;
    size_t count = 0;

    for (size_t i = 0; i < arena->page_count; i++)
        arena->pages[i].needed = 0;
    for (prt_allocation *allocation = newest; allocation; allocation = allocation->earlier) {
        if (!prt_arena_holds(arena, allocation))
            continue;
        allocation->page = separate ? count : allocation->offset / page_limit;
        allocation->offset = separate ? 0 : allocation->offset % page_limit;
        count = PRT_MAX(count, allocation->page + 1);
        if (!prt_reserve(&arena->plan->options.allocator, &arena->pages, &arena->page_capacity, count,
                         sizeof *arena->pages))
            return prt_out_of_memory(error);

        prt_page *page = &arena->pages[allocation->page];
        const size_t size = separate ? prt_allocation_bytes(allocation) : allocation->size;
        page->needed = PRT_MAX(page->needed, allocation->offset + size);
    }
    arena->page_count = count;
    return PRT_OK;
}

prt_status prt_arena_lay_out(prt_arena *arena, prt_allocation *newest, prt_region *scratch, prt_error *error)
{
    const size_t alignment = prt_arena_alignment(arena);
    planner state = {.page_limit = prt_arena_page_limit(arena)};
    size_t count = 0, total = 0;

    for (prt_allocation *allocation = newest; allocation; allocation = allocation->earlier) {
        if (!prt_arena_holds(arena, allocation))
            continue;
        allocation->size = prt_round_up(PRT_MAX(prt_allocation_bytes(allocation), 1), alignment);
        if (!prt_checked_add(total, allocation->size, &total) || total > SIZE_MAX / 4)
            return prt_fail(error, PRT_LIMIT_EXCEEDED, "the activations are too large to address");
        count++;
    }

    prt_allocation **allocations = prt_region_allocate(scratch, 2 * count, sizeof *allocations);
    if (!allocations)
        return prt_out_of_memory(error);
    state.placed = allocations + count;

    size_t position = count;
    for (prt_allocation *allocation = newest; allocation; allocation = allocation->earlier)
        if (prt_arena_holds(arena, allocation))
            allocations[--position] = allocation;
    place_all(&state, allocations, count);
    arena->bytes = state.top;
    PRT_TRY(divide_into_pages(arena, newest, state.page_limit, error));
    if (!PRT_ASSERTIONS_ARE_ON)
        return PRT_OK;

    const prt_status verdict = prt_arena_verify(arena, newest, scratch, error);
    PRT_ASSERT(verdict == PRT_OK || verdict == PRT_OUT_OF_MEMORY);
    return verdict;
}

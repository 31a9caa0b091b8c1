/* Checks the arena planner's work, by another method than the planner's.
 *
 * It replays the allocations in the order of their first steps, and keeps the latest occupant of each range of bytes.
 * An allocation may take over a range only from occupants that have died. */
#include "runtime/bind/arena/arena.h"

#include <string.h>

/* Allocations that do not overlap, by rising page and offset. */
typedef struct occupancy {
    const prt_allocation **occupants;
    size_t count;
} occupancy;

static size_t end_of(const prt_allocation *allocation)
{
    return allocation->offset + prt_tensor_bytes(allocation->tensor);
}

static bool lies_below(const prt_allocation *a, const prt_allocation *b)
{
    return a->page != b->page ? a->page < b->page : end_of(a) <= b->offset;
}

static prt_status refuse(const prt_allocation *allocation, const char *fault, prt_error *error)
{
    return prt_fail(error, PRT_INVALID_ARGUMENT, "the allocation of step %zu, at offset %zu of page %zu, %s",
                    allocation->first, allocation->offset, allocation->page, fault);
}

static prt_status check_position(const prt_arena *arena, const prt_allocation *allocation, prt_error *error)
{
    if (allocation->offset % prt_arena_alignment(arena) != 0)
        return refuse(allocation, "is not aligned", error);
    if (allocation->page >= arena->page_count || end_of(allocation) > arena->pages[allocation->page].needed)
        return refuse(allocation, "is not inside its page", error);

    /* A tensor that is larger than any page is no fault of the planner's. The device refuses it later. */
    if (allocation->offset > 0 && end_of(allocation) > prt_arena_page_limit(arena))
        return refuse(allocation, "makes its page too large", error);
    return PRT_OK;
}

static size_t count_below(const occupancy *state, const prt_allocation *allocation)
{
    size_t low = 0, high = state->count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (lies_below(state->occupants[middle], allocation))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts the allocation in place of the occupants that it overlaps. */
static prt_status occupy(occupancy *state, const prt_allocation *allocation, prt_error *error)
{
    const size_t first = count_below(state, allocation);
    size_t end = first;

    for (; end < state->count && !lies_below(allocation, state->occupants[end]); end++)
        if (state->occupants[end]->last >= allocation->first)
            return refuse(allocation, "overlaps another that is alive", error);

    const size_t above = state->count - end;
    memmove(state->occupants + first + 1, state->occupants + end, above * sizeof *state->occupants);
    state->occupants[first] = allocation;
    state->count = first + 1 + above;
    return PRT_OK;
}

prt_status prt_arena_verify(const prt_arena *arena, const prt_allocation *newest, prt_region *scratch, prt_error *error)
{
    size_t count = 0;

    for (const prt_allocation *allocation = newest; allocation; allocation = allocation->earlier)
        count += prt_arena_holds(arena, allocation);

    const prt_allocation **in_order = prt_region_allocate(scratch, count, sizeof *in_order);
    occupancy state = {.occupants = prt_region_allocate(scratch, count, sizeof *state.occupants)};
    if (!in_order || !state.occupants)
        return prt_out_of_memory(error);

    size_t position = count;
    for (const prt_allocation *allocation = newest; allocation; allocation = allocation->earlier)
        if (prt_arena_holds(arena, allocation))
            in_order[--position] = allocation;

    for (size_t i = 0; i < count; i++) {
        PRT_ASSERT(i == 0 || in_order[i - 1]->first <= in_order[i]->first);
        PRT_TRY(check_position(arena, in_order[i], error));
        if (prt_tensor_bytes(in_order[i]->tensor) > 0)
            PRT_TRY(occupy(&state, in_order[i], error));
    }
    return PRT_OK;
}

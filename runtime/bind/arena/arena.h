/* Arenas: the memory of a segment's tensors, in which allocations whose lifetimes do not overlap share bytes. */
#ifndef PRT_RUNTIME_BIND_ARENA_H
#define PRT_RUNTIME_BIND_ARENA_H

#include "runtime/bind/plan.h"

/* A part of a context's heap, which is lent during a run. */
typedef struct prt_heap_block {
    struct prt_heap *heap; /* NULL while the block is unused */
    size_t offset, size;   /* in the heap */
    void *memory;          /* the host's or a device's buffer, */
    size_t start;          /* and the bytes of it that come before the block */
    bool has_overflowed;   /* the buffer is its own, */
    size_t capacity;       /* and has this many bytes */
} prt_heap_block;

typedef struct prt_state prt_state;

/* The storage of one tensor and its views. */
typedef struct prt_allocation {
    prt_tensor *tensor;             /* gets the address, and tells the size and the memory */
    size_t first, last;             /* the steps that write it and last read it */
    size_t last_reader;             /* the largest id of a node that needs what it holds */
    const void *contents;           /* if set, uploaded once, into an arena that holds nothing else */
    bool is_external;               /* the application provides it */
    struct prt_lease *lease;        /* if it outlasts its segment, and so is in no arena */
    prt_state *state;               /* if it is that one's value, and so is external */
    size_t room;                    /* the bytes that it is given, if a tensor that will grow needs more than now */
    size_t page, offset, size;      /* set by the planner; the last two in bytes */
    struct prt_allocation *earlier; /* allocations are listed from the newest to the oldest */
} prt_allocation;

/* One buffer on the host or the device. An arena has several only where a device limits their size, or for
 * `separate_buffers`. */
typedef struct prt_page {
    size_t needed;        /* the bytes that the last layout needs of it */
    prt_heap_block block; /* where it lies */
    void *memory;         /* if it has memory of its own, */
    size_t capacity;      /* and the bytes of that, without the slack */
} prt_page;

/* Set the first three fields, and zero the rest, to begin. Capacity is kept from layout to layout. */
typedef struct prt_arena {
    const prt_plan *plan;
    bool on_device, holds_contents;
    prt_page *pages;
    size_t page_count, page_capacity;
    size_t bytes; /* what the last layout needs */
} prt_arena;

/* The most that one tensor on the plan's device may take. */
size_t prt_largest_device_tensor(const prt_plan *plan);

static inline size_t prt_allocation_bytes(const prt_allocation *allocation)
{
    return PRT_MAX(prt_tensor_bytes(allocation->tensor), allocation->room);
}

static inline bool prt_arena_holds(const prt_arena *arena, const prt_allocation *allocation)
{
    return allocation->tensor->on_device == arena->on_device && !allocation->is_external && !allocation->lease &&
           (allocation->contents != NULL) == arena->holds_contents;
}

static inline size_t prt_arena_alignment(const prt_arena *arena)
{
    return arena->on_device ? PRT_DEVICE_ALIGNMENT : PRT_ALIGNMENT;
}

/* The size at which a new page begins. The host's is never reached. */
static inline size_t prt_arena_page_limit(const prt_arena *arena)
{
    return arena->on_device ? prt_largest_device_tensor(arena->plan) : SIZE_MAX / 2;
}

/* The lowest offset from `offset` on at which `size` bytes lie in one page. */
static inline size_t prt_within_one_page(size_t page_limit, size_t offset, size_t size)
{
    return offset % page_limit + size > page_limit ? prt_round_up(offset, page_limit) : offset;
}

/* Gives a page at least `bytes` and slack, losing its contents. It grows geometrically. */
PRT_MUST_USE prt_status prt_page_reserve(const prt_plan *plan, bool on_device, prt_page *page, size_t bytes,
                                         prt_error *error);
void prt_page_release(const prt_plan *plan, bool on_device, prt_page *page);

/* Chooses pages and offsets for the allocations that the arena holds. planner.c explains how. */
PRT_MUST_USE prt_status prt_arena_lay_out(prt_arena *arena, prt_allocation *newest, prt_region *scratch,
                                          prt_error *error);

/* Checks a layout: each of those allocations is aligned and inside its page, and no two that are alive at once overlap.
 * A fault is PRT_INVALID_ARGUMENT. A build with assertions checks every layout so. */
PRT_MUST_USE prt_status prt_arena_verify(const prt_arena *arena, const prt_allocation *newest, prt_region *scratch,
                                         prt_error *error);

/* Makes a tensor lie `start` bytes into the host's or a device's buffer. */
void prt_set_address(prt_tensor *tensor, void *memory, size_t start);

/* Gives those allocations' tensors their addresses, in the blocks of the arena's pages. */
void prt_arena_set_addresses(const prt_arena *arena, prt_allocation *newest);

/* The same, after giving the pages memory of their own. */
PRT_MUST_USE prt_status prt_arena_commit(prt_arena *arena, prt_allocation *newest, prt_error *error);
void prt_arena_release(prt_arena *arena);

#endif

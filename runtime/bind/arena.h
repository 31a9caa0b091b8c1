/* The memory planner: blocks whose lifetimes do not overlap share an arena's bytes. */
#ifndef PRT_RUNTIME_BIND_ARENA_H
#define PRT_RUNTIME_BIND_ARENA_H

#include "runtime/bind/plan.h"

/* The storage of one tensor and its views. */
typedef struct prt_allocation {
    prt_tensor *tensor;   /* gets the address, and tells the size and the memory */
    size_t first, last;   /* the steps that write it and last read it */
    const void *contents; /* if set, uploaded once, and the block is never reused */
    bool is_external;     /* the application provides it */
    size_t page, offset, size;
    struct prt_allocation *earlier; /* blocks are listed from the newest to the oldest */
} prt_allocation;

/* One allocation. An arena has several only where a device limits their size, or for `separate_buffers`. */
typedef struct prt_page {
    void *memory;
    size_t capacity, needed;
} prt_page;

/* Set `plan` and `on_device`, and zero the rest, to begin. Capacity is kept from layout to layout. */
typedef struct prt_arena {
    const prt_plan *plan;
    bool on_device;
    prt_page *pages;
    size_t page_count, page_capacity;
    size_t bytes; /* what the last layout needs */
} prt_arena;

/* The most that one tensor on the plan's device may take. */
size_t prt_largest_device_tensor(const prt_plan *plan);

/* Gives a page at least `bytes` and slack, losing its contents. It grows geometrically. */
PRT_MUST_USE prt_status prt_page_reserve(const prt_plan *plan, bool on_device, prt_page *page, size_t bytes,
                                         prt_error *error);
void prt_page_release(const prt_plan *plan, bool on_device, prt_page *page);

/* Chooses offsets for the blocks that lie in the arena's memory. */
PRT_MUST_USE prt_status prt_arena_lay_out(prt_arena *arena, prt_allocation *newest, prt_region *scratch,
                                          prt_error *error);

/* Gives those blocks' tensors their addresses, in the arena's own pages or else in `supplied`. */
PRT_MUST_USE prt_status prt_arena_commit(prt_arena *arena, prt_allocation *newest, char *supplied, prt_error *error);
void prt_arena_release(prt_arena *arena);

#endif

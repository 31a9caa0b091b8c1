/* A context's heap, on the host or the device: the one piece of memory from which all of its segments and bodies borrow
 * during a run. heap.c explains how. */
#ifndef PRT_RUNTIME_EXEC_HEAP_H
#define PRT_RUNTIME_EXEC_HEAP_H

#include "runtime/bind/arena/arena.h"

enum { PRT_HEAP_SPARES = 8 };

typedef struct prt_heap {
    prt_arena arena;         /* its pages. Its `bytes` are the most that this run has spanned */
    prt_allocator allocator; /* hands out blocks of a host heap, for regions */
    size_t taken_bytes;

    /* The free ranges below `top`, by rising offset. Everything from `top` on is free too. */
    struct prt_heap_gap *gaps;
    size_t gap_count, gap_capacity, block_count, top;

    /* The buffers of the largest blocks that have overflowed in this run and been given back, by falling size. */
    struct prt_heap_buffer {
        void *memory;
        size_t capacity;
    } spares[PRT_HEAP_SPARES];
    size_t spare_count;

    /* A fixed heap lies in the application's memory, or in none if it only measures. */
    bool is_fixed;
    char *fixed_memory;
    size_t fixed_bytes;
} prt_heap;

/* The heap must not move afterwards. */
void prt_heap_begin(prt_heap *heap, const prt_plan *plan, bool on_device);

/* Frees the memory of a heap that has no blocks out. It can be used again. */
void prt_heap_release(prt_heap *heap);

/* Fills an unused block with uninitialised memory, aligned and with slack as for a tensor. A fixed heap leaves the
 * block unused if it has the bytes, but not in one piece. */
PRT_MUST_USE prt_status prt_heap_take(prt_heap *heap, size_t bytes, prt_heap_block *block, prt_error *error);

/* Does nothing for an unused block. The contents stay until the heap is next used, unless it must grow. */
void prt_heap_give_back(prt_heap_block *block);

/* Whether some of the blocks that have been taken did not fit. */
bool prt_heap_must_grow(const prt_heap *heap);

/* For a heap that has no blocks out: makes room for those that it had, so that the same requests allocate nothing. */
PRT_MUST_USE prt_status prt_heap_grow(prt_heap *heap, prt_error *error);

#endif

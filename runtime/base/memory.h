/* Allocation through the caller's allocator, and checked size arithmetic. */
#ifndef PRT_RUNTIME_BASE_MEMORY_H
#define PRT_RUNTIME_BASE_MEMORY_H

#include "runtime/base/assertion.h"
#include "runtime/include/plumbrt.h"

/* A tensor's storage starts at a multiple of PRT_ALIGNMENT (a view need not), and PRT_SLACK bytes past its end may be
 * read, though never written. */
enum { PRT_ALIGNMENT = 64, PRT_SLACK = 64 };

#define PRT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PRT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Each yields false on overflow, for any integer types. */
#define prt_checked_add(a, b, result) (!__builtin_add_overflow(a, b, result))
#define prt_checked_multiply(a, b, result) (!__builtin_mul_overflow(a, b, result))

/* A count from a model, where one above any tensor's length means the same as any other. A cast would wrap it on a
 * 32-bit machine. `count` is not negative. */
static inline size_t prt_clamp_count(int64_t count)
{
    return (size_t)PRT_MIN(count, PTRDIFF_MAX);
}

static inline size_t prt_divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline size_t prt_round_up(size_t value, size_t multiple)
{
    return prt_divide_up(value, multiple) * multiple;
}

/* For a function that prefetches. The compiler drops a call that does nothing else. */
#define PRT_PREFETCHING static inline __attribute__((always_inline))

/* Asks for an object that will be needed shortly. It may be NULL if `bytes` is 1. */
PRT_PREFETCHING void prt_prefetch(const void *object, size_t bytes)
{
    __builtin_prefetch(object);
    for (size_t offset = PRT_ALIGNMENT; offset < bytes; offset += PRT_ALIGNMENT)
        __builtin_prefetch((const char *)object + offset);
}

/* The C library's allocator, and its two functions. */
const prt_allocator *prt_default_allocator(void);
void *prt_libc_allocate(void *user_data, size_t size, size_t alignment);
void prt_libc_release(void *user_data, void *memory);

/* Zeroed memory for `count` objects. NULL on overflow or exhaustion, and never for a count of zero. */
void *prt_allocate(const prt_allocator *allocator, size_t count, size_t size);

/* Uninitialised memory, aligned and with slack as for a tensor. */
void *prt_allocate_buffer(const prt_allocator *allocator, size_t bytes);

/* Accepts NULL. */
void prt_release(const prt_allocator *allocator, void *memory);

/* Makes room for `needed` items in the array that `array_address` points to, keeping its contents and zeroing the rest.
 * Capacity grows geometrically. On failure the array is unchanged. */
PRT_MUST_USE bool prt_reserve(const prt_allocator *allocator, void *array_address, size_t *capacity, size_t needed,
                              size_t item_size);

/* A bump allocator: it hands out memory that is all given back at once. Set `allocator` and zero the rest to begin. */
typedef struct prt_region {
    const prt_allocator *allocator;
    struct prt_chunk *first, *current;
} prt_region;

/* As prt_allocate and prt_allocate_buffer. */
void *prt_region_allocate(prt_region *region, size_t count, size_t size);
void *prt_region_buffer(prt_region *region, size_t bytes);

/* A copy of `count` objects, or NULL. `items` may be NULL for a count of zero. */
void *prt_region_copy(prt_region *region, const void *items, size_t count, size_t size);

/* A copy of `length` bytes with a NUL after them, or NULL. */
char *prt_region_text(prt_region *region, const char *text, size_t length);

/* The concatenation of three strings, or NULL when memory is exhausted. */
char *prt_region_join(prt_region *region, const char *first, const char *second, const char *third);

/* Sees to it that one buffer of `bytes` needs no allocation after the next reset. False when memory is exhausted. */
PRT_MUST_USE bool prt_region_make_room(prt_region *region, size_t bytes);

/* Takes everything back but keeps the capacity, so that the same requests allocate nothing the next time. */
void prt_region_reset(prt_region *region);
void prt_region_release(prt_region *region);

#endif

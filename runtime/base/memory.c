/* Allocation through the caller's allocator, growing arrays, and regions. */
#include "runtime/base/memory.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* AddressSanitizer sees only whole chunks unless it is told what has been handed out. A gap follows each piece. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

enum { OBJECT_ALIGNMENT = alignof(max_align_t), MIN_CHUNK_BYTES = 512, MAX_DOUBLED_CHUNK_BYTES = 64 * 1024 };

/* No request is larger, so adding headers and slack to one cannot overflow. */
#define MAX_REQUEST_BYTES (SIZE_MAX / 4)

/* A region is a list of chunks, which it fills in order. A chunk's memory begins PRT_ALIGNMENT bytes after the header.
 */
typedef struct prt_chunk {
    struct prt_chunk *next;
    size_t capacity, used;
} prt_chunk;

void *prt_libc_allocate(void *user_data, size_t size, size_t alignment)
{
    void *memory;

    (void)user_data;
    return posix_memalign(&memory, PRT_MAX(alignment, sizeof(void *)), size) == 0 ? memory : NULL;
}

void prt_libc_release(void *user_data, void *memory)
{
    (void)user_data;
    free(memory);
}

const prt_allocator *prt_default_allocator(void)
{
    static const prt_allocator allocator = {prt_libc_allocate, prt_libc_release, NULL};

    return &allocator;
}

static bool request_size(size_t count, size_t size, size_t *bytes)
{
    return prt_checked_multiply(count, size, bytes) && *bytes <= MAX_REQUEST_BYTES;
}

void *prt_allocate(const prt_allocator *allocator, size_t count, size_t size)
{
    size_t bytes;

    if (!request_size(count, size, &bytes))
        return NULL;
    void *memory = allocator->allocate(allocator->user_data, PRT_MAX(bytes, 1), OBJECT_ALIGNMENT);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *prt_allocate_buffer(const prt_allocator *allocator, size_t bytes)
{
    if (bytes > MAX_REQUEST_BYTES)
        return NULL;
    return allocator->allocate(allocator->user_data, bytes + PRT_SLACK, PRT_ALIGNMENT);
}

void prt_release(const prt_allocator *allocator, void *memory)
{
    if (memory)
        allocator->release(allocator->user_data, memory);
}

bool prt_reserve(const prt_allocator *allocator, void *array_address, size_t *capacity, size_t needed, size_t item_size)
{
    void *old;

    if (needed <= *capacity)
        return true;
    const size_t grown_capacity = PRT_MAX(needed, 2 * *capacity);
    void *grown = prt_allocate(allocator, grown_capacity, item_size);
    if (!grown)
        return false;
    memcpy(&old, array_address, sizeof old);
    if (old)
        memcpy(grown, old, *capacity * item_size);
    prt_release(allocator, old);
    memcpy(array_address, &grown, sizeof grown);
    *capacity = grown_capacity;
    return true;
}

/* Frees the chunks from `*link` on, and returns what they could hold. */
static size_t release_chunks(const prt_allocator *allocator, prt_chunk **link)
{
    size_t capacity = 0;

    while (*link) {
        prt_chunk *chunk = *link;

        *link = chunk->next;
        capacity += chunk->capacity;
        ASAN_UNPOISON_MEMORY_REGION(chunk, PRT_ALIGNMENT + chunk->capacity);
        prt_release(allocator, chunk);
    }
    return capacity;
}

/* Replaces the unused chunks with one that holds more than all of them: whatever fitted before still does, and a
 * request that creeps upward allocates only now and then. */
static prt_chunk *add_chunk(prt_region *region, size_t bytes)
{
    prt_chunk **link = region->current ? &region->current->next : &region->first;
    const size_t doubled = region->current ? PRT_MIN(2 * region->current->capacity, MAX_DOUBLED_CHUNK_BYTES) : 0;
    const size_t replaced = release_chunks(region->allocator, link);
    const size_t needed = PRT_MAX(PRT_MAX(bytes, replaced + replaced / 2), PRT_MAX(doubled, MIN_CHUNK_BYTES));
    const size_t capacity = prt_round_up(needed, PRT_ALIGNMENT);
    prt_chunk *chunk = prt_allocate_buffer(region->allocator, PRT_ALIGNMENT + capacity);

    if (chunk) {
        *chunk = (prt_chunk){.capacity = capacity};
        ASAN_POISON_MEMORY_REGION((char *)chunk + PRT_ALIGNMENT, capacity);
    }
    return *link = chunk;
}

/* Every chunk ends with slack, so a buffer needs none of its own. */
static void *take(prt_region *region, size_t needed, size_t alignment)
{
    PRT_ASSERT(region->allocator && needed <= MAX_REQUEST_BYTES);

    /* Where a gap follows each piece, the slack of a buffer must come before it. */
    const bool has_own_slack = GUARD_BYTES > 0 && alignment == PRT_ALIGNMENT;
    const size_t readable = needed + (has_own_slack ? PRT_SLACK : 0);
    const size_t bytes = readable + GUARD_BYTES;
    prt_chunk *chunk = region->current ? region->current : region->first;

    while (chunk && prt_round_up(chunk->used, alignment) + bytes > chunk->capacity)
        chunk = chunk->next;
    if (!chunk)
        chunk = add_chunk(region, bytes);
    if (!chunk)
        return NULL;

    const size_t start = prt_round_up(chunk->used, alignment);
    chunk->used = start + bytes;
    PRT_ASSERT(chunk->used <= chunk->capacity);
    region->current = chunk;
    ASAN_UNPOISON_MEMORY_REGION((char *)chunk + PRT_ALIGNMENT + start, readable);
    return (char *)chunk + PRT_ALIGNMENT + start;
}

void *prt_region_allocate(prt_region *region, size_t count, size_t size)
{
    size_t bytes;

    if (!request_size(count, size, &bytes))
        return NULL;
    void *memory = take(region, bytes, OBJECT_ALIGNMENT);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *prt_region_buffer(prt_region *region, size_t bytes)
{
    return bytes <= MAX_REQUEST_BYTES ? take(region, bytes, PRT_ALIGNMENT) : NULL;
}

void *prt_region_copy(prt_region *region, const void *items, size_t count, size_t size)
{
    void *copy = prt_region_allocate(region, count, size);

    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *prt_region_text(prt_region *region, const char *text, size_t length)
{
    char *copy = length < MAX_REQUEST_BYTES ? take(region, length + 1, 1) : NULL;

    if (!copy)
        return NULL;
    if (length > 0)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *prt_region_join(prt_region *region, const char *first, const char *second, const char *third)
{
    char *joined = prt_region_allocate(region, strlen(first) + strlen(second) + strlen(third) + 1, 1);

    if (joined)
        stpcpy(stpcpy(stpcpy(joined, first), second), third);
    return joined;
}

bool prt_region_make_room(prt_region *region, size_t bytes)
{
    const size_t needed = bytes + PRT_SLACK + GUARD_BYTES;

    for (const prt_chunk *chunk = region->first; chunk; chunk = chunk->next)
        if (chunk->capacity >= needed)
            return true;
    return bytes <= MAX_REQUEST_BYTES && add_chunk(region, needed) != NULL;
}

void prt_region_reset(prt_region *region)
{
    if (!region->current)
        return;
    for (prt_chunk *chunk = region->first; chunk; chunk = chunk->next) {
        ASAN_POISON_MEMORY_REGION((char *)chunk + PRT_ALIGNMENT, chunk->used);
        chunk->used = 0;
    }
    region->current = NULL;
}

void prt_region_release(prt_region *region)
{
    release_chunks(region->allocator, &region->first);
    region->current = NULL;
}

/* A decoder reads all of its weights for each token, in the order in which they were packed. So they are put one after
 * the other into large chunks. A step that prefetches past its own weights then fetches the next step's, and the chunks
 * can have huge pages, which save most walks of the page tables.
 *
 * A chunk's unused end is never touched, and so takes no memory beyond the last huge page. An application's allocator
 * or limit would count it all the same, so with those each step's weights have an allocation of their own.
 *
 * Kernels pack under the plan's lock. All of the store is released with the plan. */
#include "backends/simd/weight_store.h"

#include "runtime/base/os.h"
#include "runtime/base/quota.h"
#include "runtime/base/threads.h"
#include "runtime/interface/environment.h"

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_POOLED_BYTES = 4 * HUGE_PAGE_BYTES, /* of a plan. Fewer stay in the cache, and a huge page would add too much */
    MAX_CHUNK_BYTES = 16 * HUGE_PAGE_BYTES
};

/* Lies before a step's weights. Another context may be running that step while the next is packed. */
typedef struct prt_stored_weights {
    _Alignas(PRT_ALIGNMENT) atomic_bool has_next;
    prt_upcoming next;
} prt_stored_weights;

/* Each allocation begins with a link to the one before. */
static char *add_allocation(prt_simd *simd, size_t bytes)
{
    void **link = prt_allocate_buffer(simd->allocator, PRT_ALIGNMENT + bytes);

    if (!link)
        return NULL;
    *link = simd->weights.last;
    simd->weights.last = link;
    return (char *)link + PRT_ALIGNMENT;
}

/* Begins at a huge page. */
static char *add_chunk(prt_simd *simd, size_t bytes)
{
    char *chunk = add_allocation(simd, HUGE_PAGE_BYTES + bytes);

    if (!chunk)
        return NULL;
    chunk += -(uintptr_t)chunk % HUGE_PAGE_BYTES;
    prt_os_prefer_huge_pages(chunk, bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES);
    return chunk;
}

static void *take(prt_simd *simd, size_t bytes)
{
    prt_weight_store *store = &simd->weights;

    store->total += bytes;
    if (bytes > store->room) {
        if (store->total < MIN_POOLED_BYTES || !prt_quota_can_spare(simd->allocator, MAX_CHUNK_BYTES))
            return add_allocation(simd, bytes);
        if (bytes > MAX_CHUNK_BYTES / 4)
            return add_chunk(simd, bytes);
        store->next = add_chunk(simd, MAX_CHUNK_BYTES);
        store->room = store->next ? MAX_CHUNK_BYTES : 0;
        if (!store->next)
            return NULL;
    }
    store->next += bytes;
    store->room -= bytes;
    return store->next - bytes;
}

void *prt_store_weights(const prt_step *step, size_t bytes, size_t panels)
{
    prt_simd *simd = step->shared;
    prt_stored_weights *previous = simd->weights.newest;
    prt_stored_weights *own =
        bytes <= SIZE_MAX / 4 ? take(simd, sizeof *own + prt_round_up(bytes, PRT_ALIGNMENT)) : NULL;

    if (!own)
        return NULL;
    atomic_init(&own->has_next, false);
    if (previous && panels > 0 && bytes <= INT32_MAX) {
        previous->next = (prt_upcoming){.address = (uintptr_t)own,
                                        .parts = (uint32_t)panels,
                                        .part_bytes = (uint32_t)(bytes / panels),
                                        .max_bytes = (uint32_t)(simd->processor.l2_bytes / 4)};
        previous->has_next = true;
    }
    simd->weights.newest = own;
    return own + 1;
}

void prt_announce_next_weights(const prt_step *step)
{
    const prt_stored_weights *own = (const prt_stored_weights *)step->packed - 1;
    const prt_simd *simd = step->shared;
    prt_threads *threads = step->call.environment->threads;

    if (prt_threads_count(threads) == 1 || !own->has_next || simd->weights.total < MIN_POOLED_BYTES)
        return;
    threads->upcoming = own->next;
    threads->are_awake = true; /* so many such steps follow that waking them pays, though one alone would not */
}

void prt_leave_stored_weights(void *shared, const prt_allocator *allocator, void *packed)
{
    (void)shared;
    (void)allocator;
    (void)packed;
}

void prt_release_weight_store(prt_simd *simd)
{
    for (void **link = simd->weights.last, **previous; link; link = previous) {
        previous = *link;
        prt_release(simd->allocator, (void *)link);
    }
}

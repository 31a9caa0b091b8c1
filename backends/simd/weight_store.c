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

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_POOLED_BYTES = 4 * HUGE_PAGE_BYTES, /* of a plan. Fewer stay in the cache, and a huge page would add too much */
    MAX_CHUNK_BYTES = 16 * HUGE_PAGE_BYTES
};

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

void *prt_store_weights(const prt_step *step, size_t bytes)
{
    prt_simd *simd = step->shared;
    prt_weight_store *store = &simd->weights;

    if (bytes > SIZE_MAX / 4)
        return NULL;
    bytes = prt_round_up(bytes, PRT_ALIGNMENT);
    store->total += bytes;
    if (bytes > store->room || !store->next) {
        if (store->total < MIN_POOLED_BYTES || !prt_quota_can_spare(simd->allocator, MAX_CHUNK_BYTES))
            return add_allocation(simd, bytes);
        if (bytes > MAX_CHUNK_BYTES / 4)
            return add_chunk(simd, bytes);
        store->next = add_chunk(simd, MAX_CHUNK_BYTES);
        store->room = MAX_CHUNK_BYTES;
        if (!store->next)
            return NULL;
    }
    store->next += bytes;
    store->room -= bytes;
    return store->next - bytes;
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

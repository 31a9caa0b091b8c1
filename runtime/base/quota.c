/* Counting the bytes that are held. Each allocation has a header that tells how many to give back. */
#include "runtime/base/quota.h"

#include "runtime/base/memory.h"

/* Lies just before the memory that is handed out. */
typedef struct header {
    size_t total;   /* the bytes that were taken from the source */
    size_t padding; /* those of them that come before the memory, this header included */
} header;

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    prt_quota *quota = user_data;
    const size_t padding = PRT_MAX(alignment, sizeof(header)), total = size + padding;
    const size_t held = atomic_fetch_add(&quota->held, total) + total;
    char *memory = NULL;

    if (held <= quota->limit)
        memory = quota->source.allocate(quota->source.user_data, total, padding);
    else
        atomic_store(&quota->refused, held);
    if (!memory) {
        atomic_fetch_sub(&quota->held, total);
        return NULL;
    }
    ((header *)(memory + padding))[-1] = (header){total, padding};
    return memory + padding;
}

static void release(void *user_data, void *memory)
{
    prt_quota *quota = user_data;
    const header given = ((header *)memory)[-1];

    PRT_ASSERT(given.total <= atomic_load(&quota->held));
    atomic_fetch_sub(&quota->held, given.total);
    quota->source.release(quota->source.user_data, (char *)memory - given.padding);
}

void prt_quota_begin(prt_quota *quota, const prt_options *options)
{
    *quota = (prt_quota){.allocator = {allocate, release, quota},
                         .source = options->allocator,
                         .limit = prt_options_get_limit(options, PRT_LIMIT_TOTAL_BYTES)};
}

bool prt_quota_can_spare(const prt_allocator *allocator, size_t bytes)
{
    enum { MARGIN = 64 };
    prt_quota *quota = allocator->user_data;

    return allocator->allocate == allocate && quota->source.allocate == prt_libc_allocate &&
           atomic_load(&quota->held) + (uint64_t)MARGIN * bytes <= quota->limit;
}

prt_status prt_quota_explain(prt_quota *quota, prt_status status, prt_error *error)
{
    const size_t refused = status == PRT_OUT_OF_MEMORY ? atomic_exchange(&quota->refused, 0) : 0;
    const prt_options options = {.limits = {[PRT_LIMIT_TOTAL_BYTES] = quota->limit}};

    return refused ? prt_check_limit(&options, PRT_LIMIT_TOTAL_BYTES, "the plan and its contexts need", refused, error)
                   : status;
}

/* An allocator that enforces PRT_LIMIT_TOTAL_BYTES on top of the caller's. It is thread-safe if that one is. */
#ifndef PRT_RUNTIME_BASE_QUOTA_H
#define PRT_RUNTIME_BASE_QUOTA_H

#include <stdatomic.h>

#include "runtime/base/options.h"

typedef struct prt_quota {
    prt_allocator allocator, source;
    uint64_t limit;
    atomic_size_t held;
    atomic_size_t refused; /* the total that the last refused request would have made */
} prt_quota;

/* The quota must not move afterwards. */
void prt_quota_begin(prt_quota *quota, const prt_options *options);

/* Whether it does no harm to take `bytes` that may never be touched: the allocator is a quota on the C library's, and
 * is far from its limit. */
bool prt_quota_can_spare(const prt_allocator *allocator, size_t bytes);

/* Turns an out-of-memory failure that the quota caused into one that names the limit. */
prt_status prt_quota_explain(prt_quota *quota, prt_status status, prt_error *error);

#endif

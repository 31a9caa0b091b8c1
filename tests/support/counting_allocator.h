/* An allocator that counts, and can refuse one request. It is thread-safe. */
#ifndef TESTS_SUPPORT_COUNTING_ALLOCATOR_H
#define TESTS_SUPPORT_COUNTING_ALLOCATOR_H

#include <stdatomic.h>

#include "runtime/include/plumbrt.h"

typedef struct allocation_counts {
    atomic_size_t requests, live_blocks, live_bytes;
    atomic_size_t peak_bytes; /* exact only if one thread allocates */
    size_t refused_request;   /* counted from 1; 0 refuses none */
} allocation_counts;

prt_allocator counting_allocator(allocation_counts *counts);

#endif

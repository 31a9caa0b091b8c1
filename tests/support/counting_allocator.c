/* Counts the requests that it passes on to the C library. */
#include "tests/support/counting_allocator.h"

#include <malloc.h>
#include <stdlib.h>

#include "runtime/base/memory.h"

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    allocation_counts *counts = user_data;
    void *memory = ++counts->requests == counts->refused_request ? NULL : prt_libc_allocate(NULL, size, alignment);

    if (memory) {
        counts->live_blocks++;
        counts->live_bytes += malloc_usable_size(memory);

        const size_t live = counts->live_bytes;
        if (live > counts->peak_bytes)
            counts->peak_bytes = live;
    }
    return memory;
}

static void release(void *user_data, void *memory)
{
    allocation_counts *counts = user_data;

    counts->live_blocks--;
    counts->live_bytes -= malloc_usable_size(memory);
    free(memory);
}

prt_allocator counting_allocator(allocation_counts *counts)
{
    return (prt_allocator){allocate, release, counts};
}

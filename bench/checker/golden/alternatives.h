/* The other ways in which a node could have been written: the attributes that converters get wrong. */
#ifndef BENCH_CHECKER_GOLDEN_ALTERNATIVES_H
#define BENCH_CHECKER_GOLDEN_ALTERNATIVES_H

#include "bench/common/graphs.h"

typedef struct variant {
    const char *label; /* such as "half_pixel + floor" or "ceil_mode=1" */
    const prt_node *node;
} variant;

typedef struct variant_list {
    const char *as_written; /* the file's own setting, labelled in the same way */
    variant *items;
    size_t count;
} variant_list;

/* Empty for a node that has no such attributes. */
variant_list variants_of(const prt_node *node, prt_region *region);

#endif

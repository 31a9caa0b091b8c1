/* The other ways in which a node could have been written: the attributes that converters get wrong. */
#ifndef BENCH_CHECKER_GOLDEN_ALTERNATIVES_H
#define BENCH_CHECKER_GOLDEN_ALTERNATIVES_H

#include "bench/common/graphs.h"

typedef struct alternative {
    const char *label; /* such as "half_pixel + floor" or "ceil_mode=1" */
    const prt_node *node;
} alternative;

typedef struct alternative_list {
    const char *as_written; /* the file's own setting, labelled in the same way */
    alternative *items;
    size_t count;
} alternative_list;

/* Empty for a node that has no such attributes. */
alternative_list alternatives_of(const prt_node *node, prt_region *region);

/* A copy of the node with that attribute, whose value must last. NULL if the operator, at its opset, refuses it. */
const prt_node *with_attribute(const prt_node *node, const prt_attribute *attribute, prt_region *region);

#endif

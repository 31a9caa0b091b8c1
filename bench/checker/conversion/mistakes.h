/* What a node might have been, if a converter got its rounding, its padding or its axes wrong. */
#ifndef BENCH_CHECKER_CONVERSION_MISTAKES_H
#define BENCH_CHECKER_CONVERSION_MISTAKES_H

#include "bench/common/graphs.h"

typedef struct variant {
    const char *label, *as_written; /* such as "axis=1" and "axis=3" */
    const prt_node *node;
    const prt_tensor *operand; /* NULL, or a constant in place of input `position` */
    size_t position;
    int plausibility; /* how much more like a converter's work it is than the node as written; 0 if they are alike */
} variant;

typedef struct variant_list {
    variant *items;
    size_t count;
} variant_list;

/* `inputs` are those that the node got. The likelier variants come first, and some may be invalid. */
variant_list variants_of(const prt_graph *graph, const prt_node *node, const prt_tensor **inputs, prt_region *region);

/* Such as "pads=[0, 1]". NULL for an attribute that is a tensor or a graph. */
const char *describe_attribute(const prt_attribute *attribute, prt_region *region);

#endif

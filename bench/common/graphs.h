/* Questions about graphs and steps, answered in the file's own names. */
#ifndef BENCH_COMMON_GRAPHS_H
#define BENCH_COMMON_GRAPHS_H

#include "bench/common/heap.h"
#include "runtime/exec/inspect.h"

typedef struct node_list {
    const prt_node **items;
    size_t count;
} node_list;

bool has_node(node_list nodes, const prt_node *node);
node_list copy_nodes(node_list nodes, prt_region *region);

/* A node's own inputs, and the extra ones that its bodies capture or a fusion adds. */
static inline size_t operand_count(const prt_node *node)
{
    return node->input_count + node->extra_count;
}

/* The file's nodes that a plan's node stands for, each once, in an order in which they can run. The list is empty if
 * `node` is NULL. */
node_list origins_of(const prt_node *node, prt_region *region);
text_list names_of(node_list nodes, prt_region *region);

/* Such as "Conv+Relu". */
const char *operators_of(node_list nodes, prt_region *region);

/* Such as `"conv1", "bn1" and 3 more`. */
const char *quote_names(text_list names, size_t max_shown, prt_region *region);

/* Whether the node is part of a .tflite file's operator on an image, and so has on axis 1 what the file has last. */
bool has_moved_channels(const prt_graph *graph, const prt_node *node);

/* NULL for an input, a capture or a constant. */
const prt_node *producer_of(const prt_graph *graph, prt_value_id value);

/* An initializer, or what a Constant node holds. NULL for any other value. */
const prt_tensor *constant_of(const prt_graph *graph, prt_value_id value);

/* PRT_NO_VALUE if the graph has no such value. */
prt_value_id value_named(const prt_graph *graph, const char *name);

/* NULL if absent. */
const prt_attribute *attribute_named(const prt_node *node, const char *name);

/* "view", "reorder", "upload", "download", or the kernel's name. */
const char *kernel_name(const prt_step *step);
const char *backend_name(const prt_step *step);

static inline bool is_transfer(prt_step_kind kind)
{
    return kind == PRT_STEP_UPLOAD || kind == PRT_STEP_DOWNLOAD;
}

/* Whether the step computes nodes. The other steps reorder or transfer a value for a later step. */
static inline bool runs_nodes(prt_step_kind kind)
{
    return kind == PRT_STEP_KERNEL || kind == PRT_STEP_VIEW;
}

#endif

/* A few of a graph's nodes with the values that flow into them: something to replay, or to write as a model. */
#ifndef BENCH_CHECKER_SUBGRAPH_H
#define BENCH_CHECKER_SUBGRAPH_H

#include "bench/checker/model_map.h"

/* The tensor is on the host and contiguous. */
typedef struct graph_value {
    prt_value_id id;
    const prt_tensor *tensor;
} graph_value;

typedef struct value_list {
    graph_value *items;
    size_t count;
} value_list;

/* NULL if the list lacks the value. */
const prt_tensor *find_tensor(value_list values, prt_value_id id);

typedef struct subgraph {
    const graph_map *graph;
    node_list nodes;   /* in an order in which they can run */
    value_list inputs; /* constants included */
} subgraph;

/* Gives a value that is at hand, or NULL to have its producer join the subgraph. Constants need not be given. */
typedef const prt_tensor *value_source(void *data, prt_value_id value);

/* Adds what it takes to compute `value`. False if that needs an input that the source lacks, or a node with bodies. */
bool extend_subgraph(subgraph *part, prt_value_id value, value_source *source, void *data, prt_region *region);

/* May replace a node's output before the next node reads it. `position` is the node's, in the subgraph. */
typedef void output_editor(void *data, size_t position, const prt_tensor **inputs, prt_tensor *output);

/* Runs the nodes on the reference kernels. `values` receives the inputs and every output. `edit` may be NULL. */
PRT_MUST_USE prt_status replay(const subgraph *part, output_editor *edit, void *data, prt_region *region,
                               value_list *values, prt_error *error);

/* Copies, with their tensors, that outlast the region of the original. Constants stay in the model. */
value_list clone_values(const graph_map *graph, value_list values, prt_region *region);
subgraph clone_subgraph(const subgraph *part, prt_region *region);

#endif

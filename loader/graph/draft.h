/* A draft is a graph while it is open in the builder. Only the builder's own files see it. */
#ifndef PRT_LOADER_GRAPH_DRAFT_H
#define PRT_LOADER_GRAPH_DRAFT_H

#include "loader/graph/builder.h"

typedef struct prt_draft_value {
    prt_value value;
    bool is_default; /* a constant that a context may replace, so that bodies must capture it like data */

    /* Only one node and one of its bodies are under construction at a time, so these replace two hash tables. */
    const struct prt_draft *seen_by; /* the last body to use the value, */
    prt_value_id seen_as;            /* and its number there */
    const prt_node *passed_to;       /* the last node to take it as an extra input, */
    size_t passed_as;                /* and which input that is */
} prt_draft_value;

typedef struct prt_draft {
    prt_graph *graph;
    struct prt_draft *parent; /* NULL for the main graph */
    prt_node *owner;          /* the parent's node whose body this is */
    size_t depth;             /* 0 for the main graph */

    /* The graph's own arrays. */
    prt_value_id *inputs, *outputs;
    prt_port *input_ports, *output_ports;
    size_t max_inputs, max_outputs;

    /* These grow, and are copied into the graph at its end. */
    prt_draft_value *values;
    size_t value_count, value_capacity;
    prt_node **nodes;
    size_t node_count, node_capacity;
    prt_capture *captures;
    size_t capture_count, capture_capacity;

    /* What the bodies of the node under construction capture. That node's extra_count counts them. */
    prt_value_id *extra_inputs;
    size_t extra_input_capacity;
} prt_draft;

/* As prt_builder_add_value, in any open graph. */
PRT_MUST_USE prt_status prt_draft_add_value(prt_builder *builder, prt_draft *draft, prt_value value, prt_value_id *id);

/* Releases the innermost draft, and makes its parent the innermost. */
void prt_draft_close(prt_builder *builder);

/* Gives the innermost graph its nodes in an order in which they can run, which is their own if that will do. */
PRT_MUST_USE prt_status prt_draft_sort_nodes(prt_builder *builder);

#endif

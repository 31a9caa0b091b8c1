/* What the checker knows of a model before it runs. Every value of every graph, bodies included, has a slot: its
 * graph's `first_slot` plus its id. The main graph comes first, so there a value's slot is its id. */
#ifndef BENCH_CHECKER_MODEL_MAP_H
#define BENCH_CHECKER_MODEL_MAP_H

#include "bench/common/graphs.h"
#include "runtime/graph/model.h"

typedef struct graph_map {
    const prt_graph *graph;
    size_t first_slot;
    const prt_node *top_owner;  /* the main graph's node that holds this body; NULL for the main graph */
    const prt_node **producers; /* by value; NULL for inputs, captures and constants */
    bool *is_known;             /* by value: it follows from constants and shapes alone */
} graph_map;

typedef struct model_map {
    const prt_model *model;
    graph_map *graphs; /* the main graph first */
    size_t graph_count, slot_count;
} model_map;

model_map map_model(const prt_model *model, prt_region *region);

/* The graph that holds one of the file's nodes; NULL for any other node. */
const graph_map *graph_holding(const model_map *map, const prt_node *node);

/* Marks, by value, all that the marked ones are computed from. */
void mark_ancestors(const prt_graph *graph, bool *marks);

/* `flags` holds a set of bits for each slot. Each value gains the bits of every value that it is computed from. The
 * values in a node's bodies count as part of its outputs. */
void propagate_flags(const model_map *map, uint8_t *flags);

/* Whether any of the node's outputs is marked. */
bool is_marked(const prt_node *node, const bool *marks);

/* Whether the node may round its result to steps of a scale. */
bool quantizes(const prt_node *node);

/* Where an operator takes its output's scale, with the zero point after it. SIZE_MAX if it does not quantize. */
size_t output_scale_position(const prt_node *node);

/* The half type that the file gives a value which is computed in float32; otherwise `computed`. */
prt_type type_in_file(const model_map *map, size_t slot, prt_type computed);

/* The length of the blocks in which a product may quantize its first operand to 8 bits, or 0. */
size_t int8_block_of(const prt_node *node);

/* The distance between the numbers that a value of the main graph can hold, if it is dequantized with one constant
 * scale and then only moved. Otherwise 0. */
double quantization_step(const model_map *map, size_t slot);

/* Whether the node, or one in its bodies, selects or rounds, so that a tiny change can flip its result. */
bool can_flip(const prt_node *node);

/* Whether the node makes a list, in which one flip can move, add or remove whole items. */
bool selects_items(const prt_node *node);

#endif

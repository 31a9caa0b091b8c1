/* Which nodes treat each position of a sequence alone. Positions are the second axis from the end. */
#ifndef PRT_LOADER_PLAN_POSITIONS_H
#define PRT_LOADER_PLAN_POSITIONS_H

#include "runtime/graph/graph.h"

/* If a position of the node's one output follows from just that position of some inputs, gives those as PRT_INPUT bits.
 * Its other inputs are the same for all positions. Otherwise 0. */
uint32_t prt_positional_inputs(const prt_graph *graph, const prt_node *node);

#endif

/* Making a graph of float16 or bfloat16 compute in float32. */
#ifndef PRT_LOADER_GRAPH_WIDEN_HALVES_H
#define PRT_LOADER_GRAPH_WIDEN_HALVES_H

#include "loader/graph/builder.h"

/* For the finished main graph, whose bodies it changes too. */
PRT_MUST_USE prt_status prt_widen_halves(prt_builder *builder, prt_graph *graph);

#endif

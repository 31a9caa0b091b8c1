/* Running one node on its reference kernel, outside any context. */
#ifndef PRT_RUNTIME_BIND_EVALUATE_H
#define PRT_RUNTIME_BIND_EVALUATE_H

#include "runtime/graph/graph.h"

/* Runs one node without bodies, parts or epilogue on its reference kernel. `inputs` are on the host and contiguous, and
 * NULL where omitted. `outputs`, one for each of the node's, get their memory from `region`. */
PRT_MUST_USE prt_status prt_evaluate(const prt_node *node, const prt_tensor **inputs, prt_region *region,
                                     prt_tensor *outputs, prt_error *error);

#endif

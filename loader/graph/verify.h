/* The graph verifier. Builds with assertions run it after loading and after each rewrite, so that a fault is reported
 * where it was made and not where it does harm. A release build links none of it. */
#ifndef PRT_LOADER_GRAPH_VERIFY_H
#define PRT_LOADER_GRAPH_VERIFY_H

#include "runtime/graph/graph.h"

/* Checks, in time that is linear in the graph's size, that
 *   - every value id is in range;
 *   - no value has two definitions, and each that a node reads or the graph gives has an earlier one;
 *   - every node has a name, an operator and an output 0;
 *   - what a body captures is an extra input of its node;
 *   - a fused node has the outputs of its last part, and its parts read only its inputs, what earlier parts make, and
 *     what follows from constants alone.
 * Bodies are graphs of their own, and are verified on their own. A fault is PRT_INVALID_MODEL, with a message that
 * names the node. The memory is the C library's, so that verifying changes nothing that a caller's allocator sees. */
PRT_MUST_USE prt_status prt_verify_graph(const prt_graph *graph, prt_error *error);

/* If a verifier has found a fault, prints it with the name of the `pass` that made it, and aborts. A lack of memory is
 * no fault. Does nothing in a build without assertions. */
void prt_stop_at_fault(prt_status status, const prt_error *error, const char *pass);

static inline void prt_assert_valid_graph(const prt_graph *graph, const char *pass)
{
    if (PRT_ASSERTIONS_ARE_ON) {
        prt_error error;

        prt_stop_at_fault(prt_verify_graph(graph, &error), &error, pass);
    }
}

#endif

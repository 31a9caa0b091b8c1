/* What stands behind the requests that an operator makes through its call. */
#ifndef PRT_RUNTIME_INTERFACE_ENVIRONMENT_H
#define PRT_RUNTIME_INTERFACE_ENVIRONMENT_H

#include "runtime/base/options.h"
#include "runtime/interface/operator.h"

/* The requests that only a context can serve. It lies in a higher layer, and so provides them as functions. */
typedef struct prt_step_hooks {
    prt_status (*give_device_storage)(prt_call *call, size_t output);
    void *(*find_bound_buffer)(prt_call *call, size_t output); /* the application's, or NULL */
    uint32_t (*count_draw)(prt_call *call);
    prt_status (*run_body)(prt_call *call, size_t body, const prt_tensor *const *inputs,
                           const prt_tensor *const **outputs);
} prt_step_hooks;

typedef struct prt_environment {
    const prt_options *options; /* for the limits; NULL means the defaults */
    prt_region *bind_memory, *scratch, *run_memory;
    prt_threads *threads; /* NULL: the calling thread alone */

    /* Both are NULL outside a context. Where there are hooks, a call that runs is that of a step. */
    const prt_graph *graph;
    const prt_step_hooks *hooks;
} prt_environment;

/* Makes the checks that all operators share, then allocates the geometry and runs the operator's shape rule. */
PRT_MUST_USE prt_status prt_infer(prt_call *call);

/* After prt_infer: whether the outputs' shapes are settled and hold no elements. */
bool prt_call_is_empty(const prt_call *call);

/* After prt_infer: gives the outputs storage in the run memory, and runs the reference kernel. */
PRT_MUST_USE prt_status prt_compute(prt_call *call);

/* After prt_infer on known inputs: makes the output share the input's elements if the node only renames axes. */
bool prt_alias_output(prt_call *call);

/* Whether running the node reads the elements of its input number `index`, which may be an extra one. */
bool prt_node_reads_elements(const prt_node *node, size_t index);

/* Whether its shape rule does. */
bool prt_node_infers_from(const prt_node *node, size_t index);

/* Whether that input is the float weights of a convolution, a GEMM or a recurrent layer. Only kernels read those, and
 * not shape rules or claims, so they may be lazy (see prt_tensor.lazy). */
bool prt_node_takes_weights(const prt_node *node, size_t index);

/* Whether two nodes are known to have the same operator and parameters. Their epilogues may differ. */
bool prt_nodes_are_alike(const prt_node *a, const prt_node *b);

/* Whether the node may run ahead of time, once the elements that it reads are known. */
bool prt_node_is_foldable(const prt_node *node);

#endif

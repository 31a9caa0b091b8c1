/* What stands behind the requests that an operator makes through its call. */
#ifndef PRT_RUNTIME_INTERFACE_ENVIRONMENT_H
#define PRT_RUNTIME_INTERFACE_ENVIRONMENT_H

#include "runtime/base/options.h"
#include "runtime/interface/operator.h"

typedef struct prt_environment {
    const prt_options *options; /* for the limits; NULL means the defaults */
    prt_region *bind_memory, *scratch, *run_memory;
    struct prt_threads *threads; /* NULL: the calling thread alone */
    struct prt_frame *frame;     /* NULL outside a context */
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
bool prt_node_infers_from(const prt_node *node, size_t index);

/* Whether the node may run ahead of time, once the elements that it reads are known. */
bool prt_node_is_foldable(const prt_node *node);

#endif

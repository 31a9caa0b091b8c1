/* Lowering: an operator that is only a composition of others is replaced by those as its model is loaded, so it needs
 * no kernels, and the rewrites see through it. The new nodes all have the name of the file's node.
 * kernels/ops/lowered/emit.h has the functions with which an operator writes them. */
#ifndef PRT_RUNTIME_INTERFACE_LOWERING_H
#define PRT_RUNTIME_INTERFACE_LOWERING_H

#include "runtime/interface/attributes.h"

enum { PRT_MAX_LOWERED_ATTRIBUTES = 12 };

struct prt_builder;

typedef struct prt_lowering {
    prt_parse parse; /* of the file's node. Its status also keeps the first failure to emit */

    /* The graph builder, which lies in a higher layer. */
    struct prt_builder *builder;
    prt_status (*add_value)(struct prt_builder *builder, const char *name, const prt_tensor *constant,
                            prt_value_id *id);
    prt_status (*add_node)(struct prt_builder *builder, prt_node *node);

    int opset;                      /* in which emitted nodes have their meaning, or 0 for the usual one */
    size_t value_count, node_count; /* emitted so far */
    prt_attribute attributes[PRT_MAX_LOWERED_ATTRIBUTES]; /* for the next node */
    size_t attribute_count;
} prt_lowering;

/* Checks the counts of the node's inputs and outputs, and calls its operator's `lower`. If that emits no node, the
 * file's node is to stay. The message lacks the node. */
PRT_MUST_USE prt_status prt_lower_node(prt_lowering *lowering);

#endif

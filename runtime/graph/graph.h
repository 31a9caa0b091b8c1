/* The graph: a model's as the file has it, and a plan's after folding and fusion. Both number their values alike. */
#ifndef PRT_RUNTIME_GRAPH_GRAPH_H
#define PRT_RUNTIME_GRAPH_GRAPH_H

#include "runtime/graph/tensor.h"

typedef struct prt_operator prt_operator;
typedef struct prt_graph prt_graph;
typedef struct prt_call prt_call;

typedef uint32_t prt_value_id;

/* An omitted optional input or output. */
#define PRT_NO_VALUE UINT32_MAX

/* Every value has one definition: a graph input, a capture, a constant or a node's output. */
typedef struct prt_value {
    const char *name;
    const prt_tensor *constant;     /* or NULL */
    prt_type type_in_file;          /* for a half that is computed in float32 instead; else PRT_UNDEFINED */
    bool has_channels_last_in_file; /* the file's tensor has this value's axis 1 as its last */
} prt_value;

/* Numbered as in ONNX. A sparse tensor arrives dense. */
typedef enum prt_attribute_type {
    PRT_ATTRIBUTE_FLOAT = 1,
    PRT_ATTRIBUTE_INT = 2,
    PRT_ATTRIBUTE_STRING = 3,
    PRT_ATTRIBUTE_TENSOR = 4,
    PRT_ATTRIBUTE_GRAPH = 5,
    PRT_ATTRIBUTE_FLOATS = 6,
    PRT_ATTRIBUTE_INTS = 7,
    PRT_ATTRIBUTE_STRINGS = 8,
    PRT_ATTRIBUTE_TYPE = 13
} prt_attribute_type;

/* A single float, int or string is a list of one. */
typedef struct prt_attribute {
    const char *name;
    prt_attribute_type type;
    size_t count;
    union {
        const float *floats;
        const int64_t *ints;
        const prt_string *strings;
        const prt_tensor *tensor;
        const prt_port *declared_type;
        size_t body; /* an index into the node's bodies */
    };
} prt_attribute;

typedef struct prt_node {
    const char *name; /* never empty: an unnamed node takes its first output's name */
    const prt_operator *op;
    int opset; /* the version of the operator's domain that the file imports */
    const void *params;

    /* The operator's own inputs come first. Extra ones follow: what its bodies capture, or an epilogue's operands. */
    const prt_value_id *inputs;
    size_t input_count, extra_count;
    const prt_value_id *outputs;
    size_t output_count;

    const prt_attribute *attributes;
    size_t attribute_count;
    const prt_graph *bodies;
    size_t body_count;

    /* A fused node is a proposal to run `parts`, which may be fused themselves, as one step. The parts run singly
     * instead when its shape rule fails, `precondition` (if any) says no, or no preferred backend claims it. */
    const struct prt_node *const *parts;
    size_t part_count;
    const char *rewrite; /* the name of the rewrite that proposed it */
    bool (*precondition)(const prt_call *call);

    /* The parts also run singly when output 0 has fewer axes than this. They broadcast it against a constant of this
     * rank, which adds axes that the fused node would not. */
    size_t min_rank;

    /* Elementwise stages applied to output 0, or NULL. The elementwise operators define the type. */
    const struct prt_epilogue *epilogue;

    const char *note; /* why a rewrite left it alone, for reports; or NULL */

    /* Of a file's node: the nodes that it was lowered to keep integers in floats, which half could not hold. */
    bool needs_float32;

    /* The file's node that this one stands for: itself in a model, NULL for a fused node. */
    const struct prt_node *origin;
    const struct prt_node *lowered_from; /* the file's node, if this is one of those that loading made of it */
    size_t id;                           /* in a plan, unique among its graph's nodes and their parts */
} prt_node;

/* A body's value that is the owning node's input number `input`, counted over own and extra inputs. */
typedef struct prt_capture {
    prt_value_id value;
    size_t input;
} prt_capture;

struct prt_graph {
    const prt_value *values;
    size_t value_count;
    const prt_node *const *nodes; /* in an order in which they can run */
    size_t node_count;
    size_t id_count; /* in a plan, one more than the largest node id */

    const prt_value_id *inputs, *outputs;
    const prt_port *input_ports, *output_ports;
    size_t input_count, output_count;
    size_t default_count; /* further inputs of the main graph, which are constants unless a context feeds them */
    const prt_capture *captures;
    size_t capture_count;

    struct prt_shared_cache *cache; /* in a plan: what contexts have packed for this graph */
};

/* Calls `visit` on each of the file's nodes that `node` stands for, in an order in which they can run. */
void prt_node_visit_origins(const prt_node *node, void (*visit)(void *data, const prt_node *origin), void *data);
const prt_node *prt_node_first_origin(const prt_node *node);

/* The operator that the file names for one of a model's nodes. */
static inline const prt_operator *prt_operator_in_file(const prt_node *node)
{
    return node->lowered_from ? node->lowered_from->op : node->op;
}

/* `direction` is "input" or "output". A NULL name finds the only port, and a name may be a signature's. A failure lists
 * the ports that there are. */
PRT_MUST_USE prt_status prt_find_port(const char *direction, const prt_port *ports, size_t count, const char *name,
                                      size_t *index, prt_error *error);

#endif

/* What the files that translate ONNX messages into calls of the graph builder share. */
#ifndef PRT_LOADER_ONNX_READER_H
#define PRT_LOADER_ONNX_READER_H

#include "loader/graph/scope.h"
#include "loader/onnx/tensors.h"

/* The imported version of each domain that a file can name; 0 where there is no import. */
typedef struct prt_opsets {
    int versions[PRT_DOMAIN_internal];
} prt_opsets;

/* A function that the model defines. */
typedef struct prt_local_function {
    const PrtOnnx__Function *message;
    prt_opsets opsets;
} prt_local_function;

typedef struct prt_onnx_reader {
    prt_builder *builder;
    prt_tensor_reader tensors;
    prt_opsets opsets;
    prt_hash_table functions; /* of prt_local_function */
    size_t call_depth, inlined_count;
} prt_onnx_reader;

/* An attribute with references followed: its name on the node, its value, and the scope in which that was written. */
typedef struct prt_argument {
    const char *name;
    const PrtOnnx__Attribute *value;
    const struct prt_onnx_scope *scope;
} prt_argument;

typedef struct prt_arguments {
    prt_argument *items;
    size_t count;
} prt_arguments;

/* One graph message or one call of a function, while its nodes are read. */
typedef struct prt_onnx_scope {
    prt_scope names;
    prt_onnx_reader *reader;
    const prt_local_function *function;     /* what is called; NULL for a graph */
    const struct prt_onnx_scope *enclosing; /* where the call or the body was written; NULL for the main graph */

    /* A body inherits these from its enclosing scope. */
    const prt_opsets *opsets;
    prt_arguments arguments; /* what attribute references refer to; `items` is NULL outside a function */
} prt_onnx_scope;

/* ---- graph.c ---- */

/* Builds the main graph (`enclosing` and `owner` are NULL), or a body of `owner`. */
PRT_MUST_USE prt_status prt_read_graph(prt_onnx_reader *reader, const PrtOnnx__Graph *message,
                                       const prt_onnx_scope *enclosing, prt_node *owner, prt_graph *graph);

/* ---- nodes.c ---- */

/* Adds the nodes, which may be in any order. `results` is NULL except for a function's nodes. It then maps the name of
 * each of the function's outputs to the prt_value_id that the caller has for it. */
PRT_MUST_USE prt_status prt_read_nodes(prt_onnx_scope *scope, PrtOnnx__Node *const *messages, size_t count,
                                       const prt_hash_table *results);

/* ---- attributes.c ---- */

/* Follows references. One that leads nowhere leaves the attribute out. `spare` more items are allocated. */
PRT_MUST_USE prt_status prt_gather_arguments(const prt_onnx_scope *scope, const PrtOnnx__Node *message, size_t spare,
                                             prt_arguments *arguments);
const prt_argument *prt_find_argument(const prt_arguments *arguments, const char *name);

/* Gives a node its attributes and bodies. If its operator is unsupported, it gets only the bodies. */
PRT_MUST_USE prt_status prt_read_attributes(const prt_onnx_scope *scope, const PrtOnnx__Node *message, prt_node *node);

/* ---- functions.c ---- */

PRT_MUST_USE prt_status prt_index_functions(prt_onnx_reader *reader, const PrtOnnx__Model *model);

/* `*function` is NULL if the node calls none. */
PRT_MUST_USE prt_status prt_find_function(prt_onnx_reader *reader, const PrtOnnx__Node *message,
                                          const prt_local_function **function);

/* `call` has the node's name, inputs and outputs. */
PRT_MUST_USE prt_status prt_inline_function(const prt_onnx_scope *caller, const PrtOnnx__Node *message,
                                            const prt_node *call, const prt_local_function *function);

/* ---- opsets.c ---- */

/* Overwrites the versions of the imported domains, and warns about one that is newer than the library. Where a domain
 * is imported twice, the highest version counts. */
PRT_MUST_USE prt_status prt_read_imports(const prt_builder *builder, PrtOnnx__Import *const *imports, size_t count,
                                         prt_opsets *opsets);

/* Sets the node's operator and opset. An unsupported operator stays NULL. */
PRT_MUST_USE prt_status prt_read_operator(const prt_onnx_scope *scope, const PrtOnnx__Node *message, prt_node *node);

/* ---- ports.c ---- */

/* Fills all of a zeroed port but its name. `message` may be NULL. */
PRT_MUST_USE prt_status prt_read_type(const prt_builder *builder, const PrtOnnx__Type *message, prt_port *port);

/* The same for an output, which may be a sequence of maps. Only ZipMap makes one, and that gives a tensor here. */
PRT_MUST_USE prt_status prt_read_output_type(const prt_builder *builder, const PrtOnnx__Type *message, prt_port *port);

#endif

/* Builds a model's graphs for the reader of a file format, and knows no format itself.
 *
 * prt_build_model opens the file and calls the reader, which describes the main graph:
 *
 *     prt_builder_begin_graph
 *         prt_builder_add_value        for each constant, input and node output
 *         prt_builder_add_input
 *         prt_builder_add_node         in any order; a node's bodies are built first, each from begin to end
 *         prt_builder_add_output
 *     prt_builder_end_graph
 *
 * Each call applies to the innermost open graph. The builder checks the limits, parses each node's attributes, sorts
 * the nodes, and turns what a body uses of outer graphs into extra inputs of its node. Values are numbers here; a
 * format that refers to them by name adds scope.h.
 *
 * The builder copies nothing that it is given: names, tensors, nodes and their arrays must last as long as the model,
 * and so belong in `region`. After a failure the reader just returns the status, and leaves its graphs open. */
#ifndef PRT_LOADER_GRAPH_BUILDER_H
#define PRT_LOADER_GRAPH_BUILDER_H

#include "loader/graph/files.h"
#include "runtime/base/options.h"
#include "runtime/interface/lowering.h"
#include "runtime/interface/operator.h"

typedef struct prt_builder {
    prt_model *model;
    const prt_options *options;
    prt_region *region; /* the model's */
    prt_region scratch; /* lasts for the load */
    prt_budget budget;  /* both regions draw on it */
    prt_files files;
    prt_error *error;
    bool error_names_node; /* so that outer nodes and attributes need not add their names */
    const char *advice;    /* a reader's static words before a list of unsupported operators, or NULL */

    /* The rest is the builder's own. */
    struct prt_draft *draft; /* the innermost open graph */
    size_t node_count;
    prt_hash_table unsupported_types;
    struct prt_unsupported *first_unsupported, *last_unsupported;
} prt_builder;

/* ---- The model (model.c) ---- */

/* Builds the main graph from a file's bytes. Tensors may point into them. */
typedef prt_status prt_format_reader(prt_builder *builder, const void *bytes, size_t size);

/* Has `read` make a model of the file at `path`, or of `bytes` if that is NULL. `options` may be NULL. A failure's
 * message begins with the path. */
PRT_MUST_USE prt_status prt_build_model(prt_format_reader *read, const char *path, const void *bytes, size_t size,
                                        const prt_options *options, prt_model **model, prt_error *error);

/* ---- Graphs and values (graphs.c) ---- */

/* Opens a zeroed `graph` that will have at most that many inputs and outputs. It is the model's, and `owner` is NULL;
 * or it is a body of `owner`, a node whose inputs are set and that has not been added yet. */
PRT_MUST_USE prt_status prt_builder_begin_graph(prt_builder *builder, prt_node *owner, size_t max_inputs,
                                                size_t max_outputs, prt_graph *graph);

/* Lets the graph have that many inputs and outputs beyond those that it has now. */
PRT_MUST_USE prt_status prt_builder_allow_more_ports(prt_builder *builder, size_t inputs, size_t outputs);

/* Sorts the nodes and closes the graph. Fails if it has a cycle or no outputs. */
PRT_MUST_USE prt_status prt_builder_end_graph(prt_builder *builder);

/* `constant` is NULL for a value that an input or a node is to define. */
PRT_MUST_USE prt_status prt_builder_add_value(prt_builder *builder, const char *name, const prt_tensor *constant,
                                              prt_value_id *id);

/* The number that the next value will get. */
prt_value_id prt_builder_next_value(const prt_builder *builder);

/* A value's description, which a reader may change until it adds another. */
prt_value *prt_builder_value(prt_builder *builder, prt_value_id id);

/* Turns `*id` from a value of `source`, an open graph, into one of the innermost (scope.c). NULL stands for the graph
 * around that. */
PRT_MUST_USE prt_status prt_builder_capture(prt_builder *builder, const struct prt_draft *source, prt_value_id *id);

/* NULL if the value is no constant. */
const prt_tensor *prt_builder_constant(const prt_builder *builder, prt_value_id id);

/* An input that is a constant has that as its default. Only the main graph has such inputs, after all its others. */
void prt_builder_add_input(prt_builder *builder, prt_value_id id, const prt_port *port);
bool prt_builder_is_default_input(const prt_builder *builder, prt_value_id id);

void prt_builder_add_output(prt_builder *builder, prt_value_id id, const prt_port *port);

/* ---- Nodes (nodes.c) ---- */

/* Counts nodes of the file against PRT_LIMIT_NODES. Call it before allocating them. */
PRT_MUST_USE prt_status prt_builder_count_nodes(prt_builder *builder, size_t count);

/* Sets a node's own inputs, less the omitted ones at the end. */
void prt_node_set_inputs(prt_node *node, const prt_value_id *inputs, size_t count);

/* A copy in `region` of a node that was described on the stack, with its value ids, its attributes and their numbers.
 * NULL when memory is exhausted. */
prt_node *prt_node_copy(const prt_node *node, prt_region *region);

/* Parses a node that has its name, operator, opset, inputs, outputs, attributes and bodies, and adds it to the graph.
 * A Constant only makes its output a constant, and an operator with `lower` may add other nodes instead. Does nothing
 * once an operator is unsupported. */
PRT_MUST_USE prt_status prt_builder_add_node(prt_builder *builder, prt_node *node);

/* For emitting the nodes that `node`, one of the file's, stands for. */
prt_lowering prt_builder_begin_lowering(prt_builder *builder, const prt_node *node);

/* Passes `status` on. If it is a failure whose message names no node yet, the message gets this one. */
PRT_MUST_USE prt_status prt_builder_blame_node(prt_builder *builder, const char *prefix, const char *name,
                                               const char *type, prt_status status);

/* ---- Operators (operators.c) ---- */

/* "" for both spellings of the default domain. */
const char *prt_canonical_domain(const char *domain);

/* Gives a named node the application's operator of that domain and type, with its opset, or else `built_in`. If that is
 * NULL too, the type is noted as unsupported, and the reader goes on so that one message can list them all.
 * `domain` is NULL in a format that has none, and then matches any. */
PRT_MUST_USE prt_status prt_builder_choose_operator(prt_builder *builder, prt_node *node, const char *domain,
                                                    const char *type, const prt_operator *built_in);

static inline bool prt_builder_has_unsupported(const prt_builder *builder)
{
    return builder->first_unsupported != NULL;
}

/* Fails with the list of the unsupported operators, if there are any. Ending the main graph does so too. */
PRT_MUST_USE prt_status prt_builder_report_unsupported(const prt_builder *builder);

#endif

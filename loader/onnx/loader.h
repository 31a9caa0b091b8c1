/* What the files that turn a decoded model into a graph share.
 *
 * A draft is a graph under construction, and a scope is the names of one graph message or one function call. They
 * differ because a call is inlined: it opens a scope, but adds its nodes to its caller's draft. */
#ifndef PRT_LOADER_ONNX_LOADER_H
#define PRT_LOADER_ONNX_LOADER_H

#include "loader/onnx/tensors.h"
#include "runtime/base/options.h"
#include "runtime/interface/operator.h"

/* The imported version of each domain that a file can name; 0 where there is no import. */
typedef struct prt_opsets {
    int versions[PRT_DOMAIN_internal];
} prt_opsets;

typedef struct prt_function {
    const PrtOnnx__Function *message;
    prt_opsets opsets;
} prt_function;

typedef struct prt_loader {
    const prt_options *options;
    prt_region *region; /* the model's */
    prt_region scratch; /* lasts for the load */
    prt_budget budget;
    prt_files files;
    prt_tensor_reader tensors;
    prt_error *error;
    bool error_names_node;

    prt_opsets opsets;
    prt_hash_table functions;
    size_t graph_depth, call_depth, node_count, inlined_count;

    prt_hash_table unsupported_types;
    struct prt_unsupported *first_unsupported, *last_unsupported;
} prt_loader;

typedef struct prt_draft_value {
    prt_value value;
    bool is_default; /* a constant that a context may replace, so that bodies must capture it like data */

    /* Only one node and one of its bodies are under construction at a time, so these replace two lookup tables. */
    const struct prt_draft *seen_by; /* the last body to use the value, */
    prt_value_id seen_as;            /* and its number there */
    const prt_node *passed_to;       /* the last node to take it as an extra input, */
    size_t passed_as;                /* and which input that is */
} prt_draft_value;

typedef struct prt_draft {
    struct prt_draft *parent;
    prt_draft_value *values;
    size_t value_count, value_capacity;
    prt_node **nodes;
    size_t node_count, node_capacity;
    prt_capture *captures;
    size_t capture_count, capture_capacity;

    /* The node under construction, and its inputs so far: its own, then what its bodies capture. */
    prt_node *node;
    prt_value_id *node_inputs;
    size_t node_input_capacity;
} prt_draft;

/* An attribute with references followed: its name on the node, its value, and the scope in which that was written. */
typedef struct prt_argument {
    const char *name;
    const PrtOnnx__Attribute *value;
    struct prt_scope *scope;
} prt_argument;

typedef struct prt_arguments {
    prt_argument *items;
    size_t count;
} prt_arguments;

typedef struct prt_scope {
    prt_loader *loader;
    prt_draft *draft;
    struct prt_scope *outer; /* whose names are visible here; NULL for the main graph and for a function */
    prt_hash_table names;
    size_t position;                /* how many of the scope's nodes precede the one under construction */
    const prt_function *function;   /* for a call: what is called, */
    const struct prt_scope *caller; /* and from where */

    /* A body inherits these from the scope that it was written in. */
    const prt_opsets *opsets;
    const char *prefix;      /* "" or the inlined callers' names, as in "outer/inner/" */
    prt_arguments arguments; /* what attribute references refer to */
} prt_scope;

/* ---- graph.c ---- */

/* Builds the main graph (`outer` and `parent` are NULL), or a body of the node under construction in `parent`. */
PRT_MUST_USE prt_status prt_build_graph(prt_loader *loader, const PrtOnnx__Graph *message, prt_scope *outer,
                                        prt_draft *parent, prt_graph *graph);

/* ---- scope.c ---- */

/* A copy in `region`, or NULL when memory is exhausted. */
void *prt_duplicate(prt_region *region, const void *items, size_t count, size_t size);

/* Adds a value that no name leads to. `name` must last as long as the model. */
PRT_MUST_USE prt_status prt_add_value(prt_loader *loader, prt_draft *draft, const char *name, prt_value_id *id);

/* Makes `name` stand for `id`, which may be PRT_NO_VALUE, once `position` of the scope's nodes have been passed. */
PRT_MUST_USE prt_status prt_bind_name(prt_scope *scope, const char *name, prt_value_id id, size_t position);

/* Both of the above. */
PRT_MUST_USE prt_status prt_define_name(prt_scope *scope, const char *name, size_t position, prt_value_id *id);

/* The value in the scope's own draft, captured from outer graphs if need be; PRT_NO_VALUE for "". `role` says what the
 * name is, for the message if nothing defines it. */
PRT_MUST_USE prt_status prt_resolve_name(prt_scope *scope, const char *role, const char *name, prt_value_id *id);

/* The constant that this very scope has under the name, or PRT_NO_VALUE. */
prt_value_id prt_find_constant(const prt_scope *scope, const char *name);

/* Exporters sometimes store a constant twice. Passes if the scope's constant of that name equals `repeated`. */
PRT_MUST_USE prt_status prt_expect_same_constant(const prt_scope *scope, const char *name, const prt_tensor *repeated);

/* Whether a node of this very scope defines the name. */
bool prt_is_node_output(const prt_scope *scope, const char *name);

/* ---- nodes.c ---- */

/* Adds the nodes, in any order, to the scope's draft. `results` is NULL except for a function's nodes; in it, a name
 * leads to the prt_value_id of the caller that the node which defines that name is to write. */
PRT_MUST_USE prt_status prt_add_nodes(prt_scope *scope, PrtOnnx__Node *const *messages, size_t count,
                                      const prt_hash_table *results);

/* Adds an Identity node, which takes the name of `caller`. */
PRT_MUST_USE prt_status prt_add_identity(prt_scope *scope, const prt_node *caller, prt_value_id from, prt_value_id to);

/* ---- attributes.c ---- */

/* Follows references. One that leads nowhere leaves the attribute out. `spare` more items are allocated. */
PRT_MUST_USE prt_status prt_gather_arguments(prt_scope *scope, const PrtOnnx__Node *message, size_t spare,
                                             prt_arguments *arguments);
const prt_argument *prt_find_argument(const prt_arguments *arguments, const char *name);

/* Gives the node under construction its attributes and bodies. Without an operator it gets only the bodies. */
PRT_MUST_USE prt_status prt_read_attributes(prt_scope *scope, const PrtOnnx__Node *message, prt_node *node);

/* ---- functions.c ---- */

PRT_MUST_USE prt_status prt_index_functions(prt_loader *loader, const PrtOnnx__Model *model);

/* `*function` is NULL if the node calls none. */
PRT_MUST_USE prt_status prt_find_function(prt_loader *loader, const PrtOnnx__Node *message,
                                          const prt_function **function);

/* `call` has the node's name, inputs and outputs. */
PRT_MUST_USE prt_status prt_inline_function(prt_scope *caller, const PrtOnnx__Node *message, const prt_node *call,
                                            const prt_function *function);

/* ---- operators.c ---- */

/* Overwrites the versions of the imported domains, and warns about one that is newer than the library. Where a domain
 * is imported twice, the highest version counts. */
PRT_MUST_USE prt_status prt_read_imports(prt_loader *loader, PrtOnnx__Import *const *imports, size_t count,
                                         prt_opsets *opsets);

/* "" for both spellings of the default domain. */
const char *prt_canonical_domain(const char *domain);

/* Sets the node's operator and opset. An unsupported one stays NULL and is noted, so that loading can find the rest. */
PRT_MUST_USE prt_status prt_choose_operator(prt_scope *scope, const PrtOnnx__Node *message, prt_node *node);

/* Fails with the list of all that were noted, if any were. */
PRT_MUST_USE prt_status prt_report_unsupported(const prt_loader *loader);

/* ---- ports.c ---- */

/* Fills all of the port but its name. `message` may be NULL. */
PRT_MUST_USE prt_status prt_read_type(prt_loader *loader, const PrtOnnx__Type *message, prt_port *port);

/* ---- sort.c ---- */

/* Gives `graph` the draft's nodes in an order in which they can run, which is their own if that will do. */
PRT_MUST_USE prt_status prt_sort_nodes(prt_loader *loader, const prt_draft *draft, prt_graph *graph);

#endif

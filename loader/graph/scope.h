/* Names for the builder's values, for a format that refers to values by name.
 *
 * A scope is the names of one graph or of one inlined function call. A call opens a scope of its own, but adds its
 * nodes to its caller's graph. A body also sees the names of the scopes around it, and captures the values that it
 * uses.
 *
 * A name's position is the number of the scope's nodes that must run before it has a value: 0 for an input or a
 * constant, and i + 1 for an output of node i. */
#ifndef PRT_LOADER_GRAPH_SCOPE_H
#define PRT_LOADER_GRAPH_SCOPE_H

#include "loader/graph/builder.h"

typedef struct prt_scope {
    prt_builder *builder;
    struct prt_draft *draft;       /* the graph that holds its values */
    const struct prt_scope *outer; /* whose names are visible here; NULL for the main graph and for a function */
    const char *prefix;            /* of its values' names in the model: "", or the callers' names as "outer/inner/" */
    size_t position;               /* the index of the node under construction, which the reader keeps up to date */
    prt_hash_table names;          /* borrows each name for the rest of the load */
} prt_scope;

/* An empty scope in the innermost open graph. */
static inline prt_scope prt_scope_open(prt_builder *builder, const prt_scope *outer, const char *prefix)
{
    return (prt_scope){.builder = builder, .draft = builder->draft, .outer = outer, .prefix = prefix};
}

/* ---- Defining names. Each fails if this scope has the name already. ---- */

/* Adds a value with that name, for an input or a node to define. */
PRT_MUST_USE prt_status prt_scope_define(prt_scope *scope, const char *name, size_t position, prt_value_id *id);

/* Adds a constant. Exporters sometimes store one twice, so an equal constant of the same name is no failure. */
PRT_MUST_USE prt_status prt_scope_define_constant(prt_scope *scope, const char *name, const prt_tensor *constant);

/* Makes the name stand for an existing value, or for PRT_NO_VALUE. */
PRT_MUST_USE prt_status prt_scope_alias(prt_scope *scope, const char *name, prt_value_id id, size_t position);

/* ---- Using names ---- */

/* The value in the scope's own graph, captured from outer graphs if need be; PRT_NO_VALUE for "". `what` says what the
 * name is, such as "input", for the message if nothing defines it. */
PRT_MUST_USE prt_status prt_scope_resolve(prt_scope *scope, const char *what, const char *name, prt_value_id *id);

/* These four ignore outer scopes. */
bool prt_scope_has(const prt_scope *scope, const char *name);
bool prt_scope_is_node_output(const prt_scope *scope, const char *name);

/* PRT_NO_VALUE if the name is not that of a constant. */
prt_value_id prt_scope_find_constant(const prt_scope *scope, const char *name);

/* Fails unless the name is that of a constant that equals `repeated`. */
PRT_MUST_USE prt_status prt_scope_expect_same_constant(const prt_scope *scope, const char *name,
                                                       const prt_tensor *repeated);

#endif

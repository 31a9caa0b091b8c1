/* The editor holds a graph while it is rewritten, and lets a rewrite look back from a node and replace what it has
 * matched. rewrites.c explains the idea. */
#ifndef PRT_LOADER_REWRITE_EDITOR_H
#define PRT_LOADER_REWRITE_EDITOR_H

#include "runtime/bind/plan.h"

/* The position of a value that no node makes. */
#define PRT_NO_PRODUCER SIZE_MAX

/* A graph output counts as this many readers, so that it is never private to the one node that reads it. */
enum { PRT_READERS_PER_OUTPUT = 2 };

typedef struct prt_editor_value {
    prt_value value;
    size_t producer; /* the position of the entry that makes it, or PRT_NO_PRODUCER */
    size_t readers;  /* entries that read it, and graph outputs that name it */
    bool is_shape_derived, is_graph_output;
    prt_type type;            /* where it can be told without shapes, once no-ops are bypassed; else PRT_UNDEFINED */
    const prt_node *bypassed; /* the no-op that made it and has left the graph, or NULL */
    size_t mark;              /* equal to the editor's while the value is in the set that is being gathered */
} prt_editor_value;

/* One place in the order in which nodes run. Entries never move: a fused node takes the entry of its last part. */
typedef struct prt_editor_entry {
    const prt_node *node; /* NULL once removed */
    prt_value_id *reads;  /* what it or its parts take from outside, each once */
    size_t read_count;
    size_t depth; /* of fused nodes within one another */
} prt_editor_entry;

typedef struct prt_editor {
    prt_plan *plan;
    const prt_graph *graph; /* for its inputs, outputs and captures; its values and nodes are the ones below */
    prt_error *error;
    prt_region scratch;
    prt_editor_value *values;
    size_t value_count, value_capacity;
    prt_editor_entry *entries;
    size_t entry_count;
    size_t mark; /* raising it empties the set of marked values */
} prt_editor;

/* prt_editor_end is due even after a failure. `graph` must last until then. */
PRT_MUST_USE prt_status prt_editor_begin(prt_editor *editor, prt_plan *plan, const prt_graph *graph, prt_error *error);
void prt_editor_end(prt_editor *editor);

/* verify.c: prt_verify_graph on the graph as it now is, and a check of each value's `producer` and `readers`. */
PRT_MUST_USE prt_status prt_verify_editor(const prt_editor *editor, prt_error *error);

/* ---- Looking back. Each gives NULL for PRT_NO_VALUE, and where there is no such thing. ---- */

/* Its elements may be unaligned: read them with prt_get_double, prt_get_integer or memcpy. A node's weights
 * may have none (see prt_node_takes_weights), and only prt_add_folded can compute with those. */
const prt_tensor *prt_constant(const prt_editor *editor, prt_value_id value);

/* The node, which may be a fused one, that has the value as its output 0. */
const prt_node *prt_producer(const prt_editor *editor, prt_value_id value);

/* The same, if one node reads the value, no graph output names it, and nothing reads the node's other outputs. */
const prt_node *prt_private_producer(const prt_editor *editor, prt_value_id value);

/* PRT_NO_VALUE if omitted or past the node's own inputs. */
static inline prt_value_id prt_input_id(const prt_node *node, size_t index)
{
    return index < node->input_count ? node->inputs[index] : PRT_NO_VALUE;
}

/* Whether the node, which may be NULL, is the default domain's operator of that name, and has no epilogue. */
bool prt_node_is(const prt_node *node, const char *name);

/* Whether the node, which may be NULL, has an operator of that family. */
static inline bool prt_node_in_family(const prt_node *node, prt_family family)
{
    return node && node->op->family == family;
}

/* Whether a Transpose, if it is given a matrix, swaps its axes. */
bool prt_transposes_matrix(const prt_node *transpose);

/* The node's parameters as a `type`, which is its operator's own or the first member of it. */
#define PRT_NODE_PARAMS(node, type) (PRT_ASSERT(sizeof(type) <= (node)->op->params_size), (const type *)(node)->params)

/* Whether the value can change from run to run with the same shapes. */
bool prt_is_data(const prt_editor *editor, prt_value_id value);

/* ---- Changing ---- */

/* A copy that lasts as long as the plan, for parameters. NULL when memory is exhausted. */
void *prt_keep(prt_editor *editor, const void *object, size_t size);

/* Adds a value for a constant whose elements last as long as the plan. */
PRT_MUST_USE prt_status prt_add_value(prt_editor *editor, const prt_tensor *constant, prt_value_id *value);

/* Adds a constant, whose uninitialised elements the caller fills. */
PRT_MUST_USE prt_status prt_add_constant(prt_editor *editor, prt_type type, const prt_shape *shape, prt_value_id *value,
                                         void **elements);

/* Proposes `proposal` in place of `parts`, which come in any order, perhaps repeated or NULL. It takes the place, the
 * name and the outputs of the part that runs last. Any other part also stays in the graph while something else reads
 * it. The proposal needs op, params, inputs (which are copied) and rewrite; it reads only constants and what its parts
 * take from outside. No part may defer its outputs, or make an input of another's shape rule. Parts that
 * are already nested very deeply are left as they are. */
PRT_MUST_USE prt_status prt_replace(prt_editor *editor, const prt_node *proposal, const prt_node *const *parts,
                                    size_t part_count);

/* Proposes the node with output 0 alone, if it has others and nothing reads them. */
PRT_MUST_USE prt_status prt_keep_first_output(prt_editor *editor, const prt_node *node, const char *rewrite);

/* Leaves a static reason on a node, which --plan shows. Pointers to the node are stale afterwards. */
PRT_MUST_USE prt_status prt_annotate(prt_editor *editor, const prt_node *node, const char *note);

/* Takes a node whose output 0 is its input 0 out of the graph, unless that is an output of the graph or something reads
 * another output. The same pass must go on to give every later node to prt_redirect_inputs. */
PRT_MUST_USE prt_status prt_bypass(prt_editor *editor, const prt_node *node);

/* Makes a node without parts read past the bypassed ones. `*node` may become a copy. */
PRT_MUST_USE prt_status prt_redirect_inputs(prt_editor *editor, const prt_node **node);

/* Removes a node whose outputs have been made constants. */
void prt_remove_node(prt_editor *editor, const prt_node *node);

#endif

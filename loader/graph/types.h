/* What can be told of element types before there are shapes, and so before any shape rule can run. */
#ifndef PRT_LOADER_GRAPH_TYPES_H
#define PRT_LOADER_GRAPH_TYPES_H

#include "runtime/interface/operator.h"

/* A value's type, or PRT_UNDEFINED. It is not asked about PRT_NO_VALUE. */
typedef prt_type prt_type_source(const void *data, prt_value_id value);

/* Whether the node's input number `index` has its *operand type*: the type that it computes on or moves. No input has
 * if the operator is not known to work alike on every float type. */
bool prt_has_operand_type(const prt_node *node, size_t index);

/* Whether that output has it too. */
bool prt_gives_operand_type(const prt_node *node, size_t output);

/* Each gives PRT_UNDEFINED where it cannot tell. */
prt_type prt_operand_type(const prt_node *node, prt_type_source *source, const void *data);
prt_type prt_result_type(const prt_node *node, size_t output, prt_type_source *source, const void *data);

#endif

/* What an operator's `lower` writes its nodes with. Nothing here fails: the first error stays in the lowering's parse,
 * and later calls do nothing. Unless the lowering names an opset, nodes have their meaning in opset 21, or in their
 * first if that is later. */
#ifndef PRT_KERNELS_OPS_LOWERED_EMIT_H
#define PRT_KERNELS_OPS_LOWERED_EMIT_H

#include "runtime/interface/lowering.h"
#include "runtime/interface/operator.h"

/* Of the file's node. PRT_NO_VALUE if omitted or past the end. */
prt_value_id prt_lowered_input(const prt_lowering *lowering, size_t index);
prt_value_id prt_lowered_output(const prt_lowering *lowering, size_t index);

/* A new value, for a node to define. */
prt_value_id prt_emit_value(prt_lowering *lowering);

/* Constants, which are copied: any tensor, a list of int64, and a scalar. */
prt_value_id prt_emit_constant(prt_lowering *lowering, prt_type type, const prt_shape *shape, const void *elements);
prt_value_id prt_emit_ints(prt_lowering *lowering, const int64_t *items, size_t count);
prt_value_id prt_emit_scalar(prt_lowering *lowering, prt_type type, double value);

/* A value for a constant that lasts as long as the model, and so is not copied. NULL gives prt_emit_value. */
prt_value_id prt_emit_tensor(prt_lowering *lowering, const prt_tensor *constant);

/* These give the next node an attribute. Texts are static, and at most three. The last passes on those of the file's
 * node among `names`, which end with NULL. */
void prt_set_int(prt_lowering *lowering, const char *name, int64_t value);
void prt_set_ints(prt_lowering *lowering, const char *name, const int64_t *items, size_t count);
void prt_set_float(prt_lowering *lowering, const char *name, float value);
void prt_set_strings(prt_lowering *lowering, const char *name, prt_attribute_type type, const char *const *texts,
                     size_t count);
void prt_set_body(prt_lowering *lowering, const char *name, size_t body);
void prt_pass_attributes(prt_lowering *lowering, const char *const *names);

typedef struct prt_values {
    const prt_value_id *items;
    size_t count;
} prt_values;

#define PRT_LIST_OF(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type)
#define PRT_VALUES(...) ((prt_values){PRT_LIST_OF(prt_value_id, __VA_ARGS__)})
#define PRT_EMIT_INTS(lowering, ...) prt_emit_ints(lowering, PRT_LIST_OF(int64_t, __VA_ARGS__))
#define PRT_SET_INTS(lowering, name, ...) prt_set_ints(lowering, name, PRT_LIST_OF(int64_t, __VA_ARGS__))
#define PRT_PASS_ATTRIBUTES(lowering, ...) prt_pass_attributes(lowering, (const char *const[]){__VA_ARGS__, NULL})

/* Makes a node, for a caller that builds its bodies and then adds it. NULL after a failure. */
prt_node *prt_make_node(prt_lowering *lowering, prt_domain domain, const char *type, prt_values inputs,
                        prt_values outputs);

/* Adds a node, and returns its output 0. */
prt_value_id prt_emit_node(prt_lowering *lowering, prt_domain domain, const char *type, prt_values inputs,
                           prt_values outputs);

/* The same for a standard operator with one output, which is new if `output` is PRT_NO_VALUE. */
prt_value_id prt_emit_standard(prt_lowering *lowering, const char *type, prt_values inputs, prt_value_id output);

#define PRT_EMIT(lowering, type, ...) prt_emit_standard(lowering, type, PRT_VALUES(__VA_ARGS__), PRT_NO_VALUE)
#define PRT_EMIT_INTO(lowering, output, type, ...) prt_emit_standard(lowering, type, PRT_VALUES(__VA_ARGS__), output)

#endif

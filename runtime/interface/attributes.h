/* Reading a node's attributes into its operator's parameters.
 *
 * The getters do not fail: an attribute of the wrong type or value gives the default and leaves its error in the
 * parse, which prt_parse_node reports. So does an attribute that nobody asked for. Lists, strings and tensors last as
 * long as the model. */
#ifndef PRT_RUNTIME_INTERFACE_ATTRIBUTES_H
#define PRT_RUNTIME_INTERFACE_ATTRIBUTES_H

#include "runtime/graph/graph.h"

typedef struct prt_parse {
    const prt_node *node;
    int opset;
    void *params;       /* the operator's params_size bytes, zeroed */
    prt_region *region; /* for anything else that the parameters point to */
    prt_error *error;
    prt_status status;
    uint64_t asked; /* bit i: attribute i has been asked for */
} prt_parse;

enum { PRT_MAX_ATTRIBUTES = 64 };

typedef struct prt_ints {
    const int64_t *items;
    size_t count;
} prt_ints;

typedef struct prt_floats {
    const float *items;
    size_t count;
} prt_floats;

typedef struct prt_strings {
    const prt_string *items;
    size_t count;
} prt_strings;

/* Checks the counts of inputs and outputs, and sets node->params from the attributes. The message lacks the node. */
PRT_MUST_USE prt_status prt_parse_node(prt_node *node, prt_region *region, prt_error *error);

/* Also serves to accept an attribute that has no effect. */
bool prt_has_attribute(prt_parse *parse, const char *name);
PRT_MUST_USE prt_status prt_require_attribute(prt_parse *parse, const char *name);

/* NULL if absent. */
const prt_attribute *prt_find_attribute(prt_parse *parse, const char *name, prt_attribute_type type);
const prt_tensor *prt_attribute_tensor(prt_parse *parse, const char *name);

int64_t prt_attribute_int(prt_parse *parse, const char *name, int64_t default_value);
bool prt_attribute_flag(prt_parse *parse, const char *name, bool default_value);
float prt_attribute_float(prt_parse *parse, const char *name, float default_value);
prt_string prt_attribute_string(prt_parse *parse, const char *name, const char *default_value);
prt_type prt_attribute_element_type(prt_parse *parse, const char *name, prt_type default_value);

/* The position of a string attribute among `choices`, which end with NULL. Any other value is an error. */
int prt_attribute_choice(prt_parse *parse, const char *name, const char *const *choices, int default_value);

/* Empty if absent. */
prt_ints prt_attribute_ints(prt_parse *parse, const char *name);
prt_floats prt_attribute_floats(prt_parse *parse, const char *name);
prt_strings prt_attribute_strings(prt_parse *parse, const char *name);

bool prt_string_is(prt_string string, const char *text);

/* Whether the name begins with two underscores. ONNX leaves those to the tools that write a file, and its checker
 * ignores them. */
bool prt_is_private_attribute(const char *name);

#endif

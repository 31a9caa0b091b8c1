/* What prt_options_add_operator records. */
#ifndef PRT_RUNTIME_BASE_CUSTOM_DEFINITION_H
#define PRT_RUNTIME_BASE_CUSTOM_DEFINITION_H

#include "runtime/base/memory.h"

typedef struct prt_custom_definition {
    const char *domain, *name;
    const char *const *attributes; /* ends with NULL */
    prt_operation_function *describe, *run;
    void *user_data;
    const struct prt_custom_definition *next; /* the one that was added before */
} prt_custom_definition;

/* A deep copy without `next`. False when memory is exhausted. */
PRT_MUST_USE bool prt_custom_copy(const prt_custom_definition *source, prt_region *region, prt_custom_definition *copy);

/* Whether a node of this operator may have an attribute of that name. */
bool prt_custom_takes(const prt_custom_definition *definition, const char *attribute);

#endif

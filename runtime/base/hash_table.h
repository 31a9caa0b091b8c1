/* A hash table from names to anything, in a region. */
#ifndef PRT_RUNTIME_BASE_HASH_TABLE_H
#define PRT_RUNTIME_BASE_HASH_TABLE_H

#include "runtime/base/memory.h"

/* Zeroed, it is empty. */
typedef struct prt_names {
    struct prt_name_slot *slots;
    size_t count, capacity;
} prt_names;

/* NULL if absent. */
void *prt_names_find(const prt_names *names, const char *name);

/* `name` must be absent, and is borrowed. False when memory is exhausted. */
PRT_MUST_USE bool prt_names_add(prt_names *names, prt_region *region, const char *name, void *item);

/* The concatenation of three strings, or NULL when memory is exhausted. */
char *prt_join_names(prt_region *region, const char *first, const char *second, const char *third);

#endif

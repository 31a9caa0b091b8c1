/* A hash table from names to anything, in a region. */
#ifndef PRT_RUNTIME_BASE_HASH_TABLE_H
#define PRT_RUNTIME_BASE_HASH_TABLE_H

#include "runtime/base/memory.h"

/* Zeroed, it is empty. */
typedef struct prt_hash_table {
    struct prt_hash_slot *slots;
    size_t count, capacity;
} prt_hash_table;

/* NULL if absent. */
void *prt_hash_table_find(const prt_hash_table *table, const char *name);

/* `name` must be absent, and is borrowed. False when memory is exhausted. */
PRT_MUST_USE bool prt_hash_table_add(prt_hash_table *table, prt_region *region, const char *name, void *item);

#endif

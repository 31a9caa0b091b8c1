/* Carried sequences to which a Loop's body only appends. The body can be given an empty one in each iteration, and the
 * loop collects what comes back, so that no item is copied more than a few times. */
#ifndef PRT_KERNELS_OPS_CONTROL_APPENDING_H
#define PRT_KERNELS_OPS_CONTROL_APPENDING_H

#include "runtime/interface/operator.h"

/* For each of the body's `count` carried values, whether the body only appends to it. `*flags` may be NULL for none. */
PRT_MUST_USE prt_status prt_find_appended(prt_parse *parse, const prt_graph *body, size_t count, const bool **flags);

/* The items collected so far. Begin with zeros. */
typedef struct prt_collection {
    prt_tensor all, none; /* `none` is an empty sequence of the same type */
    size_t capacity;
} prt_collection;

/* Appends copies of a sequence's items, in run memory. */
PRT_MUST_USE prt_status prt_collect(prt_call *call, prt_collection *collection, const prt_tensor *sequence);

#endif

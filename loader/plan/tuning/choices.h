/* What tuning has decided for one set of input shapes, and how a binder follows that. */
#ifndef PRT_LOADER_PLAN_TUNING_CHOICES_H
#define PRT_LOADER_PLAN_TUNING_CHOICES_H

#include "runtime/bind/frame.h"

/* The cache holds these numbers. */
typedef enum prt_target {
    PRT_TARGET_NONE = 0,
    PRT_TARGET_SIMD = 1,
    PRT_TARGET_XNNPACK = 2,
    PRT_TARGET_PARTS = 3 /* a fused node runs as its parts */
} prt_target;

typedef struct prt_choice {
    uint64_t step; /* see prt_step_key */
    uint64_t target;
} prt_choice;

/* The steps that leave their default route. It does not change once a context follows it. */
typedef struct prt_choices {
    prt_router router; /* comes first */
    uint64_t inputs;   /* see prt_inputs_key */
    prt_tuning_report report;
    prt_choice *items;
    size_t count;
    struct prt_choices *next;
} prt_choices;

/* Zeroed choices with room for `capacity` items, or NULL. */
prt_choices *prt_allocate_choices(prt_region *region, size_t capacity);

/* Makes them ready to follow, once their items are there. */
void prt_finish_choices(prt_choices *choices);

/* PRT_TARGET_NONE for any other backend. */
prt_target prt_target_of(const prt_open_backend *backend);

/* Whether neither the node nor any of its parts is pinned. */
bool prt_is_unpinned(const prt_graph *graph, const prt_node *node);

/* Puts the target's backend first, and offers a fused node to it alone. False, with the route as it was, unless that
 * backend is a preferred one. */
bool prt_prefer_target(const prt_plan *plan, prt_target target, prt_route *route);

#endif

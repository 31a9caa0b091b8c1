/* A plan: a graph after folding and fusion, the open backends, and what its contexts share. */
#ifndef PRT_RUNTIME_BIND_PLAN_H
#define PRT_RUNTIME_BIND_PLAN_H

#include "omitted_features.h"
#include "runtime/base/hash_table.h"
#include "runtime/base/os.h"
#include "runtime/base/quota.h"
#include "runtime/graph/model.h"
#include "runtime/interface/backend.h"

typedef struct prt_open_backend {
    const prt_backend *backend;
    const prt_backend *real; /* the same, unless the options wrap it */
    void *shared;
} prt_open_backend;

/* A row of the routing table, for the backends that this plan could open. */
typedef struct prt_route {
    prt_backend_choice choice;
    bool is_for_half;                      /* only for steps in PRT_PRECISION_FP16 */
    bool (*applies)(const prt_call *call); /* NULL in a choice's last route, which takes every step */
    size_t count;
    size_t preferred_count;            /* the rest are fallbacks */
    size_t fusing_count;               /* the rest are offered no fused node */
    size_t backends[PRT_MAX_BACKENDS]; /* in order, as indices into the plan's. The last is always the reference */
} prt_route;

struct prt_frame;

#ifdef PRT_NO_CPU_TUNING
#define PRT_BUILDS_TUNING 0
#else
#define PRT_BUILDS_TUNING 1
#endif

/* What tuning found for one set of input shapes. */
typedef struct prt_tuning_report {
    bool is_from_cache;
    size_t compared_steps; /* of the default plan, which could also run in another way */
    size_t moved_steps;    /* of the tuned plan, which are where they are because of tuning */
    double search_seconds; /* 0 if it is from the cache */

    /* The median of a whole run, as the search saw it. Both are 0 if no step was worth moving. */
    double default_seconds, tuned_seconds;
} prt_tuning_report;

/* Sends some steps along other routes than the routing table's. */
typedef struct prt_router {
    /* May change the order of the preferred backends in `route`, and its fusing_count. Returns what to report if the
     * first backend then takes the step, or if a fused node is offered to none; or NULL. */
    const char *(*reroute)(const struct prt_router *router, const struct prt_frame *frame, const prt_call *call,
                           prt_route *route);
    const prt_tuning_report *report; /* or NULL */
} prt_router;

/* Tuning on the CPU, which lies in a higher layer. */
typedef struct prt_tuner {
    /* The router for the inputs of a context's main frame, or NULL. This may time the model, and so be cancelled. */
    prt_status (*find_router)(struct prt_tuner *tuner, const struct prt_frame *frame, const prt_router **router);
    void (*close)(struct prt_tuner *tuner);
} prt_tuner;

enum { PRT_MAX_ROUTES = 11 };

/* What has been made from a weight is found again in the weight's bucket. A search gives up after the newest few
 * entries, so that no file can make it slow: a miss only costs another copy. */
enum { PRT_WEIGHT_BUCKETS = 127, PRT_MAX_BUCKET_SEARCH = 64 };

/* The lists below only grow, under the plan's lock, so they can be searched without it. */
typedef _Atomic(struct prt_packing *) prt_packings;

/* Node ids number a graph in preorder: a fused node's parts follow it, and `after` is the id that follows them. */
typedef struct prt_node_info {
    const prt_node *node;
    size_t after;
    prt_placement placement;
    uint32_t positional_inputs; /* see loader/plan/positions.h */
    bool must_split;            /* its parts are pinned to different places */
    bool is_pinned;
    _Atomic(bool) has_warned; /* of its fallback */
    prt_packings packings;
} prt_node_info;

/* Some operators, such as Sqrt and Greater, treat a tiny rounding error very differently from an exact 0. This says
 * which of the convolutions that lead to a value must therefore keep their zeros exact. */
typedef enum prt_zero_need {
    PRT_NEEDS_NO_ZEROS = 0,
    PRT_NEEDS_OWN_ZEROS, /* the nearest one */
    PRT_NEEDS_ALL_ZEROS  /* that one, and those before it */
} prt_zero_need;

typedef struct prt_value_info {
    const prt_node *producer; /* or NULL */
    const prt_node *bypassed; /* the no-op that makes it in the file, whose readers read its input 0 instead; or NULL */
    size_t last_use;          /* the largest id that reads it; SIZE_MAX for an output */
    bool is_read;             /* by a node */
    prt_zero_need zero_need;
    _Atomic(const prt_tensor *) folded;         /* a constant that a context was the first to need */
    _Atomic(struct prt_constant_copy *) copies; /* a constant's aligned, reordered and device copies */
    prt_packings packings;                      /* its reorders' */
} prt_value_info;

/* What is known of one planned graph's nodes and values, by id, and what its contexts have made for them. */
typedef struct prt_shared_cache {
    prt_node_info *nodes;
    prt_value_info *values;
    size_t node_count, value_count;
    struct prt_shared_cache *next;
} prt_shared_cache;

/* The main graph, planned again for contexts that feed some of the inputs with a default. */
typedef struct prt_fed_graph {
    prt_graph graph;
    struct prt_fed_graph *next;
} prt_fed_graph;

struct prt_plan {
    const prt_model *model;
    prt_quota quota;
    prt_options options; /* with the quota's allocator */
    prt_graph graph;

    /* The planner, which lies in a higher layer. `is_fed` has an entry for each input with a default. */
    prt_status (*plan_graphs)(prt_plan *plan, const bool *is_fed, prt_graph *graph, prt_error *error);

    prt_open_backend backends[PRT_MAX_BACKENDS];
    size_t backend_count;
    const prt_open_backend *device; /* the one with a memory of its own, or NULL */
    prt_route routes[PRT_MAX_ROUTES];
    size_t route_count;
    prt_tuner *tuner; /* NULL unless it tunes, or has been tuned */

    prt_mutex lock; /* guards the rest once the plan is made */
    prt_region region;
    prt_shared_cache *caches; /* one for each graph */
    prt_fed_graph *fed_graphs;
    uint64_t folded_bytes;
    prt_hash_table warned_nodes; /* the file's nodes whose fallback has been reported, by address */
    struct prt_packing *packings[PRT_WEIGHT_BUCKETS];
    struct prt_constant_copy *copies[PRT_WEIGHT_BUCKETS];
    struct prt_lazy_constant **lazy_constants; /* likewise, while graphs are being planned */
};

/* ---- evaluate.c ---- */

/* As prt_evaluate, for constant inputs: the outputs are constants in the plan's region, within its limits. */
PRT_MUST_USE prt_status prt_plan_fold(prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                                      prt_tensor *outputs, prt_error *error);

/* The same for a node that has been charged already, with its outputs in `region`. Any thread may call this. */
PRT_MUST_USE prt_status prt_plan_evaluate(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                                          prt_region *region, prt_tensor *outputs, prt_error *error);

/* Counts bytes against the limit on folded constants. */
PRT_MUST_USE prt_status prt_charge_folded(prt_plan *plan, uint64_t bytes, prt_error *error);

/* Runs a node's shape rule alone, with its tables in `region`. Deferred outputs are left without a type. */
PRT_MUST_USE prt_status prt_describe_outputs(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                                             prt_region *region, prt_tensor *outputs);

/* ---- shared_cache.c ---- */

/* Whether the address is in a file that the library mapped. */
bool prt_is_mapped(const prt_plan *plan, const void *address);

/* Lets the system drop a constant's pages, if they are in a file that the library mapped. They stay readable. */
void prt_release_file_pages(const prt_plan *plan, const prt_tensor *constant);

/* Frees the packed weights and device constants of all the plan's graphs. */
void prt_release_shared(prt_plan *plan);

#endif

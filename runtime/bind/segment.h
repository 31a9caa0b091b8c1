/* A segment: a run of steps that are bound together, with the tensors and arenas that they use.
 *
 * A segment ends where binding needs something that only running can tell, and stays bound for as long as its shape
 * guards hold. bind.c explains how one is made. */
#ifndef PRT_RUNTIME_BIND_SEGMENT_H
#define PRT_RUNTIME_BIND_SEGMENT_H

#include "runtime/bind/arena/arena.h"

typedef struct prt_segment prt_segment;

/* What a segment borrows from the heap for longer than it runs: either a tensor that is read later, or all that a step
 * makes as it runs, which is its deferred outputs, its text and its bodies' results. */
typedef struct prt_lease {
    prt_allocation *allocation;
    const prt_call *call;
    size_t last_use; /* the largest id that reads it or a view of it */
    struct prt_lease *next_in_segment, *next_held;
    prt_region run_memory;
    size_t block_count;
    prt_heap_block blocks[]; /* the tensor's, or one for each output on a device */
} prt_lease;

/* What is known of a value that changes while its segment stays bound. See resize/resize.h. */
typedef struct prt_variation {
    const struct prt_value_version *like; /* the first of its group, unless it is that */
    bool has_varying_shape;               /* for a known value, */
    void *elements;                       /* with the memory for its elements, */
    size_t room;                          /* and the bytes of that */
} prt_variation;

/* A value in one memory, layout and stored type. Every tensor that a step sees is the first member of a version, unless
 * it is constant. */
typedef struct prt_value_version {
    prt_tensor tensor;
    prt_value_id value;
    prt_allocation *allocation;      /* NULL unless it lies in an arena. Views and aliases share one */
    prt_lease *lease;                /* of the step that makes it, if that has one. Likewise */
    int64_t offset;                  /* of its first element within the allocation, in elements */
    struct prt_hints *hints;         /* for the output of a step, while its segment is being bound */
    prt_variation *variation;        /* NULL unless it varies */
    const prt_segment *segment;      /* the one that makes it; NULL for an input */
    bool has_dynamic_shape;          /* an input or a deferred output, whose shape can change under a bound segment */
    bool is_borrowed;                /* lies in an input's memory */
    bool hides_older;                /* it is the value's last position, and later nodes see no more */
    bool is_recorded;                /* while a resizable segment's records are put in order */
    uint64_t guarded_in;             /* the instance's bind_count when a shape guard was last added for it */
    struct prt_value_version *older; /* of the same value; the oldest is what its producer left */
    struct prt_value_version *previous_in_segment;
} prt_value_version;

/* The version that this one was made from, or NULL. */
static inline prt_value_version *prt_older_version(const prt_value_version *version)
{
    return version->hides_older ? NULL : version->older;
}

/* NULL for a constant. */
static inline prt_value_version *prt_version_of(const prt_tensor *tensor)
{
    return tensor->constness == PRT_CONSTANT ? NULL : (prt_value_version *)tensor;
}

/* What a segment assumed about a tensor when it was bound. */
typedef struct prt_shape_guard {
    const prt_tensor *tensor;
    prt_tensor seen; /* but for its address */
    void *elements;  /* NULL if they do not matter */
    struct prt_shape_guard *next;
} prt_shape_guard;

/* A step, with what only the runtime sees of it. */
typedef struct prt_bound_step {
    prt_step step;
    struct prt_node_state *owner;              /* for a kernel step */
    prt_lease *lease;                          /* for one that needs run memory */
    const prt_layout_request *output_requests; /* for deferred outputs */
    const int64_t *view_offsets;               /* for a view: of each output within the input, in elements */
    bool is_aliased;                           /* output 0 lies in an allocation that was made for another tensor */
    uint32_t outputs_in_state;                 /* as PRT_INPUT bits: those that are written where a state lies */
    prt_allocation *workspace;
    const prt_tensor *first_output; /* the same as its call's, for prefetching */
    size_t position;                /* the id of the node that was being bound */
    struct prt_bound_step *next, *previous_reorder;
} prt_bound_step;

/* The newest entries of a segment's lists. The lists only grow, so a copy of this is a point to roll back to. */
typedef struct prt_segment_contents {
    prt_bound_step *last_step, *last_reorder;
    size_t step_count;
    prt_value_version *versions;
    prt_allocation *allocations;
} prt_segment_contents;

struct prt_segment {
    prt_region memory; /* holds the steps, versions, allocations and guards */
    prt_segment_contents contents;
    prt_bound_step *first_step;
    prt_shape_guard *guards;
    size_t end;   /* the id of the first node that it leaves to the next segment */
    bool is_last; /* it delivers the graph's outputs */
    prt_lease *leases;
    prt_arena host, device; /* borrowed from the heaps for each run */
    bool has_addresses;     /* their tensors lie in the blocks that they last had */
    prt_arena uploads;      /* the values that are known at bind, on the device */

    /* See resize/resize.h. */
    bool is_resizable, is_laid_out;
    bool is_stale; /* an earlier segment has been resized since this one was */
    struct prt_record *records, *volatile_records;
    struct prt_record *visited; /* the volatile ones again, as an array */
    size_t visited_count, visited_capacity;
    uint64_t surveyed_variations; /* the frame's variation_count when those were found */
    prt_region resize_memory;     /* their geometries and tables */
};

#endif

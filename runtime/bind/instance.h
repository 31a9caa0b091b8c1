/* One use of a plan: the part of a context that all of its frames share, and that binding needs. */
#ifndef PRT_RUNTIME_BIND_INSTANCE_H
#define PRT_RUNTIME_BIND_INSTANCE_H

#include "runtime/base/cancellation.h"
#include "runtime/base/threads.h"
#include "runtime/bind/plan.h"
#include "runtime/interface/environment.h"

typedef struct prt_instance {
    prt_plan *plan;
    prt_threads threads;
    void *sessions[PRT_MAX_BACKENDS]; /* one for each of the plan's backends */
    size_t session_count;
    const prt_step_hooks *hooks;
    const prt_router *router; /* with which its segments are bound, or NULL */
    prt_cancellation cancellation;
    prt_error error; /* every step reports here */

    struct prt_state *states; /* the newest first */
    size_t reserved_length;   /* of its caches, or 0 */

    uint64_t bind_count;     /* of segments, so far */
    bool keeps_shape_values; /* fused shape arithmetic is bound as its parts, so that every value can be observed */
    bool must_start_over;    /* the run has failed in a way that binding everything afresh will avoid */
    bool times_binding;
    double binding_seconds;
    bool is_measuring; /* binding lays arenas out, but gives them no memory */
} prt_instance;

/* For a plan that has a device. */
static inline const prt_device_memory *prt_instance_device(const prt_instance *instance)
{
    PRT_ASSERT(instance->plan->device);
    return instance->plan->device->backend->memory;
}

static inline void *prt_device_session(const prt_instance *instance)
{
    return instance->sessions[instance->plan->device - instance->plan->backends];
}

#endif

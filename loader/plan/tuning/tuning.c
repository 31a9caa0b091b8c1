/* A plan's choices for each set of input shapes, and when to search for more. The cache is read once, when the plan is
 * made, so nothing that another process writes changes a plan's results. */
#include "loader/plan/tuning/tuning.h"

#include "loader/plan/tuning/keys.h"
#include "loader/plan/tuning/search.h"
#include "loader/plan/tuning/store.h"
#include "runtime/bind/state/state.h"

/* Each takes seconds, and an application's shapes may never repeat. */
enum { MAX_SEARCHES = 8 };

typedef struct tuning {
    prt_tuner tuner; /* comes first */
    prt_cache_key key;
    _Atomic(prt_choices *) known; /* it only grows, under the lock, so it can be searched without that */
    atomic_size_t searches;
    atomic_bool has_warned_of_limit, has_warned_of_cache;

    prt_mutex lock; /* held through a search, because two at once would spoil each other's timings */
    prt_region region;
} tuning;

static const prt_choices *find_choices(const tuning *state, uint64_t inputs)
{
    const prt_choices *choices = state->known;

    while (choices && choices->inputs != inputs)
        choices = choices->next;
    return choices;
}

/* A trial's state is an ordinary input. That is the same work, unless the state is a decoder's cache. */
static bool has_cache(const prt_instance *instance)
{
    for (const prt_state *state = instance->states; state; state = state->earlier)
        if (state->is_cache || state->kind == PRT_STATE_GROWING ||
            state->whole.tensor.stored != state->whole.tensor.type)
            return true;
    return false;
}

static void warn_once(const prt_plan *plan, atomic_bool *has_warned, const char *message)
{
    if (!atomic_exchange(has_warned, true))
        prt_warn(&plan->options, "%.300s: %s", plan->model->label, message);
}

/* Empty choices keep these shapes from being tried again. */
static prt_choices *give_up(tuning *state, const prt_instance *instance)
{
    prt_choices *choices = prt_allocate_choices(&state->region, 0);

    prt_warn(&instance->plan->options, "%.300s: tuning failed, so the steps keep their default backends: %s",
             instance->plan->model->label, instance->error.message);
    if (choices) {
        prt_finish_choices(choices);
        choices->router.report = NULL;
    }
    return choices;
}

/* Only a cancellation ends the run. If the inputs are at fault, the run will say so itself, and better ones may follow.
 * The caller holds the lock. */
static prt_status search(tuning *state, const prt_frame *frame, uint64_t inputs)
{
    const prt_options *options = &frame->instance->plan->options;
    const double start = prt_os_seconds();
    prt_choices *choices = NULL;
    const prt_status status = prt_search_choices(frame, &state->region, &choices);

    if (status == PRT_CANCELLED)
        return status;
    state->searches++;
    if (status == PRT_INVALID_INPUT || status == PRT_INVALID_MODEL)
        return PRT_OK;
    if (status != PRT_OK)
        choices = give_up(state, frame->instance);
    if (!choices)
        return prt_out_of_memory(&frame->instance->error);
    choices->inputs = inputs;
    choices->report.search_seconds = prt_os_seconds() - start;
    if (status == PRT_OK)
        prt_save_choices(options, &state->key, choices);
    choices->next = state->known;
    state->known = choices;
    return PRT_OK;
}

static prt_status search_unless_known(tuning *state, const prt_frame *frame, uint64_t inputs)
{
    if (find_choices(state, inputs))
        return PRT_OK;
    if (state->searches >= MAX_SEARCHES) {
        warn_once(frame->instance->plan, &state->has_warned_of_limit,
                  "a plan tunes for 8 sets of input shapes, so further ones keep their default backends");
        return PRT_OK;
    }
    prt_mutex_lock(&state->lock);

    const prt_status status = find_choices(state, inputs) ? PRT_OK : search(state, frame, inputs);
    prt_mutex_unlock(&state->lock);
    return status;
}

static prt_status find_router(prt_tuner *tuner, const prt_frame *frame, const prt_router **router)
{
    tuning *state = (tuning *)tuner;
    const prt_plan *plan = frame->instance->plan;

    *router = NULL;
    if (has_cache(frame->instance)) {
        if (plan->options.tune)
            warn_once(plan, &state->has_warned_of_cache, "a context with a key-value cache is not tuned on the CPU");
        return PRT_OK;
    }

    const uint64_t inputs = prt_inputs_key(frame);
    if (plan->options.tune)
        PRT_TRY(search_unless_known(state, frame, inputs));

    const prt_choices *choices = find_choices(state, inputs);
    *router = choices ? &choices->router : NULL;
    return PRT_OK;
}

static void close_tuning(prt_tuner *tuner)
{
    tuning *state = (tuning *)tuner;
    prt_region region = state->region;

    prt_mutex_destroy(&state->lock);
    prt_region_release(&region);
}

static bool has_both_backends(const prt_plan *plan)
{
    size_t count = 0;

    for (size_t i = 0; i < plan->backend_count; i++)
        count += prt_target_of(&plan->backends[i]) != PRT_TARGET_NONE;
    return count == 2;
}

prt_status prt_open_tuning(prt_plan *plan, prt_error *error)
{
    const prt_options *options = &plan->options;

    if (options->backend != PRT_BACKEND_CPU || options->is_trial || !has_both_backends(plan) ||
        (!options->tune && !prt_has_cache(options)))
        return PRT_OK;

    prt_region region = {.allocator = &options->allocator};
    const prt_cache_key key = prt_plan_key(plan);
    prt_choices *known = prt_load_choices(options, &key, &region);
    const bool is_needed = known || options->tune;
    tuning *state = is_needed ? prt_region_allocate(&region, 1, sizeof *state) : NULL;

    if (!state) {
        prt_region_release(&region);
        return is_needed ? prt_out_of_memory(error) : PRT_OK;
    }
    state->tuner = (prt_tuner){.find_router = find_router, .close = close_tuning};
    state->key = key;
    state->known = known;
    state->region = region;
    prt_mutex_init(&state->lock);
    plan->tuner = &state->tuner;
    return PRT_OK;
}

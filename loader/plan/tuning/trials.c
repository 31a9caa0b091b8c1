/* Making, running and timing trials. */
#include "loader/plan/tuning/trials.h"

#include "loader/plan/tuning/keys.h"
#include "runtime/exec/context.h"

enum { MIN_ROUNDS = 3 };

/* A race that has had its least number of rounds ends once it has taken this long. */
static const double race_seconds = 2;

/* A shorter run depends on what the run before it left in the caches, and on whether its threads are awake. */
static const double min_steady_seconds = 0.1;

double prt_read_tuning_clock(const prt_options *options, const prt_step *ended)
{
    return options->tuning_clock ? options->tuning_clock(ended) : prt_os_seconds();
}

/* ---- The timings of nodes ---- */

static prt_graph_timing *add_graph(prt_trials *all, const prt_graph *graph)
{
    prt_graph_timing *added = prt_region_allocate(&all->region, 1, sizeof *added);
    prt_node_timing *nodes = prt_region_allocate(&all->region, graph->id_count, sizeof *nodes);

    if (!added || !nodes)
        return NULL;
    *added = (prt_graph_timing){.graph = graph, .nodes = nodes, .next = all->graphs};
    all->graphs = added;
    all->node_count += graph->id_count;
    return added;
}

/* NULL when memory is exhausted. */
static prt_node_timing *timings_of(prt_trial *trial, const prt_graph *graph)
{
    prt_graph_timing *found = trial->last_graph;

    if (!found || found->graph != graph)
        for (found = trial->all->graphs; found && found->graph != graph;)
            found = found->next;
    trial->last_graph = found ? found : add_graph(trial->all, graph);
    return trial->last_graph ? trial->last_graph->nodes : NULL;
}

/* ---- Policies ---- */

static bool is_layer(prt_family family)
{
    return family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_TRANSPOSE || family == PRT_FAMILY_MATMUL ||
           family == PRT_FAMILY_INTEGER_CONV || family == PRT_FAMILY_INTEGER_MATMUL;
}

/* The parts of other fused nodes have no layer for XNNPACK, or would compute an integer operator in float. */
static bool is_worth_splitting(const prt_node *node)
{
    const prt_family family = node->op->family;

    return node->part_count > 0 &&
           (family == PRT_FAMILY_CONV_BLOCK || (is_layer(family) && node->parts[0]->op->family == family));
}

static void apply_policy(const prt_plan *plan, prt_policy policy, const prt_node *node, prt_route *route)
{
    if (policy == PRT_POLICY_DEFAULT ||
        !prt_prefer_target(plan, policy == PRT_POLICY_XNNPACK ? PRT_TARGET_XNNPACK : PRT_TARGET_SIMD, route))
        return;
    if (policy == PRT_POLICY_SIMD_UNBLOCKED && node->op->family == PRT_FAMILY_CONV_BLOCK)
        route->fusing_count = 0;
    else if (policy != PRT_POLICY_XNNPACK || !is_worth_splitting(node))
        route->fusing_count = route->preferred_count;
}

/* A fused node counts as split until a step of its own is seen. */
static const char *follow_policy(const prt_router *router, const prt_frame *frame, const prt_call *call,
                                 prt_route *route)
{
    prt_trial *trial = (prt_trial *)router;
    prt_node_timing *nodes = timings_of(trial, frame->graph);

    if (!nodes)
        return NULL;

    prt_node_timing *timing = &nodes[call->node->id];
    const uint64_t key = prt_step_key(call);

    timing->is_fixed |= (timing->has_key && timing->key != key) || !prt_is_unpinned(frame->graph, call->node);
    timing->key = key;
    timing->has_key = true;
    timing->targets[trial->policy] = call->node->part_count > 0 ? PRT_TARGET_PARTS : PRT_TARGET_NONE;
    if (!timing->is_fixed)
        apply_policy(frame->instance->plan, trial->policy, call->node, route);
    return NULL;
}

/* ---- Runs ---- */

static prt_status begin_step(void *data, prt_frame *frame, prt_step *step)
{
    prt_trial *trial = data;

    (void)frame, (void)step;
    if (trial->times_steps)
        trial->step_start = prt_read_tuning_clock(&trial->all->plan->options, NULL);
    return PRT_OK;
}

/* XNNPACK would keep compact weights in float32, at up to eight times their size. */
static void note_kernel(const prt_trial *trial, const prt_bound_step *bound, prt_node_timing *timing)
{
    const prt_step *step = &bound->step;

    timing->targets[trial->policy] = prt_target_of(&trial->all->plan->backends[bound->owner->backend]);
    timing->is_fixed |= step->compact_inputs != 0 || step->kernel->quantizes_operand;
}

static prt_status end_step(void *data, prt_frame *frame, prt_step *step)
{
    prt_trial *trial = data;
    const prt_options *options = &trial->all->plan->options;
    const prt_bound_step *bound = (const prt_bound_step *)step;

    /* A clock of the options' own is told of every step. */
    const double now = trial->times_steps || options->tuning_clock ? prt_read_tuning_clock(options, step) : 0;

    if (!trial->times_steps || (step->kind == PRT_STEP_KERNEL && step->node->body_count > 0) ||
        bound->position >= frame->graph->id_count)
        return PRT_OK;

    prt_node_timing *nodes = timings_of(trial, frame->graph);
    if (!nodes)
        return prt_out_of_memory(&frame->instance->error);
    nodes[bound->position].seconds_this_run += now - trial->step_start;
    if (step->kind == PRT_STEP_KERNEL && bound->owner)
        note_kernel(trial, bound, &nodes[step->node->id]);
    return PRT_OK;
}

/* Disturbances only ever add time, so a step's least is the best estimate. */
static void collect_step_times(const prt_trial *trial, bool counts)
{
    for (const prt_graph_timing *graph = trial->all->graphs; graph; graph = graph->next) {
        for (prt_node_timing *node = graph->nodes; node < graph->nodes + graph->graph->id_count; node++) {
            double *least = &node->seconds[trial->policy];

            if (counts && node->seconds_this_run > 0 && (*least == 0 || node->seconds_this_run < *least))
                *least = node->seconds_this_run;
            node->seconds_this_run = 0;
        }
    }
}

/* The owner names the model itself, so it gets the message without that. */
static prt_status run_trial(prt_trial *trial, bool counts)
{
    const prt_options *options = &trial->all->plan->options;
    const double start = prt_read_tuning_clock(options, NULL);
    const prt_status status = prt_context_run(trial->context, NULL);

    trial->last_seconds = prt_read_tuning_clock(options, NULL) - start;
    if (status != PRT_OK)
        trial->all->owner->error = trial->context->instance.error;
    else if (trial->times_steps)
        collect_step_times(trial, counts);
    return status;
}

/* Each round begins with another trial, so that none always follows the same one. */
static prt_status run_round(prt_trial *trials, size_t count, size_t round)
{
    for (size_t i = 0; i < count; i++) {
        prt_trial *trial = &trials[(round + i) % count];

        if (!trial->context)
            continue;
        if (round == 0 || trial->last_seconds < min_steady_seconds)
            PRT_TRY(run_trial(trial, false));
        PRT_TRY(run_trial(trial, true));
        trial->seconds[round] = trial->last_seconds;
    }
    return PRT_OK;
}

prt_status prt_race_trials(prt_trial *trials, size_t count, size_t *rounds)
{
    const prt_options *options = &trials->all->plan->options;
    const double start = prt_read_tuning_clock(options, NULL);

    for (*rounds = 0; *rounds < PRT_MAX_ROUNDS; ++*rounds) {
        if (*rounds >= MIN_ROUNDS && prt_read_tuning_clock(options, NULL) - start > race_seconds)
            break;
        PRT_TRY(run_round(trials, count, *rounds));
    }
    return PRT_OK;
}

/* ---- Plans and contexts ---- */

/* A state is an ordinary input here, so every run begins with its present value. */
static void borrow_ports(const prt_frame *source, prt_context *context)
{
    prt_frame *frame = context->frame;

    for (size_t i = 0; i < prt_frame_input_count(source); i++)
        if (source->inputs[i].is_set)
            prt_frame_borrow_input(frame, i, &source->inputs[i].version.tensor);
    for (size_t i = 0; i < source->graph->output_count; i++) {
        frame->outputs[i].is_skipped = source->outputs[i].is_skipped;
        frame->outputs[i].keeps_last_position = source->outputs[i].keeps_last_position;
    }
    context->has_new_defaults = true;
    context->has_new_demands = source->has_demands;
}

static prt_status start_trial(prt_trial *trial, const prt_router *router)
{
    const prt_trials *all = trial->all;

    PRT_TRY(prt_context_create(all->plan, &trial->context, &all->owner->error));

    prt_instance *instance = &trial->context->instance;
    if (instance->threads.count != all->owner->threads.count)
        return prt_fail(&all->owner->error, PRT_UNSUPPORTED, "its trials got %zu threads, and the context has %zu",
                        instance->threads.count, all->owner->threads.count);
    instance->router = router;
    instance->cancellation.outer = &all->owner->cancellation;
    borrow_ports(all->inputs, trial->context);
    prt_context_set_observer(trial->context, &(prt_observer){.before = begin_step, .after = end_step, .data = trial});
    return run_trial(trial, false);
}

prt_status prt_open_policy_trial(prt_trials *all, prt_policy policy, prt_trial *trial)
{
    *trial = (prt_trial){.router.reroute = follow_policy, .all = all, .policy = policy, .times_steps = true};
    return start_trial(trial, &trial->router);
}

prt_status prt_open_choices_trial(prt_trials *all, const prt_choices *choices, prt_trial *trial)
{
    *trial = (prt_trial){.all = all};
    return start_trial(trial, &choices->router);
}

void prt_close_trial(prt_trial *trial)
{
    prt_context_destroy(trial->context);
    trial->context = NULL;
}

/* The trials' plan gets what the application's has left of the limit on memory. */
prt_status prt_begin_trials(prt_trials *all, const prt_frame *frame)
{
    prt_plan *tuned = frame->instance->plan;
    const uint64_t held = atomic_load(&tuned->quota.held);
    prt_options options = tuned->options;

    *all = (prt_trials){.owner = frame->instance, .inputs = frame, .region.allocator = &tuned->options.allocator};
    options.allocator = tuned->quota.source;
    options.limits[PRT_LIMIT_TOTAL_BYTES] = held < tuned->quota.limit ? tuned->quota.limit - held : 1;
    options.is_trial = options.forgets_variables = true;
    options.tune = false;
    options.warning_handler = NULL;
    return prt_plan_create(tuned->model, &options, &all->plan, &all->owner->error);
}

void prt_end_trials(prt_trials *all)
{
    prt_plan_destroy(all->plan);
    prt_region_release(&all->region);
}

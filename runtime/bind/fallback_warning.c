/* Telling the application of a step that is much slower than it would expect: one that leaves the device, or that does
 * real work on a reference kernel. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "runtime/bind/binder.h"

/* In elements or multiply-adds. A reference kernel takes about a tenth of a millisecond for that many. */
#define MIN_REAL_WORK 16384.0

/* For these, the reference kernel is the one that is meant to run on the CPU: the classical and custom operators, the
 * random ones, those on text, and those that only move the items of sequences. */
static bool reference_is_intended(const prt_call *call)
{
    const prt_operator *op = call->node->op;
    const prt_tensor *first = prt_input(call, 0);

    if (op->domain == PRT_DOMAIN_ml || op->domain == PRT_DOMAIN_custom || (op->flags & PRT_NEVER_FOLDED))
        return true;
    if ((first && first->type == PRT_STRING) || call->outputs[0]->type == PRT_STRING)
        return true;
    return op->family == PRT_FAMILY_NONE && ((op->flags & PRT_ANY_KIND) || (call->deferred && (op->flags & PRT_EXACT) &&
                                                                            !(op->flags & PRT_DISCONTINUOUS)));
}

/* The most elements in an output or in an input that is read whole, or else the multiply-adds. */
static double estimate_work(const prt_call *call)
{
    const prt_operator *op = call->node->op;
    const bool picks_from_input = op->family == PRT_FAMILY_COPY || op->family == PRT_FAMILY_GATHER_BLOCKS ||
                                  (op->family >= PRT_FAMILY_GATHER && op->family <= PRT_FAMILY_GATHER_ELEMENTS);
    double work = call->deferred ? 0 : (double)prt_tensor_count(call->outputs[0]);

    /* In the families before the convolutions, a row of outputs shares one reduction, so the input tells the work. */
    if (!call->deferred && op->reduction_length && (op->family == PRT_FAMILY_NONE || op->family >= PRT_FAMILY_CONV))
        work *= (double)op->reduction_length(call);
    for (size_t i = picks_from_input; i < call->input_count; i++)
        if (call->inputs[i] && prt_node_reads_elements(call->node, i))
            work = PRT_MAX(work, (double)prt_tensor_count(call->inputs[i]));
    return work;
}

static bool is_worth_a_warning(const prt_binder *binder, const prt_step *step, const prt_route *route)
{
    const prt_backend *reference = binder->plan->backends[route->backends[route->count - 1]].backend;

    if (step->node->op->view)
        return false;
    if (route->choice == PRT_BACKEND_GPU)
        return true;

    /* A route without a preferred backend has had one warning for all of its steps. */
    return step->backend == reference && route->preferred_count > 0 && !reference_is_intended(&step->call) &&
           estimate_work(&step->call) >= MIN_REAL_WORK;
}

/* One node of the file can be several of the plan: when it is lowered, and when its graph is planned again for fed
 * defaults. If memory is exhausted, each of those counts as the first. */
static bool is_first_warning(prt_plan *plan, const prt_node *in_file)
{
    char key[32];

    snprintf(key, sizeof key, "%p", (const void *)in_file);
    prt_mutex_lock(&plan->lock);

    const bool is_first = !prt_hash_table_find(&plan->warned_nodes, key);
    char *kept = is_first ? prt_region_text(&plan->region, key, strlen(key)) : NULL;
    const bool is_remembered = kept && prt_hash_table_add(&plan->warned_nodes, &plan->region, kept, kept);

    (void)is_remembered;
    prt_mutex_unlock(&plan->lock);
    return is_first;
}

void prt_warn_of_fallback(const prt_binder *binder, const prt_step *step, const prt_route *route)
{
    prt_plan *plan = binder->plan;
    prt_node_info *info = &binder->frame->graph->cache->nodes[step->node->id];

    if (!step->is_fallback || !plan->options.warning_handler || info->is_pinned || info->has_warned ||
        !is_worth_a_warning(binder, step, route))
        return;

    const prt_node *origin = prt_node_first_origin(step->node);
    const prt_node *in_file = origin->lowered_from ? origin->lowered_from : origin;
    const bool is_off_device = route->choice == PRT_BACKEND_GPU;

    if (!atomic_exchange(&info->has_warned, true) && is_first_warning(plan, in_file))
        prt_warn(&plan->options, "%.300s: node \"%.200s\" (%s) %s %s, because %s refuses it: %s", plan->model->label,
                 in_file->name, in_file->op->name, is_off_device ? "leaves the GPU and runs on" : "runs slowly on",
                 step->backend->name, is_off_device ? "the device" : "the fast backend", step->reason);
}

/* The search has two races.
 *
 * In the first, the whole model runs under each policy, and every step is timed where it stands: on real data, with the
 * caches as the step before it leaves them, and with the reorders that it causes. Each node then takes its fastest
 * backend, and a fused node is split if the sum of its parts' best times is less than its own.
 *
 * That mix has not run yet. Its steps may need other reorders, and each change of backend may have to wake the other's
 * threads. So in the second race, whole runs of the mix and of the best single policy meet the default, which stays
 * unless it is clearly beaten. */
#include "loader/plan/tuning/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "loader/plan/tuning/trials.h"

/* A step, and then the whole run, must beat the default by more than timings vary. */
static const double step_handicap = 1.05, run_handicap = 1.01;

/* ---- The first race ---- */

static bool route_alike(const prt_trials *all, prt_policy first, prt_policy second)
{
    for (const prt_graph_timing *graph = all->graphs; graph; graph = graph->next)
        for (size_t id = 0; id < graph->graph->id_count; id++)
            if (graph->nodes[id].targets[first] != graph->nodes[id].targets[second])
                return false;
    return true;
}

/* Gives a bit for each policy that routes in a way of its own. */
static prt_status time_policies(prt_trials *all, prt_trial *trials, unsigned *policies)
{
    size_t rounds;

    for (prt_policy policy = 0; policy < PRT_POLICY_COUNT; policy++) {
        PRT_TRY(prt_open_policy_trial(all, policy, &trials[policy]));
        for (prt_policy earlier = 0; earlier < policy; earlier++)
            if (route_alike(all, earlier, policy))
                prt_close_trial(&trials[policy]);
        if (trials[policy].context)
            *policies |= 1U << policy;
    }
    return *policies == 1U << PRT_POLICY_DEFAULT ? PRT_OK : prt_race_trials(trials, PRT_POLICY_COUNT, &rounds);
}

/* ---- Choosing ---- */

static bool is_backend(prt_target target)
{
    return target == PRT_TARGET_SIMD || target == PRT_TARGET_XNNPACK;
}

static double choose_target(prt_node_timing *nodes, const prt_node *node, unsigned policies);

static double choose_for_parts(prt_node_timing *nodes, const prt_node *node, unsigned policies)
{
    double sum = 0;

    for (size_t i = 0; i < node->part_count; i++)
        sum += choose_target(nodes, node->parts[i], policies);
    return sum;
}

/* Sets `chosen` for a node and its parts from the timings under some policies, and returns the time to expect. */
static double choose_target(prt_node_timing *nodes, const prt_node *node, unsigned policies)
{
    prt_node_timing *timing = &nodes[node->id];
    const prt_target usual = timing->targets[PRT_POLICY_DEFAULT];
    const double parts = choose_for_parts(nodes, node, policies);
    double best = INFINITY;

    timing->chosen = PRT_TARGET_NONE;
    for (prt_policy policy = 0; policy < PRT_POLICY_COUNT; policy++) {
        const prt_target target = timing->targets[policy];
        const double own = timing->seconds[policy];
        const double handicap = target == usual ? 1 : step_handicap;
        const double seconds = target == PRT_TARGET_PARTS ? parts : own * handicap;

        if ((policies >> policy & 1) && (target == PRT_TARGET_PARTS || own > 0) && seconds < best) {
            best = seconds;
            timing->chosen = target;
        }
    }
    return isfinite(best) ? best : parts;
}

/* `is_uncovered` says that the default never offered the node, because it ran a fused node that is now split. */
static void list_moves(const prt_node_timing *nodes, const prt_node *node, bool is_uncovered, prt_choices *choices)
{
    const prt_node_timing *timing = &nodes[node->id];
    const prt_target usual = timing->targets[PRT_POLICY_DEFAULT];
    const bool moves = !timing->is_fixed && timing->chosen != PRT_TARGET_NONE && timing->chosen != usual &&
                       (usual != PRT_TARGET_NONE || is_uncovered);

    if (moves) {
        choices->items[choices->count++] = (prt_choice){timing->key, timing->chosen};
        choices->report.moved_steps += is_backend(timing->chosen);
    }

    const prt_target target = moves ? timing->chosen : usual;
    for (size_t i = 0; i < node->part_count && !is_backend(target); i++)
        list_moves(nodes, node->parts[i], is_uncovered || moves, choices);
}

/* NULL when memory is exhausted. */
static prt_choices *choose(prt_trials *all, unsigned policies, double *seconds)
{
    prt_choices *choices = prt_allocate_choices(&all->region, all->node_count);

    *seconds = 0;
    if (!choices)
        return NULL;
    for (const prt_graph_timing *graph = all->graphs; graph; graph = graph->next) {
        for (size_t i = 0; i < graph->graph->node_count; i++) {
            *seconds += choose_target(graph->nodes, graph->graph->nodes[i], policies);
            list_moves(graph->nodes, graph->graph->nodes[i], false, choices);
        }
    }
    prt_finish_choices(choices);
    return choices;
}

/* The default's steps that some policy ran in another way. */
static size_t count_compared_steps(const prt_trials *all)
{
    size_t count = 0;

    for (const prt_graph_timing *graph = all->graphs; graph; graph = graph->next) {
        for (const prt_node_timing *node = graph->nodes; node < graph->nodes + graph->graph->id_count; node++) {
            const prt_target usual = node->targets[PRT_POLICY_DEFAULT];
            bool has_rival = false;

            for (prt_policy policy = 0; policy < PRT_POLICY_COUNT; policy++)
                has_rival |= node->targets[policy] != usual;
            count += is_backend(usual) && has_rival && !node->is_fixed;
        }
    }
    return count;
}

/* ---- The second race ---- */

enum { USUAL, MIXED, UNIFORM, FINALIST_COUNT };

/* Leaves out a finalist that is the same as another, or whose steps add up to more than the default's. */
static bool choose_finalists(prt_trials *all, unsigned policies, prt_choices **finalists)
{
    double best, seconds;

    finalists[MIXED] = choose(all, policies, &seconds);
    finalists[USUAL] = choose(all, 1U << PRT_POLICY_DEFAULT, &best);
    if (!finalists[MIXED] || !finalists[USUAL])
        return false;
    best *= step_handicap;
    for (prt_policy policy = PRT_POLICY_DEFAULT + 1; policy < PRT_POLICY_COUNT; policy++) {
        if (!(policies >> policy & 1))
            continue;

        prt_choices *choices = choose(all, 1U << policy, &seconds);
        if (!choices)
            return false;
        if (seconds < best && choices->count > 0) {
            best = seconds;
            finalists[UNIFORM] = choices;
        }
    }

    const prt_choices *mixed = finalists[MIXED], *uniform = finalists[UNIFORM];
    if (mixed->count == 0 || (uniform && uniform->count == mixed->count &&
                              memcmp(uniform->items, mixed->items, mixed->count * sizeof *mixed->items) == 0))
        finalists[MIXED] = NULL;
    return true;
}

static int compare_seconds(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;

    return (first > second) - (first < second);
}

static double median_seconds(const prt_trial *trial, size_t rounds)
{
    double sorted[PRT_MAX_ROUNDS];

    memcpy(sorted, trial->seconds, sizeof sorted);
    qsort(sorted, rounds, sizeof *sorted, compare_seconds);
    return sorted[rounds / 2];
}

/* It must win three rounds in four, which luck seldom does. */
static bool beats(const prt_trial *rival, const prt_trial *usual, size_t rounds)
{
    size_t wins = 0;

    for (size_t round = 0; round < rounds; round++)
        wins += rival->seconds[round] * run_handicap < usual->seconds[round];
    return 4 * wins >= 3 * rounds;
}

static prt_status confirm(prt_trials *all, prt_choices **finalists, prt_trial *trials, prt_choices **winner)
{
    size_t rounds;

    PRT_TRY(prt_open_choices_trial(all, finalists[USUAL], &trials[USUAL]));
    for (size_t i = USUAL + 1; i < FINALIST_COUNT; i++)
        if (finalists[i])
            PRT_TRY(prt_open_choices_trial(all, finalists[i], &trials[i]));
    PRT_TRY(prt_race_trials(trials, FINALIST_COUNT, &rounds));

    const double usual = median_seconds(&trials[USUAL], rounds);
    double best = usual;

    *winner = finalists[USUAL];
    for (size_t i = USUAL + 1; i < FINALIST_COUNT; i++) {
        if (finalists[i] && beats(&trials[i], &trials[USUAL], rounds) && median_seconds(&trials[i], rounds) < best) {
            best = median_seconds(&trials[i], rounds);
            *winner = finalists[i];
        }
    }
    (*winner)->report.default_seconds = usual;
    (*winner)->report.tuned_seconds = best;
    return PRT_OK;
}

/* ---- The whole ---- */

static void close_trials(prt_trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++)
        prt_close_trial(&trials[i]);
}

static prt_status find_winner(prt_trials *all, prt_choices **winner)
{
    prt_trial policy_trials[PRT_POLICY_COUNT] = {0}, final_trials[FINALIST_COUNT] = {0};
    prt_choices *finalists[FINALIST_COUNT] = {0};
    unsigned policies = 0;
    prt_status status = time_policies(all, policy_trials, &policies);

    close_trials(policy_trials, PRT_POLICY_COUNT);
    PRT_TRY(status);
    if (!choose_finalists(all, policies, finalists))
        return prt_out_of_memory(&all->owner->error);
    *winner = finalists[USUAL];
    if (finalists[MIXED] || finalists[UNIFORM])
        status = confirm(all, finalists, final_trials, winner);
    close_trials(final_trials, FINALIST_COUNT);
    (*winner)->report.compared_steps = count_compared_steps(all);
    return status;
}

static prt_status keep_winner(prt_trials *all, prt_region *region, prt_choices **found)
{
    prt_choices *winner = NULL;

    PRT_TRY(find_winner(all, &winner));

    prt_choices *kept = *found = prt_allocate_choices(region, winner->count);
    if (!kept)
        return prt_out_of_memory(&all->owner->error);
    kept->report = winner->report;
    kept->count = winner->count;
    memcpy(kept->items, winner->items, winner->count * sizeof *winner->items);
    prt_finish_choices(kept);
    return PRT_OK;
}

prt_status prt_search_choices(const prt_frame *frame, prt_region *region, prt_choices **found)
{
    prt_trials all;
    prt_status status = prt_begin_trials(&all, frame);

    if (status == PRT_OK)
        status = keep_winner(&all, region, found);
    prt_end_trials(&all);
    return status;
}

/* TopK. Threads take fibers. Few values beat the k-th best so far, and a scan against that bound skips the rest. */
#include "kernels/ops/reduce/top_k.h"

#include "backends/simd/claims.h"
#include "backends/simd/index/positions.h"
#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/baseline/sort.h"
#include "kernels/simd/search.h"

/* Candidates are sorted once there are 2k, and a scan may add its whole length. */
static size_t candidate_room(const prt_top_k_geometry *geometry)
{
    return PRT_MIN(2 * geometry->k + PRT_TOP_K_SCAN, geometry->split.length);
}

static prt_status bind_top_k(prt_step *step)
{
    const size_t room = candidate_room(PRT_GEOMETRY(&step->call, prt_top_k_geometry));

    return prt_simd_reserve(step, prt_saturating_multiply(room, 2 * sizeof(prt_ranked) / sizeof(float)));
}

/* Lists the values of [first, end) that beat `bound`, and perhaps some that equal it. */
static size_t list_candidates(const prt_step *step, const prt_ranking *ranking, prt_range range, prt_ranked bound,
                              prt_ranked *candidates)
{
    if (ranking->type != PRT_FLOAT32 || ranking->stride != sizeof(float))
        return prt_list_ranked(ranking, range.first, range.end, &bound, candidates);

    const float *values = (const float *)ranking->values, sign = ranking->largest_first ? 1 : -1;
    uint32_t found[PRT_TOP_K_SCAN];
    const size_t count = prt_search_kernels_for(prt_simd_isa(step))
                             ->list_above(values, range.first, range.end, sign, sign * values[bound.position], found);
    prt_rank_floats(values, found, count, ranking->largest_first, candidates);
    return count;
}

/* Improves the best k of the values before `first`. The scans start short, while the bound is still low. */
static void rank_rest(const prt_step *step, const prt_ranking *ranking, size_t first, prt_ranked *best,
                      prt_ranked *spare)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const size_t k = geometry->k, length = geometry->split.length;
    size_t count = k;

    for (size_t end; first < length && best[k - 1].key > 0; first = end) {
        end = first + PRT_MIN(PRT_MIN(2 * first, PRT_TOP_K_SCAN), length - first);
        count += list_candidates(step, ranking, (prt_range){first, end}, best[k - 1], best + count);
        if (count >= 2 * k || (end == length && count > k)) {
            prt_sort_ranked(best, spare, k, count, k);
            count = k;
        }
    }
}

/* The positions of results wait in a chunk, so that their values move together. */
typedef struct result_queue {
    size_t count;
    int32_t sources[PRT_CHUNK_ELEMENTS], targets[PRT_CHUNK_ELEMENTS];
} result_queue;

static void move_values(const prt_call *call, result_queue *queue)
{
    const size_t size = prt_type_size(call->inputs[0]->type);
    char values[PRT_CHUNK_ELEMENTS * sizeof(int64_t)];

    prt_gather_items(call->inputs[0]->data, (ptrdiff_t)size, queue->sources, queue->count, size, values);
    prt_scatter_items(values, queue->targets, queue->count, size, call->outputs[0]->data);
    queue->count = 0;
}

static void rank_fibers(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_call *call = &step->call;
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(call, prt_top_k_geometry);
    const size_t k = geometry->k, length = geometry->split.length, inner = geometry->split.inner;
    const size_t size = prt_type_size(call->inputs[0]->type), first_values = prt_top_k_first_values(k, length);
    prt_ranked *best = (prt_ranked *)prt_simd_scratch(step, worker), *spare = best + candidate_room(geometry);
    int64_t *positions = prt_output(call, 1) ? call->outputs[1]->data : NULL;
    prt_ranking ranking = {.stride = inner * size,
                           .type = call->inputs[0]->type,
                           .largest_first = PRT_PARAMS(call, prt_top_k_params)->largest};
    result_queue queue;

    queue.count = 0;
    for (size_t outer = first / inner, column = first % inner; first < end; first++) {
        const size_t start = outer * length * inner + column;

        ranking.values = (const char *)call->inputs[0]->data + start * size;
        prt_sort_ranked(best, spare, 0, prt_list_ranked(&ranking, 0, first_values, NULL, best), k);
        if (first_values < length)
            rank_rest(step, &ranking, first_values, best, spare);
        for (size_t i = 0, target = outer * k * inner + column; i < k; i++, target += inner) {
            if (positions)
                positions[target] = (int64_t)best[i].position;
            queue.sources[queue.count] = (int32_t)(start + best[i].position * inner);
            queue.targets[queue.count++] = (int32_t)target;
            if (queue.count == PRT_CHUNK_ELEMENTS)
                move_values(call, &queue);
        }
        if (++column == inner) {
            column = 0;
            outer++;
        }
    }
    move_values(call, &queue);
}

static prt_status run_top_k(prt_step *step)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const size_t fibers = prt_fiber_count(&geometry->split);

    prt_simd_split(step, fibers, 1,
                   fibers * (geometry->split.length / PRT_SEARCH_PER_CYCLE + geometry->k * PRT_TOP_K_SORT_CYCLES),
                   rank_fibers, step);
    return PRT_OK;
}

const char *prt_simd_claim_top_k(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "top_k", .bind = bind_top_k, .run = run_top_k};

    claim->kernel = &kernel;
    return prt_refuse_indexed_data(&step->call);
}

PRT_CLAIM(TOP_K, prt_simd_claim_top_k);

/* TopK of float32. */
#include "kernels/ops/reduce/top_k.h"

#include "backends/simd/claims.h"
#include "kernels/simd/baseline/sort.h"
#include "kernels/simd/search.h"

static size_t candidate_room(const prt_top_k_geometry *geometry)
{
    return prt_top_k_candidates(geometry->k, geometry->split.length);
}

static prt_status bind_top_k(prt_step *step)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const size_t floats_in_item = sizeof(prt_ranked) / sizeof(float);

    return prt_simd_reserve(step, 2 * candidate_room(geometry) * floats_in_item +
                                      (geometry->split.inner > 1 ? geometry->split.length : 0));
}

/* Leaves the best k first in `best`. Few values beat the k-th best so far, and a vector scan skips the rest. The scans
 * start short, while that bound is still low. */
static void rank_fiber(const prt_step *step, const float *values, prt_ranked *best)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const bool largest = PRT_PARAMS(&step->call, prt_top_k_params)->largest;
    const size_t room = candidate_room(geometry), length = geometry->split.length;
    const float sign = largest ? 1 : -1;
    uint32_t found[PRT_TOP_K_SCAN];
    size_t count = geometry->k;

    for (size_t i = 0; i < room; i++)
        best[i] = (prt_ranked){prt_rank_key(values[i], largest), (uint32_t)i};
    prt_sort_ranked(best, best + room, room);
    for (size_t first = room, end; first < length; first = end) {
        end = PRT_MIN(first + PRT_MIN(first, PRT_TOP_K_SCAN), length);

        const size_t listed =
            prt_search_kernels_for(prt_simd_isa(step))
                ->list_above(values, first, end, sign, sign * values[best[geometry->k - 1].position], found);
        for (size_t i = 0; i < listed; i++) {
            best[count] = (prt_ranked){prt_rank_key(values[found[i]], largest), found[i]};
            count += best[count].key < best[geometry->k - 1].key;
            if (count == room) {
                prt_sort_ranked(best, best + room, count);
                count = geometry->k;
            }
        }
    }
    if (count > geometry->k)
        prt_sort_ranked(best, best + room, count);
}

static void rank_fibers(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const prt_axis_split *split = &geometry->split;
    const prt_axis_split results = {.length = geometry->k, .inner = split->inner};
    prt_ranked *best = (prt_ranked *)prt_simd_scratch(step, worker);
    float *gathered = (float *)(best + 2 * candidate_room(geometry)), *top = step->call.outputs[0]->data;
    int64_t *positions = prt_output(&step->call, 1) ? step->call.outputs[1]->data : NULL;

    for (size_t fiber = first; fiber < end; fiber++) {
        const float *values = (const float *)step->call.inputs[0]->data + prt_fiber_start(split, fiber);

        for (size_t i = 0; split->inner > 1 && i < split->length; i++)
            gathered[i] = values[i * split->inner];
        values = split->inner > 1 ? gathered : values;
        rank_fiber(step, values, best);
        for (size_t i = 0, target = prt_fiber_start(&results, fiber); i < geometry->k; i++, target += split->inner) {
            top[target] = values[best[i].position];
            if (positions)
                positions[target] = best[i].position;
        }
    }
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
    if (step->call.inputs[0]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    if (PRT_GEOMETRY(&step->call, prt_top_k_geometry)->split.length > INT32_MAX)
        return "the axis is too long for 32-bit positions";
    return NULL;
}

PRT_CLAIM(TOP_K, prt_simd_claim_top_k);

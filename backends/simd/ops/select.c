/* TopK, ArgMax, ArgMin and NonZero. */
#include <string.h>

#include "backends/simd/ops/movement.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/ops/reduce/top_k.h"
#include "kernels/simd/ranking.h"

static const char *refuse_long_floats(const prt_step *step, size_t length)
{
    if (step->call.inputs[0]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    return length > INT32_MAX ? "the axis is too long for 32-bit positions" : NULL;
}

/* ---- TopK ---- */

enum { SCANNED = 1024 };

/* How many candidates a lane collects before it keeps the best k and raises its bound. */
static size_t candidate_room(const prt_top_k_geometry *geometry)
{
    return PRT_MIN(geometry->split.length, 2 * geometry->k + 8);
}

static prt_status bind_top_k(prt_step *step)
{
    const prt_top_k_geometry *geometry = step->call.geometry;
    const size_t floats_in_item = sizeof(prt_ranked) / sizeof(float);

    return prt_simd_reserve(step, 2 * candidate_room(geometry) * floats_in_item +
                                      (geometry->split.inner > 1 ? geometry->split.length : 0));
}

/* Leaves the best k first in `best`. Few values beat the k-th best so far, and vectors pass over the rest. */
static void rank_lane(const prt_step *step, const float *values, prt_ranked *best)
{
    const prt_top_k_geometry *geometry = step->call.geometry;
    const bool largest = ((const prt_top_k_params *)step->call.params)->largest;
    const size_t room = candidate_room(geometry), length = geometry->split.length;
    const float sign = largest ? 1 : -1;
    uint32_t found[SCANNED];
    size_t count = geometry->k;

    for (size_t i = 0; i < room; i++)
        best[i] = (prt_ranked){prt_rank_key(values[i], largest), (uint32_t)i};
    prt_sort_ranked(best, best + room, room);
    for (size_t first = room, end; first < length; first = end) {
        end = PRT_MIN(first + PRT_MIN(first, SCANNED), length);

        const size_t listed = prt_movement_kernels_of(step)->list_above(
            values, first, end, sign, sign * values[best[geometry->k - 1].position], found);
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

static void rank_lanes(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_top_k_geometry *geometry = step->call.geometry;
    const prt_axis_split *split = &geometry->split;
    const prt_axis_split results = {.length = geometry->k, .inner = split->inner};
    prt_ranked *best = (prt_ranked *)prt_simd_scratch(step, worker);
    float *gathered = (float *)(best + 2 * candidate_room(geometry)), *top = step->call.outputs[0]->data;
    int64_t *positions = prt_output(&step->call, 1) ? step->call.outputs[1]->data : NULL;

    for (size_t lane = first; lane < end; lane++) {
        const float *values = (const float *)step->call.inputs[0]->data + prt_fiber_start(split, lane);

        for (size_t i = 0; split->inner > 1 && i < split->length; i++)
            gathered[i] = values[i * split->inner];
        values = split->inner > 1 ? gathered : values;
        rank_lane(step, values, best);
        for (size_t i = 0, target = prt_fiber_start(&results, lane); i < geometry->k; i++, target += split->inner) {
            top[target] = values[best[i].position];
            if (positions)
                positions[target] = best[i].position;
        }
    }
}

static prt_status run_top_k(prt_step *step)
{
    const prt_top_k_geometry *geometry = step->call.geometry;
    const size_t lanes = prt_fiber_count(&geometry->split);

    prt_simd_split(step, lanes, 1, lanes * (geometry->split.length / 2 + 64 * geometry->k), rank_lanes, step);
    return PRT_OK;
}

const char *prt_simd_claim_top_k(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "top_k", .bind = bind_top_k, .run = run_top_k};

    claim->kernel = &kernel;
    return refuse_long_floats(step, ((const prt_top_k_geometry *)step->call.geometry)->split.length);
}

PRT_CLAIM(TOP_K, prt_simd_claim_top_k);

/* ---- ArgMax and ArgMin ---- */

/* Reducing the channels of a channels-last tensor leaves the rest in plain order, so that needs no reorder. */
static bool reduces_last_channels(const prt_call *call)
{
    return ((const prt_axis_split *)call->geometry)->axis == 1 && prt_tensor_is_channels_last(call->inputs[0]);
}

static prt_status bind_arg_reduce(prt_step *step)
{
    prt_axis_split *split = step->state;

    *split = *(const prt_axis_split *)step->call.geometry;
    if (reduces_last_channels(&step->call)) {
        split->outer *= split->inner;
        split->inner = 1;
    }
    return PRT_OK;
}

static void search_lanes(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_arg_reduce_params *params = step->call.params;
    const prt_axis_split *split = step->state;
    const float *values = (const float *)step->call.inputs[0]->data + prt_fiber_start(split, first);
    prt_extreme_search search = {split->length, split->inner, 0, params->largest ? 1 : -1, params->last_of_ties};

    (void)worker;
    for (size_t column = first % split->inner; first < end; first += search.columns, column = 0) {
        search.columns = PRT_MIN(split->inner - column, end - first);
        prt_movement_kernels_of(step)->find_extremes(&search, values, (int64_t *)step->call.outputs[0]->data + first);
        values += split->length * split->inner - column;
    }
}

static prt_status run_arg_reduce(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(step->state), 1, prt_tensor_count(step->call.inputs[0]) / 2, search_lanes,
                   step);
    return PRT_OK;
}

const char *prt_simd_claim_arg_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "arg_reduce", .state_size = sizeof(prt_axis_split), .bind = bind_arg_reduce, .run = run_arg_reduce};

    claim->kernel = &kernel;
    claim->inputs[0].layout = reduces_last_channels(&step->call) ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    return refuse_long_floats(step, ((const prt_axis_split *)step->call.geometry)->length);
}

PRT_CLAIM(ARG_REDUCE, prt_simd_claim_arg_reduce);

/* ---- NonZero ---- */

/* The top bit of each of the eight bytes from `first` on that is set and comes before `end`. */
static uint64_t set_bytes(const uint8_t *mask, size_t first, size_t end)
{
    const uint64_t low_bits = UINT64_MAX / 255 * 127;
    uint64_t word;

    memcpy(&word, mask + first, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    if (end - first < sizeof word)
        word &= ((uint64_t)1 << 8 * (end - first)) - 1;
    return (((word & low_bits) + low_bits) | word) & ~low_bits;
}

/* Lists row-major positions in the last row, and then divides them into coordinates. */
static void list_set(const prt_tensor *mask, size_t found, int64_t *coordinates)
{
    const size_t count = prt_tensor_count(mask), rank = mask->shape.rank;
    int64_t *next = coordinates + (rank - 1) * found;

    for (size_t first = 0; first < count; first += 8)
        for (uint64_t bits = set_bytes(mask->data, first, count); bits != 0; bits &= bits - 1)
            *next++ = (int64_t)first + __builtin_ctzll(bits) / 8;
    for (size_t axis = rank - 1; axis > 0; axis--) {
        int64_t *inner = coordinates + axis * found, *outer = inner - found;

        for (size_t i = 0; i < found; i++) {
            outer[i] = inner[i] / mask->shape.dims[axis];
            inner[i] %= mask->shape.dims[axis];
        }
    }
}

static prt_status run_non_zero(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_tensor *mask = call->inputs[0];
    const size_t count = prt_tensor_count(mask);
    size_t found = 0;

    /* The product adds the eight flags up in its top byte. */
    for (size_t first = 0; first < count; first += 8)
        found += (set_bytes(mask->data, first, count) >> 7) * (UINT64_MAX / 255) >> 56;
    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)mask->shape.rank, (int64_t)found}}));
    if (found > 0)
        list_set(mask, found, call->outputs[0]->data);
    return PRT_OK;
}

const char *prt_simd_claim_non_zero(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "non_zero", .run = run_non_zero};
    const prt_tensor *mask = step->call.inputs[0];

    if (!prt_type_in(mask->type, PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_INT8)) ||
        mask->shape.rank == 0)
        return "the simd kernel is for masks of bytes";
    claim->kernel = &kernel;
    return NULL;
}

PRT_CLAIM(NON_ZERO, prt_simd_claim_non_zero);

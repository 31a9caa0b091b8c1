/* ScatterND and ScatterElements. The order of the updates decides among duplicate indices, so threads share them only
 * where no two can reach the same item. */
#include "kernels/ops/index/scatter.h"

#include <stdatomic.h>

#include "backends/simd/index/copy.h"
#include "backends/simd/index/positions.h"
#include "kernels/simd/baseline/scatter.h"

typedef struct scatter_state {
    prt_copy_plan copy;
    prt_indexing indexing;
    prt_scatter_loop *loop;
    const prt_call *call;
    atomic_bool has_failed;
} scatter_state;

static prt_scatter_loop *find_loop(const prt_call *call)
{
    const prt_scatter_reduction reduction = PRT_PARAMS(call, prt_scatter_params)->reduction;

    return reduction == PRT_SCATTER_REPLACE ? prt_scatter_items
                                            : prt_find_scatter_loop(reduction, call->inputs[0]->type);
}

static prt_status bind_scatter(prt_step *step)
{
    scatter_state *state = PRT_STATE(step, scatter_state);
    prt_copy whole;

    state->loop = find_loop(&step->call);
    prt_describe_indexing(step, &state->indexing);
    prt_copy_whole(step->call.inputs[0], step->call.outputs[0], &whole);
    return prt_plan_copy(step, &whole, &state->copy);
}

/* Applies a range of the updates. With `owned`, it leaves out those for other items of the output. */
static void apply_updates(scatter_state *state, prt_range range, const prt_range *owned)
{
    const prt_call *call = state->call;
    const size_t size = state->indexing.item_size;
    prt_chunk_positions chunk = {0};

    for (size_t first = range.first; first < range.end; first += chunk.count) {
        if (!prt_locate_items(&state->indexing, call->inputs[1], first, range.end, &chunk)) {
            state->has_failed = true;
            return;
        }

        const char *updates = (const char *)call->inputs[2]->data + first * size;
        char *target = (char *)call->outputs[0]->data + chunk.base * size;
        if (!owned)
            state->loop(updates, chunk.positions, chunk.count, size, target);
        for (size_t i = 0; owned && i < chunk.count; i++) {
            const size_t item = chunk.base + (size_t)chunk.positions[i];

            if (item >= owned->first && item < owned->end)
                state->loop(updates + i * size, &chunk.positions[i], 1, size, target);
        }
    }
}

static void update_from_range(void *data, size_t worker, size_t first, size_t end)
{
    (void)worker;
    apply_updates(data, (prt_range){first, end}, NULL);
}

static void update_into_range(void *data, size_t worker, size_t first, size_t end)
{
    scatter_state *state = data;

    (void)worker;
    apply_updates(state, (prt_range){0, state->indexing.items}, &(prt_range){first, end});
}

/* Updates that differ on an axis before the indexed one never meet. This many lie between such borders. */
static size_t meeting_updates(const prt_call *call, const prt_indexing *indexing)
{
    const prt_shape *shape = &call->inputs[1]->shape;

    if (call->node->op->family == PRT_FAMILY_SCATTER_ND)
        return indexing->items;
    return prt_shape_product(shape, PRT_GEOMETRY(call, prt_gather_elements_geometry)->axis, shape->rank);
}

static prt_status run_scatter(prt_step *step)
{
    prt_call *call = &step->call;
    scatter_state *state = PRT_STATE(step, scatter_state);
    const prt_indexing *indexing = &state->indexing;
    const size_t size = indexing->item_size, cycles = prt_gather_cycles(indexing->items, size);

    state->call = call;
    state->has_failed = false;
    prt_run_copy_plans(step, &state->copy, 1);
    if (size >= PRT_MIN_OWNED_ITEM)
        prt_simd_split_with_setup(step, prt_tensor_bytes(call->outputs[0]) / size, 1, cycles,
                                  prt_gather_cycles(indexing->items, 0), update_into_range, state);
    else if (indexing->items > 0) /* Both are products of the grid's last axes, so the larger is a common multiple. */
        prt_simd_split(step, indexing->items, PRT_MAX(meeting_updates(call, indexing), indexing->block), cycles,
                       update_from_range, state);
    return state->has_failed ? call->node->op->run(call) : PRT_OK;
}

const char *prt_simd_claim_scatter(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "scatter", .state_size = sizeof(scatter_state), .bind = bind_scatter, .run = run_scatter};

    if (!find_loop(&step->call))
        return "the simd kernel takes no means, and reduces only the common types";
    claim->kernel = &kernel;
    return prt_refuse_indexed_data(&step->call);
}

PRT_CLAIM(SCATTER_ND, prt_simd_claim_scatter);
PRT_CLAIM(SCATTER_ELEMENTS, prt_simd_claim_scatter);

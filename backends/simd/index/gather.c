/* Gather, GatherND and GatherElements. */
#include <stdatomic.h>

#include "backends/simd/index/copy.h"
#include "backends/simd/index/positions.h"

typedef struct gather_args {
    const prt_call *call;
    const prt_indexing *indexing;
    const prt_tensor *indices;
    atomic_bool has_failed;
} gather_args;

static void gather_range(void *data, size_t worker, size_t first, size_t end)
{
    gather_args *args = data;
    const size_t size = args->indexing->item_size;
    const char *source = args->call->inputs[0]->data;
    char *target = args->call->outputs[0]->data;
    prt_chunk_positions chunk = {0};

    (void)worker;
    for (; first < end; first += chunk.count) {
        if (!prt_locate_items(args->indexing, args->indices, first, end, &chunk)) {
            args->has_failed = true;
            return;
        }
        prt_gather_items(source + chunk.base * size, (ptrdiff_t)size, chunk.positions, chunk.count, size,
                         target + first * size);
    }
}

bool prt_gather(const prt_step *step, const prt_indexing *indexing, const prt_tensor *indices)
{
    gather_args args = {.call = &step->call, .indexing = indexing, .indices = indices};

    prt_simd_split(step, indexing->items, indexing->block, prt_gather_cycles(indexing->items, indexing->item_size),
                   gather_range, &args);
    return !args.has_failed;
}

static prt_status bind_gather(prt_step *step)
{
    prt_describe_indexing(step, PRT_STATE(step, prt_indexing));
    return PRT_OK;
}

static prt_status run_gather(prt_step *step)
{
    prt_call *call = &step->call;

    return prt_gather(step, PRT_STATE(step, prt_indexing), call->inputs[1]) ? PRT_OK : call->node->op->run(call);
}

/* An embedding table stays in the model's file, where only the rows that are used get paged in. */
const char *prt_simd_claim_gather_items(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "gather", .state_size = sizeof(prt_indexing), .bind = bind_gather, .run = run_gather};

    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_UNALIGNED;
    return prt_refuse_indexed_data(&step->call);
}

PRT_CLAIM(GATHER_ND, prt_simd_claim_gather_items);
PRT_CLAIM(GATHER_ELEMENTS, prt_simd_claim_gather_items);

/* One index picks a slice, which is a strided copy of the data in whatever layout that has. */
typedef struct pick_state {
    prt_copy_plan plan;
    ptrdiff_t stride; /* in bytes */
} pick_state;

static prt_status bind_pick(prt_step *step)
{
    const prt_tensor *data = step->call.inputs[0], *output = step->call.outputs[0];
    const size_t picked = PRT_GEOMETRY(&step->call, prt_gather_geometry)->axis;
    pick_state *args = PRT_STATE(step, pick_state);
    prt_copy copy = {0};

    for (size_t axis = 0; axis < data->shape.rank; axis++) {
        if (axis == picked)
            continue;

        /* The axes after the picked one are the last of the output. */
        const size_t output_axis = axis < picked ? axis : output->shape.rank - (data->shape.rank - axis);
        copy.axes[copy.rank++] =
            (prt_copy_axis){data->shape.dims[axis], data->strides[axis], output->strides[output_axis]};
    }
    args->stride = data->strides[picked] * (ptrdiff_t)prt_type_size(data->type);
    return prt_plan_copy(step, &copy, &args->plan);
}

static prt_status run_pick(prt_step *step)
{
    const prt_gather_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_geometry);
    const int64_t index = prt_index_at(step->call.inputs[1], 0), length = (int64_t)geometry->length;
    const int64_t position = prt_resolve_index(index, length, geometry->policy);
    pick_state *args = PRT_STATE(step, pick_state);

    if (position < 0)
        return prt_fail_index(step->call.error, index, length, geometry->policy);
    args->plan.source_offset = position * args->stride;
    prt_run_copy_plans(step, &args->plan, 1);
    return PRT_OK;
}

const char *prt_simd_claim_gather(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "pick", .state_size = sizeof(pick_state), .bind = bind_pick, .run = run_pick};
    const prt_call *call = &step->call;

    if (prt_tensor_count(call->inputs[1]) != 1 || call->inputs[0]->constness != PRT_DATA)
        return prt_simd_claim_gather_items(step, claim);
    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    return NULL;
}

PRT_CLAIM(GATHER, prt_simd_claim_gather);

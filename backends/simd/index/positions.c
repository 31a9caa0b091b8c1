/* From the indices of a gather or scatter to the positions of its items. */
#include "backends/simd/index/positions.h"

#include <string.h>

_Static_assert(PRT_CHUNK_ELEMENTS % PRT_MAX_LANES == 0, "positions are written in whole vectors");

/* ---- Binding ---- */

static void add_grid_axis(prt_indexing *indexing, size_t length, size_t stride)
{
    indexing->dims[indexing->rank] = length;
    indexing->strides[indexing->rank++] = stride;
}

static void add_indexed_axis(prt_indexing *indexing, size_t length, size_t stride, prt_index_policy policy)
{
    indexing->axes[indexing->depth++] = (prt_indexed_axis){.length = (uint32_t)length,
                                                           .stride = (uint32_t)stride,
                                                           .wrap = policy == PRT_INDEX_WRAPS ? (uint32_t)length : 0};
}

/* Folds the last axes into the block for as long as they fit in a chunk. Threads cannot divide a block, so it is kept
 * small in bytes too. */
static void form_blocks(const prt_step *step, prt_indexing *indexing)
{
    const size_t min_rank = indexing->repeats_indices ? 2 : 1;
    const size_t max_block = PRT_MIN(PRT_CHUNK_ELEMENTS, PRT_MAX_BLOCK_BYTES / indexing->item_size);

    indexing->kernels = prt_index_kernels_for(prt_simd_isa(step));
    indexing->items = indexing->block = 1;
    for (size_t axis = 0; axis < indexing->rank; axis++)
        indexing->items *= indexing->dims[axis];
    for (; indexing->items > 0; indexing->rank--) {
        const size_t last = indexing->rank - 1, block = indexing->block, whole = block * indexing->dims[last];

        for (size_t i = block; i < PRT_MIN(whole, PRT_CHUNK_ELEMENTS); i++)
            indexing->offsets[i] = indexing->offsets[i - block] + (int32_t)indexing->strides[last];
        if (whole > max_block || indexing->rank == min_rank)
            break;
        indexing->block = whole;
    }
}

void prt_describe_slices(const prt_step *step, const prt_gather_geometry *geometry, size_t size, prt_indexing *indexing)
{
    *indexing = (prt_indexing){.item_size = geometry->inner * size, .repeats_indices = geometry->outer > 1};
    add_grid_axis(indexing, geometry->batch, geometry->outer * geometry->length);
    if (indexing->repeats_indices)
        add_grid_axis(indexing, geometry->outer, geometry->length);
    add_grid_axis(indexing, geometry->count, 0);
    add_indexed_axis(indexing, geometry->length, 1, geometry->policy);
    form_blocks(step, indexing);
}

static void describe_tuples(const prt_step *step, size_t size, prt_indexing *indexing)
{
    const prt_gather_nd_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_nd_geometry);

    *indexing = (prt_indexing){.item_size = geometry->inner * size};
    add_grid_axis(indexing, geometry->batch, geometry->batch_stride / geometry->inner);
    add_grid_axis(indexing, geometry->count, 0);
    for (size_t j = 0; j < geometry->depth; j++)
        add_indexed_axis(indexing, (size_t)geometry->lengths[j], (size_t)geometry->strides[j] / geometry->inner,
                         geometry->policy);
    form_blocks(step, indexing);
}

static void describe_elements(const prt_step *step, size_t size, prt_indexing *indexing)
{
    const prt_gather_elements_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_elements_geometry);
    const prt_shape *shape = &step->call.inputs[1]->shape;

    *indexing = (prt_indexing){.item_size = size};
    for (size_t axis = 0; axis < shape->rank; axis++)
        add_grid_axis(indexing, (size_t)shape->dims[axis], (size_t)geometry->strides[axis]);
    add_indexed_axis(indexing, (size_t)geometry->length, (size_t)geometry->axis_stride, PRT_INDEX_WRAPS);
    form_blocks(step, indexing);
}

void prt_describe_indexing(const prt_step *step, prt_indexing *indexing)
{
    const prt_family family = step->call.node->op->family;
    const size_t size = prt_type_size(step->call.inputs[0]->type);

    if (family == PRT_FAMILY_GATHER)
        prt_describe_slices(step, PRT_GEOMETRY(&step->call, prt_gather_geometry), size, indexing);
    else if (family == PRT_FAMILY_GATHER_ND || family == PRT_FAMILY_SCATTER_ND)
        describe_tuples(step, size, indexing);
    else
        describe_elements(step, size, indexing);
}

const char *prt_refuse_indexed_data(const prt_call *call)
{
    const size_t count = prt_tensor_count(call->inputs[0]);

    if (count == 0)
        return "the data is empty";
    return count > INT32_MAX ? "the data is too large for 32-bit positions" : NULL;
}

/* ---- Running ---- */

/* Takes the tuples apart, and resolves one axis at a time. */
static bool resolve_tuples(const prt_indexing *indexing, const prt_tensor *indices, prt_chunk_positions *chunk)
{
    const size_t depth = indexing->depth, count = chunk->count;
    const prt_tensor tuples = {.type = indices->type, .data = indices->data};
    int64_t column[PRT_CHUNK_ELEMENTS];

    memcpy(chunk->positions, indexing->offsets, sizeof chunk->positions);
    for (size_t j = 0; j < depth; j++) {
        for (size_t i = 0, number = chunk->first_index * depth + j; i < count; i++, number += depth)
            column[i] = prt_index_at(&tuples, number);
        if (!indexing->kernels->resolve(indexing->axes[j], column, true, count, chunk->positions, chunk->positions))
            return false;
    }
    return true;
}

static bool resolve_chunk(const prt_indexing *indexing, const prt_tensor *indices, prt_chunk_positions *chunk)
{
    const bool repeats_blocks = indexing->repeats_indices && indexing->rank == 2;
    const size_t resolved = repeats_blocks ? indexing->block : chunk->count;
    const char *first = (const char *)indices->data + chunk->first_index * prt_type_size(indices->type);

    if (indexing->depth != 1)
        return resolve_tuples(indexing, indices, chunk);
    if (!indexing->kernels->resolve(indexing->axes[0], first, indices->type == PRT_INT64, resolved, indexing->offsets,
                                    chunk->positions))
        return false;
    for (size_t i = resolved; i < chunk->count; i++)
        chunk->positions[i] = chunk->positions[i - resolved] + (int32_t)indexing->strides[1];
    return true;
}

bool prt_locate_items(const prt_indexing *indexing, const prt_tensor *indices, size_t first, size_t end,
                      prt_chunk_positions *chunk)
{
    const size_t block = indexing->block, last = indexing->rank - 1;
    size_t coordinates[PRT_MAX_RANK] = {0}, first_index = first;

    PRT_ASSERT(first < end && first % block == 0 && end % block == 0);
    chunk->base = 0;
    for (size_t axis = indexing->rank, rest = first / block; rest > 0 && axis-- > 0; rest /= indexing->dims[axis]) {
        coordinates[axis] = rest % indexing->dims[axis];
        chunk->base += coordinates[axis] * indexing->strides[axis];
    }
    if (indexing->repeats_indices)
        first_index = coordinates[0] * (last == 2 ? indexing->dims[2] : block) + coordinates[2];

    const size_t blocks = PRT_MIN(indexing->dims[last] - coordinates[last], PRT_CHUNK_ELEMENTS / block);
    const size_t count = PRT_MIN(blocks * block, end - first);
    const bool is_resolved = first_index == chunk->first_index && count <= chunk->count;

    chunk->first_index = first_index;
    chunk->count = count;
    return is_resolved || resolve_chunk(indexing, indices, chunk);
}

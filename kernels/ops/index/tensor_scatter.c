/* TensorScatter: writes new rows into a key-value cache.
 *
 * PRT_FAMILY_TENSOR_SCATTER: the geometry is the cache's prt_axis_split, and describe_update says whether rows wrap. */
#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/axis_split.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/index/gather.h"

enum { CACHE, NEW_ROWS, WRITE_INDICES };

typedef struct cache_params {
    int64_t axis;
    bool circular;
} cache_params;

static prt_status parse_tensor_scatter(prt_parse *parse)
{
    static const char *const modes[] = {"linear", "circular", NULL};
    cache_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", -2);
    params->circular = prt_attribute_choice(parse, "mode", modes, 0);
    return PRT_OK;
}

static prt_status infer_tensor_scatter(prt_call *call)
{
    const prt_shape *cache = &call->inputs[CACHE]->shape;
    prt_shape update = *cache;
    size_t axis = 0;

    PRT_TRY(prt_resolve_axis(call, PRT_PARAMS(call, cache_params)->axis, cache->rank, &axis));
    if (axis == 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "axis 0 is the batch, and cannot be the sequence");
    PRT_TRY(prt_expect_rank(call, NEW_ROWS, "update", cache->rank, cache->rank));
    update.dims[axis] = PRT_MIN(call->inputs[NEW_ROWS]->shape.dims[axis], cache->dims[axis]);
    PRT_TRY(prt_expect_operand(call, NEW_ROWS, "update", &update));
    PRT_TRY(prt_expect_type(call, WRITE_INDICES, "write_indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_shape(call, prt_input(call, WRITE_INDICES), "write_indices", &(prt_shape){1, {cache->dims[0]}}));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(cache, axis, axis + 1);
    return prt_set_output(call, 0, call->inputs[CACHE]->type, cache);
}

static prt_status run_tensor_scatter(prt_call *call)
{
    const cache_params *params = PRT_PARAMS(call, cache_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_tensor *update = call->inputs[NEW_ROWS], *starts = prt_input(call, WRITE_INDICES);
    const int64_t capacity = (int64_t)split->length, rows = update->shape.dims[split->axis];
    const size_t row_bytes = split->inner * prt_type_size(update->type);
    const size_t outer_per_sample = split->outer / (size_t)update->shape.dims[0];

    memcpy(call->outputs[0]->data, call->inputs[CACHE]->data, prt_tensor_bytes(call->outputs[0]));
    for (size_t outer = 0; outer < split->outer; outer++) {
        const int64_t start = starts ? prt_index_at(starts, outer / outer_per_sample) : 0;

        if (!params->circular && (start < 0 || start > capacity - rows))
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "%" PRId64 " rows at write index %" PRId64 " do not fit a cache of %" PRId64, rows, start,
                            capacity);
        if (rows == 0)
            continue;

        /* The rows that pass the end of the cache continue at its start. */
        const size_t place = (size_t)((start % capacity + capacity) % capacity);
        const size_t fitting = PRT_MIN((size_t)rows, split->length - place);
        const char *source = (const char *)update->data + outer * (size_t)rows * row_bytes;
        char *cache = (char *)call->outputs[0]->data + outer * split->length * row_bytes;
        memcpy(cache + place * row_bytes, source, fitting * row_bytes);
        memcpy(cache, source + fitting * row_bytes, ((size_t)rows - fitting) * row_bytes);
    }
    return PRT_OK;
}

static prt_update describe_scatter(const prt_node *node, size_t output)
{
    const cache_params *params = node->params;

    (void)output;
    return (prt_update){.kind = PRT_UPDATE_SCATTERS, .input = CACHE, .axis = params->axis, .wraps = params->circular};
}

PRT_OPERATOR(onnx, TensorScatter, .since = 24, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_TENSOR_SCATTER,
             .flags = PRT_EXACT, .min_inputs = 2, .max_inputs = 3, .params_size = sizeof(cache_params),
             .geometry_size = sizeof(prt_axis_split), .parse = parse_tensor_scatter, .infer = infer_tensor_scatter,
             .run = run_tensor_scatter, .describe_update = describe_scatter);

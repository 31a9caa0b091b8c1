/* TopK, with a heap of the best k along each fiber. */
#include "kernels/ops/reduce/top_k.h"

#include <inttypes.h>
#include <string.h>

static prt_status parse_top_k(prt_parse *parse)
{
    prt_top_k_params *params = parse->params;
    const bool has_k_input = parse->node->input_count > 1 && parse->node->inputs[1] != PRT_NO_VALUE;

    params->axis = prt_attribute_int(parse, "axis", -1);
    params->largest = parse->opset < 11 || prt_attribute_flag(parse, "largest", true);
    if (parse->opset >= 11)
        prt_attribute_flag(parse, "sorted", true);
    if (has_k_input != (parse->opset >= 10))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "in opset %d, k must be %s", parse->opset,
                        has_k_input ? "an attribute" : "the second input");
    if (has_k_input)
        return PRT_OK;
    params->k = prt_attribute_int(parse, "k", 0);
    return prt_require_attribute(parse, "k");
}

static prt_status infer_top_k(prt_call *call)
{
    const prt_top_k_params *params = PRT_PARAMS(call, prt_top_k_params);
    prt_top_k_geometry *geometry = PRT_GEOMETRY(call, prt_top_k_geometry);
    prt_shape shape = call->inputs[0]->shape;
    size_t axis;

    PRT_TRY(prt_expect_type(call, 1, "K", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, 1, "K"));
    PRT_TRY(prt_resolve_axis(call, params->axis, shape.rank, &axis));

    const int64_t k = prt_input(call, 1) ? prt_get_integer(call->inputs[1], 0) : params->k;
    if (k < 0 || k > shape.dims[axis])
        return prt_fail(call->error, PRT_INVALID_INPUT, "k is %" PRId64 ", but axis %zu has %" PRId64 " elements", k,
                        axis, shape.dims[axis]);
    *geometry = (prt_top_k_geometry){prt_split_axes(&shape, axis, axis + 1), (size_t)k};
    shape.dims[axis] = k;
    PRT_TRY(prt_set_output(call, 0, call->inputs[0]->type, &shape));
    return prt_set_output(call, 1, PRT_INT64, &shape);
}

static bool is_worse(const uint64_t *keys, size_t a, size_t b)
{
    return keys[a] != keys[b] ? keys[a] < keys[b] : a > b;
}

/* Puts `item` at or below `hole` in a heap whose root is its worst. */
static void sift_down(const uint64_t *keys, size_t *heap, size_t count, size_t hole, size_t item)
{
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (child + 1 < count && is_worse(keys, heap[child + 1], heap[child]))
            child++;
        if (!is_worse(keys, heap[child], item))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = item;
}

/* Leaves the indices of the best k of `count` in `best`, best first. */
static void select_best(const uint64_t *keys, size_t count, size_t *best, size_t k)
{
    PRT_ASSERT(k >= 1 && k <= count);
    for (size_t i = k; i-- > 0;)
        sift_down(keys, best, k, i, i);
    for (size_t i = k; i < count; i++)
        if (is_worse(keys, best[0], i))
            sift_down(keys, best, k, 0, i);
    for (size_t left = k; left-- > 1;) {
        const size_t worst = best[0];

        sift_down(keys, best, left, 0, best[left]);
        best[left] = worst;
    }
}

static void write_fiber(const prt_call *call, size_t fiber, const size_t *best)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(call, prt_top_k_geometry);
    const prt_axis_split results = {.length = geometry->k, .inner = geometry->split.inner};
    const size_t size = prt_type_size(call->inputs[0]->type);
    const char *source = (const char *)call->inputs[0]->data + prt_fiber_start(&geometry->split, fiber) * size;
    const size_t start = prt_fiber_start(&results, fiber);

    for (size_t i = 0; i < geometry->k; i++) {
        const size_t target = start + i * results.inner;

        memcpy((char *)call->outputs[0]->data + target * size, source + best[i] * results.inner * size, size);
        if (prt_output(call, 1))
            prt_set_integer(call->outputs[1], target, (int64_t)best[i]);
    }
}

static prt_status run_top_k(prt_call *call)
{
    const prt_top_k_params *params = PRT_PARAMS(call, prt_top_k_params);
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(call, prt_top_k_geometry);
    const prt_axis_split *split = &geometry->split;
    uint64_t *keys = prt_scratch(call, split->length, sizeof *keys);
    size_t *best = prt_scratch(call, geometry->k, sizeof *best);

    if (!keys || !best)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(split); fiber++) {
        prt_load_fiber_keys(call->inputs[0], split, fiber, keys);
        for (size_t i = 0; !params->largest && i < split->length; i++)
            keys[i] = ~keys[i];
        select_best(keys, split->length, best, geometry->k);
        write_fiber(call, fiber, best);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, TopK, .since = 1, .family = PRT_FAMILY_TOP_K, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_NUMERIC_TYPES, .min_inputs = 1, .max_inputs = 2, .max_outputs = 2,
             .shape_inputs = PRT_INPUT(1), .params_size = sizeof(prt_top_k_params),
             .geometry_size = sizeof(prt_top_k_geometry), .parse = parse_top_k, .infer = infer_top_k, .run = run_top_k);

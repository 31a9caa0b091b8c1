/* OneHot. */
#include "kernels/ops/index/one_hot.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "runtime/graph/fill.h"

enum { INDICES, DEPTH, VALUES };

static prt_status parse_one_hot(prt_parse *parse)
{
    *(int64_t *)parse->params = prt_attribute_int(parse, "axis", -1);
    return PRT_OK;
}

static prt_status infer_one_hot(prt_call *call)
{
    const prt_shape *indices = &call->inputs[INDICES]->shape;
    prt_shape shape = {0};
    size_t axis = 0;

    PRT_TRY(prt_expect_type(call, DEPTH, "depth", PRT_NUMERIC_TYPES));
    PRT_TRY(prt_expect_scalar(call, DEPTH, "depth"));
    PRT_TRY(prt_resolve_axis(call, *PRT_PARAMS(call, int64_t), indices->rank + 1, &axis));
    if (prt_tensor_count(call->inputs[VALUES]) != 2)
        return prt_fail(call->error, PRT_INVALID_MODEL, "values has shape %s, but must hold an off and an on value",
                        prt_shape_text(&call->inputs[VALUES]->shape).text);

    const int64_t depth = prt_get_integer(call->inputs[DEPTH], 0);
    if (depth < 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "depth cannot be %" PRId64, depth);
    *PRT_GEOMETRY(call, prt_one_hot_geometry) =
        (prt_one_hot_geometry){.outer = prt_shape_product(indices, 0, axis),
                               .depth = (size_t)depth,
                               .inner = prt_shape_product(indices, axis, indices->rank),
                               .policy = call->node->opset >= 11 ? PRT_INDEX_WRAPS : PRT_INDEX_GIVES_ZEROS};
    prt_shape_extend(&shape, indices, 0, axis);
    prt_shape_append(&shape, depth);
    prt_shape_extend(&shape, indices, axis, indices->rank);
    return prt_set_output(call, 0, call->inputs[VALUES]->type, &shape);
}

static prt_status run_one_hot(prt_call *call)
{
    const prt_one_hot_geometry *geometry = PRT_GEOMETRY(call, prt_one_hot_geometry);
    const prt_tensor *indices = call->inputs[INDICES];
    const size_t size = prt_type_size(call->outputs[0]->type);
    const char *off = call->inputs[VALUES]->data, *on = off + size;
    char *output = call->outputs[0]->data;

    prt_repeat_item(off, prt_tensor_count(call->outputs[0]), size, output);
    for (size_t i = 0; i < geometry->outer * geometry->inner; i++) {
        const int64_t hot = prt_resolve_index(prt_get_integer(indices, i), (int64_t)geometry->depth,
                                              indices->type == PRT_UINT64 ? PRT_INDEX_GIVES_ZEROS : geometry->policy);
        const size_t row = i / geometry->inner * geometry->depth + (size_t)hot;

        if (hot >= 0)
            memcpy(output + (row * geometry->inner + i % geometry->inner) * size, on, size);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, OneHot, .since = 9, .family = PRT_FAMILY_ONE_HOT, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_NUMERIC_TYPES, .min_inputs = 3, .max_inputs = 3, .shape_inputs = PRT_INPUT(DEPTH),
             .params_size = sizeof(int64_t), .geometry_size = sizeof(prt_one_hot_geometry), .parse = parse_one_hot,
             .infer = infer_one_hot, .run = run_one_hot);

/* Compress: the slices for which a condition holds. */
#include "kernels/ops/index/compress.h"

#include <string.h>

#include "kernels/ops/common/axis_split.h"

typedef struct compress_params {
    bool has_axis;
    int64_t axis;
} compress_params;

static prt_status parse_compress(prt_parse *parse)
{
    *(compress_params *)parse->params =
        (compress_params){prt_has_attribute(parse, "axis"), prt_attribute_int(parse, "axis", 0)};
    return PRT_OK;
}

static prt_status infer_compress(prt_call *call)
{
    const compress_params *params = PRT_PARAMS(call, compress_params);
    const prt_shape flat = {1, {(int64_t)prt_tensor_count(call->inputs[0])}};
    const prt_shape *shape = params->has_axis ? &call->inputs[0]->shape : &flat;
    size_t axis = 0;

    PRT_TRY(prt_expect_type(call, 1, "condition", PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_rank(call, 1, "condition", 1, 1));
    PRT_TRY(prt_resolve_axis(call, params->axis, shape->rank, &axis));

    const prt_axis_split split = prt_split_axes(shape, axis, axis + 1);
    *PRT_GEOMETRY(call, prt_compress_geometry) =
        (prt_compress_geometry){.outer = split.outer,
                                .length = split.length,
                                .inner = split.inner,
                                .tested = PRT_MIN(split.length, prt_tensor_count(call->inputs[1])),
                                .axis = axis,
                                .shape = *shape};
    prt_defer_outputs(call);
    return PRT_OK;
}

static size_t count_true(const prt_tensor *condition, size_t end)
{
    size_t count = 0;

    for (size_t i = 0; i < end; i++)
        count += prt_get_double(condition, i) != 0;
    return count;
}

static prt_status run_compress(prt_call *call)
{
    const prt_compress_geometry *geometry = PRT_GEOMETRY(call, prt_compress_geometry);
    const prt_tensor *input = call->inputs[0], *condition = call->inputs[1];
    const size_t slice_bytes = geometry->inner * prt_type_size(input->type);
    prt_shape shape = geometry->shape;

    shape.dims[geometry->axis] = (int64_t)count_true(condition, geometry->tested);
    PRT_TRY(prt_make_output(call, 0, input->type, &shape));
    if (prt_shape_count(&shape) == 0)
        return PRT_OK;

    char *target = call->outputs[0]->data;
    for (size_t outer = 0; outer < geometry->outer; outer++) {
        for (size_t k = 0; k < geometry->tested; k++) {
            if (prt_get_double(condition, k) == 0)
                continue;
            memcpy(target, (const char *)input->data + (outer * geometry->length + k) * slice_bytes, slice_bytes);
            target += slice_bytes;
        }
    }
    return PRT_OK;
}

static prt_status describe_largest_compress(prt_call *call, size_t max_count)
{
    const prt_compress_geometry *geometry = PRT_GEOMETRY(call, prt_compress_geometry);
    prt_shape shape = geometry->shape;

    shape.dims[geometry->axis] = (int64_t)PRT_MIN(geometry->tested, max_count);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Compress, .since = 9, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COMPRESS, .flags = PRT_EXACT,
             .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(compress_params),
             .geometry_size = sizeof(prt_compress_geometry), .parse = parse_compress, .infer = infer_compress,
             .run = run_compress, .describe_largest = describe_largest_compress);

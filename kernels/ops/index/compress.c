/* NonZero and Compress. */
#include "kernels/ops/index/compress.h"

#include <string.h>

#include "kernels/ops/common/axis_split.h"
#include "kernels/ops/common/deferred.h"

static bool is_set(const prt_tensor *tensor, size_t index)
{
    switch (tensor->type) {
    case PRT_STRING:
        return ((const prt_string *)tensor->data)[index].length > 0;
    case PRT_COMPLEX64:
    case PRT_COMPLEX128: {
        const prt_type part = tensor->type == PRT_COMPLEX64 ? PRT_FLOAT32 : PRT_FLOAT64;

        return prt_load_double(tensor->data, part, 2 * index) != 0 ||
               prt_load_double(tensor->data, part, 2 * index + 1) != 0;
    }
    default:
        return prt_get_double(tensor, index) != 0;
    }
}

static size_t count_set(const prt_tensor *tensor, size_t end)
{
    size_t count = 0;

    for (size_t i = 0; i < end; i++)
        count += is_set(tensor, i);
    return count;
}

static prt_status run_non_zero(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const size_t found = count_set(input, prt_tensor_count(input));
    int64_t index[PRT_MAX_RANK] = {0};

    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)input->shape.rank, (int64_t)found}}));

    int64_t *coordinates = call->outputs[0]->data;
    for (size_t element = 0, column = 0; column < found; element++, prt_next_index(&input->shape, index)) {
        if (!is_set(input, element))
            continue;
        for (size_t axis = 0; axis < input->shape.rank; axis++)
            coordinates[axis * found + column] = index[axis];
        column++;
    }
    return PRT_OK;
}

static prt_status describe_most_found(prt_call *call, size_t most)
{
    const prt_tensor *input = call->inputs[0];

    return prt_set_output(
        call, 0, PRT_INT64,
        &(prt_shape){2, {(int64_t)input->shape.rank, (int64_t)PRT_MIN(prt_tensor_count(input), most)}});
}

PRT_OPERATOR(onnx, NonZero, .since = 9, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_NON_ZERO,
             .flags = PRT_EXACT | PRT_DISCONTINUOUS, .min_inputs = 1, .max_inputs = 1, .infer = prt_infer_deferred,
             .run = run_non_zero, .describe_largest = describe_most_found);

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
    const compress_params *params = call->params;
    const prt_shape flat = {1, {(int64_t)prt_tensor_count(call->inputs[0])}};
    const prt_shape *shape = params->has_axis ? &call->inputs[0]->shape : &flat;
    size_t axis = 0;

    PRT_TRY(prt_expect_type(call, 1, "condition", PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_rank(call, 1, "condition", 1, 1));
    PRT_TRY(prt_resolve_axis(call, params->axis, shape->rank, &axis));

    const prt_axis_split split = prt_split_axes(shape, axis, axis + 1);
    *(prt_compress_geometry *)call->geometry = (prt_compress_geometry){
        split.outer, split.length, split.inner, PRT_MIN(split.length, prt_tensor_count(call->inputs[1])), axis, *shape};
    prt_defer_outputs(call);
    return PRT_OK;
}

static prt_status run_compress(prt_call *call)
{
    const prt_compress_geometry *geometry = call->geometry;
    const prt_tensor *input = call->inputs[0], *condition = call->inputs[1];
    const size_t slice_bytes = geometry->inner * prt_type_size(input->type);
    prt_shape shape = geometry->shape;

    shape.dims[geometry->axis] = (int64_t)count_set(condition, geometry->tested);
    PRT_TRY(prt_make_output(call, 0, input->type, &shape));
    if (prt_shape_count(&shape) == 0)
        return PRT_OK;

    char *target = call->outputs[0]->data;
    for (size_t block = 0; block < geometry->outer; block++) {
        for (size_t k = 0; k < geometry->tested; k++) {
            if (!is_set(condition, k))
                continue;
            memcpy(target, (const char *)input->data + (block * geometry->length + k) * slice_bytes, slice_bytes);
            target += slice_bytes;
        }
    }
    return PRT_OK;
}

static prt_status describe_most_kept(prt_call *call, size_t most)
{
    const prt_compress_geometry *geometry = call->geometry;
    prt_shape shape = geometry->shape;

    shape.dims[geometry->axis] = (int64_t)PRT_MIN(geometry->tested, most);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Compress, .since = 9, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COMPRESS, .flags = PRT_EXACT,
             .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(compress_params),
             .geometry_size = sizeof(prt_compress_geometry), .parse = parse_compress, .infer = infer_compress,
             .run = run_compress, .describe_largest = describe_most_kept);

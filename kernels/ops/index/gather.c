/* Gather, GatherND and GatherElements, and TensorFlow's GatherV2 and GatherNd. */
#include "kernels/ops/index/gather.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/axis_list.h"

typedef struct gather_params {
    int64_t axis, batch_dims;
    prt_index_policy policy;
} gather_params;

#define GATHER_FIELDS .types = PRT_ALL_TYPES, .flags = PRT_EXACT, .params_size = sizeof(gather_params)

prt_status prt_fail_index(prt_error *error, int64_t index, int64_t length, prt_index_policy policy)
{
    return prt_fail(error, PRT_INVALID_INPUT, "index %" PRId64 " is out of range for an axis of length %" PRId64 "%s",
                    index, length, index < 0 && policy != PRT_INDEX_WRAPS ? ", and may not be negative" : "");
}

static prt_status expect_same_batches(prt_call *call, size_t batch_dims)
{
    const prt_shape *data = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;

    for (size_t axis = 0; axis < batch_dims; axis++)
        if (data->dims[axis] != indices->dims[axis])
            return prt_fail(call->error, PRT_INVALID_MODEL, "the data %s and the indices %s differ in batch axis %zu",
                            prt_shape_text(data).text, prt_shape_text(indices).text, axis);
    return PRT_OK;
}

static prt_status parse_axis(prt_parse *parse)
{
    gather_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", 0);
    return PRT_OK;
}

/* ---- Gather and GatherV2 ---- */

static prt_status describe_gather(prt_call *call, int64_t given_axis)
{
    const gather_params *params = PRT_PARAMS(call, gather_params);
    const prt_shape *data = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
    const int64_t batch_dims = params->batch_dims + (params->batch_dims < 0 ? (int64_t)indices->rank : 0);
    prt_shape shape = {0};
    size_t axis = 0;

    PRT_TRY(prt_expect_type(call, 1, "indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_resolve_axis(call, given_axis, data->rank, &axis));
    if (batch_dims < 0 || batch_dims > (int64_t)PRT_MIN(axis, indices->rank))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "batch_dims is %" PRId64 ", but the axis is %zu and the indices have %zu axes",
                        params->batch_dims, axis, indices->rank);

    const size_t batch_axes = (size_t)batch_dims;
    PRT_TRY(expect_same_batches(call, batch_axes));
    *PRT_GEOMETRY(call, prt_gather_geometry) =
        (prt_gather_geometry){.batch = prt_shape_product(data, 0, batch_axes),
                              .outer = prt_shape_product(data, batch_axes, axis),
                              .length = (size_t)data->dims[axis],
                              .count = prt_shape_product(indices, batch_axes, indices->rank),
                              .inner = prt_shape_product(data, axis + 1, data->rank),
                              .axis = axis,
                              .policy = params->policy};
    prt_shape_extend(&shape, data, 0, axis);
    prt_shape_extend(&shape, indices, batch_axes, indices->rank);
    prt_shape_extend(&shape, data, axis + 1, data->rank);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static prt_status infer_gather(prt_call *call)
{
    return describe_gather(call, PRT_PARAMS(call, gather_params)->axis);
}

prt_status prt_run_gather(prt_call *call)
{
    const prt_gather_geometry *geometry = PRT_GEOMETRY(call, prt_gather_geometry);
    const size_t slice_bytes = geometry->inner * prt_type_size(call->inputs[0]->type);
    const int64_t length = (int64_t)geometry->length;
    const char *data = call->inputs[0]->data;
    char *output = call->outputs[0]->data;

    for (size_t outer = 0; outer < geometry->batch * geometry->outer; outer++) {
        for (size_t k = 0; k < geometry->count; k++, output += slice_bytes) {
            const size_t batch = outer / geometry->outer;
            const int64_t index = prt_index_at(call->inputs[1], batch * geometry->count + k);
            const int64_t position = prt_resolve_index(index, length, geometry->policy);

            if (position < 0)
                return prt_fail_index(call->error, index, length, geometry->policy);
            memcpy(output, data + (outer * geometry->length + (size_t)position) * slice_bytes, slice_bytes);
        }
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Gather, .since = 1, .family = PRT_FAMILY_GATHER, GATHER_FIELDS, .min_inputs = 2, .max_inputs = 2,
             .geometry_size = sizeof(prt_gather_geometry), .parse = parse_axis, .infer = infer_gather,
             .run = prt_run_gather);

static prt_status parse_gather_v2(prt_parse *parse)
{
    gather_params *params = parse->params;

    params->batch_dims = prt_attribute_int(parse, "batch_dims", 0);
    params->policy = PRT_INDEX_STRICT;
    return PRT_OK;
}

static prt_status infer_gather_v2(prt_call *call)
{
    PRT_TRY(prt_expect_type(call, 2, "axis", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, 2, "axis"));
    return describe_gather(call, prt_get_integer(call->inputs[2], 0));
}

PRT_OPERATOR(tensorflow, GatherV2, .since = 1, .family = PRT_FAMILY_GATHER, GATHER_FIELDS, .min_inputs = 3,
             .max_inputs = 3, .shape_inputs = PRT_INPUT(2), .geometry_size = sizeof(prt_gather_geometry),
             .parse = parse_gather_v2, .infer = infer_gather_v2, .run = prt_run_gather);

/* ---- GatherND and GatherNd ---- */

prt_status prt_describe_index_tuples(prt_call *call, int64_t batch_dims, prt_gather_nd_geometry *geometry,
                                     prt_shape *slices)
{
    const prt_shape *data = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;

    PRT_TRY(prt_expect_type(call, 1, "indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_rank(call, 1, "indices", 1, PRT_MAX_RANK));
    if (batch_dims < 0 || batch_dims >= (int64_t)indices->rank || batch_dims > (int64_t)data->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "batch_dims is %" PRId64 ", but the data is %s and the indices %s", batch_dims,
                        prt_shape_text(data).text, prt_shape_text(indices).text);

    const size_t first = (size_t)batch_dims, depth = (size_t)indices->dims[indices->rank - 1];
    if (depth > data->rank - first)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "each index has %zu entries, but the data has %zu axes to index", depth, data->rank - first);
    PRT_TRY(expect_same_batches(call, first));
    geometry->batch = prt_shape_product(data, 0, first);
    geometry->count = prt_shape_product(indices, first, indices->rank - 1);
    geometry->depth = depth;
    geometry->inner = prt_shape_product(data, first + depth, data->rank);
    geometry->batch_stride = prt_shape_product(data, first, data->rank);
    for (size_t j = 0; j < depth; j++) {
        geometry->lengths[j] = data->dims[first + j];
        geometry->strides[j] = (int64_t)prt_shape_product(data, first + j + 1, data->rank);
    }
    *slices = (prt_shape){0};
    prt_shape_extend(slices, indices, 0, indices->rank - 1);
    prt_shape_extend(slices, data, first + depth, data->rank);
    return PRT_OK;
}

prt_status prt_locate_slice(const prt_gather_nd_geometry *geometry, const prt_tensor *indices, size_t tuple,
                            int64_t *offset, prt_error *error)
{
    PRT_ASSERT(tuple < geometry->batch * geometry->count);
    *offset = (int64_t)(tuple / geometry->count * geometry->batch_stride);
    for (size_t j = 0; j < geometry->depth; j++) {
        const int64_t index = prt_index_at(indices, tuple * geometry->depth + j);
        const int64_t position = prt_resolve_index(index, geometry->lengths[j], geometry->policy);

        if (position < 0) {
            *offset = -1;
            return geometry->policy == PRT_INDEX_GIVES_ZEROS
                       ? PRT_OK
                       : prt_fail_index(error, index, geometry->lengths[j], geometry->policy);
        }
        *offset += position * geometry->strides[j];
    }
    return PRT_OK;
}

static prt_status parse_gather_nd(prt_parse *parse)
{
    gather_params *params = parse->params;

    if (parse->opset >= 12)
        params->batch_dims = prt_attribute_int(parse, "batch_dims", 0);
    return PRT_OK;
}

static prt_status parse_tensorflow_gather_nd(prt_parse *parse)
{
    static const char *const policies[] = {"IGNORE", "", "DEFAULT", "ERROR", NULL};
    gather_params *params = parse->params;

    params->policy =
        prt_attribute_choice(parse, "bad_indices_policy", policies, 1) == 0 ? PRT_INDEX_GIVES_ZEROS : PRT_INDEX_STRICT;
    return PRT_OK;
}

static prt_status infer_gather_nd(prt_call *call)
{
    const gather_params *params = PRT_PARAMS(call, gather_params);
    prt_gather_nd_geometry *geometry = PRT_GEOMETRY(call, prt_gather_nd_geometry);
    prt_shape shape;

    geometry->policy = params->policy;
    PRT_TRY(prt_describe_index_tuples(call, params->batch_dims, geometry, &shape));
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static prt_status run_gather_nd(prt_call *call)
{
    const prt_gather_nd_geometry *geometry = PRT_GEOMETRY(call, prt_gather_nd_geometry);
    const size_t size = prt_type_size(call->inputs[0]->type), slice_bytes = geometry->inner * size;
    const char *data = call->inputs[0]->data;
    char *output = call->outputs[0]->data;

    for (size_t tuple = 0; tuple < geometry->batch * geometry->count; tuple++, output += slice_bytes) {
        int64_t offset;

        PRT_TRY(prt_locate_slice(geometry, call->inputs[1], tuple, &offset, call->error));
        if (offset < 0)
            memset(output, 0, slice_bytes);
        else
            memcpy(output, data + (size_t)offset * size, slice_bytes);
    }
    return PRT_OK;
}

#define GATHER_ND_FIELDS                                                             \
    GATHER_FIELDS, .family = PRT_FAMILY_GATHER_ND, .min_inputs = 2, .max_inputs = 2, \
                   .geometry_size = sizeof(prt_gather_nd_geometry), .infer = infer_gather_nd, .run = run_gather_nd

PRT_OPERATOR(onnx, GatherND, .since = 11, GATHER_ND_FIELDS, .parse = parse_gather_nd);
PRT_OPERATOR(tensorflow, GatherNd, .since = 1, GATHER_ND_FIELDS, .parse = parse_tensorflow_gather_nd);

/* ---- GatherElements ---- */

prt_status prt_describe_index_elements(prt_call *call, int64_t axis, prt_gather_elements_geometry *geometry)
{
    const prt_shape *data = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;

    PRT_TRY(prt_expect_type(call, 1, "indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_rank(call, 1, "indices", data->rank, data->rank));
    PRT_TRY(prt_resolve_axis(call, axis, data->rank, &geometry->axis));
    for (size_t other = 0; other < data->rank; other++) {
        if (other != geometry->axis && indices->dims[other] > data->dims[other])
            return prt_fail(call->error, PRT_INVALID_MODEL, "the indices %s are longer than the data %s along axis %zu",
                            prt_shape_text(indices).text, prt_shape_text(data).text, other);
        geometry->strides[other] = (int64_t)prt_shape_product(data, other + 1, data->rank);
    }
    geometry->length = data->dims[geometry->axis];
    geometry->axis_stride = geometry->strides[geometry->axis];
    geometry->strides[geometry->axis] = 0;
    return PRT_OK;
}

prt_status prt_locate_element(const prt_gather_elements_geometry *geometry, const prt_tensor *indices, size_t element,
                              int64_t *offset, prt_error *error)
{
    const int64_t index = prt_index_at(indices, element);
    const int64_t position = prt_resolve_index(index, geometry->length, PRT_INDEX_WRAPS);

    *offset = position * geometry->axis_stride;
    for (size_t axis = indices->shape.rank; axis-- > 0; element /= (size_t)indices->shape.dims[axis])
        *offset += (int64_t)(element % (size_t)indices->shape.dims[axis]) * geometry->strides[axis];
    return position < 0 ? prt_fail_index(error, index, geometry->length, PRT_INDEX_WRAPS) : PRT_OK;
}

static prt_status infer_gather_elements(prt_call *call)
{
    PRT_TRY(prt_describe_index_elements(call, PRT_PARAMS(call, gather_params)->axis,
                                        PRT_GEOMETRY(call, prt_gather_elements_geometry)));
    return prt_set_output(call, 0, call->inputs[0]->type, &call->inputs[1]->shape);
}

static prt_status run_gather_elements(prt_call *call)
{
    const size_t size = prt_type_size(call->inputs[0]->type), count = prt_tensor_count(call->outputs[0]);
    const char *data = call->inputs[0]->data;
    char *output = call->outputs[0]->data;

    for (size_t element = 0; element < count; element++) {
        int64_t offset;

        PRT_TRY(prt_locate_element(PRT_GEOMETRY(call, prt_gather_elements_geometry), call->inputs[1], element, &offset,
                                   call->error));
        memcpy(output + element * size, data + (size_t)offset * size, size);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, GatherElements, .since = 11, .family = PRT_FAMILY_GATHER_ELEMENTS, GATHER_FIELDS, .min_inputs = 2,
             .max_inputs = 2, .geometry_size = sizeof(prt_gather_elements_geometry), .parse = parse_axis,
             .infer = infer_gather_elements, .run = run_gather_elements);

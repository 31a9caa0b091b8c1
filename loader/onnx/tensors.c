/* Reading a tensor's elements from raw data, a typed list or a sparse form. */
#include "loader/onnx/tensors.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/ops/registry.h"
#include "runtime/base/bit_stream.h"
#include "runtime/base/limit.h"
#include "runtime/graph/compact_weights.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are read in place, and ONNX is little-endian");

enum {
    EXTERNAL_LOCATION = 1,    /* TensorProto's data_location */
    MIN_IN_PLACE_BYTES = 4096 /* smaller tensors are copied, and so aligned */
};

/* Elements as the file stores them: `count` little-endian units, `stride` bytes apart, of which the low `width` bytes
 * matter. A unit is an element, a part of a complex number, or a byte of packed elements. */
typedef struct units {
    const uint8_t *bytes;
    size_t count, stride, width;
} units;

static prt_status describe(const prt_tensor_reader *reader, const int64_t *dims, size_t rank, int32_t type,
                           prt_tensor *tensor)
{
    prt_error *error = reader->error;
    prt_shape shape = {.rank = rank};
    size_t bytes = 0;

    if (type == PRT_UNDEFINED)
        return prt_fail(error, PRT_INVALID_MODEL, "it has no element type");
    if (type < 0 || type >= PRT_TYPE_COUNT)
        return prt_fail(error, PRT_UNSUPPORTED, "element type %" PRId32 " is unknown", type);
    PRT_TRY(prt_check_limit(reader->options, PRT_LIMIT_RANK, "it has", rank, error));
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return prt_fail(error, PRT_INVALID_MODEL, "axis %zu has the negative length %" PRId64, axis, dims[axis]);
        shape.dims[axis] = dims[axis];
    }
    PRT_TRY(prt_shape_bytes(&shape, (prt_type)type, &bytes, error));
    *tensor = prt_tensor_wrap((prt_type)type, &shape, NULL);
    return PRT_OK;
}

static prt_status allocate_elements(const prt_tensor_reader *reader, prt_tensor *tensor)
{
    tensor->data = prt_region_buffer(reader->region, prt_tensor_bytes(tensor));
    return tensor->data ? PRT_OK : prt_out_of_memory(reader->error);
}

static bool is_packed(prt_type type)
{
    return prt_type_in(type, PRT_PACKED_TYPES);
}

static size_t bytes_in_file(const prt_tensor *tensor)
{
    if (is_packed(tensor->type))
        return prt_bit_stream_size(prt_tensor_count(tensor), prt_type_bits(tensor->type));
    return prt_tensor_bytes(tensor);
}

static units units_of(const void *items, size_t count, size_t stride, size_t width)
{
    return (units){.bytes = items, .count = count, .stride = stride, .width = width};
}

/* The typed list that holds elements of this type. */
static units listed_units(const PrtOnnx__Tensor *message, prt_type type)
{
    switch (type) {
    case PRT_FLOAT32:
    case PRT_COMPLEX64:
        return units_of(message->floats, message->n_floats, sizeof(float), sizeof(float));
    case PRT_FLOAT64:
    case PRT_COMPLEX128:
        return units_of(message->doubles, message->n_doubles, sizeof(double), sizeof(double));
    case PRT_INT64:
        return units_of(message->int64s, message->n_int64s, sizeof(int64_t), sizeof(int64_t));
    case PRT_UINT32:
    case PRT_UINT64:
        return units_of(message->uint64s, message->n_uint64s, sizeof(uint64_t), prt_type_size(type));
    default:
        return units_of(message->int32s, message->n_int32s, sizeof(int32_t), prt_type_size(type));
    }
}

static bool holds_floats_of_size(prt_type type, size_t size)
{
    return size == sizeof(float) ? type == PRT_FLOAT32 || type == PRT_COMPLEX64
                                 : type == PRT_FLOAT64 || type == PRT_COMPLEX128;
}

/* Spreads elements of 2 or 4 bits, the first in the low bits of a byte, to a byte each. (x ^ sign) - sign extends the
 * sign bit. */
static void unpack_elements(const units *source, prt_tensor *tensor)
{
    const size_t bits = prt_type_bits(tensor->type);
    const size_t per_byte = 8 / bits;
    const unsigned sign = tensor->type == PRT_INT4 || tensor->type == PRT_INT2 ? 1U << (bits - 1) : 0;
    const size_t count = prt_tensor_count(tensor);
    uint8_t *target = tensor->data;

    for (size_t unit = 0, i = 0; i < count; unit++) {
        unsigned byte = source->bytes[unit * source->stride];

        for (size_t part = 0; part < per_byte && i < count; part++, byte >>= bits)
            target[i++] = ((byte & ((1U << bits) - 1)) ^ sign) - sign;
    }
}

/* Raw data packs 6-bit floats across bytes, but a typed list has an entry for each. */
static void copy_float6_elements(const units *source, prt_tensor *tensor)
{
    const bool is_listed = source->stride > 1;
    uint8_t *target = tensor->data;

    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        target[i] = is_listed ? prt_read_bit_field(source->bytes + i * source->stride, 0, 6)
                              : prt_read_bit_field(source->bytes, i, 6);
}

static void copy_elements(const units *source, prt_tensor *tensor)
{
    uint8_t *target = tensor->data;

    if (source->count == 0)
        return;
    if (prt_type_in(tensor->type, PRT_FLOAT6_TYPES))
        copy_float6_elements(source, tensor);
    else if (is_packed(tensor->type))
        unpack_elements(source, tensor);
    else if (tensor->type == PRT_BOOL)
        for (size_t i = 0; i < source->count; i++)
            target[i] = source->bytes[i * source->stride] != 0;
    else if (source->stride == source->width)
        memcpy(target, source->bytes, source->count * source->width);
    else
        for (size_t i = 0; i < source->count; i++)
            memcpy(target + i * source->width, source->bytes + i * source->stride, source->width);
}

/* Whether the tensor can point into the model's bytes: it is large, and they hold it as memory would. */
static bool can_stay_in_file(const prt_tensor_reader *reader, const prt_tensor *tensor, const prt_span *span)
{
    return reader->files && span->size >= MIN_IN_PLACE_BYTES && !is_packed(tensor->type) && tensor->type != PRT_BOOL;
}

/* Small integers that stay packed in the file, and are spread to a byte each only if something needs that. */
typedef struct packed_integers {
    prt_lazy_elements base;
    prt_compact_weights compact;
    prt_tensor tensor;
} packed_integers;

static prt_status spread_integers(const prt_lazy_elements *lazy, prt_region *region, void **elements, prt_error *error)
{
    const packed_integers *packed = (const packed_integers *)lazy;
    const units source = units_of(packed->compact.values.data, packed->compact.values.bytes, 1, 1);
    prt_tensor tensor = packed->tensor;

    tensor.data = *elements = prt_region_buffer(region, prt_tensor_bytes(&tensor));
    if (!tensor.data)
        return prt_out_of_memory(error);
    unpack_elements(&source, &tensor);
    return PRT_OK;
}

static prt_status leave_packed(const prt_tensor_reader *reader, const prt_span *span, prt_tensor *tensor)
{
    packed_integers *packed = prt_region_allocate(reader->region, 1, sizeof *packed);

    if (!packed)
        return prt_out_of_memory(reader->error);
    *packed = (packed_integers){
        .base = {.make = spread_integers, .compact = &packed->compact},
        .compact = {.is_flat = true, .values = {.data = span->bytes, .bytes = span->size, .type = tensor->type}},
        .tensor = *tensor};
    tensor->lazy = &packed->base;
    return PRT_OK;
}

static prt_status read_numbers(const prt_tensor_reader *reader, const PrtOnnx__Tensor *message, prt_tensor *tensor)
{
    size_t size = bytes_in_file(tensor);
    prt_span span = prt_tensor_span(message);

    if (message->location == EXTERNAL_LOCATION) {
        if (!reader->files)
            return prt_fail(reader->error, PRT_UNSUPPORTED, "only a model's tensors may have external data");
        PRT_TRY(prt_external_span(reader->files, message, size, &span));
    }
    if (span.float_size && !holds_floats_of_size(tensor->type, span.float_size))
        return prt_fail(reader->error, PRT_INVALID_MODEL, "it is %s, but its data is a list of %s",
                        prt_type_name(tensor->type), span.float_size == sizeof(float) ? "floats" : "doubles");

    const units source = span.size ? units_of(span.bytes, span.size, 1, 1) : listed_units(message, tensor->type);
    if (span.size == 0 && prt_type_in(tensor->type, PRT_FLOAT6_TYPES))
        size = prt_tensor_count(tensor);
    if (source.count * source.width != size)
        return prt_fail(reader->error, PRT_INVALID_MODEL, "%s %s needs %zu bytes of data, but it has %zu",
                        prt_type_name(tensor->type), prt_shape_text(&tensor->shape).text, size,
                        source.count * source.width);

    if (PRT_BUILDS_COMPACT_WEIGHTS && reader->leaves_packed && span.size >= MIN_IN_PLACE_BYTES &&
        prt_type_in(tensor->type, PRT_SMALL_INTEGER_TYPES))
        return leave_packed(reader, &span, tensor);
    if (can_stay_in_file(reader, tensor, &span)) {
        tensor->data = (void *)span.bytes;
        tensor->in_file = true;
        return PRT_OK;
    }
    PRT_TRY(allocate_elements(reader, tensor));
    copy_elements(&source, tensor);
    return PRT_OK;
}

prt_status prt_read_strings(const ProtobufCBinaryData *source, size_t count, prt_region *region, prt_string *strings,
                            prt_error *error)
{
    for (size_t i = 0; i < count; i++) {
        strings[i].length = source[i].len;
        strings[i].text = prt_region_text(region, source[i].len ? (const char *)source[i].data : "", source[i].len);
        if (!strings[i].text)
            return prt_out_of_memory(error);
    }
    return PRT_OK;
}

prt_status prt_read_tensor(const prt_tensor_reader *reader, const PrtOnnx__Tensor *message, prt_tensor *tensor)
{
    PRT_TRY(describe(reader, message->dims, message->n_dims, message->type, tensor));
    if (message->segment)
        return prt_fail(reader->error, PRT_UNSUPPORTED, "tensors stored in segments are not supported");
    if (tensor->type != PRT_STRING)
        return read_numbers(reader, message, tensor);

    if (message->n_strings != prt_tensor_count(tensor))
        return prt_fail(reader->error, PRT_INVALID_MODEL, "the shape %s needs %zu strings, but it has %zu",
                        prt_shape_text(&tensor->shape).text, prt_tensor_count(tensor), message->n_strings);
    PRT_TRY(allocate_elements(reader, tensor));
    return prt_read_strings(message->strings, message->n_strings, reader->region, tensor->data, reader->error);
}

/* ---- Sparse tensors ---- */

/* Indices are either row-major positions or rows of coordinates. False if one lies outside the shape. */
static bool sparse_position(const prt_tensor *indices, size_t entry, const prt_shape *shape, size_t *position)
{
    if (indices->shape.rank == 1) {
        const int64_t index = prt_get_integer(indices, entry);

        *position = (size_t)index;
        return index >= 0 && (uint64_t)index < prt_shape_count(shape);
    }
    *position = 0;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        const int64_t index = prt_get_integer(indices, entry * shape->rank + axis);

        if (index < 0 || index >= shape->dims[axis])
            return false;
        *position = *position * shape->dims[axis] + index;
    }
    return true;
}

/* The indices have a position, or a row of coordinates, for each value. */
static bool indices_fit(const prt_tensor *indices, size_t count, size_t rank)
{
    const prt_shape *shape = &indices->shape;

    if (!prt_type_in(indices->type, PRT_SIGNED_TYPES) || shape->rank < 1 || (size_t)shape->dims[0] != count)
        return false;
    return shape->rank == 1 || (shape->rank == 2 && (size_t)shape->dims[1] == rank);
}

static prt_status scatter(const prt_tensor *values, const prt_tensor *indices, prt_tensor *dense, prt_error *error)
{
    const size_t count = prt_tensor_count(values);
    const size_t size = prt_type_size(dense->type);

    if (!indices_fit(indices, count, dense->shape.rank))
        return prt_fail(error, PRT_INVALID_MODEL, "its indices are %s %s, which does not suit %zu values and %zu axes",
                        prt_type_name(indices->type), prt_shape_text(&indices->shape).text, count, dense->shape.rank);
    for (size_t i = 0; i < count; i++) {
        size_t position = 0;

        if (!sparse_position(indices, i, &dense->shape, &position))
            return prt_fail(error, PRT_INVALID_MODEL, "sparse index %zu lies outside the shape %s", i,
                            prt_shape_text(&dense->shape).text);
        memcpy((char *)dense->data + position * size, (const char *)values->data + i * size, size);
    }
    return PRT_OK;
}

prt_status prt_read_sparse_tensor(const prt_tensor_reader *reader, const PrtOnnx__SparseTensor *message,
                                  prt_tensor *tensor)
{
    prt_tensor values = {0};
    prt_tensor indices = {0};

    if (!message->values)
        return prt_fail(reader->error, PRT_INVALID_MODEL, "the sparse tensor has no values");
    PRT_TRY(prt_read_tensor(reader, message->values, &values));
    PRT_TRY(describe(reader, message->dims, message->n_dims, (int32_t)values.type, tensor));
    PRT_TRY(allocate_elements(reader, tensor));
    memset(tensor->data, 0, prt_tensor_bytes(tensor));
    if (tensor->type == PRT_STRING)
        for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
            ((prt_string *)tensor->data)[i].text = "";

    if (prt_tensor_count(&values) == 0)
        return PRT_OK;
    if (!message->indices)
        return prt_fail(reader->error, PRT_INVALID_MODEL, "the sparse tensor has no indices");
    PRT_TRY(prt_read_tensor(reader, message->indices, &indices));
    return scatter(&values, &indices, tensor, reader->error);
}

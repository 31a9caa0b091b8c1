#include "bench/tensors/onnx_value.h"

#include "loader/onnx/decode.h"

#include "runtime/base/bit_stream.h"
#include <string.h>

enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_STRINGS = 6, TENSOR_NAME = 8, TENSOR_RAW = 9 };

/* SequenceProto and OptionalProto share these. */
enum { HOLDER_NAME = 1, HOLDER_KIND = 2, HOLDER_TENSOR = 3, HOLDER_SEQUENCE = 5 };
enum { HOLDS_TENSOR = 1, HOLDS_SEQUENCE = 3 };

const char *numbered_file(prt_region *region, const char *folder, const char *role, size_t index)
{
    return join_path(region, folder, format_text(region, "%s_%zu.pb", role, index));
}

static prt_value_message message_for(const prt_port *port)
{
    if (port && port->is_optional)
        return PRT_OPTIONAL_PROTO;
    return port && port->kind == PRT_SEQUENCE ? PRT_SEQUENCE_PROTO : PRT_TENSOR_PROTO;
}

prt_status decode_onnx_value(file_contents file, const prt_port *port, prt_region *region, prt_tensor *value,
                             const char **name, prt_error *error)
{
    const prt_value_message message = message_for(port);

    if (file.size == 0 && message == PRT_TENSOR_PROTO)
        return prt_fail(error, PRT_INVALID_INPUT, "the file is empty");
    const prt_status status = prt_decode_value(file.bytes, file.size, message, region, value, name, error);
    if (status != PRT_OK) {
        prt_error_prefix(error, "not a valid ONNX %s", message == PRT_TENSOR_PROTO ? "tensor" : "sequence or optional");
        return status;
    }
    /* NumPy has no bfloat16, so older test data holds its bits as uint16. */
    const bool holds_bits =
        port && port->type == PRT_BFLOAT16 && value->type == PRT_UINT16 && message == PRT_TENSOR_PROTO;
    if (port && (holds_bits || value->type == PRT_UNDEFINED))
        value->type = value->stored = port->type;
    return PRT_OK;
}

prt_status read_onnx_value(const char *path, const prt_port *port, prt_region *region, prt_tensor *value,
                           prt_error *error)
{
    file_contents file;

    PRT_TRY(read_file(path, region, &file, error));
    const prt_status status = decode_onnx_value(file, port, region, value, NULL, error);
    if (status != PRT_OK)
        prt_error_prefix(error, "%s", path);
    return status;
}

/* A file packs the types of fewer than 8 bits, the first element in the lowest bits. */
static void put_packed(proto *message, const prt_tensor *tensor, size_t bits)
{
    const size_t count = prt_tensor_count(tensor), size = prt_bit_stream_size(count, bits);
    const uint8_t *elements = tensor->data;
    uint8_t *packed = take(message->region, size, 1);

    for (size_t i = 0; i < count; i++)
        prt_write_bit_field(packed, i, bits, elements[i]);
    proto_bytes(message, TENSOR_RAW, packed, size);
}

proto encode_tensor(prt_region *region, const char *name, const prt_tensor *tensor)
{
    proto message = {.region = region};

    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        proto_integer(&message, TENSOR_DIMS, tensor->shape.dims[axis]);
    proto_integer(&message, TENSOR_TYPE, tensor->type);
    if (*name)
        proto_text(&message, TENSOR_NAME, name);
    if (tensor->type == PRT_STRING) {
        const prt_string *strings = tensor->data;
        for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
            proto_bytes(&message, TENSOR_STRINGS, strings[i].text, strings[i].length);
    } else if (prt_type_in(tensor->type, PRT_PACKED_TYPES)) {
        put_packed(&message, tensor, prt_type_bits(tensor->type));
    } else {
        proto_bytes(&message, TENSOR_RAW, tensor->data, prt_tensor_bytes(tensor));
    }
    return message;
}

static proto encode_present_value(prt_region *region, const char *name, const prt_tensor *value)
{
    if (value->kind == PRT_TENSOR)
        return encode_tensor(region, name, value);

    proto message = {.region = region};
    proto_text(&message, HOLDER_NAME, name);
    proto_integer(&message, HOLDER_KIND, HOLDS_TENSOR);
    for (size_t i = 0; i < value->item_count; i++) {
        const proto item = encode_tensor(region, "", &value->items[i]);
        proto_message(&message, HOLDER_TENSOR, &item);
    }
    return message;
}

static proto encode_optional(prt_region *region, const prt_port *port, const prt_tensor *value)
{
    const bool is_sequence = (value->kind == PRT_NONE ? port->kind : value->kind) == PRT_SEQUENCE;
    proto message = {.region = region};

    proto_text(&message, HOLDER_NAME, port->name);
    proto_integer(&message, HOLDER_KIND, is_sequence ? HOLDS_SEQUENCE : HOLDS_TENSOR);
    if (value->kind != PRT_NONE) {
        const proto held = encode_present_value(region, "", value);
        proto_message(&message, is_sequence ? HOLDER_SEQUENCE : HOLDER_TENSOR, &held);
    }
    return message;
}

void write_onnx_value(const char *path, const prt_port *port, const prt_tensor *value)
{
    prt_region region = new_region();
    const proto message = port->is_optional || value->kind == PRT_NONE
                              ? encode_optional(&region, port, value)
                              : encode_present_value(&region, port->name, value);

    write_file(path, message.bytes, message.size);
    prt_region_release(&region);
}

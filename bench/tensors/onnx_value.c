/* Reads and writes the .pb files of ONNX test data. */
#include "bench/tensors/onnx_value.h"

#include "bench/tensors/onnx_messages.h"
#include "loader/onnx/decode.h"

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

static const void *value_message(const prt_port *port, const prt_tensor *value, prt_region *region)
{
    if (port->is_optional || value->kind == PRT_NONE)
        return optional_message(port, value, region);
    if (value->kind == PRT_SEQUENCE)
        return sequence_message(port->name, value, region);
    return tensor_message(port->name, value, region);
}

void write_onnx_value(const char *path, const prt_port *port, const prt_tensor *value)
{
    prt_region region = new_region();
    const file_contents file = pack_message(value_message(port, value, &region), &region);

    write_file(path, file.bytes, file.size);
    prt_region_release(&region);
}

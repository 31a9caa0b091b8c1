/* Decoding a TensorProto, SequenceProto or OptionalProto that stands by itself. */
#include "loader/onnx/decode.h"

#include <string.h>

#include "loader/graph/budget.h"
#include "loader/onnx/tensors.h"
#include "loader/onnx/wire.h"

static prt_status read_sequence(const prt_tensor_reader *reader, const PrtOnnx__Sequence *message, prt_tensor *value)
{
    if (message->n_sparse_tensors || message->n_sequences || message->n_maps || message->n_optionals)
        return prt_fail(reader->error, PRT_UNSUPPORTED, "the sequence holds something other than tensors");

    *value = (prt_tensor){.kind = PRT_SEQUENCE, .item_count = message->n_tensors};
    value->items = prt_region_allocate(reader->region, message->n_tensors, sizeof *value->items);
    if (!value->items)
        return prt_out_of_memory(reader->error);
    for (size_t i = 0; i < message->n_tensors; i++) {
        PRT_TRY(prt_read_tensor(reader, message->tensors[i], &value->items[i]));
        if (value->items[i].type != value->items[0].type)
            return prt_fail(reader->error, PRT_INVALID_MODEL, "the sequence mixes %s and %s tensors",
                            prt_type_name(value->items[0].type), prt_type_name(value->items[i].type));
        value->type = value->stored = value->items[i].type;
    }
    return PRT_OK;
}

static prt_status read_optional(const prt_tensor_reader *reader, const PrtOnnx__Optional *message, prt_tensor *value)
{
    if (message->tensor)
        return prt_read_tensor(reader, message->tensor, value);
    if (message->sequence)
        return read_sequence(reader, message->sequence, value);
    if (message->sparse_tensor || message->map || message->maybe)
        return prt_fail(reader->error, PRT_UNSUPPORTED, "the optional holds neither a tensor nor a sequence");
    *value = (prt_tensor){.kind = PRT_NONE};
    return PRT_OK;
}

static prt_status read_value(const prt_tensor_reader *reader, prt_value_message kind, const void *message,
                             prt_tensor *value, const char **name)
{
    switch (kind) {
    case PRT_SEQUENCE_PROTO:
        *name = ((const PrtOnnx__Sequence *)message)->name;
        return read_sequence(reader, message, value);
    case PRT_OPTIONAL_PROTO:
        *name = ((const PrtOnnx__Optional *)message)->name;
        return read_optional(reader, message, value);
    default:
        *name = ((const PrtOnnx__Tensor *)message)->name;
        return prt_read_tensor(reader, message, value);
    }
}

prt_status prt_decode_value(const void *bytes, size_t size, prt_value_message message, prt_region *region,
                            prt_tensor *value, const char **name, prt_error *error)
{
    static const ProtobufCMessageDescriptor *const descriptors[] = {
        [PRT_TENSOR_PROTO] = &prt_onnx__tensor__descriptor,
        [PRT_SEQUENCE_PROTO] = &prt_onnx__sequence__descriptor,
        [PRT_OPTIONAL_PROTO] = &prt_onnx__optional__descriptor,
    };
    const prt_tensor_reader reader = {.region = region, .error = error};
    prt_budget budget;
    prt_region scratch = {.allocator = &budget.allocator};
    void *unpacked = NULL;
    const char *found_name = "";

    PRT_ASSERT((size_t)message < PRT_COUNT(descriptors));
    prt_budget_begin(&budget, region->allocator, NULL);
    prt_budget_grant(&budget, size);
    prt_status status = prt_unpack(descriptors[message], bytes, size, &scratch, &unpacked, error);
    if (status == PRT_OK)
        status = read_value(&reader, message, unpacked, value, &found_name);
    if (status == PRT_OK && name) {
        *name = prt_region_text(region, found_name, strlen(found_name));
        status = *name ? PRT_OK : prt_out_of_memory(error);
    }
    prt_region_release(&scratch);
    return prt_budget_explain(&budget, status, error);
}

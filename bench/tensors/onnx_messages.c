/* ONNX's messages from our tensors and ports, and their bytes. */
#include "bench/tensors/onnx_messages.h"

#include "bench/common/console.h"
#include "bench/tensors/write_only.pb-c.h"
#include "runtime/base/assertion.h"
#include "runtime/base/bit_stream.h"

/* ---- Any message ---- */

void *new_message(const ProtobufCMessageDescriptor *descriptor, prt_region *region)
{
    void *message = must_allocate(region, 1, descriptor->sizeof_message);

    protobuf_c_message_init(descriptor, message);
    return message;
}

static void *allocate_in_region(void *region, size_t size)
{
    return must_allocate(region, size, 1);
}

static void leave_in_region(void *region, void *memory)
{
    (void)region;
    (void)memory;
}

void *unpack_trusted_message(const ProtobufCMessageDescriptor *descriptor, file_contents file, prt_region *region)
{
    ProtobufCAllocator allocator = {allocate_in_region, leave_in_region, region};

    return protobuf_c_message_unpack(descriptor, &allocator, file.size, (const uint8_t *)file.bytes);
}

file_contents pack_message(const void *message, prt_region *region)
{
    const size_t size = protobuf_c_message_get_packed_size(message);

    /* protobuf-c writes lengths in 32 bits. */
    if ((uint64_t)size >> 32 != 0)
        stop("cannot write %zu bytes as one ONNX file: the limit is 4 GiB", size);

    char *bytes = must_allocate(region, size + 1, 1);
    return (file_contents){bytes, protobuf_c_message_pack(message, (uint8_t *)bytes)};
}

/* A new message of the loader's schema that also carries `fields`, a message of write_only.proto. Protobuf keeps the
 * fields that a schema does not know when it unpacks, and writes them out again when it packs. */
static void *new_message_with(const ProtobufCMessageDescriptor *descriptor, const void *fields, prt_region *region)
{
    void *message = unpack_trusted_message(descriptor, pack_message(fields, region), region);

    PRT_ASSERT(message);
    return message;
}

/* ---- Models and graphs ---- */

PrtOnnx__Model *model_message(PrtOnnx__Graph *graph, int64_t ir_version, const char *producer, prt_region *region)
{
    WriteOnly__Model fields = WRITE_ONLY__MODEL__INIT;
    fields.producer = (char *)producer;

    PrtOnnx__Model *model = new_message_with(&prt_onnx__model__descriptor, &fields, region);
    model->has_ir_version = true;
    model->ir_version = ir_version;
    model->graph = graph;
    return model;
}

PrtOnnx__Import *import_message(const char *domain, int64_t version, prt_region *region)
{
    PrtOnnx__Import *import = new_message(&prt_onnx__import__descriptor, region);

    import->domain = (char *)domain;
    import->has_version = true;
    import->version = version;
    return import;
}

PrtOnnx__Graph *graph_message(const char *name, prt_region *region)
{
    WriteOnly__Graph fields = WRITE_ONLY__GRAPH__INIT;

    fields.name = (char *)name;
    return new_message_with(&prt_onnx__graph__descriptor, &fields, region);
}

/* ---- Types and ports ---- */

static PrtOnnx__Shape *shape_message(const prt_port *port, prt_region *region)
{
    PrtOnnx__Shape *shape = new_message(&prt_onnx__shape__descriptor, region);

    for (size_t axis = 0; axis < port->rank; axis++) {
        PrtOnnx__Dimension *dimension = new_message(&prt_onnx__dimension__descriptor, region);

        dimension->has_length = port->dims[axis].length >= 0;
        dimension->length = port->dims[axis].length;
        *APPEND(region, shape->dims, shape->n_dims) = dimension;
    }
    return shape;
}

static PrtOnnx__ItemType *item_type_message(PrtOnnx__Type *item, prt_region *region)
{
    PrtOnnx__ItemType *message = new_message(&prt_onnx__item_type__descriptor, region);

    message->item = item;
    return message;
}

PrtOnnx__Type *type_message(const prt_port *port, prt_region *region)
{
    PrtOnnx__Type *type = new_message(&prt_onnx__type__descriptor, region);

    type->tensor = new_message(&prt_onnx__tensor_type__descriptor, region);
    type->tensor->has_element = true;
    type->tensor->element = (int32_t)port->type;
    if (port->has_shape)
        type->tensor->shape = shape_message(port, region);

    if (port->kind == PRT_SEQUENCE) {
        PrtOnnx__Type *outer = new_message(&prt_onnx__type__descriptor, region);
        outer->sequence = item_type_message(type, region);
        type = outer;
    }
    if (port->is_optional) {
        PrtOnnx__Type *outer = new_message(&prt_onnx__type__descriptor, region);
        outer->maybe = item_type_message(type, region);
        type = outer;
    }
    return type;
}

PrtOnnx__Type *type_message_for_value(const prt_tensor *value, prt_region *region)
{
    prt_dimension dims[PRT_MAX_RANK];
    const bool is_tensor = value->kind == PRT_TENSOR;
    const prt_port port = {.type = value->type,
                           .kind = value->kind == PRT_NONE ? PRT_TENSOR : value->kind,
                           .is_optional = value->kind == PRT_NONE,
                           .has_shape = is_tensor,
                           .rank = is_tensor ? value->shape.rank : 0,
                           .dims = dims};

    for (size_t axis = 0; axis < port.rank; axis++)
        dims[axis] = (prt_dimension){.length = value->shape.dims[axis]};
    return type_message(&port, region);
}

PrtOnnx__Port *port_message(const char *name, PrtOnnx__Type *type, prt_region *region)
{
    PrtOnnx__Port *port = new_message(&prt_onnx__port__descriptor, region);

    port->name = (char *)name;
    port->type = type;
    return port;
}

/* ---- Values ---- */

/* A file packs the types of fewer than 8 bits, the first element in the lowest bits. */
static ProtobufCBinaryData raw_data(const prt_tensor *tensor, prt_region *region)
{
    if (!prt_type_in(tensor->type, PRT_PACKED_TYPES))
        return bytes_field(tensor->data, prt_tensor_bytes(tensor));

    const size_t count = prt_tensor_count(tensor);
    const size_t bits = prt_type_bits(tensor->type);
    const size_t size = prt_bit_stream_size(count, bits);
    const uint8_t *elements = tensor->data;
    uint8_t *packed = must_allocate(region, size, 1);

    for (size_t i = 0; i < count; i++)
        prt_write_bit_field(packed, i, bits, elements[i]);
    return bytes_field(packed, size);
}

PrtOnnx__Tensor *tensor_message(const char *name, const prt_tensor *tensor, prt_region *region)
{
    PrtOnnx__Tensor *message = new_message(&prt_onnx__tensor__descriptor, region);

    prt_tensor made;

    if (tensor->lazy) {
        if (prt_tensor_clone(tensor, region, &made, NULL) != PRT_OK)
            stop("out of memory");
        tensor = &made;
    }
    PRT_ASSERT(tensor->kind == PRT_TENSOR && !tensor->on_device && prt_tensor_is_contiguous(tensor));
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        *APPEND(region, message->dims, message->n_dims) = tensor->shape.dims[axis];
    message->has_type = true;
    message->type = (int32_t)tensor->type;
    if (*name)
        message->name = (char *)name;

    if (tensor->type == PRT_STRING) {
        const prt_string *strings = tensor->data;
        for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
            *APPEND(region, message->strings, message->n_strings) = bytes_field(strings[i].text, strings[i].length);
    } else {
        message->has_raw = true;
        message->raw = raw_data(tensor, region);
    }
    return message;
}

/* An empty Sequence or Optional that states the kind of its items. */
static void *new_container(const ProtobufCMessageDescriptor *descriptor, bool holds_sequence, prt_region *region)
{
    WriteOnly__Container fields = WRITE_ONLY__CONTAINER__INIT;

    fields.has_item_kind = true;
    fields.item_kind = holds_sequence ? WRITE_ONLY__ITEM_KIND__SEQUENCE : WRITE_ONLY__ITEM_KIND__TENSOR;
    return new_message_with(descriptor, &fields, region);
}

PrtOnnx__Sequence *sequence_message(const char *name, const prt_tensor *sequence, prt_region *region)
{
    PrtOnnx__Sequence *message = new_container(&prt_onnx__sequence__descriptor, false, region);

    PRT_ASSERT(sequence->kind == PRT_SEQUENCE);
    message->name = (char *)name;
    for (size_t i = 0; i < sequence->item_count; i++)
        *APPEND(region, message->tensors, message->n_tensors) = tensor_message("", &sequence->items[i], region);
    return message;
}

PrtOnnx__Optional *optional_message(const prt_port *port, const prt_tensor *value, prt_region *region)
{
    const bool holds_sequence = (value->kind == PRT_NONE ? port->kind : value->kind) == PRT_SEQUENCE;
    PrtOnnx__Optional *message = new_container(&prt_onnx__optional__descriptor, holds_sequence, region);

    message->name = (char *)port->name;
    if (value->kind == PRT_SEQUENCE)
        message->sequence = sequence_message("", value, region);
    else if (value->kind == PRT_TENSOR)
        message->tensor = tensor_message("", value, region);
    return message;
}

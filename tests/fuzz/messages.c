/* Walks and edits protobuf-c messages through their descriptors. */
#include "tests/fuzz/messages.h"

#include <string.h>

#include "loader/onnx/wire.h"
#include "runtime/base/assertion.h"

void *unpack_message(const ProtobufCMessageDescriptor *descriptor, file_contents file, prt_region *region)
{

    void *vetted = NULL;

    /* The loader's own pass refuses what would overflow protobuf-c's stack, but leaves out the tensors' elements. */
    if (prt_unpack(descriptor, file.bytes, file.size, region, &vetted, NULL) != PRT_OK)
        return NULL;
    return unpack_trusted_message(descriptor, file, region);
}

static size_t value_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_FLOAT:
        return sizeof(int32_t);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    default:
        return sizeof(int64_t);
    }
}

field_values values_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    char *member = (char *)message + field->offset, *quantifier = (char *)message + field->quantifier_offset;
    field_values values = {.items = member, .size = value_size(field->type)};

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        values.count_address = (size_t *)quantifier;
        values.items_address = (char **)member;
        values.count = *values.count_address;
        values.items = *values.items_address;
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_STRING) {
        values.count = *(void **)member != NULL;
    } else {
        values.count = *(protobuf_c_boolean *)quantifier != 0;
    }
    return values;
}

field_values values_named(void *message, const char *name)
{
    const ProtobufCMessageDescriptor *descriptor = ((ProtobufCMessage *)message)->descriptor;

    return values_of(message, protobuf_c_message_descriptor_get_field_by_name(descriptor, name));
}

static void collect(ProtobufCMessage *message, const ProtobufCMessageDescriptor *wanted, message_list *found,
                    prt_region *region)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;

    if (!wanted || descriptor == wanted)
        *APPEND(region, found->items, found->count) = message;
    for (size_t number = 0; number < descriptor->n_fields; number++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[number];
        const field_values values = values_of(message, field);

        for (size_t i = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && i < values.count; i++)
            collect(((ProtobufCMessage **)values.items)[i], wanted, found, region);
    }
}

message_list find_messages(void *root, const ProtobufCMessageDescriptor *descriptor, prt_region *region)
{
    message_list found = {0};

    collect(root, descriptor, &found, region);
    return found;
}

void insert_value(field_values values, size_t position, const void *value, prt_region *region)
{
    char *longer = must_allocate(region, values.count + 1, values.size);

    PRT_ASSERT(values.items_address && values.count_address);
    for (size_t from = 0; from < values.count; from++) {
        const size_t to = from < position ? from : from + 1;
        memcpy(longer + to * values.size, values.items + from * values.size, values.size);
    }
    memcpy(longer + position * values.size, value, values.size);
    *values.items_address = longer;
    ++*values.count_address;
}

void remove_value(field_values values, size_t position)
{
    memmove(values.items + position * values.size, values.items + (position + 1) * values.size,
            (values.count - position - 1) * values.size);
    --*values.count_address;
}

void append_value(void *message, const char *name, const void *value, prt_region *region)
{
    const field_values values = values_named(message, name);

    insert_value(values, values.count, value, region);
}

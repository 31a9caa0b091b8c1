/* A model as protobuf-c's structures, and choosing among its fields at random. */
#ifndef TESTS_FUZZ_MESSAGES_H
#define TESTS_FUZZ_MESSAGES_H

#include "bench/tensors/onnx_messages.h"

/* NULL if the bytes are no such message. */
void *unpack_message(const ProtobufCMessageDescriptor *descriptor, file_contents file, prt_region *region);

typedef struct message_list {
    ProtobufCMessage **items;
    size_t count;
} message_list;

/* The messages of one kind, or with NULL of every kind, at any depth. */
message_list find_messages(void *root, const ProtobufCMessageDescriptor *descriptor, prt_region *region);

/* A field's values as an array. Only a repeated field has `count_address`. */
typedef struct field_values {
    char *items;
    size_t count, size;
    size_t *count_address;
    char **items_address;
} field_values;

field_values values_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);
field_values values_named(void *message, const char *name);

/* Each changes a repeated field. */
void insert_value(field_values values, size_t position, const void *value, prt_region *region);
void remove_value(field_values values, size_t position);
void append_value(void *message, const char *name, const void *value, prt_region *region);

#endif

#include "bench/common/protobuf.h"

#include <string.h>

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, WIRE_FIXED32 = 5 };

static void append(proto *message, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (size > message->capacity - message->size) {
        message->capacity = 2 * message->size + size + 32;
        uint8_t *larger = take(message->region, message->capacity, 1);
        message->bytes = message->size ? memcpy(larger, message->bytes, message->size) : larger;
    }
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

static void append_varint(proto *message, uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    append(message, bytes, size);
}

void proto_integer(proto *message, unsigned field, int64_t value)
{
    append_varint(message, field << 3 | WIRE_VARINT);
    append_varint(message, (uint64_t)value);
}

void proto_float(proto *message, unsigned field, float value)
{
    append_varint(message, field << 3 | WIRE_FIXED32);
    append(message, &value, sizeof value);
}

void proto_bytes(proto *message, unsigned field, const void *bytes, size_t size)
{
    append_varint(message, field << 3 | WIRE_LENGTH);
    append_varint(message, size);
    append(message, bytes, size);
}

void proto_text(proto *message, unsigned field, const char *text)
{
    proto_bytes(message, field, text, strlen(text));
}

void proto_message(proto *message, unsigned field, const proto *inner)
{
    proto_bytes(message, field, inner->bytes, inner->size);
}

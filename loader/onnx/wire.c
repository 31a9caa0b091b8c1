/* Decoding a message safely and without copying its weights.
 *
 * protobuf-c copies every byte, recurses without limit, takes quadratic time over a repeated singular message and cuts
 * strings at a NUL. So a first pass walks the wire format by the schema's descriptors, refuses all that, and writes a
 * skeleton: the same message without unknown fields, and with a prt_span in place of each tensor's elements. */
#include "loader/onnx/wire.h"

#include <string.h>

enum {
    MAX_MESSAGE_DEPTH = 64, /* a nested graph takes three levels, and protobuf-c 1 KiB of stack for each */
    LENGTH_BYTES = 5,       /* lengths are padded to this, so that they can be filled in afterwards */
    TENSOR_FLOATS_FIELD = 4,
    TENSOR_RAW_FIELD = 9,
    TENSOR_DOUBLES_FIELD = 10
};

typedef struct cursor {
    const uint8_t *at, *end;
} cursor;

typedef struct wire_field {
    uint64_t number;
    unsigned wire_type;
    const uint8_t *start; /* the tag */
    cursor payload;
} wire_field;

typedef struct scan {
    const prt_allocator *allocator;
    cursor file;
    uint8_t *skeleton;
    size_t size, capacity;
    prt_error *error;
} scan;

typedef enum read_result { READ_OK, READ_SHORT, READ_MALFORMED } read_result;

static read_result read_varint(cursor *input, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (input->at == input->end)
            return READ_SHORT;
        const uint8_t byte = *input->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return READ_OK;
    }
    return READ_MALFORMED;
}

static read_result read_field(cursor *input, wire_field *field)
{
    uint64_t tag = 0;
    uint64_t length = 0;

    field->start = input->at;
    read_result result = read_varint(input, &tag);
    if (result != READ_OK)
        return result;
    field->number = tag >> 3;
    field->wire_type = tag & 7;
    if (field->number == 0 || tag > UINT32_MAX)
        return READ_MALFORMED;

    if (field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        uint64_t value = 0;
        result = read_varint(input, &value);
    } else if (field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
        result = read_varint(input, &length);
    } else if (field->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT || field->wire_type == PROTOBUF_C_WIRE_TYPE_64BIT) {
        length = field->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8;
    } else {
        return READ_MALFORMED;
    }
    if (result != READ_OK)
        return result;
    if (length > (uint64_t)(input->end - input->at))
        return READ_SHORT;
    field->payload = (cursor){input->at, input->at + length};
    input->at += length;
    return READ_OK;
}

static bool wire_type_fits(const ProtobufCFieldDescriptor *descriptor, unsigned wire_type)
{
    switch (descriptor->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default:
        if (wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            return descriptor->label == PROTOBUF_C_LABEL_REPEATED;
        if (descriptor->type == PROTOBUF_C_TYPE_FLOAT)
            return wire_type == PROTOBUF_C_WIRE_TYPE_32BIT;
        if (descriptor->type == PROTOBUF_C_TYPE_DOUBLE)
            return wire_type == PROTOBUF_C_WIRE_TYPE_64BIT;
        return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

static prt_status damaged(const scan *state, const wire_field *field, const char *problem)
{
    return prt_fail(state->error, PRT_INVALID_MODEL, "the file is damaged or not in ONNX format: %s at byte %zu",
                    problem, (size_t)(field->start - state->file.at));
}

static prt_status emit(scan *state, const void *bytes, size_t size)
{
    if (size > INT32_MAX - state->size)
        return prt_fail(state->error, PRT_LIMIT_EXCEEDED, "the file holds over 2 GiB besides its raw weights");
    if (!prt_reserve(state->allocator, &state->skeleton, &state->capacity, state->size + size, 1))
        return prt_out_of_memory(state->error);
    memcpy(state->skeleton + state->size, bytes, size);
    state->size += size;
    return PRT_OK;
}

static void write_padded_varint(uint8_t *target, size_t value, size_t width)
{
    for (size_t i = 0; i < width; i++, value >>= 7)
        target[i] = (value & 0x7f) | (i + 1 < width ? 0x80 : 0);
}

static prt_status emit_header(scan *state, uint64_t number, size_t length)
{
    enum { TAG_BYTES = 2 }; /* enough for the schema's field numbers */
    uint8_t header[TAG_BYTES + LENGTH_BYTES];

    PRT_ASSERT(number << 3 >> (7 * TAG_BYTES) == 0);
    write_padded_varint(header, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, TAG_BYTES);
    write_padded_varint(header + TAG_BYTES, length, LENGTH_BYTES);
    return emit(state, header, sizeof header);
}

static prt_status emit_span(scan *state, const wire_field *field, size_t float_size)
{
    const prt_span span = {field->payload.at, field->payload.end - field->payload.at, float_size};

    if (span.size == 0)
        return PRT_OK;
    PRT_TRY(emit_header(state, TENSOR_RAW_FIELD, sizeof span));
    return emit(state, &span, sizeof span);
}

/* A list of floats that is written in one piece has the layout of raw data. */
static bool is_whole_float_list(const wire_field *field, cursor rest)
{
    wire_field later = {0};

    if ((field->number != TENSOR_FLOATS_FIELD && field->number != TENSOR_DOUBLES_FIELD) ||
        field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return false;
    while (rest.at != rest.end)
        if (read_field(&rest, &later) != READ_OK || later.number == field->number)
            return false;
    return true;
}

static prt_status scan_message(scan *state, const ProtobufCMessageDescriptor *message, cursor input, size_t depth);

static prt_status scan_nested(scan *state, const ProtobufCMessageDescriptor *message, const wire_field *field,
                              size_t depth)
{
    if (depth == MAX_MESSAGE_DEPTH)
        return prt_fail(state->error, PRT_LIMIT_EXCEEDED, "graphs or types nest past the limit of %d messages",
                        MAX_MESSAGE_DEPTH);
    PRT_TRY(emit_header(state, field->number, 0));
    const size_t start = state->size;
    PRT_TRY(scan_message(state, message, field->payload, depth + 1));
    write_padded_varint(state->skeleton + start - LENGTH_BYTES, state->size - start, LENGTH_BYTES);
    return PRT_OK;
}

static prt_status scan_message(scan *state, const ProtobufCMessageDescriptor *message, cursor input, size_t depth)
{
    const bool is_tensor = message == &prt_onnx__tensor__descriptor;
    uint32_t seen = 0;

    while (input.at != input.end) {
        wire_field field = {0};
        const read_result result = read_field(&input, &field);

        if (result == READ_SHORT && depth == 0)
            return prt_fail(state->error, PRT_INVALID_MODEL,
                            "the file is truncated or not in ONNX format: it ends after %zu bytes, inside the field "
                            "that begins at byte %zu; copy or download it again",
                            (size_t)(input.end - state->file.at), (size_t)(field.start - state->file.at));
        if (result != READ_OK)
            return damaged(state, &field, "a malformed field");

        const ProtobufCFieldDescriptor *descriptor = protobuf_c_message_descriptor_get_field(message, field.number);
        if (!descriptor)
            continue;

        PRT_ASSERT(message->n_fields <= 32); /* `seen` has a bit for each */
        const uint32_t bit = 1U << (descriptor - message->fields);
        const bool is_first = !(seen & bit);
        seen |= bit;

        if (!wire_type_fits(descriptor, field.wire_type))
            return damaged(state, &field, "a field of the wrong type");
        if (descriptor->type == PROTOBUF_C_TYPE_STRING &&
            memchr(field.payload.at, 0, field.payload.end - field.payload.at))
            return damaged(state, &field, "a name with a NUL in it");

        if (descriptor->type == PROTOBUF_C_TYPE_MESSAGE) {
            if (!is_first && descriptor->label != PROTOBUF_C_LABEL_REPEATED)
                return damaged(state, &field, "a second copy of a field that may occur only once");
            PRT_TRY(scan_nested(state, descriptor->descriptor, &field, depth));
        } else if (is_tensor && field.number == TENSOR_RAW_FIELD) {
            PRT_TRY(emit_span(state, &field, 0));
        } else if (is_tensor && is_first && is_whole_float_list(&field, input)) {
            PRT_TRY(emit_span(state, &field, field.number == TENSOR_FLOATS_FIELD ? sizeof(float) : sizeof(double)));
        } else {
            PRT_TRY(emit(state, field.start, input.at - field.start));
        }
    }
    return PRT_OK;
}

typedef struct unpack_memory {
    prt_region *region;
    bool exhausted;
} unpack_memory;

static void *unpack_allocate(void *data, size_t size)
{
    unpack_memory *memory = data;
    void *allocation = prt_region_allocate(memory->region, size, 1);

    memory->exhausted |= !allocation;
    return allocation;
}

/* The region takes everything back at once. */
static void unpack_release(void *data, void *allocation)
{
    (void)data;
    (void)allocation;
}

prt_status prt_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size, prt_region *scratch,
                      void **message, prt_error *error)
{
    scan state = {.allocator = scratch->allocator, .error = error};
    prt_status status = PRT_OK;

    if (size > 0) {
        state.file = (cursor){bytes, (const uint8_t *)bytes + size};
        status = scan_message(&state, descriptor, state.file, 0);
    }
    if (status == PRT_OK) {
        unpack_memory memory = {.region = scratch};
        ProtobufCAllocator allocator = {unpack_allocate, unpack_release, &memory};

        *message = protobuf_c_message_unpack(descriptor, &allocator, state.size, state.skeleton);
        if (memory.exhausted)
            status = prt_out_of_memory(error);
        else if (!*message)
            status = prt_fail(error, PRT_INVALID_MODEL, "the file is damaged: a list of numbers is malformed");
    }
    prt_release(state.allocator, state.skeleton);
    return status;
}

prt_span prt_tensor_span(const PrtOnnx__Tensor *tensor)
{
    prt_span span = {0};

    PRT_ASSERT(!tensor->has_raw || tensor->raw.len == sizeof span);
    if (tensor->has_raw)
        memcpy(&span, tensor->raw.data, sizeof span);
    return span;
}

/* Following a FlatBuffer's offsets. Positions are summed in 64 bits, where 32-bit offsets cannot overflow. */
#include "loader/tflite/flatbuffer.h"

#include <string.h>

#include "runtime/base/assertion.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "FlatBuffers are little-endian, and are read in place");

/* A vtable has entries of 16 bits: its own size, the table's, and then one for each field. */
enum { VTABLE_ENTRY = 2, FIRST_FIELD_ENTRY = 2 };

static bool holds(prt_fb_file *file, uint64_t position, uint64_t size)
{
    const bool is_inside = position <= file->size && size <= file->size - position;

    file->is_damaged |= !is_inside;
    return is_inside;
}

uint64_t prt_fb_read(prt_fb_file *file, uint64_t position, size_t size)
{
    uint64_t value = 0;

    PRT_ASSERT(size <= sizeof value);
    if (holds(file, position, size))
        memcpy(&value, file->bytes + position, size);
    return value;
}

/* Where the offset at a position leads, or 0. */
static size_t follow(prt_fb_file *file, size_t position)
{
    const uint64_t target = position + prt_fb_read(file, position, PRT_FB_OFFSET);

    return holds(file, target, PRT_FB_OFFSET) ? (size_t)target : 0;
}

prt_fb_table prt_fb_root(prt_fb_file *file)
{
    return (prt_fb_table){file, follow(file, 0)};
}

/* 0 if the field is absent. */
static size_t find_field(prt_fb_table table, unsigned field)
{
    if (table.position == 0)
        return 0;

    const uint64_t vtable = (uint64_t)table.position - (int32_t)prt_fb_read(table.file, table.position, PRT_FB_OFFSET);
    const size_t entry = (size_t)VTABLE_ENTRY * (FIRST_FIELD_ENTRY + field);

    if (entry + VTABLE_ENTRY > prt_fb_read(table.file, vtable, VTABLE_ENTRY))
        return 0;

    const uint64_t offset = prt_fb_read(table.file, vtable + entry, VTABLE_ENTRY);
    return offset > 0 && holds(table.file, table.position + offset, 1) ? table.position + (size_t)offset : 0;
}

uint64_t prt_fb_unsigned(prt_fb_table table, unsigned field, size_t size, uint64_t default_value)
{
    const size_t position = find_field(table, field);

    return position ? prt_fb_read(table.file, position, size) : default_value;
}

uint8_t prt_fb_byte(prt_fb_table table, unsigned field)
{
    return (uint8_t)prt_fb_unsigned(table, field, 1, 0);
}

int32_t prt_fb_int(prt_fb_table table, unsigned field)
{
    return (int32_t)prt_fb_unsigned(table, field, sizeof(int32_t), 0);
}

float prt_fb_float(prt_fb_table table, unsigned field)
{
    const int32_t bits = prt_fb_int(table, field);
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

prt_fb_table prt_fb_child(prt_fb_table table, unsigned field)
{
    const size_t position = find_field(table, field);

    return (prt_fb_table){table.file, position ? follow(table.file, position) : 0};
}

prt_fb_vector prt_fb_list(prt_fb_table table, unsigned field, uint32_t item_size)
{
    const size_t position = prt_fb_child(table, field).position;
    const uint32_t count = position ? (uint32_t)prt_fb_read(table.file, position, sizeof count) : 0;

    if (position == 0 || !holds(table.file, position + sizeof count, (uint64_t)count * item_size))
        return (prt_fb_vector){0};
    return (prt_fb_vector){table.file->bytes + position + sizeof count, count, item_size};
}

prt_string prt_fb_string(prt_fb_table table, unsigned field)
{
    const prt_fb_vector bytes = prt_fb_list(table, field, 1);
    const char *text = bytes.items ? (const char *)bytes.items : "";

    return (prt_string){text, strnlen(text, bytes.count)};
}

int64_t prt_fb_int_at(prt_fb_vector vector, size_t index)
{
    int64_t value = 0;

    PRT_ASSERT(index < vector.count && vector.item_size <= sizeof value);
    memcpy(&value, vector.items + index * vector.item_size, vector.item_size);
    return vector.item_size == sizeof(int32_t) ? (int32_t)value : value;
}

float prt_fb_float_at(prt_fb_vector vector, size_t index)
{
    float value;

    PRT_ASSERT(index < vector.count && vector.item_size == sizeof value);
    memcpy(&value, vector.items + index * sizeof value, sizeof value);
    return value;
}

prt_fb_table prt_fb_table_at(prt_fb_file *file, prt_fb_vector vector, size_t index)
{
    PRT_ASSERT(index < vector.count && vector.item_size == PRT_FB_OFFSET);
    return (prt_fb_table){file, follow(file, (size_t)(vector.items - file->bytes) + index * PRT_FB_OFFSET)};
}

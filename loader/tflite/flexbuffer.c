/* A FlexBuffer is read from its end, which has the root value, its type and its width. A value is a number, or the
 * distance back to what it stands for. Its type byte holds the kind, and the width of the items found there. A list's
 * length lies before its items, and the items' type bytes follow them unless its kind gives their type. A map is a list
 * of values, before whose length lie the distance to its list of keys and the width of those. */
#include "loader/tflite/flexbuffer.h"

#include <string.h>

enum {
    INT = 1,
    UNSIGNED,
    FLOAT,
    STRING = 5,
    INDIRECT_INT,
    INDIRECT_FLOAT = 8,
    MAP,
    LIST,
    INT_LIST,
    FLOAT_LIST = 13,
    FIXED_LIST = 16, /* of 2 ints, unsigned ints and floats, and then the same for 3 and 4 */
    LAST_FIXED_LIST = 24,
    BOOL = 26,
    BOOL_LIST = 36,
    NUMBER_KINDS = 3
};

typedef struct flex_value {
    uint64_t position;
    size_t width; /* of what lies at the position */
    unsigned kind;
    size_t item_width;
} flex_value;

static flex_value value_at(prt_fb_file *file, uint64_t position, size_t width, uint64_t type_position)
{
    const unsigned type = (unsigned)prt_fb_read(file, type_position, 1);

    return (flex_value){position, width, type >> 2, (size_t)1 << (type & 3)};
}

static uint64_t target_of(prt_fb_file *file, uint64_t position, size_t width)
{
    return position - prt_fb_read(file, position, width);
}

static size_t read_width(prt_fb_file *file, uint64_t position, size_t size)
{
    const uint64_t width = prt_fb_read(file, position, size);
    const bool is_valid = width == 1 || width == 2 || width == 4 || width == 8;

    file->is_damaged |= !is_valid;
    return is_valid ? (size_t)width : 1;
}

/* No list is longer than the file. */
static size_t length_before(prt_fb_file *file, uint64_t items, size_t width)
{
    const uint64_t length = prt_fb_read(file, items - width, width);

    file->is_damaged |= items > file->size || length > (file->size - items) / width;
    return file->is_damaged ? 0 : (size_t)length;
}

/* Of kind 0 if there is none. */
static flex_value find_entry(prt_fb_file *file, const char *name)
{
    const size_t root_width = read_width(file, file->size - 1, 1);
    const flex_value root = value_at(file, (uint64_t)file->size - 2 - root_width, root_width, (uint64_t)file->size - 2);
    const size_t width = root.item_width, name_size = strlen(name) + 1;
    const uint64_t values = target_of(file, root.position, root_width);
    const uint64_t keys = target_of(file, values - 3 * width, width);
    const size_t key_width = read_width(file, values - 2 * width, width);
    const size_t count = root.kind == MAP ? length_before(file, values, width) : 0;

    for (size_t i = 0; i < count; i++) {
        const uint64_t key = target_of(file, keys + i * key_width, key_width);

        if (key < file->size && name_size <= file->size - key && memcmp(file->bytes + key, name, name_size) == 0)
            return value_at(file, values + i * width, width, values + count * width + i);
    }
    return (flex_value){0};
}

/* Stores the number in both forms, and returns whether the file has it as a float. */
static bool read_number(prt_fb_file *file, flex_value value, int64_t *integer, float *real)
{
    if (value.kind >= INDIRECT_INT && value.kind <= INDIRECT_FLOAT)
        value = (flex_value){.position = target_of(file, value.position, value.width),
                             .width = value.item_width,
                             .kind = value.kind - INDIRECT_INT + INT};

    const uint64_t bits = prt_fb_read(file, value.position, value.width);
    const size_t unused_bits = 64 - 8 * value.width;

    file->is_damaged |= value.kind != INT && value.kind != UNSIGNED && value.kind != FLOAT && value.kind != BOOL;
    *integer = value.kind == INT ? (int64_t)(bits << unused_bits) >> unused_bits : (int64_t)bits;
    *real = (float)*integer;
    if (value.kind == FLOAT)
        *real = (float)prt_load_double(&bits, value.width == sizeof(double) ? PRT_FLOAT64 : PRT_FLOAT32, 0);
    return value.kind == FLOAT;
}

/* A list's first item, or a lone number itself. The kind is 0 if each item has a type byte. */
static flex_value first_item(prt_fb_file *file, flex_value value, size_t *count)
{
    const bool is_fixed = value.kind >= FIXED_LIST && value.kind <= LAST_FIXED_LIST;

    *count = 1;
    if (!is_fixed && value.kind != BOOL_LIST && (value.kind < LIST || value.kind > FLOAT_LIST))
        return value;

    flex_value item = {.position = target_of(file, value.position, value.width), .width = value.item_width};
    if (is_fixed) {
        *count = 2 + (value.kind - FIXED_LIST) / NUMBER_KINDS;
        item.kind = INT + (value.kind - FIXED_LIST) % NUMBER_KINDS;
        return item;
    }
    *count = length_before(file, item.position, item.width);
    item.kind = value.kind == BOOL_LIST ? BOOL : value.kind - LIST;
    return item;
}

static bool read_numbers(prt_fb_file *file, flex_value value, prt_region *region, prt_attribute *attribute)
{
    const flex_value first = first_item(file, value, &attribute->count);
    const uint64_t types = first.position + attribute->count * first.width;
    const bool is_list = first.kind != value.kind;
    int64_t *integers = prt_region_allocate(region, attribute->count, sizeof *integers);
    float *reals = prt_region_allocate(region, attribute->count, sizeof *reals);
    bool has_floats = first.kind == FLOAT;

    if (!integers || !reals)
        return false;
    for (size_t i = 0; i < attribute->count; i++) {
        flex_value item = first;

        item.position += i * first.width;
        if (first.kind == 0)
            item = value_at(file, item.position, item.width, types + i);
        has_floats |= read_number(file, item, &integers[i], &reals[i]);
    }
    if (has_floats) {
        attribute->type = is_list ? PRT_ATTRIBUTE_FLOATS : PRT_ATTRIBUTE_FLOAT;
        attribute->floats = reals;
    } else {
        attribute->type = is_list ? PRT_ATTRIBUTE_INTS : PRT_ATTRIBUTE_INT;
        attribute->ints = integers;
    }
    return true;
}

static bool read_string(prt_fb_file *file, flex_value value, prt_region *region, prt_attribute *attribute)
{
    const uint64_t start = target_of(file, value.position, value.width);
    const uint64_t length = prt_fb_read(file, start - value.item_width, value.item_width);

    if (start > file->size || length > file->size - start)
        return true;

    const prt_string string = {prt_region_text(region, (const char *)file->bytes + start, length), length};
    attribute->type = PRT_ATTRIBUTE_STRING;
    attribute->count = 1;
    attribute->strings = prt_region_copy(region, &string, 1, sizeof string);
    return string.text && attribute->strings;
}

bool prt_flex_find(prt_fb_vector bytes, const char *name, prt_region *region, prt_attribute *attribute)
{
    prt_fb_file file = {bytes.items, bytes.count, false};
    const flex_value value = find_entry(&file, name);

    *attribute = (prt_attribute){.name = name};
    if (value.kind == 0 || file.is_damaged)
        return true;
    if (!(value.kind == STRING ? read_string : read_numbers)(&file, value, region, attribute))
        return false;
    if (file.is_damaged)
        *attribute = (prt_attribute){.name = name};
    return true;
}

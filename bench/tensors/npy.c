/* Parses a .npy file's header, and brings its elements into row-major, little-endian order. */
#include "bench/tensors/npy.h"

#include "bench/common/flags.h"

#include <string.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_OFFSET = MAGIC_SIZE + 2 };

typedef struct npy_header {
    prt_type type;
    prt_shape shape;
    bool is_big_endian, is_fortran;
    size_t data_offset;
} npy_header;

bool is_npy(file_contents file)
{
    return file.size >= MAGIC_SIZE && memcmp(file.bytes, magic, MAGIC_SIZE) == 0;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Where the value of a key of the header's dictionary begins, or NULL. */
static const char *find_value(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    if (!at)
        return NULL;
    at += strlen(key);
    if (*at != '\'' && *at != '"')
        return NULL;
    at = skip_space(at + 1);
    return *at == ':' ? skip_space(at + 1) : NULL;
}

static prt_status read_type(const char *text, npy_header *header, prt_error *error)
{
    static const struct {
        const char *code;
        prt_type type;
    } types[] = {{"f2", PRT_FLOAT16},   {"f4", PRT_FLOAT32},    {"f8", PRT_FLOAT64}, {"i1", PRT_INT8},
                 {"i2", PRT_INT16},     {"i4", PRT_INT32},      {"i8", PRT_INT64},   {"u1", PRT_UINT8},
                 {"u2", PRT_UINT16},    {"u4", PRT_UINT32},     {"u8", PRT_UINT64},  {"b1", PRT_BOOL},
                 {"c8", PRT_COMPLEX64}, {"c16", PRT_COMPLEX128}};

    if (*text != '\'' && *text != '"')
        return prt_fail(error, PRT_UNSUPPORTED, "it holds a structured array; save a plain array of numbers");
    text++;
    header->is_big_endian = *text == '>';
    if (*text && strchr("<>|=", *text))
        text++;
    const size_t length = strcspn(text, "'\"");
    for (size_t i = 0; i < PRT_COUNT(types); i++)
        if (strlen(types[i].code) == length && memcmp(text, types[i].code, length) == 0) {
            header->type = types[i].type;
            return PRT_OK;
        }
    if (*text == 'O')
        return prt_fail(error, PRT_UNSUPPORTED, "it holds pickled Python objects; save a plain array of numbers");
    return prt_fail(error, PRT_UNSUPPORTED, "its element type \"%.*s\" is not supported; use a .pb file",
                    (int)PRT_MIN(length, 20U), text);
}

/* A Python tuple. Python 2 wrote "3L". */
static bool read_shape(const char *text, prt_shape *shape)
{
    if (*text != '(')
        return false;
    for (text = skip_space(text + 1); *text != ')'; text = skip_space(text + (*text == ','))) {
        uint64_t length = 0;
        text = parse_digits(text, &length);
        if (!text || length > INT64_MAX || shape->rank == PRT_MAX_RANK)
            return false;
        shape->dims[shape->rank++] = (int64_t)length;
        text = skip_space(text + (*text == 'L'));
        if (*text != ',' && *text != ')')
            return false;
    }
    return true;
}

static prt_status read_header(file_contents file, prt_region *region, npy_header *header, prt_error *error)
{
    if (!is_npy(file))
        return prt_fail(error, PRT_INVALID_INPUT, "this is not a NumPy file; write it with numpy.save");
    if (file.size < LENGTH_OFFSET + 4)
        return prt_fail(error, PRT_INVALID_INPUT, "the file is truncated within its header");
    const int version = (unsigned char)file.bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return prt_fail(error, PRT_UNSUPPORTED, "version %d of the .npy format is unknown", version);

    const size_t start = LENGTH_OFFSET + (version == 1 ? 2 : 4);
    uint32_t length = 0;
    memcpy(&length, file.bytes + LENGTH_OFFSET, start - LENGTH_OFFSET);
    if (length > file.size - start)
        return prt_fail(error, PRT_INVALID_INPUT, "the file is truncated within its header");
    header->data_offset = start + length;

    const char *text = format_text(region, "%.*s", (int)PRT_MIN(length, 65536U), file.bytes + start);
    const char *type = find_value(text, "descr"), *order = find_value(text, "fortran_order");
    const char *shape = find_value(text, "shape");
    if (!type || !order || !shape || (strncmp(order, "True", 4) != 0 && strncmp(order, "False", 5) != 0))
        return prt_fail(error, PRT_INVALID_INPUT, "its header is damaged: it needs descr, fortran_order and shape");
    header->is_fortran = *order == 'T';
    if (!read_shape(shape, &header->shape))
        return prt_fail(error, PRT_INVALID_INPUT, "its shape is damaged or has more than %d axes", PRT_MAX_RANK);
    return read_type(type, header, error);
}

static void swap_bytes(prt_tensor *tensor)
{
    const bool is_complex = tensor->type == PRT_COMPLEX64 || tensor->type == PRT_COMPLEX128;
    const size_t width = prt_type_size(tensor->type) / (is_complex ? 2 : 1), size = prt_tensor_bytes(tensor);

    for (char *number = tensor->data; number < (char *)tensor->data + size; number += width)
        for (size_t i = 0; i < width / 2; i++) {
            const char byte = number[i];
            number[i] = number[width - 1 - i];
            number[width - 1 - i] = byte;
        }
}

prt_status decode_npy(file_contents file, prt_region *region, prt_tensor *tensor, prt_error *error)
{
    npy_header header = {0};
    size_t size = 0;

    PRT_TRY(read_header(file, region, &header, error));
    PRT_TRY(prt_shape_bytes(&header.shape, header.type, &size, error));
    const size_t present = file.size - header.data_offset;
    if (present != size)
        return prt_fail(error, PRT_INVALID_INPUT, "%s: %s %s needs %zu bytes of data, but it has %zu",
                        present < size ? "the file is truncated" : "the file holds more than one array",
                        prt_type_name(header.type), prt_shape_text(&header.shape).text, size, present);

    *tensor = prt_tensor_wrap(header.type, &header.shape,
                              memcpy(must_allocate(region, size, 1), file.bytes + header.data_offset, size));
    if (header.is_big_endian)
        swap_bytes(tensor);
    for (size_t i = 0; header.type == PRT_BOOL && i < size; i++)
        ((uint8_t *)tensor->data)[i] = ((uint8_t *)tensor->data)[i] != 0;
    if (header.is_fortran) {
        uint8_t reversed[PRT_MAX_RANK];
        for (size_t axis = 0; axis < header.shape.rank; axis++)
            reversed[axis] = (uint8_t)(header.shape.rank - 1 - axis);
        prt_tensor_lay_out(tensor, reversed);
        *tensor = *clone_tensor(region, tensor);
    }
    return PRT_OK;
}

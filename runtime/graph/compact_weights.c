/* Finding and reading the compact form of weights. */
#include "runtime/graph/compact_weights.h"

#include "runtime/base/os.h"

prt_stored_matrix prt_stored_elements(const prt_tensor *constant)
{
    if (constant->lazy) {
        const prt_compact_weights *compact = constant->lazy->compact;

        return compact && compact->is_flat ? compact->values : (prt_stored_matrix){0};
    }

    prt_stored_matrix matrix = {.data = constant->data, .bytes = prt_tensor_bytes(constant), .type = constant->type};

    /* In a tensor, these take a byte each. */
    if (prt_type_in(constant->type, PRT_SMALL_INTEGER_TYPES))
        matrix.type = constant->type == PRT_INT4 || constant->type == PRT_INT2 ? PRT_INT8 : PRT_UINT8;
    return matrix;
}

int prt_stored_integer(const prt_stored_matrix *matrix, size_t index)
{
    const uint8_t *bytes = matrix->data;

    switch (matrix->type) {
    case PRT_UINT8:
        return bytes[index];
    case PRT_INT8:
        return (bytes[index] ^ 128) - 128;
    case PRT_UINT4:
        return bytes[index / 2] >> index % 2 * 4 & 15;
    case PRT_INT4:
        return ((bytes[index / 2] >> index % 2 * 4 & 15) ^ 8) - 8;
    case PRT_UINT2:
        return bytes[index / 4] >> index % 4 * 2 & 3;
    default:
        PRT_ASSERT(matrix->type == PRT_INT2);
        return ((bytes[index / 4] >> index % 4 * 2 & 3) ^ 2) - 2;
    }
}

float prt_stored_float(const prt_stored_matrix *matrix, size_t index)
{
    if (!prt_type_is_float(matrix->type))
        return (float)prt_stored_integer(matrix, index);
    return (float)prt_load_double(matrix->data, matrix->type, index);
}

void prt_release_stored(const prt_stored_matrix *matrix, size_t first, size_t end)
{
    if (!matrix->is_mapped)
        return;

    const size_t bits = prt_type_bits(matrix->type), first_byte = first * bits / 8;
    const size_t end_byte = PRT_MIN(PRT_MIN(end, 8 * matrix->bytes / bits) * bits / 8, matrix->bytes);

    if (first_byte < end_byte)
        prt_os_release_pages((const char *)matrix->data + first_byte, end_byte - first_byte);
}

bool prt_find_compact_matrix(const prt_tensor *constant, size_t rows, size_t columns, prt_compact_weights *matrix)
{
    const prt_compact_weights *compact = constant->lazy ? constant->lazy->compact : NULL;

    if (!compact || compact->format == PRT_WEIGHTS_FLOAT32 || prt_tensor_count(constant) != rows * columns)
        return false;
    *matrix = *compact;
    if (!compact->is_flat)
        return compact->dims[0] == rows;
    matrix->is_flat = false;
    matrix->dims[0] = rows;
    matrix->dims[1] = matrix->values.strides[0] = columns;
    matrix->values.strides[1] = 1;
    return true;
}

static void swap_pair(size_t *pair)
{
    const size_t first = pair[0];

    pair[0] = pair[1];
    pair[1] = first;
}

void prt_transpose_compact_matrix(prt_compact_weights *matrix)
{
    PRT_ASSERT(!matrix->is_flat);
    swap_pair(matrix->dims);
    swap_pair(matrix->block_sizes);
    swap_pair(matrix->values.strides);
    swap_pair(matrix->scales.strides);
    swap_pair(matrix->zero_points.strides);
}

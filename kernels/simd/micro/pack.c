/* Packing panels of B, and interleaving the channels of an image. */
#include "kernels/simd/pack.h"
#include "kernels/simd/micro/vector_zip.h"

/* Hands out the panel's rows in the order in which the source has them. */
typedef struct row_order {
    float *first_tap;
    size_t tap, taps, tap_floats, nr;
} row_order;

INLINE float *next_row(row_order *order)
{
    float *row = order->first_tap + order->tap * order->tap_floats;

    if (++order->tap == order->taps) {
        order->tap = 0;
        order->first_tap += order->nr;
    }
    return row;
}

/* Packs up to LANES contiguous columns by transposing squares, and returns how many rows the whole squares covered. */
static size_t pack_transposing(prt_matrix source, size_t k, size_t n, row_order *order)
{
    size_t index = 0;

    for (; index + LANES <= k; index += LANES) {
        vector square[LANES];

        UNROLL
        for (size_t column = 0; column < LANES; column++)
            square[column] = column < n ? vector_load(prt_matrix_at(source, index, column).data) : vector_zero();
        vector_transpose(square);
        UNROLL
        for (size_t row = 0; row < LANES; row++)
            vector_store(next_row(order), square[row]);
    }
    return index;
}

static void f32_pack_b(prt_matrix source, size_t k, size_t n, size_t taps, size_t nr, float *panel)
{
    const row_order whole = {.first_tap = panel, .taps = taps, .tap_floats = k / taps * nr, .nr = nr};

    if (source.column_stride == 1) {
        row_order order = whole;

        for (size_t index = 0; index < k; index++) {
            float *row = next_row(&order);

            for (size_t column = 0; column < nr; column += LANES) {
                const float *from = prt_matrix_at(source, index, column).data;

                vector_store(row + column,
                             column + LANES <= n ? vector_load(from) : vector_load_part(from, n - column));
            }
        }
        return;
    }
    for (size_t column = 0; column < nr; column += LANES) {
        const prt_matrix strip = prt_matrix_at(source, 0, column);
        const size_t count = PRT_MIN(n - column, LANES);
        row_order order = whole;

        order.first_tap += column;

        const size_t packed = source.row_stride == 1 ? pack_transposing(strip, k, count, &order) : 0;

        for (size_t index = packed; index < k; index++) {
            float *row = next_row(&order);

            vector_store(row, vector_zero());
            for (size_t lane = 0; lane < count; lane++)
                memcpy(row + lane, prt_matrix_at(strip, index, lane).data, sizeof(float));
        }
    }
}

static void f32_interleave(prt_matrix source, size_t rows, size_t columns, float *target)
{
    size_t row = 0;

    if (source.column_stride == 1 && source.row_stride == (ptrdiff_t)columns) {
        memcpy(target, source.data, rows * columns * sizeof *target);
        return;
    }
    for (; columns == 3 && source.row_stride == 1 && row + LANES <= rows; row += LANES) {
        const vector red = vector_load(source.data + row),
                     green = vector_load(source.data + row + source.column_stride);
        const vector blue = vector_load(source.data + row + 2 * source.column_stride);

        vector_store(target + 3 * row, MIX_THREE(red, green, blue, ZIPPED, 0));
        vector_store(target + 3 * row + LANES, MIX_THREE(red, green, blue, ZIPPED, 1));
        vector_store(target + 3 * row + 2 * LANES, MIX_THREE(red, green, blue, ZIPPED, 2));
    }
    for (size_t column = 0; column < columns; column++)
        for (size_t index = row; index < rows; index++)
            target[index * columns + column] = *prt_matrix_at(source, index, column).data;
}

const prt_pack_kernels PRT_SIMD_TABLE(prt_pack_kernels_for) = {.pack_b = f32_pack_b, .interleave = f32_interleave};

/* Transposing 32-bit elements: squares of vectors in registers, and shuffles for two or three rows or columns. */
#include "kernels/simd/transpose.h"
#include "kernels/simd/micro/vector_zip.h"

INLINE void transpose_square(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t source_column = plane->source_column, target_row = plane->target_row;
    vector square[LANES];

    UNROLL
    for (ptrdiff_t i = 0; i < LANES; i++)
        square[i] = vector_load(source + i * source_column);
    vector_transpose(square);
    UNROLL
    for (ptrdiff_t i = 0; i < LANES; i++)
        vector_store(target + i * target_row, square[i]);
}

/* Less than a square. The first `spilling` rows may write a whole vector, since later rows will cover the excess. */
INLINE void transpose_corner(const prt_plane *plane, const char *source, char *target, size_t spilling)
{
    const size_t rows = PRT_MIN(plane->rows, LANES), columns = PRT_MIN(plane->columns, LANES);
    const ptrdiff_t source_column = plane->source_column, target_row = plane->target_row;
    vector square[LANES], results[LANES];

    UNROLL
    for (size_t i = 0; i < LANES; i++)
        square[i] = i < columns ? vector_load(source + (ptrdiff_t)i * source_column) : vector_zero();
    vector_transpose(square);
    UNROLL
    for (size_t i = 0; i < LANES; i++)
        results[i] = square[i];
    for (size_t i = 0; i < rows; i++) {
        if (!HAS_MASKS && (columns == LANES || i < spilling))
            vector_store(target + (ptrdiff_t)i * target_row, results[i]);
        else
            vector_store_part(target + (ptrdiff_t)i * target_row, results[i], columns);
    }
}

#define ZIPPED(lane, half) ((lane) / 2 + (half) * (LANES / 2) + (lane) % 2 * LANES)
#define UNZIPPED(lane, odd) (2 * (lane) + (odd))

/* Two runs of `count` items into a dense target, as in a channel shuffle. */
INLINE void zip_runs(const char *source, const char *second, size_t count, char *target)
{
    for (size_t next = 0, last = count - LANES; next < last + LANES; next += LANES) {
        const size_t offset = PRT_MIN(next, last) * sizeof(float);
        const vector a = vector_load(source + offset), b = vector_load(second + offset);

        vector_store(target + 2 * offset, VECTOR_SHUFFLE(a, b, ZIPPED, 0));
        vector_store(target + 2 * offset + sizeof a, VECTOR_SHUFFLE(a, b, ZIPPED, 1));
    }
}

static void x32_zip_x2(prt_matrix even, prt_matrix odd, prt_out_matrix target)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)target.rows; row++)
        zip_runs((const char *)(even.data + row * even.row_stride), (const char *)(odd.data + row * odd.row_stride),
                 target.columns / 2, (char *)(target.data + row * target.row_stride));
}

static void x32_unzip_x2(const prt_plane *plane, const char *source, char *target)
{
    char *second = target + plane->target_row;

    for (size_t next = 0, last = plane->columns - LANES; next < last + LANES; next += LANES) {
        const size_t offset = PRT_MIN(next, last) * sizeof(float);
        const vector a = vector_load(source + 2 * offset), b = vector_load(source + 2 * offset + sizeof a);

        vector_store(target + offset, VECTOR_SHUFFLE(a, b, UNZIPPED, 0));
        vector_store(second + offset, VECTOR_SHUFFLE(a, b, UNZIPPED, 1));
    }
}

/* Three source columns into a dense target. */
static void x32_zip_x3(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t stride = plane->source_column;

    for (size_t next = 0, last = plane->rows - LANES; next < last + LANES; next += LANES) {
        const char *from = source + PRT_MIN(next, last) * sizeof(float);
        char *to = target + 3 * (from - source);
        const vector a = vector_load(from), b = vector_load(from + stride), c = vector_load(from + 2 * stride);

        vector_store(to, MIX_THREE(a, b, c, ZIPPED, 0));
        vector_store(to + sizeof a, MIX_THREE(a, b, c, ZIPPED, 1));
        vector_store(to + 2 * sizeof a, MIX_THREE(a, b, c, ZIPPED, 2));
    }
}

static void x32_unzip_x3(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t stride = plane->target_row;

    for (size_t next = 0, last = plane->columns - LANES; next < last + LANES; next += LANES) {
        char *to = target + PRT_MIN(next, last) * sizeof(float);
        const char *from = source + 3 * (to - target);
        const vector a = vector_load(from), b = vector_load(from + sizeof a), c = vector_load(from + 2 * sizeof a);

        vector_store(to, MIX_THREE(a, b, c, UNZIPPED, 0));
        vector_store(to + stride, MIX_THREE(a, b, c, UNZIPPED, 1));
        vector_store(to + 2 * stride, MIX_THREE(a, b, c, UNZIPPED, 2));
    }
}

/* Squares at a ragged edge move back to overlap their neighbours. A band of columns is finished before the next is
 * begun, so that the source lines that it half uses are still in the cache. */
static void transpose_bands(const prt_plane *plane, const char *source, char *target)
{
    enum { BAND = 64 };
    const size_t last_row = plane->rows - PRT_MIN(plane->rows, LANES);
    const size_t last_column = plane->columns - PRT_MIN(plane->columns, LANES);
    const bool is_dense = plane->target_row == (ptrdiff_t)(plane->columns * sizeof(float));
    const size_t spilling = is_dense ? plane->rows - PRT_MIN(plane->rows, LANES - 1) : 0;

    for (size_t band = 0; band < plane->columns; band += BAND) {
        for (size_t next_row = 0; next_row < plane->rows; next_row += LANES) {
            for (size_t next = band; next < PRT_MIN(band + BAND, plane->columns); next += LANES) {
                const size_t row = PRT_MIN(next_row, last_row), column = PRT_MIN(next, last_column);
                const char *from = source + row * sizeof(float) + (ptrdiff_t)column * plane->source_column;
                char *to = target + (ptrdiff_t)row * plane->target_row + column * sizeof(float);

                if (plane->rows >= LANES && plane->columns >= LANES)
                    transpose_square(plane, from, to);
                else
                    transpose_corner(plane, from, to, spilling - PRT_MIN(spilling, row));
            }
        }
    }
}

static void x32_transpose(const prt_plane *plane, const char *source, char *target)
{
    if (plane->columns == 2 && plane->target_row == 2 * sizeof(float) && plane->rows >= LANES)
        zip_runs(source, source + plane->source_column, plane->rows, target);
    else if (plane->rows == 2 && plane->source_column == 2 * sizeof(float) && plane->columns >= LANES)
        x32_unzip_x2(plane, source, target);
    else if (plane->columns == 3 && plane->target_row == 3 * sizeof(float) && plane->rows >= LANES)
        x32_zip_x3(plane, source, target);
    else if (plane->rows == 3 && plane->source_column == 3 * sizeof(float) && plane->columns >= LANES)
        x32_unzip_x3(plane, source, target);
    else
        transpose_bands(plane, source, target);
}

const prt_transpose_kernels PRT_SIMD_TABLE(prt_transpose_kernels_for) = {.transpose = x32_transpose, .zip = x32_zip_x2};

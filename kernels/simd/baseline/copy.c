/* Strided copies, gathers and scatters. Each loop is compiled for several item sizes, so that short items move
 * inline. */
#include "kernels/simd/baseline/copy.h"

#include <stdbool.h>
#include <string.h>

#include "runtime/base/memory.h"

#define INLINE static inline __attribute__((always_inline))

/* From this many bytes on, the C library's copy beats an inline one. */
enum { LONG_ITEM = 256 };

/* Copies `unit` bytes at a time; the last move overlaps the one before it. A unit of 0 leaves it to the C library. */
INLINE void move_item(const char *source, char *target, size_t size, size_t unit)
{
    if (unit == 0) {
        memcpy(target, source, size);
        return;
    }
    for (size_t done = 0; done + unit < size; done += unit) {
        memcpy(target + done, source + done, unit);
        __asm__(""); /* or the compiler turns the loop back into a call */
    }
    memcpy(target + size - unit, source + size - unit, unit);
}

/* Calls loop(arguments, size, unit) with a constant unit, and for the commonest sizes with a constant size. */
#define FOR_ITEM_SIZE(size, loop, ...)   \
    do {                                 \
        if ((size) == 4)                 \
            loop(__VA_ARGS__, 4, 4);     \
        else if ((size) == 8)            \
            loop(__VA_ARGS__, 8, 8);     \
        else if ((size) == 1)            \
            loop(__VA_ARGS__, 1, 1);     \
        else if ((size) == 2)            \
            loop(__VA_ARGS__, 2, 2);     \
        else if ((size) < 8)             \
            loop(__VA_ARGS__, size, 2);  \
        else if ((size) < 32)            \
            loop(__VA_ARGS__, size, 8);  \
        else if ((size) < LONG_ITEM)     \
            loop(__VA_ARGS__, size, 32); \
        else                             \
            loop(__VA_ARGS__, size, 0);  \
    } while (0)

/* An item of a constant size is a single move, which a loop's own work would outweigh. */
INLINE bool moves_by_fours(size_t size)
{
    return __builtin_constant_p(size);
}

INLINE void move_rows(prt_plane plane, const char *source, char *target, size_t size, size_t unit)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane.rows; row++) {
        const char *from = source + row * plane.source_row;
        char *to = target + row * plane.target_row;
        ptrdiff_t column = 0;

        for (; moves_by_fours(size) && column + 4 <= (ptrdiff_t)plane.columns; column += 4)
#pragma GCC unroll 4
            for (ptrdiff_t i = column; i < column + 4; i++)
                move_item(from + i * plane.source_column, to + i * plane.target_column, size, unit);
        for (; column < (ptrdiff_t)plane.columns; column++)
            move_item(from + column * plane.source_column, to + column * plane.target_column, size, unit);
    }
}

/* Rows of a few small items would be all loop overhead, so a band of them is moved a column at a time. */
static void move_by_columns(const prt_plane *plane, const char *source, char *target)
{
    enum { BAND_ROWS = 256 };
    prt_plane flipped = {.rows = plane->columns,
                         .size = plane->size,
                         .source_row = plane->source_column,
                         .source_column = plane->source_row,
                         .target_row = plane->target_column,
                         .target_column = plane->target_row};

    for (size_t row = 0; row < plane->rows; row += BAND_ROWS) {
        flipped.columns = PRT_MIN(plane->rows - row, BAND_ROWS);
        prt_move_plane(&flipped, source + (ptrdiff_t)row * plane->source_row,
                       target + (ptrdiff_t)row * plane->target_row);
    }
}

static bool has_tiny_rows(const prt_plane *plane)
{
    return plane->columns <= 4 && plane->rows > 8 && plane->size <= 8;
}

/* Whether each row of the target is one item, repeated often enough for prt_repeat_item to pay. It spreads an element
 * over a word, and copies other items with calls. */
static bool repeats_items(const prt_plane *plane)
{
    const size_t min_columns = plane->size <= 8 && (plane->size & (plane->size - 1)) == 0 ? 16 : 64;

    return plane->source_column == 0 && plane->target_column == (ptrdiff_t)plane->size && plane->columns >= min_columns;
}

/* Whether the target is dense, and all its rows are the same. */
static bool repeats_rows(const prt_plane *plane)
{
    return plane->source_row == 0 && plane->rows > 2 && plane->target_column == (ptrdiff_t)plane->size &&
           plane->target_row == (ptrdiff_t)(plane->columns * plane->size);
}

void prt_move_plane(const prt_plane *plane, const char *source, char *target)
{
    if (repeats_rows(plane)) {
        prt_plane row = *plane;

        row.rows = 1;
        prt_move_plane(&row, source, target);
        prt_repeat_item(target, plane->rows - 1, (size_t)plane->target_row, target + plane->target_row);
        return;
    }
    if (has_tiny_rows(plane)) {
        move_by_columns(plane, source, target);
        return;
    }
    if (!repeats_items(plane)) {
        FOR_ITEM_SIZE(plane->size, move_rows, *plane, source, target);
        return;
    }
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane->rows; row++)
        prt_repeat_item(source + row * plane->source_row, plane->columns, plane->size,
                        target + row * plane->target_row);
}

enum { SIDE = 16 };
typedef uint8_t sixteen_bytes __attribute__((vector_size(SIDE)));

/* Byte `i` of two vectors' items of `size` bytes taken in turn, from byte `half` of each on. */
#define ZIPPED_BYTE(i, half, size) ((half) + (i) / (2 * (size)) * (size) + (i) % (size) + (i) / (size) % 2 * SIDE)
#define ZIPPED_FOUR(i, ...)                                                                            \
    ZIPPED_BYTE(i, __VA_ARGS__), ZIPPED_BYTE((i) + 1, __VA_ARGS__), ZIPPED_BYTE((i) + 2, __VA_ARGS__), \
        ZIPPED_BYTE((i) + 3, __VA_ARGS__)
#define ZIPPED(...) \
    ZIPPED_FOUR(0, __VA_ARGS__), ZIPPED_FOUR(4, __VA_ARGS__), ZIPPED_FOUR(8, __VA_ARGS__), ZIPPED_FOUR(12, __VA_ARGS__)
#if defined(__clang__)
#define ZIP(a, b, half, size) __builtin_shufflevector(a, b, ZIPPED(half, size))
#else
#define ZIP(a, b, half, size) __builtin_shuffle(a, b, (sixteen_bytes){ZIPPED(half, size)})
#endif

INLINE sixteen_bytes zip_halves(sixteen_bytes a, sixteen_bytes b, bool upper, int size)
{
    if (size == 1)
        return upper ? ZIP(a, b, SIDE / 2, 1) : ZIP(a, b, 0, 1);
    if (size == 2)
        return upper ? ZIP(a, b, SIDE / 2, 2) : ZIP(a, b, 0, 2);
    return upper ? ZIP(a, b, SIDE / 2, 4) : ZIP(a, b, 0, 4);
}

/* A perfect shuffle of a square's items rotates each item's index by one bit. So as many of them as a side has bits
 * exchange the row, which is the index's upper half, with the column. Where the plane is narrower than the square, the
 * missing columns are arbitrary and the missing rows are not stored, but each load and store is a whole vector. */
INLINE void transpose_square(prt_plane plane, const char *source, char *target, int size)
{
    const int side = SIDE / size, rounds = __builtin_ctz(side);
    sixteen_bytes square[2][SIDE];

#pragma GCC unroll 16
    for (int i = 0; i < side; i++) {
        memcpy(&square[0][i], source, SIDE);
        source += (size_t)i + 1 < plane.columns ? plane.source_column : 0;
    }
#pragma GCC unroll 4
    for (int round = 0; round < rounds; round++)
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            square[1 - round % 2][i] =
                zip_halves(square[round % 2][i / 2], square[round % 2][i / 2 + side / 2], i % 2, size);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++, target += plane.target_row)
        if ((size_t)i < plane.rows)
            memcpy(target, &square[rounds % 2][i], SIDE);
}

/* Squares at a ragged edge move back to overlap their neighbours. */
INLINE void transpose_squares(prt_plane plane, const char *source, char *target, int size)
{
    const size_t side = SIDE / (size_t)size;
    const size_t last_row = plane.rows - PRT_MIN(plane.rows, side);
    const size_t last_column = plane.columns - PRT_MIN(plane.columns, side);

    for (size_t next_row = 0; next_row < plane.rows; next_row += side) {
        for (size_t next = 0; next < plane.columns; next += side) {
            const ptrdiff_t row = (ptrdiff_t)PRT_MIN(next_row, last_row),
                            column = (ptrdiff_t)PRT_MIN(next, last_column);

            transpose_square(plane, source + row * size + column * plane.source_column,
                             target + row * plane.target_row + column * size, size);
        }
    }
}

/* Makes a dense target of four columns, which take two perfect shuffles and waste no part of a vector. */
INLINE void interleave_four(prt_plane plane, const char *source, char *target, int size)
{
    const size_t bytes = plane.rows * (size_t)size;

    for (size_t next = 0; next < bytes; next += SIDE) {
        const size_t start = PRT_MIN(next, bytes - SIDE);
        sixteen_bytes lines[4], pairs[4];

#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            memcpy(&lines[i], source + start + i * plane.source_column, SIDE);
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            pairs[i] = zip_halves(lines[i / 2], lines[i / 2 + 2], i % 2, size);
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            const sixteen_bytes rows = zip_halves(pairs[i / 2], pairs[i / 2 + 2], i % 2, size);

            memcpy(target + 4 * start + i * SIDE, &rows, SIDE);
        }
    }
}

/* Whether `length` items fill a vector, or else enough of it, and the next ones follow them after `stride` bytes. */
static bool suits_squares(size_t length, size_t size, ptrdiff_t stride)
{
    enum { MIN_USED_BYTES = 6 };

    return length * size >= SIDE || (length * size >= MIN_USED_BYTES && stride == (ptrdiff_t)(length * size));
}

/* The vectors of a narrow plane run over into the next lines, so its last few are moved item by item. */
static void transpose_band(const prt_plane *plane, const char *source, char *target)
{
    enum { OVERRUN_LINES = 2 };
    const size_t size = plane->size;
    const bool has_few_rows = plane->rows * size < SIDE, has_few_columns = plane->columns * size < SIDE;
    prt_plane body = *plane, rest = *plane;

    if (size <= 2 && plane->columns == 4 && plane->target_row == (ptrdiff_t)(4 * size) && !has_few_rows) {
        if (size == 1)
            interleave_four(body, source, target, 1);
        else
            interleave_four(body, source, target, 2);
        return;
    }
    if (size == 3 || size > 4 || !suits_squares(plane->rows, size, plane->source_column) ||
        !suits_squares(plane->columns, size, plane->target_row) ||
        ((has_few_rows || has_few_columns) && PRT_MAX(plane->rows, plane->columns) < SIDE + OVERRUN_LINES)) {
        prt_move_plane(plane, source, target);
        return;
    }
    body.rows -= has_few_columns ? OVERRUN_LINES : 0;
    body.columns -= has_few_rows ? OVERRUN_LINES : 0;
    if (size == 1)
        transpose_squares(body, source, target, 1);
    else if (size == 2)
        transpose_squares(body, source, target, 2);
    else
        transpose_squares(body, source, target, 4);
    if (has_few_columns) {
        rest.rows = OVERRUN_LINES;
        prt_move_plane(&rest, source + body.rows * size, target + (ptrdiff_t)body.rows * plane->target_row);
    } else if (has_few_rows) {
        rest.columns = OVERRUN_LINES;
        prt_move_plane(&rest, source + (ptrdiff_t)body.columns * plane->source_column, target + body.columns * size);
    }
}

/* A band of columns is finished before the next is begun, so that the source lines that it half uses stay cached.
 * Many short columns share a line, so their band is wider. */
void prt_transpose_plane(const prt_plane *plane, const char *source, char *target)
{
    const size_t width = (size_t)plane->source_column <= 2 * SIDE ? 512 : 64;
    prt_plane band = *plane;

    for (size_t column = 0; column < plane->columns; column += band.columns) {
        band.columns = plane->columns - column < width + SIDE ? plane->columns - column : width;
        transpose_band(&band, source + (ptrdiff_t)column * plane->source_column, target + column * plane->size);
    }
}

INLINE void gather(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, char *target,
                   size_t size, size_t unit)
{
    size_t i = 0;

    for (; moves_by_fours(size) && i + 4 <= count; i += 4)
#pragma GCC unroll 4
        for (size_t j = i; j < i + 4; j++)
            move_item(source + positions[j] * stride, target + j * size, size, unit);
    for (; i < count; i++)
        move_item(source + positions[i] * stride, target + i * size, size, unit);
}

void prt_gather_items(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, size_t size,
                      char *target)
{
    FOR_ITEM_SIZE(size, gather, source, stride, positions, count, target);
}

INLINE void scatter(const char *source, const int32_t *positions, size_t count, char *target, size_t size, size_t unit)
{
    for (size_t i = 0; i < count; i++)
        move_item(source + i * size, target + (size_t)positions[i] * size, size, unit);
}

void prt_scatter_items(const char *source, const int32_t *positions, size_t count, size_t size, char *target)
{
    FOR_ITEM_SIZE(size, scatter, source, positions, count, target);
}

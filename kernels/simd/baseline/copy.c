/* Strided copies, gathers and scatters. Each loop is compiled for several item sizes, so that short items move
 * inline. */
#include "kernels/simd/baseline/copy.h"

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
        else if ((size) < 8)             \
            loop(__VA_ARGS__, size, 2);  \
        else if ((size) < 32)            \
            loop(__VA_ARGS__, size, 8);  \
        else if ((size) < LONG_ITEM)     \
            loop(__VA_ARGS__, size, 32); \
        else                             \
            loop(__VA_ARGS__, size, 0);  \
    } while (0)

INLINE void move_rows(prt_plane plane, const char *source, char *target, size_t size, size_t unit)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane.rows; row++)
#pragma GCC unroll 2
        for (ptrdiff_t column = 0; column < (ptrdiff_t)plane.columns; column++)
            move_item(source + row * plane.source_row + column * plane.source_column,
                      target + row * plane.target_row + column * plane.target_column, size, unit);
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

/* Whether each row of the target is one item, repeated often enough for prt_repeat_item to pay. */
static bool repeats_items(const prt_plane *plane)
{
    return plane->source_column == 0 && plane->target_column == (ptrdiff_t)plane->size && plane->columns >= 32;
}

void prt_move_plane(const prt_plane *plane, const char *source, char *target)
{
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

#define INTERLEAVED(half)                                                                                       \
    (half), (half) + 16, (half) + 1, (half) + 17, (half) + 2, (half) + 18, (half) + 3, (half) + 19, (half) + 4, \
        (half) + 20, (half) + 5, (half) + 21, (half) + 6, (half) + 22, (half) + 7, (half) + 23
#if defined(__clang__)
#define INTERLEAVE(a, b, half) __builtin_shufflevector(a, b, INTERLEAVED(half))
#else
#define INTERLEAVE(a, b, half) __builtin_shuffle(a, b, (sixteen_bytes){INTERLEAVED(half)})
#endif

/* A perfect shuffle of the square's 256 bytes rotates each byte's 8-bit index by one bit. So four of them exchange the
 * row, which is the index's upper half, with the column. */
static void transpose_byte_square(const char *source, ptrdiff_t source_column, char *target, ptrdiff_t target_row)
{
    sixteen_bytes square[2][SIDE];

#pragma GCC unroll 16
    for (ptrdiff_t i = 0; i < SIDE; i++)
        memcpy(&square[0][i], source + i * source_column, SIDE);
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
#pragma GCC unroll 8
        for (int i = 0; i < SIDE / 2; i++) {
            const sixteen_bytes a = square[round % 2][i], b = square[round % 2][i + SIDE / 2];

            square[1 - round % 2][2 * i] = INTERLEAVE(a, b, 0);
            square[1 - round % 2][2 * i + 1] = INTERLEAVE(a, b, SIDE / 2);
        }
    }
#pragma GCC unroll 16
    for (ptrdiff_t i = 0; i < SIDE; i++)
        memcpy(target + i * target_row, &square[0][i], SIDE);
}

/* Squares at a ragged edge move back to overlap their neighbours. */
static void transpose_bytes(const prt_plane *plane, const char *source, char *target)
{
    for (size_t next_row = 0; next_row < plane->rows; next_row += SIDE) {
        for (size_t next = 0; next < plane->columns; next += SIDE) {
            const ptrdiff_t row = (ptrdiff_t)PRT_MIN(next_row, plane->rows - SIDE);
            const ptrdiff_t column = (ptrdiff_t)PRT_MIN(next, plane->columns - SIDE);

            transpose_byte_square(source + row + column * plane->source_column, plane->source_column,
                                  target + row * plane->target_row + column, plane->target_row);
        }
    }
}

/* A band of columns is finished before the next is begun, so that the source lines that it half uses stay cached. */
void prt_transpose_plane(const prt_plane *plane, const char *source, char *target)
{
    enum { BAND = 64 };
    prt_plane band = *plane;

    for (size_t column = 0; column < plane->columns; column += band.columns) {
        const char *from = source + (ptrdiff_t)column * plane->source_column;

        band.columns = plane->columns - column < BAND + SIDE ? plane->columns - column : BAND;
        if (band.size == 1 && band.rows >= SIDE && band.columns >= SIDE)
            transpose_bytes(&band, from, target + column);
        else
            prt_move_plane(&band, from, target + column * plane->size);
    }
}

INLINE void gather(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, char *target,
                   size_t size, size_t unit)
{
    for (size_t i = 0; i < count; i++)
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

/* After the first few items it copies what it has written, in pieces that double until they would leave the cache. */
void prt_repeat_item(const void *item, size_t count, size_t size, char *target)
{
    enum { FIRST_ITEMS = 16, LONGEST_PIECE = 4096 };
    const prt_plane first = {
        .rows = 1, .columns = PRT_MIN(count, FIRST_ITEMS), .size = size, .target_column = (ptrdiff_t)size};
    const size_t bytes = count * size;
    size_t piece = first.columns * size;

    prt_move_plane(&first, item, target);
    for (size_t done = piece; done < bytes;) {
        memcpy(target + done, target, PRT_MIN(piece, bytes - done));
        done += piece;
        if (piece < LONGEST_PIECE)
            piece = done;
    }
}

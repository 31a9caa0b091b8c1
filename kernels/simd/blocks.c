#include "kernels/simd/blocks.h"

#include <string.h>

#include "runtime/base/memory.h"

#define INLINE static inline __attribute__((always_inline))

/* From this size on, the C library's copy beats an inline one. */
enum { LONG_BLOCK = 256 };

/* Copies `unit` bytes at a time; the last move overlaps the one before it. A unit of 0 leaves it to the C library. */
INLINE void move_block(const char *source, char *target, size_t size, size_t unit)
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

/* Calls loop(arguments, size, unit) with as much of those two constant as pays. */
#define FOR_BLOCK_SIZE(size, loop, ...)  \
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
        else if ((size) < LONG_BLOCK)    \
            loop(__VA_ARGS__, size, 32); \
        else                             \
            loop(__VA_ARGS__, size, 0);  \
    } while (0)

INLINE void move_rows(prt_plane plane, const char *source, char *target, size_t size, size_t unit)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane.rows; row++)
#pragma GCC unroll 2
        for (ptrdiff_t column = 0; column < (ptrdiff_t)plane.columns; column++)
            move_block(source + row * plane.source_row + column * plane.source_column,
                       target + row * plane.target_row + column * plane.target_column, size, unit);
}

/* Rows of a few small blocks would be all loop overhead, so a band of them is moved a column at a time. */
static void move_by_columns(const prt_plane *plane, const char *source, char *target)
{
    enum { BAND = 256 };

    for (size_t row = 0; row < plane->rows; row += BAND)
        prt_move_plane(&(prt_plane){plane->columns, PRT_MIN(plane->rows - row, BAND), plane->size, plane->source_column,
                                    plane->source_row, plane->target_column, plane->target_row},
                       source + (ptrdiff_t)row * plane->source_row, target + (ptrdiff_t)row * plane->target_row);
}

void prt_move_plane(const prt_plane *plane, const char *source, char *target)
{
    if (plane->columns <= 4 && plane->rows > 8 && plane->size <= 8) {
        move_by_columns(plane, source, target);
        return;
    }
    if (plane->source_column != 0 || plane->target_column != (ptrdiff_t)plane->size || plane->columns < 32) {
        FOR_BLOCK_SIZE(plane->size, move_rows, *plane, source, target);
        return;
    }
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane->rows; row++)
        prt_repeat_block(source + row * plane->source_row, plane->columns, plane->size,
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

/* Four perfect shuffles of a square's 256 bytes exchange the two halves of each byte's index. */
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
        move_block(source + positions[i] * stride, target + i * size, size, unit);
}

void prt_gather_blocks(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, size_t size,
                       char *target)
{
    FOR_BLOCK_SIZE(size, gather, source, stride, positions, count, target);
}

INLINE void scatter(const char *source, const int32_t *positions, size_t count, char *target, size_t size, size_t unit)
{
    for (size_t i = 0; i < count; i++)
        move_block(source + i * size, target + (size_t)positions[i] * size, size, unit);
}

void prt_scatter_blocks(const char *source, const int32_t *positions, size_t count, size_t size, char *target)
{
    FOR_BLOCK_SIZE(size, scatter, source, positions, count, target);
}

/* After the first few blocks it copies what it has written, in pieces that double until they would leave the cache. */
void prt_repeat_block(const void *block, size_t count, size_t size, char *target)
{
    enum { FIRST_BLOCKS = 16, LONGEST_PIECE = 4096 };
    const prt_plane first = {1, PRT_MIN(count, FIRST_BLOCKS), size, 0, 0, 0, (ptrdiff_t)size};
    const size_t bytes = count * size;
    size_t piece = first.columns * size;

    prt_move_plane(&first, block, target);
    for (size_t done = piece; done < bytes;) {
        memcpy(target + done, target, PRT_MIN(piece, bytes - done));
        done += piece;
        if (piece < LONGEST_PIECE)
            piece = done;
    }
}

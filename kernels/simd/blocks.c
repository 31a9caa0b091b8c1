#include "kernels/simd/blocks.h"

#include <string.h>

#include "runtime/memory.h"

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
        for (ptrdiff_t column = 0; column < (ptrdiff_t)plane.columns; column++)
            move_block(source + row * plane.source_row + column * plane.source_column,
                       target + row * plane.target_row + column * plane.target_column, size, unit);
}

void prt_move_plane(const prt_plane *plane, const char *source, char *target)
{
    if (plane->source_column != 0 || plane->target_column != (ptrdiff_t)plane->size || plane->columns < 32) {
        FOR_BLOCK_SIZE(plane->size, move_rows, *plane, source, target);
        return;
    }
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane->rows; row++)
        prt_repeat_block(source + row * plane->source_row, plane->columns, plane->size,
                         target + row * plane->target_row);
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

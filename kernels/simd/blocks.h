/* Moving blocks of bytes: elements of any type, or short runs of them. Nothing here reads outside the blocks. */
#ifndef PRT_KERNELS_SIMD_BLOCKS_H
#define PRT_KERNELS_SIMD_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

/* A copy of rows * columns blocks of `size` bytes. Strides are in bytes. */
typedef struct prt_plane {
    size_t rows, columns, size;
    ptrdiff_t source_row, source_column, target_row, target_column;
} prt_plane;

void prt_move_plane(const prt_plane *plane, const char *source, char *target);

/* The same for a plane whose source_row and target_column are its size, in an order that suits the caches. */
void prt_transpose_plane(const prt_plane *plane, const char *source, char *target);

/* Block i of the target is the one at source + positions[i] * stride. */
void prt_gather_blocks(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, size_t size,
                       char *target);

/* Block positions[i] of the target becomes block i of the source, in that order. */
void prt_scatter_blocks(const char *source, const int32_t *positions, size_t count, size_t size, char *target);

void prt_repeat_block(const void *block, size_t count, size_t size, char *target);

#endif

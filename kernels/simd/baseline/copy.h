/* Strided copies, gathers and scatters of items. An item is `size` contiguous bytes: one element of any type, or a run
 * of them. Nothing here reads outside the items. */
#ifndef PRT_KERNELS_SIMD_BASELINE_COPY_H
#define PRT_KERNELS_SIMD_BASELINE_COPY_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/graph/fill.h"

/* A copy of rows * columns items. Strides are in bytes. */
typedef struct prt_plane {
    size_t rows, columns, size;
    ptrdiff_t source_row, source_column, target_row, target_column;
} prt_plane;

void prt_move_plane(const prt_plane *plane, const char *source, char *target);

/* The same for a plane whose source_row and target_column are its size, in an order that suits the caches. */
void prt_transpose_plane(const prt_plane *plane, const char *source, char *target);

/* Item i of the target is the one at source + positions[i] * stride. */
void prt_gather_items(const char *source, ptrdiff_t stride, const int32_t *positions, size_t count, size_t size,
                      char *target);

/* Item positions[i] of the target becomes item i of the source, in that order. */
void prt_scatter_items(const char *source, const int32_t *positions, size_t count, size_t size, char *target);

#endif

/* The micro-kernel that transposes 32-bit elements. It may read a vector past its source. */
#ifndef PRT_KERNELS_SIMD_TRANSPOSE_H
#define PRT_KERNELS_SIMD_TRANSPOSE_H

#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/matrix.h"

typedef struct prt_transpose_kernels {
    /* For a plane of 4-byte items whose source_row and target_column are 4. */
    void (*transpose)(const prt_plane *plane, const char *source, char *target);

    /* Each row of the target takes its columns from `even` and `odd` in turn. Their rows are contiguous, and at least a
     * vector long. */
    void (*zip)(prt_matrix even, prt_matrix odd, prt_out_matrix target);
} prt_transpose_kernels;

PRT_SIMD_DECLARE(prt_transpose_kernels, prt_transpose_kernels_for)

#endif

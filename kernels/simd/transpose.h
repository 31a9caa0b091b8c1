/* The micro-kernel that transposes 32-bit elements. It may read a vector past its source. */
#ifndef PRT_KERNELS_SIMD_TRANSPOSE_H
#define PRT_KERNELS_SIMD_TRANSPOSE_H

#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/processor.h"

typedef struct prt_transpose_kernels {
    /* For a plane of 4-byte items whose source_row and target_column are 4. */
    void (*transpose)(const prt_plane *plane, const char *source, char *target);
} prt_transpose_kernels;

PRT_SIMD_DECLARE(prt_transpose_kernels, prt_transpose_kernels_for)

#endif

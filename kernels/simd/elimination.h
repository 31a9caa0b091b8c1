/* The micro-kernel of Gaussian elimination, in double. */
#ifndef PRT_KERNELS_SIMD_ELIMINATION_H
#define PRT_KERNELS_SIMD_ELIMINATION_H

#include "kernels/simd/processor.h"

enum { PRT_PANEL_PIVOTS = 4 };

typedef struct prt_elimination_kernels {
    /* `corner` is the first of a panel's pivots, on the diagonal of a square whose rows are `stride` apart. `rest` rows
     * and columns follow the panel. From each of those rows it subtracts the panel's rows, one after the other, times
     * the factors that the row has in the panel's columns. The panel's rows first get the same from those above them,
     * but that is not stored. */
    void (*update)(double *corner, size_t stride, size_t rest);
} prt_elimination_kernels;

PRT_SIMD_DECLARE(prt_elimination_kernels, prt_elimination_kernels_for)

#endif

/* PRT_FAMILY_TRILU: Trilu. Kernels read input 0 only, as [batch, rows, columns]. */
#ifndef PRT_KERNELS_OPS_SHAPE_TRILU_H
#define PRT_KERNELS_OPS_SHAPE_TRILU_H

#include "runtime/interface/operator.h"

/* An element is kept if column - row >= diagonal (upper) or <= diagonal (lower), and is zero otherwise. */
typedef struct prt_trilu_geometry {
    size_t batch, rows, columns;
    int64_t diagonal; /* within [-rows, columns] */
    bool upper;
} prt_trilu_geometry;

#endif

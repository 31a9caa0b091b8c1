/* The scatters. The output is input 0 with the updates (input 2) applied where the matching gather would have read
 * them, under PRT_INDEX_WRAPS. Updates apply in row-major order, so among duplicate indices the last one wins, and a
 * reduction rounds to the element type after each update. Max and min pass on a NaN. */
#ifndef PRT_KERNELS_OPS_INDEX_SCATTER_H
#define PRT_KERNELS_OPS_INDEX_SCATTER_H

#include "kernels/ops/index/gather.h"

typedef enum prt_scatter_reduction {
    PRT_SCATTER_REPLACE,
    PRT_SCATTER_ADD,
    PRT_SCATTER_MULTIPLY,
    PRT_SCATTER_MAX,
    PRT_SCATTER_MIN,
    PRT_SCATTER_MEAN /* of an element and all its updates, rounded once; integers round down */
} prt_scatter_reduction;

/* PRT_FAMILY_SCATTER_ND has a prt_gather_nd_geometry with a batch of 1, and PRT_FAMILY_SCATTER_ELEMENTS (Scatter and
 * ScatterElements) a prt_gather_elements_geometry. Both have these parameters. */
typedef struct prt_scatter_params {
    prt_scatter_reduction reduction;
    int64_t axis; /* as written; the geometry has it resolved */
} prt_scatter_params;

#endif

/* PRT_FAMILY_POOL: MaxPool, AveragePool, LpPool and their global forms, over X [batch, channels, ...].
 * MaxPool may have a second output, the int64 position in the flattened X of each maximum. */
#ifndef PRT_KERNELS_OPS_CONV_POOL_H
#define PRT_KERNELS_OPS_CONV_POOL_H

#include "kernels/ops/conv/window.h"

typedef enum prt_pool_kind { PRT_POOL_MAX, PRT_POOL_AVERAGE, PRT_POOL_LP } prt_pool_kind;

/* Padding never wins a maximum; a NaN always does. An average divides by the taps inside the input, or with
 * count_padding by those inside the input and its pads; never by the overhang (see prt_window_overhang). The
 * average of no taps is 0. */
typedef struct prt_pool_params {
    prt_pool_kind kind;
    bool is_global; /* the window is then the whole input */
    bool count_padding;
    bool column_major_indices; /* the spatial axes are reversed in the second output's positions */
    double power;              /* LpPool's p */
    prt_window_params window;
} prt_pool_params;

typedef struct prt_pool_geometry {
    size_t batch, channels;
    prt_window window;
} prt_pool_geometry;

/* ---- For the operators that build on the pools. Their geometry begins with a prt_pool_geometry. ---- */

/* Validates the input's shape and fills the geometry. */
PRT_MUST_USE prt_status prt_resolve_pool(prt_call *call, const prt_pool_params *params, const prt_shape *input);

size_t prt_pool_reduction_length(const prt_call *call);

/* What an average divides by at a row-major position of the output plane. */
double prt_pool_divisor(const prt_pool_params *params, const prt_window *window, size_t position);

/* The pooled values, in scratch memory and laid out as the output. `indices` may be NULL. NULL when exhausted. */
double *prt_pool(prt_call *call, const prt_pool_params *params, const double *input, int64_t *indices);

#endif

/* PRT_FAMILY_PAD: Pad and CenterCropPad. Kernels read input 0 only: the geometry holds what the other inputs say. */
#ifndef PRT_KERNELS_OPS_SHAPE_PAD_H
#define PRT_KERNELS_OPS_SHAPE_PAD_H

#include "kernels/ops/common/table_copy.h"

typedef enum prt_pad_mode { PRT_PAD_CONSTANT, PRT_PAD_REFLECT, PRT_PAD_EDGE, PRT_PAD_WRAP } prt_pad_mode;

typedef struct prt_pad_params {
    prt_pad_mode mode;
    prt_ints pads; /* before opset 11, where these two are attributes */
    float value;
    prt_ints axes; /* CenterCropPad's */
} prt_pad_params;

enum { PRT_PAD_FILL = -1 };

typedef struct prt_pad_axis {
    int64_t before, after; /* negative ones crop, and do so before any padding */

    /* The run that is copied: output positions from target_first hold `kept` input positions from source_first. */
    int64_t source_first, target_first, kept;

    /* For each output position, the input position or PRT_PAD_FILL. NULL when the output is empty. */
    const int32_t *sources;
} prt_pad_axis;

/* An output element is the fill if any axis says so, else the input element that the tables name. */
typedef struct prt_pad_geometry {
    prt_pad_mode mode;
    prt_pad_axis axes[PRT_MAX_RANK];
    _Alignas(8) unsigned char fill[16]; /* one element of the input's type */
} prt_pad_geometry;

void prt_pad_table_copy(const prt_pad_geometry *geometry, prt_table_copy *copy);

#endif

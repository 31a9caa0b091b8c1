/* Concat: one piece of PRT_FAMILY_COPY for each input. */
#ifndef PRT_KERNELS_OPS_SHAPE_CONCAT_H
#define PRT_KERNELS_OPS_SHAPE_CONCAT_H

#include "runtime/interface/operator.h"

typedef struct prt_concat_geometry {
    size_t axis;
    const int64_t *starts; /* where each input begins along the output's axis */
} prt_concat_geometry;

extern const prt_operator prt_operator_onnx_Concat;

/* Whether an empty piece is left out, whatever its other lengths. PyTorch joins [0] to anything, and a Loop that never
 * ran cannot tell its outputs' open lengths. */
bool prt_adds_nothing(const prt_shape *piece, size_t axis, size_t joined_rank);

/* Grows `joined` along `axis` by the piece with this number, whose other lengths must match. */
PRT_MUST_USE prt_status prt_join_shape(prt_call *call, size_t number, const prt_shape *piece, size_t axis,
                                       prt_shape *joined);

#endif

/* The internal SplitPiece: one output of a Split, as a node of its own with the Split's inputs. */
#ifndef PRT_KERNELS_OPS_SHAPE_SPLIT_PIECE_H
#define PRT_KERNELS_OPS_SHAPE_SPLIT_PIECE_H

#include "runtime/interface/operator.h"

typedef struct prt_split_piece_params {
    const prt_node *split;
    size_t piece;
} prt_split_piece_params;

extern const prt_operator prt_operator_internal_SplitPiece;

#endif

/* The internal operator that a Concat of equal tensors and the channel shuffle after it become: position p of input i
 * goes to position p * input_count + i of the output. It has one piece of PRT_FAMILY_COPY for each input. */
#ifndef PRT_KERNELS_OPS_SHAPE_CHANNEL_SHUFFLE_H
#define PRT_KERNELS_OPS_SHAPE_CHANNEL_SHUFFLE_H

#include "runtime/interface/operator.h"

typedef struct prt_channel_shuffle_params {
    size_t axis;

    /* The targets of the Reshapes that split that axis in two and merge it again. One length of each may be -1. */
    prt_shape split, merged;
} prt_channel_shuffle_params;

extern const prt_operator prt_operator_internal_ChannelShuffle;

#endif

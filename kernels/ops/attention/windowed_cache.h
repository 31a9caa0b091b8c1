/* GroupQueryAttention with a sliding_window_cache, whose past and present hold only the latest tokens. */
#ifndef PRT_KERNELS_OPS_ATTENTION_WINDOWED_CACHE_H
#define PRT_KERNELS_OPS_ATTENTION_WINDOWED_CACHE_H

#include "runtime/interface/lowering.h"

/* Leaves a node with an ordinary cache as it is. */
prt_status prt_lower_windowed_cache(prt_lowering *lowering);

#endif

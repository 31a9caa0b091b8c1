/* PRT_FAMILY_GATHER_BLOCKS: ONNX Runtime's GatherBlockQuantized, a Gather that dequantizes what it picks.
 *
 * In uint8 data, each byte holds 8 / bits codes along the last axis. Places and lengths here count codes. An index
 * outside [-length, length) gives zeros. */
#ifndef PRT_KERNELS_OPS_BLOCKS_GATHER_BLOCKS_H
#define PRT_KERNELS_OPS_BLOCKS_GATHER_BLOCKS_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/graph/compact_weights.h"

enum { PRT_GATHERED_CODES, PRT_GATHERED_INDICES, PRT_GATHERED_SCALES, PRT_GATHERED_ZERO_POINTS };

/* The output is [gathered.outer, count, gathered.inner]. Scales are [quantized.outer, blocks, quantized.inner], and
 * zero points have `zero_point_blocks` in place of `blocks`. */
typedef struct prt_gather_blocks_geometry {
    prt_axis_split gathered, quantized;
    size_t count, block_size, blocks, zero_point_blocks;
    size_t bits;    /* of a code in uint8 */
    int zero_point; /* if there are no others */
} prt_gather_blocks_geometry;

/* The codes or the zero points. They may be in the file, and lazy if that has them packed. */
prt_stored_matrix prt_gathered_codes(const prt_call *call, size_t input);

/* Fills slices [first, end) of the output, from inputs that need no alignment. */
void prt_gather_blocks(const prt_call *call, size_t first, size_t end);

#endif

/* A GEMM's B in a compact format, packed into panels of NR columns. The CPU and the device kernels share this layout.
 *
 * Halves lie as floats would: panel after panel, and each row after row.
 *
 * Blocks are three arrays, in each of which every panel has the full NR columns:
 *
 *     codes        [panel, word, column]    32 bits each
 *     scales       [panel, block, column]   float32 or float16
 *     zero points  [panel, block, column]   a byte each, unless they are all equal
 *
 * For the CPU the three are interleaved, so that a product reads one stream: each block's codes are followed by its
 * scales and zero points.
 *
 * Byte i of a word holds the code of the word's row i. With 4 bits, that is in the low half of the byte, and the high
 * half holds row 4 + i. So a mask makes four bytes for a dot product instruction. Codes and zero points are unsigned.
 */
#ifndef PRT_KERNELS_OPS_LINALG_COMPACT_PANELS_H
#define PRT_KERNELS_OPS_LINALG_COMPACT_PANELS_H

#include "kernels/ops/linalg/matmul.h"
#include "runtime/graph/compact_weights.h"

/* A block's rows are a multiple of this, so that blocks begin with a word. */
enum { PRT_BLOCK_GRAIN = 8 };

typedef struct prt_compact_panels {
    prt_weight_format format;
    size_t k, n, nr;
    size_t last_width; /* of the last panel */
    size_t bytes;

    size_t block_size, blocks, words; /* the last two in a panel's column. The last block is filled up */

    /* In bytes: where the first block's parts are, and how far it is to the next block's. */
    size_t scales_start, zero_points_start;
    size_t codes_stride, scales_stride, zero_points_stride;
    bool has_half_scales, has_zero_points;
    int zero_point; /* of every block, if there are no others */
} prt_compact_panels;

static inline size_t prt_codes_per_word(prt_weight_format format)
{
    return format == PRT_WEIGHTS_4_BIT ? 8 : 4;
}

/* Whether B, of K rows, has a compact form that can be packed: in a MatMul with one B, or in a Conv with one group. A
 * Conv's rows are [channel, tap], and only halves count. */
bool prt_find_compact_b(const prt_call *call, prt_compact_weights *b);
bool prt_find_half_filters(const prt_tensor *weights, prt_compact_weights *b);

/* A last panel of halves is as wide as the next multiple of `lanes`. */
prt_compact_panels prt_lay_out_compact(const prt_compact_weights *b, size_t nr, size_t lanes);

/* The same with interleaved blocks, and with scales in float16 if that holds them all exactly. This reads the scales.
 */
prt_compact_panels prt_lay_out_interleaved(const prt_compact_weights *b, size_t nr, size_t lanes);

/* Rows of halves go from [channel, tap] order to [tap, channel]; otherwise `taps` is 1. The pages of the source are
 * released as it goes, so that the two copies are never whole together. */
void prt_pack_compact(const prt_compact_weights *b, const prt_compact_panels *panels, size_t taps, void *target);

#endif

/* The internal DequantizeNBits, which makes a MatMul's B, of K by N, from the inputs of a MatMulNBits. */
#ifndef PRT_KERNELS_OPS_BLOCKS_MATMUL_NBITS_H
#define PRT_KERNELS_OPS_BLOCKS_MATMUL_NBITS_H

#include "runtime/interface/operator.h"

/* Codes are [N, blocks, bytes of a block], with the first in the low bits, and scales are [N, blocks]. Zero points are
 * like the scales, or else are codes whose rows fill whole bytes. The last input names each row's block. */
enum { PRT_NBITS_CODES, PRT_NBITS_SCALES, PRT_NBITS_ZERO_POINTS, PRT_NBITS_ROW_BLOCKS };

typedef struct prt_nbits_params {
    size_t k, n, bits, block_size;
    size_t blocks, zero_points_per_row;
} prt_nbits_params;

/* The type of codes of 2, 4 or 8 bits. */
static inline prt_type prt_code_type(size_t bits)
{
    if (bits == 2)
        return PRT_UINT2;
    return bits == 4 ? PRT_UINT4 : PRT_UINT8;
}

/* Reads an attribute that counts something, from `least` up to what 31 bits hold. */
PRT_MUST_USE prt_status prt_parse_count(prt_parse *parse, const char *name, int64_t default_value, int64_t least,
                                        size_t *count);

/* Reads `bits`, which is 4 by default. */
PRT_MUST_USE prt_status prt_parse_code_bits(prt_parse *parse, size_t *bits);

#endif

/* The functions that NEON's tables of 8-bit micro-kernels have in common. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_INT8_H
#define PRT_KERNELS_SIMD_MICRO_NEON_INT8_H

#include "kernels/simd/micro/int8/results.h"

void prt_neon_flip_bytes(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target);
void prt_neon_finish_tile(tile *work, size_t first, size_t rows, size_t vectors);
void prt_neon_depthwise_taps(const prt_int8_taps_args *args);

/* Only a bias of floats gives any. Without them, a multiplication replaces a copy and a multiply-add. */
INLINE bool has_addends(const column_vector *columns, size_t vectors)
{
    vector_bits any = {0};

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        any |= (vector_bits)columns[part].addend;
    return (any[0] | any[1] | any[2] | any[3]) != 0;
}

#endif

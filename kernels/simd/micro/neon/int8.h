/* The functions that NEON's tables of 8-bit micro-kernels have in common. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_INT8_H
#define PRT_KERNELS_SIMD_MICRO_NEON_INT8_H

#include <math.h>

#include "kernels/simd/micro/int8/results.h"

void prt_neon_flip_bytes(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target);
void prt_neon_finish_tile(tile *work, size_t first, size_t rows, size_t vectors);
void prt_neon_depthwise_taps(const prt_int8_taps_args *args);

/* Whether scaling is one multiplication, which gives no NaN. A bias of floats or a scale of 0 makes it more. */
INLINE bool has_plain_scales(const column_vector *columns, size_t vectors)
{
    vector_int all = ~(vector_int){0};

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        all &= ((vector_int)columns[part].addend == 0) & (vector_abs(columns[part].multiplier) < INFINITY);
    return (all[0] & all[1] & all[2] & all[3]) != 0;
}

#endif

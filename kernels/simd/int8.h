/* What all the 8-bit micro-kernels share: how they treat signed and unsigned bytes alike. */
#ifndef PRT_KERNELS_SIMD_INT8_H
#define PRT_KERNELS_SIMD_INT8_H

#include "kernels/ops/quantized/quantize.h"
#include "kernels/simd/processor.h"

/* XOR with this turns a signed byte into an unsigned one that is 128 higher, and back. */
enum { PRT_SIGN_FLIP = 0x80 };

static inline uint8_t prt_flip_to_unsigned(prt_type type)
{
    return type == PRT_INT8 ? PRT_SIGN_FLIP : 0;
}

#endif

/* The AArch64 intrinsics that the integer kernels use, for ARMv7, which works on a vector's halves by themselves. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_ARMV7_H
#define PRT_KERNELS_SIMD_MICRO_NEON_ARMV7_H

#include "kernels/simd/micro/vector.h"

#if defined(PRT_SIMD_NEON32)
#define vmovl_high_s8(a) vmovl_s8(vget_high_s8(a))
#define vsubl_high_u8(a, b) vsubl_u8(vget_high_u8(a), vget_high_u8(b))
#define vmull_high_s8(a, b) vmull_s8(vget_high_s8(a), vget_high_s8(b))
#define vmlal_high_s8(acc, a, b) vmlal_s8(acc, vget_high_s8(a), vget_high_s8(b))
#define vmlal_high_s16(acc, a, b) vmlal_s16(acc, vget_high_s16(a), vget_high_s16(b))
#define vaddw_high_s16(acc, a) vaddw_s16(acc, vget_high_s16(a))

INLINE int16x8_t vpaddq_s16(int16x8_t a, int16x8_t b)
{
    return vcombine_s16(vpadd_s16(vget_low_s16(a), vget_high_s16(a)), vpadd_s16(vget_low_s16(b), vget_high_s16(b)));
}

INLINE int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b)
{
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)), vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}
#endif

#endif

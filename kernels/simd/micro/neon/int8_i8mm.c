/* The 8-bit GEMM with i8mm. */
#include "kernels/simd/micro/neon/i8mm.h"

#if defined(PRT_SIMD_NEON)

enum { KR = I8MM_KR, MR = 6, MIN_ROWS = 2 };

#define multiply_run multiply_matrices
#define transpose_tile exchange_halves
#include "kernels/simd/micro/neon/int8_tiles.h"

static void q8_gemm_i8mm(const prt_int8_gemm_args *args)
{
    gemm_any_panel(args, false);
}

const prt_int8_gemm_kernels prt_int8_i8mm_kernels = {GEMM_KERNELS(q8_gemm_i8mm)};

#endif

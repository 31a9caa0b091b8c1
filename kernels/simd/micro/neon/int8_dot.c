/* The 8-bit GEMM with NEON's dot product. Four bytes are a lane, and the loop is that of floats. */
#include "kernels/simd/micro/neon/lane_gemm.h"

#if defined(PRT_SIMD_NEON)

enum { KR = 4, MR = 6, MIN_ROWS = 1 };

INLINE void multiply_run(vector acc[][NR_VECTORS], const void **rows, const char **b, size_t steps, tile_shape shape)
{
    multiply_by_lanes(acc, rows, b, (ptrdiff_t)(shape.vectors * sizeof(vector)), steps, shape, FOUR_BYTES);
}

INLINE void transpose_tile(vector acc[][NR_VECTORS], tile_shape shape)
{
    (void)acc;
    (void)shape;
}

#include "kernels/simd/micro/neon/int8_tiles.h"

static void q8_gemm_dot(const prt_int8_gemm_args *args)
{
    gemm_any_panel(args, false);
}

static void q8_gemm_dot_in_order(const prt_int8_gemm_args *args)
{
    gemm_any_panel(args, true);
}

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_dot_kernels) = {GEMM_KERNELS(q8_gemm_dot)};
const prt_int8_gemm_kernels prt_int8_in_order_dot_kernels = {GEMM_KERNELS(q8_gemm_dot_in_order)};

#endif

/* Counts that do not fit in 32 bits, where a cast to size_t would make them small or zero. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define TWO_TO_32 "4294967296"
#define TWO_TO_32_AND_2 "4294967298"

Test(large_counts, a_block_may_be_longer_than_its_axis)
{
    YIELDS("input x int8[1,4] = 1 2 3 4; const s float32[1,1] = 2\n"
           "y = DequantizeLinear(x, s) axis=1 block_size=" TWO_TO_32 "; expect y float32[1,4] = 2 4 6 8");
    STOPS(INVALID_MODEL, "the scale",
          "input x int8[1,4]; const s float32[1,2]; y = DequantizeLinear(x, s) axis=1 block_size=" TWO_TO_32_AND_2
          "; output y");
}

Test(large_counts, groups_must_divide_the_channels)
{
    STOPS(INVALID_MODEL, "do not divide",
          "input x float32[1,2,2,2]; const w float32[1,2,1,1]; const o float32[1,2,2,2]\n"
          "y = DeformConv(x, w, o) offset_group=" TWO_TO_32 "; output y");
}

#define STRIDED_DEPTHWISE                                                \
    "input x float32[1,32,2,1] ~ 2 2; const w float32[32,1,1,1] ~ 3 3\n" \
    "c = Conv(x, w) group=32 strides=[%d,1]; y = ReduceMax(c) keepdims=0; expect y float32[] = 6"

Test(large_counts, a_stride_may_pass_the_input_unless_it_cannot_be_addressed)
{
    YIELDS(STRIDED_DEPTHWISE, 1 << 27);
    if (sizeof(size_t) == 8)
        YIELDS(STRIDED_DEPTHWISE, 1 << 30);
    else
        STOPS(LIMIT_EXCEEDED, "too many to address with 32 bits", STRIDED_DEPTHWISE, 1 << 30);
}

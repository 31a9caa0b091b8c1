/* The pools, MaxUnpool and Col2Im. Expected values are ONNX Runtime's, or follow from the specification. */
#include "tests/kernels/ops/on_ref.h"

Test(pool, padding_never_wins_and_overhang_never_counts)
{
    GIVES("input x float32[1,1,3] = -3 -1 -2; y = MaxPool(x) kernel_shape=[2] pads=[1,1];"
          "expect y float32[1,1,4] = -3 -1 -1 -2");
    GIVES("input x int8[1,1,3] = -3 -1 -2; y = MaxPool(x) kernel_shape=[2] pads=[1,1];"
          "expect y int8[1,1,4] = -3 -1 -1 -2");
    GIVES("input x float32[1,1,5] = 3 6 9 12 16;"
          "y = AveragePool(x) kernel_shape=[3] strides=[2] pads=[1,0] ceil_mode=1 count_include_pad=1;"
          "expect y float32[1,1,3] = 3 9 14");
    GIVES("input x float32[1,1,5] = 0.2 0.9 0.2 0 0.9;"
          "y = LpPool(x) kernel_shape=[2] dilations=[2] strides=[2] ceil_mode=1 p=3;"
          "expect y float32[1,1,2] = 0.251984 0.90328");
}

Test(pool, positions_of_the_first_maxima)
{
    GIVES("input x float32[1,2,2,3] = 1 7 7 2 0 7 4 3 2 5 1 0; y, i = MaxPool(x) kernel_shape=[2,2];"
          "expect y float32[1,2,1,2] = 7 7 5 3; expect i int64[1,2,1,2] = 1 1 9 7");
    GIVES("input x float32[1,2,2,3] = 1 7 7 2 0 7 4 3 2 5 1 0; y, i = MaxPool(x) kernel_shape=[2,2] storage_order=1;"
          "expect y float32[1,2,1,2] = 7 7 5 3; expect i int64[1,2,1,2] = 2 2 7 8");
}

Test(pool, unpooling)
{
    GIVES("input x float32[1,1,2] = 5 6; input i int64[1,1,2] = 1 2;"
          "y = MaxUnpool(x, i) kernel_shape=[2] strides=[2]; expect y float32[1,1,4] = 0 5 6 0");
    GIVES("input x float32[1,2,1] = 5 6; input i int64[1,2,1] = 1 3; const s int64[3] = 1 2 3;"
          "y = MaxUnpool(x, i, s) kernel_shape=[2] strides=[2]; expect y float32[1,2,3] = 0 5 0 6 0 0");
    REFUSES(INVALID_INPUT, "index 4 is out of range",
            "input x float32[1,1,2]; input i int64[1,1,2] = 1 4; y = MaxUnpool(x, i) kernel_shape=[2] strides=[2];"
            "output y");
}

Test(col2im, sums_overlapping_blocks)
{
    GIVES("input x float32[1,4,4] = 0.1 0.9 0.8 0.4 -0.9 -0.5 0.5 0.1 0.8 0.4 0.6 -0.9 -0.4 0.3 0.3 -0.3;"
          "const i int64[2] = 3 3; const b int64[2] = 2 2; y = Col2Im(x, i, b) strides=[1,2] pads=[0,1,0,0];"
          "expect y float32[1,1,3,3] = -0.9 0.9 -0.5 0.1 0.8 0.4 0.3 -0.9 -0.3");
    GIVES("input x int64[1,2,2] = 1 9007199254740993 2 4; const i int64[1] = 3; const b int64[1] = 2;"
          "y = Col2Im(x, i, b); expect y int64[1,1,3] = 1 9007199254740995 4");
    REFUSES(INVALID_MODEL, "has 2 blocks",
            "input x float32[1,2,3]; const i int64[1] = 3; const b int64[1] = 2; y = Col2Im(x, i, b); output y");
}

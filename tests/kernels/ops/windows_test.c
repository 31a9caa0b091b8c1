/* Convolutions, pools and their inverses. Expected values are ONNX Runtime's, or follow from the specification. */
#include "tests/kernels/ops/arithmetic.h"

Test(conv, groups_strides_and_dilations)
{
    GIVES("input x float32[1,2,3,4] = 0.6 -0.8 -0.6 -0.5 -0.6 0.6 0.7 0.2 -0.9 -0.8 -0.3 -0.1 0.2 0 -0.4 -0.6 0.4 0.4 "
          "-0.9 -0.7 -0.1 -0.2 0.7 0; const w float32[2,1,2,2] = -0.2 -0.1 0.3 0.2 -0.6 0.5 0.5 0.9;"
          "const b float32[2] = 0.5 -0.4; y = Conv(x, w, b) group=2 strides=[2,1] dilations=[1,2] pads=[1,0,0,1];"
          "expect y float32[1,2,2,3] = 0.56 0.16 0.32 0.22 0.1 0.27 -0.66 -0.94 -0.6 -0.51 -1.09 0.49");
    GIVES("input x float32[1,1,2,2,3] = -0.3 0.3 0.3 0.4 0.7 -0.4 0.8 -0.9 -0.8 0.9 0.8 -0.4;"
          "const w float32[1,1,2,1,2] = -0.7 -0.4 -0.9 0.7; y = Conv(x, w);"
          "expect y float32[1,1,1,2,2] = -1.26 -0.0800001 -0.81 -1.33");
}

Test(conv, same_padding_puts_the_odd_pixel_on_the_named_side)
{
    GIVES("input x float32[1,1,5] = 1 2 3 4 5; const w float32[1,1,4] = 1 10 100 1000;"
          "y = Conv(x, w) auto_pad='SAME_UPPER' strides=[2]; expect y float32[1,1,3] = 3210 5432 54");
    GIVES("input x float32[1,1,5] = 1 2 3 4 5; const w float32[1,1,4] = 1 10 100 1000;"
          "y = Conv(x, w) auto_pad='SAME_LOWER' strides=[2]; expect y float32[1,1,3] = 2100 4321 543");
    GIVES("input x float32[1,1,3] = 1 5 3; y = MaxPool(x) kernel_shape=[2] auto_pad='SAME_LOWER';"
          "expect y float32[1,1,3] = 1 5 5");
    GIVES("input x uint8[1,1,3] = 1 2 3; const w uint8[1,1,2] = 1 10; y = ConvInteger(x, w) auto_pad='SAME_LOWER';"
          "expect y int32[1,1,3] = 10 21 32");
}

Test(conv, empty_tensors)
{
    GIVES("input x float32[0,2,3]; const w float32[4,2,2]; y = Conv(x, w); expect y float32[0,4,2]");
    GIVES("input x float32[1,0,3]; const w float32[2,0,2]; const b float32[2] = 5 6; y = Conv(x, w, b);"
          "expect y float32[1,2,2] = 5 5 6 6");
}

Test(conv, mismatches_are_named)
{
    REFUSES(INVALID_MODEL, "has 3 channels",
            "input x float32[1,3,4]; const w float32[2,2,2]; y = Conv(x, w); output y");
    REFUSES(INVALID_MODEL, "the window spans 5",
            "input x float32[1,1,4]; const w float32[1,1,5]; y = Conv(x, w); output y");
    REFUSES(UNSUPPORTED, "auto_pad",
            "input x float32[1,1,4]; const w float32[1,1,2]; y = Conv(x, w) auto_pad='SAME'; output y");
}

Test(conv, transposed)
{
    GIVES("input x float32[1,2,3] = 0.3 0.2 -0.5 -0.1 -0.6 0.5; const w float32[2,1,2] = 0 -0.9 -0.5 0.4;"
          "const b float32[2] = 0 -0.2; y = ConvTranspose(x, w, b) group=2 strides=[2] output_padding=[1] pads=[1,0];"
          "expect y float32[1,2,6] = -0.27 0 -0.18 0 0.45 0 -0.24 0.1 -0.44 -0.45 0 -0.2");
    GIVES("input x float32[1,1,3] = -0.5 -0.8 0.2; const w float32[1,1,3] = 0.3 0 0.8;"
          "y = ConvTranspose(x, w) strides=[2] auto_pad='SAME_UPPER';"
          "expect y float32[1,1,6] = -0.15 0 -0.64 0 -0.58 0");
    GIVES("input x float32[1,1,3] = 0.8 -0.6 0.2; const w float32[1,1,3] = 0.2 -0.5 -0.4;"
          "y = ConvTranspose(x, w) strides=[2] output_shape=[6];"
          "expect y float32[1,1,6] = -0.4 -0.44 0.3 0.28 -0.1 -0.08");
    GIVES("input x float32[1,1,2] = 1 2; const w float32[1,1,1] = 3;"
          "y = ConvTranspose(x, w) strides=[2] auto_pad='SAME_UPPER'; expect y float32[1,1,4] = 3 0 6 0");
}

Test(conv, deformed)
{
    GIVES("opset 22; input x float32[1,2,2,3] = 0 0.5 -0.4 0.4 0.3 -0.5 -0.2 0.6 0.7 0.3 -0.9 0.3;"
          "const w float32[1,2,2,2] = -0.5 0.6 0.8 -0.1 0.9 0.5 -0.3 0.7;"
          "input o float32[1,8,1,2] = -0.2 -0.8 0.2 0.7 0.3 -0.2 0.8 0 -0.2 -0.7 -0.5 0.4 0.6 -0.4 0.2 0.7;"
          "const b float32[1] = -0.7; input m float32[1,4,1,2] = -0.4 0 0.1 -0.2 -0.2 -0.7 0.2 0.8;"
          "y = DeformConv(x, w, o, b, m); expect y float32[1,1,1,2] = -0.72082 -0.61318");
    GIVES("input x float32[1,1,3] = 2 4 8; const w float32[1,1,1] = 1; input o float32[1,1,3] = -0.5 0.25 inf;"
          "y = DeformConv(x, w, o); expect y float32[1,1,3] = 1 5 0");
}

Test(conv, causal_with_dilation)
{
    GIVES("opset 29; input x float32[1,1,2] = 4 5; const w float32[1,1,2] = 10 1; input s float32[1,1,3] = 1 2 3;"
          "y, t = CausalConvWithState(x, w, , s) dilation=3; expect y float32[1,1,2] = 14 25; expect t float32[1,1,3] "
          "= 3 4 5");
    REFUSES(INVALID_MODEL, "dilation is 0",
            "opset 29; input x float32[1,1,3]; y = CausalConvWithState(x, x) dilation=0; output y");
    REFUSES(INVALID_MODEL, "makes the kernel too long",
            "opset 29; input x float32[1,1,3]; y = CausalConvWithState(x, x) dilation=" INT64_HIGHEST "; output y");
}

Test(conv, causal_with_state)
{
    GIVES("opset 27; input x float32[1,2,2] = -0.6 0.6 -0.6 -0.9;"
          "const w float32[2,1,4] = 0.5 -0.6 0.5 -0.3 0.1 0.8 0.8 0; const b float32[2] = -0.6 -0.5;"
          "input s float32[1,2,3] = 0.7 0.2 -0.6 0.7 0.9 0.9;"
          "y, t = CausalConvWithState(x, w, b, s) activation='silu';"
          "expect y float32[1,2,2] = -0.186148 -0.216864 0.74035 -0.0777924;"
          "expect t float32[1,2,3] = -0.6 -0.6 0.6 0.9 -0.6 -0.9");
    GIVES("opset 27; input x float32[1,1,0]; const w float32[1,1,3]; input s float32[1,1,2] = 1 2;"
          "y, t = CausalConvWithState(x, w, , s); expect y float32[1,1,0]; expect t float32[1,1,2] = 1 2");
}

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

Test(pool, regions)
{
    GIVES("opset 13;"
          "input x float32[2,1,3,4] = 0.2 0.5 -0.3 0.6 0.9 -0.8 0.1 -0.2 -0.9 -0.8 -0.4 -0.6 0.4 -0.5 0.2 0.7 0 -0.7 "
          "-0.8 -0.4 -0.2 0 -0.4 0.7; input r float32[2,5] = 1 0 0 5 3 0 -4 1 3 9;"
          "y = MaxRoiPool(x, r) pooled_shape=[2,2] spatial_scale=0.5;"
          "expect y float32[2,1,2,2] = 0.4 0.7 0 0.7 0.9 0.9 0 0");
    REFUSES(INVALID_INPUT, "names image 2",
            "input x float32[2,1,3,4]; input r float32[1,5] = 2 0 0 1 1; y = MaxRoiPool(x, r) pooled_shape=[1,1];"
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

/* The convolutions. Expected values are ONNX Runtime's, or follow from the specification. */
#include "tests/kernels/ops/on_ref.h"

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

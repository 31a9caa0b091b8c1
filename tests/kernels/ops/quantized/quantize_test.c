/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. Expected values are ONNX Runtime's, or follow from the
 * specification. */
#include "tests/kernels/ops/on_ref.h"

Test(quantize, ties_go_to_even_before_the_zero_point_is_added)
{
    GIVES("input x float32[7] = -1.25 -0.25 0.25 0.75 1.25 500 -500; const s float32[] = 0.5; const z int8[] = 3;"
          "y = QuantizeLinear(x, s, z); expect y int8[7] = 1 3 3 5 5 127 -128");
    GIVES("input a uint8[4,1] = 1 3 5 7; const b uint8[1,1] = 1; const h float32[] = 0.5; const s float32[] = 1;"
          "const n uint8[] = 0; const z uint8[] = 3; y = QLinearMatMul(a, h, n, b, s, n, s, z);"
          "expect y uint8[4,1] = 3 5 5 7");
    GIVES("input x float32[3] = nan inf -inf; const s float32[] = 1; y = QuantizeLinear(x, s);"
          "expect y uint8[3] = 0 255 0");
}

Test(quantize, axes_blocks_and_types)
{
    GIVES("input x float32[2,3] = -0.2 0.5 0 -0.7 0.6 0.7; const s float32[3] = 0.01 0.1 0.00001;"
          "const z int16[3] = 1 -2 3; y = QuantizeLinear(x, s, z) axis=-1; expect y int16[2,3] = -19 3 3 -69 4 32767");
    GIVES("input x int8[3,2] = 63 54 -112 -108 -74 -41; const s float32[2,2] = 1 2 3 4;"
          "const z int8[2,2] = 94 -108 -2 117; y = DequantizeLinear(x, s, z) axis=0 block_size=2;"
          "expect y float32[3,2] = -31 324 -206 0 -216 -632");
    GIVES("input x float32[3] = -9 2.5 9; const s float32[] = 1; q = QuantizeLinear(x, s) output_dtype=22;"
          "y = DequantizeLinear(q, s); expect y float32[3] = -8 2 7");
    GIVES("input x float32[2] = 0.3 1000; const s float32[] = 1; q = QuantizeLinear(x, s) output_dtype=17;"
          "y = DequantizeLinear(q, s); expect y float32[2] = 0.3125 448");
    GIVES("input x float32[0,2]; const s float32[2] = 1 2; y = QuantizeLinear(x, s); expect y uint8[0,2]");
}

Test(quantize, dynamic_ranges_enclose_zero)
{
    GIVES("input x float32[4] = -1 0.3 2 0.77; y, s, z = DynamicQuantizeLinear(x); expect y uint8[4] = 0 111 255 150;"
          "expect s float32[] = 0.0117647; expect z uint8[] = 85");
    GIVES("input x float32[2] = -1 -4; y, s, z = DynamicQuantizeLinear(x); expect y uint8[2] = 191 0;"
          "expect s float32[] = 0.0156863; expect z uint8[] = 255");
    GIVES("input x float32[2] = 0 0; y, s, z = DynamicQuantizeLinear(x); expect y uint8[2] = 0 0;"
          "expect s float32[] = 1; expect z uint8[] = 0");
}

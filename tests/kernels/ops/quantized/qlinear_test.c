/* The operators on 8-bit tensors. Expected values are ONNX Runtime's, or follow from the specification. */
#include "tests/kernels/ops/on_ref.h"

Test(integer, convolutions)
{
    GIVES("input x uint8[1,2,3] = 168 188 199 98 162 31; const w int8[2,2,2] = 59 -67 11 50 -70 90 -81 46;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "const c float32[2] = 0.002 0.004; const n int8[2] = 0 0; const b int32[2] = 900 -70;"
          "y = QLinearConv(x, s, z, w, c, n, t, z, b) pads=[1,0]; expect y uint8[1,2,3] = 96 104 96 118 118 85");
    GIVES("input x uint8[1,1,2] = 5 255; const w uint8[2,1,1] = 0 10; const z uint8[] = 1; const n uint8[2] = 255 4;"
          "y = ConvInteger(x, w, z, n) pads=[1,0]; expect y int32[1,2,3] = 0 -1020 -64770 0 24 1524");
}

Test(integer, matrix_products)
{
    GIVES("input a uint8[2,2] = 1 2 3 4; input b int8[2,2] = 1 -1 2 -2; const r uint8[2] = 1 2;"
          "const c int8[2] = 0 -3; y = MatMulInteger(a, b, r, c); expect y int32[2,2] = 2 1 5 4");
    GIVES("import com.microsoft 1; input a uint8[3,2] = 254 181 2 174 176 40;"
          "const b int8[2,3] = 97 113 -69 75 -116 58; const s float32[] = 0.05; const z uint8[] = 101;"
          "const t float32[] = 0.07; const u uint8[] = 33; const c float32[2] = 0.002 0.004; const n int8[2] = 0 5;"
          "const d int32[2] = 900 -70;"
          "y = com.microsoft:QGemm(a, s, z, b, c, n, d, t, z) transA=1 transB=1 alpha=0.5;"
          "expect y uint8[2,2] = 101 139 116 92");
    GIVES("import com.microsoft 1; input a uint8[2,3] = 102 36 84 218 118 168;"
          "const b uint8[3,2] = 109 44 241 30 30 106; const s float32[] = 0.05; const z uint8[] = 101;"
          "const t float32[] = 0.07; const u uint8[] = 33; y = com.microsoft:QGemm(a, s, z, b, t, u, , , );"
          "expect y float32[2,2] = -46.8755 -3.6225 42.7945 21.4445");
    GIVES("import com.microsoft 1; input a uint8[2,3] = 241 131 11 236 240 130;"
          "const b uint8[3,2] = 85 45 186 13 0 249; const s float32[] = 0.05; const z uint8[] = 101;"
          "const t float32[] = 0.07; const u uint8[] = 33; const d float32[2] = -0.1 -0.2;"
          "y = com.microsoft:MatMulIntegerToFloat(a, b, s, t, z, u, d);"
          "expect y float32[2,2] = 51.84 -64.46 95.555 17.664");
    GIVES("import com.microsoft 1; input a float32[2,3] = 0.3 -0.9 0.2 -0.4 0.6 -0.2;"
          "const b int8[3,2] = -89 -10 -26 33 29 -122; const s float32[2] = 0.01 0.02;"
          "y = com.microsoft:DynamicQuantizeMatMul(a, b, s, , ); expect y float32[2,2] = 0.025 -1.142 0.142 0.964");
}

Test(integer, elementwise)
{
    GIVES("import com.microsoft 1; input a uint8[2,3] = 7 114 213 176 106 175; input b uint8[3] = 62 88 56;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearAdd(a, s, z, b, t, z, t, u); expect y uint8[2,3] = 0 29 68 48 24 41");
    GIVES("import com.microsoft 1; input a uint8[2,1] = 90 120; input b uint8[3] = 91 166 42;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearMul(a, s, z, b, t, u, t, z); expect y uint8[2,3] = 69 28 96 156 227 110");
    GIVES("import com.microsoft 1; input x uint8[5] = 12 177 62 96 77; const s float32[] = 0.05;"
          "const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33; const o float32[] = 0.004;"
          "y = com.microsoft:QLinearSigmoid(x, s, z, o, ); expect y uint8[5] = 3 245 31 109 58");
    GIVES("import com.microsoft 1; input x uint8[5] = 66 66 59 187 107; const s float32[] = 0.05;"
          "const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearLeakyRelu(x, s, z, t, u) alpha=0.3; expect y uint8[5] = 25 25 24 94 37");
    GIVES("import com.microsoft 1; input c bool[3] = 1 0 1; input a uint8[3] = 151 112 231; input b uint8[1] = 151;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearWhere(c, a, s, z, b, t, u, t, u); expect y uint8[3] = 69 151 126");
    GIVES("import com.microsoft 1; input a uint8[2,1] = 179 248; input b uint8[2,2] = 75 115 83 59;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearConcat(t, u, a, s, z, b, t, u) axis=-1;"
          "expect y uint8[2,3] = 89 75 115 138 83 59");
}

Test(integer, softmax_follows_its_opset_attribute)
{
    GIVES("import com.microsoft 1; input x int8[1,2,2] = -5 9 20 3; const s float32[] = 0.1;"
          "const o float32[] = 0.00390625; const z int8[] = -128;"
          "y = com.microsoft:QLinearSoftmax(x, s, z, o, z) axis=1 opset=13; expect y int8[1,2,2] = -109 37 109 -37");
    GIVES("import com.microsoft 1; input x int8[1,2,2] = -5 9 20 3; const s float32[] = 0.1;"
          "const o float32[] = 0.00390625; const z int8[] = -128;"
          "y = com.microsoft:QLinearSoftmax(x, s, z, o, z) axis=1 opset=11; expect y int8[1,2,2] = -115 -75 32 -99");
}

Test(integer, pools)
{
    GIVES("import com.microsoft 1; input x uint8[1,2,4] = 31 125 62 11 154 137 187 70; const s float32[] = 0.05;"
          "const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearAveragePool(x, s, z, t, z) kernel_shape=[3] pads=[1,1] strides=[2] "
          "count_include_pad=1; expect y uint8[1,2,2] = 90 76 122 123");
    GIVES("import com.microsoft 1; input x uint8[1,2,2,3] = 75 165 88 45 205 49 245 207 21 198 18 115;"
          "const s float32[] = 0.05; const z uint8[] = 101; const t float32[] = 0.07; const u uint8[] = 33;"
          "y = com.microsoft:QLinearGlobalAveragePool(x, s, z, t, z) channels_last=1;"
          "expect y uint8[1,1,1,3] = 129 135 78");
}

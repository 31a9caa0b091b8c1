/* MatMul, Gemm and GroupedMatMul. Expected values are ONNX Runtime's or the ONNX reference implementation's, or follow
 * from the specification. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(matmul, vectors_and_broadcast_batches)
{
    GIVES("input a float32[3] = -0.6 0.2 -0.8;"
          "input b float32[2,3,2] = 0.3 0.6 0.3 -0.8 0 -0.4 0.1 0.3 -0.6 -0.9 0 0.2; y = MatMul(a, b);"
          "expect y float32[2,2] = -0.12 -0.2 -0.18 -0.52");
    GIVES("input a float32[2,1,1,2] = -0.7 0.8 0 0.9; input b float32[2,2,1] = 0.1 0.4 0.5 0; y = MatMul(a, b);"
          "expect y float32[2,2,1,1] = 0.25 -0.35 0.36 0");
    GIVES("input a float32[3] = -0.2 0.3 -0.9; input b float32[3] = 0.2 0.1 -0.7; y = MatMul(a, b);"
          "expect y float32[] = 0.62");
    GIVES("input a float32[2,0]; input b float32[0,1]; y = MatMul(a, b); expect y float32[2,1] = 0 0");
    GIVES("input a int64[1,2] = 9007199254740993 1; input b int64[2,1] = 3 2; y = MatMul(a, b);"
          "expect y int64[1,1] = 27021597764222981");
    REFUSES(INVALID_MODEL, "A has 3 columns, but B has 2 rows", "input a float32[2,3]; y = MatMul(a, a); output y");
}

Test(matmul, gemm)
{
    GIVES("input a float32[3,2] = -0.6 -0.9 0.5 0.4 -0.2 0.9; input b float32[2,3] = -0.2 -0.4 0.8 -0.8 -0.2 -0.9;"
          "input c float32[2,1] = -0.3 0.4; y = Gemm(a, b, c) transA=1 transB=1 alpha=0.5 beta=2.0;"
          "expect y float32[2,2] = -0.72 -0.32 1.17 0.715");
    GIVES("input a float32[1,1] = 2; input c float32[1] = nan; y = Gemm(a, a, c) beta=0.0; expect y float32[1,1] = 4");
}

Test(matmul, gemm_of_any_rank)
{
    YIELDS("opset 29; input a float32[2] = 1 2; const b float32[3,2] = 1 2 3 4 5 6; const c float32[3] = 10 20 30;"
           "y = Gemm(a, b, c) transA=1 transB=1; expect y float32[3] = 15 31 47");
    YIELDS("opset 29; input a float32[2,2,2] = 1 2 3 4 5 6 7 8; const b float32[2,1] = 1 10;"
           "const c float32[2,2,1] = 100 200 300 400; y = Gemm(a, b, c) transA=1; expect y float32[2,2,1] = 131 242 "
           "375 486");
    YIELDS("opset 29; input a float32[2,2,1] = 1 2 3 4; const b float32[1,1] = 2; const c float32[2,1,1] = 10 20;"
           "y = Gemm(a, b, c); expect y float32[2,2,1] = 12 14 26 28");
    YIELDS("opset 29; input a float32[2,2,1] = 1 2 3 4; const b float32[1,1] = 2; const c float32[2,1] = 10 20;"
           "y = Gemm(a, b, c); expect y float32[2,2,1] = 12 24 16 28");
    GIVES("opset 29; input a int32[2,1,1] = 1 2; const b int32[1,1] = 2; const c int32[2,1,1] = 10 20;"
          "y = Gemm(a, b, c); expect y int32[2,1,1] = 12 24");
    STOPS(INVALID_MODEL, "both must have 2 axes",
          "opset 28; input a float32[1,2,2]; const b float32[2,2]; y = Gemm(a, b); output y");
    REFUSES(INVALID_MODEL, "B must have 2 axes", "opset 29; input a float32[1,2,2]; y = Gemm(a, a); output y");
}

#define EXPERTS "opset 29; input x float32[2,2] = 1 2 3 4; const w float32[2,2,2] = 1 0 1 1 0 2 0 0;"

Test(matmul, grouped)
{
    GIVES(EXPERTS "input i int32[2,2] = 0 1 1 1; const b float32[2,2] = 10 20 30 40; y = GroupedMatMul(x, w, i, b);"
                  "z = GroupedMatMul(x, w, i) transB=1; expect y float32[2,2,2] = 13 22 30 42 30 46 30 46;"
                  "expect z float32[2,2,2] = 1 3 4 0 8 0 8 0");
    REFUSES(INVALID_INPUT, "group index -1 is out of range for 2 groups",
            EXPERTS "input i int64[2,1] = 0 -1; y = GroupedMatMul(x, w, i); output y");
    REFUSES(INVALID_MODEL, "group_indices has shape [3, 1]",
            EXPERTS "input i int64[3,1]; y = GroupedMatMul(x, w, i); output y");
}

Test(matmul, grouped_with_every_length_different)
{
    GIVES("opset 29; input x float32[1,3] = 1 2 3; input i int64[1,1] = 1;"
          "const w float32[2,3,4] = 9 9 9 9 9 9 9 9 9 9 9 9  1 0 0 1 0 1 0 1 0 0 1 1;"
          "y = GroupedMatMul(x, w, i); expect y float32[1,1,4] = 1 2 3 6");
}

/* Einsum. Expected values are ONNX Runtime's or the ONNX reference implementation's, or follow from the specification.
 */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(einsum, equations)
{
    GIVES("input a float32[2,3] = -0.3 0 0 -0.8 -0.8 -0.4; input b float32[3,2] = 0.1 -0.8 0.8 0.7 0.1 0.4;"
          "y = Einsum(a, b) equation='bA,Aa'; expect y float32[2,2] = -0.03 -0.76 0.24 -0.08");
    GIVES("input a float32[2,1,2] = 0.5 -0.9 0.8 -0.9; input b float32[3,2] = 0.7 0.6 0.5 -0.7 0.6 0.9;"
          "y = Einsum(a, b) equation='...i, ...i -> ...'; expect y float32[2,3] = -0.19 0.88 -0.51 0.02 1.03 -0.33");
    GIVES("input a float32[2,2,3] = 0.6 0.4 -0.5 0.1 0 0.7 -0.3 -0.2 -0.5 0 0.1 -0.1;"
          "input b float32[3] = -0.3 0.1 0.2; input c float32[2] = -0.6 0.2;"
          "y = Einsum(a, b, c) equation='iij,j,k->ki'; expect y float32[2,2] = 0.144 0.006 -0.048 -0.002");
    GIVES("input a float32[3,3] = 0.4 -0.8 0.2 -0.1 0.8 -0.2 -0.4 0.4 0.7; y = Einsum(a) equation='ii';"
          "expect y float32[] = 1.9");
    GIVES("input a int64[2] = 9007199254740993 2; y = Einsum(a) equation='i->'; expect y int64[] = 9007199254740995");
    GIVES("input a float32[2,0]; y = Einsum(a, a) equation='ij,kj->ik'; expect y float32[2,2] = 0 0 0 0");
}

Test(einsum, bad_equations)
{
    REFUSES(INVALID_MODEL, "one term for each", "input a float32[2]; y = Einsum(a) equation='i,i'; output y");
    REFUSES(INVALID_MODEL, "no input has", "input a float32[2]; y = Einsum(a) equation='i->j'; output y");
    REFUSES(INVALID_MODEL, "distinct letters", "input a float32[2]; y = Einsum(a) equation='i->ii'; output y");
    REFUSES(INVALID_MODEL, "has length 3", "input a float32[2,3]; y = Einsum(a) equation='ii'; output y");
}

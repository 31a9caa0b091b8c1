/* NonZero, Compress, OneHot, Unique and ReverseSequence. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(index, non_zero_and_compress)
{
    YIELDS("input x float32[2,2] = -0 nan 0 1e-40; y = NonZero(x); expect y int64[2,2] = 0 1 1 1");
    YIELDS("input x bool[3,1] = 0 0 0; input s bool[] = 1; a = NonZero(x); b = NonZero(s); expect a int64[2,0];"
           "expect b int64[0,1]");
    YIELDS(MATRIX "input c bool[2] = 0 1; a = Compress(x, c); b = Compress(x, c) axis=-1; expect a int32[1] = 1;"
                  "expect b int32[2,1] = 1 4");
}

#define HOT "input i float32[3] = -1 1.9 2; const d int64[] = 2; const v int8[2] = 3 7; y = OneHot(i, d, v);"

Test(index, one_hot_wraps_from_opset_11)
{
    YIELDS("opset 9;" HOT "expect y int8[3,2] = 3 3 3 7 3 3");
    YIELDS("opset 11;" HOT "expect y int8[3,2] = 3 7 3 7 3 3");
}

Test(index, unique)
{
    YIELDS("input x string[4] = b a b ''; y, i, n, c = Unique(x) sorted=0; expect y string[3] = b a ''; expect i "
           "int64[3] = 0 1 3;"
           "expect n int64[4] = 0 1 0 2; expect c int64[3] = 2 1 1");
    YIELDS("input x float32[4] = nan 1 nan -inf; y, , , c = Unique(x); expect y float32[3] = -inf 1 nan;"
           "expect c int64[3] = 1 1 2");
    YIELDS("input x int8[2,3] = 1 0 1 5 9 5; y = Unique(x) axis=1; expect y int8[2,2] = 0 1 9 5");
    YIELDS("input x float32[3,17] = 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 2 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1"
           " -0.0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 2; y, i, n = Unique(x) axis=0; expect i int64[2] = 1 0; expect n "
           "int64[3] = 1 0 1");
    YIELDS("input x int8[0]; y, i = Unique(x); expect y int8[0]; expect i int64[0]");
}

Test(index, reverse_sequence)
{
    YIELDS(MATRIX "input n int64[2] = 0 2; y = ReverseSequence(x, n) batch_axis=0 time_axis=1;"
                  "expect y int32[2,3] = 0 1 2 4 3 5");
    STOPS(INVALID_INPUT, "holds 3", MATRIX "input n int64[3] = 1 1 3; y = ReverseSequence(x, n); output y");
}

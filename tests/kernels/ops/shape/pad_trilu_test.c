/* Pad and Trilu. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define PAD(pads, mode) "input x int32[3] = 1 2 3; input p int64[2] = " pads "; y = Pad(x, p) mode='" mode "';"

Test(pad, longer_than_the_axis_and_negative)
{
    YIELDS(PAD("5 1", "reflect") "expect y int32[9] = 2 1 2 3 2 1 2 3 2");
    YIELDS(PAD("4 1", "wrap") "expect y int32[8] = 3 1 2 3 1 2 3 1");
    YIELDS(PAD("-1 3", "wrap") "expect y int32[5] = 2 3 2 3 2");
    YIELDS(PAD("2 -2", "edge") "expect y int32[3] = 1 1 1");
    YIELDS(PAD("-4 3", "constant") "expect y int32[2] = 0 0");
    YIELDS(PAD("-1 -2", "reflect") "expect y int32[0]");
    STOPS(INVALID_MODEL, "cannot be padded", PAD("-2 -2", "constant") "output y");
    STOPS(INVALID_MODEL, "cannot be padded", PAD(INT64_HIGHEST " 1", "constant") "output y");
    STOPS(INVALID_MODEL, "no elements to repeat", PAD("-3 1", "edge") "output y");
}

Test(pad, has_each_opsets_meaning)
{
    YIELDS("opset 1; input x float32[1] = 1; y = Pad(x) paddings=[1,0] value=2.5; expect y float32[2] = 2.5 1");
    YIELDS("opset 2; input x float16[0]; y = Pad(x) pads=[0,1] value=2.5; expect y float16[1] = 2.5");
    YIELDS("input x string[1,1] = a; const p int64[2] = 1 0; const v string[] = b; const axes int32[1] = -1;"
           "y = Pad(x, p, v, axes); expect y string[1,2] = b a");
    YIELDS(MATRIX "const s int64[2] = 3 2; y = CenterCropPad(x, s); expect y int32[3,2] = 0 1 3 4 0 0");
}

Test(trilu, with_extreme_diagonals)
{
    YIELDS(MATRIX "input low int64[] = " INT64_LOWEST "; input high int64[] = " INT64_HIGHEST "; a = Trilu(x, low);"
                  "b = Trilu(x, high); c = Trilu(x) upper=0; expect a int32[2,3] = 0 1 2 3 4 5; expect b int32[2,3] = "
                  "0 0 0 0 0 0;"
                  "expect c int32[2,3] = 0 0 0 3 4 0");
}

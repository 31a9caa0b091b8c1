/* Shape, ConstantOfShape, Range and EyeLike. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(generators, shape_clamps_its_range)
{
    YIELDS("input x float32[2,3,4]; a = Shape(x) start=-9 end=-1; b = Shape(x) start=2 end=1; c = Size(x);"
           "d = Shape(x) start=1 end=" INT64_HIGHEST
           "; expect a int64[2] = 2 3; expect b int64[0]; expect c int64[] = 24;"
           "expect d int64[2] = 3 4");
    REFUSES(UNSUPPORTED, "start", "opset 14; input x float32[2]; y = Shape(x) start=1; output y");
}

Test(generators, constant_of_shape)
{
    YIELDS("input s int64[2] = 1 2; input none int64[0]; input zero int64[1] = 0;"
           "a = ConstantOfShape(s) value=<int64[1] = " INT64_HIGHEST
           ">; b = ConstantOfShape(none); c = ConstantOfShape(zero);"
           "expect a int64[1,2] = " INT64_HIGHEST " " INT64_HIGHEST "; expect b float32[] = 0; expect c float32[0]");
    STOPS(INVALID_MODEL, "negative", "input s int64[1] = -1; y = ConstantOfShape(s); output y");
}

#define RANGE(type, start, limit, delta)                                                          \
    "input a " type "[] = " start "; input b " type "[] = " limit "; input c " type "[] = " delta \
    "; y = Range(a, b, c);"

Test(generators, range_is_exact_at_the_ends_of_int64)
{
    YIELDS(RANGE("int64", INT64_LOWEST, INT64_HIGHEST, INT64_HIGHEST) "expect y int64[3] = " INT64_LOWEST
                                                                      " -1 9223372036854775806");
    YIELDS(RANGE("int32", "10", "4", "-3") "expect y int32[2] = 10 7");
    YIELDS(RANGE("float32", "1", "0", "0.5") "expect y float32[0]");
    STOPS(INVALID_INPUT, "delta is 0", RANGE("int32", "0", "4", "0") "output y");
    STOPS(INVALID_INPUT, "no countable length", RANGE("float32", "0", "nan", "1") "output y");
}

Test(generators, eye_like)
{
    YIELDS(MATRIX "a = EyeLike(x) k=1 dtype=9; b = EyeLike(x) k=" INT64_LOWEST ";"
                  "expect a bool[2,3] = 0 1 0 0 0 1; expect b int32[2,3] = 0 0 0 0 0 0");
}

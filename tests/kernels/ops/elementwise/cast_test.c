/* Cast, CastLike and BitCast. */
#include "tests/kernels/ops/on_ref.h"

Test(cast, numbers)
{
    GIVES("input x float32[4] = -2.9 2.9 -0 nan; a = Cast(x) to=6; b = Cast(x) to=9; expect a int32[4] = -2 2 0 0;"
          "expect b bool[4] = 1 1 0 1");
    GIVES("input x int16[2] = 200 256; a = Cast(x) to=3; b = Cast(x) to=9; expect a int8[2] = -56 0;"
          "expect b bool[2] = 1 1");
    GIVES("input x uint64[1] = " UINT64_HIGHEST "; a = Cast(x) to=11; b = Cast(x) to=7; c = Cast(x) to=10;"
          "expect a float64[1] = 18446744073709551616; expect b int64[1] = -1; expect c float16[1] = inf");
    GIVES("input x float32[3] = 8 -9 3; y = Cast(x) to=22; z = Cast(y) to=6; expect z int32[3] = -8 7 3");
    GIVES("input x float32[2] = 1.5 -2; input like int8[0]; y = CastLike(x, like); expect y int8[2] = 1 -2");
    GIVES("opset 1; input x float32[1] = 2.5; y = Cast(x) to='INT64'; expect y int64[1] = 2");
    REFUSES(INVALID_MODEL, "cannot convert to complex64", "input x float32[1]; y = Cast(x) to=14; output y");
    REFUSES(INVALID_MODEL, "\"to\" is missing", "input x float32[1]; y = Cast(x); output y");
}

Test(cast, a_float_wraps_in_a_narrow_integer)
{
    GIVES("input x float32[6] = -1.5 256.5 200 70000 3e9 nan; a = Cast(x) to=2; b = Cast(x) to=3; c = Cast(x) to=5;"
          "expect a uint8[6] = 255 0 200 112 0 0; expect b int8[6] = -1 0 -56 112 0 0;"
          "expect c int16[6] = -1 256 200 4464 0 0");
}

static void expect_round_trip(int opset, const char *values, const char *attributes, const char *expected)
{
    GIVES("opset %d; input x float32[3] = %s; s = Cast(x) %s; y = Cast(s) to=1; expect y float32[3] = %s", opset,
          values, attributes, expected);
}

Test(cast, small_floats)
{
    expect_round_trip(19, "1000 -inf 17", "to=17", "448 -448 16");
    expect_round_trip(19, "1000 -inf 19", "to=17 saturate=0", "nan nan 20");
    expect_round_trip(23, "1000 inf 1", "to=18", "240 nan 1");
    expect_round_trip(24, "1000 inf 1", "to=18", "240 240 1");
    expect_round_trip(24, "4 5 6", "to=24", "4 8 8");
    expect_round_trip(24, "4 5 7", "to=24 round_mode='down'", "4 4 4");
    expect_round_trip(24, "5 6 0", "to=24 round_mode='nearest' saturate=0", "4 8 nan");
}

Test(cast, strings)
{
    GIVES("input x float32[6] = 0.1 100000 314.15926 -inf nan 2.5e-7; y = Cast(x) to=8;"
          "expect y string[6] = '0.1' '100000' '314.15927' '-INF' 'NaN' '2.5e-07'");
    GIVES("input x string[5] = '1E8' '+inf' 'nAn' '-0.5' ' 3 '; y = Cast(x) to=1; expect y float32[5] = 1e8 inf nan "
          "-0.5 3");
    GIVES("input x string[2] = '9007199254740993' '100.5'; y = Cast(x) to=7; z = Cast(y) to=8;"
          "expect y int64[2] = 9007199254740993 100; expect z string[2] = '9007199254740993' '100'");
    REFUSES(INVALID_INPUT, "\"12px\", which is not a number", "input x string[1] = '12px'; y = Cast(x) to=1; output y");
}

Test(cast, bits)
{
    GIVES("opset 26; input x float32[2] = 1 -0; y = BitCast(x) to=6; expect y int32[2] = 1065353216 -2147483648");
    GIVES("opset 26; input x int32[2] = -1 5; s = Cast(x) to=22; u = BitCast(s) to=21; y = Cast(u) to=6;"
          "expect y int32[2] = 15 5");
    REFUSES(INVALID_MODEL, "another width", "opset 26; input x float32[2]; y = BitCast(x) to=7; output y");
}

Test(cast, six_bit_floats_round_to_even_and_saturate)
{
    GIVES("opset 28; input x float32[6] = 0.0625 0.1875 -1.0625 7.3 100 -inf; a = Cast(x) to=27 saturate=0; b = "
          "Cast(x) to=28;"
          "c = Cast(a) to=1; d = Cast(b) to=1; expect c float32[6] = 0 0.25 -1 7.5 7.5 -7.5;"
          "expect d float32[6] = 0.0625 0.1875 -1 7 28 -28");
    GIVES("opset 28; input x float32[3] = 2.2 -9 100; const s float32[] = 2; const w float6e2m3[5] = 0.125 -7.5 1 3.25 "
          "-0.875;"
          "q = QuantizeLinear(x, s) output_dtype=28; y = DequantizeLinear(q, s); z = DequantizeLinear(w, s);"
          "expect y float32[3] = 2 -8 56; expect z float32[5] = 0.25 -15 2 6.5 -1.75");
}

/* Reductions, running totals and TopK. */
#include "tests/kernels/ops/on_ref.h"

#define CUBE "input x float32[2,2,2] = 1 2 4 -3 0 5 2 2;"

Test(reduce, each_reduction_over_axes_that_are_apart)
{
    static const char *const cases[][2] = {
        {"Sum", "8 5"},
        {"Mean", "2 1.25"},
        {"Max", "5 4"},
        {"Min", "0 -3"},
        {"Prod", "0 -48"},
        {"L1", "8 11"},
        {"L2", "5.477226 5.744563"},
        {"SumSquare", "30 33"},
        {"LogSum", "2.079442 1.609438"},
        {"LogSumExp", "5.072172 4.240262"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        GIVES(CUBE "const a int64[2] = -1 0; y = Reduce%s(x, a) keepdims=0; expect y float32[2] = %s", cases[i][0],
              cases[i][1]);
}

Test(reduce, axes_in_every_form)
{
    GIVES("opset 11;" CUBE "y = ReduceSum(x) axes=[1]; expect y float32[2,1,2] = 5 -1 2 7");
    GIVES("opset 17;" CUBE "y = ReduceMax(x) axes=[2] keepdims=0; expect y float32[2,2] = 2 4 5 2");
    GIVES(CUBE "input a int64[0]; y = ReduceSum(x, a); z = ReduceSumSquare(x, a) noop_with_empty_axes=1;"
               "expect y float32[1,1,1] = 13; expect z float32[2,2,2] = 1 4 16 9 0 25 4 4");
    GIVES("input x float32[] = 3; y = ReduceMean(x); expect y float32[] = 3");
    REFUSES(INVALID_MODEL, "axis 3 is out of range", CUBE "const a int64[1] = 3; y = ReduceSum(x, a); output y");
    REFUSES(INVALID_MODEL, "before opset 18", "opset 17;" CUBE "const a int64[1] = 0; y = ReduceMean(x, a); output y");
}

Test(reduce, nothing_gives_the_identity)
{
    static const char *const cases[][3] = {
        {"Sum", "float32", "0"},   {"Prod", "int64", "1"},         {"Max", "float32", "-inf"},
        {"Min", "float16", "inf"}, {"Max", "int64", INT64_LOWEST}, {"Min", "uint8", "255"},
        {"Max", "bool", "0"},      {"Min", "bool", "1"},           {"LogSumExp", "float32", "-inf"},
        {"Mean", "float32", "0"},  {"Mean", "float16", "0"},       {"Mean", "int32", "0"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        GIVES("input x %s[3,0]; y = Reduce%s(x) keepdims=0; expect y %s[] = %s", cases[i][1], cases[i][0], cases[i][1],
              cases[i][2]);
}

Test(reduce, extremes)
{
    GIVES("input x int64[3] = 9007199254740993 2 -4; a = ReduceSum(x); b = ReduceMax(x); c = ReduceMean(x);"
          "d = ReduceL1(x); expect a int64[1] = 9007199254740991; expect b int64[1] = 9007199254740993;"
          "expect c int64[1] = 3002399751580330; expect d int64[1] = 9007199254740999");
    GIVES("input x float32[3] = 1 nan 2; a = ReduceMax(x); b = ReduceMin(x); expect a float32[1] = nan;"
          "expect b float32[1] = nan");
    GIVES("input x float64[2] = 1000 1000; y = ReduceLogSumExp(x); expect y float64[1] = 1000.693147");
}

Test(reduce, arguments_of_extremes)
{
    GIVES("input x float32[2,3] = 0 -0 -1 1 nan 7; a = ArgMax(x) axis=1 keepdims=0;"
          "b = ArgMax(x) axis=-1 select_last_index=1; c = ArgMin(x) axis=1; expect a int64[2] = 0 1;"
          "expect b int64[2,1] = 1 1; expect c int64[2,1] = 2 1");
    GIVES("input x uint64[3] = 9007199254740993 " UINT64_HIGHEST " 9007199254740992; a = ArgMax(x); b = ArgMin(x);"
          "expect a int64[1] = 1; expect b int64[1] = 2");
    REFUSES(INVALID_INPUT, "is empty", "input x float32[0,2]; y = ArgMax(x); output y");
}

Test(reduce, running_totals)
{
    GIVES("opset 26; input x float32[3,2] = 1 2 3 4 5 6; input axis int32[] = -2;"
          "a = CumSum(x, axis) exclusive=1 reverse=1; b = CumProd(x, axis); expect a float32[3,2] = 8 10 5 6 0 0;"
          "expect b float32[3,2] = 1 2 3 8 15 48");
    GIVES("input x int64[2] = 9007199254740992 1; const axis int64[1] = 0; y = CumSum(x, axis);"
          "expect y int64[2] = 9007199254740992 9007199254740993");
}

Test(top_k, ties_take_the_lower_index)
{
    GIVES("input x float32[7] = 2 5 -0 5 nan 0 2; input k int64[1] = 4; v, i = TopK(x, k); w, j = TopK(x, k) largest=0;"
          "expect v float32[4] = nan 5 5 2; expect i int64[4] = 4 1 3 0; expect w float32[4] = 0 0 2 2;"
          "expect j int64[4] = 2 5 0 6");
}

Test(top_k, axes_types_and_limits)
{
    GIVES("opset 9; input x int64[3,2] = 9007199254740992 1 9007199254740993 3 0 2; v, i = TopK(x) k=2 axis=0;"
          "expect v int64[2,2] = 9007199254740993 3 9007199254740992 2; expect i int64[2,2] = 1 1 0 2");
    GIVES("input x float32[2,3]; const k int64[1] = 0; v, i = TopK(x, k); expect v float32[2,0]; expect i int64[2,0]");
    REFUSES(INVALID_INPUT, "k is 4, but axis 1 has 3",
            "input x float32[2,3]; input k int64[1] = 4; v, i = TopK(x, k); output v");
    REFUSES(INVALID_MODEL, "k must be the second input", "input x float32[3]; v, i = TopK(x); output v");
}

Test(cumulative, logarithms_of_sums)
{
    GIVES("opset 29; input x float32[3,4] = 1000 1000 -inf 0 -inf -inf 2 nan inf inf -inf nan; y = LogCumSumExp(x) "
          "axis=-1;"
          "expect y float32[3,4] = 1000 1000.6931 1000.6931 1000.6931 -inf -inf 2 nan inf inf inf nan");
    GIVES("opset 29; input x float32[2,1] = 0 0; y = LogCumSumExp(x); expect y float32[2,1] = 0 0.6931472");
    REFUSES(INVALID_MODEL, "axis", "opset 29; input x float32[]; y = LogCumSumExp(x); output y");
}

#include "tests/kernels/ops/movement.h"

Test(gather, a_bad_index_is_an_error_that_names_it)
{
    static const char *const indices[] = {"5", "-6", "4294967296", INT64_HIGHEST, INT64_LOWEST};
    static const char *const nodes[] = {"Gather(x, one)",           "Gather(x, i)",
                                        "GatherElements(x, i)",     "GatherND(x, tuples)",
                                        "ScatterElements(x, i, u)", "ScatterND(x, tuples, u)"};

    for (size_t i = 0; i < PRT_COUNT(indices); i++)
        for (size_t node = 0; node < PRT_COUNT(nodes); node++)
            STOPS(INVALID_INPUT, indices[i],
                  ROW
                  "input one int64[] = %s; input i int64[2] = 0 %s; input tuples int64[2,1] = 0 %s; input u int32[2];"
                  "y = %s; output y",
                  indices[i], indices[i], indices[i], nodes[node]);
    STOPS(INVALID_INPUT, "length 0", "input x float32[0]; input i int32[1] = 0; y = Gather(x, i); output y");
}

Test(gather, ranks_and_empty_indices)
{
    YIELDS(MATRIX "input i int32[] = -1; input none int64[0,4]; a = Gather(x, i) axis=1; b = Gather(x, none) axis=1;"
                  "expect a int32[2] = 2 5; expect b int32[2,0,4]");
    YIELDS(MATRIX "input i int64[2,1] = 2 -3; y = GatherND(x, i) batch_dims=1; expect y int32[2] = 2 3");
    YIELDS(MATRIX "input i int64[1,2] = 1 -2; y = GatherElements(x, i); expect y int32[1,2] = 3 1");
    STOPS(INVALID_MODEL, "batch axis 0", MATRIX "input i int64[1,1] = 0; y = GatherND(x, i) batch_dims=1; output y");
    STOPS(INVALID_MODEL, "longer than the data", MATRIX "input i int64[1,4]; y = GatherElements(x, i); output y");
}

Test(gather, tensorflow_refuses_negative_indices)
{
    YIELDS(MATRIX "input i int32[2,2] = 2 0 1 1; const a int32[] = -1; y = " TENSORFLOW
                  "GatherV2(x, i, a) batch_dims=-1;"
                  "expect y int32[2,2] = 2 0 4 4");
    YIELDS(MATRIX "input i int32[3,1] = -1 1 2; y = " TENSORFLOW "GatherNd(x, i) bad_indices_policy='IGNORE';"
                  "expect y int32[3,3] = 0 0 0 3 4 5 0 0 0");
    YIELDS(ROW "input i int32[1,0]; y = GatherNd(x, i); expect y int32[1,5] = 0 1 2 3 4");
    STOPS(INVALID_INPUT, "may not be negative",
          ROW "input i int32[2] = 0 -1; const a int32[] = 0; y = " TENSORFLOW "GatherV2(x, i, a); output y");
    STOPS(INVALID_INPUT, "may not be negative",
          ROW "input i int32[1,1] = -1; y = " TENSORFLOW "GatherNd(x, i); output y");
}

Test(scatter, duplicates_apply_in_order)
{
    static const char *const cases[][2] = {{"none", "0 1 2 3 -7"},
                                           {"add", "0 1 2 3 6"},
                                           {"mul", "0 1 2 3 -252"},
                                           {"max", "0 1 2 3 9"},
                                           {"min", "0 1 2 3 -7"}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        YIELDS(ROW "input i int64[2] = 4 -1; input t int64[2,1] = -1 4; input u int32[2] = 9 -7;"
                   "a = ScatterElements(x, i, u) reduction='%s'; b = ScatterND(x, t, u) reduction='%s';"
                   "expect a int32[5] = %s; expect b int32[5] = %s",
               cases[i][0], cases[i][0], cases[i][1], cases[i][1]);
    YIELDS("input x uint64[1] = 1; input i int64[1] = 0; input u uint64[1] = " UINT64_HIGHEST ";"
           "y = ScatterElements(x, i, u) reduction='max'; expect y uint64[1] = " UINT64_HIGHEST);
    YIELDS("input x float32[1] = 1; input i int64[2] = 0 0; input u float32[2] = nan 0;"
           "y = ScatterElements(x, i, u) reduction='min'; expect y float32[1] = nan");
    YIELDS("opset 9;" ROW "input i int64[0]; input u int32[0]; y = Scatter(x, i, u); expect y int32[5] = 0 1 2 3 4");
}

#define CACHE "opset 24; input x int32[1,3,1] = 0 1 2; input u int32[1,2,1] = 8 9; input w int64[1] = 2;"

Test(scatter, tensor_scatter)
{
    YIELDS(CACHE "y = TensorScatter(x, u, w) mode='circular'; expect y int32[1,3,1] = 9 1 8");
    STOPS(INVALID_INPUT, "do not fit", CACHE "y = TensorScatter(x, u, w); output y");
}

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

Test(selecting, non_zero_and_compress)
{
    YIELDS("input x float32[2,2] = -0 nan 0 1e-40; y = NonZero(x); expect y int64[2,2] = 0 1 1 1");
    YIELDS("input x bool[3,1] = 0 0 0; input s bool[] = 1; a = NonZero(x); b = NonZero(s); expect a int64[2,0];"
           "expect b int64[0,1]");
    YIELDS(MATRIX "input c bool[2] = 0 1; a = Compress(x, c); b = Compress(x, c) axis=-1; expect a int32[1] = 1;"
                  "expect b int32[2,1] = 1 4");
}

#define HOT "input i float32[3] = -1 1.9 2; const d int64[] = 2; const v int8[2] = 3 7; y = OneHot(i, d, v);"

Test(selecting, one_hot_wraps_from_opset_11)
{
    YIELDS("opset 9;" HOT "expect y int8[3,2] = 3 3 3 7 3 3");
    YIELDS("opset 11;" HOT "expect y int8[3,2] = 3 7 3 7 3 3");
}

Test(selecting, trilu_with_extreme_diagonals)
{
    YIELDS(MATRIX "input low int64[] = " INT64_LOWEST "; input high int64[] = " INT64_HIGHEST "; a = Trilu(x, low);"
                  "b = Trilu(x, high); c = Trilu(x) upper=0; expect a int32[2,3] = 0 1 2 3 4 5; expect b int32[2,3] = "
                  "0 0 0 0 0 0;"
                  "expect c int32[2,3] = 0 0 0 3 4 0");
}

Test(selecting, unique)
{
    YIELDS("input x string[4] = b a b ''; y, i, n, c = Unique(x) sorted=0; expect y string[3] = b a ''; expect i "
           "int64[3] = 0 1 3;"
           "expect n int64[4] = 0 1 0 2; expect c int64[3] = 2 1 1");
    YIELDS("input x float32[4] = nan 1 nan -inf; y, , , c = Unique(x); expect y float32[3] = -inf 1 nan;"
           "expect c int64[3] = 1 1 2");
    YIELDS("input x int8[2,3] = 1 0 1 5 9 5; y = Unique(x) axis=1; expect y int8[2,2] = 0 1 9 5");
    YIELDS("input x int8[0]; y, i = Unique(x); expect y int8[0]; expect i int64[0]");
}

Test(selecting, reverse_sequence)
{
    YIELDS(MATRIX "input n int64[2] = 0 2; y = ReverseSequence(x, n) batch_axis=0 time_axis=1;"
                  "expect y int32[2,3] = 0 1 2 4 3 5");
    STOPS(INVALID_INPUT, "holds 3", MATRIX "input n int64[3] = 1 1 3; y = ReverseSequence(x, n); output y");
}

/* The first two boxes overlap by exactly a third. */
#define BOXES "0 0 1 2  1 3 0 1  5 5 6 6;"
#define SUPPRESS(scores, iou)                                                                                      \
    "input b float32[1,3,4] = " BOXES "input s float32[1,1,3] = " scores "; input m int64[1] = " INT64_HIGHEST ";" \
    "input t float32[1] = " iou "; const least float32[] = 0.5;"

Test(suppression, thresholds_are_strict_and_ties_go_to_the_lower_index)
{
    YIELDS(SUPPRESS("1 1 0.5", "0.3") "y = NonMaxSuppression(b, s, m, t, least); expect y int64[1,3] = 0 0 0");
    YIELDS(SUPPRESS("-inf 1 nan", "0.33333334") "y = NonMaxSuppression(b, s, m, t); expect y int64[2,3] = 0 0 1 0 0 0");
    YIELDS(SUPPRESS("1 1 1", "0") "y = NonMaxSuppression(b, s); expect y int64[0,3]");
    STOPS(INVALID_INPUT, "from 0 to 1", SUPPRESS("1 1 1", "2") "y = NonMaxSuppression(b, s, m, t); output y");
}

#define SUPPRESS_V5(sigma)                                                                                          \
    "input b float32[3,4] = " BOXES "input s float32[3] = 1 0.9 0.8; const m int32[] = 4; const t float32[] = 0.3;" \
    "const least float32[] = 0; const sigma float32[] = " sigma ";"                                                 \
    "i, kept, n = " TENSORFLOW "NonMaxSuppressionV5(b, s, m, t, least, sigma) "

/* 0.9 exp(-(1/3)^2 / (2 * 0.25)) is 0.720664. */
Test(suppression, tensorflow_pads_and_lowers_scores)
{
    YIELDS(SUPPRESS_V5("0") "pad_to_max_output_size=1; expect i int32[4] = 0 2 0 0; expect kept float32[4] = 1 0.8 0 0;"
                            "expect n int32[] = 2");
    YIELDS(SUPPRESS_V5(
        "0.25") "; expect i int32[3] = 0 2 1; expect kept float32[3] = 1 0.8 0.720664; expect n int32[] = 3");
}

Test(scatter, means_include_the_data)
{
    YIELDS("opset 29; input x float32[4] = 1 2 3 4; input i int64[6] = 0 1 0 1 2 1; input u float32[6] = 1 2 3 4 5 6;"
           "y = ScatterElements(x, i, u) reduction='mean'; expect y float32[4] = 1.6666667 3.5 4 4");
    YIELDS("opset 29; input x int64[2,2] = " INT64_HIGHEST " -1 7 8; input i int32[2,1] = 0 -2;"
           "input u int64[2,2] = " INT64_HIGHEST " 0 " INT64_HIGHEST " 0; y = ScatterND(x, i, u) reduction='mean';"
           "expect y int64[2,2] = " INT64_HIGHEST " -1 7 8");
    REFUSES(INVALID_MODEL, "averaged data is bool",
            "opset 29; input x bool[1]; input i int64[1] = 0; y = ScatterElements(x, i, x) reduction='mean'; output y");
    REFUSES(UNSUPPORTED, "is \"mean\"",
            "opset 28; input x int8[1]; input i int64[1] = 0; y = ScatterElements(x, i, x) reduction='mean'; output y");
}

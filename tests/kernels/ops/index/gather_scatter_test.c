/* The gathers and scatters. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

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

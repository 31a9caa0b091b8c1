/* Reductions, searches, running sums and normalizations, in other types than float32 and in awkward shapes. */
#include "tests/backends/simd/blocks/edges.h"

#define REDUCED_TYPES (PRT_FLOAT_TYPES | PRT_TYPE(PRT_INT32) | PRT_TYPE(PRT_UINT32) | PRT_TYPE(PRT_INT64))

/* Wide rows, small matrices, long runs of narrow rows, and axes that take several passes. */
static const char *const forms[][2] = {{"3,5,1100", "[1] = 1"}, {"401,3", "[1] = 1"}, {"90,7,2", "[1] = 1"},
                                       {"2,1301,3", "[1] = 1"}, {"41,67", "[1] = 1"}, {"5,4,3,6,7", "[3] = 0 2 4"},
                                       {"1203,1", "[1] = 1"},   {"2500", "[1] = 0"}};

Test(simd_folds, reductions)
{
    static const char *const names[] = {"Sum", "Mean", "Max",       "Min",    "Prod",
                                        "L1",  "L2",   "SumSquare", "LogSum", "LogSumExp"};
    size_t trial = 0;

    FOR_EACH_TYPE(type, REDUCED_TYPES)
        for (size_t i = 0; i < PRT_COUNT(names); i++, trial++) {
            const char *const *form = forms[trial % PRT_COUNT(forms)];

            expect_simd_kernel_within(
                "reduce", tolerance_for(type),
                model_from_text("input x %s[%s] ~ %s; const axes int64%s; y = Reduce%s(x, axes); output y",
                                prt_type_name(type), form[0], prt_type_is_float(type) ? "0.9 1.1" : "1 9", form[1],
                                names[i]));
        }
}

Test(simd_folds, extremes_and_overflow)
{
    static const char *const nodes[] = {"ReduceMax(x, axes)", "ReduceMin(x, axes)", "ArgMax(x) axis=1",
                                        "ArgMin(x) axis=1 select_last_index=1"};
    static const char *const of_wide[] = {"ReduceSum(x, axes)", "ReduceProd(x, axes)", "ReduceL1(x, axes)",
                                          "ReduceMean(x, axes)", "CumSum(x, one)"};
    static const char text[] = "input x %s[%s]; const axes int64[1] = 1; const one int64[] = 1; y = %s; output y";

    FOR_EACH_TYPE(type, REDUCED_TYPES | PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8))
        for (size_t i = 0; i < PRT_COUNT(nodes); i++)
            expect_simd_kernel_within(
                "", exactly,
                with_edges(model_from_text(text, prt_type_name(type), forms[1 + (i + type) % 4][0], nodes[i])));
    FOR_EACH_TYPE(type, REDUCED_TYPES & PRT_INTEGER_TYPES)
        for (size_t i = 0; i < PRT_COUNT(of_wide); i++)
            expect_simd_kernel_within("", exactly,
                                      with_edges(model_from_text(text, prt_type_name(type), "401,3", of_wide[i])));
}

Test(simd_folds, extremes_of_long_rows_of_bytes)
{
    static const char *const inputs[] = {"int8[40,16] ~ -128 127", "int8[9,91] ~ -9 -2", "uint8[40,33] ~ 0 255"};

    for (size_t i = 0; i < PRT_COUNT(inputs); i++) {
        expect_simd_kernel_within(
            "arg_reduce", exactly,
            model_from_text("input x %s; y = ArgMax(x) axis=1; z = ArgMin(x) axis=1; output y z", inputs[i]));
        expect_simd_kernel_within(
            "reduce_blocks", exactly,
            model_from_text("input x %s; const a int64[1] = 1; y = ReduceMax(x, a); z = ReduceMin(x, a); output y z",
                            inputs[i]));
    }
}

Test(simd_folds, searches_down_long_columns)
{
    FOR_EACH_TYPE(type, REDUCED_TYPES) {
        test_model *model = model_from_text(
            "input x %s[2,70,131] ~ 0 40; y = ArgMax(x) axis=1; z = ArgMin(x) axis=1 select_last_index=1\n"
            "input w %s[64,29]; u = ArgMin(w); output y z u",
            prt_type_name(type), prt_type_name(type));

        expect_simd_kernel_within("arg_reduce", exactly,
                                  type == PRT_INT64 || type == PRT_FLOAT64 ? with_edges(model) : model);
    }
}

Test(simd_folds, along_one_axis)
{
    static const char *const nodes[] = {
        "Softmax(x) axis=1",         "LogSoftmax(x) axis=1",          "Hardmax(x) axis=1",
        "LpNormalization(x) axis=1", "LpNormalization(x) axis=1 p=1", "ReduceLogSumExp(x, axes)"};

    FOR_EACH_TYPE(type, PRT_FLOAT_TYPES)
        for (size_t i = 0; i < PRT_COUNT(nodes); i++) {
            test_model *model = model_from_text("opset 22; input x %s[%s]; const axes int64[1] = 1; y = %s; output y",
                                                prt_type_name(type), forms[1 + (i + type) % 3][0], nodes[i]);

            expect_simd_kernel_within("", tolerance_for(type),
                                      type == PRT_FLOAT32 ? with_special_values(model) : model);
        }
}

Test(simd_folds, norms_beyond_float32)
{
    static const char *const rows[] = {"3e30 4e30", "3e-30 4e-30", "0 0"};

    for (size_t i = 0; i < PRT_COUNT(rows); i++)
        expect_simd_kernel("lp_normalization",
                           model_from_text("input x float32[2,2] = 1 2 %s; y = LpNormalization(x); output y", rows[i]));
}

Test(simd_folds, running_sums)
{
    FOR_EACH_TYPE(type, REDUCED_TYPES)
        for (int mode = 0; mode < 4; mode++)
            expect_simd_kernel_within(
                "", tolerance_for(type),
                model_from_text("input x %s[3,37,%d] ~ 0 3; const axis int64[] = 1; y = CumSum(x, "
                                "axis) exclusive=%d reverse=%d; output y",
                                prt_type_name(type), (mode + (int)type) % 3 ? 70 : 1, mode % 2, mode / 2));
}

Test(simd_folds, normalizations)
{
    static const char *const nodes[] = {"y = LayerNormalization(x, row, row)",
                                        "y, m, d = LayerNormalization(x, row) axis=2; output m d",
                                        "y = RMSNormalization(x, row)",
                                        "y = InstanceNormalization(x, s, s)",
                                        "y = GroupNormalization(x, s, s) num_groups=2",
                                        "y = BatchNormalization(x, s, s, s, s)",
                                        "y, m, v = BatchNormalization(x, s, s, s, s) training_mode=1; output m v",
                                        "y = MeanVarianceNormalization(x)"};

    FOR_EACH_TYPE(type, PRT_FLOAT_TYPES)
        for (size_t i = 0; i < PRT_COUNT(nodes); i++) {
            const char *name = prt_type_name(type);

            expect_simd_kernel_within(
                "", tolerance_for(type),
                model_from_text(
                    "opset 23; input x %s[2,6,9,13] ~ 1 3; const row %s[13]; const s %s[6] ~ 1 2\n%s; output y", name,
                    name, name, nodes[i]));
        }
}

Test(simd_folds, training_on_large_planes)
{
    expect_simd_kernel("batch_normalization_blocks",
                       model_from_text("input x float32[3,5,17,19] ~ 1000 1001; const s float32[5] ~ 1 2\n"
                                       "y, m, v = BatchNormalization(x, s, s, s, s) training_mode=1; output y m v"));
}

/* A step may overwrite its input or write into a slice only if the kernel that runs it allows that. */
Test(simd_folds, beside_aliased_tensors)
{
    FOR_EACH_TYPE(type, PRT_TYPE(PRT_FLOAT16) | PRT_TYPE(PRT_FLOAT64)) {
        const char *name = prt_type_name(type);
        test_model *model = model_from_text(
            "input i %s[1,4,16,16]; const s %s[16] ~ 1 2; x = Transpose(i) perm=[0,3,1,2]\n"
            "a = Abs(x); b = Max(x, a, x); c = BatchNormalization(b, s, s, s, s); d = InstanceNormalization(a, s, s)\n"
            "e = Concat(c, d) axis=1; f = Neg(e); y = LayerNormalization(f, s); output y",
            name, name);
        const prt_options options = options_for(PRT_BACKEND_CPU);
        test_run *run = must_run(model, &options);

        expect_reference_outputs(run, model,
                                 type == PRT_FLOAT64 ? tolerance_for(type) : (tolerance){.of_largest = 0x1p-9});
        free_test_run(run);
        free_test_model(model);
    }
}

Test(simd_folds, empty_tensors)
{
    static const char *const nodes[] = {"ReduceSum(x, axes)",        "ReduceMax(x, axes)", "ReduceLogSumExp(x, axes)",
                                        "Softmax(x) axis=1",         "Hardmax(x) axis=1",  "CumSum(x, one)",
                                        "LpNormalization(x) axis=1", "Add(x, x)",          "Cast(x) to=6"};
    static const char *const types[] = {"float16", "float64"};

    for (size_t i = 0; i < 2 * PRT_COUNT(nodes); i++)
        expect_like_reference(
            options_for(PRT_BACKEND_CPU), NULL,
            model_from_text("input x %s[3,0,2]; const axes int64[1] = 1; const one int64[] = 1; y = %s; output y",
                            types[i % 2], nodes[i / 2]));
    for (size_t i = 0; i < PRT_COUNT(types); i++)
        expect_like_reference(
            options_for(PRT_BACKEND_CPU), NULL,
            model_from_text("input x %s[3,0]; input s %s[0]; y, m = LayerNormalization(x, s); output y m", types[i],
                            types[i]));
}

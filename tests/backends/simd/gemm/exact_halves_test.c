/* Float32 weights that are packed as halves, and ones that come close. Small integers make every product exact. */
#include <stdlib.h>

#include "runtime/bind/plan.h"
#include "tests/backends/simd/sweep.h"

enum { K = 300, N = 250, FLOAT_BYTES = K * N * sizeof(float) };

/* All weights are at most `largest`, but for the very last row. Returns the bytes that the plan and its context hold.
 */
static size_t expect_exact_product(int rows, bool transposes, int largest, int last)
{
    const prt_options options = strict_options_for(PRT_BACKEND_CPU);
    const int outer = transposes ? N : K, inner = transposes ? K : N;
    test_model *model =
        model_from_text("input i int8[%d,%d] ~ -3 3; const most int16[%d,%d] ~ -%d %d; const rest int16[1,%d] ~ %d %d\n"
                        "all = Concat(most, rest) axis=0; w = Cast(all) to=1; x = Cast(i) to=1\n"
                        "y = Gemm(x, w) transB=%d; output y",
                        rows, K, outer - 1, inner, largest, largest, inner, last, last, transposes);
    test_run *run = must_run(model, &options);
    const size_t held = run->plan->quota.held;

    expect_reference_outputs(run, model, (tolerance){0});
    free_test_run(run);
    free_test_model(model);
    return held;
}

Test(simd_exact_halves, weights_take_half_the_bytes_only_if_none_is_rounded)
{
    static const int row_counts[] = {1, 3, 29};

    if (!prt_isa_available(PRT_ISA_AVX2) && !prt_isa_available(PRT_ISA_NEON))
        return;
    setenv("PLUMBRT_ISA", "avx512", 1); /* any cap keeps the products from XNNPACK */
    for (size_t i = 0; i < 2 * PRT_COUNT(row_counts); i++) {
        const int rows = row_counts[i / 2];
        const size_t as_floats = expect_exact_product(rows, i % 2, 256, 2049);

        /* bfloat16 holds the integers up to 256, and float16 those up to 2048. */
        cr_expect_lt(expect_exact_product(rows, i % 2, 256, 256), as_floats - FLOAT_BYTES / 3);
        cr_expect_lt(expect_exact_product(rows, i % 2, 256, 257), as_floats - FLOAT_BYTES / 3);
        cr_expect_lt(expect_exact_product(rows, i % 2, 2048, 1), as_floats - FLOAT_BYTES / 3);
    }
}

/* Models with so many weights that those share chunks. */
#include <stdlib.h>

#include "runtime/bind/plan.h"
#include "tests/backends/simd/sweep.h"

enum { MEBIBYTE = 1 << 20 };

/* 17 MiB in three formats. The weights before the third product have allocations of their own, the fourth's are so
 * large that they have a chunk of their own, and the rest share one. */
static test_model *decoder(int rows)
{
    return model_from_text(
        "import com.microsoft 1; input x float32[%d,1024]; const u float32[1024,1024] ~ -0.1 0.1\n"
        "const v float32[1024,640] ~ -0.1 0.1; const w float32[640,700] ~ -0.1 0.1\n"
        "const t float32[700,3100] ~ -0.1 0.1; const b uint8[999,32,16] ~ 0 255; const s float32[999,32] ~ -0.1 0.1\n"
        "const c int8[1024,500] ~ -127 127; input i uint8[%d,1024] ~ 0 255\n"
        "p = MatMul(x, u); q = MatMul(p, v); r = MatMul(q, w); y = MatMul(r, t); k = MatMulInteger(i, c)\n"
        "z = com.microsoft:MatMulNBits(x, b, s) K=1024 N=999 block_size=32; output y z k",
        rows, rows);
}

/* Returns the bytes that the plan and its context hold. */
static size_t expect_right_results(int rows, size_t threads, uint64_t limit)
{
    prt_options options = strict_options_for(PRT_BACKEND_CPU);
    test_model *model = decoder(rows);
    prt_error error;

    options.threads = threads;
    if (limit > 0)
        cr_assert_eq(prt_options_set_limit(&options, PRT_LIMIT_TOTAL_BYTES, limit, &error), PRT_OK);

    test_run *run = must_run(model, &options);

    cr_assert_eq(run_again(run, model), PRT_OK);
    expect_reference_outputs(run, model, (tolerance){.of_largest = 1e-5});

    const size_t held = run->plan->quota.held;

    free_test_run(run);
    free_test_model(model);
    return held;
}

Test(simd_weight_store, weights_in_chunks_give_the_right_results)
{
    setenv("PLUMBRT_ISA", "avx512", 1); /* any cap keeps the products from XNNPACK */
    cr_expect_gt(expect_right_results(1, 3, 0), 32 * MEBIBYTE, "no chunk was made");
}

Test(simd_weight_store, a_limit_is_not_spent_on_unused_room)
{
    expect_right_results(3, 1, (uint64_t)24 * MEBIBYTE);
}

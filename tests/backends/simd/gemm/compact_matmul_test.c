/* Weights that stay halves, or codes in blocks. */
#include <stdlib.h>
#include <string.h>

#include "tests/backends/language_models.h"
#include "tests/backends/simd/sweep.h"

/* A's 8 bits keep each element within 1/254 of its block's largest. */
static const tolerance int8_tolerance = {.of_largest = 1e-2};

/* Small or narrow weights are widened once and for all. */
static product_sizes draw_sizes(uint64_t *seed)
{
    const int m = DRAW(seed, 1, 1, 2, 7, 13, 50), k = DRAW(seed, 48, 65, 100, 530);

    return (product_sizes){m, k, DRAW(seed, 47, 64, 81, 130)};
}

Test(simd_compact, halves)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 12; trial++)
        expect_simd_kernel(trial & 1 ? "gemm_bf16" : "gemm_f16",
                           half_product(draw_sizes(&seed), trial & 1 ? "bfloat16" : "float16", trial & 2));
}

Test(simd_compact, half_filters)
{
    static const char *const text = "input x float32[1,%d,%d,%d]; const h float16[70,%d,%d,%d]; w = Cast(h) to=1\n"
                                    "y = Conv(x, w) pads=[1,1,1,1] strides=[%d,%d]; output y";

    expect_simd_kernel("conv_gemm", model_from_text(text, 500, 3, 4, 500, 1, 1, 1, 1));
    expect_simd_kernel("conv_gemm", model_from_text(text, 60, 7, 6, 60, 3, 3, 2, 2));
    expect_simd_kernel("conv_winograd", model_from_text(text, 64, 16, 15, 64, 3, 3, 1, 1));
}

Test(simd_compact, codes_in_blocks)
{
    uint64_t seed = 2;

    for (int trial = 0; trial < 18; trial++) {
        const int bits = 2 << trial % 3, block_size = DRAW(&seed, 16, 32, 128);

        expect_simd_kernel(bits == 8 ? "gemm_q8" : "gemm_q4",
                           nbits_product(draw_sizes(&seed), bits, block_size, trial & 1, trial % 4));
    }
}

Test(simd_compact, half_scales)
{
    expect_simd_kernel("gemm_q4", product_with_half_scales(1, "float16"));
    expect_simd_kernel("gemm_q4", product_with_half_scales(50, "float16"));
    expect_simd_kernel("gemm_q4", product_with_half_scales(3, "bfloat16"));
}

Test(simd_compact, dequantized_blocks)
{
    static const char *const types[] = {"int4", "uint4", "int8", "uint8"};
    uint64_t seed = 3;

    for (int trial = 0; trial < 16; trial++) {
        const int block_size = DRAW(&seed, 8, 24, 32);

        expect_simd_kernel(trial & 2 ? "gemm_q8" : "gemm_q4",
                           dequantized_product(draw_sizes(&seed), types[trial % 4], block_size, trial & 4));
    }
}

static void expect_exact_kernel(const char *kernel, tolerance allowed, test_model *model)
{
    const prt_options options = strict_options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);
    bool is_found = false;

    for (size_t i = 0; i < run->log.count; i++)
        is_found |= run->log.steps[i]->kernel && strcmp(run->log.steps[i]->kernel, kernel) == 0;
    cr_expect(is_found, "%s: no step has the kernel %s in: %s", getenv("PLUMBRT_ISA"), kernel, model->text);
    expect_reference_outputs(run, model, allowed);
    free_test_run(run);
    free_test_model(model);
}

Test(simd_compact, activations_in_8_bits_only_where_the_node_allows)
{
    for (prt_isa isa = PRT_ISA_PORTABLE; isa < PRT_ISA_COUNT; isa++) {
        uint64_t seed = 4;

        if (!runs_dot_product(isa))
            continue;
        expect_exact_kernel("gemm_q4", usual_tolerance, nbits_product(draw_sizes(&seed), 4, 32, true, 3));
        for (int trial = 0; trial < 12; trial++) {
            const int bits = 2 << trial % 3, block_size = DRAW(&seed, 16, 32, 128);

            expect_exact_kernel(bits == 8 ? "gemm_q8_int8" : "gemm_q4_int8", int8_tolerance,
                                nbits_product(draw_sizes(&seed), bits, block_size, trial & 1, 4));
        }
    }
}

Test(simd_compact, activations_in_8_bits_without_a_dot_product)
{
    uint64_t seed = 5;

    setenv("PLUMBRT_DOT_PRODUCT", "0", 1);
    for (int trial = 0; trial < 6; trial++)
        expect_simd_kernel_within("gemm_q4", int8_tolerance, nbits_product(draw_sizes(&seed), 4, 32, trial & 1, 4));
}

Test(simd_compact, gathered_blocks)
{
    expect_simd_kernel("gather_blocks", gathered_blocks());
}

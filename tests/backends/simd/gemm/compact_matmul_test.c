/* Weights that stay halves, or codes in blocks. */
#include <math.h>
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
    if (!prt_isa_available(PRT_ISA_NEON))
        return;
    setenv("PLUMBRT_ISA", "neon", 1);
    for (int trial = 0; trial < 4; trial++)
        expect_exact_kernel("gemm_q8_int8", int8_tolerance, nbits_product(draw_sizes(&seed), 8, 32, trial & 1, 4));
}

/* Every fourth element of A is 127, and the others are integers. So 8 bits lose nothing, whatever the blocks,
 * and the tolerance is that of floats. With `all_extreme`, the sums are the largest possible. */
static test_model *exact_product(product_sizes sizes, int bits, int block_size, bool has_zero_points, bool all_extreme)
{
    const int blocks = (sizes.k + block_size - 1) / block_size;

    return model_from_text(
        "import com.microsoft 1; input x float32[%d,%d,3] ~ %d 127; input r float32[%d,%d]; const bias float32[%d]\n"
        "const pads int64[6] = 0 0 1 0 0 0; const peak float32[] = 127; const shape int64[2] = %d %d\n"
        "whole = Round(x); padded = Pad(whole, pads, peak); a = Reshape(padded, shape)\n"
        "const b uint8[%d,%d,%d] ~ %d 255; const s float32[%d,%d] ~ -0.001 0.001; const z uint8[%d,%d] ~ 0 255\n"
        "p = com.microsoft:MatMulNBits(a, b, s%s) K=%d N=%d bits=%d block_size=%d accuracy_level=4\n"
        "q = Add(p, bias); y = Add(q, r); output y",
        sizes.m, sizes.k / 4, all_extreme ? 127 : -127, sizes.m, sizes.n, sizes.n, sizes.m, sizes.k, sizes.n, blocks,
        block_size * bits / 8, all_extreme ? 255 : 0, sizes.n, blocks, sizes.n, (blocks * bits + 7) / 8,
        has_zero_points ? ", z" : "", sizes.k, sizes.n, bits, block_size);
}

/* Each height of tile, with and without unpacking, and with K in one part or several. */
static void expect_exact_products(void)
{
    static const int rows[] = {1, 2, 3, 4, 7, 12, 13, 17, 23};
    uint64_t seed = 6;

    for (size_t trial = 0; trial < 3 * PRT_COUNT(rows); trial++) {
        const product_sizes sizes = {rows[trial / 3], DRAW(&seed, 64, 100, 544, 1700), DRAW(&seed, 47, 64, 81)};
        const int bits = trial % 3 == 2 ? 8 : 4, block_size = DRAW(&seed, 16, 32, 32, 128, 512);

        expect_simd_kernel("gemm_q", exact_product(sizes, bits, block_size, trial & 1, false));
    }
    for (int trial = 0; trial < 4; trial++)
        expect_simd_kernel("gemm_q",
                           exact_product((product_sizes){13, 256, 64}, trial & 2 ? 8 : 4, 256, trial & 1, true));
    expect_simd_kernel("gemm_q", exact_product((product_sizes){197, 64, 70}, 4, 32, false, false));
}

Test(simd_compact, activations_that_8_bits_hold_lose_nothing)
{
    setenv("PLUMBRT_DOT_PRODUCT", "1", 1);
    expect_exact_products();
}

Test(simd_compact, activations_that_8_bits_hold_lose_nothing_without_a_dot_product)
{
    setenv("PLUMBRT_DOT_PRODUCT", "0", 1);
    expect_exact_products();
}

/* A block of zeros has no scale to divide by, and a NaN must not be rounded away. */
Test(simd_compact, activations_of_zero_and_nan)
{
    for (int k = 96; k <= 100; k += 4) {
        test_model *model = exact_product((product_sizes){3, k, 70}, 4, 32, false, false);
        test_model *zeros =
            model_from_text("import com.microsoft 1; input a float32[2,%d] ~ 0 0; const b uint8[70,%d,16] ~ 0 255; "
                            "const s float32[70,%d]\n"
                            "y = com.microsoft:MatMulNBits(a, b, s) K=%d N=70 block_size=32 accuracy_level=4; output y",
                            k, (k + 31) / 32, (k + 31) / 32, k);

        ((float *)model->inputs[0].tensor.data)[k] = NAN;
        expect_simd_kernel("gemm_q4", model);
        expect_simd_kernel("gemm_q4", zeros);
    }
}

/* The first two are halves, of which one is subnormal. The others are just not. */
Test(simd_compact, scales_stay_exact)
{
    static const char *const scales[] = {"-0.14453125", "1.78813934326171875e-7", "1.00048828125",
                                         "8.94069671630859375e-8", "65536"};

    for (size_t i = 0; i < 2 * PRT_COUNT(scales); i++)
        expect_simd_kernel_within(
            "gemm_q4", (tolerance){.of_largest = 1e-5},
            model_from_text("import com.microsoft 1; input a float32[%d,96]; const b uint8[70,3,16] ~ 0 255\n"
                            "const s float32[70,3] ~ %s %s\n"
                            "y = com.microsoft:MatMulNBits(a, b, s) K=96 N=70 block_size=32; output y",
                            i & 1 ? 1 : 20, scales[i / 2], scales[i / 2]));
}

Test(simd_compact, a_few_rows_stream_large_floats)
{
    for (int rows = 1; rows <= 5; rows++)
        expect_simd_kernel("gemm_packed",
                           model_from_text("input a float32[%d,301]; const w float32[301,1000]; const b float32[1000]\n"
                                           "p = MatMul(a, w); q = Add(p, b); y = Relu(q); output y",
                                           rows));
}

Test(simd_compact, a_few_rows_stream_bytes)
{
    for (int rows = 1; rows <= 5; rows++)
        expect_simd_kernel(
            "int8_matmul",
            model_from_text("input a uint8[%d,301] ~ 0 255; const b int8[301,250] ~ -128 127\n"
                            "const z uint8[] = 7; const w int8[] = %d; y = MatMulInteger(a, b, z, w); output y",
                            rows, rows % 2));
}

Test(simd_compact, gathered_blocks)
{
    expect_simd_kernel("gather_blocks", gathered_blocks());
}

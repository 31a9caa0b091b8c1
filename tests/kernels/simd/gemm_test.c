/* The float32 GEMM micro-kernels, called directly. */
#include <criterion/criterion.h>

#include "bench/common/random.h"
#include "kernels/simd/gemm.h"
#include "runtime/base/memory.h"

enum { MAX_M = 9, MAX_KC = 13, KS = 2, A_STRIDE = 16, MAX_B_STRIDE = PRT_GEMM_MAX_NR + 8 };

typedef struct operands {
    float a[KS][MAX_M][A_STRIDE], b[KS * MAX_KC * MAX_B_STRIDE], bias[PRT_GEMM_MAX_NR];
    const float *indirection[KS][MAX_M];
} operands;

/* Small integers, whose sums are exact in any order, with or without a fused multiply-add. */
static void fill(float *values, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(draw_bits(seed) % 31) - 15;
}

static float element_of_product(const prt_gemm_args *args, size_t row, size_t column)
{
    float sum = args->initial[column];

    for (size_t k = 0; k < KS * args->kc; k++)
        sum += args->indirection[k / args->kc * MAX_M + row][k % args->kc] *
               args->b[(ptrdiff_t)k * args->b_stride + (ptrdiff_t)column];
    return sum;
}

static void expect_product(prt_gemm_kernel *kernel, prt_gemm_args args)
{
    float c[MAX_M][PRT_GEMM_MAX_NR] = {0};
    size_t wrong = 0;

    args.c = c[0];
    args.c_stride = PRT_GEMM_MAX_NR;
    kernel(&args);
    for (size_t row = 0; row < MAX_M; row++)
        for (size_t column = 0; column < PRT_GEMM_MAX_NR; column++)
            wrong += c[row][column] != (row < args.m && column < args.n ? element_of_product(&args, row, column) : 0);
    cr_expect_eq(wrong, 0, "%zu by %zu with KC %zu and rows of B %td apart", args.m, args.n, args.kc, args.b_stride);
}

static void expect_every_tile(const prt_gemm_kernels *kernels, size_t lanes, const operands *given, uint64_t *seed)
{
    for (size_t m = 1; m <= MAX_M; m++)
        for (size_t width = lanes; width <= kernels->nr_vectors * lanes; width += lanes)
            for (size_t trial = 0; trial < 4; trial++) {
                const prt_gemm_args args = {.m = m,
                                            .n = width - (trial % 2 ? draw_bits(seed) % lanes : 0),
                                            .ks = KS,
                                            .kc = trial == 0 ? MAX_KC : 1 + draw_bits(seed) % MAX_KC,
                                            .indirection = given->indirection[0],
                                            .indirection_stride = MAX_M,
                                            .b = given->b,
                                            .b_stride = (ptrdiff_t)width + (trial == 2 ? 8 : 0),
                                            .initial = given->bias};

                expect_product(kernels->gemm, args);
                expect_product(kernels->gemm_in_order, args);
            }
}

Test(simd_gemm_kernels, every_tile_of_both_forms_with_b_packed_or_in_place)
{
    static const size_t lanes[PRT_ISA_COUNT] = {
        [PRT_ISA_PORTABLE] = 4, [PRT_ISA_NEON] = 4, [PRT_ISA_AVX2] = 8, [PRT_ISA_AVX512] = 16};
    static operands given;
    uint64_t seed = 1;

    for (size_t run = 0; run < KS; run++)
        for (size_t row = 0; row < MAX_M; row++) {
            fill(given.a[run][row], A_STRIDE, &seed);
            given.indirection[run][row] = given.a[run][row];
        }
    fill(given.b, PRT_COUNT(given.b), &seed);
    fill(given.bias, PRT_COUNT(given.bias), &seed);
    for (prt_isa isa = PRT_ISA_PORTABLE; isa < PRT_ISA_COUNT; isa++)
        if (prt_isa_available(isa))
            expect_every_tile(prt_gemm_kernels_for(isa), lanes[isa], &given, &seed);
}

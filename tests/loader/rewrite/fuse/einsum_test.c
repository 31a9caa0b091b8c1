/* The Einsum equations that run as matrix multiplications, and their near misses. */
#include "tests/backends/simd/sweep.h"

static void expect_on(const char *kernel, const char *equation, const char *a, const char *b)
{
    expect_simd_kernel(
        kernel, model_from_text("input a float32[%s]; %s; y = Einsum(a, b) equation='%s'; output y", a, b, equation));
}

Test(einsum_rewrite, products_run_as_matmul)
{
    expect_on("gemm", "bhid,bhjd->bhij", "2,3,5,4", "input b float32[2,3,6,4]");
    expect_on("gemm", "bhij,bhjd->bhid", "2,3,5,4", "input b float32[1,3,4,6]");
    expect_on("gemm", "bjk,bik->bij", "2,5,4", "input b float32[2,3,4]");
    expect_on("gemm", "...ik,jk->...ij", "2,3,5,4", "const b float32[6,4]");
    expect_on("gemm", "...ik,...jk->...ij", "5,4", "const b float32[2,6,4]");
}

Test(einsum_rewrite, other_equations_stay)
{
    expect_on("einsum", "bki,bkj->bij", "3,3,3", "input b float32[3,3,3]");
    expect_on("einsum", "abik,bakj->abij", "3,3,3,3", "input b float32[3,3,3,3]");
    expect_on("einsum", "abik,akj->abij", "3,3,3,3", "input b float32[3,3,3]");
    expect_on("einsum", "bik,bkj->ij", "3,3,3", "input b float32[3,3,3]");
    expect_on("einsum", "ij,jj->ij", "3,3", "input b float32[3,3]");
    expect_on("einsum", "ik,kj->ij", "3,1", "input b float32[3,3]");
    expect_on("einsum", "...ik,kj->ij", "3,3,3", "input b float32[3,3]");
    expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_MODEL, "(Einsum)",
                   model_from_text("input a float32[3,3,3]; y = Einsum(a, a) equation='ik,kj->ij'; output y"));
}

Test(gpu_einsum_rewrite, products_need_no_fallback)
{
    if (!can_test(PRT_BACKEND_GPU))
        cr_skip_test("there is no OpenCL device");
    expect_like_reference(strict_options_for(PRT_BACKEND_GPU), NULL,
                          model_from_text("input a float32[2,5,4]; input b float32[2,6,4];"
                                          "y = Einsum(a, b) equation='bid,bjd->bij'; output y"));
}

/* The Einsum equations that run as matrix multiplications, and their near misses. */
#include "tests/support/run.h"

static void expect_on(const char *steps, const char *equation, const char *a, const char *b)
{
    expect_like_reference(
        options_for(PRT_BACKEND_CPU), steps,
        model_from_text("input a float32[%s]; %s; y = Einsum(a, b) equation='%s'; output y", a, b, equation));
}

Test(einsum_rewrite, products_run_as_matmul)
{
    expect_on("simd:Einsum", "bhid,bhjd->bhij", "2,3,5,4", "input b float32[2,3,6,4]");
    expect_on("simd:Einsum", "bhij,bhjd->bhid", "2,3,5,4", "input b float32[1,3,4,6]");
    expect_on("simd:Einsum", "bjk,bik->bij", "2,5,4", "input b float32[2,3,4]");
    expect_on("simd:Einsum", "...ik,jk->...ij", "2,3,5,4", "const b float32[6,4]");
    expect_on("simd:Einsum", "...ik,...jk->...ij", "5,4", "const b float32[2,6,4]");
}

Test(einsum_rewrite, other_equations_stay)
{
    expect_on("ref:Einsum", "bki,bkj->bij", "3,3,3", "input b float32[3,3,3]");
    expect_on("ref:Einsum", "abik,bakj->abij", "3,3,3,3", "input b float32[3,3,3,3]");
    expect_on("ref:Einsum", "abik,akj->abij", "3,3,3,3", "input b float32[3,3,3]");
    expect_on("ref:Einsum", "bik,bkj->ij", "3,3,3", "input b float32[3,3,3]");
    expect_on("ref:Einsum", "ij,jj->ij", "3,3", "input b float32[3,3]");
    expect_on("ref:Einsum", "ik,kj->ij", "3,1", "input b float32[3,3]");
    expect_on("ref:Einsum", "...ik,kj->ij", "3,3,3", "input b float32[3,3]");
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

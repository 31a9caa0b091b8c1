/* The Einsum equations that are not simply a MatMul. */
#include "tests/backends/simd/sweep.h"

Test(simd_einsum, one_operand)
{
    static const char *const equations[] = {"ijk->kji", "ijk->i", "ijk->j", "ijk->ki", "ijk->", "iji->ij", "iji"};

    for (size_t i = 0; i < PRT_COUNT(equations); i++)
        expect_simd_kernel(
            "einsum", model_from_text("input a float32[5,33,5]; y = Einsum(a) equation='%s'; output y", equations[i]));
}

Test(simd_einsum, two_operands)
{
    static const char *const types[] = {"float32", "float64", "int32"};
    static const struct {
        const char *equation, *a, *b;
    } cases[] = {
        {"bihd,bjhd->bhij", "2,14,3,5", "2,7,3,5"},
        {"bqc,bchw->bqhw", "1,6,20", "1,20,5,7"},
        {"bki,bkj->bji", "2,9,4", "2,9,18"},
        {"bi,bi->b", "9,40", "9,40"},
        {"i,j->ji", "7", "19"},
        {"ij,ij->ij", "7,5", "7,5"},
        {"i,ij->ij", "7", "7,21"},
        {"ij,j->ij", "7,21", "21"},
        {"ij,kl->ik", "3,4", "5,6"},
        {"ikl,lkj->ij", "3,1,4", "4,6,5"},
        {"...i,i...->...", "2,1,5", "5,3"},
        {"ij,jk", "1,1", "1,1"},
    };

    for (size_t type = 0; type < PRT_COUNT(types); type++)
        for (size_t i = 0; i < PRT_COUNT(cases); i++)
            expect_simd_kernel(
                "einsum", model_from_text("input a %s[%s]; const b %s[%s]; y = Einsum(a, b) equation='%s'; output y",
                                          types[type], cases[i].a, types[type], cases[i].b, cases[i].equation));
}

Test(simd_einsum, three_operands_of_which_one_is_a_view)
{
    expect_simd_kernel("einsum",
                       model_from_text("input t float32[20,30]; const w float32[9,20,21]; input c float32[30,21]\n"
                                       "a = Transpose(t); y = Einsum(a, w, c) equation='bi,kij,bj->bk'; output y"));
}

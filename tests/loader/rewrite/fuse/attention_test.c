/* Attention, written out. */
#include "tests/loader/rewrite/patterns.h"

#define HEADS "input q float32[1,2,5,4]; input k float32[1,2,4,5]; input v float32[1,2,5,3]; s = MatMul(q, k);"

Test(rewrites, attention_is_recognised)
{
    expect_rewritten_steps("MatMul+Div+Add+Softmax+MatMul",
                           HEADS "const c float32[] = 2; input mask float32[1,1,1,5];"
                                 "d = Div(s, c); a = Add(mask, d); p = Softmax(a) axis=3;"
                                 "y = MatMul(p, v); output y");
    expect_rewritten_steps("MatMul+Softmax+MatMul", HEADS "p = Softmax(s); y = MatMul(p, v); output y");
}

Test(rewrites, near_attention_is_not)
{
    expect_no_rewrite("attention", HEADS "p = Softmax(s) axis=2; y = MatMul(p, v); output y");
    expect_no_rewrite("attention", "opset 11;" HEADS "p = Softmax(s); y = MatMul(p, v); output y");
    expect_no_rewrite("attention", HEADS "p = Softmax(s); y = MatMul(p, v); output y p");
    expect_no_rewrite("attention",
                      HEADS "const c float32[5]; d = Mul(s, c); p = Softmax(d); y = MatMul(p, v); output y");
    expect_no_rewrite("attention",
                      HEADS "const c float32[] = 2; d = Div(c, s); p = Softmax(d); y = MatMul(p, v); output y");
    expect_no_rewrite("attention", HEADS "input m float32[3,1,1,5]; a = Add(s, m); p = Softmax(a); y = MatMul(p, v);"
                                         "output y");
}

#define NUMBERS "const zero float32[] = 0; const low float32[] = -inf; const two float32[] = 2;"
#define GUARDED(number) "p = Softmax(a); n = IsNaN(p); g = Where(n, " number ", p); y = MatMul(g, v); output y"

Test(rewrites, attention_takes_in_a_guard_against_masked_rows)
{
    expect_rewritten_steps("MatMul+Add+Softmax+IsNaN+Where+MatMul",
                           HEADS NUMBERS "input m float32[5,1] = 0 -inf 1 nan 0; a = Add(s, m);" GUARDED("zero"));
    expect_rewritten_steps("MatMul+Where+Softmax+IsNaN+Where+MatMul",
                           HEADS NUMBERS "input m bool[5,1] = 1 0 1 1 0; a = Where(m, s, low);" GUARDED("zero"));
    expect_no_rewrite("attention", HEADS NUMBERS "input m bool[5,1] = 1 0 1 1 0; a = Where(m, s, low);" GUARDED("two"));
    expect_no_rewrite("attention", HEADS NUMBERS "input m bool[5,5]; a = Where(m, s, two);" GUARDED("zero"));
}

#define FILLED "input m bool[5,5]; input pad float32[5]; const lowest float32[] = -65504; a = Where(m, lowest, s);"

Test(rewrites, attention_takes_in_a_where_with_the_lowest_half)
{
    expect_rewritten_steps("MatMul+Where+Softmax+MatMul", HEADS FILLED "p = Softmax(a); y = MatMul(p, v); output y");
    expect_no_rewrite("attention", HEADS FILLED "b = Add(a, pad); p = Softmax(b); y = MatMul(p, v); output y");
}

Test(rewrites, attention_takes_in_a_soft_cap)
{
    expect_rewritten_steps("MatMul+Mul+Div+Tanh+Mul+Softmax+MatMul", HEADS
                           "const scale float32[] = 4; const cap float32[] = 1.5; a = Mul(s, scale); b = Div(a, cap);"
                           "t = Tanh(b); c = Mul(t, cap); p = Softmax(c); y = MatMul(p, v); output y");
    expect_no_rewrite("attention", HEADS "const cap float32[] = -2; t = Tanh(s); c = Mul(t, cap); p = Softmax(c);"
                                         "y = MatMul(p, v); output y");
}

/* Two heads of keys and values become six. */
#define REPEATED(given, expanded)                                                                 \
    "opset 23; input q float32[1,6,5,4]; input a float32[" given "]; input b float32[" given "];" \
    "const wide int64[5] = " expanded "; const merged int64[4] = 1 6 7 4; e = Expand(a, wide);"   \
    "f = Expand(b, wide); k = Reshape(e, merged); v = Reshape(f, merged);"
#define WRITTEN_OUT "t = Transpose(k) perm=[0,1,3,2]; s = MatMul(q, t); p = Softmax(s); y = MatMul(p, v); output y"

Test(rewrites, attention_reads_repeated_heads_in_place)
{
    expect_rewritten_steps("Expand Expand Reshape+Reshape+Transpose+MatMul+Softmax+MatMul",
                           REPEATED("1,2,1,7,4", "1 2 3 7 4") WRITTEN_OUT);
    expect_rewritten_steps("Expand Expand Reshape+Reshape+Attention",
                           REPEATED("1,2,1,7,4", "1 2 3 7 4") "y = Attention(q, k, v) is_causal=1; output y");
    expect_rewritten_steps("Expand Expand Reshape Reshape Transpose MatMul+Softmax+MatMul",
                           REPEATED("1,2,7,1,4", "1 2 7 3 4") WRITTEN_OUT);
    expect_no_rewrite("repeated heads", REPEATED("1,2,1,7,4", "1 2 3 7 4") WRITTEN_OUT " v");
}

#define ROTATED(cut, negated, kept)                                                                      \
    "input x float32[2,3,5,8]; input c float32[5,8]; input s float32[2,1,5,8]; const zero int64[1] = 0;" \
    "const cut int64[1] = " cut "; const end int64[1] = 99; const last int64[1] = -1;"                   \
    "low = Slice(x, zero, cut, last); high = Slice(x, cut, end, last); n = Neg(" negated ");"            \
    "t = Concat(n, " kept ") axis=-1; a = Mul(x, c); b = Mul(s, t); y = Add(a, b); output y"

Test(rewrites, only_the_two_halves_of_a_row_make_a_rotary_embedding)
{
    expect_rewritten_steps("Slice+Slice+Neg+Concat+Mul+Mul+Add", ROTATED("4", "high", "low"));
    expect_no_rewrite("rotary", ROTATED("3", "high", "low"));
    expect_no_rewrite("rotary", ROTATED("4", "low", "high"));
}

Test(rewrites, a_where_hides_scores_that_are_not_finite)
{
    expect_rewritten_steps(
        "MatMul+Where+Softmax+MatMul",
        "input q float32[1,3,2] ~ 0.5 1; input k float32[1,2,3] = 1 nan inf 2 0 1; input v float32[1,3,2];"
        "input m bool[3,3] = 0 1 1 0 1 1 1 1 1; const low float32[] = -1e9; s = MatMul(q, k);"
        "a = Where(m, low, s); p = Softmax(a); y = MatMul(p, v); output y");
}

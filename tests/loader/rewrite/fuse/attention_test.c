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

/* The attention operators and RotaryEmbedding. Expected values are ONNX Runtime's or the ONNX reference
 * implementation's, or follow from the specification. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(attention, grouped_heads_with_a_cache)
{
    GIVES("opset 23; input q float32[1,2,4] = -0.8 -0.7 -0.6 -0.3 0 0.1 -0.2 0.7;"
          "input k float32[1,2,2] = 0.3 -0.6 -0.3 -0.6; input v float32[1,2,1] = -0.6 0.7;"
          "input p float32[1,1,1,2] = 0.8 -0.1; input w float32[1,1,1,1] = -0.5;"
          "y, pk, pv = Attention(q, k, v, , p, w) q_num_heads=2 kv_num_heads=1 is_causal=1;"
          "expect y float32[1,2,2] = -0.562956 -0.557889 -0.13768 -0.132451;"
          "expect pk float32[1,1,3,2] = 0.8 -0.1 0.3 -0.6 -0.3 -0.6; expect pv float32[1,1,3,1] = -0.5 -0.6 0.7");
}

Test(attention, masks)
{
    GIVES("opset 24; input q float32[1,1,2,2] = 0.6 -0.7 -0.7 -0.4;"
          "input k float32[1,1,3,2] = -0.3 -0.3 -0.4 -0.5 0.2 0.1; input v float32[1,1,3,1] = 0.3 0.8 0.8;"
          "input m float32[2,2] = -0.7 0.6 -0.2 0.6; y = Attention(q, k, v, m) softcap=0.5 scale=2.0;"
          "expect y float32[1,1,2,1] = 0.704777 0.649818");
    GIVES("opset 23; input q float32[1,1,2,2] = 0.3 -0.8 0.7 0.8; input k float32[1,1,2,2] = 0.9 -0.8 -0.7 0.2;"
          "input v float32[1,1,2,1] = 0.1 -0.8; input m bool[2,2] = 1 1 0 1; y = Attention(q, k, v, m) is_causal=1;"
          "expect y float32[1,1,2,1] = 0.1 -0.8");
    GIVES("opset 24; input q float32[2,1,1,1] = 0 0; input k float32[2,1,2,1]; input v float32[2,1,2,1] = 1 3 5 7;"
          "input n int64[2] = 2 1; y = Attention(q, k, v, , , , n); expect y float32[2,1,1,1] = 2 5");
    REFUSES(INVALID_MODEL, "not a multiple",
            "opset 23; input q float32[1,3,1,2]; input k float32[1,2,1,2]; y = Attention(q, k, k); output y");
}

/* All scores are equal, so a query gets the mean of the values that it sees. */
#define EVEN_SCORES "input q float32[1,1,3,1] = 0 0 0; input v float32[1,1,4,1] = 1 2 4 8;"

Test(attention, a_query_without_keys_gets_zeros)
{
    YIELDS("opset 23;" EVEN_SCORES "input m bool[3,4] = 0 0 0 0 0 1 1 0 0 0 0 1;"
           "y, , , p = Attention(q, v, v, m) is_causal=1 qk_matmul_output_mode=3; expect y float32[1,1,3,1] = 0 2 0;"
           "expect p float32[1,1,3,4] = 0 0 0 0 0 1 0 0 0 0 0 0");
    YIELDS(
        "opset 23; input q float32[1,1,3,1] = inf nan 0; input v float32[1,1,2,1] = 1 3;"
        "input m float32[3,2] = -inf -inf 0 -inf -3e38 -3e38; y = Attention(q, v, v, m); expect y float32[1,1,3,1] = "
        "0 nan 2");
}

Test(attention, written_out_it_keeps_the_nan_of_softmax)
{
    YIELDS("input q float32[1,2,1] = 0 0; input k float32[1,1,2]; input v float32[1,2,1] = 1 3;"
           "input m float32[2,2] = -inf -inf -3e38 -3e38; s = MatMul(q, k); t = Add(s, m); p = Softmax(t); y = "
           "MatMul(p, v);"
           "expect y float32[1,2,1] = nan 2");
}

Test(attention, queries_end_where_the_padding_begins)
{
    GIVES("opset 24;" EVEN_SCORES "input n int64[1] = 4; y = Attention(q, v, v, , , , n) is_causal=1;"
          "expect y float32[1,1,3,1] = 1.5 2.3333333 3.75");
    GIVES("opset 24;" EVEN_SCORES "input n int64[1] = 2; y = Attention(q, v, v, , , , n) is_causal=1;"
          "expect y float32[1,1,3,1] = 0 1 1.5");
}

Test(attention, sliding_windows)
{
    GIVES("opset 25;" EVEN_SCORES "y = Attention(q, v, v) left_window_size=0 right_window_size=1;"
          "z = Attention(q, v, v) left_window_size=1 right_window_size=1 is_causal=1;"
          "expect y float32[1,1,3,1] = 1.5 3 6; expect z float32[1,1,3,1] = 1 1.5 3");
    GIVES("opset 25;" EVEN_SCORES "input n int64[1] = 4; y = Attention(q, v, v, , , , n) left_window_size=0;"
          "expect y float32[1,1,3,1] = 4.6666667 6 8");
    REFUSES(INVALID_MODEL, "left_window_size is -2",
            "opset 25;" EVEN_SCORES "y = Attention(q, v, v) left_window_size=-2; output y");
    REFUSES(UNSUPPORTED, "unknown in opset 24",
            "opset 24;" EVEN_SCORES "y = Attention(q, v, v) left_window_size=1; output y");
}

Test(attention, flexible_scores)
{
    GIVES("import ai.onnx.preview 1; input q float32[1,2,1,1] = 1 2; input k float32[1,1,2,1];"
          "input v float32[1,1,2,1] = 2 6; y = ai.onnx.preview:FlexAttention(q, k, v) score_mod={ input s;"
          "t = Sub(s, s); output t } prob_mod={ input p; r = Mul(p, p); output r }; expect y float32[1,2,1,1] = 2 2");
}

Test(attention, linear_update_rules)
{
    GIVES("opset 27; input q float32[1,2,4] = 0.7 -0.5 -0.8 0.7 0.2 -0.9 -0.6 0.7;"
          "input k float32[1,2,2] = 0.5 0.7 0.8 -0.4; input v float32[1,2,1] = 0.1 -0.2;"
          "input s float32[1,1,2,1] = -0.9 -0.5; input g float32[1,2,2] = -0.8 -0.7 -0.2 0.8;"
          "input b float32[1,2,1] = 0.7 0.3; y, t = LinearAttention(q, k, v, s, g, b) q_num_heads=2 kv_num_heads=1;"
          "expect y float32[1,2,2] = -0.112381 0.127067 -0.0125748 0.0753136;"
          "expect t float32[1,1,2,1] = -0.208525 -0.0265796");
    REFUSES(INVALID_MODEL, "needs the input decay",
            "opset 27; input q float32[1,2,2];"
            "y = LinearAttention(q, q, q) q_num_heads=1 kv_num_heads=1 update_rule='gated'; output y");
}

Test(attention, linear_with_more_value_heads_and_every_state)
{
    GIVES("opset 29; input q float32[1,2,2] = 1 2 3 4; input k float32[1,2,2] = 1 10 1 10;"
          "input v float32[1,2,4] = 1 2 3 4 5 6 7 8;"
          "y, s, t = LinearAttention(q, k, v) q_num_heads=2 kv_num_heads=2 v_num_heads=4 update_rule='linear';"
          "expect y float32[1,2,4] = 1 2 60 80 18 24 400 480; expect s float32[1,4,1,1] = 6 8 100 120;"
          "expect t float32[1,2,4,1,1] = 1 2 30 40 6 8 100 120");
    REFUSES(INVALID_MODEL, "v_num_heads is 3",
            "opset 29; input q float32[1,2,6];"
            "y = LinearAttention(q, q, q) q_num_heads=2 kv_num_heads=2 v_num_heads=3 update_rule='linear'; output y");
}

Test(attention, rotary_embedding)
{
    GIVES("opset 23; input x float32[1,2,6] = -0.5 -0.7 0.3 0.4 -0.2 -0.7 -0.4 0.9 0.4 0.1 -0.4 0.7;"
          "const c float32[3,2] = -0.2 -0.1 0.5 -0.2 0 -0.9; const s float32[3,2] = 0.5 -0.4 0 0.1 -0.6 -0.5;"
          "input p int64[1,2] = 2 0;"
          "y = RotaryEmbedding(x, c, s, p) num_heads=1 rotary_embedding_dim=4 interleaved=1;"
          "expect y float32[1,2,6] = -0.42 0.3 -0.07 -0.51 -0.2 -0.7 -0.37 -0.38 0 -0.17 -0.4 0.7");
    GIVES("opset 23; input x float32[1,2,1,4] = -0.1 -0.8 0.7 -0.3 0.1 -0.7 0.9 -0.1;"
          "const c float32[1,1,2] = -0.9 -0.3; const s float32[1,1,2] = -0.3 -0.5; y = RotaryEmbedding(x, c, s);"
          "expect y float32[1,2,1,4] = 0.3 0.09 -0.6 0.49 0.18 0.16 -0.84 0.38");
    REFUSES(INVALID_INPUT, "position 3 is out of range",
            "opset 23; input x float32[1,1,1,2]; const c float32[3,1]; input p int64[1,1] = 3;"
            "y = RotaryEmbedding(x, c, c, p); output y");
}

/* ONNX Runtime's attention operators. Expected values are ONNX Runtime's. Its other forms are in tests/cases/forms. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define MICROSOFT "import com.microsoft 1;"

/* All scores are 0, so a query gets the mean of the values that it sees. */
#define THREE_TOKENS MICROSOFT "input q float32[1,3,1] = 0 0 0; input v float32[1,3,1] = 1 2 4;"
#define MULTI_HEAD(inputs) " = com.microsoft:MultiHeadAttention(" inputs ") num_heads=1 "
#define GROUP_QUERY(inputs) " = com.microsoft:GroupQueryAttention(" inputs ") num_heads=1 kv_num_heads=1 "
#define LENGTHS(last, total) "input last int32[1] = " #last "; input total int32[] = " #total ";"

Test(microsoft_attention, padding_is_added_and_the_future_is_hidden)
{
    YIELDS(THREE_TOKENS "input m int32[1,3] = 0 0 1; y" MULTI_HEAD("q, v, v, , m") "unidirectional=1;"
                                                                                   "expect y float32[1,3,1] = 1 1.5 4");
    GIVES(THREE_TOKENS
          "input m int32[1,3] = 0 1 1;"
          "y, , , s" MULTI_HEAD(
              "q, v, v, , m") "unidirectional=1 mask_filter_value=-1.0;"
                              "expect s float32[1,1,3,3] = -1 -3.4028234e38 -3.4028234e38 -1 0 -3.4028234e38 -1 0 0");
}

Test(microsoft_attention, one_unidirectional_query_sees_every_key)
{
    YIELDS(THREE_TOKENS
           "input one float32[1,1,1] = 0; y" MULTI_HEAD("one, v, v") "unidirectional=1;"
                                                                     "expect y float32[1,1,1] = 2.3333333");
    STOPS(UNSUPPORTED, "2 queries and 3 new keys",
          THREE_TOKENS "input two float32[1,2,1]; y" MULTI_HEAD("two, v, v") "unidirectional=1; output y");
}

Test(microsoft_attention, stacked_heads)
{
    YIELDS(MICROSOFT
           "input x float32[1,2,1,3,1] = 0 5 1 0 6 2; y" MULTI_HEAD("x") "; expect y float32[1,2,1] = 1.5 1.5");
    YIELDS(THREE_TOKENS
           "input x float32[1,2,1,2,1] = 5 1 6 4; y" MULTI_HEAD("q, x") ";"
                                                                        "expect y float32[1,3,1] = 2.5 2.5 2.5");
    STOPS(INVALID_MODEL, "value is given without key", THREE_TOKENS "y" MULTI_HEAD("q, , v") "; output y");
}

Test(microsoft_attention, a_local_window_counts_the_query_itself)
{
    YIELDS(THREE_TOKENS LENGTHS(2, 3) "y" GROUP_QUERY("q, v, v, , , last, total") "local_window_size=2;"
                                                                                  "expect y float32[1,3,1] = 1 1.5 3");
}

Test(microsoft_attention, a_sink_takes_weight_and_gives_no_value)
{
    YIELDS(
        THREE_TOKENS LENGTHS(2, 3) "y" GROUP_QUERY("q, v, v, , , last, total") "smooth_softmax=1;"
                                                                               "expect y float32[1,3,1] = 0.5 1 1.75");
    YIELDS(THREE_TOKENS LENGTHS(
        2, 3) "input sink float32[1] = 1.0986123;"
              "y" GROUP_QUERY("q, v, v, , , last, total, , , , , sink") ";"
                                                                        "expect y float32[1,3,1] = 0.25 0.6 1.1666667");
}

#define ROOMY_CACHE                                                                            \
    MICROSOFT "input x float32[1,2,1] = 1 2; input past float32[1,1,5,1] = 3 nan nan nan nan;" \
              "input last int32[1] = 2; input total int32[] = 3;"

Test(microsoft_attention, spare_rows_of_a_cache_are_unread_and_have_no_scores)
{
    YIELDS(ROOMY_CACHE "input q float32[1,2,1] = 0 0; y, k" GROUP_QUERY(
        "q, x, x, past, past, last, total") ";"
                                            "expect y float32[1,2,1] = 2 2; expect k float32[1,1,5,1] = 3 1 2 0 0");
    GIVES(ROOMY_CACHE
          "y, k, v, s" GROUP_QUERY("x, x, x, past, past, last, total") "qk_output=1;"
                                                                       "expect s float32[1,1,2,3] = 3 1 0 6 2 4");
}

Test(microsoft_attention, bad_lengths_and_positions)
{
    STOPS(INVALID_INPUT, "a sequence length of 8",
          THREE_TOKENS LENGTHS(7, 3) "y" GROUP_QUERY("q, v, v, , , last, total") "; output y");
    STOPS(INVALID_INPUT, "a sequence length of 5 does not suit 0 past",
          THREE_TOKENS LENGTHS(4, 5) "y" GROUP_QUERY("q, v, v, , , last, total") "; output y");
    STOPS(INVALID_INPUT, "total_sequence_length is 2",
          THREE_TOKENS LENGTHS(1, 2) "y" GROUP_QUERY("q, v, v, , , last, total") "; output y");
    STOPS(INVALID_INPUT, "position 2 is out of range for caches of 2 rows",
          MICROSOFT LENGTHS(2, 3) "input x float32[1,3,2]; const c float32[2,1];"
                                  "y" GROUP_QUERY("x, x, x, , , last, total, c, c") "do_rotary=1; output y");
}

Test(microsoft_attention, bad_nodes)
{
    static const char *const text = THREE_TOKENS LENGTHS(2, 3) "y" GROUP_QUERY("%s") "%s; output y";
    static const char *const usual = "q, v, v, , , last, total";

    STOPS(INVALID_MODEL, "local_window_size is 0", text, usual, "local_window_size=0");
    STOPS(INVALID_MODEL, "qk_output is 3", text, usual, "qk_output=3");
    STOPS(INVALID_MODEL, "needs cos_cache and sin_cache", text, usual, "do_rotary=1");
    STOPS(INVALID_MODEL, "sliding_window_cache needs a past", text, usual, "sliding_window_cache=1");
    STOPS(INVALID_MODEL, "key and value must be given together", text, "q, v, , , , last, total", "");
    STOPS(INVALID_MODEL, "seqlens_k and total_sequence_length are required", text, "q, v, v", "");
    STOPS(UNSUPPORTED, "its input k_scale", text, "q, v, v, , , last, total, , , , , , v", "");
    STOPS(INVALID_MODEL, "the padding mask has shape [1, 2]",
          THREE_TOKENS "input m int32[1,2]; y" MULTI_HEAD("q, v, v, , m") "; output y");
    STOPS(UNSUPPORTED, "CUDA kernel alone",
          THREE_TOKENS "const w float32[1,3]; y = com.microsoft:Attention(q, w) num_heads=1 do_rotary=1; output y");
}

Test(microsoft_attention, a_windowed_cache_holds_its_window)
{
    expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "has 2 rows, but needs at least the window's 3",
                   model_from_text("import com.microsoft 1; input q float32[1,1,8]; input past float32[1,1,2,8]\n"
                                   "input last int32[1] = 0; const total int32[] = 1\n"
                                   "y, k, v = com.microsoft:GroupQueryAttention(q, q, q, past, past, last, total)"
                                   " num_heads=1 kv_num_heads=1 local_window_size=3 sliding_window_cache=1; output y"));
}

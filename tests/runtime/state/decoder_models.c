/* One layer of a decoder, in each of the forms that exporters give it. In their texts, $ stands for the batch, @ for
 * the size of a head, # for the width of all four queries, and & for half of that. */
#include <string.h>

#include "tests/runtime/state/decoder.h"

static test_model *model_for(int batch, int size, const char *first, const char *second)
{
    static const char marks[] = "$@#&";
    const int numbers[] = {batch, size, 4 * size, 2 * size};
    prt_region region = new_region();
    text_list pieces = {0};

    for (const char *letter = format_text(&region, "%s%s", first, second); *letter; letter++) {
        const char *mark = strchr(marks, *letter);

        *APPEND(&region, pieces.items, pieces.count) =
            mark ? format_text(&region, "%d", numbers[mark - marks]) : format_text(&region, "%c", *letter);
    }

    test_model *model = model_from_text("%s", join_texts(&region, pieces, ""));
    prt_region_release(&region);
    return model;
}

#define WEIGHTS "const wq float32[#,#] ~ -0.3 0.3; const wk float32[#,&] ~ -0.3 0.3; const wv float32[#,&] ~ -0.3 0.3\n"
#define PROJECT "q3 = MatMul(x, wq); k3 = MatMul(x, wk); v3 = MatMul(x, wv)\n"
#define PROJECTIONS "opset 24; import com.microsoft 1; input x float32[b=$,n=1,#]\n" WEIGHTS PROJECT
#define CACHES "input past_k float32[b=$,2,p=0,@]; input past_v float32[b=$,2,p=0,@]\n"
#define HEADS                                                                                                      \
    "const apart int64[4] = 0 0 -1 @; q4 = Reshape(q3, apart); k4 = Reshape(k3, apart); v4 = Reshape(v3, apart)\n" \
    "q = Transpose(q4) perm=[0,2,1,3]; k = Transpose(k4) perm=[0,2,1,3]; v = Transpose(v4) perm=[0,2,1,3]\n"
#define JOIN "const joined int64[3] = 0 0 #; t = Transpose(a) perm=[0,2,1,3]; j = Reshape(t, joined)\n"
#define HEAD_OF_MODEL                                                                               \
    "const gain float32[#]; const wo float32[#,24]; r = Add(j, x); g = RMSNormalization(r, gain)\n" \
    "y = MatMul(g, wo); output y present_k present_v"

test_model *written_out_decoder(int batch, int size)
{
    return model_for(
        batch, size, PROJECTIONS CACHES HEADS,
        "input mask int64[b=$,t=1]; const zero int64[] = 0; const one int64[] = 1; const two int64[] = 2\n"
        "present_k = Concat(past_k, k) axis=-2; present_v = Concat(past_v, v) axis=2\n"
        "ps = Shape(past_k); p = Gather(ps, two); ts = Shape(present_k); total = Gather(ts, two)\n"
        "keys = Range(zero, total, one); rows = Range(p, total, one); const at1 int64[1] = 1\n"
        "column = Unsqueeze(rows, at1); causal = LessOrEqual(keys, column); const at12 int64[2] = 1 2\n"
        "m4 = Unsqueeze(mask, at12); shown = Cast(m4) to=9; both = And(causal, shown)\n"
        "const nothing float32[] = 0; const lowest float32[] = -3.4e38; bias = Where(both, nothing, lowest)\n"
        "const at2 int64[1] = 2; const twice int64[5] = 1 1 2 1 1; const merged int64[4] = 0 4 -1 @\n"
        "k5 = Unsqueeze(present_k, at2); ke = Expand(k5, twice); kr = Reshape(ke, merged)\n"
        "v5 = Unsqueeze(present_v, at2); ve = Expand(v5, twice); vr = Reshape(ve, merged)\n"
        "kt = Transpose(kr) perm=[0,1,3,2]; s = MatMul(q, kt); const scale float32[] = 0.25; sc = Mul(s, scale)\n"
        "sb = Add(sc, bias); w = Softmax(sb); a = MatMul(w, vr)\n" JOIN HEAD_OF_MODEL);
}

test_model *standard_attention_decoder(int batch, int size)
{
    return model_for(batch, size, PROJECTIONS CACHES HEADS,
                     "a, present_k, present_v = Attention(q, k, v, , past_k, past_v) is_causal=1\n" JOIN HEAD_OF_MODEL);
}

/* As in onnxruntime-genai's files, the size of a head is left open. */
test_model *group_query_decoder(int batch, int size)
{
    return model_for(batch, size,
                     PROJECTIONS "input past_k float32[b=$,2,p=0,d=@]; input past_v float32[b=$,2,p=0,d=@]\n",
                     "input mask int64[b=$,t=1]; const at1 int64[1] = 1; const one int64[] = 1\n"
                     "seen = ReduceSum(mask, at1) keepdims=0; last = Sub(seen, at1); last32 = Cast(last) to=6\n"
                     "ms = Shape(mask); total = Gather(ms, one); total32 = Cast(total) to=6\n"
                     "const cosines float32[1024,8]; const sines float32[1024,8]\n"
                     "j, present_k, present_v = com.microsoft:GroupQueryAttention(q3, k3, v3, past_k, past_v, last32, "
                     "total32, cosines, sines) num_heads=4 kv_num_heads=2 do_rotary=1\n" HEAD_OF_MODEL);
}

test_model *multi_head_decoder(int batch, int size)
{
    return model_for(batch, size,
                     "opset 24; import com.microsoft 1; input x float32[b=$,n=1,#]; const wk float32[#,#] ~ -0.3 0.3\n"
                     "input past_k float32[b=$,4,p=0,@]; input past_v float32[b=$,4,p=0,@]; k3 = MatMul(x, wk)\n",
                     "j, present_k, present_v = com.microsoft:MultiHeadAttention(x, k3, x, , , , past_k, past_v) "
                     "num_heads=4 unidirectional=1\n" HEAD_OF_MODEL);
}

/* A ring of 12 rows, which every query sees. */
test_model *scattering_decoder(int batch, int size)
{
    return model_for(batch, size, PROJECTIONS HEADS,
                     "input past_k float32[b=$,2,12,@]; input past_v float32[b=$,2,12,@]; input start int64[b=$]\n"
                     "present_k = TensorScatter(past_k, k, start) mode='circular'\n"
                     "present_v = TensorScatter(past_v, v, start) mode='circular' axis=2\n"
                     "a = Attention(q, present_k, present_v)\n" JOIN HEAD_OF_MODEL);
}

test_model *half_decoder(int batch, int size)
{
    return model_for(batch, size,
                     "opset 24; input x float16[b=$,n=1,&]; input past_k float16[b=$,2,p=0,@]\n"
                     "input past_v float16[b=$,2,p=0,@]; const wk float16[&,&] ~ -0.3 0.3; k3 = MatMul(x, wk)\n",
                     "y, present_k, present_v = Attention(x, k3, x, , past_k, past_v) is_causal=1 q_num_heads=2 "
                     "kv_num_heads=2; output y present_k present_v");
}

/* As optimum merges them: the first run makes the keys of a cross-attention, and later ones give an empty stand-in. */
test_model *branching_decoder(int batch, int size)
{
    return model_for(
        batch, size,
        "opset 24; input x float32[b=$,n=1,#]; input is_later bool[1]; input past_cross float32[b=$,2,e=0,@]\n" CACHES
            WEIGHTS,
        "y, present_k, present_v, present_cross = If(is_later) then_branch={ " PROJECT HEADS
        "pk = Concat(past_k, k) axis=2; pv = Concat(past_v, v) axis=2; own = Attention(q, pk, pv)\n"
        "a = Attention(own, past_cross, past_cross)\n" JOIN
        "const none float32[0,2,1,@]; kept = Identity(none); output j pk pv kept } else_branch={ " PROJECT HEADS
        "cross = Tanh(k); a = Attention(q, k, v)\n" JOIN "output j k v cross }\n"
        "output y present_k present_v present_cross");
}

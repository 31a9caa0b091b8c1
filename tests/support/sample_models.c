/* The sample models, as text. */
#include "tests/support/sample_models.h"

test_model *convolutional_sample(int side)
{
    return model_from_text(
        "input x float32[1,3,h=%d,w=%d]; const w1 float32[8,3,3,3]; const w2 float32[8,1,3,3]; const w3 "
        "float32[8,8,1,1]\n"
        "const s float32[8]; const v float32[8] ~ 1 2; const w4 float32[5,8]\n"
        "first: c1 = Conv(x, w1) pads=[1,1,1,1]; normal: n1 = BatchNormalization(c1, s, s, s, v); relu: r1 = Relu(n1)\n"
        "depthwise: c2 = Conv(r1, w2) pads=[1,1,1,1] group=8; project: c3 = Conv(c2, w3); sum: a = Add(c3, r1)\n"
        "p = MaxPool(a) kernel_shape=[2,2]; g = GlobalAveragePool(p); f = Flatten(g); y = Gemm(f, w4) transB=1\n"
        "output y p",
        side, side + 1);
}

test_model *transformer_sample(int tokens)
{
    return model_from_text(
        "input ids int64[1,n=%d] ~ 0 9; const table float32[10,8]; const w float32[8,8]; const gain float32[8]\n"
        "const heads int64[2] = 2 4; e = Gather(table, ids); q = MatMul(e, w); s = Shape(ids)\n"
        "split = Concat(s, heads) axis=0; r = Reshape(q, split); a = Transpose(r) perm=[0,2,1,3]\n"
        "b = Transpose(r) perm=[0,2,3,1]; scores = MatMul(a, b); p = Softmax(scores); m = MatMul(p, a)\n"
        "t = Transpose(m) perm=[0,2,1,3]; joined = Shape(e); j = Reshape(t, joined); y = LayerNormalization(j, gain)\n"
        "output y",
        tokens);
}

test_model *detector_sample(double threshold)
{
    return model_from_text(
        "input boxes float32[1,24,4] ~ 0 9; input logits float32[1,1,24]; input least float32[] = %g\n"
        "const most int64[] = 20; const overlap float32[] = 0.5; const column int64[] = 2; scores = Abs(logits)\n"
        "select: chosen = NonMaxSuppression(boxes, scores, most, overlap, least); rows = Gather(chosen, column) "
        "axis=1\n"
        "kept = Gather(boxes, rows) axis=1; twice = Add(kept, kept); y = Concat(twice, boxes) axis=1; output y chosen",
        threshold);
}

test_model *control_flow_sample(int trips)
{
    return model_from_text(
        "input x float32[2,3]; input trips int64[] = %d; const w float32[3,3]; const two int64[] = 2; bias = Tanh(x)\n"
        "loop: y, all = Loop(trips, , x) body={ input i; input go; input carried; early = Less(i, two)\n"
        "  next = If(early) then_branch={ inner = MatMul(carried, w); output inner }"
        "    else_branch={ u = Add(carried, bias); output u }\n"
        "  still = Identity(go); each = Neg(next); output still next each }\n"
        "list = SequenceConstruct(y, bias); output y all list",
        trips);
}

test_model *sample_model(size_t index, int variation)
{
    switch (index) {
    case 0:
        return convolutional_sample(4 + variation);
    case 1:
        return transformer_sample(1 + variation);
    case 2:
        return detector_sample(1.0 - 0.15 * variation);
    default:
        return control_flow_sample(1 + variation);
    }
}

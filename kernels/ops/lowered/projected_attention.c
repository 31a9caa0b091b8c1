/* ONNX Runtime's Attention and QAttention: one GEMM that makes Q, K and V, and a MultiHeadAttention. Their past and
 * present stack the keys and the values on a first axis. */
#include "kernels/ops/lowered/emit.h"

enum { INPUT, WEIGHTS, BIAS };

static prt_status refuse_unsupported(prt_parse *parse)
{
    prt_has_attribute(parse, "rotary_embedding_dim");
    if (prt_attribute_flag(parse, "do_rotary", false) || prt_attribute_flag(parse, "past_present_share_buffer", false))
        return prt_fail(parse->error, PRT_UNSUPPORTED,
                        "do_rotary and past_present_share_buffer are for ONNX Runtime's CUDA kernel alone");
    return PRT_OK;
}

static prt_value_id emit_layer(prt_lowering *lowering, prt_value_id stack, int layer)
{
    if (stack == PRT_NO_VALUE)
        return PRT_NO_VALUE;

    const prt_value_id index = prt_emit_scalar(lowering, PRT_INT64, layer);
    return PRT_EMIT(lowering, "Gather", stack, index);
}

static prt_status emit_attention(prt_lowering *lowering, prt_value_id projected, size_t padding, size_t past,
                                 prt_value_id score_bias)
{
    const prt_ints sizes = prt_attribute_ints(&lowering->parse, "qkv_hidden_sizes");
    const prt_value_id present = prt_lowered_output(lowering, 1);
    prt_value_id heads[3], pasts[2], presents[2];

    PRT_TRY(refuse_unsupported(&lowering->parse));
    for (size_t i = 0; i < PRT_COUNT(heads); i++)
        heads[i] = prt_emit_value(lowering);
    for (size_t i = 0; i < PRT_COUNT(pasts); i++) {
        pasts[i] = emit_layer(lowering, prt_lowered_input(lowering, past), (int)i);
        presents[i] = present == PRT_NO_VALUE ? PRT_NO_VALUE : prt_emit_value(lowering);
    }

    const prt_value_id lengths = sizes.count > 0 ? prt_emit_ints(lowering, sizes.items, sizes.count) : PRT_NO_VALUE;

    prt_set_int(lowering, "axis", -1);
    if (sizes.count == 0)
        prt_set_int(lowering, "num_outputs", PRT_COUNT(heads));
    prt_emit_node(lowering, PRT_DOMAIN_onnx, "Split", PRT_VALUES(projected, lengths),
                  (prt_values){heads, PRT_COUNT(heads)});
    PRT_PASS_ATTRIBUTES(lowering, "num_heads", "scale", "mask_filter_value", "unidirectional");
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "MultiHeadAttention",
                  PRT_VALUES(heads[0], heads[1], heads[2], PRT_NO_VALUE, prt_lowered_input(lowering, padding),
                             score_bias, pasts[0], pasts[1]),
                  PRT_VALUES(prt_lowered_output(lowering, 0), presents[0], presents[1]));
    if (present == PRT_NO_VALUE)
        return PRT_OK;

    const prt_value_id first_axis = PRT_EMIT_INTS(lowering, 0);

    for (size_t i = 0; i < PRT_COUNT(presents); i++)
        presents[i] = PRT_EMIT(lowering, "Unsqueeze", presents[i], first_axis);
    prt_set_int(lowering, "axis", 0);
    PRT_EMIT_INTO(lowering, present, "Concat", presents[0], presents[1]);
    return PRT_OK;
}

static prt_status lower_attention(prt_lowering *lowering)
{
    enum { PADDING = BIAS + 1, PAST, SCORE_BIAS };
    const prt_value_id bias = prt_lowered_input(lowering, BIAS);
    prt_value_id projected =
        PRT_EMIT(lowering, "MatMul", prt_lowered_input(lowering, INPUT), prt_lowered_input(lowering, WEIGHTS));

    if (bias != PRT_NO_VALUE)
        projected = PRT_EMIT(lowering, "Add", projected, bias);
    return emit_attention(lowering, projected, PADDING, PAST, prt_lowered_input(lowering, SCORE_BIAS));
}

static prt_status lower_quantized_attention(prt_lowering *lowering)
{
    enum { INPUT_SCALE = BIAS + 1, WEIGHT_SCALE, PADDING, INPUT_ZERO_POINT, WEIGHT_ZERO_POINT, PAST };
    static const size_t order[] = {INPUT, WEIGHTS, INPUT_SCALE, WEIGHT_SCALE, INPUT_ZERO_POINT, WEIGHT_ZERO_POINT,
                                   BIAS};
    const prt_value_id projected = prt_emit_value(lowering);
    prt_value_id inputs[PRT_COUNT(order)];

    for (size_t i = 0; i < PRT_COUNT(order); i++)
        inputs[i] = prt_lowered_input(lowering, order[i]);
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "MatMulIntegerToFloat", (prt_values){inputs, PRT_COUNT(inputs)},
                  PRT_VALUES(projected));
    return emit_attention(lowering, projected, PADDING, PAST, PRT_NO_VALUE);
}

PRT_OPERATOR(microsoft, Attention, .since = 1, .min_inputs = 2, .max_inputs = 7, .max_outputs = 2,
             .lower = lower_attention);
PRT_OPERATOR(microsoft, QAttention, .since = 1, .min_inputs = 5, .max_inputs = 9, .max_outputs = 2,
             .lower = lower_quantized_attention);

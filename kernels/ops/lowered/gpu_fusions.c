/* What ONNX Runtime's transformer optimiser writes for its GPU kernels, mostly into diffusion models. */
#include "kernels/ops/lowered/emit.h"

static prt_value_id emit_channels_first(prt_lowering *lowering, prt_value_id image)
{
    PRT_SET_INTS(lowering, "perm", 0, 3, 1, 2);
    return PRT_EMIT(lowering, "Transpose", image);
}

static void emit_channels_last(prt_lowering *lowering, prt_value_id output, prt_value_id image)
{
    PRT_SET_INTS(lowering, "perm", 0, 2, 3, 1);
    PRT_EMIT_INTO(lowering, output, "Transpose", image);
}

static prt_status lower_bias_add(prt_lowering *lowering)
{
    enum { X, BIAS, SKIP };
    const prt_value_id sum =
        PRT_EMIT(lowering, "Add", prt_lowered_input(lowering, X), prt_lowered_input(lowering, BIAS));

    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 0), "Add", sum, prt_lowered_input(lowering, SKIP));
    return PRT_OK;
}

/* The first half of each row, times the Gelu of the second. */
static prt_status lower_bias_split_gelu(prt_lowering *lowering)
{
    const prt_value_id sum = PRT_EMIT(lowering, "Add", prt_lowered_input(lowering, 0), prt_lowered_input(lowering, 1));
    const prt_value_id first = prt_emit_value(lowering), second = prt_emit_value(lowering);

    prt_set_int(lowering, "axis", -1);
    prt_set_int(lowering, "num_outputs", 2);
    prt_emit_node(lowering, PRT_DOMAIN_onnx, "Split", PRT_VALUES(sum), PRT_VALUES(first, second));

    const prt_value_id gate = PRT_EMIT(lowering, "Gelu", second);

    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 0), "Mul", first, gate);
    return PRT_OK;
}

static prt_status lower_gemm_fast_gelu(prt_lowering *lowering)
{
    enum { X, WEIGHTS, BIAS };
    const prt_value_id product =
        PRT_EMIT(lowering, "MatMul", prt_lowered_input(lowering, X), prt_lowered_input(lowering, WEIGHTS));

    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "FastGelu", PRT_VALUES(product, prt_lowered_input(lowering, BIAS)),
                  PRT_VALUES(prt_lowered_output(lowering, 0)));
    return PRT_OK;
}

/* The weights have their input channels last too. */
static prt_status lower_nhwc_conv(prt_lowering *lowering)
{
    enum { X, WEIGHTS, BIAS };
    const prt_value_id x = emit_channels_first(lowering, prt_lowered_input(lowering, X));
    const prt_value_id weights = emit_channels_first(lowering, prt_lowered_input(lowering, WEIGHTS));

    PRT_PASS_ATTRIBUTES(lowering, "auto_pad", "dilations", "group", "kernel_shape", "pads", "strides");

    const prt_value_id y = PRT_EMIT(lowering, "Conv", x, weights, prt_lowered_input(lowering, BIAS));

    emit_channels_last(lowering, prt_lowered_output(lowering, 0), y);
    return PRT_OK;
}

/* ---- GroupNorm and SkipGroupNorm ---- */

enum { GROUP_X, GROUP_SCALE, GROUP_OFFSET, GROUP_SKIP, GROUP_BIAS };

/* A skip of [N, C] has the same elements for every pixel, so it gets axes of length 1 for those. */
static prt_value_id emit_skip_sum(prt_lowering *lowering)
{
    const prt_value_id skip = prt_lowered_input(lowering, GROUP_SKIP), bias = prt_lowered_input(lowering, GROUP_BIAS);
    const prt_value_id zero = PRT_EMIT_INTS(lowering, 0), one = PRT_EMIT_INTS(lowering, 1);
    const prt_value_id last = PRT_EMIT_INTS(lowering, -1), pixel = PRT_EMIT_INTS(lowering, 1, 1);
    const prt_value_id first_two = PRT_EMIT_INTS(lowering, 0, 1), dims = PRT_EMIT(lowering, "Shape", skip);
    const prt_value_id inner = PRT_EMIT(lowering, "Slice", dims, one, last);

    prt_set_int(lowering, "axis", 0);

    const prt_value_id padded = PRT_EMIT(lowering, "Concat", inner, pixel);
    const prt_value_id items = PRT_EMIT(lowering, "Gather", dims, zero);
    const prt_value_id image = PRT_EMIT(lowering, "Gather", padded, first_two);
    const prt_value_id channels = PRT_EMIT(lowering, "Gather", dims, last);

    prt_set_int(lowering, "axis", 0);

    const prt_value_id shape = PRT_EMIT(lowering, "Concat", items, image, channels);
    const prt_value_id addend = PRT_EMIT(lowering, "Reshape", skip, shape);
    prt_value_id sum = prt_lowered_input(lowering, GROUP_X);

    if (bias != PRT_NO_VALUE)
        sum = PRT_EMIT(lowering, "Add", sum, bias);
    return PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 1), "Add", sum, addend);
}

/* The scale and the offset may be float32 beside an image of halves. */
static prt_status lower_group_norm(prt_lowering *lowering)
{
    prt_parse *parse = &lowering->parse;
    const bool has_skip = parse->node->op->subtype, is_last = prt_attribute_flag(parse, "channels_last", true);
    const bool has_swish = prt_attribute_flag(parse, "activation", false);
    const prt_value_id output = prt_lowered_output(lowering, 0), x = prt_lowered_input(lowering, GROUP_X);

    PRT_TRY(prt_require_attribute(parse, "groups"));
    if (has_skip && !is_last)
        return prt_fail(parse->error, PRT_UNSUPPORTED, "a skip is defined only with channels_last");

    const prt_value_id scale = PRT_EMIT(lowering, "CastLike", prt_lowered_input(lowering, GROUP_SCALE), x);
    const prt_value_id offset = PRT_EMIT(lowering, "CastLike", prt_lowered_input(lowering, GROUP_OFFSET), x);
    const prt_value_id planar_output = is_last ? PRT_NO_VALUE : output;
    prt_value_id value = has_skip ? emit_skip_sum(lowering) : x;

    if (is_last)
        value = emit_channels_first(lowering, value);
    prt_set_int(lowering, "num_groups", prt_attribute_int(parse, "groups", 1));
    PRT_PASS_ATTRIBUTES(lowering, "epsilon");
    value =
        PRT_EMIT_INTO(lowering, has_swish ? PRT_NO_VALUE : planar_output, "GroupNormalization", value, scale, offset);
    if (has_swish)
        value = PRT_EMIT_INTO(lowering, planar_output, "Swish", value);
    if (is_last)
        emit_channels_last(lowering, output, value);
    return PRT_OK;
}

PRT_OPERATOR(microsoft, BiasAdd, .since = 1, .min_inputs = 3, .max_inputs = 3, .lower = lower_bias_add);
PRT_OPERATOR(microsoft, BiasSplitGelu, .since = 1, .min_inputs = 2, .max_inputs = 2, .lower = lower_bias_split_gelu);
PRT_OPERATOR(microsoft, GemmFastGelu, .since = 1, .min_inputs = 2, .max_inputs = 3, .lower = lower_gemm_fast_gelu);
PRT_OPERATOR(microsoft, NhwcConv, .since = 1, .min_inputs = 2, .max_inputs = 3, .lower = lower_nhwc_conv);
PRT_OPERATOR(microsoft, GroupNorm, .since = 1, .min_inputs = 3, .max_inputs = 3, .lower = lower_group_norm);
PRT_OPERATOR(microsoft, SkipGroupNorm, .since = 1, .subtype = true, .min_inputs = 4, .max_inputs = 5, .max_outputs = 2,
             .lower = lower_group_norm);

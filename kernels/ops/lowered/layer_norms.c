/* ONNX Runtime's Skip, Simplified and Embed layer normalisations. */
#include "kernels/ops/lowered/emit.h"

#define TRANSFORMER_EPSILON 1e-12F

static prt_value_id emit_cast(prt_lowering *lowering, prt_value_id output, prt_value_id value, prt_type type)
{
    prt_set_int(lowering, "to", type);
    return PRT_EMIT_INTO(lowering, output, "Cast", value);
}

/* The list of x's axes from that one on. */
static prt_value_id emit_axes_from(prt_lowering *lowering, prt_value_id x, int64_t axis)
{
    const prt_value_id first = prt_emit_scalar(lowering, PRT_INT64, (double)axis);
    const prt_value_id one = prt_emit_scalar(lowering, PRT_INT64, 1);
    const prt_value_id end =
        axis < 0 ? prt_emit_scalar(lowering, PRT_INT64, 0) : PRT_EMIT(lowering, "Size", PRT_EMIT(lowering, "Shape", x));

    return PRT_EMIT(lowering, "Range", first, end, one);
}

/* RMSNormalization has no output for 1 / sqrt(mean(x ^ 2) + epsilon), which only training reads. */
static void emit_inverse_rms(prt_lowering *lowering, prt_value_id output, prt_value_id x, int64_t axis, float epsilon)
{
    if (output == PRT_NO_VALUE)
        return;

    const prt_value_id wide = emit_cast(lowering, PRT_NO_VALUE, x, PRT_FLOAT32);
    const prt_value_id axes = emit_axes_from(lowering, x, axis);
    const prt_value_id offset = prt_emit_scalar(lowering, PRT_FLOAT32, epsilon);
    prt_value_id value = PRT_EMIT(lowering, "Mul", wide, wide);

    value = PRT_EMIT(lowering, "ReduceMean", value, axes);
    value = PRT_EMIT(lowering, "Add", value, offset);
    value = PRT_EMIT(lowering, "Sqrt", value);
    PRT_EMIT_INTO(lowering, output, "Reciprocal", value);
}

static prt_status lower_simplified(prt_lowering *lowering)
{
    const prt_value_id x = prt_lowered_input(lowering, 0), inverse = prt_lowered_output(lowering, 1);

    PRT_PASS_ATTRIBUTES(lowering, "axis", "epsilon", "stash_type");
    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 0), "RMSNormalization", x, prt_lowered_input(lowering, 1));
    emit_inverse_rms(lowering, inverse, x, prt_attribute_int(&lowering->parse, "axis", -1),
                     prt_attribute_float(&lowering->parse, "epsilon", 1e-5F));
    return PRT_OK;
}

/* The bias is added first, so that both sums become the epilogue of the MatMul that makes the input. */
static prt_status lower_skip(prt_lowering *lowering)
{
    enum { INPUT, SKIP, SCALE, OFFSET };
    enum { OUTPUT, MEAN, INVERSE_DEVIATION, SUM };
    const bool is_rms = lowering->parse.node->op->subtype;
    const float epsilon = prt_attribute_float(&lowering->parse, "epsilon", TRANSFORMER_EPSILON);
    const prt_value_id bias = prt_lowered_input(lowering, is_rms ? OFFSET : OFFSET + 1);
    const prt_value_id scale = prt_lowered_input(lowering, SCALE), output = prt_lowered_output(lowering, OUTPUT);
    const prt_value_id mean = prt_lowered_output(lowering, MEAN);
    const prt_value_id inverse = prt_lowered_output(lowering, INVERSE_DEVIATION);
    prt_value_id sum = prt_lowered_input(lowering, INPUT);

    if (bias != PRT_NO_VALUE)
        sum = PRT_EMIT(lowering, "Add", sum, bias);
    sum = PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, SUM), "Add", sum, prt_lowered_input(lowering, SKIP));
    prt_set_float(lowering, "epsilon", epsilon);
    if (!is_rms) {
        prt_emit_node(lowering, PRT_DOMAIN_onnx, "LayerNormalization",
                      PRT_VALUES(sum, scale, prt_lowered_input(lowering, OFFSET)), PRT_VALUES(output, mean, inverse));
        return PRT_OK;
    }
    PRT_EMIT_INTO(lowering, output, "RMSNormalization", sum, scale);
    emit_inverse_rms(lowering, inverse, sum, -1, epsilon);
    if (mean != PRT_NO_VALUE) {
        const prt_value_id last_axis = PRT_EMIT_INTS(lowering, -1);
        const prt_value_id rows = PRT_EMIT(lowering, "ReduceMean", sum, last_axis);
        const prt_value_id shape = PRT_EMIT(lowering, "Shape", rows);

        PRT_EMIT_INTO(lowering, mean, "ConstantOfShape", shape);
    }
    return PRT_OK;
}

/* ---- EmbedLayerNormalization ---- */

enum { WORDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, EMBED_SCALE, EMBED_OFFSET, MASK, POSITIONS };
enum { EMBEDDED, WORD_COUNTS, EMBEDDING_SUM };

/* 0, 1, 2 ... along a row of the words. */
static prt_value_id emit_positions(prt_lowering *lowering)
{
    const prt_value_id zero = prt_emit_scalar(lowering, PRT_INT64, 0), one = prt_emit_scalar(lowering, PRT_INT64, 1);
    const prt_value_id shape = PRT_EMIT(lowering, "Shape", prt_lowered_input(lowering, WORDS));
    const prt_value_id length = PRT_EMIT(lowering, "Gather", shape, one);

    return PRT_EMIT(lowering, "Range", zero, length, one);
}

/* The ones in each row of the mask. Without a mask, that is none. */
static void emit_word_counts(prt_lowering *lowering, prt_value_id output)
{
    const prt_value_id mask = prt_lowered_input(lowering, MASK), along_rows = PRT_EMIT_INTS(lowering, 1);
    const prt_value_id words = prt_lowered_input(lowering, WORDS), one = prt_emit_scalar(lowering, PRT_INT32, 1);
    const prt_value_id is_word =
        mask == PRT_NO_VALUE ? PRT_EMIT(lowering, "Less", words, words) : PRT_EMIT(lowering, "Equal", mask, one);
    const prt_value_id ones = emit_cast(lowering, PRT_NO_VALUE, is_word, PRT_INT32);

    prt_set_int(lowering, "keepdims", 0);
    PRT_EMIT_INTO(lowering, output, "ReduceSum", ones, along_rows);
}

/* The quantized form has a scale and a zero point for each of the tables, and for the normalisation's operands. */
static prt_value_id emit_real(prt_lowering *lowering, size_t input, prt_value_id values)
{
    enum { TO_SCALE = 6, TO_ZERO_POINT = 11 };

    if (!lowering->parse.node->op->subtype)
        return values;
    return PRT_EMIT(lowering, "DequantizeLinear", values, prt_lowered_input(lowering, input + TO_SCALE),
                    prt_lowered_input(lowering, input + TO_ZERO_POINT));
}

static prt_value_id emit_lookup(prt_lowering *lowering, size_t table, prt_value_id indices)
{
    return emit_real(lowering, table, PRT_EMIT(lowering, "Gather", prt_lowered_input(lowering, table), indices));
}

static prt_status lower_embed(prt_lowering *lowering)
{
    const prt_value_id segments = prt_lowered_input(lowering, SEGMENTS);
    const prt_value_id given =
        lowering->parse.node->op->subtype ? PRT_NO_VALUE : prt_lowered_input(lowering, POSITIONS);
    const prt_value_id total = prt_lowered_output(lowering, EMBEDDING_SUM);
    const bool has_segments = segments != PRT_NO_VALUE;

    prt_has_attribute(&lowering->parse, "mask_index_type");
    for (size_t i = WORD_TABLE; i <= EMBED_OFFSET; i++)
        if (i != SEGMENT_TABLE && prt_lowered_input(lowering, i) == PRT_NO_VALUE)
            return prt_fail(lowering->parse.error, PRT_INVALID_MODEL, "input %zu is required", i);
    if (has_segments != (prt_lowered_input(lowering, SEGMENT_TABLE) != PRT_NO_VALUE))
        return prt_fail(lowering->parse.error, PRT_INVALID_MODEL,
                        "segment_ids and segment_embedding must be given together");

    const prt_value_id words = emit_lookup(lowering, WORD_TABLE, prt_lowered_input(lowering, WORDS));
    const prt_value_id positions =
        emit_lookup(lowering, POSITION_TABLE, given == PRT_NO_VALUE ? emit_positions(lowering) : given);
    prt_value_id sum = PRT_EMIT_INTO(lowering, has_segments ? PRT_NO_VALUE : total, "Add", words, positions);

    if (has_segments) {
        const prt_value_id kinds = emit_lookup(lowering, SEGMENT_TABLE, segments);

        sum = PRT_EMIT_INTO(lowering, total, "Add", sum, kinds);
    }

    const prt_value_id scale = emit_real(lowering, EMBED_SCALE, prt_lowered_input(lowering, EMBED_SCALE));
    const prt_value_id offset = emit_real(lowering, EMBED_OFFSET, prt_lowered_input(lowering, EMBED_OFFSET));

    prt_set_float(lowering, "epsilon", prt_attribute_float(&lowering->parse, "epsilon", TRANSFORMER_EPSILON));
    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, EMBEDDED), "LayerNormalization", sum, scale, offset);
    if (prt_lowered_output(lowering, WORD_COUNTS) != PRT_NO_VALUE)
        emit_word_counts(lowering, prt_lowered_output(lowering, WORD_COUNTS));
    return PRT_OK;
}

PRT_OPERATOR(onnx, SimplifiedLayerNormalization, .since = 1, .min_inputs = 2, .max_inputs = 2, .max_outputs = 2,
             .lower = lower_simplified);
PRT_OPERATOR(microsoft, SkipLayerNormalization, .since = 1, .min_inputs = 3, .max_inputs = 5, .max_outputs = 4,
             .lower = lower_skip);
PRT_OPERATOR(microsoft, SkipSimplifiedLayerNormalization, .since = 1, .subtype = true, .min_inputs = 3, .max_inputs = 4,
             .max_outputs = 4, .lower = lower_skip);
PRT_OPERATOR(microsoft, EmbedLayerNormalization, .since = 1, .min_inputs = 1, .max_inputs = 9, .max_outputs = 3,
             .lower = lower_embed);
PRT_OPERATOR(microsoft, QEmbedLayerNormalization, .since = 1, .subtype = true, .min_inputs = 1, .max_inputs = 18,
             .max_outputs = 2, .lower = lower_embed);

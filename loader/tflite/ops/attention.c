/* ai-edge-torch's composite for attention. Its own subgraph copies the keys and values for each head that shares them,
 * and joins the heads with the batch, so no rewrite would find the attention in it. */
#include <string.h>

#include "loader/tflite/flexbuffer.h"
#include "loader/tflite/ops/operators.h"

enum { NAME, DECOMPOSITION, ATTRIBUTES };
enum { QUERY, KEY, VALUE, MASK, INPUT_COUNT };
enum { BATCH, POSITIONS, HEADS, FEATURES, RANK };

static bool has_plain_operands(const prt_tfl_op *op)
{
    bool is_plain = op->input_count == INPUT_COUNT && op->output_count == 1;

    for (size_t i = 0; is_plain && i < INPUT_COUNT; i++)
        is_plain = op->inputs[i] && op->inputs[i]->type == PRT_FLOAT32 && op->inputs[i]->shape.rank == RANK;
    return is_plain && prt_shape_equal(&op->inputs[QUERY]->shape, &op->outputs[0]->shape) &&
           prt_shape_equal(&op->inputs[KEY]->shape, &op->inputs[VALUE]->shape) &&
           PRT_MIN(op->inputs[QUERY]->shape.dims[HEADS], op->inputs[KEY]->shape.dims[HEADS]) > 0;
}

/* The name does not tell of a cap on the scores or of a further bias, but the subgraph's operators do. */
static bool has_plain_subgraph(prt_tfl_op *op)
{
    static const char *const others[] = {"RESHAPE", "TRANSPOSE", "BROADCAST_TO", "MUL", "BATCH_MATMUL", "SOFTMAX"};
    prt_tfl_reader *reader = op->subgraph->reader;
    const prt_fb_vector operators = prt_tfl_operators_of(reader, prt_fb_int(op->options, DECOMPOSITION));
    size_t sums = 0, known = 0;

    for (size_t i = 0; i < operators.count && known + sums == i; i++) {
        const prt_tfl_code *code = NULL;

        if (!prt_tfl_note(op, prt_tfl_find_code(reader, prt_fb_table_at(&reader->file, operators, i), &code)) ||
            !code->kind || !code->kind->name)
            return false;
        sums += strcmp(code->kind->name, "ADD") == 0;
        for (size_t other = 0; other < PRT_COUNT(others); other++)
            known += strcmp(code->kind->name, others[other]) == 0;
    }
    return sums == 1 && known + sums == operators.count;
}

prt_value_id prt_tfl_attention(prt_tfl_op *op)
{
    prt_builder *builder = op->lowering.builder;
    const prt_fb_vector attributes = prt_fb_list(op->options, ATTRIBUTES, 1);
    prt_value_id inputs[INPUT_COUNT];
    prt_attribute scale;

    if (!prt_string_is(prt_fb_string(op->options, NAME), "odml.scaled_dot_product_attention") ||
        !has_plain_operands(op) || !has_plain_subgraph(op))
        return PRT_NO_VALUE;
    if (!prt_budget_spend(&builder->budget, attributes.count) ||
        !prt_flex_find(attributes, "scale", &builder->scratch, &scale))
        return prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    if (scale.type != PRT_ATTRIBUTE_FLOAT)
        return PRT_NO_VALUE;
    for (size_t i = 0; i < MASK; i++)
        inputs[i] = EMIT(op, "Reshape", prt_tfl_stored(op, i), INTS(op, 0, 0, -1));
    inputs[MASK] = prt_tfl_stored(op, MASK);

    const int64_t heads = op->inputs[QUERY]->shape.dims[HEADS];
    prt_set_float(&op->lowering, "scale", scale.floats[0]);
    prt_tfl_set_int(op, "q_num_heads", heads);
    prt_tfl_set_int(op, "kv_num_heads", op->inputs[KEY]->shape.dims[HEADS]);

    const prt_value_id joined =
        prt_tfl_emit_node(op, PRT_DOMAIN_onnx, "Attention", (prt_values){inputs, INPUT_COUNT}, 1, NULL);
    return EMIT(op, "Reshape", joined, INTS(op, 0, 0, heads, -1));
}

/* Constant folding, and finding the values that depend on shapes alone. */
#include "kernels/ops/quantized/quantize.h"
#include "loader/rewrite/rewrites.h"
#include "runtime/interface/environment.h"

/* A node's outputs are shape-derived if it reads the elements of no data. */
static void classify_outputs(prt_editor *editor, const prt_node *node)
{
    bool is_shape_derived = prt_node_is_foldable(node);

    for (size_t i = 0; i < node->input_count + node->extra_count; i++)
        is_shape_derived &= !prt_node_reads_elements(node, i) || !prt_is_data(editor, node->inputs[i]);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            editor->values[node->outputs[i]].is_shape_derived = is_shape_derived;
}

static bool has_constant_inputs(const prt_editor *editor, const prt_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE && !editor->values[node->inputs[i]].value.constant)
            return false;
    return true;
}

prt_status prt_fold_node(prt_editor *editor, const prt_node *node, const prt_tensor **inputs)
{
    prt_tensor *outputs = prt_region_allocate(&editor->plan->region, node->output_count, sizeof *outputs);

    if (!outputs)
        return prt_out_of_memory(editor->error);

    /* A faulty node may lie in a branch that never runs, so it is left for binding to report. */
    const prt_status status = prt_fold_lazily(editor, node, inputs, outputs);
    if (status != PRT_OK)
        return status == PRT_OUT_OF_MEMORY || status == PRT_LIMIT_EXCEEDED ? status : PRT_OK;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            editor->values[node->outputs[i]].value.constant = &outputs[i];
    prt_remove_node(editor, node);
    return PRT_OK;
}

prt_status prt_add_folded(prt_editor *editor, const prt_operator *op, const void *params, const prt_tensor **inputs,
                          prt_value_id *value)
{
    static const prt_value_id only_output = 0;
    const prt_node node = {.name = op->name,
                           .op = op,
                           .params = prt_region_copy(&editor->plan->region, params, op->params_size, 1),
                           .input_count = op->min_inputs,
                           .outputs = &only_output,
                           .output_count = 1};
    prt_tensor output;

    if (!node.params)
        return prt_out_of_memory(editor->error);
    PRT_TRY(prt_fold_lazily(editor, &node, inputs, &output));
    return prt_add_value(editor, &output, value);
}

prt_status prt_fold_constants(prt_editor *editor, const prt_node *anchor)
{
    classify_outputs(editor, anchor);
    if (anchor->part_count > 0 || !prt_node_is_foldable(anchor) || !has_constant_inputs(editor, anchor))
        return PRT_OK;

    const prt_tensor **inputs = prt_region_allocate(&editor->scratch, anchor->input_count, sizeof *inputs);
    if (!inputs)
        return prt_out_of_memory(editor->error);
    for (size_t i = 0; i < anchor->input_count; i++)
        inputs[i] = anchor->inputs[i] == PRT_NO_VALUE ? NULL : editor->values[anchor->inputs[i]].value.constant;
    return prt_fold_node(editor, anchor, inputs);
}

/* No integer kernel takes such weights, and the later rewrites must see them as a compact constant. */
static bool gives_lazy_blocks(const prt_editor *editor, const prt_node *dequantization)
{
    const prt_tensor *codes = prt_constant(editor, dequantization->inputs[0]);

    return PRT_NODE_PARAMS(dequantization, prt_quantize_params)->block_size > 0 && codes &&
           prt_tensor_count(codes) * sizeof(float) >= PRT_MIN_LAZY_BYTES;
}

prt_status prt_fold_keeping_quantized(prt_editor *editor, const prt_node *anchor)
{
    if (anchor->op->family != PRT_FAMILY_DEQUANTIZE || gives_lazy_blocks(editor, anchor))
        return prt_fold_constants(editor, anchor);
    classify_outputs(editor, anchor);
    return PRT_OK;
}

static bool is_short_index_list(const prt_tensor *constant)
{
    enum { MAX_ELEMENTS = 4 };

    return constant->type == PRT_INT64 && prt_tensor_count(constant) > 0 && prt_tensor_count(constant) <= MAX_ELEMENTS;
}

/* A direct-mapped cache is enough: a collision only costs one more copy. */
prt_status prt_share_small_constants(prt_editor *editor)
{
    enum { SLOTS = 127 };
    const prt_tensor *recent[SLOTS] = {0};

    for (prt_value_id value = 0; value < editor->value_count; value++) {
        const prt_tensor *constant = prt_constant(editor, value);

        if (!constant || !is_short_index_list(constant))
            continue;

        uint64_t hash = constant->shape.rank;
        for (size_t i = 0; i < prt_tensor_count(constant); i++)
            hash = hash * 31 + (uint64_t)prt_get_integer(constant, i);

        const prt_tensor **slot = &recent[hash % SLOTS];
        if (!*slot || !prt_same_constant(*slot, constant)) {
            prt_tensor *copy = prt_keep(editor, constant, sizeof *copy);

            if (!copy)
                return prt_out_of_memory(editor->error);
            PRT_TRY(prt_tensor_clone(constant, &editor->plan->region, copy, editor->error));
            copy->constness = PRT_CONSTANT;
            *slot = copy;
        }
        editor->values[value].value.constant = *slot;
    }
    return PRT_OK;
}

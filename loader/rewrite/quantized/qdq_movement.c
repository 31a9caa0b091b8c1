/* Operators that can work on quantized bytes as they are: those that move or select elements, and Resize. */
#include "kernels/ops/image/resize.h"
#include "kernels/ops/shape/split_piece.h"
#include "loader/rewrite/quantized/qdq.h"

enum { PAD_FILL = 2, FIRST_OPSET_WITH_FILL_INPUT = 11, MAX_MOVEMENT_INPUTS = 5 };

/* Selecting elements gives the same on any scale, and so does averaging with weights that add up to 1. Cropping with
 * Resize does not, because it brings in a float of its own. */
bool prt_commutes_with_quantization(const prt_node *node)
{
    static const char *const names[] = {"Reshape",      "Flatten",  "Squeeze",        "Unsqueeze",
                                        "Transpose",    "Slice",    "Expand",         "Tile",
                                        "Gather",       "GatherND", "GatherElements", "DepthToSpace",
                                        "SpaceToDepth", "MaxPool",  "GlobalMaxPool",  "Identity"};

    for (size_t index = 0; index < PRT_COUNT(names); index++)
        if (prt_node_is(node, names[index]))
            return node->output_count == 1;
    if (prt_node_is(node, "Resize") || prt_node_is(node, "Upsample"))
        return PRT_NODE_PARAMS(node, prt_resize_params)->coordinates != PRT_COORDINATES_TF_CROP_AND_RESIZE;
    return prt_node_is(node, "Split") || (prt_node_is(node, "Pad") && node->opset >= FIRST_OPSET_WITH_FILL_INPUT);
}

/* Replaces the fill with its quantized value. `*fill` stays PRT_NO_VALUE if it is not a constant. */
static prt_status quantize_fill(prt_editor *editor, const prt_node *pad, const prt_qdq_node *quantize,
                                prt_value_id *fill)
{
    const prt_quantization *to = &quantize->quantization;
    prt_match unused = {.editor = editor};
    prt_qdq_node source;
    double value = 0;
    void *element;

    *fill = PRT_NO_VALUE;
    if (!prt_read_dequantized(editor, prt_input_id(pad, PAD_FILL), &source) && prt_constant(editor, source.values) &&
        prt_is_quantized_alike(&source, quantize)) {
        *fill = source.values;
        return PRT_OK;
    }
    if (prt_input_id(pad, PAD_FILL) != PRT_NO_VALUE && !prt_match_scalar(&unused, pad->inputs[PAD_FILL], &value))
        return PRT_OK;
    PRT_TRY(prt_add_constant(editor, quantize->type, &(prt_shape){0}, fill, &element));
    *(uint8_t *)element = (uint8_t)prt_quantize_quotient((float)value / to->scale, to->zero_point, to->low, to->high);
    return PRT_OK;
}

/* Each quantized piece of a Split becomes a node of its own, and the Split is removed with the last of them.
 * False when memory is exhausted. */
static bool select_piece(prt_editor *editor, const prt_node *split, prt_value_id value, prt_node *proposal)
{
    prt_split_piece_params params = {.split = split->origin};

    while (split->outputs[params.piece] != value)
        params.piece++;
    PRT_ASSERT(params.piece < split->output_count);
    proposal->op = &prt_operator_internal_SplitPiece;
    proposal->params = prt_keep(editor, &params, sizeof params);
    return proposal->params != NULL;
}

prt_status prt_fuse_qdq_movement(prt_editor *editor, const prt_node *node, const prt_qdq_node *quantize)
{
    prt_value_id inputs[MAX_MOVEMENT_INPUTS];
    prt_node proposal = *node;
    prt_qdq_node source;

    PRT_ASSERT(node->input_count <= MAX_MOVEMENT_INPUTS);
    if (prt_read_dequantized(editor, node->inputs[0], &source) || !prt_is_quantized_alike(&source, quantize))
        return PRT_OK;

    /* Under a negative scale the largest byte is the smallest number. */
    if (prt_node_in_family(node, PRT_FAMILY_POOL) && source.quantization.scale < 0)
        return PRT_OK;
    for (size_t index = 0; index < MAX_MOVEMENT_INPUTS; index++) {
        inputs[index] = prt_input_id(node, index);
        if (index > 0 && inputs[index] == inputs[0])
            return PRT_OK;
    }
    inputs[0] = source.values;
    if (prt_node_is(node, "Pad")) {
        PRT_TRY(quantize_fill(editor, node, quantize, &inputs[PAD_FILL]));
        if (inputs[PAD_FILL] == PRT_NO_VALUE)
            return PRT_OK;
        proposal.input_count = PRT_MAX(node->input_count, PAD_FILL + 1);
    }
    if (prt_node_is(node, "Split") && !select_piece(editor, node, quantize->values, &proposal))
        return prt_out_of_memory(editor->error);
    proposal.inputs = inputs;
    proposal.rewrite = "quantized";
    proposal.precondition = prt_input_type_precondition(quantize->type);
    return prt_replace(editor, &proposal, (const prt_node *[]){source.node, node, quantize->node}, 3);
}

/* Fusing DequantizeLinear, operator, QuantizeLinear into an operator on 8-bit tensors. */
#include "loader/rewrite/quantized/qdq.h"

#include <math.h>
#include <string.h>

#include "kernels/ops/image/resize.h"
#include "kernels/ops/normalization/softmax.h"
#include "kernels/ops/quantized/qlinear.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/ops/shape/pad.h"
#include "kernels/ops/shape/split_piece.h"
#include "loader/rewrite/rewrites.h"

/* ---- The nodes around an operator ---- */

static bool is_in_family(const prt_node *node, prt_family family)
{
    return node && node->op->family == family;
}

static prt_type integer_type(const prt_editor *editor, const prt_node *node)
{
    const prt_quantize_params *params = node->params;
    const prt_tensor *zero_point = prt_constant(editor, prt_input_id(node, 2));
    const prt_tensor *constant = prt_constant(editor, node->inputs[0]);
    const prt_node *maker = prt_producer(editor, node->inputs[0]);

    if (prt_input_id(node, 2) != PRT_NO_VALUE)
        return zero_point ? zero_point->type : PRT_UNDEFINED;
    if (is_in_family(node, PRT_FAMILY_QUANTIZE))
        return params->output_type ? params->output_type : PRT_UINT8;
    if (constant)
        return constant->type;
    if (maker && maker->part_count > 0)
        maker = maker->parts[maker->part_count - 1];
    return is_in_family(maker, PRT_FAMILY_QUANTIZE) ? integer_type(editor, maker) : PRT_UNDEFINED;
}

static const char *read_linear(const prt_editor *editor, const prt_node *node, prt_linear_node *linear)
{
    const prt_quantize_params *params = node->params;
    const prt_tensor *scales = prt_constant(editor, node->inputs[1]);
    const prt_tensor *zero_points = prt_constant(editor, prt_input_id(node, 2));
    const prt_type type = integer_type(editor, node);
    const prt_type output_type = is_in_family(node, PRT_FAMILY_QUANTIZE) ? type : PRT_FLOAT32;

    *linear = (prt_linear_node){.node = node,
                                .values = node->inputs[0],
                                .scale = node->inputs[1],
                                .zero_point = prt_input_id(node, 2),
                                .scales = scales,
                                .type = type};
    if (!scales || (linear->zero_point != PRT_NO_VALUE && !zero_points))
        return PRT_STAYS_IN_FLOAT "a scale or a zero point is not constant";
    if (type != PRT_UNDEFINED && !prt_type_in(type, PRT_BYTE_TYPES))
        return PRT_STAYS_IN_FLOAT "an input is quantized to another type than int8 or uint8";
    if (scales->type != PRT_FLOAT32 || (params->output_type && params->output_type != output_type) ||
        (params->precision && params->precision != PRT_FLOAT32))
        return PRT_STAYS_IN_FLOAT "an input is dequantized to another type than float32";
    if (params->block_size != 0)
        return PRT_STAYS_IN_FLOAT "an input is quantized in blocks";
    if (prt_check_scales(&(prt_call){0}, scales, "") != PRT_OK || prt_tensor_count(scales) == 0 ||
        (zero_points && prt_tensor_count(zero_points) != prt_tensor_count(scales)))
        return PRT_STAYS_IN_FLOAT "a scale or a zero point is invalid";
    linear->quantization = prt_read_quantization(type, scales, zero_points);
    return NULL;
}

const char *prt_read_dequantized_channels(const prt_editor *editor, prt_value_id value, prt_linear_node *linear)
{
    const prt_node *node = prt_producer(editor, value);

    return is_in_family(node, PRT_FAMILY_DEQUANTIZE) ? read_linear(editor, node, linear)
                                                     : PRT_STAYS_IN_FLOAT "an input is not quantized";
}

const char *prt_read_dequantized(const prt_editor *editor, prt_value_id value, prt_linear_node *linear)
{
    const char *reason = prt_read_dequantized_channels(editor, value, linear);

    return reason || prt_tensor_count(linear->scales) == 1 ? reason
                                                           : PRT_STAYS_IN_FLOAT "an activation has more than one scale";
}

/* Quantizing with a positive scale keeps the order, so a clamp before it is a narrower range. */
static void absorb_clamp(const prt_editor *editor, prt_quantized_result *result)
{
    const prt_node *clamp = prt_private_producer(editor, result->source);
    float low = 0, high = INFINITY;

    if (result->quantize.quantization.scale < 0)
        return;
    if (!prt_node_applies(clamp, PRT_RELU) &&
        !(prt_node_applies(clamp, PRT_CLIP) && prt_match_clip_bounds(&result->match, clamp, &low, &high) &&
          low <= high))
        return;
    prt_match_node(&result->match, clamp);
    result->params = (prt_result_params){result->params.type, true, low, high};
    result->source = clamp->inputs[0];
}

static bool has_unsigned_input(const prt_call *call)
{
    return call->inputs[0]->type == PRT_UINT8;
}

static bool has_signed_input(const prt_call *call)
{
    return call->inputs[0]->type == PRT_INT8;
}

prt_guard *prt_input_type_guard(prt_type type)
{
    return type == PRT_INT8 ? has_signed_input : has_unsigned_input;
}

static bool is_quantized_alike(const prt_linear_node *a, const prt_linear_node *b)
{
    return a->type == b->type && a->quantization.scale == b->quantization.scale &&
           a->quantization.zero_point == b->quantization.zero_point;
}

/* ---- Operators of the integer families ---- */

/* The axes must be all the spatial ones, which takes the rank, and so is a guard. */
static bool averages_whole_planes(const prt_call *call)
{
    return call->inputs[0]->shape.rank == 4;
}

static bool is_mean_of_planes(const prt_editor *editor, const prt_node *node)
{
    const prt_reduce_params *params = node->params;
    const prt_tensor *axes = prt_constant(editor, prt_input_id(node, 1));
    unsigned found = 0;

    if (!params->keep_dims || (axes ? axes->type != PRT_INT64 || prt_tensor_count(axes) != 2 : params->axes.count != 2))
        return false;
    for (size_t index = 0; index < 2; index++) {
        const int64_t axis = axes ? prt_get_integer(axes, index) : params->axes.items[index];

        found |= axis == 2 || axis == -2 ? 1U : axis == 3 || axis == -1 ? 2U : 0;
    }
    return found == 3;
}

/* Sets the proposal's operator, and returns how many of the node's inputs are operands; 0 if there is no such form. */
static size_t choose_integer_form(const prt_editor *editor, const prt_node *node, prt_integer_params *params,
                                  prt_node *proposal)
{
    if (prt_node_applies(node, PRT_ADD) || prt_node_applies(node, PRT_SUB) || prt_node_applies(node, PRT_MUL)) {
        proposal->op = &prt_operator_internal_QuantizedBinary;
        params->function = prt_node_applies(node, PRT_ADD)   ? PRT_INTEGER_ADD
                           : prt_node_applies(node, PRT_SUB) ? PRT_INTEGER_SUBTRACT
                                                             : PRT_INTEGER_MULTIPLY;
        return 2;
    }
    if (prt_node_is(node, "AveragePool") || prt_node_is(node, "GlobalAveragePool")) {
        proposal->op = &prt_operator_microsoft_QLinearAveragePool;
        params->pool = *(const prt_pool_params *)node->params;
        return 1;
    }
    if (prt_node_is(node, "ReduceMean") && is_mean_of_planes(editor, node)) {
        proposal->op = &prt_operator_microsoft_QLinearAveragePool;
        proposal->guard = averages_whole_planes;
        params->pool = (prt_pool_params){.kind = PRT_POOL_AVERAGE, .is_global = true};
        return 1;
    }
    if (prt_node_is(node, "Softmax")) {
        proposal->op = &prt_operator_microsoft_QLinearSoftmax;
        params->axis = ((const prt_softmax_params *)node->params)->axis;
        params->flattens = ((const prt_softmax_params *)node->params)->flattens_tail;
        return 1;
    }
    if (prt_node_is(node, "Concat")) {
        proposal->op = &prt_operator_microsoft_QLinearConcat;
        params->axis = *(const int64_t *)node->params;
        return node->input_count;
    }
    return 0;
}

/* Concat is the one with a choice: where nothing is requantized, the bytes are simply copied. */
static void simplify_concat(const prt_node *node, prt_value_id *inputs, prt_node *proposal)
{
    for (size_t operand = 0; operand < node->input_count; operand++)
        inputs[operand] = inputs[2 + 3 * operand];
    proposal->op = node->op;
    proposal->params = node->params;
    proposal->input_count = node->input_count;
}

static prt_status fuse_integer_form(prt_editor *editor, const prt_node *node, const prt_quantized_result *result)
{
    prt_integer_params params = {.result = result->params};
    prt_node proposal = {.rewrite = "quantized"};
    const size_t count = choose_integer_form(editor, node, &params, &proposal);
    const bool is_concat = prt_node_is(node, "Concat");
    bool only_copies = is_concat && !params.result.is_clamped;

    if (count == 0)
        return PRT_OK;

    prt_value_id *inputs = prt_region_allocate(&editor->scratch, 3 * count + 2, sizeof *inputs);
    const prt_node **parts = prt_region_allocate(&editor->scratch, count + 3, sizeof *parts);

    if (!inputs || !parts)
        return prt_out_of_memory(editor->error);
    for (size_t operand = 0; operand < count; operand++) {
        prt_linear_node source;

        if (prt_read_dequantized(editor, node->inputs[operand], &source))
            return PRT_OK;
        memcpy(inputs + (is_concat ? 2 : 0) + 3 * operand,
               (prt_value_id[]){source.values, source.scale, source.zero_point}, 3 * sizeof *inputs);
        parts[operand] = source.node;
        only_copies &= is_quantized_alike(&source, &result->quantize);
    }
    memcpy(inputs + (is_concat ? 0 : 3 * count), (prt_value_id[]){result->quantize.scale, result->quantize.zero_point},
           2 * sizeof *inputs);
    parts[count] = node;
    memcpy(parts + count + 1, result->match.parts, result->match.part_count * sizeof *parts);
    proposal.inputs = inputs;
    proposal.input_count = 3 * count + 2;
    proposal.params = prt_keep(editor, &params, sizeof params);
    if (!proposal.params)
        return prt_out_of_memory(editor->error);
    if (only_copies) {
        simplify_concat(node, inputs, &proposal);
        proposal.guard = prt_input_type_guard(result->quantize.type);
    }
    return prt_replace(editor, &proposal, parts, count + 3);
}

/* ---- Operators that work on the bytes as they are ---- */

/* Selecting, and averaging with weights that add up to 1, give the same on any scale. */
static bool commutes_with_quantization(const prt_node *node)
{
    static const char *const names[] = {"Reshape",      "Flatten",  "Squeeze",        "Unsqueeze",
                                        "Transpose",    "Slice",    "Expand",         "Tile",
                                        "Gather",       "GatherND", "GatherElements", "DepthToSpace",
                                        "SpaceToDepth", "MaxPool",  "GlobalMaxPool",  "Identity"};

    for (size_t index = 0; index < PRT_COUNT(names); index++)
        if (prt_node_is(node, names[index]))
            return node->output_count == 1;
    if (prt_node_is(node, "Resize") || prt_node_is(node, "Upsample"))
        return ((const prt_resize_params *)node->params)->coordinates != PRT_COORDINATES_TF_CROP_AND_RESIZE;
    return prt_node_is(node, "Split") || (prt_node_is(node, "Pad") && node->opset >= 11);
}

enum { PAD_FILL = 2, MAX_MOVEMENT_INPUTS = 5 };

/* Replaces the fill with its quantized value. `*fill` stays PRT_NO_VALUE if it is not a constant. */
static prt_status quantize_fill(prt_editor *editor, const prt_node *pad, const prt_linear_node *quantize,
                                prt_value_id *fill)
{
    const prt_quantization *to = &quantize->quantization;
    prt_match unused = {.editor = editor};
    prt_linear_node source;
    double value = 0;
    void *element;

    *fill = PRT_NO_VALUE;
    if (!prt_read_dequantized(editor, prt_input_id(pad, PAD_FILL), &source) && prt_constant(editor, source.values) &&
        is_quantized_alike(&source, quantize)) {
        *fill = source.values;
        return PRT_OK;
    }
    if (prt_input_id(pad, PAD_FILL) != PRT_NO_VALUE && !prt_match_scalar(&unused, pad->inputs[PAD_FILL], &value))
        return PRT_OK;
    PRT_TRY(prt_add_constant(editor, quantize->type, &(prt_shape){0}, fill, &element));
    *(uint8_t *)element = (uint8_t)prt_quantize_quotient((float)value / to->scale, to->zero_point, to->low, to->high);
    return PRT_OK;
}

/* Each quantized piece of a Split becomes a node of its own, and the Split goes when the last has. */
static bool select_piece(prt_editor *editor, const prt_node *split, prt_value_id value, prt_node *proposal)
{
    prt_split_piece_params params = {.split = split->origin};

    while (split->outputs[params.piece] != value)
        params.piece++;
    proposal->op = &prt_operator_internal_SplitPiece;
    proposal->params = prt_keep(editor, &params, sizeof params);
    return proposal->params != NULL;
}

static prt_status fuse_movement(prt_editor *editor, const prt_node *node, const prt_linear_node *quantize)
{
    prt_value_id inputs[MAX_MOVEMENT_INPUTS];
    prt_node proposal = *node;
    prt_linear_node source;

    if (prt_read_dequantized(editor, node->inputs[0], &source) || !is_quantized_alike(&source, quantize))
        return PRT_OK;

    /* Under a negative scale the largest byte is the smallest number. */
    if (is_in_family(node, PRT_FAMILY_POOL) && source.quantization.scale < 0)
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
    proposal.guard = prt_input_type_guard(quantize->type);
    return prt_replace(editor, &proposal, (const prt_node *[]){source.node, node, quantize->node}, 3);
}

/* ---- The passes ---- */

/* Unlike prt_private_producer, for any output of the node. */
static const prt_node *sole_source(const prt_editor *editor, prt_value_id value)
{
    const prt_editor_value *facts = &editor->values[value];

    return facts->readers == 1 && facts->producer != SIZE_MAX ? editor->entries[facts->producer].node : NULL;
}

prt_status prt_fuse_quantized(prt_editor *editor, const prt_node *anchor)
{
    prt_quantized_result result = {.match = {editor, {anchor}, 1, 0}};
    const char *reason = NULL;
    bool is_fused = false;

    if (!is_in_family(anchor, PRT_FAMILY_QUANTIZE) || !prt_is_data(editor, anchor->inputs[0]) ||
        read_linear(editor, anchor, &result.quantize) || prt_tensor_count(result.quantize.scales) != 1)
        return PRT_OK;

    /* A scale of 0 keeps only a result's sign, which no factor that is divided by it could. */
    if (result.quantize.quantization.scale == 0)
        return PRT_OK;

    const prt_node *node = sole_source(editor, anchor->inputs[0]);

    if (node && node->part_count == 0 && commutes_with_quantization(node))
        return fuse_movement(editor, node, &result.quantize);
    PRT_TRY(prt_fuse_table(editor, &result.quantize, &is_fused));
    if (is_fused)
        return PRT_OK;
    result.params.type = result.quantize.type;
    result.source = anchor->inputs[0];
    absorb_clamp(editor, &result);
    node = prt_private_producer(editor, result.source);
    if (!node)
        return PRT_OK;
    PRT_TRY(prt_fuse_product(editor, node, &result, &reason));
    return reason ? fuse_integer_form(editor, node, &result) : PRT_OK;
}

static const char *explain(const prt_editor *editor, const prt_node *node)
{
    const bool moves = commutes_with_quantization(node);
    const size_t operands = moves ? 1 : choose_integer_form(editor, node, &(prt_integer_params){0}, &(prt_node){0});
    const char *reason = NULL;
    prt_linear_node source = {0};

    for (size_t operand = 0; !reason && operand < operands; operand++)
        reason = prt_read_dequantized(editor, node->inputs[operand], &source);
    if (reason)
        return reason;
    if (is_in_family(node, PRT_FAMILY_POOL) && moves && source.quantization.scale < 0)
        return PRT_STAYS_IN_FLOAT "its input's scale is negative";
    if (moves)
        return PRT_STAYS_IN_FLOAT "its result is not quantized at once, with the scale and zero point of its input";
    if (operands > 0 || (is_in_family(node, PRT_FAMILY_ELEMENTWISE) && node->input_count == 1))
        return PRT_STAYS_IN_FLOAT "its result does not go to one 8-bit QuantizeLinear with a constant scale";
    return PRT_STAYS_IN_FLOAT "this operator has no integer kernel";
}

prt_status prt_fuse_dequantized(prt_editor *editor, const prt_node *anchor)
{
    const char *reason = NULL;
    bool reads_dequantized = false;

    for (size_t index = 0; index < anchor->input_count; index++)
        reads_dequantized |= is_in_family(prt_producer(editor, anchor->inputs[index]), PRT_FAMILY_DEQUANTIZE);
    if (!reads_dequantized || anchor->part_count > 0 || is_in_family(anchor, PRT_FAMILY_QUANTIZE) ||
        !prt_is_data(editor, anchor->outputs[0]))
        return PRT_OK;
    if (is_in_family(anchor, PRT_FAMILY_CONV) || is_in_family(anchor, PRT_FAMILY_MATMUL))
        PRT_TRY(prt_fuse_product(editor, anchor, NULL, &reason));
    else
        reason = explain(editor, anchor);
    return reason ? prt_annotate(editor, anchor, reason) : PRT_OK;
}

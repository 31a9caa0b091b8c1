/* Tells whether a lazy fold only widens, dequantizes or transposes what the file has in a compact form. */
#include <string.h>

#include "kernels/ops/blocks/matmul_nbits.h"
#include "kernels/ops/quantized/quantize.h"
#include "loader/rewrite/rewrites.h"

static prt_stored_matrix stored_matrix(const prt_plan *plan, const prt_tensor *constant, size_t row_stride,
                                       size_t column_stride)
{
    prt_stored_matrix matrix = constant ? prt_stored_elements(constant) : (prt_stored_matrix){0};

    matrix.strides[0] = row_stride;
    matrix.strides[1] = column_stride;
    matrix.is_mapped = matrix.data && prt_is_mapped(plan, matrix.data);
    return matrix;
}

/* Of a constant that is half, or has been widened from that. */
static bool describe_halves(const prt_plan *plan, const prt_tensor *constant, prt_compact_weights *weights)
{
    if (constant->lazy && constant->lazy->compact)
        *weights = *constant->lazy->compact;
    else
        *weights = (prt_compact_weights){.is_flat = true, .values = stored_matrix(plan, constant, 0, 0)};
    weights->format = weights->values.type == PRT_FLOAT16 ? PRT_WEIGHTS_FLOAT16 : PRT_WEIGHTS_BFLOAT16;
    return prt_type_in(weights->values.type, PRT_HALF_TYPES);
}

static bool describe_transposed(const prt_plan *plan, const prt_tensor *constant, prt_compact_weights *weights)
{
    const prt_lazy_elements own = {.compact = weights};
    prt_tensor source = *constant;

    if (constant->shape.rank != 2)
        return false;
    if (!constant->lazy && describe_halves(plan, constant, weights))
        source.lazy = &own;
    if (!prt_find_compact_matrix(&source, (size_t)source.shape.dims[0], (size_t)source.shape.dims[1], weights))
        return false;
    prt_transpose_compact_matrix(weights);
    return true;
}

static bool has_usable_blocks(const prt_compact_weights *weights, const prt_tensor *zero_points)
{
    return weights->values.data && prt_type_in(weights->scales.type, PRT_HALF_TYPES | PRT_TYPE(PRT_FLOAT32)) &&
           (!zero_points || (weights->zero_points.data && !prt_type_is_float(zero_points->type)));
}

static bool describe_nbits(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                           prt_compact_weights *weights)
{
    const prt_nbits_params *params = PRT_NODE_PARAMS(node, prt_nbits_params);
    const prt_tensor *zero_points = node->input_count > PRT_NBITS_ZERO_POINTS ? inputs[PRT_NBITS_ZERO_POINTS] : NULL;

    *weights = (prt_compact_weights){
        .format = params->bits == 8 ? PRT_WEIGHTS_8_BIT : PRT_WEIGHTS_4_BIT,
        .dims = {params->k, params->n},
        .values = stored_matrix(plan, inputs[PRT_NBITS_CODES], 1, params->blocks * params->block_size),
        .scales = stored_matrix(plan, inputs[PRT_NBITS_SCALES], 1, params->blocks),
        .zero_points = stored_matrix(plan, zero_points, 1, params->zero_points_per_row),
        .block_sizes = {params->block_size, 1},
        .zero_point = 1 << (params->bits - 1)};
    weights->values.type = weights->zero_points.type = prt_code_type(params->bits);
    return node->input_count <= PRT_NBITS_ROW_BLOCKS && has_usable_blocks(weights, zero_points);
}

/* The shape rule has checked the scales against the axis. */
static bool describe_dequantized(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                                 prt_compact_weights *weights)
{
    const prt_quantize_params *params = PRT_NODE_PARAMS(node, prt_quantize_params);
    const prt_tensor *codes = inputs[0], *scales = inputs[1], *zero_points = node->input_count > 2 ? inputs[2] : NULL;

    if (codes->shape.rank != 2 || !prt_type_in(codes->type, PRT_BYTE_TYPES | PRT_SMALL_INTEGER_TYPES))
        return false;

    const size_t rows = (size_t)codes->shape.dims[0], columns = (size_t)codes->shape.dims[1];
    const size_t axis = params->axis == 0 || params->axis == -2 ? 0 : 1;
    size_t strides[2] = {0, 0};

    *weights = (prt_compact_weights){.format = prt_type_bits(codes->type) == 8 ? PRT_WEIGHTS_8_BIT : PRT_WEIGHTS_4_BIT,
                                     .dims = {rows, columns},
                                     .values = stored_matrix(plan, codes, columns, 1),
                                     .block_sizes = {rows, columns}};
    if (prt_tensor_count(scales) > 1 && params->block_size > 0) {
        weights->block_sizes[1 - axis] = strides[1] = 1;
        weights->block_sizes[axis] = prt_clamp_count(params->block_size);
        strides[0] = (size_t)scales->shape.dims[1];
    } else if (prt_tensor_count(scales) > 1) {
        weights->block_sizes[axis] = strides[axis] = 1;
    }
    weights->scales = stored_matrix(plan, scales, strides[0], strides[1]);
    weights->zero_points = stored_matrix(plan, zero_points, strides[0], strides[1]);
    return has_usable_blocks(weights, zero_points);
}

bool prt_describe_compact_source(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs, prt_type result,
                                 prt_compact_weights *weights)
{
    if (prt_node_is(node, "Transpose"))
        return prt_transposes_matrix(node) && describe_transposed(plan, inputs[0], weights);
    if (result != PRT_FLOAT32)
        return false;
    if (prt_node_in_family(node, PRT_FAMILY_CAST))
        return describe_halves(plan, inputs[0], weights);
    if (prt_node_in_family(node, PRT_FAMILY_DEQUANTIZE))
        return describe_dequantized(plan, node, inputs, weights);
    return node->op->domain == PRT_DOMAIN_internal && strcmp(node->op->name, "DequantizeNBits") == 0 &&
           describe_nbits(plan, node, inputs, weights);
}

/* Matrix products. */
#include "loader/tflite/layers/dynamic_range.h"
#include "loader/tflite/layers/weighted.h"
#include "loader/tflite/ops/operators.h"

static const char *describe_gemm(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    (void)layer;
    prt_tfl_set_int(op, "transB", 1);
    return "Gemm";
}

prt_value_id prt_tfl_multiply_pixels(prt_tfl_op *op)
{
    const prt_shape *weights = &op->inputs[1]->shape;
    prt_tfl_layer layer = {.weights = 1, .bias = 2, .is_matrix = true, .describe = describe_gemm};

    layer.x = prt_tfl_stored(op, 0);
    layer.w = EMIT(op, "Reshape", prt_tfl_stored(op, 1), INTS(op, weights->dims[0], -1));
    return prt_tfl_emit_layer(op, &layer);
}

/* Weights are [outputs, inputs]. Unless the input keeps its axes, it is cut into rows of that length. */
prt_value_id prt_tfl_fully_connected(prt_tfl_op *op)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_AXES };
    const prt_shape *input = &op->inputs[0]->shape, *weights = &op->inputs[1]->shape;
    prt_tfl_layer layer = {.weights = 1, .bias = 2, .is_matrix = weights->rank == 2, .describe = describe_gemm};

    if (prt_fb_byte(op->options, WEIGHTS_FORMAT) != 0)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "shuffled weights are not supported");
    layer.x = prt_tfl_stored(op, 0);
    layer.w = prt_tfl_stored(op, 1);

    const int64_t row_length = layer.is_matrix ? weights->dims[1] : -1;
    const bool has_rows = input->rank == 2 && input->dims[1] == row_length;
    if (!has_rows && !prt_fb_byte(op->options, KEEPS_AXES)) {
        const prt_value_id length = row_length > 0 ? prt_tfl_int(op, row_length) : prt_tfl_length(op, layer.w, 1);

        layer.x = EMIT(op, "Reshape", layer.x, EMIT_ALONG(op, "Concat", 0, prt_tfl_int(op, -1), length));
    }
    return prt_tfl_activate(op, ACTIVATION, prt_tfl_emit_layer(op, &layer));
}

/* Swaps the last two axes if the field of the options with the operand's number says so. `axis` follows the swap. */
static prt_value_id stored_matrices(prt_tfl_op *op, size_t index, int64_t *axis)
{
    const prt_value_id stored = prt_tfl_stored(op, index);
    int64_t order[PRT_MAX_RANK];

    *axis = op->inputs[index]->quantization.axis;
    if (!prt_fb_byte(op->options, index))
        return stored;

    const size_t rank = prt_tfl_rank(op, index);
    if (rank < 2)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "input %zu is to be transposed, but has %zu axes", index, rank);
    for (size_t i = 0; i < rank; i++)
        order[i] = (int64_t)(i + 2 < rank ? i : 2 * rank - 3 - i);
    *axis = (size_t)*axis < rank ? order[*axis] : 0;
    return prt_tfl_transpose(op, stored, order, rank);
}

static const char *describe_matmul(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    (void)op;
    (void)layer;
    return "MatMul";
}

prt_value_id prt_tfl_batch_matmul(prt_tfl_op *op)
{
    const prt_tfl_tensor *b = op->inputs[1];
    prt_tfl_layer layer = {.weights = 1, .bias = SIZE_MAX, .describe = describe_matmul};
    int64_t a_axis;

    layer.x = stored_matrices(op, 0, &a_axis);
    layer.w = stored_matrices(op, 1, &layer.filter_axis);
    if (op->has_integers)
        return prt_tfl_emit_layer(op, &layer);
    if (!prt_tfl_is_dynamic(op, 0, 1))
        return prt_tfl_multiply_by_weights(op, &layer, prt_tfl_dequantize(op, op->inputs[0], layer.x, a_axis),
                                           PRT_NO_VALUE);
    layer.is_matrix = b->constant && b->shape.rank >= 2 && prt_shape_product(&b->shape, 0, b->shape.rank - 2) == 1;
    return prt_tfl_emit_dynamic_layer(op, &layer);
}

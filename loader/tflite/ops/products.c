/* Matrix products. */
#include "loader/tflite/ops/operators.h"
#include "loader/tflite/ops/weighted.h"

static const char *describe_gemm(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    (void)layer;
    prt_tfl_set_int(op, "transB", 1);
    return "Gemm";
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

/* The field of the options that transposes an operand has the operand's number. */
static prt_value_id matrices_of(prt_tfl_op *op, size_t index)
{
    const prt_tfl_tensor *tensor = op->inputs[index];
    int64_t order[PRT_MAX_RANK];

    if (!prt_fb_byte(op->options, index))
        return prt_tfl_real(op, index);

    const size_t rank = prt_tfl_rank(op, index);
    if (rank < 2)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "input %zu is to be transposed, but has %zu axes", index, rank);
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] = (int64_t)(axis + 2 < rank ? axis : 2 * rank - 3 - axis);

    const prt_value_id transposed = prt_tfl_transpose(op, prt_tfl_stored(op, index), order, rank);
    const size_t quantized_axis = (size_t)tensor->quantization.axis;
    return prt_tfl_dequantize(op, tensor, transposed, quantized_axis < rank ? order[quantized_axis] : 0);
}

prt_value_id prt_tfl_batch_matmul(prt_tfl_op *op)
{
    const prt_value_id a = matrices_of(op, 0);

    return EMIT(op, "MatMul", a, matrices_of(op, 1));
}

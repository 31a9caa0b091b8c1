/* com.microsoft's DynamicQuantizeLSTM, as an LSTM with dequantized weights. */
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/quantized/quantize.h"
#include "kernels/ops/recurrent/recurrent.h"

static prt_status check_quantized_weights(prt_call *call, size_t weights, size_t scale, const char *what, size_t length)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    const int64_t directions = (int64_t)geometry->directions, rows = (int64_t)(geometry->gates * geometry->hidden_size);

    if (!prt_input(call, scale) || !prt_input(call, scale + 1))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s lacks its scale or its zero point", what);

    const prt_shape entries = {call->inputs[scale]->shape.rank == 2 ? 2 : 1, {directions, rows}};

    PRT_TRY(prt_expect_type(call, weights, what, PRT_BYTE_TYPES));
    PRT_TRY(prt_expect_shape(call, call->inputs[weights], what, &(prt_shape){3, {directions, (int64_t)length, rows}}));
    PRT_TRY(prt_expect_operand(call, scale, "a scale", &entries));
    PRT_TRY(prt_expect_type(call, scale + 1, "a zero point", PRT_TYPE(call->inputs[weights]->type)));
    PRT_TRY(prt_expect_shape(call, call->inputs[scale + 1], "a zero point", &entries));
    return prt_check_known_scales(call, call->inputs[scale], "a scale");
}

static prt_status infer_quantized_lstm(prt_call *call)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_R, "R", 3, 3));
    PRT_TRY(prt_infer_recurrent_sequence(call, call->inputs[PRT_RECURRENT_R]->shape.dims[1]));
    PRT_TRY(check_quantized_weights(call, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE, "W", geometry->input_size));
    return check_quantized_weights(call, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE, "R", geometry->hidden_size);
}

void prt_dequantize_gate_weights(const prt_tensor *weights, const prt_tensor *scales, const prt_tensor *zero_points,
                                 prt_type type, void *values)
{
    const size_t length = (size_t)weights->shape.dims[1], rows = (size_t)weights->shape.dims[2];

    for (size_t index = 0, count = prt_tensor_count(weights); index < count; index++) {
        /* The weights are [direction, column, row], and the values [direction, row, column]. */
        const size_t direction = index / rows / length, column = index / rows % length;
        const size_t row = direction * rows + index % rows;
        const size_t entry = scales->shape.rank == 2 ? row : direction;

        prt_store_double(values, type, row * length + column,
                         (prt_get_double(weights, index) - prt_get_double(zero_points, entry)) *
                             prt_get_double(scales, entry));
    }
}

static const double *dequantize_weights(prt_call *call, size_t position, size_t scale)
{
    double *values = prt_scratch_matrix(call, 1, prt_tensor_count(call->inputs[position]));

    if (values)
        prt_dequantize_gate_weights(call->inputs[position], call->inputs[scale], call->inputs[scale + 1], PRT_FLOAT64,
                                    values);
    return values;
}

static prt_status run_quantized_lstm(prt_call *call)
{
    PRT_TRY(prt_check_scales(call, call->inputs[PRT_RECURRENT_W_SCALE], "W_scale"));
    PRT_TRY(prt_check_scales(call, call->inputs[PRT_RECURRENT_R_SCALE], "R_scale"));

    const double *w = dequantize_weights(call, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE);

    return prt_run_recurrent_with(call, w, dequantize_weights(call, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE));
}

PRT_OPERATOR(microsoft, DynamicQuantizeLSTM, .since = 1, .subtype = PRT_CELL_LSTM, .types = PRT_TYPE(PRT_FLOAT32),
             .min_inputs = 3, .max_inputs = PRT_RECURRENT_R_SCALE + 2, .max_outputs = 3,
             .params_size = sizeof(prt_recurrent_params), .geometry_size = sizeof(prt_recurrent_geometry),
             .parse = prt_parse_recurrent, .infer = infer_quantized_lstm, .run = run_quantized_lstm,
             .reduction_length = prt_recurrent_reduction_length);

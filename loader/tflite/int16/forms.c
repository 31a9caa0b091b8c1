/* Which operators have an integer form, and how its result becomes the file's tensor. */
#include "loader/tflite/int16/forms.h"

#include <math.h>

#include "loader/tflite/ops/operators.h"

/* What a form needs, besides an input and a result of int16 with the zero point 0. */
typedef enum condition {
    NOTHING,
    SECOND_OPERAND, /* it has one scale */
    FILTERS,        /* symmetric constants of at most 8 bits */
    MATRIX,         /* symmetric, with a scale for each row at most */
    MATRICES,       /* symmetric, with one scale */
    SAME_SCALE,
    UNIT_RESULT, /* its range is from -1 to 1 */
    EITHER_SIDE  /* the input or the result may be any other quantized tensor, and the input float32 */
} condition;

typedef struct form {
    prt_tfl_int16_form *lower;
    prt_tfl_int16_operator which;
    condition needs;
} form;

static const form forms[] = {
    {prt_tfl_int16_product, TFL_CONV_2D, FILTERS},
    {prt_tfl_int16_product, TFL_DEPTHWISE_CONV_2D, FILTERS},
    {prt_tfl_int16_product, TFL_TRANSPOSE_CONV, FILTERS},
    {prt_tfl_int16_product, TFL_FULLY_CONNECTED, MATRIX},
    {prt_tfl_int16_product, TFL_BATCH_MATMUL, MATRICES},
    {prt_tfl_int16_add, TFL_ADD, SECOND_OPERAND},
    {prt_tfl_int16_add, TFL_SUB, SECOND_OPERAND},
    {prt_tfl_int16_multiply, TFL_MUL, SECOND_OPERAND},
    {prt_tfl_int16_rescale, TFL_ABS, NOTHING},
    {prt_tfl_int16_quantize, TFL_QUANTIZE, EITHER_SIDE},
    {prt_tfl_int16_rescale, TFL_RELU, NOTHING},
    {prt_tfl_int16_rescale, TFL_RELU6, NOTHING},
    {prt_tfl_int16_rescale, TFL_RELU_0_TO_1, NOTHING},
    {prt_tfl_int16_rescale, TFL_RELU_N1_TO_1, NOTHING},
    {prt_tfl_int16_leak, TFL_LEAKY_RELU, NOTHING},
    {prt_tfl_int16_leak, TFL_PRELU, SECOND_OPERAND},
    {prt_tfl_int16_reduce, TFL_MEAN, NOTHING},
    {prt_tfl_int16_reduce, TFL_SUM, NOTHING},
    {prt_tfl_int16_sqrt, TFL_SQRT, NOTHING},
    {prt_tfl_int16_average_pool, TFL_AVERAGE_POOL_2D, SAME_SCALE},
    {prt_tfl_int16_resize, TFL_RESIZE_BILINEAR, SAME_SCALE},
    {prt_tfl_int16_function, TFL_EXP, NOTHING},
    {prt_tfl_int16_function, TFL_GELU, NOTHING},
    {prt_tfl_int16_function, TFL_LOG, NOTHING},
    {prt_tfl_int16_function, TFL_RSQRT, NOTHING},
    {prt_tfl_int16_sigmoid, TFL_LOGISTIC, UNIT_RESULT},
    {prt_tfl_int16_sigmoid, TFL_TANH, UNIT_RESULT},
    {prt_tfl_int16_softmax, TFL_SOFTMAX, UNIT_RESULT},
};

static bool has_one_scale(const prt_tfl_tensor *tensor)
{
    const prt_tfl_quantization *given = &tensor->quantization;

    return tensor->is_quantized && given->block_size == 0 && given->scales.count == 1 && given->scale > 0 &&
           isfinite(given->scale);
}

static bool is_int16(const prt_tfl_tensor *tensor)
{
    return tensor->type == PRT_INT16 && tensor->quantization.zero_point == 0;
}

static bool is_symmetric(const prt_tfl_tensor *tensor)
{
    const prt_tfl_quantization *given = &tensor->quantization;

    for (size_t i = 0; i < given->zero_points.count; i++)
        if (prt_fb_int_at(given->zero_points, i) != 0)
            return false;
    return tensor->is_quantized && given->block_size == 0 &&
           prt_type_in(tensor->type, PRT_TYPE(PRT_INT4) | PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_INT16));
}

static bool applies(const prt_tfl_op *op, const form *candidate)
{
    const prt_tfl_tensor *input = op->inputs[prt_tfl_int16_input(candidate->which)], *result = op->outputs[0];
    const prt_tfl_tensor *second = op->inputs[1];
    const bool takes_floats = candidate->needs == EITHER_SIDE && input->type == PRT_FLOAT32;

    if (!has_one_scale(result) || !(takes_floats || has_one_scale(input)))
        return false;
    if (candidate->needs == EITHER_SIDE)
        return is_int16(input) || is_int16(result);
    if (!is_int16(input) || !is_int16(result))
        return false;
    switch (candidate->needs) {
    case SECOND_OPERAND:
        return has_one_scale(second);
    case FILTERS:
        return is_symmetric(second) && second->constant && second->type != PRT_INT16;
    case MATRIX:
        return is_symmetric(second) && second->shape.rank == 2;
    case MATRICES:
        return is_symmetric(second) && has_one_scale(second);
    case SAME_SCALE:
        return input->quantization.scale == result->quantization.scale;
    case UNIT_RESULT:
        return fabsf(result->quantization.scale * -INT16_MIN - 1) < 1e-3F;
    default:
        return true;
    }
}

/* The result's integer that is nearest to a number. */
static int64_t nearest_step(const prt_tfl_op *op, float real)
{
    const prt_tfl_tensor *result = op->outputs[0];
    const float step = roundf(real / result->quantization.scale) + (float)result->quantization.zero_point;
    const float count = result->type == PRT_INT16 ? 1 << 16 : 1 << 8;
    const float lowest = result->type == PRT_UINT8 ? 0 : -count / 2;

    return (int64_t)fminf(fmaxf(step, lowest), lowest + count - 1);
}

static void set_result(prt_tfl_op *op, prt_tfl_int16_operator which, prt_value_id steps)
{
    const prt_tfl_tensor *result = op->outputs[0];
    float low = -INFINITY, high = INFINITY;

    if (op->activation >= PRT_TFL_TANH) {
        prt_tfl_fail(op, PRT_UNSUPPORTED, "activation %u is not supported for int16", op->activation);
    } else if (op->activation == PRT_TFL_RELU || which == TFL_RELU) {
        low = 0;
    } else if (op->activation == PRT_TFL_RELU6 || which == TFL_RELU6) {
        low = 0, high = 6;
    } else if (op->activation == PRT_TFL_RELU_N1_TO_1 || which == TFL_RELU_N1_TO_1) {
        low = -1, high = 1;
    } else if (which == TFL_RELU_0_TO_1) {
        low = 0, high = 1;
    }
    if (result->quantization.zero_point != 0)
        steps = EMIT(op, "Add", steps, prt_tfl_cast(op, prt_tfl_zero_points(op, result), PRT_INT64));
    steps = prt_tfl_clamp(op, steps, nearest_step(op, low), nearest_step(op, high));
    prt_tfl_set_stored_result(op, 0, prt_tfl_cast(op, steps, result->type));
}

bool prt_tfl_lower_int16(prt_tfl_op *op)
{
    if (op->output_count != 1 || !op->outputs[0]->is_quantized)
        return false;
    for (const form *each = forms; each < forms + PRT_COUNT(forms); each++) {
        if (op->kind == prt_tfl_find_builtin((int32_t)each->which) && applies(op, each)) {
            op->has_integers = true;
            set_result(op, each->which, each->lower(op, each->which));
            return true;
        }
    }
    return false;
}

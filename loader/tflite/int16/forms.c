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
    uint8_t needs; /* a condition */
    uint8_t count, operators[4];
} form;

static const form forms[] = {
    {prt_tfl_int16_product, FILTERS, 3, {TFL_CONV_2D, TFL_DEPTHWISE_CONV_2D, TFL_TRANSPOSE_CONV}},
    {prt_tfl_int16_product, MATRIX, 1, {TFL_FULLY_CONNECTED}},
    {prt_tfl_int16_product, MATRICES, 1, {TFL_BATCH_MATMUL}},
    {prt_tfl_int16_add, SECOND_OPERAND, 2, {TFL_ADD, TFL_SUB}},
    {prt_tfl_int16_multiply, SECOND_OPERAND, 1, {TFL_MUL}},
    {prt_tfl_int16_rescale, NOTHING, 3, {TFL_ABS, TFL_RELU, TFL_RELU6}},
    {prt_tfl_int16_quantize, EITHER_SIDE, 1, {TFL_QUANTIZE}},
    {prt_tfl_int16_leak, NOTHING, 1, {TFL_LEAKY_RELU}},
    {prt_tfl_int16_leak, SECOND_OPERAND, 1, {TFL_PRELU}},
    {prt_tfl_int16_reduce, NOTHING, 2, {TFL_MEAN, TFL_SUM}},
    {prt_tfl_int16_sqrt, NOTHING, 1, {TFL_SQRT}},
    {prt_tfl_int16_average_pool, SAME_SCALE, 1, {TFL_AVERAGE_POOL_2D}},
    {prt_tfl_int16_resize, SAME_SCALE, 1, {TFL_RESIZE_BILINEAR}},
    {prt_tfl_int16_function, NOTHING, 4, {TFL_EXP, TFL_GELU, TFL_LOG, TFL_RSQRT}},
    {prt_tfl_int16_sigmoid, UNIT_RESULT, 2, {TFL_LOGISTIC, TFL_TANH}},
    {prt_tfl_int16_softmax, UNIT_RESULT, 1, {TFL_SOFTMAX}},
};

static bool has_one_scale(const prt_tfl_tensor *tensor)
{
    const prt_tfl_quantization *given = &tensor->quantization;

    return tensor->is_quantized && given->block_size == 0 && given->scales.count == 1 && given->scale > 0;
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

static bool applies(const prt_tfl_op *op, prt_tfl_int16_operator which, condition needs)
{
    const prt_tfl_tensor *input = op->inputs[prt_tfl_int16_input(which)], *result = op->outputs[0];
    const prt_tfl_tensor *second = op->inputs[1];
    const bool takes_floats = needs == EITHER_SIDE && input->type == PRT_FLOAT32;

    if (!has_one_scale(result) || !(takes_floats || has_one_scale(input)))
        return false;
    if (needs == EITHER_SIDE)
        return is_int16(input) || is_int16(result);
    if (!is_int16(input) || !is_int16(result))
        return false;
    if (needs == SAME_SCALE)
        return input->quantization.scale == result->quantization.scale;
    if (needs == UNIT_RESULT)
        return fabsf(result->quantization.scale * -INT16_MIN - 1) < 1e-3F;
    if (needs == NOTHING)
        return true;
    if (needs != SECOND_OPERAND && !is_symmetric(second))
        return false;
    if (needs == FILTERS)
        return second->constant && second->type != PRT_INT16;
    return needs == MATRIX ? second->shape.rank == 2 : has_one_scale(second);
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

static void set_result(prt_tfl_op *op, prt_value_id steps)
{
    static const float bounds[][2] = {[PRT_TFL_NO_ACTIVATION] = {-INFINITY, INFINITY},
                                      [PRT_TFL_RELU] = {0, INFINITY},
                                      [PRT_TFL_RELU_N1_TO_1] = {-1, 1},
                                      [PRT_TFL_RELU6] = {0, 6}};
    const prt_tfl_tensor *result = op->outputs[0];

    if (op->activation >= PRT_COUNT(bounds)) {
        prt_tfl_fail(op, PRT_UNSUPPORTED, "activation %u is not supported", op->activation);
        return;
    }
    if (result->quantization.zero_point != 0)
        steps = EMIT(op, "Add", steps, prt_tfl_cast(op, prt_tfl_zero_points(op, result), PRT_INT64));
    steps = prt_tfl_clamp(op, steps, nearest_step(op, bounds[op->activation][0]),
                          nearest_step(op, bounds[op->activation][1]));
    prt_tfl_set_stored_result(op, 0, prt_tfl_cast(op, steps, result->type));
}

bool prt_tfl_lower_int16(prt_tfl_op *op)
{
    if (op->output_count != 1 || !op->outputs[0]->is_quantized)
        return false;
    for (const form *each = forms; each < forms + PRT_COUNT(forms); each++) {
        for (size_t i = 0; i < each->count; i++) {
            const prt_tfl_int16_operator which = each->operators[i];

            if (op->kind != prt_tfl_find_builtin(each->operators[i]) || !applies(op, which, each->needs))
                continue;
            op->has_integers = true;
            set_result(op, each->lower(op, which));
            return true;
        }
    }
    return false;
}

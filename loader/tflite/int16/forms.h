/* The integer forms. Each gives its result in int64, before the activation and the range of the result's type. */
#ifndef PRT_LOADER_TFLITE_INT16_FORMS_H
#define PRT_LOADER_TFLITE_INT16_FORMS_H

#include "loader/tflite/int16/fixed_point.h"
#include "loader/tflite/int16/int16.h"

/* The numbers that the file gives the operators. */
typedef enum prt_tfl_int16_operator {
    TFL_ADD = 0,
    TFL_AVERAGE_POOL_2D = 1,
    TFL_CONV_2D = 3,
    TFL_DEPTHWISE_CONV_2D = 4,
    TFL_FULLY_CONNECTED = 9,
    TFL_LOGISTIC = 14,
    TFL_MUL = 18,
    TFL_RELU = 19,
    TFL_RELU6 = 21,
    TFL_RESIZE_BILINEAR = 23,
    TFL_SOFTMAX = 25,
    TFL_TANH = 28,
    TFL_MEAN = 40,
    TFL_SUB = 41,
    TFL_EXP = 47,
    TFL_PRELU = 54,
    TFL_TRANSPOSE_CONV = 67,
    TFL_LOG = 73,
    TFL_SUM = 74,
    TFL_SQRT = 75,
    TFL_RSQRT = 76,
    TFL_LEAKY_RELU = 98,
    TFL_ABS = 101,
    TFL_QUANTIZE = 114,
    TFL_BATCH_MATMUL = 126,
    TFL_GELU = 150
} prt_tfl_int16_operator;

typedef prt_value_id prt_tfl_int16_form(prt_tfl_op *op, prt_tfl_int16_operator which);

/* arithmetic.c */
prt_tfl_int16_form prt_tfl_int16_add, prt_tfl_int16_multiply, prt_tfl_int16_rescale, prt_tfl_int16_quantize,
    prt_tfl_int16_leak, prt_tfl_int16_reduce, prt_tfl_int16_sqrt;

/* images.c */
prt_tfl_int16_form prt_tfl_int16_average_pool, prt_tfl_int16_resize;

/* products.c */
prt_tfl_int16_form prt_tfl_int16_product;

/* tables.c */
prt_tfl_int16_form prt_tfl_int16_function, prt_tfl_int16_sigmoid, prt_tfl_int16_softmax;

/* Which operand has the activations. */
static inline size_t prt_tfl_int16_input(prt_tfl_int16_operator which)
{
    return which == TFL_TRANSPOSE_CONV ? 2 : 0;
}

static inline float prt_tfl_input_scale(const prt_tfl_op *op, size_t index)
{
    return op->inputs[index]->quantization.scale;
}

static inline float prt_tfl_result_scale(const prt_tfl_op *op)
{
    return op->outputs[0]->quantization.scale;
}

#endif

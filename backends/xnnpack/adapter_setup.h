/* The part of adapter.c for generations 1 and 2, where setup takes the shapes and each function has its own names. */

#define create_channelwise_convolution xnn_create_convolution2d_nhwc_qc8

typedef enum xnn_status unary_creator(size_t, size_t, size_t, uint32_t, xnn_operator_t *);
typedef enum xnn_status unary_setup(xnn_operator_t, size_t, const float *, float *, pthreadpool_t);
typedef enum xnn_status binary_creator(float, float, uint32_t, xnn_operator_t *);
typedef enum xnn_status binary_setup(xnn_operator_t, size_t, const size_t *, size_t, const size_t *, const float *,
                                     const float *, float *, pthreadpool_t);

/* A function without a creator takes other arguments. */
static const struct {
    unary_creator *create;
    unary_setup *setup;
} unary_functions[PRT_FUNCTION_COUNT] = {
    [PRT_ABS] = {xnn_create_abs_nc_f32, xnn_setup_abs_nc_f32},
    [PRT_NEG] = {xnn_create_negate_nc_f32, xnn_setup_negate_nc_f32},
    [PRT_CEIL] = {xnn_create_ceiling_nc_f32, xnn_setup_ceiling_nc_f32},
    [PRT_FLOOR] = {xnn_create_floor_nc_f32, xnn_setup_floor_nc_f32},
    [PRT_ROUND] = {xnn_create_bankers_rounding_nc_f32, xnn_setup_bankers_rounding_nc_f32},
    [PRT_SQRT] = {xnn_create_square_root_nc_f32, xnn_setup_square_root_nc_f32},
    [PRT_SIGMOID] = {xnn_create_sigmoid_nc_f32, xnn_setup_sigmoid_nc_f32},
    [PRT_HARD_SWISH] = {xnn_create_hardswish_nc_f32, xnn_setup_hardswish_nc_f32},
    [PRT_CLIP] = {NULL, xnn_setup_clamp_nc_f32},
    [PRT_LEAKY_RELU] = {NULL, xnn_setup_leaky_relu_nc_f32},
    [PRT_ELU] = {NULL, xnn_setup_elu_nc_f32},
};

static const struct {
    binary_creator *create;
    binary_setup *setup;
} binary_functions[PRT_FUNCTION_COUNT] = {
    [PRT_ADD] = {xnn_create_add_nd_f32, xnn_setup_add_nd_f32},
    [PRT_SUB] = {xnn_create_subtract_nd_f32, xnn_setup_subtract_nd_f32},
    [PRT_MUL] = {xnn_create_multiply_nd_f32, xnn_setup_multiply_nd_f32},
    [PRT_DIV] = {xnn_create_divide_nd_f32, xnn_setup_divide_nd_f32},
    [PRT_MAXIMUM] = {NULL, xnn_setup_maximum_nd_f32},
    [PRT_MINIMUM] = {NULL, xnn_setup_minimum_nd_f32},
};

bool prt_xnn_has_function(prt_elementwise_function function)
{
    return unary_functions[function].setup || binary_functions[function].setup;
}

bool prt_xnn_can_clamp(prt_elementwise_function function)
{
    return binary_functions[function].create != NULL;
}

/* XNNPACK's function with that verb for the description's Add, Sub or Mul of one quantized type. */
#define QUANTIZED_BINARY(what, verb, type)                                                                    \
    ((__typeof__(&xnn_##verb##_add_nd_##type)[]){xnn_##verb##_add_nd_##type, xnn_##verb##_subtract_nd_##type, \
                                                 xnn_##verb##_multiply_nd_##type})[binary_number((what)->function)]

static size_t binary_number(prt_elementwise_function function)
{
    if (function == PRT_ADD)
        return 0;
    return function == PRT_SUB ? 1 : 2;
}

static enum xnn_status create_unary(const prt_xnn_description *what, xnn_operator_t *op)
{
    if (what->function == PRT_CLIP)
        return xnn_create_clamp_nc_f32(1, 1, 1, what->low, what->high, 0, op);
    if (what->function == PRT_LEAKY_RELU)
        return xnn_create_leaky_relu_nc_f32(1, 1, 1, what->alpha, 0, op);
    if (what->function == PRT_ELU)
        return xnn_create_elu_nc_f32(1, 1, 1, what->alpha, 0, op);
    return unary_functions[what->function].create(1, 1, 1, 0, op);
}

static enum xnn_status create_binary(const prt_xnn_description *what, xnn_operator_t *op)
{
    if (what->type == PRT_INT8)
        return QUANTIZED_BINARY(what, create, qs8)(QUANTIZATION(what->operands[0]), QUANTIZATION(what->operands[1]),
                                                   QUANTIZED_RESULT(what), 0, op);
    if (what->type == PRT_UINT8)
        return QUANTIZED_BINARY(what, create, qu8)(QUANTIZATION(what->operands[0]), QUANTIZATION(what->operands[1]),
                                                   QUANTIZED_RESULT(what), 0, op);
    if (what->function == PRT_MAXIMUM)
        return xnn_create_maximum_nd_f32(0, op);
    if (what->function == PRT_MINIMUM)
        return xnn_create_minimum_nd_f32(0, op);
    return binary_functions[what->function].create(what->low, what->high, 0, op);
}

static enum xnn_status create_other(const prt_xnn_description *what, const prt_xnn_weights *weights, xnn_operator_t *op)
{
    switch (what->kind) {
    case PRT_XNN_MAX_POOL:
        return xnn_create_max_pooling2d_nhwc_f32(DILATED_WINDOW(what->window), CHANNELS(what), what->low, what->high, 0,
                                                 op);
    case PRT_XNN_AVERAGE_POOL:
        return xnn_create_average_pooling2d_nhwc_f32(STRIDED_WINDOW(what->window), CHANNELS(what), what->low,
                                                     what->high, 0, op);
    case PRT_XNN_SOFTMAX:
        return xnn_create_softmax_nc_f32(CHANNELS(what), 0, op);
    case PRT_XNN_BILINEAR:
        return xnn_create_resize_bilinear2d_nhwc_f32(CHANNELS(what), sampling_flags[what->sampling], op);
    case PRT_XNN_PRELU:
        return xnn_create_prelu_nc_f32(CHANNELS(what), weights->kernel, WITHOUT_CACHES(0), op);
    case PRT_XNN_UNARY:
        return create_unary(what, op);
    default:
        return create_binary(what, op);
    }
}

static enum xnn_status create_half_max_pool(const prt_xnn_description *what, xnn_operator_t *op)
{
    return xnn_create_max_pooling2d_nhwc_f16(DILATED_WINDOW(what->window), CHANNELS(what), what->low, what->high, 0,
                                             op);
}

static enum xnn_status create_half_bilinear(const prt_xnn_description *what, xnn_operator_t *op)
{
    return xnn_create_resize_bilinear2d_nhwc_f16(CHANNELS(what), sampling_flags[what->sampling], op);
}

static enum xnn_status reshape(xnn_operator_t op, const prt_xnn_description *what, pthreadpool_t pool,
                               const size_t *workspace_bytes)
{
    (void)op, (void)what, (void)pool, (void)workspace_bytes;
    return xnn_status_success;
}

static enum xnn_status setup_quantized(xnn_operator_t op, const prt_xnn_description *what, const void *input,
                                       const void *second, void *output, pthreadpool_t pool)
{
    if (what->kind == PRT_XNN_CONVOLUTION)
        return what->type == PRT_INT8 ? xnn_setup_convolution2d_nhwc_qc8(op, IMAGES(what), input, output, pool)
                                      : xnn_setup_convolution2d_nhwc_qu8(op, IMAGES(what), input, output, pool);
    return what->type == PRT_INT8 ? QUANTIZED_BINARY(what, setup, qs8)(op, SHAPES(what), input, second, output, pool)
                                  : QUANTIZED_BINARY(what, setup, qu8)(op, SHAPES(what), input, second, output, pool);
}

static enum xnn_status setup_half(xnn_operator_t op, const prt_xnn_description *what, const void *input, void *output,
                                  pthreadpool_t pool)
{
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return xnn_setup_convolution2d_nhwc_f16(op, IMAGES(what), input, output, pool);
    case PRT_XNN_DECONVOLUTION:
        return xnn_setup_deconvolution2d_nhwc_f16(op, IMAGES(what), ADJUSTMENT(what), input, output, pool);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_setup_fully_connected_nc_f16(op, what->batch, input, output, pool);
    case PRT_XNN_MAX_POOL:
        return xnn_setup_max_pooling2d_nhwc_f16(op, IMAGES(what), input, output, pool);
    default:
        return xnn_setup_resize_bilinear2d_nhwc_f16(op, IMAGES(what), OUTPUT_SIZE(what), input, output, pool);
    }
}

static enum xnn_status setup(xnn_operator_t op, const prt_xnn_description *what, const prt_xnn_tensors *tensors,
                             pthreadpool_t pool)
{
    const void *input = tensors->input;
    void *output = tensors->output;

    if (prt_xnn_is_half(what))
        return setup_half(op, what, input, output, pool);
    if (what->type != PRT_FLOAT32)
        return setup_quantized(op, what, input, tensors->second, output, pool);
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return xnn_setup_convolution2d_nhwc_f32(op, IMAGES(what), input, output, pool);
    case PRT_XNN_DECONVOLUTION:
        return xnn_setup_deconvolution2d_nhwc_f32(op, IMAGES(what), ADJUSTMENT(what), input, output, pool);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_setup_fully_connected_nc_f32(op, what->batch, input, output, pool);
    case PRT_XNN_MAX_POOL:
        return xnn_setup_max_pooling2d_nhwc_f32(op, IMAGES(what), input, output, pool);
    case PRT_XNN_AVERAGE_POOL:
        return xnn_setup_average_pooling2d_nhwc_f32(op, IMAGES(what), input, output, pool);
    case PRT_XNN_SOFTMAX:
        return xnn_setup_softmax_nc_f32(op, what->batch, input, output, pool);
    case PRT_XNN_BILINEAR:
        return xnn_setup_resize_bilinear2d_nhwc_f32(op, IMAGES(what), OUTPUT_SIZE(what), input, output, pool);
    case PRT_XNN_PRELU:
        return xnn_setup_prelu_nc_f32(op, what->batch, input, output, pool);
    case PRT_XNN_UNARY:
        return unary_functions[what->function].setup(op, what->batch, input, output, pool);
    default:
        return binary_functions[what->function].setup(op, SHAPES(what), input, tensors->second, output, pool);
    }
}

/* The part of adapter.c for generations 3 and 4, where reshape takes the shapes and setup only the addresses. */

#define create_channelwise_convolution xnn_create_convolution2d_nhwc_qs8_qc8w

/* The workspace is aligned as a tensor is, which is all that XNNPACK asks. */
#if PRT_XNNPACK_GENERATION == 3
#define WORKSPACE(bytes) \
    bytes, &(size_t)     \
    {                    \
        0                \
    }
#define UNARY_PARAMS(params) params
#define RESHAPE_AVERAGE(op, what, bytes, pool) \
    xnn_reshape_average_pooling2d_nhwc_f32(op, IMAGES(what), CHANNELS(what), WORKSPACE(bytes), NULL, NULL, pool)
#define SETUP_AVERAGE xnn_setup_average_pooling2d_nhwc_f32
#define CREATE_BILINEAR xnn_create_resize_bilinear2d_nhwc_f32
#define RESHAPE_BILINEAR xnn_reshape_resize_bilinear2d_nhwc_f32
#define SETUP_BILINEAR xnn_setup_resize_bilinear2d_nhwc_f32
#define CREATE_HALF_BILINEAR xnn_create_resize_bilinear2d_nhwc_f16
#define RESHAPE_HALF_BILINEAR xnn_reshape_resize_bilinear2d_nhwc_f16
#define SETUP_HALF_BILINEAR xnn_setup_resize_bilinear2d_nhwc_f16
#else
#define WORKSPACE(bytes) bytes
#define UNARY_PARAMS(params) params, NULL
#define RESHAPE_AVERAGE(op, what, bytes, pool) \
    xnn_reshape_average_pooling2d_nhwc_f32(op, IMAGES(what), CHANNELS(what), NULL, NULL, pool)
#define SETUP_AVERAGE(op, workspace, input, output) xnn_setup_average_pooling2d_nhwc_f32(op, input, output)
#define CREATE_BILINEAR(...) xnn_create_resize_bilinear2d_nhwc(xnn_datatype_fp32, __VA_ARGS__)
#define RESHAPE_BILINEAR xnn_reshape_resize_bilinear2d_nhwc
#define SETUP_BILINEAR xnn_setup_resize_bilinear2d_nhwc
#define CREATE_HALF_BILINEAR(...) xnn_create_resize_bilinear2d_nhwc(xnn_datatype_fp16, __VA_ARGS__)
#define RESHAPE_HALF_BILINEAR RESHAPE_BILINEAR
#define SETUP_HALF_BILINEAR SETUP_BILINEAR
#endif

/* XNNPACK's number for each function that it has. */
static const struct {
    bool exists;
    int number;
} functions[PRT_FUNCTION_COUNT] = {
    [PRT_ABS] = {true, xnn_unary_abs},
    [PRT_NEG] = {true, xnn_unary_negate},
    [PRT_CEIL] = {true, xnn_unary_ceiling},
    [PRT_FLOOR] = {true, xnn_unary_floor},
    [PRT_ROUND] = {true, xnn_unary_bankers_rounding},
    [PRT_SQRT] = {true, xnn_unary_square_root},
    [PRT_TANH] = {true, xnn_unary_tanh},
    [PRT_CLIP] = {true, xnn_unary_clamp},
    [PRT_LEAKY_RELU] = {true, xnn_unary_leaky_relu},
    [PRT_ELU] = {true, xnn_unary_elu},
    [PRT_SIGMOID] = {true, xnn_unary_sigmoid},
    [PRT_HARD_SWISH] = {true, xnn_unary_hardswish},
    [PRT_GELU] = {true, xnn_unary_gelu},
    [PRT_ADD] = {true, xnn_binary_add},
    [PRT_SUB] = {true, xnn_binary_subtract},
    [PRT_MUL] = {true, xnn_binary_multiply},
    [PRT_DIV] = {true, xnn_binary_divide},
    [PRT_MAXIMUM] = {true, xnn_binary_maximum},
    [PRT_MINIMUM] = {true, xnn_binary_minimum},
    [PRT_PRELU] = {true, xnn_binary_prelu},
};

bool prt_xnn_has_function(prt_elementwise_function function)
{
    return functions[function].exists;
}

bool prt_xnn_can_clamp(prt_elementwise_function function)
{
    (void)function;
    return false;
}

static enum xnn_status create_unary(const prt_xnn_description *what, xnn_operator_t *op)
{
    union xnn_unary_params params = {.clamp = {what->low, what->high}};

    if (what->function == PRT_LEAKY_RELU)
        params.leaky_relu.negative_slope = what->alpha;
    if (what->function == PRT_ELU)
        params.elu.alpha = what->alpha;
    return xnn_create_unary_elementwise_nc((enum xnn_unary_operator)functions[what->function].number, xnn_datatype_fp32,
                                           xnn_datatype_fp32, UNARY_PARAMS(&params), NULL, NULL, 0, op);
}

static enum xnn_status create_binary(const prt_xnn_description *what, xnn_operator_t *op)
{
    const enum xnn_binary_operator function = (enum xnn_binary_operator)functions[what->function].number;
    const struct xnn_quantization_params a = {QUANTIZATION(what->operands[0])}, b = {QUANTIZATION(what->operands[1])},
                                         result = {QUANTIZATION(what->result)};

    if (what->type == PRT_FLOAT32)
        return xnn_create_binary_elementwise_nd(function, xnn_datatype_fp32, NULL, NULL, NULL, 0, op);
    return xnn_create_binary_elementwise_nd(function, what->type == PRT_INT8 ? xnn_datatype_qint8 : xnn_datatype_quint8,
                                            &a, &b, &result, 0, op);
}

static enum xnn_status create_other(const prt_xnn_description *what, const prt_xnn_weights *weights, xnn_operator_t *op)
{
    (void)weights;
    switch (what->kind) {
    case PRT_XNN_MAX_POOL:
        return xnn_create_max_pooling2d_nhwc_f32(DILATED_WINDOW(what->window), what->low, what->high, 0, op);
    case PRT_XNN_AVERAGE_POOL:
        return xnn_create_average_pooling2d_nhwc_f32(STRIDED_WINDOW(what->window), what->low, what->high, 0, op);
    case PRT_XNN_SOFTMAX:
        return xnn_create_softmax_nc_f32(0, op);
    case PRT_XNN_BILINEAR:
        return CREATE_BILINEAR(OUTPUT_SIZE(what), sampling_flags[what->sampling], op);
    case PRT_XNN_UNARY:
        return create_unary(what, op);
    default:
        return create_binary(what, op);
    }
}

static enum xnn_status create_half_max_pool(const prt_xnn_description *what, xnn_operator_t *op)
{
    return xnn_create_max_pooling2d_nhwc_f16(DILATED_WINDOW(what->window), what->low, what->high, 0, op);
}

static enum xnn_status create_half_bilinear(const prt_xnn_description *what, xnn_operator_t *op)
{
    return CREATE_HALF_BILINEAR(OUTPUT_SIZE(what), sampling_flags[what->sampling], op);
}

static enum xnn_status reshape_half(xnn_operator_t op, const prt_xnn_description *what, pthreadpool_t pool,
                                    size_t *workspace_bytes)
{
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return xnn_reshape_convolution2d_nhwc_f16(op, IMAGES(what), WORKSPACE(workspace_bytes), NULL, NULL, pool);
    case PRT_XNN_DECONVOLUTION:
        return xnn_reshape_deconvolution2d_nhwc_f16(op, IMAGES(what), ADJUSTMENT(what), NULL, NULL, pool);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_reshape_fully_connected_nc_f16(op, what->batch, pool);
    case PRT_XNN_MAX_POOL:
        return xnn_reshape_max_pooling2d_nhwc_f16(op, IMAGES(what), CHANNELS(what), NULL, NULL, pool);
    default:
        return RESHAPE_HALF_BILINEAR(op, IMAGES(what), CHANNELS(what), WORKSPACE(workspace_bytes), pool);
    }
}

static enum xnn_status reshape_convolution(xnn_operator_t op, const prt_xnn_description *what, pthreadpool_t pool,
                                           size_t *workspace_bytes)
{
    if (what->type == PRT_INT8)
        return xnn_reshape_convolution2d_nhwc_qs8_qc8w(op, IMAGES(what), WORKSPACE(workspace_bytes), NULL, NULL, pool);
    if (what->type == PRT_UINT8)
        return xnn_reshape_convolution2d_nhwc_qu8(op, IMAGES(what), WORKSPACE(workspace_bytes), NULL, NULL, pool);
    return xnn_reshape_convolution2d_nhwc_f32(op, IMAGES(what), WORKSPACE(workspace_bytes), NULL, NULL, pool);
}

static enum xnn_status reshape(xnn_operator_t op, const prt_xnn_description *what, pthreadpool_t pool,
                               size_t *workspace_bytes)
{
    const size_t rows[] = {what->batch, what->input_channels};

    if (prt_xnn_is_half(what))
        return reshape_half(op, what, pool, workspace_bytes);
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return reshape_convolution(op, what, pool, workspace_bytes);
    case PRT_XNN_DECONVOLUTION:
        return xnn_reshape_deconvolution2d_nhwc_f32(op, IMAGES(what), ADJUSTMENT(what), NULL, NULL, pool);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_reshape_fully_connected_nc_f32(op, what->batch, pool);
    case PRT_XNN_MAX_POOL:
        return xnn_reshape_max_pooling2d_nhwc_f32(op, IMAGES(what), CHANNELS(what), NULL, NULL, pool);
    case PRT_XNN_AVERAGE_POOL:
        return RESHAPE_AVERAGE(op, what, workspace_bytes, pool);
    case PRT_XNN_SOFTMAX:
        return xnn_reshape_softmax_nc_f32(op, CHANNELS(what), what->batch, pool);
    case PRT_XNN_BILINEAR:
        return RESHAPE_BILINEAR(op, IMAGES(what), CHANNELS(what), WORKSPACE(workspace_bytes), pool);
    case PRT_XNN_PRELU:
        return xnn_reshape_binary_elementwise_nd(op, 2, rows, 1, &what->input_channels, pool);
    case PRT_XNN_UNARY:
        return xnn_reshape_unary_elementwise_nc(op, what->batch, 1, 1, 1, pool);
    default:
        return xnn_reshape_binary_elementwise_nd(op, SHAPES(what), pool);
    }
}

static enum xnn_status setup_half(xnn_operator_t op, const prt_xnn_description *what, const prt_xnn_tensors *tensors)
{
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return xnn_setup_convolution2d_nhwc_f16(op, tensors->workspace, tensors->input, tensors->output);
    case PRT_XNN_DECONVOLUTION:
        return xnn_setup_deconvolution2d_nhwc_f16(op, tensors->input, tensors->output);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_setup_fully_connected_nc_f16(op, tensors->input, tensors->output);
    case PRT_XNN_MAX_POOL:
        return xnn_setup_max_pooling2d_nhwc_f16(op, tensors->input, tensors->output);
    default:
        return SETUP_HALF_BILINEAR(op, tensors->workspace, tensors->input, tensors->output);
    }
}

static enum xnn_status setup(xnn_operator_t op, const prt_xnn_description *what, const prt_xnn_tensors *tensors,
                             pthreadpool_t pool)
{
    const void *input = tensors->input;
    void *output = tensors->output, *workspace = tensors->workspace;

    (void)pool;
    if (prt_xnn_is_half(what))
        return setup_half(op, what, tensors);
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        if (what->type == PRT_FLOAT32)
            return xnn_setup_convolution2d_nhwc_f32(op, workspace, input, output);
        return what->type == PRT_INT8 ? xnn_setup_convolution2d_nhwc_qs8_qc8w(op, workspace, input, output)
                                      : xnn_setup_convolution2d_nhwc_qu8(op, workspace, input, output);
    case PRT_XNN_DECONVOLUTION:
        return xnn_setup_deconvolution2d_nhwc_f32(op, input, output);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_setup_fully_connected_nc_f32(op, input, output);
    case PRT_XNN_MAX_POOL:
        return xnn_setup_max_pooling2d_nhwc_f32(op, input, output);
    case PRT_XNN_AVERAGE_POOL:
        return SETUP_AVERAGE(op, workspace, input, output);
    case PRT_XNN_SOFTMAX:
        return xnn_setup_softmax_nc_f32(op, input, output);
    case PRT_XNN_BILINEAR:
        return SETUP_BILINEAR(op, workspace, input, output);
    case PRT_XNN_UNARY:
        return xnn_setup_unary_elementwise_nc(op, input, output);
    default:
        return xnn_setup_binary_elementwise_nd(op, input, tensors->second, output);
    }
}

/* What the generations of XNNPACK's operator API share; the two headers included below hold the rest.
 *
 *   1  2022-02, Debian 12     create, setup, run
 *   2  2022-12, Ubuntu 24.04  one cache argument
 *   3  2024-11, Debian 13     two cache arguments; reshape before setup; workspaces; generic elementwise operators
 *   4  2026                   one cache argument; no workspace alignment; a generic resize
 *
 * Throughout, `what` is the description. */
#include "backends/xnnpack/adapter.h"

#include <xnnpack.h>

#include "xnnpack_generation.h"

_Static_assert(XNN_EXTRA_BYTES <= PRT_SLACK, "XNNPACK reads past the end of its inputs");
_Static_assert(PRT_XNN_MAX_RANK <= XNN_MAX_TENSOR_DIMS, "binary functions have a limited rank");

/* Runs of arguments that many functions share. */
#define PADS(window)                                                                                    \
    (window).height.pad_begin, PRT_MAX((window).width.pad_end, 0), PRT_MAX((window).height.pad_end, 0), \
        (window).width.pad_begin
#define STRIDED_WINDOW(window) \
    PADS(window), (window).height.kernel, (window).width.kernel, (window).height.stride, (window).width.stride
#define DILATED_WINDOW(window) STRIDED_WINDOW(window), (window).height.dilation, (window).width.dilation
#define GROUPED_WINDOW(what)                                                                 \
    DILATED_WINDOW((what)->window), (what)->groups, (what)->input_channels / (what)->groups, \
        (what)->output_channels / (what)->groups, (what)->input_channels, (what)->output_channels
#define CHANNELS(what) (what)->input_channels, (what)->input_channels, (what)->input_channels
#define IMAGES(what) (what)->batch, (what)->window.height.input, (what)->window.width.input
#define OUTPUT_SIZE(what) (what)->window.height.output, (what)->window.width.output
#define ADJUSTMENT(what) PRT_MAX(-(what)->window.height.pad_end, 0), PRT_MAX(-(what)->window.width.pad_end, 0)
#define SHAPES(what) (what)->rank, (what)->shapes[0], (what)->rank, (what)->shapes[1]
#define QUANTIZATION(of) (of).zero_point, (of).scale
#define QUANTIZED_RESULT(what) QUANTIZATION((what)->result), (what)->result.low, (what)->result.high

#if PRT_XNNPACK_GENERATION == 1
#define WITHOUT_CACHES(flags) flags
#elif PRT_XNNPACK_GENERATION == 3
#define WITHOUT_CACHES(flags) flags, NULL, NULL
#else
#define WITHOUT_CACHES(flags) flags, NULL
#endif

static const uint32_t sampling_flags[PRT_XNN_SAMPLING_COUNT] = {
    [PRT_XNN_ASYMMETRIC] = XNN_FLAG_TENSORFLOW_LEGACY_MODE,
    [PRT_XNN_ALIGN_CORNERS] = XNN_FLAG_ALIGN_CORNERS,
};

#if PRT_XNNPACK_GENERATION <= 2
#include "backends/xnnpack/adapter_setup.h"
#else
#include "backends/xnnpack/adapter_reshape.h"
#endif

static prt_status check(enum xnn_status status, const char *action, prt_error *error)
{
    if (status == xnn_status_success)
        return PRT_OK;
    if (status == xnn_status_out_of_memory)
        return prt_out_of_memory(error);
    return prt_fail(error, PRT_UNSUPPORTED, "XNNPACK cannot %s (its status is %d)", action, (int)status);
}

/* Generation 1 answers "out of memory" when cpuinfo fails, though it allocates nothing here. */
prt_status prt_xnn_initialize(prt_error *error)
{
    if (xnn_initialize(NULL) == xnn_status_success)
        return PRT_OK;
    return prt_fail(error, PRT_UNSUPPORTED,
                    "XNNPACK cannot start: it does not support this processor, or cannot read /proc/cpuinfo");
}

/* Generations after the first have float depthwise kernels of 3, 4, 9 and 25 taps. They fill other sizes up with taps
 * of weight zero, which read the next window's pixels and so pick up its NaNs. */
bool prt_xnn_stays_in_window(const prt_xnn_description *what)
{
    const int64_t taps = what->window.height.kernel * what->window.width.kernel;
    const bool is_depthwise = what->kind == PRT_XNN_CONVOLUTION && prt_type_is_float(what->type) &&
                              what->groups == what->input_channels && what->groups == what->output_channels;

    return !is_depthwise || taps == 3 || taps == 4 || taps == 9 || taps == 25 || PRT_XNNPACK_GENERATION == 1;
}

static enum xnn_status create_convolution(const prt_xnn_description *what, const prt_xnn_weights *weights,
                                          xnn_operator_t *op)
{
    if (what->type == PRT_INT8)
        return create_channelwise_convolution(GROUPED_WINDOW(what), QUANTIZATION(what->operands[0]), weights->scales,
                                              weights->kernel, weights->bias, QUANTIZED_RESULT(what), WITHOUT_CACHES(0),
                                              op);
    if (what->type == PRT_UINT8)
        return xnn_create_convolution2d_nhwc_qu8(GROUPED_WINDOW(what), QUANTIZATION(what->operands[0]),
                                                 QUANTIZATION(what->operands[1]), weights->kernel, weights->bias,
                                                 QUANTIZED_RESULT(what), WITHOUT_CACHES(0), op);
    return xnn_create_convolution2d_nhwc_f32(GROUPED_WINDOW(what), weights->kernel, weights->bias, what->low,
                                             what->high, WITHOUT_CACHES(0), op);
}

static enum xnn_status create_half(const prt_xnn_description *what, const prt_xnn_weights *weights, xnn_operator_t *op)
{
    const uint32_t flags =
        XNN_FLAG_FP32_STATIC_WEIGHTS | (what->has_transposed_weights ? XNN_FLAG_TRANSPOSE_WEIGHTS : 0);

    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return xnn_create_convolution2d_nhwc_f16(GROUPED_WINDOW(what), weights->kernel, weights->bias, what->low,
                                                 what->high, WITHOUT_CACHES(flags), op);
    case PRT_XNN_DECONVOLUTION:
        return xnn_create_deconvolution2d_nhwc_f16(GROUPED_WINDOW(what), weights->kernel, weights->bias, what->low,
                                                   what->high, WITHOUT_CACHES(flags), op);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_create_fully_connected_nc_f16(what->input_channels, what->output_channels, what->input_channels,
                                                 what->output_channels, weights->kernel, weights->bias, what->low,
                                                 what->high, WITHOUT_CACHES(flags), op);
    case PRT_XNN_MAX_POOL:
        return create_half_max_pool(what, op);
    default:
        PRT_ASSERT(what->kind == PRT_XNN_BILINEAR);
        return create_half_bilinear(what, op);
    }
}

static enum xnn_status create(const prt_xnn_description *what, const prt_xnn_weights *weights, xnn_operator_t *op)
{
    const uint32_t transposition = what->has_transposed_weights ? XNN_FLAG_TRANSPOSE_WEIGHTS : 0;

    if (prt_xnn_is_half(what))
        return create_half(what, weights, op);
    switch (what->kind) {
    case PRT_XNN_CONVOLUTION:
        return create_convolution(what, weights, op);
    case PRT_XNN_DECONVOLUTION:
        return xnn_create_deconvolution2d_nhwc_f32(GROUPED_WINDOW(what), weights->kernel, weights->bias, what->low,
                                                   what->high, WITHOUT_CACHES(0), op);
    case PRT_XNN_FULLY_CONNECTED:
        return xnn_create_fully_connected_nc_f32(what->input_channels, what->output_channels, what->input_channels,
                                                 what->output_channels, weights->kernel, weights->bias, what->low,
                                                 what->high, WITHOUT_CACHES(transposition), op);
    default:
        return create_other(what, weights, op);
    }
}

prt_status prt_xnn_create(const prt_xnn_description *description, const prt_xnn_weights *weights, prt_xnn_operator **op,
                          prt_error *error)
{
    return check(create(description, weights, op), "create this operator", error);
}

void prt_xnn_destroy(prt_xnn_operator *op)
{
    if (op)
        xnn_delete_operator(op);
}

prt_status prt_xnn_reshape(prt_xnn_operator *op, const prt_xnn_description *description, struct pthreadpool *pool,
                           size_t *workspace_bytes, prt_error *error)
{
    *workspace_bytes = 0;
    return check(reshape(op, description, pool, workspace_bytes), "take these shapes", error);
}

prt_status prt_xnn_run(prt_xnn_operator *op, const prt_xnn_description *description, const prt_xnn_tensors *tensors,
                       struct pthreadpool *pool, prt_error *error)
{
    PRT_TRY(check(setup(op, description, tensors, pool), "take these tensors", error));
    return check(xnn_run_operator(op, pool), "run this operator", error);
}

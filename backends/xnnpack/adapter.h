/* XNNPACK's operators behind one interface, whichever generation of its API is installed. Tensors are dense, with their
 * channels innermost, and are followed by PRT_SLACK bytes that XNNPACK may read. */
#ifndef PRT_BACKENDS_XNNPACK_ADAPTER_H
#define PRT_BACKENDS_XNNPACK_ADAPTER_H

#include "kernels/ops/conv/window.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/quantized/quantize.h"
#include "runtime/interface/cpu_halves.h"

typedef enum prt_xnn_kind {
    PRT_XNN_CONVOLUTION,     /* weights [groups, outputs, height, width, inputs] */
    PRT_XNN_DECONVOLUTION,   /* likewise. A negative end pad extends the output, by less than the stride */
    PRT_XNN_FULLY_CONNECTED, /* weights [outputs, inputs], or the transpose */
    PRT_XNN_MAX_POOL,
    PRT_XNN_AVERAGE_POOL, /* divides by the taps inside the input */
    PRT_XNN_SOFTMAX,
    PRT_XNN_BILINEAR,
    PRT_XNN_UNARY,
    PRT_XNN_BINARY,
    PRT_XNN_PRELU /* a slope for each channel, given both as the weights and as the second operand */
} prt_xnn_kind;

typedef enum prt_xnn_sampling {
    PRT_XNN_HALF_PIXEL,
    PRT_XNN_ASYMMETRIC,
    PRT_XNN_ALIGN_CORNERS,
    PRT_XNN_SAMPLING_COUNT
} prt_xnn_sampling;

enum { PRT_XNN_MAX_RANK = 6 };

typedef struct prt_xnn_description {
    prt_xnn_kind kind;

    /* float32; for convolutions and binary functions also int8 and uint8. Convolutions, deconvolutions, fully connected
     * layers, maximum pools and bilinear resizing also take float16, and their weights are then given as float32. */
    prt_type type;
    size_t batch; /* images, rows or, for a unary function, elements */
    size_t groups, input_channels, output_channels;
    prt_window_2d window;
    float low, high; /* a float result is clamped to these, and low < high */

    bool has_transposed_weights;
    prt_xnn_sampling sampling;
    prt_elementwise_function function;
    float alpha;
    size_t rank, shapes[2][PRT_XNN_MAX_RANK]; /* of a binary function's operands */

    /* A convolution's second operand is its weights. With int8 they have no zero point, and a scale for each output. */
    prt_quantization operands[2], result;
} prt_xnn_description;

static inline bool prt_xnn_is_half(const prt_xnn_description *description)
{
    return PRT_BUILDS_CPU_HALVES && description->type == PRT_FLOAT16;
}

/* XNNPACK keeps a packed copy. */
typedef struct prt_xnn_weights {
    const void *kernel, *bias;
    const float *scales;
} prt_xnn_weights;

typedef struct prt_xnn_tensors {
    const void *input, *second;
    void *output, *workspace;
} prt_xnn_tensors;

typedef struct xnn_operator prt_xnn_operator;

PRT_MUST_USE prt_status prt_xnn_initialize(prt_error *error);

/* Whether this generation has the function, and whether it can clamp the result of a binary one. */
bool prt_xnn_has_function(prt_elementwise_function function);
bool prt_xnn_can_clamp(prt_elementwise_function function);

/* Whether a convolution's outputs depend on nothing outside their windows, even if the input holds NaN. */
bool prt_xnn_stays_in_window(const prt_xnn_description *description);

/* An operator with weights serves any batch, height and width; another serves this description alone. */
PRT_MUST_USE prt_status prt_xnn_create(const prt_xnn_description *description, const prt_xnn_weights *weights,
                                       prt_xnn_operator **op, prt_error *error);
void prt_xnn_destroy(prt_xnn_operator *op);

/* Run needs the description and the pool of the last reshape. */
PRT_MUST_USE prt_status prt_xnn_reshape(prt_xnn_operator *op, const prt_xnn_description *description,
                                        struct pthreadpool *pool, size_t *workspace_bytes, prt_error *error);
PRT_MUST_USE prt_status prt_xnn_run(prt_xnn_operator *op, const prt_xnn_description *description,
                                    const prt_xnn_tensors *tensors, struct pthreadpool *pool, prt_error *error);

#endif

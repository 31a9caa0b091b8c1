/* The checks that the claims share, and the life of a step's XNNPACK operator. */
#include "backends/xnnpack/operation.h"

#include <math.h>

#include "kernels/ops/elementwise/epilogue.h"
#include "runtime/interface/environment.h"

static bool narrow_to_epilogue(const prt_epilogue *epilogue, prt_xnn_description *description)
{
    for (size_t i = 0; epilogue && i < epilogue->count; i++) {
        float low, high;

        if (!prt_stage_is_clamp(&epilogue->stages[i], &low, &high))
            return false;
        description->low = fmaxf(description->low, low);
        description->high = fminf(description->high, high);
    }
    return description->low < description->high;
}

/* An operator without weights keeps the type that its input is stored in. */
static bool computes_in_half(const prt_call *call, prt_xnn_kind kind)
{
    if (!PRT_BUILDS_CPU_HALVES || ((const prt_step *)call)->precision != PRT_PRECISION_FP16)
        return false;
    if (kind == PRT_XNN_MAX_POOL || kind == PRT_XNN_BILINEAR)
        return call->inputs[0]->stored == PRT_FLOAT16;
    return kind == PRT_XNN_CONVOLUTION || kind == PRT_XNN_DECONVOLUTION || kind == PRT_XNN_FULLY_CONNECTED;
}

void prt_xnn_claim_half(const prt_kernel *kernel, prt_claim *claim)
{
    claim->kernel = kernel;
    claim->inputs[0].stored = claim->outputs[0].stored = PRT_FLOAT16;
}

const char *prt_xnn_begin(const prt_call *call, prt_xnn_kind kind, prt_xnn_description *description)
{
    *description = (prt_xnn_description){.kind = kind, .type = PRT_FLOAT32, .low = -INFINITY, .high = INFINITY};
    if (computes_in_half(call, kind))
        description->type = PRT_FLOAT16;
    if (call->inputs[0]->type != PRT_FLOAT32 || call->outputs[0]->type != PRT_FLOAT32)
        return "the tensors are not float32";
    if (prt_tensor_count(call->inputs[0]) == 0 || prt_tensor_count(call->outputs[0]) == 0)
        return "a tensor is empty";
    if (call->environment->options->keep_subnormals)
        return "XNNPACK treats subnormal numbers as zero";
    return narrow_to_epilogue(call->node->epilogue, description) ? NULL : "XNNPACK fuses nothing but a clamp";
}

bool prt_xnn_is_clamped(const prt_xnn_description *description)
{
    return description->low != -INFINITY || description->high != INFINITY;
}

static bool axis_fits(const prt_window_axis *axis)
{
    const int64_t limit = PRT_XNN_AXIS_LIMIT;

    return prt_window_extent(axis) < limit && axis->stride < limit && axis->pad_begin < limit &&
           axis->pad_end < limit && axis->input < limit && axis->output < limit;
}

const char *prt_xnn_check_window(const prt_xnn_description *description)
{
    const prt_window_axis *height = &description->window.height, *width = &description->window.width;
    const double addresses = (double)(height->output * width->output) * (double)height->kernel * (double)width->kernel;

    if (!prt_xnn_stays_in_window(description))
        return "this XNNPACK would spread a NaN beyond a depthwise window of this size";
    return axis_fits(height) && axis_fits(width) && addresses < PRT_XNN_INDIRECTION_LIMIT
               ? NULL
               : "the window is too large for XNNPACK";
}

bool prt_xnn_can_reuse(const prt_step *step, const prt_xnn_description *description)
{
    const prt_xnn_operation *operation = PRT_STATE(step, prt_xnn_operation);
    const prt_window_2d *made = &operation->description.window, *wanted = &description->window;

    return operation->op && made->height.pad_begin == wanted->height.pad_begin &&
           made->height.pad_end == wanted->height.pad_end && made->width.pad_begin == wanted->width.pad_begin &&
           made->width.pad_end == wanted->width.pad_end;
}

prt_status prt_xnn_bind(prt_step *step, const prt_xnn_description *description, const prt_xnn_weights *weights)
{
    prt_xnn_operation *operation = PRT_STATE(step, prt_xnn_operation);

    if (weights) {
        prt_xnn_release(step);
        PRT_TRY(prt_xnn_create(description, weights, &operation->op, step->call.error));
    }
    PRT_ASSERT(operation->op);
    operation->description = *description;
    return prt_xnn_reshape(operation->op, description, prt_thread_pool(&step->call), &step->workspace_bytes,
                           step->call.error);
}

prt_status prt_xnn_run_step(prt_step *step, const void *second)
{
    const prt_xnn_operation *operation = PRT_STATE(step, prt_xnn_operation);
    const prt_xnn_tensors tensors = {.input = step->call.inputs[0]->data,
                                     .second = second,
                                     .output = step->call.outputs[0]->data,
                                     .workspace = step->workspace ? step->workspace->data : NULL};

    return prt_xnn_run(operation->op, &operation->description, &tensors, prt_ready_thread_pool(&step->call),
                       step->call.error);
}

void prt_xnn_release(prt_step *step)
{
    prt_xnn_operation *operation = PRT_STATE(step, prt_xnn_operation);

    prt_xnn_destroy(operation->op);
    operation->op = NULL;
}

/* What the xnnpack backend's files share. Each describes the steps of some families as XNNPACK operators. */
#ifndef PRT_BACKENDS_XNNPACK_OPERATION_H
#define PRT_BACKENDS_XNNPACK_OPERATION_H

#include "backends/xnnpack/adapter.h"
#include "backends/xnnpack/limits.h"
#include "runtime/interface/backend.h"

/* Arm's minimum and maximum instructions pass NaN on. */
#ifdef __aarch64__
enum { PRT_XNN_CLAMPS_KEEP_NAN = true };
#else
enum { PRT_XNN_CLAMPS_KEEP_NAN = false };
#endif

/* A step's state. An XNNPACK operator remembers its tensors, so each context has its own, packed weights included. */
typedef struct prt_xnn_operation {
    prt_xnn_operator *op;
    prt_xnn_description description;
} prt_xnn_operation;

#define PRT_XNN_KERNEL(name_, bind_, run_)                                                        \
    {                                                                                             \
        .name = (name_), .state_size = sizeof(prt_xnn_operation), .bind = (bind_), .run = (run_), \
        .release = prt_xnn_release                                                                \
    }

#define PRT_XNN_HALF_KERNEL(name_, bind_, run_)                                                              \
    {                                                                                                        \
        .name = (name_), .state_size = sizeof(prt_xnn_operation), .computes_in_half = true, .bind = (bind_), \
        .run = (run_), .release = prt_xnn_release                                                            \
    }

/* ---- For claims. A text that one returns is a static reason to refuse. ---- */

/* Starts the description of a float32 step whose epilogue, if it has one, only clamps. Its type is float16 if the step
 * asks for that and XNNPACK has such an operator. */
const char *prt_xnn_begin(const prt_call *call, prt_xnn_kind kind, prt_xnn_description *description);

/* Adds the batch, channels and window of a convolution's geometry. */
const char *prt_xnn_describe_convolution(const prt_call *call, prt_xnn_description *description);

/* Refuses a window that XNNPACK would read beyond, whose sizes overflow its arithmetic, or whose indirection buffer
 * would be huge. */
const char *prt_xnn_check_window(const prt_xnn_description *description);

/* Requests a binary function's operands, inputs 0 and `second`, and its output in one order. */
const char *prt_xnn_request_operands(const prt_call *call, size_t second, prt_claim *claim);

/* Requests input 0 of a MatMul as rows of K, even if it is transposed. */
void prt_xnn_request_rows(const prt_call *call, prt_claim *claim);

bool prt_xnn_is_clamped(const prt_xnn_description *description);

/* Gives the claim a kernel that computes in half, and requests input 0 and output 0 stored so. */
void prt_xnn_claim_half(const prt_kernel *kernel, prt_claim *claim);

/* ---- half_limits.c: the layers that half would get wrong, whatever their input ---- */

const char *prt_xnn_check_half_terms(const prt_xnn_description *description);

/* For finite weights. */
const char *prt_xnn_check_half_weights(const prt_xnn_description *description, const prt_xnn_weights *weights);

/* ---- For kernels ---- */

static inline const prt_xnn_description *prt_xnn_description_of(const prt_step *step)
{
    return &PRT_STATE(step, prt_xnn_operation)->description;
}

/* The shapes of a binary function's operands, once they are laid out. */
void prt_xnn_describe_operands(const prt_call *call, size_t second, prt_xnn_description *description);

/* Copies a convolution's weights, which may be in the file, into XNNPACK's order. */
void prt_xnn_order_filters(const prt_xnn_description *description, const prt_tensor *weights, void *ordered);

/* Whether the step's operator, with the constant weights that it has packed, also serves this description. */
bool prt_xnn_can_reuse(const prt_step *step, const prt_xnn_description *description);

/* Binds the step to a new operator, or with NULL for `weights` to the one that it has. */
PRT_MUST_USE prt_status prt_xnn_bind(prt_step *step, const prt_xnn_description *description,
                                     const prt_xnn_weights *weights);

/* Runs the operator from input 0, and `second` if it has two operands, to output 0. */
PRT_MUST_USE prt_status prt_xnn_run_step(prt_step *step, const void *second);

/* The same for a convolution, fully connected or pooling operator. On x86, XNNPACK's clamps turn NaN into their lower
 * bound, so this then restores every NaN that the input's NaNs and infinities should have made. */
PRT_MUST_USE prt_status prt_xnn_run_keeping_nan(prt_step *step);

bool prt_xnn_all_finite(const float *values, size_t count);

/* For a dense tensor that is stored as floats or as halves. */
bool prt_xnn_is_finite(const prt_tensor *tensor);

void prt_xnn_release(prt_step *step);

#endif

/* A backend claims a step or gives a reason, and its kernel runs the step. */
#ifndef PRT_RUNTIME_INTERFACE_BACKEND_H
#define PRT_RUNTIME_INTERFACE_BACKEND_H

#include "runtime/base/options.h"
#include "runtime/interface/operator.h"

typedef struct prt_step prt_step;

typedef enum prt_layout {
    PRT_LAYOUT_CONTIGUOUS = 0,
    PRT_LAYOUT_CHANNELS_LAST,
    PRT_LAYOUT_ORDER,     /* dense, in the request's order */
    PRT_LAYOUT_ANY,       /* inputs: whatever strides it has when claimed */
    PRT_LAYOUT_UNALIGNED, /* host inputs: contiguous, and a constant may stay in the file (see prt_tensor.in_file) */
    PRT_LAYOUT_UNREAD     /* inputs: run never reads it. Pack or bind may, if it is known; see prt_with_weights */
} prt_layout;

/* The layout in which a kernel needs one tensor. The binder adds the reorders and transfers that make it so. */
typedef struct prt_layout_request {
    prt_layout layout;
    prt_type stored; /* PRT_UNDEFINED: as its type, or for an input on the device, as it is */
    uint8_t order[PRT_MAX_RANK];
} prt_layout_request;

/* For a tensor of rank 2 or more: dense, with the last two axes swapped. */
static inline prt_layout_request prt_request_transposed(const prt_tensor *tensor)
{
    const size_t rank = tensor->shape.rank;
    prt_layout_request request = {.layout = PRT_LAYOUT_ORDER};

    PRT_ASSERT(rank >= 2);
    prt_order_contiguous(rank, request.order);
    request.order[rank - 2] = (uint8_t)(rank - 1);
    request.order[rank - 1] = (uint8_t)(rank - 2);
    return request;
}

/* Only `name` and `run` are required. If pack or bind fails with anything but PRT_OUT_OF_MEMORY, the step moves to the
 * next backend and the message becomes the reason. */
typedef struct prt_kernel {
    const char *name;
    size_t state_size;

    /* Makes what all contexts share, from constant inputs: once for each kernel, packing key and precision, under the
     * plan's lock. Nodes with the same operator, parameters and constants share the result, whatever their epilogues.
     * An integer product's packing must not depend on its input 0, not even on its type. Inputs are as they were when
     * claimed. `unpack` frees it; without one, prt_release does. */
    prt_status (*pack)(prt_step *step, void **packed);
    void (*unpack)(void *shared, const prt_allocator *allocator, void *packed);

    /* Nothing else of the node matters to `pack` but its weights and the packing key, so any nodes may share. */
    bool packs_weights_alone;

    /* It quantizes a float operand to 8 bits, as its node allows. The checker expects that noise. */
    bool quantizes_operand;

    /* It computes in half, whole sums included, and takes subnormal halves for zero. The checker expects that too. */
    bool computes_in_half;

    /* Prepares for these shapes and strides, and sets workspace_bytes. Only known inputs have addresses yet, and
     * addresses can change from run to run. */
    prt_status (*bind)(prt_step *step);

    /* Allocates nothing. Skipped when every output is empty; an input may still be. Outputs share no element with an
     * input, unless the claim allows it. */
    prt_status (*run)(prt_step *step);

    /* Frees what the state holds, when the context ends or the node moves to another kernel or packing key. */
    void (*release)(prt_step *step);
} prt_kernel;

/* The gaps that a kernel can leave in output 0, so that it can write into a slice of a Concat's output. The order of
 * the axes stays as requested, and the innermost has a stride of 1. */
typedef enum prt_gaps {
    PRT_GAPS_NONE = 0,
    PRT_GAPS_BETWEEN_ROWS, /* evenly spaced runs of the innermost axis: for channels-last, any pixel stride */
    PRT_GAPS_ANYWHERE
} prt_gaps;

/* The answer of a backend that accepts. The layout requests arrive zeroed, except that those of shape_inputs and
 * type_inputs are UNREAD. */
typedef struct prt_claim {
    const prt_kernel *kernel;
    uint32_t packing_key;       /* tells apart one kernel's packings of the same weights */
    prt_layout_request *inputs; /* own inputs, then extra ones */
    prt_layout_request *outputs;
    prt_gaps output_gaps;

    /* The inputs, as PRT_INPUT bits, that the kernel can overwrite: output 0 may then have the same address, shape and
     * strides as one or more of them. */
    uint32_t overwritable_inputs;

    /* The lazy inputs that `pack` reads in their compact form, so that their float32 elements are never made. */
    uint32_t compact_inputs;

    /* The kernel can leave the inputs that `is_in_place` marks where they are, and write just the new rows. Each output
     * that updates one then has a cache's strides, whatever is requested, and a float32 one may be stored as half. */
    bool updates_in_place;
} prt_claim;

/* Returns NULL and fills `claim`, or returns a static reason. The call's outputs have types and shapes. Its inputs are
 * in their present layouts, perhaps in the other memory; they keep their strides when moved if they are dense. A
 * backend that accepts a node with an epilogue must apply it. */
typedef const char *prt_claim_function(const prt_step *step, prt_claim *claim);

/* Says that `function`, which is not static, is this backend's claim function for a family. The build collects these
 * into the backend's table, so the macro must begin a line and end on it: PRT_CLAIM(PAD, prt_simd_claim_pad); */
#define PRT_CLAIM(family, function) prt_claim_function function

/* Evenly spaced runs of bytes in the host's memory or in a device's buffer. */
typedef struct prt_rows {
    void *memory;
    size_t offset, pitch;
} prt_rows;

/* The two sides do not overlap. */
typedef struct prt_row_copy {
    prt_rows source, target;
    size_t count, bytes;
} prt_row_copy;

/* Rows that begin at the tensor's first element. */
static inline prt_rows prt_rows_of(const prt_tensor *tensor, size_t pitch)
{
    if (tensor->on_device)
        return (prt_rows){tensor->buffer, (size_t)tensor->offset * prt_type_size(tensor->stored), pitch};
    return (prt_rows){tensor->data, 0, pitch};
}

/* A backend's own memory. Sessions are in-order queues. Offsets and sizes are in bytes, and sizes are never zero. */
typedef struct prt_device_memory {
    const char *(*name)(const void *shared);
    size_t (*largest_buffer)(const void *shared);

    /* `contents` may be NULL. Any session may use the buffer, and it may be released while queued work uses it. */
    prt_status (*allocate)(void *shared, size_t bytes, const void *contents, void **buffer, prt_error *error);
    void (*release)(void *shared, void *buffer);

    /* `source` is free again on return. */
    prt_status (*upload)(void *session, const void *source, void *buffer, size_t offset, size_t bytes,
                         prt_error *error);

    /* Both wait for all queued work, and report a fault that a kernel has flagged: as PRT_INVALID_INPUT, with a message
     * that names its node. */
    prt_status (*download)(void *session, void *buffer, size_t offset, size_t bytes, void *target, prt_error *error);
    prt_status (*finish)(void *session, prt_error *error);

    /* Between two of its buffers. It does not wait. */
    prt_status (*copy_rows)(void *session, const prt_row_copy *rows, prt_error *error);

    /* Starts the queued work, and waits for what was queued before the previous call. The device stays busy, and the
     * host stays close behind it. */
    prt_status (*pace)(void *session, prt_error *error);

    /* Fails where no other call to the driver would return: in a child of the process that loaded it. */
    prt_status (*check_driver)(prt_error *error);

    /* For the application's own buffers and events. `measure` refuses a buffer that the device cannot use, `copy`
     * writes from the target's start, and `mark` starts the queued work and gives an event for its end. None waits. */
    prt_status (*measure)(void *shared, void *buffer, size_t *bytes, prt_error *error);
    prt_status (*copy)(void *session, void *source, size_t offset, size_t bytes, void *target, prt_error *error);
    prt_status (*mark)(void *session, void **event, prt_error *error);
} prt_device_memory;

/* Arena offsets on a device are multiples of this, and every device tensor has PRT_SLACK bytes after it. */
enum { PRT_DEVICE_ALIGNMENT = 256 };

struct prt_backend {
    const char *name;

    /* Optional pairs: state that a plan's contexts share, and state for one context. `options` outlive both. */
    prt_status (*open)(const prt_options *options, void **shared, prt_error *error);
    void (*close)(void *shared);
    prt_status (*begin_session)(void *shared, void **session, prt_error *error);
    void (*end_session)(void *session);

    const prt_device_memory *memory; /* NULL for the host's */
    bool flushes_subnormals; /* its products and convolutions run with subnormals as zero, if the options allow */

    /* NULL where the backend has nothing. A device backend must claim every PRT_FAMILY_COPY of numbers, converting
     * between stored types, because reorders are such copies. */
    prt_claim_function *claims[PRT_FAMILY_COUNT];
};

typedef enum prt_step_kind {
    PRT_STEP_KERNEL,  /* computes its node's outputs */
    PRT_STEP_VIEW,    /* its node's outputs are views of its inputs: nothing moves */
    PRT_STEP_REORDER, /* copies a value into another layout or stored type; the call's node is an internal copy */
    PRT_STEP_UPLOAD,
    PRT_STEP_DOWNLOAD
} prt_step_kind;

/* One unit of work in a context. */
struct prt_step {
    prt_call call; /* comes first: see prt_step_of */
    prt_step_kind kind;
    prt_precision precision;  /* always FP32 for a step that falls back from the device */
    bool forbid_winograd;     /* for floats only: in integers the method is exact */
    bool prefers_contiguous;  /* a hint for the claim: output 0 will be reordered if it has any other layout */
    bool prefers_half;        /* likewise: a layer that computes in half on the CPU will need it stored so */
    bool takes_channels_last; /* a convolution or pool must not have such an input reordered */
    bool gives_channels_last; /* nor give an image of another layout, since a convolution follows */
    bool is_resized;          /* for bind: it will be bound again in every run, as a cache grows */
    const prt_allocator *allocator;
    void *shared, *session; /* the backend's */

    const prt_backend *backend;
    const prt_kernel *kernel; /* NULL for views and transfers */
    uint32_t packing_key, compact_inputs;
    const void *packed;
    void *state; /* state_size bytes: zeroed at first, and kept from bind to bind, except by reorders */
    size_t workspace_bytes;
    prt_tensor *workspace; /* in run, if bind asked for one: uninitialised uint8 in the backend's memory */
    bool error_names_node; /* its run has failed with the fault of some device step, which the message names */

    /* For reports. */
    const prt_node *node; /* the plan's node; for a reorder or transfer, the value's producer, or NULL */
    prt_value_id value;   /* what a reorder or transfer carries */
    const char *reason;   /* why the first backend did not take the step, or NULL */
    bool is_fallback;     /* it computes on data, on another backend than those asked for */
    bool is_tuned;        /* tuning has put it on its backend */
};

/* The step that a call is part of. Only for a call that a context runs. */
static inline prt_step *prt_step_of(prt_call *call)
{
    return (prt_step *)call;
}

/* An UNREAD input may be in the file, or be folded weights that have no elements (see prt_tensor.lazy). This calls
 * `use` with those made for the time being, except the claim's compact_inputs. `pack` is always called so; a `bind`
 * that reads weights must ask. */
PRT_MUST_USE prt_status prt_with_weights(prt_step *step, prt_status (*use)(prt_step *step, void *data), void *data);

/* For a device kernel that needs a result on the host in the midst of its run. As prt_device_memory.download, and a
 * fault of an earlier step is not blamed on this one. */
PRT_MUST_USE prt_status prt_step_download(prt_step *step, void *buffer, size_t offset, size_t bytes, void *target);

/* The step's state as a `type`, which is the kernel's own or the first member of it. */
#define PRT_STATE(step, type) (PRT_ASSERT(sizeof(type) <= (step)->kernel->state_size), (type *)(step)->state)

#endif

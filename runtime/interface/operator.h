/* The descriptor of an operator, and what its functions may ask of the runtime. */
#ifndef PRT_RUNTIME_INTERFACE_OPERATOR_H
#define PRT_RUNTIME_INTERFACE_OPERATOR_H

#include "runtime/base/threads.h"
#include "runtime/graph/strided_copy.h"
#include "runtime/interface/attributes.h"
#include "runtime/interface/family.h"

/* One node with concrete tensors. Messages need not name the node: the caller adds it. */
struct prt_call {
    const prt_node *node;
    const void *params;
    void *geometry; /* the operator's geometry_size bytes: zeroed, filled by infer, read by every backend */

    /* An omitted input or output is NULL, except that output 0 always exists. The first min_inputs are never omitted.
     * The node's extra inputs follow the input_count own ones. */
    const prt_tensor **inputs;
    size_t input_count;
    prt_tensor **outputs;
    size_t output_count;

    /* For each input, whether it already lies in the output that joins or updates it. May be NULL. */
    const bool *is_in_place;

    prt_error *error;
    bool deferred; /* see prt_defer_outputs */
    struct prt_environment *environment;
};

/* Where an output lies within input 0, in elements. */
typedef struct prt_view {
    int64_t offset;
    int64_t strides[PRT_MAX_RANK];
} prt_view;

typedef enum prt_domain {
    PRT_DOMAIN_onnx,
    PRT_DOMAIN_ml,
    PRT_DOMAIN_preview,
    PRT_DOMAIN_tensorflow,
    PRT_DOMAIN_microsoft,
    PRT_DOMAIN_internal, /* made by rewrites; no file can name it */
    PRT_DOMAIN_tflite,   /* names an operator of a .tflite file, which is always lowered */
    PRT_DOMAIN_custom    /* defined by the application, under any domain of its own */
} prt_domain;

enum {
    PRT_EXACT = 1 << 0,         /* moves, compares or selects elements, so every backend gives the same bits */
    PRT_READS_SHAPES = 1 << 1,  /* reads no input's elements, so its outputs are shape-derived */
    PRT_NEVER_FOLDED = 1 << 2,  /* runs in every run even when its inputs are known */
    PRT_ANY_KIND = 1 << 3,      /* inputs may be sequences or empty optionals; otherwise those are refused */
    PRT_KEEPS_ORDER = 1 << 4,   /* a view that only renames axes, and so needs no device to count as placed */
    PRT_DISCONTINUOUS = 1 << 5, /* selects or rounds, so a tiny change in an input can change the output entirely */
    PRT_CONCATENATES = 1 << 6,  /* piece i of describe_copy puts input i, as it is, into a slice of the output */
    PRT_BRANCHES = 1 << 7,      /* runs one of its bodies, whose results are its outputs */
    PRT_NARROWS = 1 << 8,       /* the binder's own: its output takes the place of its input for all later nodes */
};

typedef enum prt_update_kind {
    PRT_UPDATE_NONE = 0,
    PRT_UPDATE_APPENDS,  /* the input's rows come first, unchanged */
    PRT_UPDATE_FILLS,    /* the same, but new rows may also take the place of padding at the input's end */
    PRT_UPDATE_SCATTERS, /* input 1 overwrites rows, in each item from the place that the optional input 2 gives */
    PRT_UPDATE_SLIDES    /* the node only reads the input, but tells that other nodes keep it as a window of rows */
} prt_update_kind;

/* How an output is one of the inputs with new rows along an axis, so that both can be one cache. */
typedef struct prt_update {
    prt_update_kind kind;
    size_t input;
    int64_t axis;   /* a negative one counts from the end */
    bool wraps;     /* scattered rows that pass the end continue at the start */
    int64_t window; /* the least rows that a sliding one has */
} prt_update;

enum { PRT_MAX_UPDATED_OUTPUTS = 3 };

#define PRT_INPUT(index) (1U << (index))
#define PRT_VARIADIC SIZE_MAX

struct prt_lowering;

struct prt_operator {
    const char *name;
    prt_domain domain;
    int since; /* the first opset that has it */
    prt_family family;
    int subtype; /* tells apart operators that share functions */
    unsigned flags;
    prt_type_set types; /* what input 0 may be, checked before infer; 0 for no check */
    size_t min_inputs, max_inputs;
    size_t max_outputs;      /* 0 means 1 */
    uint32_t shape_inputs;   /* the inputs whose elements infer reads: it gets them on the host, and contiguous */
    uint32_t type_inputs;    /* the inputs whose elements nothing reads, as CastLike's second */
    uint32_t operand_inputs; /* those with the type of output 0, unless the family tells (loader/graph/types.h) */
    size_t params_size, geometry_size;

    /* Optional: replaces the node by others (see lowering.h). One that always does needs nothing of what follows. */
    prt_status (*lower)(struct prt_lowering *lowering);

    /* Optional. Absorbs defaults and the differences between opsets. */
    prt_status (*parse)(prt_parse *parse);

    /* Validates the inputs' types and shapes, describes every output that is not omitted, and fills the geometry,
     * which must not depend on strides. */
    prt_status (*infer)(prt_call *call);

    /* The reference kernel. All tensors are on the host and contiguous; outputs are uninitialised and overlap no input.
     * It is skipped when every output is empty. */
    prt_status (*run)(prt_call *call);

    /* Optional: describes an output as a view of input 0 under that input's present strides. It may return false
     * unless the input is contiguous. `run` is then prt_run_views. */
    bool (*view)(const prt_call *call, size_t output, prt_view *view);

    /* Optional: fills the zeroed `copy` with piece 0, 1, ... of output 0 under the tensors' present strides, and
     * returns false past the last. The family is then PRT_FAMILY_COPY and `run` is prt_run_copies. */
    bool (*describe_copy)(const prt_call *call, size_t piece, prt_copy *copy);

    /* Optional: whether that output, one of the first PRT_MAX_UPDATED_OUTPUTS, is an update of an input. */
    prt_update (*describe_update)(const prt_node *node, size_t output);

    /* Optional, for an operator that defers its outputs because it selects: after infer, calls prt_set_output as if as
     * much as possible had been selected, but no more than `max_count`. */
    prt_status (*describe_largest)(prt_call *call, size_t max_count);

    /* Optional: how many values are summed into each output element, for operation counts and tolerances. */
    size_t (*reduction_length)(const prt_call *call);
};

/* Defines an operator. The build collects these into the registry, so the macro must begin a line, with the domain and
 * name on it: PRT_OPERATOR(onnx, Tile, .since = 1, ...); */
#define PRT_OPERATOR(domain_, name_, ...) \
    const prt_operator prt_operator_##domain_##_##name_ = {.name = #name_, .domain = PRT_DOMAIN_##domain_, __VA_ARGS__}

/* Puts `node "name" (Type)` in front of the message. */
void prt_error_at_node(prt_error *error, const prt_node *node);

/* The reference kernels of the operators that have `view` and `describe_copy`. */
prt_status prt_run_views(prt_call *call);
prt_status prt_run_copies(prt_call *call);

/* The call's parameters and geometry as a `type`, which is the operator's own or the first member of it. */
#define PRT_PARAMS(call, type) (PRT_ASSERT(sizeof(type) <= (call)->node->op->params_size), (const type *)(call)->params)
#define PRT_GEOMETRY(call, type) (PRT_ASSERT(sizeof(type) <= (call)->node->op->geometry_size), (type *)(call)->geometry)

/* NULL if omitted or past the end. */
static inline const prt_tensor *prt_input(const prt_call *call, size_t index)
{
    return index < call->input_count ? call->inputs[index] : NULL;
}

static inline prt_tensor *prt_output(const prt_call *call, size_t index)
{
    return index < call->output_count ? call->outputs[index] : NULL;
}

/* ---- For infer (and a kernel's bind) ---- */

/* Describes an output, after checking that its size is sane. Does nothing for an omitted one. */
PRT_MUST_USE prt_status prt_set_output(prt_call *call, size_t index, prt_type type, const prt_shape *shape);

/* Says that the outputs' shapes or kinds depend on the data. Run then makes every one of them, with prt_make_output or
 * prt_clone_to_output, or by filling in the tensor with memory from prt_run_memory. */
void prt_defer_outputs(prt_call *call);

/* The elements of an integer input among shape_inputs. Empty if the input is omitted. */
PRT_MUST_USE prt_status prt_input_ints(prt_call *call, size_t index, prt_ints *ints);

/* Turns an axis in [-rank, rank) into one in [0, rank). */
PRT_MUST_USE prt_status prt_resolve_axis(prt_call *call, int64_t axis, size_t rank, size_t *resolved);

/* Each passes for an omitted input. `what` is the input's name in the specification. */
PRT_MUST_USE prt_status prt_expect_type(prt_call *call, size_t index, const char *what, prt_type_set types);
PRT_MUST_USE prt_status prt_expect_rank(prt_call *call, size_t index, const char *what, size_t min_rank,
                                        size_t max_rank);
PRT_MUST_USE prt_status prt_expect_scalar(prt_call *call, size_t index, const char *what); /* one element, any rank */

/* Zeroed memory that lasts until the node is bound again, for tables. NULL when exhausted. */
void *prt_bind_memory(prt_call *call, size_t count, size_t size);

/* ---- For run. These reuse their capacity, so a repeated run allocates nothing. NULL when exhausted. ---- */

/* Zeroed, aligned memory that lasts until run returns. Not for use from inside prt_parallel_for. */
void *prt_scratch(prt_call *call, size_t count, size_t size);

/* Zeroed, aligned memory that lasts until this node runs again, for strings' text and sequences. */
void *prt_run_memory(prt_call *call, size_t count, size_t size);

/* Gives a deferred output its shape and contiguous, uninitialised storage in the step's memory, host or device. */
PRT_MUST_USE prt_status prt_make_output(prt_call *call, size_t index, prt_type type, const prt_shape *shape);

/* Makes a deferred output a deep copy of a host value of any kind. */
PRT_MUST_USE prt_status prt_clone_to_output(prt_call *call, size_t index, const prt_tensor *value);

/* For a random operator: how often this node has called this before in its context. Always 0 outside one. */
uint32_t prt_count_draw(prt_call *call);

/* Runs one of the node's bodies. `inputs`, one for each of the body's own, are host values, and may be outputs of its
 * previous run. `*outputs` are on the host and contiguous, until that body runs again. */
PRT_MUST_USE prt_status prt_run_body(prt_call *call, size_t body, const prt_tensor *const *inputs,
                                     const prt_tensor *const **outputs);

/* Calls `task` for every index in [0, count), on the context's threads. `worker` is below prt_worker_count, and no two
 * tasks with the same worker run at once. Any thread may take any task, and the caller may take them all, so a task
 * must not wait for another. Tasks run in the caller's floating-point mode. */
void prt_parallel_for(const prt_call *call, size_t count, prt_task *task, void *data);
size_t prt_worker_count(const prt_call *call);

/* For a library that runs tasks of its own: the pool to prepare for. NULL when the context has one thread, or when the
 * application's workers do not round to nearest, which only prt_parallel_for can make them do. */
struct pthreadpool *prt_thread_pool(const prt_call *call);

/* The pool to run on now: that one, or NULL while its threads are kept waiting for cores. */
struct pthreadpool *prt_ready_thread_pool(const prt_call *call);

#endif

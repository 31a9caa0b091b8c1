/* A step is a list of launches of device kernels. Binding describes them, and running enqueues them.
 *
 * A device kernel's parameters are the number of items, its prt_cl_*_args record, and then its tensors, in the order in
 * which the launch declares them. An item is the kernel's unit of work, such as an element or a patch. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_LAUNCH_H
#define PRT_BACKENDS_OPENCL_LAUNCH_LAUNCH_H

#include "backends/opencl/device/kernel_object.h"
#include "opencl_records.h"

/* Kernels index with 32 bits, with room to round up. */
enum { PRT_CL_MAX_ELEMENTS = 1 << 30 };

typedef enum prt_cl_place {
    PRT_CL_NOWHERE = 0, /* a tensor that the kernel will not touch */
    PRT_CL_INPUT,
    PRT_CL_OUTPUT,
    PRT_CL_WORKSPACE,
    PRT_CL_BUFFER,
    PRT_CL_FAULT
} prt_cl_place;

/* Where a launch finds one tensor. Addresses change from run to run, so a call's tensors go by number. */
typedef struct prt_cl_slot {
    prt_cl_place place;
    prt_type stored;
    size_t index;   /* of an input or output */
    cl_mem buffer;  /* for PRT_CL_BUFFER */
    int64_t offset; /* in elements, from the tensor's first */
    size_t before;  /* of those that it counts, the elements before `offset` */
    size_t count;   /* the elements of a part of the workspace, or of a buffer that may be read as an image */
    bool is_image;
    unsigned alignment; /* in elements: what the kernel is compiled to assume of the address, or 0 */
} prt_cl_slot;

/* How items are dealt out. */
typedef enum prt_cl_grain {
    PRT_CL_EACH_ITEM,  /* one for each work-item */
    PRT_CL_EACH_CHUNK, /* the profile's chunk_items for each work-item; the kernel uses FOR_EACH_ITEM */
    PRT_CL_EACH_PATCH, /* one for each work-item, in a 3-D range, for BEGIN_PATCH. The arguments begin with the patches
                        */
    PRT_CL_EACH_GROUP, /* one for each work-group, whose work-items share it */
} prt_cl_grain;

typedef struct prt_cl_launch {
    prt_cl_kernel_object *kernel;
    prt_cl_grain grain;
    size_t items, group_size;
    bool is_group_fixed;
    bool has_sub_buffers;     /* for all tensors in arenas; see view.h */
    size_t max_group_columns; /* patches side by side in a work-group, or 0 for as many as fit */
    uint64_t item_cost;       /* roughly, the operations in one item, where that can be over a few hundred; or 0 */
    size_t rounds;            /* if over 1, it is enqueued so many times: see ROUND in common.cl. Not for patches */
    size_t slot_count, args_size;
    prt_cl_slot slots[PRT_CL_MAX_SLOTS];
    union {
        char bytes[PRT_CL_MAX_ARGS_SIZE];
        uint32_t aligned;
    } args;
} prt_cl_launch;

typedef struct prt_cl_buffer {
    cl_mem handle;
    size_t capacity;
} prt_cl_buffer;

/* Every step's state. The first launch needs no allocation, since reorders do not keep theirs. */
typedef struct prt_cl_state {
    size_t launch_count, more_capacity;
    prt_cl_launch first, *more;
    size_t buffer_count, buffer_capacity;
    prt_cl_buffer *buffers; /* for tables */
    prt_status status;      /* of the requests for workspace */
} prt_cl_state;

/* ---- Steps ---- */

typedef struct prt_cl_kernel {
    prt_kernel base;
    prt_status (*describe)(prt_step *step); /* adds the launches for the bound shapes */
    bool takes_epilogue;
} prt_cl_kernel;

/* Fills prt_cl_kernel.base. The designators after the name must include `run`. */
#define PRT_CL_BASE(name_, ...)                                                                              \
    {                                                                                                        \
        .name = (name_), .state_size = sizeof(prt_cl_state), .bind = prt_cl_bind, .release = prt_cl_release, \
        __VA_ARGS__                                                                                          \
    }

prt_status prt_cl_bind(prt_step *step);
void prt_cl_release(prt_step *step);

/* Enqueues all launches, in order. */
prt_status prt_cl_run(prt_step *step);

/* For a kernel with a `run` of its own, which may change a launch's items and arguments before it enqueues it. */
prt_cl_launch *prt_cl_launch_at(const prt_step *step, size_t index);
PRT_MUST_USE prt_status prt_cl_enqueue(prt_step *step, const prt_cl_launch *launch);

/* A launch's arguments as the record that they were given as. */
#define PRT_CL_ARGS(launch, type) (PRT_ASSERT(sizeof(type) == (launch)->args_size), (type *)&(launch)->args)

/* A copy of the step, for launches of its own that run at once. They may use no workspace. prt_cl_release ends it. */
static inline prt_step prt_cl_step_apart(const prt_step *step, prt_cl_state *zeroed)
{
    prt_step apart = *step;

    apart.state = zeroed;
    return apart;
}

/* A fault that earlier steps have flagged stays where it is, for their run to report. */
PRT_MUST_USE prt_status prt_cl_run_and_wait(prt_step *step);

/* Waits for the queue and reads the uint32 at a place in the workspace. */
PRT_MUST_USE prt_status prt_cl_read_count(prt_step *step, prt_cl_slot slot, size_t *count);

/* ---- Slots ---- */

/* PRT_CL_NOWHERE for an omitted one. */
prt_cl_slot prt_cl_input(const prt_step *step, size_t index);
prt_cl_slot prt_cl_output(const prt_step *step, size_t index);

/* Adds room for `count` elements to the step's workspace. The next prt_cl_add_launch reports a failure. */
prt_cl_slot prt_cl_workspace(prt_step *step, prt_type stored, size_t count);

/* Puts `count` int32 or float32 values on the device until the step is bound again. */
PRT_MUST_USE prt_status prt_cl_upload_table(prt_step *step, const void *values, size_t count, prt_cl_slot *slot);

/* The slot as unsigned elements of the same size, so that a kernel which only moves them needs fewer programs. */
prt_cl_slot prt_cl_raw(const prt_step *step, prt_cl_slot slot);

/* The elements that hold a tensor, from a multiple of PRT_DEVICE_ALIGNMENT bytes on. */
typedef struct prt_cl_extent {
    size_t before; /* those before the slot's own first */
    size_t count;
} prt_cl_extent;

/* For any tensor that has a place. Of a buffer, only what its slot counts. */
prt_cl_extent prt_cl_extent_of(const prt_step *step, const prt_cl_slot *slot);

static inline prt_cl_slot prt_cl_advanced(prt_cl_slot slot, int64_t elements)
{
    slot.offset += elements;
    slot.before += (size_t)elements;
    return slot;
}

/* ---- Describing a launch ---- */

/* One launch at a time is described in a session. A mistake is kept until prt_cl_add_launch reports it. */
typedef struct prt_cl_builder {
    prt_step *step;
    const prt_cl_file *file;
    prt_cl_launch launch;

    /* The width and launch.group_size begin as the profile's, and may be changed. */
    unsigned width;

    /* False on a CPU, where alignment gains nothing, and for a resized step, whose lengths must pick no program. */
    bool may_align;

    /* Where the device allows the kernel only smaller work-groups, they shrink; or with this, PRT_LIMIT_EXCEEDED. */
    bool is_group_fixed;

    size_t length; /* of the session's definitions */
    prt_status status;
} prt_cl_builder;

void prt_cl_begin(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file);

/* Definitions select code at compile time. Each new combination costs a build, so sizes belong in the arguments. */
void prt_cl_define(prt_cl_builder *builder, const char *name, int64_t value);
void prt_cl_write(prt_cl_builder *builder, const char *format, ...) PRT_PRINTF(2);

/* Declares the kernel's next tensor, which it calls `name`. */
void prt_cl_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot);

/* Whether vectors of the builder's width are whole and aligned, in a tensor that the kernel walks with certain strides
 * and in rows of a certain length. `steps` is the bitwise or of those. Only if the builder may align. */
bool prt_cl_is_aligned(const prt_cl_builder *builder, prt_cl_slot slot, int64_t steps);

/* As prt_cl_tensor, and where prt_cl_is_aligned, compiles aligned vector loads and stores with no partial ones. */
void prt_cl_vector_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, int64_t steps);

/* Makes the kernel compute in the type that loading `stored` gives. Integers are not vectorised. */
void prt_cl_compute_in(prt_cl_builder *builder, prt_type stored);

/* Declares the kernel's FAULT parameter. */
void prt_cl_fault(prt_cl_builder *builder, prt_cl_fault_kind kind);

/* Builds the program and appends the launch to the step. */
PRT_MUST_USE prt_status prt_cl_add_launch(prt_cl_builder *builder, prt_cl_grain grain, size_t items, const void *args,
                                          size_t args_size);

/* Cuts `columns` by `rows` elements into patches of a given size, and returns how many there are. */
size_t prt_cl_cut_into(size_t columns, size_t rows, size_t column_span, size_t row_span, prt_cl_patches *patches);

/* OpenCL C's name for a stored type, or NULL if it has none that every device supports. */
const char *prt_cl_type_name(prt_type type);

#endif

/* Kernel objects. Each launch has one of its own, which remembers the arguments that the driver has been given, so that
 * a repeated run sets none. A session keeps those that launches give back, for the next bind. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_KERNEL_OBJECT_H
#define PRT_BACKENDS_OPENCL_DEVICE_KERNEL_OBJECT_H

#include "backends/opencl/device/session.h"
#include "backends/opencl/device/view.h"

enum { PRT_CL_MAX_SLOTS = 16, PRT_CL_MAX_ARGS_SIZE = 704 };

/* Sizes are in work-items. Each is a multiple of `local`, whose sides are powers of two. */
typedef struct prt_cl_range {
    cl_uint rank;
    cl_uint items; /* the kernel's first parameter. For patches, it counts the positions along the last dimension */
    size_t global[3], local[3];
    size_t slice[3]; /* the most that one enqueue takes */
    uint64_t cost;   /* roughly, the operations in the whole range, or in each of its rounds */
} prt_cl_range;

/* The two parameters that a tensor takes. */
typedef struct prt_cl_address {
    cl_mem buffer;
    cl_uint offset;
} prt_cl_address;

/* All that one enqueue of a launch depends on. */
typedef struct prt_cl_dispatch {
    prt_cl_range range;
    bool is_group_fixed; /* the kernel works only with this work-group size */
    const void *args;
    size_t args_size, address_count;
    prt_cl_address addresses[PRT_CL_MAX_SLOTS];
} prt_cl_dispatch;

/* A kernel object's place in the last batch that it was part of. batch.c explains. */
typedef struct prt_cl_batch_member {
    struct prt_cl_kernel_object *leader, *next;
    bool is_deferred, holds_buffers;

    /* Of the batch that it leads. */
    void *command_buffer;
    unsigned repeats, dropped_recordings;
} prt_cl_batch_member;

typedef struct prt_cl_kernel_object {
    cl_kernel handle;
    prt_cl_program *program;
    size_t max_group_size; /* as the driver reports it */
    struct prt_cl_kernel_object *next_in_session, *next_idle;

    /* What the driver has been given, if `is_set`. The dispatch's `args` point at the copy here. */
    bool is_set;
    prt_cl_dispatch dispatch;
    unsigned buffer_epochs[PRT_CL_MAX_SLOTS];
    char args[PRT_CL_MAX_ARGS_SIZE];

    prt_cl_view views[PRT_CL_MAX_SLOTS]; /* for the slots that ask for one */
    size_t view_count;                   /* all later ones are empty */
    bool has_run;                        /* with those arguments, for the launch that has it now */
    prt_cl_batch_member batch;
} prt_cl_kernel_object;

/* An object for the program's kernel that no launch has. Until it is given back, it is the caller's. */
PRT_MUST_USE prt_status prt_cl_take_kernel(prt_cl_session *session, const prt_cl_program_key *key,
                                           prt_cl_kernel_object **kernel, prt_error *error);

/* The last to be given back is the first to be taken. */
void prt_cl_give_back_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel);

/* Frees all of the session's objects, given back or not. */
void prt_cl_release_kernels(prt_cl_session *session);

/* Whether the object has run with just this dispatch, and none of its buffers has been replaced since. */
bool prt_cl_is_repeat(const prt_cl_device *device, const prt_cl_kernel_object *kernel, const prt_cl_dispatch *dispatch);

/* Sets those arguments that differ. The object must be in no batch. */
PRT_MUST_USE prt_status prt_cl_set_args(const prt_cl_device *device, prt_cl_kernel_object *kernel,
                                        const prt_cl_dispatch *dispatch, prt_error *error);

#endif

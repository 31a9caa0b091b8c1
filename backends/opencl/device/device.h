/* One OpenCL device, as a plan's contexts share it. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_DEVICE_H
#define PRT_BACKENDS_OPENCL_DEVICE_DEVICE_H

#include "backends/opencl/device/api.h"
#include "runtime/base/os.h"
#include "runtime/interface/backend.h"

typedef struct prt_cl_limits {
    size_t group_size, parameter_bytes;
    uint64_t local_bytes, buffer_bytes;
    size_t vector_width; /* floats in a native vector */
    bool has_int64, has_half_arithmetic, divides_exactly, is_cpu, has_unified_memory;
} prt_cl_limits;

/* How kernels are shaped for one kind of device. The cost model chooses it. */
typedef struct prt_cl_profile {
    prt_device_variant variant; /* never PRT_VARIANT_AUTOMATIC */
    unsigned width;             /* floats in a kernel's vector: 4, 8 or 16 */
    unsigned group_size;        /* work-items in a work-group: a power of two */
    unsigned chunk_items;       /* consecutive items that one work-item takes, with PRT_CL_EACH_CHUNK */
    unsigned flush_interval;    /* launches between two flushes */
    bool has_half_arithmetic;
    bool maps_buffers; /* for transfers, instead of reading and writing them */
} prt_cl_profile;

typedef struct prt_cl_device {
    const prt_options *options;
    prt_cl_api api;
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_command_queue given_queue; /* the application's, which keeps its context alive; or NULL */
    prt_device_info info;
    prt_cl_limits limits;
    prt_cl_profile profile;

    prt_mutex lock; /* over what follows */
    struct prt_cl_program *programs;
    struct prt_cl_tuned *tunings;
    size_t tuning_count, tuning_capacity;
    bool has_read_tunings;
} prt_cl_device;

/* These are prt_backend's open and close. */
prt_status prt_cl_open(const prt_options *options, void **shared, prt_error *error);
void prt_cl_close(void *shared);

static inline prt_cl_device *prt_cl_device_of(const prt_step *step)
{
    return step->shared;
}

static inline const prt_cl_profile *prt_cl_profile_of(const prt_step *step)
{
    return &prt_cl_device_of(step)->profile;
}

#endif

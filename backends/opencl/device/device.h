/* One OpenCL device, as a plan's contexts share it. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_DEVICE_H
#define PRT_BACKENDS_OPENCL_DEVICE_DEVICE_H

#include "backends/opencl/device/api.h"
#include "runtime/base/cache/records.h"
#include "runtime/base/os.h"
#include "runtime/interface/backend.h"

/* What a device may offer beyond OpenCL C 1.2 with buffers. Every kernel also works without them. */
typedef enum prt_cl_feature {
    PRT_CL_HALF = 1 << 0,            /* cl_khr_fp16 */
    PRT_CL_IMAGES = 1 << 1,          /* one-dimensional images of buffers */
    PRT_CL_SUB_GROUPS = 1 << 2,      /* cl_khr_subgroups or cl_intel_subgroups */
    PRT_CL_KHR_DOT_PRODUCT = 1 << 3, /* cl_khr_integer_dot_product */
    PRT_CL_ARM_DOT_PRODUCT = 1 << 4, /* cl_arm_integer_dot_product_int8 */
    PRT_CL_COMMAND_BUFFERS = 1 << 5, /* cl_khr_command_buffer */
    PRT_CL_PTX_DOT_PRODUCT = 1 << 6  /* NVIDIA's dp4a instruction */
} prt_cl_feature;

enum { PRT_CL_TEXT_CAPACITY = 1024 };

/* What tells drivers apart, beyond prt_device_info. Mali's revision is only in its device's version, and Adreno's
 * compiler is named at the end of a long driver version. */
typedef struct prt_cl_identity {
    char vendor[PRT_CL_TEXT_CAPACITY], device_version[PRT_CL_TEXT_CAPACITY];
    char driver_version[PRT_CL_TEXT_CAPACITY], platform_version[PRT_CL_TEXT_CAPACITY];
    unsigned version, language_version; /* of OpenCL and OpenCL C, such as 12 for 1.2 */
} prt_cl_identity;

typedef struct prt_cl_limits {
    unsigned features;              /* those that the device has, and that are not disabled */
    size_t image_pixels;            /* in the largest image of a buffer */
    cl_uint command_buffer_version; /* major, minor and patch, in 10, 10 and 12 bits */
    size_t group_sides[3];
    size_t group_size, parameter_bytes;
    uint64_t local_bytes, buffer_bytes;
    size_t vector_width; /* floats in a native vector */
    bool has_int64, has_fma, divides_exactly, is_cpu, has_unified_memory;
} prt_cl_limits;

/* How kernels are shaped for one kind of device. The cost model chooses it. */
typedef struct prt_cl_profile {
    prt_device_variant variant; /* never PRT_VARIANT_AUTOMATIC */
    unsigned width;             /* floats in a kernel's vector: 4, 8 or 16 */
    unsigned group_size;        /* work-items in a work-group: a power of two */
    unsigned chunk_items;       /* consecutive items that one work-item takes, with PRT_CL_EACH_CHUNK */
    unsigned flush_interval;    /* launches between two flushes */
    uint64_t slice_cost;        /* operations that the device may be given between two flushes */
    uint64_t pace_cost;         /* operations that are worth a marker, at which the host later waits for the device */
    unsigned serial_budget;     /* operations that one work-item may do in a launch on a GPU */
    bool has_half_arithmetic;
    bool has_few_registers; /* for a desktop: an Intel GPU's work-item has at most 128 */
    bool records;           /* repeated launches in command buffers */
    bool reads_images;      /* for the factors of convolutions and GEMMs */
    bool maps_buffers;      /* for transfers, instead of reading and writing them */
} prt_cl_profile;

static inline bool prt_cl_is_mobile(const prt_cl_profile *profile)
{
    return profile->variant == PRT_VARIANT_MOBILE || profile->variant == PRT_VARIANT_ADRENO;
}

enum { PRT_CL_BUFFER_BUCKETS = 509 };

typedef struct prt_cl_device {
    const prt_options *options;
    prt_cl_api api;
    prt_cl_recorder recorder; /* with PRT_CL_COMMAND_BUFFERS */
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_command_queue given_queue; /* the application's, which keeps its context alive; or NULL */
    prt_device_info info;
    prt_cl_identity identity;
    prt_cl_limits limits;
    prt_cl_profile profile;
    atomic_uint buffer_epochs[PRT_CL_BUFFER_BUCKETS];

    prt_mutex lock; /* over what follows */
    struct prt_cl_program *programs;
    struct prt_cl_tuned *tunings;
    size_t tuning_count, tuning_capacity;
    bool has_read_tunings;
} prt_cl_device;

#define PRT_CL_QUERY(device, name, target, error) \
    PRT_CL_CALL(&(device)->api, error, clGetDeviceInfo, (device)->id, name, sizeof(target), &(target), NULL)

/* These are prt_backend's open and close. */
prt_status prt_cl_open(const prt_options *options, void **shared, prt_error *error);
void prt_cl_close(void *shared);

/* The parts of opening that make no driver object. The first loads the library, which is to be unloaded even after a
 * failure, and needs no `options`. The second refuses an unusable device, or fills its limits and profile. */
PRT_MUST_USE prt_status prt_cl_identify(prt_cl_device *device, size_t index, prt_error *error);
PRT_MUST_USE prt_status prt_cl_examine(prt_cl_device *device, prt_error *error);

/* A driver may give a new buffer the handle of a released one. A handle's epoch changes whenever that can have
 * happened, and sometimes when it has not. So release every buffer or image that a kernel is given through
 * prt_cl_memory. */
unsigned prt_cl_buffer_epoch(const prt_cl_device *device, cl_mem buffer);

static inline prt_cl_device *prt_cl_device_of(const prt_step *step)
{
    return step->shared;
}

static inline bool prt_cl_has(const prt_cl_device *device, prt_cl_feature feature)
{
    return (device->limits.features & feature) != 0;
}

static inline const prt_cl_profile *prt_cl_profile_of(const prt_step *step)
{
    return &prt_cl_device_of(step)->profile;
}

static inline bool prt_cl_is_on_cpu(const prt_step *step)
{
    return prt_cl_profile_of(step)->variant == PRT_VARIANT_CPU;
}

/* A key over the library's version, the names and versions of the platform, device and driver, and `texts`. */
prt_cache_key prt_cl_cache_key_of(const prt_cl_device *device, const char *label, const char *const *texts,
                                  size_t count);

#endif

/* Finds which of the optional features a device has. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_FEATURES_H
#define PRT_BACKENDS_OPENCL_DEVICE_FEATURES_H

#include "backends/opencl/device/device.h"

/* Queries that come from extensions or from OpenCL 3.0, and that older headers lack. */
enum {
    PRT_CL_HALF_FP_CONFIG = 0x1033,
    PRT_CL_EXTENSIONS_WITH_VERSION = 0x1060,
    PRT_CL_DOT_PRODUCT_CAPABILITIES = 0x1073,
    PRT_CL_COMMAND_BUFFER_CAPABILITIES = 0x12A9,
    PRT_CL_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES = 0x12AA,
    PRT_CL_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    PRT_CL_COMPUTE_CAPABILITY_MINOR_NV = 0x4001
};

/* An entry in the answer to PRT_CL_EXTENSIONS_WITH_VERSION. */
typedef struct prt_cl_named_version {
    cl_uint version;
    char name[64];
} prt_cl_named_version;

#define PRT_CL_VERSION(major, minor, patch) ((cl_uint)(major) << 22 | (cl_uint)(minor) << 12 | (cl_uint)(patch))

/* Fills has_int64, and limits.features with their limits, leaving out those
 * that the options or PLUMBRT_OPENCL_DISABLE name. */
PRT_MUST_USE prt_status prt_cl_read_features(prt_cl_device *device, prt_error *error);

#endif

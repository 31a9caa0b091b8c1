/* Finds which of the optional features a device has. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_FEATURES_H
#define PRT_BACKENDS_OPENCL_DEVICE_FEATURES_H

#include "backends/opencl/device/device.h"

/* Fills limits.features, leaving out those that the options or PLUMBRT_OPENCL_DISABLE name. */
PRT_MUST_USE prt_status prt_cl_read_features(prt_cl_device *device, prt_error *error);

#endif

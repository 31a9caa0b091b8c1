/* Asks the driver what a device is, and what it allows. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_QUERY_H
#define PRT_BACKENDS_OPENCL_DEVICE_QUERY_H

#include "backends/opencl/device/device.h"

/* Fills `info` and `identity`, for the device's `platform` and `id`. */
PRT_MUST_USE prt_status prt_cl_read_identity(prt_cl_device *device, prt_error *error);

/* Fails with the reason if the kernels cannot run on the identified device. */
PRT_MUST_USE prt_status prt_cl_check_usable(const prt_cl_device *device, prt_error *error);

/* Fills `limits`, but for those that prt_cl_read_features does. */
PRT_MUST_USE prt_status prt_cl_read_limits(prt_cl_device *device, prt_error *error);

/* An answer of any length, with a zero byte after it. The caller releases it to the options' allocator. */
PRT_MUST_USE prt_status prt_cl_query_list(const prt_cl_device *device, cl_device_info name, void **list, size_t *size,
                                          prt_error *error);

#endif

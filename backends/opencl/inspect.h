/* What the tools report of the OpenCL backend. A build without it has these functions too. */
#ifndef PRT_BACKENDS_OPENCL_INSPECT_H
#define PRT_BACKENDS_OPENCL_INSPECT_H

#include "runtime/interface/backend.h"

/* A property is its `text`, or if that is NULL, its `number`. */
typedef void prt_cl_property_visitor(void *data, const char *key, const char *text, uint64_t number);

/* Visits what the driver says of a device, numbered as for prt_device_describe, and then what the backend makes of it
 * with these options. A property that the driver does not know is left out. */
PRT_MUST_USE prt_status prt_cl_visit_properties(const prt_options *options, size_t index,
                                                prt_cl_property_visitor *visit, void *data, prt_error *error);

/* The launches that a session has made so far. One counts once, however it was sliced or replayed. */
size_t prt_cl_count_launches(const void *session);

#endif

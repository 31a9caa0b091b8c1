/* The backend of a build with OPENCL=0. */
#include "backends/backends.h"

static prt_status refuse(prt_error *error)
{
    return prt_fail(error, PRT_DEVICE_ERROR, "there is no OpenCL device: the library was built with OPENCL=0");
}

static prt_status open_nothing(const prt_options *options, void **shared, prt_error *error)
{
    (void)options;
    (void)shared;
    return refuse(error);
}

const prt_backend prt_backend_opencl = {.name = "opencl", .open = open_nothing};

size_t prt_device_count(void)
{
    return 0;
}

prt_status prt_device_describe(size_t index, prt_device_info *info, prt_error *error)
{
    (void)index;
    (void)info;
    return refuse(error);
}

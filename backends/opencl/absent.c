/* The backend of a build with OPENCL=0. */
#include "backends/backends.h"
#include "backends/opencl/inspect.h"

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

prt_status prt_cl_visit_properties(const prt_options *options, size_t index, prt_cl_property_visitor *visit, void *data,
                                   prt_error *error)
{
    (void)options;
    (void)index;
    (void)visit;
    (void)data;
    return refuse(error);
}

size_t prt_cl_count_launches(const void *session)
{
    (void)session;
    return 0;
}

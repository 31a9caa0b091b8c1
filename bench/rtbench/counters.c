/* Wraps the library's allocator, and the OpenCL functions that make buffers and programs. */
#include "bench/rtbench/counters.h"

#include "omitted_features.h"
#include "runtime/base/memory.h"

#include <stdatomic.h>

static atomic_size_t allocations, program_builds;

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    allocations++;
    return prt_libc_allocate(user_data, size, alignment);
}

#ifndef BENCH_OMIT_OPENCL
#include "backends/opencl/device/api.h"

static prt_cl_api driver;

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    allocations++;
    return driver.clCreateBuffer(context, flags, size, host, code);
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                            void(CL_CALLBACK *notify)(cl_program, void *), void *data)
{
    program_builds++;
    return driver.clBuildProgram(program, count, devices, options, notify, data);
}

static void wrap_driver(prt_cl_api *api)
{
    driver = *api;
    api->clCreateBuffer = create_buffer;
    api->clBuildProgram = build_program;
}
#endif

void install_counters(prt_options *options)
{
    options->allocator.allocate = allocate;
#ifndef BENCH_OMIT_OPENCL
    options->patch_opencl = wrap_driver;
#endif
}

size_t count_allocations(void)
{
    return allocations;
}

size_t count_program_builds(void)
{
    return program_builds;
}

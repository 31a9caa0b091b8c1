/* The OpenCL library, loaded at run time so that PlumbRT starts where there is no driver. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_API_H
#define PRT_BACKENDS_OPENCL_DEVICE_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "runtime/base/error.h"

/* Every function that the backend calls. */
#define PRT_CL_FUNCTIONS(FUNCTION)        \
    FUNCTION(clGetPlatformIDs)            \
    FUNCTION(clGetPlatformInfo)           \
    FUNCTION(clGetDeviceIDs)              \
    FUNCTION(clGetDeviceInfo)             \
    FUNCTION(clCreateContext)             \
    FUNCTION(clReleaseContext)            \
    FUNCTION(clCreateCommandQueue)        \
    FUNCTION(clReleaseCommandQueue)       \
    FUNCTION(clCreateBuffer)              \
    FUNCTION(clCreateSubBuffer)           \
    FUNCTION(clCreateImage)               \
    FUNCTION(clRetainMemObject)           \
    FUNCTION(clReleaseMemObject)          \
    FUNCTION(clCreateProgramWithSource)   \
    FUNCTION(clCreateProgramWithBinary)   \
    FUNCTION(clBuildProgram)              \
    FUNCTION(clGetProgramInfo)            \
    FUNCTION(clGetProgramBuildInfo)       \
    FUNCTION(clReleaseProgram)            \
    FUNCTION(clCreateKernel)              \
    FUNCTION(clGetKernelWorkGroupInfo)    \
    FUNCTION(clSetKernelArg)              \
    FUNCTION(clReleaseKernel)             \
    FUNCTION(clEnqueueNDRangeKernel)      \
    FUNCTION(clEnqueueReadBuffer)         \
    FUNCTION(clEnqueueWriteBuffer)        \
    FUNCTION(clEnqueueMapBuffer)          \
    FUNCTION(clEnqueueUnmapMemObject)     \
    FUNCTION(clEnqueueCopyBuffer)         \
    FUNCTION(clEnqueueCopyBufferRect)     \
    FUNCTION(clEnqueueMarkerWithWaitList) \
    FUNCTION(clGetCommandQueueInfo)       \
    FUNCTION(clGetMemObjectInfo)          \
    FUNCTION(clRetainCommandQueue)        \
    FUNCTION(clWaitForEvents)             \
    FUNCTION(clGetEventProfilingInfo)     \
    FUNCTION(clReleaseEvent)              \
    FUNCTION(clFlush)                     \
    FUNCTION(clFinish)

typedef struct prt_cl_api {
    void *library;
#define PRT_CL_FIELD(name) __typeof__(name) *(name);
    PRT_CL_FUNCTIONS(PRT_CL_FIELD)
    PRT_CL_FIELD(clGetExtensionFunctionAddressForPlatform) /* may be NULL */
#undef PRT_CL_FIELD
} prt_cl_api;

/* The functions of cl_khr_command_buffer that the backend calls. Headers differ in the names of their types, so a
 * command buffer is a plain pointer here, a sync point a cl_uint, and a list of properties one of cl_ulong. */
typedef struct prt_cl_recorder {
    void *(*clCreateCommandBufferKHR)(cl_uint queue_count, const cl_command_queue *queues, const cl_ulong *properties,
                                      cl_int *code);
    cl_int (*clCommandNDRangeKernelKHR)(void *command_buffer, cl_command_queue queue, const cl_ulong *properties,
                                        cl_kernel kernel, cl_uint rank, const size_t *offset, const size_t *global,
                                        const size_t *local, cl_uint wait_count, const cl_uint *waits,
                                        cl_uint *sync_point, void **mutable_command);
    cl_int (*clFinalizeCommandBufferKHR)(void *command_buffer);
    cl_int (*clEnqueueCommandBufferKHR)(cl_uint queue_count, cl_command_queue *queues, void *command_buffer,
                                        cl_uint wait_count, const cl_event *waits, cl_event *event);
    cl_int (*clReleaseCommandBufferKHR)(void *command_buffer);
} prt_cl_recorder;

#define PRT_CL_RECORDER_FUNCTIONS(FUNCTION) \
    FUNCTION(clCreateCommandBufferKHR)      \
    FUNCTION(clCommandNDRangeKernelKHR)     \
    FUNCTION(clFinalizeCommandBufferKHR)    \
    FUNCTION(clEnqueueCommandBufferKHR)     \
    FUNCTION(clReleaseCommandBufferKHR)

/* Opens the library that PLUMBRT_OPENCL_LIBRARY names, or else the system's. Unload even after a failure. */
PRT_MUST_USE prt_status prt_cl_load(prt_cl_api *api, prt_error *error);
void prt_cl_unload(prt_cl_api *api);

/* False if the platform lacks any of the functions. */
bool prt_cl_load_recorder(const prt_cl_api *api, cl_platform_id platform, prt_cl_recorder *recorder);

/* Fails in a child of a process that has loaded the library. A driver's threads and its hold on the device do not
 * survive a fork, so calls there hang, even those that only release something. */
prt_status prt_cl_check_driver(prt_error *error);

/* A context's pfn_notify. It keeps the message for the next failure to quote. */
void CL_CALLBACK prt_cl_take_notice(const char *message, const void *details, size_t details_size, void *data);

/* Records that the OpenCL function `call` returned the error `code`. */
void prt_cl_describe_failure(cl_int code, const char *call, prt_error *error);

static inline prt_status prt_cl_check(cl_int code, const char *call, prt_error *error)
{
    if (code == CL_SUCCESS)
        return PRT_OK;
    prt_cl_describe_failure(code, call, error);
    return PRT_DEVICE_ERROR;
}

/* Calls a function that returns its error code. */
#define PRT_CL_CALL(api, error, name, ...) prt_cl_check((api)->name(__VA_ARGS__), #name, error)

#endif

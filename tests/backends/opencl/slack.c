/* The OpenCL functions that keep every byte of a buffer initialised for Oclgrind. */
#include "tests/backends/opencl/slack.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"

static prt_cl_api real;
static cl_command_queue own_queue;
static cl_kernel fill;

static size_t size_of(cl_mem buffer)
{
    size_t size = 0;

    real.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    return size;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code)
{
    const char *source = "kernel void fill(global uchar *bytes) { bytes[get_global_id(0)] = 0xff; }";
    cl_context context = real.clCreateContext(properties, count, ids, notify, data, code);
    cl_program program = real.clCreateProgramWithSource(context, 1, &source, NULL, NULL);

    real.clBuildProgram(program, count, ids, "", NULL, NULL);
    fill = real.clCreateKernel(program, "fill", NULL);
    own_queue = real.clCreateCommandQueue(context, ids[0], 0, NULL);
    return context;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *contents, cl_int *code)
{
    cl_mem buffer = real.clCreateBuffer(context, flags, size, contents, code);
    const size_t slack = PRT_SLACK, end = size - slack;

    if (buffer != NULL && contents == NULL && size >= slack) {
        real.clSetKernelArg(fill, 0, sizeof(cl_mem), &buffer);
        real.clEnqueueNDRangeKernel(own_queue, fill, 1, &end, &slack, &slack, 0, NULL, NULL);
        real.clFinish(own_queue);
    }
    return buffer;
}

static cl_int write_whole(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                          const void *source, cl_uint count, const cl_event *list, cl_event *event)
{
    const size_t whole = size_of(buffer);
    char *bytes = malloc(whole);
    cl_int code = bytes == NULL ? CL_OUT_OF_HOST_MEMORY
                                : real.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, whole, bytes, count, list, NULL);

    if (code == CL_SUCCESS) {
        memcpy(bytes + offset, source, size);
        code = real.clEnqueueWriteBuffer(queue, buffer, blocks, 0, whole, bytes, 0, NULL, event);
        real.clFinish(queue);
    }
    free(bytes);
    return code;
}

static void *map_whole(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                       size_t size, cl_uint count, const cl_event *list, cl_event *event, cl_int *code)
{
    return real.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, offset == 0 ? size_of(buffer) : size, count,
                                   list, event, code);
}

void initialise_slack(prt_cl_api *api)
{
    real = *api;
    api->clCreateContext = create_context;
    api->clCreateBuffer = create_buffer;
    api->clEnqueueWriteBuffer = write_whole;
    api->clEnqueueMapBuffer = map_whole;
}

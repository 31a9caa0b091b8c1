/* An OpenCL library for PLUMBRT_OPENCL_LIBRARY that poses as the GPU in PLUMBRT_POSE, and compiles and runs nothing.
 *
 * It writes each program to NAME-HASH.cl in the folder PLUMBRT_POSE_FOLDER, and a line to calls.txt there for each
 * launch, transfer and wait. It serves one thread. */
#ifndef BENCH_GPU_REPORT_POSING_DRIVER_H
#define BENCH_GPU_REPORT_POSING_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#pragma GCC visibility push(default)
#include <CL/cl.h>
#pragma GCC visibility pop
#include <CL/cl_ext.h>

#include <string.h>

/* The signatures are OpenCL's, and most of their arguments mean nothing here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Answers a clGet...Info call. */
static inline cl_int answer(const void *known, size_t known_size, size_t size, void *value, size_t *size_ret)
{
    if (value != NULL && size < known_size)
        return CL_INVALID_VALUE;
    if (value != NULL)
        memcpy(value, known, known_size);
    if (size_ret != NULL)
        *size_ret = known_size;
    return CL_SUCCESS;
}

/* These use the names that OpenCL gives to those calls' last arguments. */
#define ANSWER(type, ...) \
    answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), param_value_size, param_value, param_value_size_ret)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, param_value_size, param_value, param_value_size_ret)
#define QUERY cl_uint param_name, size_t param_value_size, void *param_value, size_t *param_value_size_ret

#endif

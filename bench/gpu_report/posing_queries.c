/* The posing driver's platform and device, and what they say of themselves. */
#include "bench/gpu_report/gpus.h"
#include "bench/gpu_report/posing_driver.h"

/* NOLINTBEGIN(misc-unused-parameters): the signatures are OpenCL's. */

static char the_platform, the_device;

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    if (platforms != NULL)
        platforms[0] = (cl_platform_id)&the_platform;
    if (num_platforms != NULL)
        *num_platforms = chosen_gpu() != NULL;
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries, cl_device_id *devices,
                      cl_uint *num_devices)
{
    if (devices != NULL)
        devices[0] = (cl_device_id)&the_device;
    if (num_devices != NULL)
        *num_devices = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, QUERY)
{
    return ANSWER_TEXT(param_name == CL_PLATFORM_VERSION ? "OpenCL 3.0 posed" : chosen_gpu()->platform);
}

static const char *device_text(const posed_gpu *gpu, cl_device_info name)
{
    switch (name) {
    case CL_DEVICE_NAME:
        return gpu->name;
    case CL_DEVICE_VENDOR:
        return gpu->vendor;
    case CL_DEVICE_EXTENSIONS:
        return gpu->extensions;
    case CL_DEVICE_PROFILE:
        return "FULL_PROFILE";
    case CL_DEVICE_VERSION:
        return "OpenCL 3.0 posed";
    case CL_DEVICE_OPENCL_C_VERSION:
        return "OpenCL C 1.2 posed";
    case CL_DRIVER_VERSION:
        return "posed";
    default:
        return NULL;
    }
}

static cl_device_fp_config float_config(const posed_gpu *gpu)
{
    return CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | (gpu->has_fma ? CL_FP_FMA : 0) |
           (gpu->divides_exactly ? CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT : 0);
}

cl_int clGetDeviceInfo(cl_device_id device, QUERY)
{
    const posed_gpu *gpu = chosen_gpu();
    const char *text = device_text(gpu, param_name);

    switch (param_name) {
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, gpu->compute_units);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, 4ULL << 30);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, 1 << 30);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, gpu->local_bytes);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, gpu->group_size);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(size_t, gpu->group_size, gpu->group_size, gpu->group_depth);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, gpu->parameter_bytes);
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
        return ANSWER(size_t, gpu->image_pixels);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, 1024);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
        return ANSWER(cl_uint, gpu->vector_width);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, float_config(gpu));
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, gpu->has_unified_memory);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_IMAGE_SUPPORT:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(cl_uint, 1);
    case CL_DEVICE_QUEUE_PROPERTIES:
        return ANSWER(cl_command_queue_properties, CL_QUEUE_PROFILING_ENABLE);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR:
        return ANSWER(cl_bitfield, CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR |
                                       CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR:
        return ANSWER(cl_name_version_khr, {CL_MAKE_VERSION_KHR(0, 9, 4), "cl_khr_command_buffer"});
    case CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR:
    case CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR:
        return ANSWER(cl_bitfield, 0);
    default:
        return text != NULL ? ANSWER_TEXT(text) : CL_INVALID_VALUE;
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, QUERY)
{
    switch (param_name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return ANSWER(size_t, chosen_gpu()->group_size);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ANSWER(size_t, chosen_gpu()->sub_group_size);
    default:
        return CL_INVALID_VALUE;
    }
}

/* Every event lasts a microsecond. */
cl_int clGetEventProfilingInfo(cl_event event, QUERY)
{
    return ANSWER(cl_ulong, param_name == CL_PROFILING_COMMAND_END ? 1000 : 0);
}

cl_int clGetEventInfo(cl_event event, QUERY)
{
    return param_name == CL_EVENT_COMMAND_EXECUTION_STATUS ? ANSWER(cl_int, CL_COMPLETE) : CL_INVALID_VALUE;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, QUERY)
{
    return param_name == CL_PROGRAM_BUILD_LOG ? ANSWER_TEXT("") : CL_INVALID_VALUE;
}

/* There are no binaries, and no application's queues or buffers. */
cl_int clGetProgramInfo(cl_program program, QUERY)
{
    return CL_INVALID_VALUE;
}

cl_int clGetCommandQueueInfo(cl_command_queue command_queue, QUERY)
{
    return CL_INVALID_VALUE;
}

/* NOLINTEND(misc-unused-parameters) */

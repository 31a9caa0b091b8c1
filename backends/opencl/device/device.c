/* Lists the devices, chooses one, and reads its limits. */
#include "backends/opencl/device/device.h"

#include <string.h>

#include "backends/opencl/cost_model.h"
#include "backends/opencl/device/features.h"
#include "backends/opencl/device/program.h"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

typedef struct device_list {
    size_t count;
    cl_platform_id platforms[MAX_DEVICES];
    cl_device_id ids[MAX_DEVICES];
} device_list;

/* A platform that fails to answer has no devices: one broken driver must not hide the others. */
static void list_devices(const prt_cl_api *api, device_list *list)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;

    list->count = 0;
    if (api->clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < PRT_MIN(platform_count, MAX_PLATFORMS) && list->count < MAX_DEVICES; i++) {
        const cl_uint room = MAX_DEVICES - list->count;
        cl_uint found = 0;

        if (api->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, list->ids + list->count, &found) != CL_SUCCESS)
            continue;
        for (size_t j = 0; j < PRT_MIN(found, room); j++)
            list->platforms[list->count++] = platforms[i];
    }
}

static void copy_text(char *target, size_t capacity, const char *text)
{
    const size_t length = strnlen(text, capacity - 1);

    memcpy(target, text, length);
    target[length] = '\0';
}

static prt_status read_info(prt_cl_device *device, prt_error *error)
{
    prt_device_info *info = &device->info;
    char text[1024] = "";
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;

    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_NAME, text, error));
    copy_text(info->name, sizeof info->name, text);
    PRT_TRY(PRT_CL_QUERY(device, CL_DRIVER_VERSION, text, error));
    copy_text(info->driver, sizeof info->driver, text);
    PRT_TRY(PRT_CL_CALL(&device->api, error, clGetPlatformInfo, device->platform, CL_PLATFORM_NAME, sizeof text, text,
                        NULL));
    copy_text(info->platform, sizeof info->platform, text);
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_TYPE, type, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, units, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_GLOBAL_MEM_SIZE, memory, error));
    info->is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    info->compute_units = PRT_MAX(units, 1);
    info->memory_bytes = memory;
    device->limits.is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0 && !info->is_gpu;
    return PRT_OK;
}

/* 64-bit integers are optional in the embedded profile. */
static prt_status read_int64_support(prt_cl_device *device, prt_error *error)
{
    char profile[64] = "";
    cl_uint long_width = 0;

    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_PROFILE, profile, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, long_width, error));
    device->limits.has_int64 = strcmp(profile, "FULL_PROFILE") == 0 || long_width > 0;
    return PRT_OK;
}

static prt_status read_limits(prt_cl_device *device, prt_error *error)
{
    prt_cl_limits *limits = &device->limits;
    size_t item_sizes[16] = {0};
    cl_uint width = 0;
    cl_device_fp_config floats = 0;
    cl_bool unified = CL_FALSE, little_endian = CL_TRUE;

    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, limits->group_size, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_PARAMETER_SIZE, limits->parameter_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_LOCAL_MEM_SIZE, limits->local_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, limits->buffer_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_SINGLE_FP_CONFIG, floats, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_HOST_UNIFIED_MEMORY, unified, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_ENDIAN_LITTLE, little_endian, error));
    if (!little_endian)
        return prt_fail(error, PRT_DEVICE_ERROR, "the OpenCL device \"%s\" is big-endian", device->info.name);
    limits->group_size = PRT_MIN(limits->group_size, item_sizes[0]);
    limits->vector_width = width;
    memcpy(limits->group_sides, item_sizes, sizeof limits->group_sides);
    limits->divides_exactly = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    limits->has_fma = (floats & CL_FP_FMA) != 0;
    limits->has_unified_memory = unified;
    return read_int64_support(device, error);
}

static prt_status select_device(prt_cl_device *device, const device_list *list, size_t index, prt_error *error)
{
    if (list->count == 0)
        return prt_fail(error, PRT_DEVICE_ERROR,
                        "there is no OpenCL device: install the GPU's driver, or PoCL to run the kernels on the CPU");
    if (index >= list->count)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "there is no OpenCL device %zu: they are numbered 0 to %zu", index,
                        list->count - 1);
    device->platform = list->platforms[index];
    device->id = list->ids[index];
    return read_info(device, error);
}

static prt_status choose_device(prt_cl_device *device, prt_error *error)
{
    device_list list;

    list_devices(&device->api, &list);
    if (device->options->device >= 0)
        return select_device(device, &list, (size_t)device->options->device, error);
    for (size_t i = 0; i < list.count; i++)
        if (select_device(device, &list, i, NULL) == PRT_OK && device->info.is_gpu)
            return PRT_OK;
    PRT_TRY(select_device(device, &list, 0, error));
    if (!device->info.is_gpu)
        prt_warn(device->options, "there is no GPU, so the OpenCL device is \"%s\"", device->info.name);
    return PRT_OK;
}

static prt_status adopt_queue(prt_cl_device *device, cl_command_queue queue, prt_error *error)
{
    const prt_cl_api *api = &device->api;
    cl_command_queue_properties properties = 0;
    cl_context context = NULL;

    PRT_TRY(PRT_CL_CALL(api, error, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                        NULL));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the application's OpenCL queue must run in order");
    PRT_TRY(PRT_CL_CALL(api, error, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device->id,
                        NULL));
    PRT_TRY(
        PRT_CL_CALL(api, error, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    PRT_TRY(PRT_CL_CALL(api, error, clRetainCommandQueue, queue));
    device->given_queue = queue;
    device->context = context;
    PRT_TRY(PRT_CL_CALL(api, error, clGetDeviceInfo, device->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                        &device->platform, NULL));
    return read_info(device, error);
}

static prt_status start(prt_cl_device *device, prt_error *error)
{
    PRT_TRY(prt_cl_load(&device->api, error));
    if (device->options->patch_opencl != NULL)
        device->options->patch_opencl(&device->api);
    PRT_TRY(device->options->opencl_queue != NULL ? adopt_queue(device, device->options->opencl_queue, error)
                                                  : choose_device(device, error));
    PRT_TRY(read_limits(device, error));
    PRT_TRY(prt_cl_read_features(device, error));
    device->profile = prt_cl_choose_profile(device);
    if (device->options->half_arithmetic && !device->profile.has_half_arithmetic)
        prt_warn(device->options, "\"%s\" has no half arithmetic (cl_khr_fp16), so it computes in float",
                 device->info.name);
    if (device->given_queue != NULL)
        return PRT_OK;

    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;

    device->context = device->api.clCreateContext(properties, 1, &device->id, prt_cl_take_notice, NULL, &code);
    return prt_cl_check(code, "clCreateContext", error);
}

prt_status prt_cl_open(const prt_options *options, void **shared, prt_error *error)
{
    prt_cl_device *device = prt_allocate(&options->allocator, 1, sizeof *device);

    if (device == NULL)
        return prt_out_of_memory(error);
    device->options = options;
    prt_mutex_init(&device->lock);

    const prt_status status = start(device, error);

    if (status == PRT_OK)
        *shared = device;
    else
        prt_cl_close(device);
    return status;
}

void prt_cl_close(void *shared)
{
    prt_cl_device *device = shared;

    prt_cl_release_programs(device);
    prt_release(&device->options->allocator, device->tunings);
    if (prt_cl_check_driver(NULL) == PRT_OK) {
        if (device->given_queue != NULL)
            device->api.clReleaseCommandQueue(device->given_queue);
        else if (device->context != NULL)
            device->api.clReleaseContext(device->context);
    }
    prt_cl_unload(&device->api);
    prt_mutex_destroy(&device->lock);
    prt_release(&device->options->allocator, device);
}

size_t prt_device_count(void)
{
    prt_cl_api api;
    device_list list = {0};

    if (prt_cl_load(&api, NULL) == PRT_OK)
        list_devices(&api, &list);
    prt_cl_unload(&api);
    return list.count;
}

prt_status prt_device_describe(size_t index, prt_device_info *info, prt_error *error)
{
    prt_cl_device device = {0};
    device_list list;

    if (info == NULL)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "info is NULL");

    prt_status status = prt_cl_load(&device.api, error);

    if (status == PRT_OK) {
        list_devices(&device.api, &list);
        status = select_device(&device, &list, index, error);
    }
    *info = device.info;
    prt_cl_unload(&device.api);
    return status;
}

/* Lists the devices, chooses one, and opens it. */
#include "backends/opencl/device/device.h"

#include "backends/opencl/cost_model.h"
#include "backends/opencl/device/features.h"
#include "backends/opencl/device/program.h"
#include "backends/opencl/device/query.h"
#include "backends/opencl/device/view.h"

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
    return prt_cl_read_identity(device, error);
}

/* Selects the first usable device among the GPUs, or among the others. */
static bool select_usable(prt_cl_device *device, const device_list *list, bool is_gpu)
{
    for (size_t i = 0; i < list->count; i++) {
        prt_error defect;

        if (select_device(device, list, i, NULL) != PRT_OK || device->info.is_gpu != is_gpu)
            continue;
        if (prt_cl_check_usable(device, &defect) == PRT_OK)
            return true;
        if (list->count > 1)
            prt_warn(device->options, "%s, so it is passed over", defect.message);
    }
    return false;
}

static prt_status choose_device(prt_cl_device *device, prt_error *error)
{
    device_list list;

    list_devices(&device->api, &list);
    if (device->options->device >= 0)
        return select_device(device, &list, (size_t)device->options->device, error);
    if (select_usable(device, &list, true))
        return PRT_OK;

    /* If none is usable, examining the first gives the reason. */
    if (!select_usable(device, &list, false))
        return select_device(device, &list, 0, error);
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
    return prt_cl_read_identity(device, error);
}

static prt_status load(prt_cl_device *device, prt_error *error)
{
    PRT_TRY(prt_cl_load(&device->api, error));
    if (device->options != NULL && device->options->patch_opencl != NULL)
        device->options->patch_opencl(&device->api);
    return PRT_OK;
}

prt_status prt_cl_identify(prt_cl_device *device, size_t index, prt_error *error)
{
    device_list list;

    PRT_TRY(load(device, error));
    list_devices(&device->api, &list);
    return select_device(device, &list, index, error);
}

prt_status prt_cl_examine(prt_cl_device *device, prt_error *error)
{
    PRT_TRY(prt_cl_check_usable(device, error));
    PRT_TRY(prt_cl_read_limits(device, error));
    PRT_TRY(prt_cl_read_features(device, error));
    device->profile = prt_cl_choose_profile(device);
    return PRT_OK;
}

static prt_status make_context(prt_cl_device *device, prt_error *error)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;

    device->context = device->api.clCreateContext(properties, 1, &device->id, prt_cl_take_notice, NULL, &code);
    return prt_cl_check(code, "clCreateContext", error);
}

static prt_status start(prt_cl_device *device, prt_error *error)
{
    PRT_TRY(load(device, error));
    PRT_TRY(device->options->opencl_queue != NULL ? adopt_queue(device, device->options->opencl_queue, error)
                                                  : choose_device(device, error));
    PRT_TRY(prt_cl_examine(device, error));
    if (device->options->half_arithmetic && !device->profile.has_half_arithmetic)
        prt_warn(device->options, "\"%s\" has no half arithmetic (cl_khr_fp16), so it computes in float",
                 device->info.name);
    if (device->given_queue == NULL)
        PRT_TRY(make_context(device, error));
    if (device->profile.reads_images)
        device->profile.reads_images = prt_cl_can_make_images(device);
    return PRT_OK;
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

    if (info == NULL)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "info is NULL");

    const prt_status status = prt_cl_identify(&device, index, error);

    *info = device.info;
    prt_cl_unload(&device.api);
    return status;
}

prt_cache_key prt_cl_cache_key_of(const prt_cl_device *device, const char *label, const char *const *texts,
                                  size_t count)
{
    const char *const identity[] = {device->info.platform,           device->identity.platform_version,
                                    device->identity.vendor,         device->info.name,
                                    device->identity.device_version, device->identity.driver_version};
    prt_cache_key key = prt_cache_begin_key(label);

    for (size_t i = 0; i < PRT_COUNT(identity); i++)
        prt_digest_text(&key.digest, identity[i]);
    for (size_t i = 0; i < count; i++)
        prt_digest_text(&key.digest, texts[i]);
    return key;
}

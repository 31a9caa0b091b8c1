/* Reads a device's names, versions and limits. */
#include "backends/opencl/device/query.h"

#include <string.h>

enum { MIN_VERSION = 12 };

static void copy_text(char *target, size_t capacity, const char *text)
{
    const size_t length = strnlen(text, capacity - 1);

    memcpy(target, text, length);
    target[length] = '\0';
}

/* 12 for "OpenCL 1.2 ..." or "OpenCL C 1.2 ...". A text in no such form is given the benefit of the doubt. */
static unsigned parse_version(const char *text)
{
    const char *digits = text + strcspn(text, "0123456789");

    if (strncmp(text, "OpenCL ", strlen("OpenCL ")) != 0 || digits[0] == '\0' || digits[1] != '.' || digits[2] < '0' ||
        digits[2] > '9')
        return MIN_VERSION;
    return 10 * (unsigned)(digits[0] - '0') + (unsigned)(digits[2] - '0');
}

static prt_status read_platform_text(const prt_cl_device *device, cl_platform_info name, char *text, prt_error *error)
{
    return PRT_CL_CALL(&device->api, error, clGetPlatformInfo, device->platform, name, PRT_CL_TEXT_CAPACITY, text,
                       NULL);
}

static prt_status read_texts(prt_cl_device *device, prt_error *error)
{
    prt_device_info *info = &device->info;
    prt_cl_identity *identity = &device->identity;
    char text[PRT_CL_TEXT_CAPACITY] = "";

    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_NAME, text, error));
    copy_text(info->name, sizeof info->name, text);
    PRT_TRY(read_platform_text(device, CL_PLATFORM_NAME, text, error));
    copy_text(info->platform, sizeof info->platform, text);
    PRT_TRY(PRT_CL_QUERY(device, CL_DRIVER_VERSION, identity->driver_version, error));
    copy_text(info->driver, sizeof info->driver, identity->driver_version);
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_VENDOR, identity->vendor, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_VERSION, identity->device_version, error));
    PRT_TRY(read_platform_text(device, CL_PLATFORM_VERSION, identity->platform_version, error));

    /* OpenCL 1.0 lacks this query. */
    identity->version = identity->language_version = parse_version(identity->device_version);
    if (PRT_CL_QUERY(device, CL_DEVICE_OPENCL_C_VERSION, text, NULL) == PRT_OK)
        identity->language_version = parse_version(text);
    return PRT_OK;
}

prt_status prt_cl_read_identity(prt_cl_device *device, prt_error *error)
{
    prt_device_info *info = &device->info;
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;

    PRT_TRY(read_texts(device, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_TYPE, type, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, units, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_GLOBAL_MEM_SIZE, memory, error));
    info->is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    info->compute_units = PRT_MAX(units, 1);
    info->memory_bytes = memory;
    device->limits.is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0 && !info->is_gpu;
    return PRT_OK;
}

prt_status prt_cl_check_usable(const prt_cl_device *device, prt_error *error)
{
    static const struct {
        cl_device_info name;
        char defect[20];
    } needs[] = {{CL_DEVICE_AVAILABLE, "is not available"},
                 {CL_DEVICE_COMPILER_AVAILABLE, "has no compiler"},
                 {CL_DEVICE_ENDIAN_LITTLE, "is big-endian"}};
    const prt_cl_identity *identity = &device->identity;
    const unsigned version = PRT_MIN(identity->version, identity->language_version);

    for (size_t i = 0; i < PRT_COUNT(needs); i++) {
        cl_bool is_met = CL_FALSE;

        PRT_TRY(PRT_CL_QUERY(device, needs[i].name, is_met, error));
        if (!is_met)
            return prt_fail(error, PRT_DEVICE_ERROR, "the OpenCL device \"%s\" %s", device->info.name, needs[i].defect);
    }
    if (version < MIN_VERSION)
        return prt_fail(error, PRT_DEVICE_ERROR,
                        "the OpenCL device \"%s\" has OpenCL%s %u.%u, but the kernels need 1.2", device->info.name,
                        version == identity->version ? "" : " C", version / 10, version % 10);
    return PRT_OK;
}

prt_status prt_cl_read_limits(prt_cl_device *device, prt_error *error)
{
    prt_cl_limits *limits = &device->limits;
    size_t item_sizes[16] = {0};
    cl_uint width = 0;
    cl_device_fp_config floats = 0;
    cl_bool unified = CL_FALSE;

    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, limits->group_size, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_PARAMETER_SIZE, limits->parameter_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_LOCAL_MEM_SIZE, limits->local_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, limits->buffer_bytes, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_SINGLE_FP_CONFIG, floats, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_HOST_UNIFIED_MEMORY, unified, error));
    limits->group_size = PRT_MIN(limits->group_size, item_sizes[0]);
    limits->vector_width = width;
    memcpy(limits->group_sides, item_sizes, sizeof limits->group_sides);
    limits->divides_exactly = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    limits->has_fma = (floats & CL_FP_FMA) != 0;
    limits->has_unified_memory = unified;
    return PRT_OK;
}

prt_status prt_cl_query_list(const prt_cl_device *device, cl_device_info name, void **list, size_t *size,
                             prt_error *error)
{
    *list = NULL;
    PRT_TRY(PRT_CL_CALL(&device->api, error, clGetDeviceInfo, device->id, name, 0, NULL, size));

    void *answer = prt_allocate(&device->options->allocator, *size + 1, 1);

    if (answer == NULL)
        return prt_out_of_memory(error);

    const prt_status status = PRT_CL_CALL(&device->api, error, clGetDeviceInfo, device->id, name, *size, answer, NULL);

    if (status == PRT_OK)
        *list = answer;
    else
        prt_release(&device->options->allocator, answer);
    return status;
}

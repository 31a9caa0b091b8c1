/* Lists what a bug report about a device needs. */
#include <stdio.h>
#include <string.h>

#include "backends/opencl/device/features.h"
#include "backends/opencl/device/query.h"
#include "backends/opencl/inspect.h"

typedef struct visitor {
    prt_cl_property_visitor *visit;
    void *data;
} visitor;

typedef struct query {
    cl_device_info name;
    char key[28];
} query;

static const query texts[] = {{CL_DEVICE_VENDOR, "vendor"},          {CL_DEVICE_VERSION, "device_version"},
                              {CL_DRIVER_VERSION, "driver_version"}, {CL_DEVICE_OPENCL_C_VERSION, "opencl_c_version"},
                              {CL_DEVICE_PROFILE, "profile"},        {CL_DEVICE_EXTENSIONS, "extensions"}};

static const query numbers[] = {{CL_DEVICE_MAX_CLOCK_FREQUENCY, "clock_mhz"},
                                {CL_DEVICE_ADDRESS_BITS, "address_bits"},
                                {CL_DEVICE_HOST_UNIFIED_MEMORY, "unified_memory"},
                                {CL_DEVICE_MAX_MEM_ALLOC_SIZE, "max_buffer_bytes"},
                                {CL_DEVICE_MEM_BASE_ADDR_ALIGN, "buffer_alignment_bits"},
                                {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, "cache_bytes"},
                                {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, "cache_line_bytes"},
                                {CL_DEVICE_LOCAL_MEM_SIZE, "local_memory_bytes"},
                                {CL_DEVICE_LOCAL_MEM_TYPE, "local_memory_type"},
                                {CL_DEVICE_MAX_PARAMETER_SIZE, "max_parameter_bytes"},
                                {CL_DEVICE_MAX_WORK_GROUP_SIZE, "max_work_group_size"},
                                {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, "float_vector_width"},
                                {CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, "half_vector_width"},
                                {CL_DEVICE_IMAGE_SUPPORT, "image_support"},
                                {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, "max_buffer_image_pixels"},
                                {CL_DEVICE_IMAGE2D_MAX_WIDTH, "max_image_width"},
                                {CL_DEVICE_IMAGE2D_MAX_HEIGHT, "max_image_height"},
                                {CL_DEVICE_PROFILING_TIMER_RESOLUTION, "timer_resolution_ns"},
                                {PRT_CL_DOT_PRODUCT_CAPABILITIES, "dot_product_capabilities"},
                                {PRT_CL_COMMAND_BUFFER_CAPABILITIES, "command_buffer_capabilities"}};

static const query float_configs[] = {{CL_DEVICE_SINGLE_FP_CONFIG, "float_config"},
                                      {PRT_CL_HALF_FP_CONFIG, "half_config"}};

/* False if the driver does not answer with a number of 32 or 64 bits. */
static bool read_number(const prt_cl_device *device, cl_device_info name, uint64_t *number)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } answer = {.wide = 0};
    size_t size = 0;

    if (device->api.clGetDeviceInfo(device->id, name, sizeof answer, &answer, &size) != CL_SUCCESS)
        return false;
    *number = size == sizeof answer.narrow ? answer.narrow : answer.wide;
    return size == sizeof answer.narrow || size == sizeof answer.wide;
}

/* `names` has one for each bit, from the lowest. */
static void visit_bits(const visitor *to, const char *key, uint64_t bits, const char *const *names, size_t count)
{
    char words[128] = "";

    for (size_t i = 0, length = 0; i < count; i++, length = strlen(words))
        if (bits >> i & 1)
            snprintf(words + length, sizeof words - length, "%s%s", length == 0 ? "" : " ", names[i]);
    to->visit(to->data, key, words, 0);
}

static void visit_answers(const prt_cl_device *device, const visitor *to)
{
    static const char *const float_names[] = {"subnormals",        "inf-nan", "round-to-nearest", "round-to-zero",
                                              "round-to-infinity", "fma",     "soft-float",       "exact-divide-sqrt"};
    uint64_t number = 0;

    to->visit(to->data, "platform_version", device->identity.platform_version, 0);
    for (size_t i = 0; i < PRT_COUNT(texts); i++) {
        void *text = NULL;
        size_t size = 0;

        if (prt_cl_query_list(device, texts[i].name, &text, &size, NULL) == PRT_OK)
            to->visit(to->data, texts[i].key, text, 0);
        prt_release(&device->options->allocator, text);
    }
    for (size_t i = 0; i < PRT_COUNT(numbers); i++)
        if (read_number(device, numbers[i].name, &number))
            to->visit(to->data, numbers[i].key, NULL, number);
    for (size_t i = 0; i < PRT_COUNT(float_configs); i++)
        if (read_number(device, float_configs[i].name, &number))
            visit_bits(to, float_configs[i].key, number, float_names, PRT_COUNT(float_names));
}

static void visit_choices(const prt_cl_device *device, const visitor *to)
{
    static const char *const variants[] = {[PRT_VARIANT_CPU] = "cpu",
                                           [PRT_VARIANT_DESKTOP] = "desktop",
                                           [PRT_VARIANT_MOBILE] = "mobile",
                                           [PRT_VARIANT_ADRENO] = "adreno"};
    static const char *const features[] = {
        "half", "images", "sub-groups", "dot-product", "arm-dot-product", "command-buffers", "ptx-dot-product"};
    static const char *const side_keys[] = {"max_work_group_x", "max_work_group_y", "max_work_group_z"};
    const prt_cl_limits *limits = &device->limits;

    for (size_t axis = 0; axis < PRT_COUNT(side_keys); axis++)
        to->visit(to->data, side_keys[axis], NULL, limits->group_sides[axis]);
    to->visit(to->data, "int64", NULL, limits->has_int64);
    if (prt_cl_has(device, PRT_CL_COMMAND_BUFFERS)) {
        char version[16];

        snprintf(version, sizeof version, "%u.%u.%u", limits->command_buffer_version >> 22,
                 limits->command_buffer_version >> 12 & 0x3FF, limits->command_buffer_version & 0xFFF);
        to->visit(to->data, "command_buffer_version", version, 0);
    }
    to->visit(to->data, "variant", variants[device->profile.variant], 0);
    visit_bits(to, "features", limits->features, features, PRT_COUNT(features));
}

prt_status prt_cl_visit_properties(const prt_options *options, size_t index, prt_cl_property_visitor *visit, void *data,
                                   prt_error *error)
{
    const visitor to = {visit, data};
    prt_cl_device device = {.options = options};
    prt_error refusal;
    const prt_status status = prt_cl_identify(&device, index, error);

    if (status == PRT_OK) {
        visit_answers(&device, &to);
        if (prt_cl_examine(&device, &refusal) == PRT_OK)
            visit_choices(&device, &to);
        else
            visit(data, "refused", refusal.message, 0);
    }
    prt_cl_unload(&device.api);
    return status;
}

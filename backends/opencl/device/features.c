/* Reads a device's extensions, and the user's list of features to do without. */
#include "backends/opencl/device/features.h"

#include <string.h>

static const struct {
    unsigned features;
    char name[16];
} switches[] = {{PRT_CL_HALF, "half"},
                {PRT_CL_IMAGES, "images"},
                {PRT_CL_SUB_GROUPS, "sub-groups"},
                {PRT_CL_KHR_DOT_PRODUCT | PRT_CL_ARM_DOT_PRODUCT, "dot-product"},
                {PRT_CL_COMMAND_BUFFERS, "command-buffers"},
                {~0U, "all"}};

static const struct {
    prt_cl_feature feature;
    char name[32];
} extensions[] = {{PRT_CL_HALF, "cl_khr_fp16"},
                  {PRT_CL_SUB_GROUPS, "cl_khr_subgroups"},
                  {PRT_CL_SUB_GROUPS, "cl_intel_subgroups"},
                  {PRT_CL_KHR_DOT_PRODUCT, "cl_khr_integer_dot_product"},
                  {PRT_CL_ARM_DOT_PRODUCT, "cl_arm_integer_dot_product_int8"},
                  {PRT_CL_COMMAND_BUFFERS, "cl_khr_command_buffer"}};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static prt_status read_disabled(unsigned *disabled, prt_error *error)
{
    const char *list = prt_os_trusted_variable("PLUMBRT_OPENCL_DISABLE");

    for (size_t length = 0; list != NULL && *list != '\0'; list += length + (list[length] == ',')) {
        size_t i = 0;

        length = strcspn(list, ",");
        while (i < PRT_COUNT(switches) && !is_word(list, length, switches[i].name))
            i++;
        if (i == PRT_COUNT(switches))
            return prt_fail(error, PRT_INVALID_ARGUMENT,
                            "PLUMBRT_OPENCL_DISABLE names \"%.*s\", but takes half, images, sub-groups, dot-product, "
                            "command-buffers or all",
                            (int)length, list);
        *disabled |= switches[i].features;
    }
    return PRT_OK;
}

static void note_extensions(const char *list, prt_cl_limits *limits)
{
    for (size_t length = 0; *list != '\0'; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        for (size_t i = 0; i < PRT_COUNT(extensions); i++)
            if (is_word(list, length, extensions[i].name))
                limits->features |= extensions[i].feature;
    }
}

static prt_status read_extensions(prt_cl_device *device, prt_error *error)
{
    size_t size = 0;

    PRT_TRY(PRT_CL_CALL(&device->api, error, clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size));

    char *list = prt_allocate(&device->options->allocator, size + 1, 1);

    if (list == NULL)
        return prt_out_of_memory(error);

    const prt_status status =
        PRT_CL_CALL(&device->api, error, clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, size, list, NULL);

    note_extensions(list, &device->limits);
    prt_release(&device->options->allocator, list);
    return status;
}

prt_status prt_cl_read_features(prt_cl_device *device, prt_error *error)
{
    unsigned disabled = device->options->disabled_features;
    cl_bool has_images = CL_FALSE;

    PRT_TRY(read_disabled(&disabled, error));
    PRT_TRY(read_extensions(device, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_IMAGE_SUPPORT, has_images, error));
    if (has_images) {
        PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, device->limits.image_pixels, error));
        device->limits.features |= PRT_CL_IMAGES;
    }
    if (!prt_cl_load_recorder(&device->api, device->platform, &device->recorder))
        disabled |= PRT_CL_COMMAND_BUFFERS;
    device->limits.features &= ~disabled;
    return PRT_OK;
}

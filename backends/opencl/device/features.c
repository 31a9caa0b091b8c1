/* Reads a device's extensions, and the user's list of features to do without. */
#include "backends/opencl/device/features.h"

#include <string.h>

#include "backends/opencl/device/query.h"

enum { PACKED_DOT_PRODUCTS = 1 << 0 }; /* among the capabilities */

static const char command_buffer_extension[] = "cl_khr_command_buffer";

static const struct {
    unsigned features;
    char name[16];
} switches[] = {{PRT_CL_HALF, "half"},
                {PRT_CL_IMAGES, "images"},
                {PRT_CL_SUB_GROUPS, "sub-groups"},
                {PRT_CL_KHR_DOT_PRODUCT | PRT_CL_ARM_DOT_PRODUCT | PRT_CL_PTX_DOT_PRODUCT, "dot-product"},
                {PRT_CL_COMMAND_BUFFERS, "command-buffers"},
                {~0U, "all"}};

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

static bool lists(const char *extensions, const char *name)
{
    for (size_t length = 0; *extensions != '\0'; extensions += length + (extensions[length] == ' ')) {
        length = strcspn(extensions, " ");
        if (is_word(extensions, length, name))
            return true;
    }
    return false;
}

static bool has_images(prt_cl_device *device)
{
    cl_bool is_supported = CL_FALSE;

    return PRT_CL_QUERY(device, CL_DEVICE_IMAGE_SUPPORT, is_supported, NULL) == PRT_OK && is_supported &&
           PRT_CL_QUERY(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, device->limits.image_pixels, NULL) == PRT_OK &&
           device->limits.image_pixels > 0;
}

/* Khronos's extension belongs to OpenCL C 2.0 and later. Intel's is in 1.2 too. */
static bool has_sub_groups(const prt_cl_device *device, const char *extensions)
{
    const prt_cl_identity *identity = &device->identity;

    return lists(extensions, "cl_intel_subgroups") ||
           (lists(extensions, "cl_khr_subgroups") && (identity->version >= 30 || identity->language_version >= 20));
}

static bool has_packed_dot_products(const prt_cl_device *device, const char *extensions)
{
    cl_bitfield capabilities = 0;

    return lists(extensions, "cl_khr_integer_dot_product") &&
           PRT_CL_QUERY(device, PRT_CL_DOT_PRODUCT_CAPABILITIES, capabilities, NULL) == PRT_OK &&
           (capabilities & PACKED_DOT_PRODUCTS) != 0;
}

/* NVIDIA's compiler takes inline PTX, which has dp4a from compute capability 6.1 on. */
static bool has_ptx_dot_products(const prt_cl_device *device, const char *extensions)
{
    cl_uint major = 0, minor = 0;

    return lists(extensions, "cl_nv_device_attribute_query") &&
           PRT_CL_QUERY(device, PRT_CL_COMPUTE_CAPABILITY_MAJOR_NV, major, NULL) == PRT_OK &&
           PRT_CL_QUERY(device, PRT_CL_COMPUTE_CAPABILITY_MINOR_NV, minor, NULL) == PRT_OK && 10 * major + minor >= 61;
}

/* 0 if the driver does not say. */
static cl_uint version_of(const prt_cl_device *device, const char *extension)
{
    void *list = NULL;
    size_t size = 0;
    cl_uint version = 0;

    if (prt_cl_query_list(device, PRT_CL_EXTENSIONS_WITH_VERSION, &list, &size, NULL) != PRT_OK)
        return 0;

    const prt_cl_named_version *entries = list;

    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (strncmp(entries[i].name, extension, sizeof entries[i].name) == 0)
            version = entries[i].version;
    prt_release(&device->options->allocator, list);
    return version;
}

/* The extension is provisional, and any revision may change its functions. Those of prt_cl_recorder are the same from
 * 0.9.0 to 0.9.8. Intel's CPU runtime has them too, and calls its revision 1.0.0. */
static bool has_command_buffers(prt_cl_device *device, const char *extensions)
{
    const cl_uint version =
        lists(extensions, command_buffer_extension) ? version_of(device, command_buffer_extension) : 0;
    const bool is_known = (version >= PRT_CL_VERSION(0, 9, 0) && version <= PRT_CL_VERSION(0, 9, 8)) ||
                          version == PRT_CL_VERSION(1, 0, 0);
    cl_command_queue_properties required = 0;

    device->limits.command_buffer_version = version;
    return is_known &&
           PRT_CL_QUERY(device, PRT_CL_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES, required, NULL) == PRT_OK &&
           required == 0 && prt_cl_load_recorder(&device->api, device->platform, &device->recorder);
}

static unsigned find_features(prt_cl_device *device, const char *extensions)
{
    return (lists(extensions, "cl_khr_fp16") ? PRT_CL_HALF : 0) | (has_images(device) ? PRT_CL_IMAGES : 0) |
           (has_sub_groups(device, extensions) ? PRT_CL_SUB_GROUPS : 0) |
           (has_packed_dot_products(device, extensions) ? PRT_CL_KHR_DOT_PRODUCT : 0) |
           (lists(extensions, "cl_arm_integer_dot_product_int8") ? PRT_CL_ARM_DOT_PRODUCT : 0) |
           (has_ptx_dot_products(device, extensions) ? PRT_CL_PTX_DOT_PRODUCT : 0) |
           (has_command_buffers(device, extensions) ? PRT_CL_COMMAND_BUFFERS : 0);
}

prt_status prt_cl_read_features(prt_cl_device *device, prt_error *error)
{
    unsigned disabled = device->options->disabled_features;
    char profile[64] = "";
    void *extensions = NULL;
    size_t size = 0;

    PRT_TRY(read_disabled(&disabled, error));
    PRT_TRY(PRT_CL_QUERY(device, CL_DEVICE_PROFILE, profile, error));
    PRT_TRY(prt_cl_query_list(device, CL_DEVICE_EXTENSIONS, &extensions, &size, error));
    device->limits.has_int64 = strcmp(profile, "EMBEDDED_PROFILE") != 0 || lists(extensions, "cles_khr_int64");
    device->limits.features = find_features(device, extensions) & ~disabled;
    prt_release(&device->options->allocator, extensions);
    return PRT_OK;
}

/* Which variant of the kernels a device gets. */
#include <string.h>

#include "backends/opencl/device/device.h"

enum { GPU_GROUP = 64 };

static prt_device_variant detect_variant(const prt_cl_device *device)
{
    static const char *const mobile_names[] = {"Mali",    "Immortalis", "Adreno", "PowerVR",
                                               "Vivante", "VideoCore",  "V3D"};

    if (device->limits.is_cpu)
        return PRT_VARIANT_CPU;
    for (size_t i = 0; i < PRT_COUNT(mobile_names); i++)
        if (strcasestr(device->info.name, mobile_names[i]) != NULL)
            return PRT_VARIANT_MOBILE;
    return PRT_VARIANT_DESKTOP;
}

prt_cl_style prt_cl_choose_style(const prt_cl_device *device)
{
    const prt_cl_limits *limits = &device->limits;
    const prt_device_variant wanted = device->options->device_variant;
    const bool is_forced = wanted >= PRT_VARIANT_CPU && wanted <= PRT_VARIANT_MOBILE;
    prt_cl_style style = {.variant = is_forced ? wanted : detect_variant(device),
                          .width = 4,
                          .group = GPU_GROUP,
                          .run = 1,
                          .flush_interval = 64,
                          .has_half_arithmetic = device->options->half_arithmetic && limits->has_half_arithmetic};

    while (style.group > limits->group_size && style.group > 1)
        style.group /= 2;

    /* A core gains nothing from a work-group, so each work-item is a group of its own with a long, vectorised task. */
    if (style.variant == PRT_VARIANT_CPU) {
        style.width = limits->vector_width >= 16 ? 16 : limits->vector_width >= 8 ? 8 : 4;
        style.group = 1;
        style.run = 256;
    }
    /* A phone's GPU also draws the screen, and starts no work until it is flushed. */
    if (style.variant == PRT_VARIANT_MOBILE) {
        style.flush_interval = 8;
        style.maps_buffers = limits->has_unified_memory;
    }
    return style;
}

/* Which variant of the kernels a device gets. */
#include <string.h>

#include "backends/opencl/device.h"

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
    const prt_device_variant wanted = device->options->device_variant;
    const prt_device_variant variant = wanted == PRT_VARIANT_AUTOMATIC ? detect_variant(device) : wanted;
    const size_t native = device->limits.vector_width;
    unsigned group = GPU_GROUP;

    /* A core gains nothing from a work-group, so each work-item is a group of its own with a long, vectorised task. */
    if (variant == PRT_VARIANT_CPU)
        return (prt_cl_style){.variant = variant,
                              .width = native >= 16  ? 16
                                       : native >= 8 ? 8
                                                     : 4,
                              .group = 1,
                              .run = 256,
                              .flush_interval = 64};
    while (group > device->limits.group_size && group > 1)
        group /= 2;
    /* A phone's GPU also draws the screen, and starts no work until it is flushed. */
    return (prt_cl_style){.variant = variant,
                          .width = 4,
                          .group = group,
                          .run = 1,
                          .flush_interval = variant == PRT_VARIANT_MOBILE ? 8 : 64};
}

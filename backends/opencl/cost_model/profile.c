/* Chooses the variant for a device, and the sizes that all of its kernels share. */
#include "backends/opencl/cost_model.h"

#include <string.h>

enum {
    GPU_GROUP_SIZE = 64,      /* work-items: a whole number of warps or wavefronts on every vendor's GPU */
    CPU_CHUNK_ITEMS = 256,    /* scalar items: enough to outweigh starting a work-item */
    FLUSH_INTERVAL = 64,      /* launches: the device starts on a long model while the rest is enqueued */
    MOBILE_FLUSH_INTERVAL = 8 /* launches: a phone's GPU starts nothing until a flush, and also draws the screen */
};

/* Operations in a slice, for each compute unit. Panfrost ends a job after 500 ms, and the smallest Mali's core does one
 * or two thousand million operations a second. Other GPUs' units are faster, and their drivers no less patient. */
enum { MOBILE_SLICE_COST = 1 << 27, GPU_SLICE_COST = 1 << 28 };

/* Operations of one work-item in a launch. On a small Mali it may do only some tens of millions a second, and several
 * launches go between two flushes. A desktop's is faster, and Windows waits 2 s. */
enum { MOBILE_SERIAL_BUDGET = 1 << 19, SERIAL_BUDGET = 1 << 22 };

static bool mentions_any(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(text, words[i]) != NULL)
            return true;
    return false;
}

static prt_device_variant detect_variant(const prt_cl_device *device)
{
    static const char *const adreno_words[] = {"Adreno", "Qualcomm", "freedreno"};
    static const char *const mobile_words[] = {"Mali",        "Immortalis", "Panfrost",    "PowerVR",
                                               "Imagination", "Vivante",    "VeriSilicon", "VideoCore",
                                               "V3D",         "Broadcom",   "Maleoon"};
    const char *name = device->info.name, *vendor = device->identity.vendor;
    const bool is_mesa_adreno = strncmp(name, "FD", 2) == 0 && name[2] >= '0' && name[2] <= '9'; /* such as FD660 */

    if (device->limits.is_cpu)
        return PRT_VARIANT_CPU;
    if (is_mesa_adreno || mentions_any(name, adreno_words, PRT_COUNT(adreno_words)) ||
        mentions_any(vendor, adreno_words, PRT_COUNT(adreno_words)))
        return PRT_VARIANT_ADRENO;
    if (strcasecmp(vendor, "ARM") == 0 || mentions_any(name, mobile_words, PRT_COUNT(mobile_words)) ||
        mentions_any(vendor, mobile_words, PRT_COUNT(mobile_words)))
        return PRT_VARIANT_MOBILE;
    return PRT_VARIANT_DESKTOP;
}

/* The widest of the kernels' vectors that fits a register. */
static unsigned cpu_width(const prt_cl_limits *limits)
{
    if (limits->vector_width >= 16)
        return 16;
    return limits->vector_width >= 8 ? 8 : 4;
}

prt_cl_profile prt_cl_choose_profile(const prt_cl_device *device)
{
    const prt_cl_limits *limits = &device->limits;
    const prt_device_variant wanted = device->options->device_variant;
    const bool is_forced = wanted >= PRT_VARIANT_CPU && wanted <= PRT_VARIANT_ADRENO;
    prt_cl_profile profile = {.variant = is_forced ? wanted : detect_variant(device),
                              .width = PRT_CL_GPU_WIDTH,
                              .group_size = GPU_GROUP_SIZE,
                              .chunk_items = 1,
                              .flush_interval = FLUSH_INTERVAL,
                              .slice_cost = (uint64_t)GPU_SLICE_COST * device->info.compute_units,
                              .serial_budget = SERIAL_BUDGET,
                              .records = prt_cl_has(device, PRT_CL_COMMAND_BUFFERS),
                              .has_half_arithmetic =
                                  device->options->half_arithmetic && prt_cl_has(device, PRT_CL_HALF)};

    while (profile.group_size > limits->group_size && profile.group_size > 1)
        profile.group_size /= 2;

    /* A core gains nothing from a work-group, so each work-item is a group of its own with a long, vectorised task. */
    if (profile.variant == PRT_VARIANT_CPU) {
        profile.width = cpu_width(limits);
        profile.group_size = 1;
        profile.chunk_items = CPU_CHUNK_ITEMS;
        profile.slice_cost = UINT64_MAX;

        /* PoCL and Intel's CPU runtime replay a command buffer more slowly than they take its launches one by one. */
        profile.records = false;
    }
    if (profile.variant == PRT_VARIANT_MOBILE)
        profile.slice_cost = (uint64_t)MOBILE_SLICE_COST * device->info.compute_units;
    if (prt_cl_is_mobile(&profile)) {
        profile.flush_interval = MOBILE_FLUSH_INTERVAL;
        profile.serial_budget = MOBILE_SERIAL_BUDGET;
        profile.maps_buffers = limits->has_unified_memory;
    }
    profile.has_few_registers = !limits->is_cpu && strcasestr(device->identity.vendor, "Intel") != NULL;
    profile.pace_cost = profile.variant == PRT_VARIANT_CPU ? 0 : profile.slice_cost;
    profile.reads_images = profile.variant == PRT_VARIANT_ADRENO && prt_cl_has(device, PRT_CL_IMAGES);
    return profile;
}

/* Chooses between half and float, and between images and buffers. */
#include "backends/opencl/launch/factors.h"

/* A core converts halves to floats in any case. */
bool prt_cl_multiplies_in_half(const prt_step *step, prt_type weights)
{
    return prt_cl_profile_of(step)->has_half_arithmetic && !prt_cl_is_on_cpu(step) && weights == PRT_FLOAT16;
}

/* The output is the kernel's first tensor. Unless its vectors are whole, the kernel may read past the end of the
 * others, which a sub-buffer does not allow. A buffer of the step's own makes no sub-buffers of them. */
static bool suits_image(const prt_cl_builder *builder, const prt_cl_slot *slot, int64_t steps)
{
    const prt_cl_device *device = prt_cl_device_of(builder->step);
    const bool is_empty_input =
        slot->place == PRT_CL_INPUT && prt_tensor_count(builder->step->call.inputs[slot->index]) == 0;

    if (!device->profile.reads_images || slot->place == PRT_CL_NOWHERE || is_empty_input ||
        !prt_cl_is_aligned(builder, *slot, steps))
        return false;
    if (slot->place != PRT_CL_BUFFER && builder->launch.slots[0].alignment == 0)
        return false;

    const size_t pixels = prt_cl_extent_of(builder->step, slot).count / PRT_CL_PIXEL_ELEMENTS;

    return pixels > 0 && pixels <= device->limits.image_pixels;
}

void prt_cl_factor_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, int64_t steps, bool may_be_image)
{
    slot.is_image = may_be_image && suits_image(builder, &slot, steps);
    builder->launch.has_sub_buffers |= slot.is_image && slot.place != PRT_CL_BUFFER;
    prt_cl_write(builder, "#define %s_IMAGE %d\n", name, slot.is_image);
    prt_cl_vector_tensor(builder, name, slot, steps);
}

/* Chooses between half and float, and between images and buffers. */
#include "backends/opencl/launch/factors.h"

/* A core converts halves to floats in any case. */
bool prt_cl_multiplies_in_half(const prt_step *step, prt_type weights)
{
    return prt_cl_profile_of(step)->has_half_arithmetic && !prt_cl_is_on_cpu(step) && weights == PRT_FLOAT16;
}

void prt_cl_factor_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, int64_t steps, bool may_be_image)
{
    prt_cl_write(builder, "#define %s_IMAGE %d\n", name, 0 && may_be_image);
    prt_cl_vector_tensor(builder, name, slot, steps);
}

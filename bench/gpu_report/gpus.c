/* What some GPUs say of themselves. Only the extensions that the backend looks for are listed. */
#include "bench/gpu_report/gpus.h"

#include <stdlib.h>
#include <string.h>

#define MALI                                                                                                       \
    .platform = "ARM Platform", .vendor = "ARM", .vector_width = 4, .parameter_bytes = 1024, .local_bytes = 32768, \
    .image_pixels = 65536, .has_unified_memory = true, .has_fma = true,                                            \
    .extensions = "cl_khr_fp16 cl_khr_subgroups cl_arm_integer_dot_product_int8 cl_khr_command_buffer"

static const posed_gpu gpus[] = {
    {.key = "mali-g57",
     .name = "Mali-G57 r0p1",
     MALI,
     .compute_units = 2,
     .group_size = 512,
     .group_depth = 512,
     .sub_group_size = 16},
    {.key = "mali-g52",
     .name = "Mali-G52 r1p0",
     MALI,
     .compute_units = 2,
     .group_size = 384,
     .group_depth = 384,
     .sub_group_size = 8},
    {.key = "adreno",
     .platform = "QUALCOMM Snapdragon(TM)",
     .vendor = "QUALCOMM",
     .name = "QUALCOMM Adreno(TM) 660",
     .extensions = "cl_khr_fp16 cl_khr_subgroups",
     .compute_units = 3,
     .vector_width = 1,
     .group_size = 1024,
     .group_depth = 1024,
     .sub_group_size = 64,
     .parameter_bytes = 1024,
     .local_bytes = 32768,
     .image_pixels = 1 << 27,
     .has_unified_memory = true},
    {.key = "intel",
     .platform = "Intel(R) OpenCL HD Graphics",
     .vendor = "Intel(R) Corporation",
     .name = "Intel(R) Iris(R) Xe Graphics",
     .extensions = "cl_khr_fp16 cl_intel_subgroups cl_khr_integer_dot_product",
     .compute_units = 96,
     .vector_width = 1,
     .group_size = 512,
     .group_depth = 512,
     .sub_group_size = 32,
     .parameter_bytes = 2048,
     .local_bytes = 65536,
     .image_pixels = 1 << 27,
     .has_unified_memory = true,
     .has_fma = true},
    {.key = "nvidia",
     .platform = "NVIDIA CUDA",
     .vendor = "NVIDIA Corporation",
     .name = "NVIDIA GeForce RTX 3060",
     .extensions = "",
     .compute_units = 28,
     .vector_width = 1,
     .group_size = 1024,
     .group_depth = 64,
     .sub_group_size = 32,
     .parameter_bytes = 4352,
     .local_bytes = 49152,
     .image_pixels = 1 << 28,
     .has_fma = true,
     .divides_exactly = true},
    {.key = "amd",
     .platform = "AMD Accelerated Parallel Processing",
     .vendor = "Advanced Micro Devices, Inc.",
     .name = "gfx1030",
     .extensions = "cl_khr_fp16 cl_khr_subgroups",
     .compute_units = 36,
     .vector_width = 1,
     .group_size = 256,
     .group_depth = 1024,
     .sub_group_size = 32,
     .parameter_bytes = 1024,
     .local_bytes = 65536,
     .image_pixels = 1 << 27,
     .has_fma = true,
     .divides_exactly = true},
};

const posed_gpu *chosen_gpu(void)
{
    const char *key = getenv("PLUMBRT_POSE");

    for (size_t i = 0; key != NULL && i < sizeof gpus / sizeof *gpus; i++)
        if (strcmp(gpus[i].key, key) == 0)
            return &gpus[i];
    return NULL;
}

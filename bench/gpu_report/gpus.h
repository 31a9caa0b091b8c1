/* The GPUs that the posing driver can claim to be. */
#ifndef BENCH_GPU_REPORT_GPUS_H
#define BENCH_GPU_REPORT_GPUS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct posed_gpu {
    const char *key; /* in PLUMBRT_POSE */
    const char *platform, *vendor, *name, *extensions;
    unsigned compute_units, vector_width;
    size_t group_size, group_depth, sub_group_size, parameter_bytes, local_bytes, image_pixels;
    bool has_unified_memory, has_fma, divides_exactly;
} posed_gpu;

/* The one that PLUMBRT_POSE names, or NULL. */
const posed_gpu *chosen_gpu(void);

#endif

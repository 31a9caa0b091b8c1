/* Launches that fill a dense tensor from another, through a table of positions for each axis. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_REMAP_H
#define PRT_BACKENDS_OPENCL_LAUNCH_REMAP_H

#include "backends/opencl/cost_model.h"
#include "backends/opencl/launch/launch.h"

typedef struct prt_cl_source_axis {
    int64_t length, stride;   /* the output's length, and the input's stride */
    const int32_t *positions; /* the input position for each output one, negative for the fill; NULL: the same */
    const uint8_t *outside;   /* optional: 1 for the fill, whatever the position */
} prt_cl_source_axis;

typedef struct prt_cl_remap {
    prt_cl_slot output, input; /* stored alike */
    size_t rank;
    prt_cl_source_axis axes[PRT_MAX_RANK]; /* in the output's order in memory, outermost first */
    const void *fill;                      /* one element of `fill_type`; NULL for zero */
    prt_type fill_type;
} prt_cl_remap;

PRT_MUST_USE prt_status prt_cl_add_remap(prt_step *step, const prt_cl_remap *remap);

#endif

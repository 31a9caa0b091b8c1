/* Launches of map.cl, which is an epilogue with no other work before it: elementwise functions, casts and copies. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_MAP_H
#define PRT_BACKENDS_OPENCL_LAUNCH_MAP_H

#include "backends/opencl/launch/epilogue.h"

typedef struct prt_cl_map {
    prt_cl_slot output;
    prt_shape shape;
    const int64_t *strides; /* the output's, which is dense */
    prt_type number;        /* what the epilogue computes in, as prt_cl_compute_in takes it */
    bool is_scalar;         /* the expressions do not work on vectors */
    const char *first;      /* the expression that the epilogue begins with; NULL for operand 0 */
    prt_cl_epilogue epilogue;
} prt_cl_map;

/* Begins a map in floats onto the step's output 0. */
void prt_cl_begin_map(prt_cl_map *map, const prt_step *step);
PRT_MUST_USE prt_status prt_cl_add_map(prt_step *step, const prt_cl_map *map);

/* A strided copy, which converts between float and half where the two are stored differently. */
PRT_MUST_USE prt_status prt_cl_add_copy(prt_step *step, prt_cl_slot target, prt_cl_slot source, const prt_copy *copy);

#endif

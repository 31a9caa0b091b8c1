/* Chooses a GEMM's tile by timing, and remembers the choices in the cache directory. */
#ifndef PRT_BACKENDS_OPENCL_GEMM_TUNING_H
#define PRT_BACKENDS_OPENCL_GEMM_TUNING_H

#include "backends/opencl/gemm/gemm.h"

/* The tile that was found best for the problem, now or before; failing that, the likely best. Thread-safe. */
PRT_MUST_USE prt_status prt_cl_choose_tile(prt_step *step, const prt_cl_gemm *gemm, const prt_cl_problem *problem,
                                           prt_cl_tile *tile);

#endif

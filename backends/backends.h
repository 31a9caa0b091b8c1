/* The backends that backends/routing.c chooses from. */
#ifndef PRT_BACKENDS_BACKENDS_H
#define PRT_BACKENDS_BACKENDS_H

#include "kernels/ops/registry.h"
#include "runtime/interface/backend.h"

extern const prt_backend prt_backend_ref;
extern const prt_backend prt_backend_xnnpack;
extern const prt_backend prt_backend_simd;
extern const prt_backend prt_backend_opencl;

#endif

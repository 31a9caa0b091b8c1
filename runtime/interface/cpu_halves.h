/* Whether this build can run PRT_PRECISION_FP16 on the CPU. That takes XNNPACK's half operators for 64-bit Arm, so
 * other builds leave out all the code that serves them. */
#ifndef PRT_RUNTIME_INTERFACE_CPU_HALVES_H
#define PRT_RUNTIME_INTERFACE_CPU_HALVES_H

#include "xnnpack_generation.h"

#if defined(__aarch64__) && PRT_XNNPACK_GENERATION > 0
#define PRT_BUILDS_CPU_HALVES 1
#else
#define PRT_BUILDS_CPU_HALVES 0
#endif

#endif

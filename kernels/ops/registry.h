/* Every operator in this build. The table is generated from the PRT_OPERATOR lines under kernels/ops. */
#ifndef PRT_KERNELS_OPS_REGISTRY_H
#define PRT_KERNELS_OPS_REGISTRY_H

#include "runtime/operator.h"

/* Sorted by name. */
extern const prt_operator *const prt_operators[];
extern const size_t prt_operator_count;

/* NULL if this build has none. */
const prt_operator *prt_find_operator(prt_domain domain, const char *name);

#endif

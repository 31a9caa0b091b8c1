/* Operators that the application defines. */
#ifndef PRT_KERNELS_OPS_COMMON_CUSTOM_H
#define PRT_KERNELS_OPS_COMMON_CUSTOM_H

#include "runtime/base/options.h"
#include "runtime/interface/operator.h"

/* A descriptor that lives in `region` and no longer needs `definition`. NULL when memory is exhausted. */
const prt_operator *prt_describe_custom(const prt_custom_definition *definition, prt_region *region);

/* The names that such an operator's definition has, which end with NULL. */
const char *const *prt_custom_attributes(const prt_operator *op);

#endif

/* Every operator in this build. The table is generated from the PRT_OPERATOR lines under kernels/ops. */
#ifndef PRT_KERNELS_OPS_REGISTRY_H
#define PRT_KERNELS_OPS_REGISTRY_H

#include "built_families.h"
#include "runtime/interface/operator.h"

/* `function`, or NULL where OPS_FROM has left the family out, so that the linker drops what only that family uses. */
#define PRT_IF_BUILT(family, function) ((PRT_BUILT_FAMILIES >> PRT_FAMILY_##family & 1) ? (function) : NULL)
_Static_assert(PRT_FAMILY_COUNT <= 64, "each family has a bit in PRT_BUILT_FAMILIES");

/* Sorted by name. */
extern const prt_operator *const prt_operators[];
extern const size_t prt_operator_count;

/* NULL if this build has none. */
const prt_operator *prt_find_operator(prt_domain domain, const char *name);

#endif

/* For operators whose outputs only their run can describe. */
#ifndef PRT_KERNELS_OPS_COMMON_DEFERRED_H
#define PRT_KERNELS_OPS_COMMON_DEFERRED_H

#include "runtime/interface/operator.h"

/* A shape rule that defers the outputs and checks nothing. */
prt_status prt_infer_deferred(prt_call *call);

/* A deep, contiguous copy of a host value, in run memory. */
PRT_MUST_USE prt_status prt_keep_copy(prt_call *call, const prt_tensor *value, prt_tensor *copy);

/* Moves the text of a contiguous string tensor into run memory. Does nothing for other types. */
PRT_MUST_USE prt_status prt_keep_text(prt_call *call, prt_tensor *tensor);

#endif

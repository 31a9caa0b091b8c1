/* Defers an operator's outputs, and keeps their values in run memory. */
#include "kernels/ops/common/deferred.h"

#include "runtime/interface/environment.h"

prt_status prt_infer_deferred(prt_call *call)
{
    prt_defer_outputs(call);
    return PRT_OK;
}

prt_status prt_keep_copy(prt_call *call, const prt_tensor *value, prt_tensor *copy)
{
    return prt_tensor_clone(value, call->environment->run_memory, copy, call->error);
}

prt_status prt_keep_text(prt_call *call, prt_tensor *tensor)
{
    return tensor->type == PRT_STRING ? prt_tensor_own_text(tensor, call->environment->run_memory, call->error)
                                      : PRT_OK;
}

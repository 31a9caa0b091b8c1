/* The checks that stop a run early. The clock is read only where there is a deadline. */
#include "runtime/base/cancellation.h"

#include "runtime/base/os.h"

void prt_cancellation_begin(prt_cancellation *cancellation)
{
    cancellation->is_requested = false;
    if (cancellation->allowed_seconds > 0)
        cancellation->deadline = prt_os_seconds() + cancellation->allowed_seconds;
}

prt_status prt_cancellation_check(const prt_cancellation *cancellation, prt_error *error)
{
    if (atomic_load_explicit(&cancellation->is_requested, memory_order_relaxed))
        return prt_fail(error, PRT_CANCELLED, "the run was cancelled");
    if (cancellation->allowed_seconds > 0 && prt_os_seconds() > cancellation->deadline)
        return prt_fail(error, PRT_CANCELLED, "the run passed its deadline of %g s", cancellation->allowed_seconds);
    return cancellation->outer ? prt_cancellation_check(cancellation->outer, error) : PRT_OK;
}

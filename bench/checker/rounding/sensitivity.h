/* How sensitive one step is to rounding on the inputs that it got. Cancellation or a steep function can turn the
 * rounding of an input into a far larger error in the output, which is no fault of the kernel. */
#ifndef BENCH_CHECKER_ROUNDING_SENSITIVITY_H
#define BENCH_CHECKER_ROUNDING_SENSITIVITY_H

#include "bench/checker/tolerance.h"

/* Returns a further tolerance for each element of the step's output `value`: twice the furthest that it moves when the
 * step is replayed with every input and inner value perturbed by its own rounding. `actual` is the backend's result. */
const float *measure_sensitivity(const replayed_step *step, prt_value_id value, const prt_tensor *actual,
                                 prt_region *region);

#endif

/* Telling when a set of inputs cannot distinguish a sound conversion from a wrong one.
 *
 * Two values match if they are within a step of each other after clamping. So where the inputs do not suit a quantized
 * model's ranges, a wrong operator matches too. Each function gives the sign that it sees as a clause, or NULL. */
#ifndef BENCH_CHECKER_CONVERSION_CALIBRATION_DOUBTS_H
#define BENCH_CHECKER_CONVERSION_CALIBRATION_DOUBTS_H

#include "bench/checker/conversion/attempt.h"
#include "bench/checker/rounding/explanation.h"

/* For output `index`, which passes as noise. `verdict` compares it with the source's own output. */
const char *doubt_output(const contents *converted, const contents *source, const checked_output *verdict,
                         const attempt *tried, size_t index, prt_region *region);

const char *doubt_activations(const trace *converted, prt_region *region);

#endif

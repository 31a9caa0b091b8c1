/* Ranking the layers of a converted model by their noise, whether or not its values kept their names. */
#ifndef BENCH_CHECKER_CONVERSION_RANKING_H
#define BENCH_CHECKER_CONVERSION_RANKING_H

#include "bench/checker/conversion/conversion.h"
#include "bench/checker/conversion/matching.h"

/* Fills in the conversion's ranking, once its outputs are compared. `errors` are those of run_source_alone. */
PRT_MUST_USE prt_status rank_noise(const matching *values, const double *errors, conversion *found, prt_region *region,
                                   prt_error *error);

#endif

/* The pictures of the web page, as inline SVG. Their classes are styled there. */
#ifndef BENCH_RTCHECK_PLOTS_H
#define BENCH_RTCHECK_PLOTS_H

#include "bench/checker/check.h"

#include <stdio.h>

/* The isolated and the cumulative error of each step, against its place in the run. */
void put_error_plot(FILE *page, const check *result, prt_region *region);

/* Where two tensors of numbers and of one shape differ. */
void put_heat_map(FILE *page, const prt_tensor *actual, const prt_tensor *expected, prt_region *region);

#endif

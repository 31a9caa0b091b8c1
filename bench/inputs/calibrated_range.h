/* The range that a quantized model was calibrated for, as the quantizer of one of its float inputs tells it. */
#ifndef BENCH_INPUTS_CALIBRATED_RANGE_H
#define BENCH_INPUTS_CALIBRATED_RANGE_H

#include "bench/common/graphs.h"

typedef struct interval {
    double low, high;
} interval;

/* Finds the first QuantizeLinear with one constant scale that reads the value. On the way there, the value may be
 * moved, and scaled or shifted by constants. False if there is none. */
bool find_calibrated_range(const prt_graph *graph, prt_value_id value, interval *range);

#endif

/* What rtbench reports about the machine rather than a model. */
#ifndef BENCH_RTBENCH_MACHINE_H
#define BENCH_RTBENCH_MACHINE_H

#include "bench/common/heap.h"

void print_devices(bool as_json, prt_region *region);

/* One core's rate of fused multiply-adds. */
void print_peak(bool as_json);

#endif

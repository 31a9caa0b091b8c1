/* What rtbench reports about the machine rather than a model. */
#ifndef BENCH_RTBENCH_MACHINE_H
#define BENCH_RTBENCH_MACHINE_H

#include "bench/common/json.h"
#include "bench/common/shared_flags.h"

/* What the CPU's kernels are chosen by: as text such as "neon, dot product, in-order", and as a JSON object. */
const char *describe_processor(prt_region *region);
void put_processor(json_writer *json);

/* JSON always has each device's properties, and text has them if `is_verbose`. */
void print_devices(const shared_flags *flags, bool is_verbose, prt_region *region);

/* One core's rate of fused multiply-adds. */
void print_peak(bool as_json);

#endif

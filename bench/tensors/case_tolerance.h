/* The tolerance that a golden case sets for itself. */
#ifndef BENCH_TENSORS_CASE_TOLERANCE_H
#define BENCH_TENSORS_CASE_TOLERANCE_H

#include "bench/tensors/compare.h"

/* Replaces those parts of `allowed` that the folder's data.json sets, if it has one. */
PRT_MUST_USE prt_status read_case_tolerance(const char *folder, prt_region *region, tolerance *allowed,
                                            prt_error *error);

/* Whether the case's data sets are one series, over which a .tflite file's variables keep their values. */
PRT_MUST_USE prt_status read_case_carries_variables(const char *folder, prt_region *region, bool *carries,
                                                    prt_error *error);

#endif

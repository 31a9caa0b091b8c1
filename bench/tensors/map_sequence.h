/* Test data for a ZipMap. Other runtimes give a sequence of maps, where this one gives a tensor [samples, classes]. */
#ifndef BENCH_TENSORS_MAP_SEQUENCE_H
#define BENCH_TENSORS_MAP_SEQUENCE_H

#include "bench/common/files.h"

bool is_zip_map_output(const prt_model *model, size_t output);

/* read_onnx_value for one of the model's outputs. If a ZipMap makes that output, the file may also be a sequence of
 * maps, whose keys may be in any order. */
PRT_MUST_USE prt_status read_expected_output(const char *path, const prt_model *model, size_t output,
                                             prt_region *region, prt_tensor *value, prt_error *error);

#endif

/* NumPy's .npy files, in every version, byte order and memory order. */
#ifndef BENCH_TENSORS_NPY_H
#define BENCH_TENSORS_NPY_H

#include "bench/common/files.h"

bool is_npy(file_contents file);

/* Makes a contiguous tensor in `region`. The message lacks the path. */
PRT_MUST_USE prt_status decode_npy(file_contents file, prt_region *region, prt_tensor *tensor, prt_error *error);

#endif

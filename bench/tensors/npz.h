/* NumPy's .npz archives, compressed or not. These functions stop on a fault, with a message that names the file. */
#ifndef BENCH_TENSORS_NPZ_H
#define BENCH_TENSORS_NPZ_H

#include "bench/common/files.h"

static inline bool is_npz(const char *path)
{
    return has_extension(path, ".npz");
}

/* The arrays' names, as numpy.load gives them. There is at least one. */
text_list list_npz(const char *path, prt_region *region);

/* One of those arrays, as the bytes of a .npy file. */
file_contents extract_npz(const char *path, const char *array, prt_region *region);

#endif

/* Stands in for npz.c in a build with MINIZIP=0. */
#include "bench/tensors/npz.h"

#include "bench/common/console.h"

static _Noreturn void refuse(const char *path)
{
    stop("%s: this build has MINIZIP=0, and reads no .npz file; save each array as a .npy file", path);
}

text_list list_npz(const char *path, prt_region *region)
{
    (void)region;
    refuse(path);
}

file_contents extract_npz(const char *path, const char *array, prt_region *region)
{
    (void)array;
    (void)region;
    refuse(path);
}

/* libFuzzer target: the readers of .npy, .pb, placement and cache files. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_reader(bytes, size);
    return 0;
}

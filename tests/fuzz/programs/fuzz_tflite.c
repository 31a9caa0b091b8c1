/* libFuzzer target: .tflite files, mutated blindly or a word at a time, through to a run. */
#include <string.h>

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_model(bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    if (seed % 2 == 0)
        return LLVMFuzzerMutate(bytes, size, capacity);

    prt_region region = new_region();

    memcpy(bytes, change_words((file_contents){(char *)bytes, size}, seed, &region).bytes, size);
    prt_region_release(&region);
    return size;
}

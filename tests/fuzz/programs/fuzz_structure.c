/* libFuzzer target: models with mutated attributes, shapes and wiring, through to a run. */
#include <string.h>

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_model(bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    prt_region region = new_region();
    const file_contents mutant = mutate_structure((file_contents){(char *)bytes, size}, seed, &region);

    if (mutant.size > 0 && mutant.size <= capacity) {
        memcpy(bytes, mutant.bytes, mutant.size);
        size = mutant.size;
    }
    prt_region_release(&region);
    return size;
}

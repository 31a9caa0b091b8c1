/* libFuzzer target: models with mutated attributes, shapes and wiring, through to a run. */
#include <string.h>

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t size, const uint8_t *donor, size_t donor_size,
                                 uint8_t *result, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_model(bytes, size);
    return 0;
}

/* Releases the region. A size of 0 makes libFuzzer try again. */
static size_t return_mutant(file_contents mutant, uint8_t *result, size_t capacity, prt_region *region)
{
    const size_t size = mutant.size <= capacity ? mutant.size : 0;

    if (size > 0)
        memcpy(result, mutant.bytes, size);
    prt_region_release(region);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    prt_region region = new_region();

    return return_mutant(mutate_structure((file_contents){(char *)bytes, size}, seed, &region), bytes, capacity,
                         &region);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t size, const uint8_t *donor, size_t donor_size,
                                 uint8_t *result, size_t capacity, unsigned seed)
{
    const file_contents first = {(char *)bytes, size}, second = {(char *)donor, donor_size};
    prt_region region = new_region();

    /* libFuzzer asks for as many of these as mutations, but few pairs of models fit together. */
    if (seed % 4 != 0)
        return 0;
    return return_mutant(cross_models(first, second, seed, &region), result, capacity, &region);
}

/* libFuzzer target: a model's bytes, mutated blindly, through to a run. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_model(bytes, size);
    return 0;
}

/* Taking arbitrary bytes as far as they go. A broken promise aborts: a failure without a message, or a leak. */
#ifndef TESTS_FUZZ_EXERCISE_H
#define TESTS_FUZZ_EXERCISE_H

#include "runtime/include/plumbrt.h"

/* Loads a model under tight limits, and runs it with made-up inputs on ref and on the CPU backends. Returns how the run
 * on ref ended. */
prt_status exercise_model(const void *bytes, size_t size);

/* The first byte chooses the reader of the rest. */
typedef enum file_reader { READER_NPY, READER_PB, READER_PLACEMENT, READER_CACHE, READER_COUNT } file_reader;
prt_status exercise_reader(const void *bytes, size_t size);

/* Aborts unless `status` is success, or the error agrees with it and says something. */
prt_status require_explanation(prt_status status, const prt_error *error);

#endif

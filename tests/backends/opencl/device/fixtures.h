/* What the tests of the device layer share. They keep to a few models, since each new program costs a build. */
#ifndef TESTS_BACKENDS_OPENCL_DEVICE_FIXTURES_H
#define TESTS_BACKENDS_OPENCL_DEVICE_FIXTURES_H

#include "backends/opencl/device/device.h"
#include "tests/backends/opencl/variants.h"

/* Packed weights, a table, a workspace and a fault record, in few programs. */
test_model *small_model(void);

/* Three launches of one program. */
test_model *chain_model(void);

/* A GEMM, and a softmax named "rows" in which a work-group shares each row. */
test_model *shared_rows_model(void);

typedef struct folder {
    char path[64];
} folder;

folder make_cache(void);
void remove_cache(const folder *cache);

/* Returns the number of files. */
size_t for_each_record(const folder *cache, void (*visit)(const char *path));

/* What the backend makes of the first device, as it poses now. It is not open, and lasts until the next call. */
const prt_cl_device *examined_device(void);

prt_cl_device *device_of(const test_run *run);

/* Runs so many times with the model's inputs, and compares each run's outputs with the reference's. */
void expect_right_runs(test_run *run, const test_model *model, size_t count);

/* Frees both, and expects no OpenCL object to be left. */
void end_run(test_run *run, test_model *model);

#endif

/* Running the tools as a user would, in a folder of the test's own. */
#ifndef TESTS_BENCH_SHELL_H
#define TESTS_BENCH_SHELL_H

#include <string.h>

#include "tests/support/run.h"

/* A suite's .init and .fini. In between, the folder is the current one, the tools are on the PATH, and $ROOT is the
 * repository. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);

typedef struct outcome {
    const char *command;
    int status;
    const char *out, *errors;
} outcome;

/* The texts last until the folder is left. */
outcome shell(const char *format, ...) PRT_PRINTF(1);

/* The command exits with `status`, and has every fragment in its output or errors. */
#define expect_says(result, status, ...) expect_fragments(result, status, (const char *[]){__VA_ARGS__, NULL})
void expect_fragments(outcome result, int status, const char *const *fragments);

/* The command exits with 2, prints no result, and gives one line that has every fragment. */
#define expect_stops(result, ...) expect_one_error(result, (const char *[]){__VA_ARGS__, NULL})
void expect_one_error(outcome result, const char *const *fragments);

/* A number in the outermost object of the command's JSON. */
double json_value(outcome result, const char *key);

/* Writes the model's inputs, and the outputs of its `expect` lines, into a case's folder. */
void save_data_set(const char *folder, size_t index, const test_model *model);

/* Each frees its model. A case is the model with its data set. */
void save_onnx(const char *path, test_model *model);
void save_case(const char *folder, test_model *model);

/* `dictionary` is the header's, such as "'descr': '<f4', 'fortran_order': False, 'shape': (2,)". */
void save_npy(const char *path, int version, const char *dictionary, const void *data, size_t size);

/* `shape` is such as "2, 3". */
#define save_floats(path, shape, ...)                                                                         \
    save_npy(path, 1, "'descr': '<f4', 'fortran_order': False, 'shape': (" shape ")", (float[]){__VA_ARGS__}, \
             sizeof((float[]){__VA_ARGS__}))

#endif

/* Finding and reading the files that --input and --inputs name. These functions stop on a fault. */
#ifndef BENCH_INPUTS_INPUT_FILES_H
#define BENCH_INPUTS_INPUT_FILES_H

#include "bench/inputs/input_specs.h"

/* Sets the path of each input that a file gives. `folder` may be NULL, and --input overrides it. */
void find_input_files(input_specs *specs, const input_flags *flags, const char *folder);

/* Reads the input's file, in the input's type, and fixes its shape. */
prt_tensor read_input_file(input_specs *specs, input_spec *input);

#endif

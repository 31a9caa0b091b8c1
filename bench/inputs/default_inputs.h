/* Inputs that have a default, and that a flag or a file feeds all the same. */
#ifndef BENCH_INPUTS_DEFAULT_INPUTS_H
#define BENCH_INPUTS_DEFAULT_INPUTS_H

#include "bench/inputs/inputs.h"

/* Loads a model, or stops. "-" is standard input. Each default that the flags feed becomes a further ordinary input, so
 * that nothing else in a tool need tell them apart. */
prt_model *load_model(const char *path, const prt_options *options, const input_flags *flags, prt_region *region);

/* Turns an input with a default into an ordinary one, and ignores any other name. The model must have no plan yet. */
void make_ordinary_input(prt_model *model, const char *name);

/* The inputs that the file gives no default. They come first, and input_N.pb files are numbered over them. */
size_t count_required_inputs(const prt_model *model);

/* Reads an input_N.pb past those, which carries the name of an input that has a default. */
PRT_MUST_USE prt_status read_default_override(const prt_model *model, const char *folder, size_t number,
                                              prt_region *region, const char **name, prt_tensor *value,
                                              prt_error *error);

#endif

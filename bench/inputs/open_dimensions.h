/* Lengths for the dimensions that neither a file nor a flag has fixed, such that a real model runs. */
#ifndef BENCH_INPUTS_OPEN_DIMENSIONS_H
#define BENCH_INPUTS_OPEN_DIMENSIONS_H

#include "bench/inputs/dimension_formula.h"

/* An open axis has a negative length. */
typedef struct open_input {
    size_t index; /* among the model's inputs */
    prt_shape *shape;
} open_input;

/* A model that refuses the first sizes of an image or a signal may take one of the later guesses. */
enum { SIZE_GUESSES = 4 };

/* Closes every open axis, and warns of each length that is a guess. Returns whether another `guess` would choose
 * otherwise. */
bool close_dimensions(const prt_model *model, const open_input *inputs, size_t count, length_list known, size_t guess,
                      prt_region *region);

#endif

/* Random values that suit a model.
 *
 * What an input feeds tells what it may hold: indices into a known table stay inside it, a mask is all ones, a float
 * that is quantized fills the range of its quantizer, and so on.
 * Where the graph does not tell, a set begins with varied values and can be drawn again from safer ranges: positive
 * floats and small integers, then ones, then zeros. */
#ifndef BENCH_INPUTS_RANDOM_INPUTS_H
#define BENCH_INPUTS_RANDOM_INPUTS_H

#include "bench/inputs/inputs.h"

bool has_random_inputs(const input_set *inputs);

/* Fills the random inputs, which have their storage, from the set's seed, range and texture. */
void draw_inputs(input_set *inputs);

/* Moves to the next safer range and draws again. False if that would change nothing. */
bool draw_safer_inputs(input_set *inputs);

#endif

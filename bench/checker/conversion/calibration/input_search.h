/* Choosing random inputs that suit all the ranges of a quantized model.
 *
 * An input's scale tells the range of the calibration data, but not where in that range they lay or how smooth they
 * were. White noise that fills the range can saturate an edge filter that was calibrated on photographs. */
#ifndef BENCH_CHECKER_CONVERSION_CALIBRATION_INPUT_SEARCH_H
#define BENCH_CHECKER_CONVERSION_CALIBRATION_INPUT_SEARCH_H

#include "bench/checker/reference.h"

/* Draws the random inputs again, with the roughest texture under which the model's values fit their grids about as
 * well as under any. The source has no say, so the choice cannot favour inputs on which the two agree. Changes nothing
 * if the model has no static quantization, or refuses the inputs. */
void fit_random_inputs(const model_map *map, input_set *inputs, const prt_options *like);

#endif

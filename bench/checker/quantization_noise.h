/* Which layers of a quantized model lose the most against the float model that it was made from. */
#ifndef BENCH_CHECKER_QUANTIZATION_NOISE_H
#define BENCH_CHECKER_QUANTIZATION_NOISE_H

#include "bench/checker/reference.h"

/* Ratios of signal to noise, in decibels, with each element measured against its local magnitude. */
typedef struct ranked_layer {
    text_list nodes; /* the float model's */
    const char *operators, *value;
    double own;        /* against those nodes on the inputs that the quantized layer got */
    double cumulative; /* against the whole float model */
    double lost;       /* by how much `cumulative` is below that of its noisiest input; 0 for the first layer */
} ranked_layer;

typedef struct ranking {
    const char *path;
    ranked_layer *layers; /* the noisiest first */
    size_t count;
    text_list output_names;
    double *output_ratios;
} ranking;

/* Layers are matched by their values' names. Stops if the models do not correspond. */
ranking rank_layers(const model_map *quantized, const input_set *inputs, const char *float_path,
                    const prt_options *like, prt_region *region);

#endif

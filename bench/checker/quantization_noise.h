/* Which layers of a quantized model lose the most against the float model that it was made from. */
#ifndef BENCH_CHECKER_QUANTIZATION_NOISE_H
#define BENCH_CHECKER_QUANTIZATION_NOISE_H

#include "bench/checker/reference.h"

/* Layers above this add nothing but float rounding. */
#define NOISELESS_DECIBELS 100.0
#define MAX_DECIBELS 200.0

/* Ratios of signal to noise, in decibels, with each element measured against its local magnitude. */
typedef struct ranked_layer {
    text_list nodes; /* the float model's */
    const char *operators, *value;
    double own;        /* against those nodes on the inputs that the quantized layer got */
    double cumulative; /* against the whole float model */
    double lost;       /* by how much `cumulative` is below that of its noisiest input; 0 for the first layer */
} ranked_layer;

typedef struct ranking {
    ranked_layer *layers; /* the noisiest first */
    size_t count;
    text_list output_names;
    double *output_ratios;
} ranking;

/* Layers are matched by their values' names. Each model has its own form of the same inputs. */
PRT_MUST_USE prt_status rank_layers(const graph_map *quantized, const input_set *inputs, const graph_map *original,
                                    const input_set *original_inputs, const prt_options *like, ranking *result,
                                    prt_region *region, prt_error *error);

void sort_layers(ranking *result);

#endif

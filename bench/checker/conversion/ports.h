/* Which input or output of a converted model is which of its source's, and in what layout. */
#ifndef BENCH_CHECKER_CONVERSION_PORTS_H
#define BENCH_CHECKER_CONVERSION_PORTS_H

#include "bench/checker/conversion/matching.h"

/* Where the converted model has the channels, if the source has them at the other end. */
typedef enum port_layout { LAYOUT_SAME, LAYOUT_CHANNELS_LAST, LAYOUT_CHANNELS_FIRST, LAYOUT_COUNT } port_layout;

#define NO_PORT SIZE_MAX

/* The partner of one of the converted model's ports. */
typedef struct port_pair {
    size_t source; /* or NO_PORT */
    port_layout layout;
} port_pair;

/* The converted model's tensor, viewed in the source's layout. */
prt_tensor in_source_layout(const prt_tensor *tensor, port_layout layout);

/* Whether two shapes differ only by axes of length 1. */
bool have_same_lengths(const prt_shape *a, const prt_shape *b);

/* Closes the open axes of an input as the source's input of that name, or else in that place, has them. False if none
 * is open, or if the source does not settle them all. */
bool borrow_shape(const prt_graph *converted, size_t index, const prt_graph *source, prt_shape *shape);

/* Pairs the inputs by their names, then by their shapes and their order. Fails if some input has no partner. */
PRT_MUST_USE prt_status pair_inputs(const input_set *inputs, const prt_model *source, port_pair *pairs,
                                    prt_error *error);

/* The other pairings that the names and shapes allow, and that differ from `pairs` in one way. */
typedef struct pairing_list {
    const port_pair **items;
    size_t count;
} pairing_list;
pairing_list vary_input_pairs(const input_set *inputs, const prt_model *source, const port_pair *pairs,
                              prt_region *region);

/* Gives the source its inputs. If it takes coarser numbers than the converted model, that gets those too. */
void translate_inputs(const side *converted, input_set *inputs, const side *source, input_set *source_inputs,
                      const port_pair *pairs, prt_region *region);

/* Pairs the outputs of a matching by their names, then by their contents. */
const port_pair *pair_outputs(const matching *found, prt_region *region);

/* How far the converted model's output is from the source's. Infinite if their shapes differ. */
distance output_distance(const matching *found, size_t index, const prt_tensor *output, port_pair pair,
                         const prt_tensor *source_outputs);

#endif

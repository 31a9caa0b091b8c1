/* Generates a random model, as the text of tests/support/model_text.h. Patterns propose statements, and need not get
 * them right: the reference runs each proposal, and one that it refuses is dropped. */
#ifndef TESTS_BENCH_CHECKER_GRAPH_GENERATOR_H
#define TESTS_BENCH_CHECKER_GRAPH_GENERATOR_H

#include "bench/common/heap.h"

typedef struct generated_value {
    const char *name;
    prt_type type;
    prt_shape shape;
} generated_value;

typedef struct graph_generator {
    prt_region *region;
    uint64_t random;
    size_t names; /* handed out so far */
    const char *accepted, *proposed;
    generated_value *values;
    size_t value_count;
    text_list refused;
} graph_generator;

/* From `min` to `max`, both included. */
int draw_between(graph_generator *generator, int min, int max);
bool one_in(graph_generator *generator, int chances);

/* One of the words in `choices`. */
const char *draw_word(graph_generator *generator, const char *choices);

/* Such as "[2,0,1]". */
const char *draw_list(graph_generator *generator, size_t count, int min, int max);
const char *list_text(graph_generator *generator, const int64_t *items, size_t count);

/* A length that is often odd, or just beside the edge of a vector or a tile. */
int draw_length(graph_generator *generator);

/* Each proposes a statement, and returns the name of the value that it defines. */
const char *propose(graph_generator *generator, const char *format, ...) PRT_PRINTF(2);
const char *propose_constant(graph_generator *generator, const char *format, ...) PRT_PRINTF(2);
const char *propose_integers(graph_generator *generator, const int64_t *items, size_t count);

/* A constant, or now and then an input. `range` is such as "-1 1". */
const char *propose_floats(graph_generator *generator, const prt_shape *shape, const char *range);

/* Proposes statements that begin with `x`, a float32, and returns the name of their result; or NULL if `x` does not
 * suit. */
typedef const char *graph_pattern(graph_generator *generator, const generated_value *x);
graph_pattern *draw_pattern(graph_generator *generator);

/* A model's text. The second feeds the same model another length on the first axis, which it may refuse. */
typedef struct random_graph {
    const char *text, *rebatched;
    text_list refused; /* the models that ended in a proposal which the reference refused */
} random_graph;

random_graph draw_graph(uint64_t seed, prt_region *region);

#endif

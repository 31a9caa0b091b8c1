/* A random model in the making, as the text of tests/support/model_text.h. Moves propose statements, and need not get
 * them right: the reference runs each proposal, and one that it refuses is dropped. */
#ifndef TESTS_BENCH_CHECKER_GRAPH_GENERATOR_H
#define TESTS_BENCH_CHECKER_GRAPH_GENERATOR_H

#include "bench/common/heap.h"

typedef struct draft_value {
    const char *name;
    prt_type type;
    prt_shape shape;
} draft_value;

typedef struct graph_draft {
    prt_region *region;
    uint64_t random;
    size_t names; /* handed out so far */
    const char *accepted, *proposed;
    draft_value *values;
    size_t value_count;
    text_list refused;
} graph_draft;

/* From `least` to `most`, both included. */
int draw_between(graph_draft *draft, int least, int most);
bool one_in(graph_draft *draft, int chances);

/* One of the words in `choices`. */
const char *draw_word(graph_draft *draft, const char *choices);

/* Such as "[2,0,1]". */
const char *draw_list(graph_draft *draft, size_t count, int least, int most);
const char *list_text(graph_draft *draft, const int64_t *items, size_t count);

/* A length that is often odd, or just beside the edge of a vector or a tile. */
int draw_length(graph_draft *draft);

/* Each proposes a statement, and returns the name of the value that it defines. */
const char *propose(graph_draft *draft, const char *format, ...) PRT_PRINTF(2);
const char *propose_constant(graph_draft *draft, const char *format, ...) PRT_PRINTF(2);
const char *propose_integers(graph_draft *draft, const int64_t *items, size_t count);

/* A constant, or now and then an input. `range` is such as "-1 1". */
const char *propose_floats(graph_draft *draft, const prt_shape *shape, const char *range);

/* Proposes statements that begin with `x`, a float32, and returns the name of their result; or NULL if `x` does not
 * suit. */
typedef const char *graph_move(graph_draft *draft, const draft_value *x);
graph_move *draw_move(graph_draft *draft);

/* A model's text. The second feeds the same model another length on the first axis, which it may refuse. */
typedef struct random_graph {
    const char *text, *rebatched;
    text_list refused; /* the models that ended in a proposal which the reference refused */
} random_graph;

random_graph draw_graph(uint64_t seed, prt_region *region);

#endif

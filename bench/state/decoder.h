/* Greedy decoding: the tokens so far, and the ids, masks and positions that they make for the next run. These functions
 * stop on a fault. */
#ifndef BENCH_STATE_DECODER_H
#define BENCH_STATE_DECODER_H

#include "bench/inputs/input_specs.h"
#include "bench/state/roles.h"

typedef struct decoder {
    const prt_model *model;
    const input_role *roles;
    size_t ids, logits;      /* the index of that input, and of that output */
    const prt_tensor *given; /* by input: the whole prompt, and what files say of it. The rest is of kind PRT_NONE */
    size_t batch, prompt_length;
    size_t past;          /* the positions that the cache holds before the prompt */
    bool starts_cached;   /* a merged decoder takes its cached branch for the prompt too */
    bool takes_one_token; /* so that the prompt needs a run for each of its tokens */

    size_t fed;      /* the tokens of each sequence that runs have taken, the prompt's included */
    size_t chosen;   /* the new tokens of each sequence */
    int64_t *tokens; /* those: [chosen][batch] */
    size_t capacity; /* for `chosen` */
} decoder;

/* Before the files are read: marks the inputs that the decoder makes. */
decoder *new_decoder(input_specs *specs, size_t capacity);

/* After that, and before the random inputs are made. Without a file, the prompt is one of those, and `length` may be 0
 * for a default. */
void settle_prompt(decoder *state, input_specs *specs, input_set *inputs, size_t length);

/* Goes back to before the prompt. `cached_length` is what the growing caches hold then. */
void restart_decoder(decoder *state, size_t cached_length);

/* The next run's value for an input that has a role. */
prt_tensor make_decoder_input(const decoder *state, size_t input, prt_region *region);

/* Ends a run. Unless more of the prompt follows, each sequence gains the token with the highest last score. */
void accept_logits(decoder *state, const prt_tensor *logits);

static inline int64_t chosen_token(const decoder *state, size_t sequence, size_t index)
{
    return state->tokens[index * state->batch + sequence];
}

#endif

/* A series of runs in which a context keeps a state: a decoder's cache, or the pairs that --tie names. */
#ifndef BENCH_STATE_SERIES_H
#define BENCH_STATE_SERIES_H

#include "bench/common/shared_flags.h"
#include "bench/state/decoder.h"

typedef struct state_flags {
    int64_t generate, prompt_tokens; /* 0 where not given */
    text_list ties;
} state_flags;

/* Sets `flags` to the defaults, and returns the table that fills them. */
const flag *state_flag_table(state_flags *flags, prt_region *region);

/* Stops on flags that do not go together, and warns of those that have no effect. */
void check_state_flags(const state_flags *flags, const shared_flags *shared);

static inline bool keeps_state(const state_flags *flags)
{
    return flags->generate > 0 || flags->ties.count > 0;
}

/* Makes each tied input that has a default an ordinary one. The model must have no plan yet. */
void promote_tied_defaults(prt_model *model, const state_flags *flags, prt_region *region);

#define NO_OUTPUT SIZE_MAX

typedef struct series {
    const prt_model *model;
    const state_flags *flags;
    decoder *decoder; /* NULL without --generate */
    bool *is_tied;    /* by input */
    bool *is_held;    /* by input: a cache that no run computes from its old value, as of a cross-attention */
    bool stores_half; /* for some float32 state */
    size_t *source;   /* by input: the output that is tied to it, or NO_OUTPUT */

    /* What files or chance give. For a tied input that is its first value, or of kind PRT_NONE if it begins blank. */
    input_set given;

    /* By input: what the next run gets. A tied input's is as in `given`. */
    prt_tensor *next;
    prt_region next_memory;
} series;

/* Ties the context's states, and gathers the inputs. A decoder gets room for `token_count` new tokens. Stops on a
 * fault. */
series *open_series(prt_context *context, const state_flags *flags, const input_flags *inputs, size_t token_count,
                    prt_region *region);
void close_series(series *runs);

/* Ties the same states in another context. Stops on a fault. */
void tie_states(const series *runs, prt_context *context);

/* Whether an input is tied to the output. */
bool is_state_output(const series *runs, size_t output);

/* Makes a decoder's runs compute only the last position's logits. */
void keep_last_logits(const series *runs, prt_context *context);

/* Gives the states their first values, and reserves a decoder's whole length. */
PRT_MUST_USE prt_status restart_series(series *runs, prt_context *context, prt_error *error);

/* Gives each tied input's first value, with zeros for a blank one. The context must have the first run's inputs. */
PRT_MUST_USE prt_status make_first_states(const series *runs, prt_context *context, prt_region *region,
                                          prt_tensor *states, prt_error *error);

/* Without a decoder: moves on to the inputs for the run with that index, from the next --inputs or drawn afresh. */
void vary_inputs(series *runs, const input_flags *flags, size_t run);

/* Fills in `next`. */
void make_next_inputs(series *runs);

/* Sets those of them that are no state. A decoder's unchanging inputs are set for its first run only. */
PRT_MUST_USE prt_status set_next_inputs(const series *runs, prt_context *context, prt_error *error);

#endif

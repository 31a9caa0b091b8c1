/* Driving a small decoder with its caches as state, beside the same model on the reference with them passed by hand.
 *
 * A model's caches are the inputs "past*" and the outputs "present*", and its first output is compared. The first axis
 * of each input is the batch. The new tokens are "x", of [batch, new, width]. Inputs named "mask", "positions", "start"
 * and "is_later" are made too. */
#ifndef TESTS_RUNTIME_STATE_DECODER_H
#define TESTS_RUNTIME_STATE_DECODER_H

#include "tests/support/run.h"

typedef struct decoder {
    test_model *text;
    test_run *tied, *by_hand;
    prt_region region;
    prt_tensor *caches; /* of `by_hand`, for each of the model's inputs */
    int64_t batch, length;
    int64_t padding; /* the mask hides this many tokens of the last item */
    unsigned seed;
    bool keeps_last_position;
    tolerance allowed;
} decoder;

/* Loads and plans, but sets no input. The model must outlive the run. */
test_run *open_model(const test_model *model, const prt_options *options);

#define MUST(run, call) cr_assert_eq(call, PRT_OK, "%s", (run)->error.message)

/* Takes the model over. Its declared lengths are those of the empty caches. */
decoder *open_decoder(test_model *model, const prt_options *options, size_t reserved);
void close_decoder(decoder *pair);

/* Sets both sides' inputs for `count` new tokens. */
void feed_tokens(decoder *pair, int64_t count);

/* After feeding: runs the side that has state, logging its steps. */
prt_status run_tied(decoder *pair);

/* After that has succeeded: runs the other, and compares the results. */
void expect_same_step(decoder *pair, int64_t count);

/* All three. */
void decode_tokens(decoder *pair, int64_t count);

void expect_same_caches(decoder *pair);

/* For caches that grow along `axis`. */
void rewind_decoder(decoder *pair, size_t axis, int64_t length);

/* The steps of the last run of the side that has state. */
size_t count_steps(const decoder *pair, const char *kernel);

/* ---- Models of one layer, with two heads of keys, and four of queries, of this size ---- */

test_model *written_out_decoder(int batch, int size);
test_model *standard_attention_decoder(int batch, int size);
test_model *group_query_decoder(int batch, int size);
test_model *multi_head_decoder(int batch, int size);
test_model *scattering_decoder(int batch, int size);
test_model *half_decoder(int batch, int size);
test_model *branching_decoder(int batch, int size);

#endif

/* Tuning under a clock that only steps advance, each by a price that the test sets. */
#ifndef TESTS_LOADER_PLAN_TUNING_PRICED_STEPS_H
#define TESTS_LOADER_PLAN_TUNING_PRICED_STEPS_H

#include "runtime/bind/plan.h"
#include "tests/bench/shell.h"

typedef struct price {
    const char *backend;
    const char *node; /* or NULL for any */
    double milliseconds;
} price;

enum { MAX_PRICES = 6 };

typedef struct price_list {
    price prices[MAX_PRICES]; /* the first that fits is paid for each of the file's nodes in a step. Otherwise 1 */
    double block;             /* if not 0, the whole price of a convolution block */
    double reorder;
    double change_of_backend; /* paid between steps, where no step's own time shows it */
    void (*on_step)(const prt_step *step);
} price_list;

extern price_list priced;
extern size_t timed_steps;
extern text_list warnings;

/* A suite's .init and .fini. */
void begin_tuning_test(void);
void end_tuning_test(void);

/* For the CPU, with the folder "cache", the priced clock, and a handler that fills `warnings`. */
prt_options tuning_options(bool tunes);

/* Makes whichever backend the default does not use for the model's first step twice as fast. Returns its name. */
const char *favour_the_other_backend(const test_model *model);

/* The steps of a new plan's first run, with backends. Its outputs must be the reference's. */
const char *steps_with(prt_options options, const test_model *model);

size_t count_tuned_steps(const test_run *run);

#endif

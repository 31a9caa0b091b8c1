/* Running the checker within a test. */
#ifndef TESTS_BENCH_CHECKER_CHECKING_H
#define TESTS_BENCH_CHECKER_CHECKING_H

#include "bench/checker/workload.h"
#include "tests/support/run.h"

/* It must not move between begin and end. */
typedef struct checked_model {
    prt_region region;
    prt_model *model;
    checker settings;
    workload_list workloads;
    check *checks; /* of the last call of check_with */
} checked_model;

/* On the test model's own inputs. It must outlive the checked model. */
void begin_checking(checked_model *subject, const test_model *model);

/* On the input_N.pb files of a case's first data set. */
void begin_checking_case(checked_model *subject, const char *folder);

/* Gives the first workload the goldens in a folder. */
void add_goldens(checked_model *subject, const char *folder);

/* Adds the inputs of another model with the same ports as a further workload. */
void add_inputs(checked_model *subject, const test_model *inputs);

/* Returns the first workload's check, which lasts until the next call. The options must last as long. */
check *check_with(checked_model *subject, const prt_options *options);
void end_checking(checked_model *subject);

/* A whole number from the environment, through which make targets ask for a longer run. */
size_t number_from_environment(const char *name, size_t fallback);

/* The folders of golden cases that CASES lists, or else the example detector's. */
text_list cases_from_environment(prt_region *region);

#endif

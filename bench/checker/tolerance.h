/* How far a correct step may lie from the reference. docs/checking.md states the rule. */
#ifndef BENCH_CHECKER_TOLERANCE_H
#define BENCH_CHECKER_TOLERANCE_H

#include "bench/checker/subgraph.h"
#include "bench/tensors/compare.h"

#define LARGEST_HALF 65504.0
#define SMALLEST_NORMAL_HALF 0x1p-14
#define SMALLEST_HALF 0x1p-24

/* The rounding_unit of float32 and of half. */
#define FLOAT_UNIT 0x1p-24
#define HALF_UNIT 0x1p-11

/* How a node's float results are rounded. */
typedef enum rounding {
    ROUNDS_NEVER,    /* it moves, compares or selects */
    ROUNDS_ONCE,     /* one correctly rounded operation, or two */
    ROUNDS_FUNCTION, /* an approximation of an elementwise function */
    ROUNDS_SUM
} rounding;

rounding rounding_of(const prt_node *node);

/* How many terms go into each result of a node that sums. */
size_t count_terms(const prt_node *node, const prt_tensor **inputs, const prt_tensor *output);

/* Half the distance from 1 to the next value of a float type. */
double rounding_unit(prt_type type);

/* A step's nodes, replayed on the inputs that the step got. */
typedef struct replayed_step {
    subgraph part;
    bool is_half;             /* the step stores float32 values as half */
    bool has_half_arithmetic; /* it may also multiply and add in half */
    bool computes_in_half;    /* as prt_kernel has it: whole sums are in half, and subnormal halves count as zero */
    bool quantizes_operand;   /* its kernel uses what int8_block_of allows */
    value_list values;
    tolerance *own; /* for each of `values`: its node's own rounding */
} replayed_step;

/* Fills in `values` and `own`. */
PRT_MUST_USE prt_status replay_step(replayed_step *step, prt_region *region, prt_error *error);

/* Compares one of the step's outputs with the replay. The tolerance has at least the rtol and atol of `minimum`, and
 * `*used` receives it. */
comparison judge_output(const replayed_step *step, prt_value_id value, const prt_tensor *actual, tolerance minimum,
                        prt_region *region, tolerance *used);

/* For a value that is only moved, perhaps into half. */
tolerance storage_tolerance(bool is_half);

/* For a value of the whole model against another run of it. */
tolerance drift_tolerance(prt_type type, bool uses_half);

#endif

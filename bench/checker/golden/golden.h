/* Tensors saved from another framework or runtime. */
#ifndef BENCH_CHECKER_GOLDEN_GOLDEN_H
#define BENCH_CHECKER_GOLDEN_GOLDEN_H

#include "bench/checker/check.h"
#include "bench/tensors/tensor_file.h"

typedef struct golden {
    tensor_file file;
    const graph_map *graph;
    prt_value_id value;
    size_t order; /* in which the values are computed */
    const char *name;
    const prt_tensor *from_reference, *oriented;
    bool is_transposed;
    checked_output verdict; /* of the tested backend */
} golden;

typedef struct golden_set {
    golden *items; /* in the order in which the model computes them */
    size_t count;
    bool *is_named; /* by slot */
} golden_set;

/* Stops on a file that is unreadable or names no value. */
golden_set read_goldens(const char *folder, const model_map *map, prt_region *region);

/* Judges the goldens and adds culprits. The check must have kept and recorded the values that they name. Stops on a
 * wrong type or shape. */
void judge_goldens(check *result, golden_set *goldens);

/* Judges one golden, whose `from_reference` is filled in. Sets its verdict, and returns whether the reference differs
 * from it too. */
bool judge_golden(check *result, golden *saved, probe_set probes[PRECISIONS]);

size_t slot_of_golden(const golden *saved);

/* For a golden whose value on the reference is known. */
tolerance golden_tolerance(const check *result, const golden *saved, bool uses_half);

/* The golden's tensor in the layout of `value`, of which one may be channels-last and the other channels-first. */
const prt_tensor *orient_golden(const golden *saved, const prt_tensor *value, prt_region *region);

#endif

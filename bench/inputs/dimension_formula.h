/* Exporters name a derived dimension by its formula, such as "past + sequence" or "floor(height/8)". */
#ifndef BENCH_INPUTS_DIMENSION_FORMULA_H
#define BENCH_INPUTS_DIMENSION_FORMULA_H

#include "bench/common/heap.h"

typedef struct named_length {
    const char *name;
    int64_t length;
} named_length;

typedef struct length_list {
    named_length *items;
    size_t count;
} length_list;

/* The first entry of that name, or NULL. */
named_length *find_length(length_list lengths, const char *name);

/* The names that a formula uses, each once. Empty for a plain name, and for text that is no formula. */
text_list formula_variables(const char *text, prt_region *region);

/* Negative unless all the formula's names are known, and it gives a whole number of 0 or more. */
int64_t evaluate_formula(const char *text, length_list known);

#endif

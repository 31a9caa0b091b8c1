/* What the operators with a `lower` function are made of, for the programs that have no node to lower. */
#ifndef BENCH_REGISTRY_LOWERINGS_H
#define BENCH_REGISTRY_LOWERINGS_H

#include "runtime/interface/operator.h"

/* Both lists end with NULL. */
typedef struct lowering_parts {
    const char *name;
    const char *const *main;   /* the operators that do its work */
    const char *const *others; /* all the rest that some node of it may become */
} lowering_parts;

/* For an operator that has `lower`. Ends the program if the operator is not listed. */
const lowering_parts *parts_of_lowering(const prt_operator *op);

#endif

/* Random numbers for the operators that draw them: the 32-bit Mersenne Twister. Seeded alike, its uniform numbers are
 * those of NumPy's RandomState, on which ONNX's reference implementation draws. */
#ifndef PRT_KERNELS_OPS_RANDOM_MERSENNE_TWISTER_H
#define PRT_KERNELS_OPS_RANDOM_MERSENNE_TWISTER_H

#include "runtime/interface/operator.h"

enum { PRT_MT19937_WORDS = 624 };

typedef struct prt_mt19937 {
    uint32_t words[PRT_MT19937_WORDS];
    size_t next;
} prt_mt19937;

/* The node's seed attribute, an integer or a float. Without one the seed follows from the node's name, so that every
 * backend draws the same numbers. */
uint32_t prt_parse_seed(prt_parse *parse, prt_attribute_type type);

/* Starts the numbers for this run of the node. Each run in a context gets others than the last. */
void prt_mt19937_start(prt_mt19937 *twister, prt_call *call, uint32_t seed);

/* In [0, 1). */
double prt_draw_uniform(prt_mt19937 *twister);

/* With mean 0 and deviation 1. */
double prt_draw_normal(prt_mt19937 *twister);

#endif

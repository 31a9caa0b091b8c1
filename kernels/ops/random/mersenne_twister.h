/* Random numbers for the operators that draw them: the 32-bit Mersenne Twister. Seeded alike, its uniform numbers are
 * those of NumPy's RandomState, on which ONNX's reference implementation draws. */
#ifndef PRT_KERNELS_OPS_RANDOM_MERSENNE_TWISTER_H
#define PRT_KERNELS_OPS_RANDOM_MERSENNE_TWISTER_H

#include "runtime/interface/operator.h"

/* The twister renews all its words at once, and a uniform number takes two. */
enum { PRT_MT19937_WORDS = 624, PRT_MT19937_BLOCK = PRT_MT19937_WORDS / 2 };

typedef struct prt_mt19937 {
    uint32_t words[2 * PRT_MT19937_WORDS]; /* the state, and room for the next */
    double uniforms[PRT_MT19937_BLOCK];
    size_t next;
} prt_mt19937;

/* The node's seed attribute, an integer or a float. Without one the seed follows from the node's name, so that every
 * backend draws the same numbers. */
uint32_t prt_parse_seed(prt_parse *parse, prt_attribute_type type);

/* Starts the numbers for this run of the node. Each run in a context gets others than the last. */
void prt_mt19937_start(prt_mt19937 *twister, prt_call *call, uint32_t seed);

/* Draws the next block of uniform numbers, and returns them. They are in [0, 1), and the caller may change them. */
double *prt_draw_block(prt_mt19937 *twister);

/* The same numbers one at a time. */
static inline double prt_draw_uniform(prt_mt19937 *twister)
{
    if (twister->next == PRT_MT19937_BLOCK) {
        prt_draw_block(twister);
        twister->next = 0;
    }
    return twister->uniforms[twister->next++];
}

#endif

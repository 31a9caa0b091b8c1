/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef BENCH_COMMON_RANDOM_H
#define BENCH_COMMON_RANDOM_H

#include <stdint.h>

static inline uint64_t draw_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* In [0, 1). */
static inline double draw_uniform(uint64_t *state)
{
    return (double)(draw_bits(state) >> 11) * 0x1p-53;
}

/* In [-3, 3). The sum of three uniform numbers of 21 bits is close to a standard normal one. */
static inline double draw_normal(uint64_t *state)
{
    const uint64_t bits = draw_bits(state);
    const uint64_t sum = (bits & 0x1fffff) + (bits >> 21 & 0x1fffff) + (bits >> 42 & 0x1fffff);
    return (double)sum * 0x1p-20 - 3;
}

/* A state that depends on a name, so that what is drawn for one name does not depend on the others. */
static inline uint64_t state_for_name(uint64_t seed, const char *name)
{
    uint64_t state = draw_bits(&seed);
    for (; *name; name++) {
        state ^= (unsigned char)*name;
        state = draw_bits(&state);
    }
    return state;
}

#endif

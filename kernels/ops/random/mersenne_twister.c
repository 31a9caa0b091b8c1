/* MT19937, and the seeds that the random operators give it. */
#include "kernels/ops/random/mersenne_twister.h"

#include "runtime/interface/environment.h"

#include <math.h>
#include <string.h>

uint32_t prt_parse_seed(prt_parse *parse, prt_attribute_type type)
{
    const prt_attribute *attribute = prt_find_attribute(parse, "seed", type);
    uint32_t seed = 0;

    if (!attribute) {
        /* A hash of the name, with FNV's prime. */
        for (const char *letter = parse->node->name; *letter; letter++)
            seed = (seed ^ (uint8_t)*letter) * 16777619U;
    } else if (type == PRT_ATTRIBUTE_INT) {
        seed = (uint32_t)attribute->ints[0];
    } else if (attribute->floats[0] == floorf(attribute->floats[0]) && fabsf(attribute->floats[0]) < 0x1p32F) {
        seed = (uint32_t)(int64_t)attribute->floats[0];
    } else {
        memcpy(&seed, attribute->floats, sizeof seed);
    }
    return seed;
}

void prt_mt19937_start(prt_mt19937 *twister, prt_call *call, uint32_t seed)
{
    const uint64_t chosen = prt_options_or_defaults(call->environment->options)->seed;

    /* The application's seed is scrambled, so that neighbouring ones do not give one node another's numbers. Each run
     * moves the seed on by 2^32 over the golden ratio. The first run leaves it as it is. */
    seed ^= (uint32_t)((chosen ^ chosen >> 32) * UINT64_C(0xD1B54A32D192ED03) >> 32);
    twister->words[0] = seed + 0x9E3779B9U * prt_count_draw(call);
    for (uint32_t i = 1; i < PRT_MT19937_WORDS; i++)
        twister->words[i] = 1812433253U * (twister->words[i - 1] ^ twister->words[i - 1] >> 30) + i;
    twister->next = PRT_MT19937_BLOCK;
}

static uint32_t temper(uint32_t word)
{
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680U;
    word ^= word << 15 & 0xEFC60000U;
    return word ^ word >> 18;
}

/* The loops have fixed lengths and no branches, and so are vectorised. */
double *prt_draw_block(prt_mt19937 *twister)
{
    enum { MIDDLE = 397 };
    uint32_t *words = twister->words, *renewed = words + PRT_MT19937_WORDS;

    for (size_t i = 0; i < PRT_MT19937_WORDS; i++) {
        const uint32_t joined = (words[i] & 0x80000000U) | (words[i + 1] & 0x7FFFFFFFU);

        renewed[i] = words[i + MIDDLE] ^ joined >> 1 ^ (-(joined & 1) & 0x9908B0DFU);
    }
    for (size_t i = 0; i < PRT_MT19937_WORDS; i++) {
        words[i] = renewed[i];
        renewed[i] = temper(words[i]);
    }

    /* 53 random bits: 27 from one word, and 26 from the next. */
    for (size_t i = 0; i < PRT_MT19937_BLOCK; i++)
        twister->uniforms[i] = (int32_t)(renewed[2 * i] >> 5) * 0x1p-27 + (int32_t)(renewed[2 * i + 1] >> 6) * 0x1p-53;
    return twister->uniforms;
}

/* MT19937, and the seeds that the random operators give it. */
#include "kernels/ops/random/mersenne_twister.h"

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
    /* Each run moves the seed on by 2^32 over the golden ratio. The first run leaves it as it is. */
    twister->words[0] = seed + 0x9E3779B9U * prt_count_draw(call);
    for (uint32_t i = 1; i < PRT_MT19937_WORDS; i++)
        twister->words[i] = 1812433253U * (twister->words[i - 1] ^ twister->words[i - 1] >> 30) + i;
    twister->next = 0;
}

static uint32_t draw_word(prt_mt19937 *twister)
{
    enum { MIDDLE = 397 };
    const size_t at = twister->next, after = (at + 1) % PRT_MT19937_WORDS;
    const uint32_t joined = (twister->words[at] & 0x80000000U) | (twister->words[after] & 0x7FFFFFFFU);
    uint32_t word = twister->words[(at + MIDDLE) % PRT_MT19937_WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908B0DFU : 0);

    twister->words[at] = word;
    twister->next = after;
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680U;
    word ^= word << 15 & 0xEFC60000U;
    return word ^ word >> 18;
}

/* 53 random bits: 27 from one word, and 26 from the next. */
double prt_draw_uniform(prt_mt19937 *twister)
{
    const uint64_t high = draw_word(twister) >> 5;

    return (double)(high << 26 | draw_word(twister) >> 6) * 0x1p-53;
}

/* Box and Muller's transform. */
double prt_draw_normal(prt_mt19937 *twister)
{
    const double radius = sqrt(-2 * log(1 - prt_draw_uniform(twister)));

    return radius * cos(2 * M_PI * prt_draw_uniform(twister));
}

/* Keys that order numbers, an insertion sort for a few results, and a radix sort for more. */
#include "kernels/simd/baseline/sort.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

#define INLINE static inline __attribute__((always_inline))

/* ---- Keys ---- */

INLINE uint64_t load_bits(const char *value, size_t size)
{
    if (size == 1)
        return *(const uint8_t *)value;
    if (size == 2)
        return *(const uint16_t *)value;
    return size == 4 ? *(const uint32_t *)value : *(const uint64_t *)value;
}

/* A key has no more bits than its number, which spares the radix sort some passes. */
INLINE uint64_t all_bits(size_t size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

/* The magnitude of a float is ordered as its bits are, and counts up or down from the middle of the keys. */
INLINE uint64_t float_key(uint64_t bits, size_t size, uint64_t infinity)
{
    const uint64_t sign_bit = all_bits(size) / 2 + 1, magnitude = bits & ~sign_bit;
    const uint64_t negation = -(bits >> (8 * size - 1));

    return __builtin_expect(magnitude > infinity, 0) ? all_bits(size) : sign_bit + ((magnitude ^ negation) - negation);
}

INLINE double load_float(const char *value, size_t size)
{
    return size == sizeof(float) ? *(const float *)value : *(const double *)value;
}

/* `infinity` is its bits, or 0 for integers. */
INLINE size_t list_ranked(const prt_ranking *ranking, size_t first, size_t end, const prt_ranked *bound,
                          prt_ranked *items, size_t size, uint64_t infinity)
{
    const uint64_t reversal = ranking->largest_first ? all_bits(size) : 0;
    const uint64_t flips =
        prt_type_in(ranking->type, PRT_SIGNED_TYPES) ? reversal ^ (all_bits(size) / 2 + 1) : reversal;
    const size_t stride = ranking->stride;
    const char *value = ranking->values + first * stride;
    const uint64_t max_key = bound ? bound->key - 1 : UINT64_MAX;
    /* The processor's own floats are compared with the bound sooner than they are made into keys. */
    const bool is_native = infinity != 0 && size >= sizeof(float);
    const double sign = ranking->largest_first ? 1 : -1;
    const double limit = is_native && bound ? sign * load_float(ranking->values + bound->position * stride, size) : NAN;
    prt_ranked *next = items;

    for (; first < end; first++, value += stride) {
        if (is_native && __builtin_expect(sign * load_float(value, size) < limit, 1))
            continue;

        const uint64_t bits = load_bits(value, size), key = flips ^ (infinity ? float_key(bits, size, infinity) : bits);
        if (key <= max_key)
            *next++ = (prt_ranked){key, first};
    }
    return (size_t)(next - items);
}

static const uint64_t f32_infinity = 0x7F800000, f64_infinity = 0x7FF0000000000000;

size_t prt_list_ranked(const prt_ranking *ranking, size_t first, size_t end, const prt_ranked *bound, prt_ranked *items)
{
    switch (ranking->type) {
    case PRT_FLOAT32:
        return list_ranked(ranking, first, end, bound, items, 4, f32_infinity);
    case PRT_FLOAT64:
        return list_ranked(ranking, first, end, bound, items, 8, f64_infinity);
    case PRT_FLOAT16:
    case PRT_BFLOAT16:
        return list_ranked(ranking, first, end, bound, items, 2, ranking->type == PRT_FLOAT16 ? 0x7C00 : 0x7F80);
    case PRT_INT64:
    case PRT_UINT64:
        return list_ranked(ranking, first, end, bound, items, 8, 0);
    case PRT_INT32:
    case PRT_UINT32:
        return list_ranked(ranking, first, end, bound, items, 4, 0);
    case PRT_INT16:
    case PRT_UINT16:
        return list_ranked(ranking, first, end, bound, items, 2, 0);
    default:
        return list_ranked(ranking, first, end, bound, items, 1, 0);
    }
}

void prt_rank_floats(const float *values, const uint32_t *positions, size_t count, bool largest_first,
                     prt_ranked *items)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;

        memcpy(&bits, &values[positions[i]], sizeof bits);
        items[i] = (prt_ranked){float_key(bits, 4, f32_infinity) ^ (largest_first ? UINT32_MAX : 0), positions[i]};
    }
}

/* ---- Sorting ---- */

enum { MAX_INSERTED_ITEMS = 32, DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS };

static void find_best(prt_ranked *items, size_t count)
{
    uint64_t key = items->key;
    size_t best = 0;

    for (size_t i = 1; i < count; i++) {
        best = items[i].key < key ? i : best;
        key = PRT_MIN(items[i].key, key);
    }
    *items = items[best];
}

static void insertion_sort(prt_ranked *items, size_t sorted, size_t count, size_t k)
{
    for (size_t next = PRT_MAX(sorted, 1); next < count; next++) {
        const prt_ranked item = items[next];
        size_t place = PRT_MIN(next, k);

        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* Nearly sorts the first k items, and leaves short runs for an insertion sort to finish. It works from the most
 * significant digit of the keys' range down, and so ends as soon as the keys are told apart. */
static void radix_sort(prt_ranked *items, prt_ranked *spare, size_t count, size_t k)
{
    uint64_t least = UINT64_MAX, most = 0;
    uint32_t ends[DIGIT_VALUES + 1] = {0};

    for (size_t i = 0; i < count; i++) {
        least = PRT_MIN(items[i].key, least);
        most = PRT_MAX(items[i].key, most);
    }
    if (least == most)
        return;

    const int shift = PRT_MAX(64 - DIGIT_BITS - __builtin_clzll(most - least), 0);
    memcpy(spare, items, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        ends[((spare[i].key - least) >> shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        items[ends[(spare[i].key - least) >> shift]++] = spare[i];

    size_t start = 0;
    for (size_t digit = 0; start < k; start = ends[digit++])
        if (ends[digit] - start > MAX_INSERTED_ITEMS)
            radix_sort(items + start, spare, ends[digit] - start, PRT_MIN(ends[digit], k) - start);
}

void prt_sort_ranked(prt_ranked *items, prt_ranked *spare, size_t sorted, size_t count, size_t k)
{
    k = PRT_MIN(k, count);
    if (k == 1) {
        find_best(items, count);
        return;
    }
    if (k > MAX_INSERTED_ITEMS) {
        radix_sort(items, spare, count, k);
        sorted = 0;
    }
    insertion_sort(items, sorted, count, k);
}

/* An insertion sort for a few items, and a least-significant-digit radix sort for more. */
#include "kernels/simd/baseline/sort.h"

enum { MAX_INSERTION_ITEMS = 48, DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, DIGITS = 32 / DIGIT_BITS };

static void insertion_sort(prt_ranked *items, size_t count)
{
    for (size_t next = 1; next < count; next++) {
        const prt_ranked item = items[next];
        size_t place = next;

        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static size_t digit_of(prt_ranked item, unsigned digit)
{
    return item.key >> digit * DIGIT_BITS & (DIGIT_VALUES - 1);
}

static void radix_sort(prt_ranked *items, prt_ranked *spare, size_t count)
{
    uint32_t places[DIGITS][DIGIT_VALUES] = {{0}};
    prt_ranked *source = items, *target = spare;

    for (size_t i = 0; i < count; i++)
        for (unsigned digit = 0; digit < DIGITS; digit++)
            places[digit][digit_of(items[i], digit)]++;
    for (unsigned digit = 0; digit < DIGITS; digit++) {
        prt_ranked *const emptied = source;

        if (places[digit][digit_of(*source, digit)] == count) /* all keys share this digit */
            continue;
        for (uint32_t value = 0, start = 0; value < DIGIT_VALUES; value++) {
            const uint32_t with_value = places[digit][value];

            places[digit][value] = start;
            start += with_value;
        }
        for (size_t i = 0; i < count; i++)
            target[places[digit][digit_of(source[i], digit)]++] = source[i];
        source = target;
        target = emptied;
    }
    if (source != items)
        memcpy(items, source, count * sizeof *items);
}

void prt_sort_ranked(prt_ranked *items, prt_ranked *spare, size_t count)
{
    if (count <= MAX_INSERTION_ITEMS)
        insertion_sort(items, count);
    else
        radix_sort(items, spare, count);
}

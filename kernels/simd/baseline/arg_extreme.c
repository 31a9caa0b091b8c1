/* Each element's bits become a key that is largest for the element that is sought, so a loop serves all the types of
 * one size. */
#include "kernels/simd/baseline/arg_extreme.h"

#include <math.h>
#include <string.h>

#include "kernels/simd/baseline/fold.h"

#define INLINE static inline __attribute__((always_inline))

typedef struct search {
    const char *elements;
    prt_axis_split split;
    size_t first, count;
    int64_t *positions;
    bool is_backward;
    uint64_t flip;     /* the bits of an element to invert. For floats, only the sign's place among the 64 matters */
    uint64_t infinity; /* the bits of it, for floats */
} search;

INLINE uint64_t load_bits(const char *element, size_t size)
{
    if (size == 1)
        return *(const uint8_t *)element;
    if (size == 2)
        return *(const uint16_t *)memcpy(&(uint16_t){0}, element, 2);
    if (size == 4)
        return *(const uint32_t *)memcpy(&(uint32_t){0}, element, 4);
    return *(const uint64_t *)memcpy(&(uint64_t){0}, element, 8);
}

/* The two zeros are equal, and NaN beats every number. */
INLINE int64_t key_of(const search *args, const char *element, size_t size, bool is_float)
{
    const uint64_t bits = load_bits(element, size), magnitude = bits & (UINT64_MAX >> (65 - 8 * size));

    if (!is_float)
        return (int64_t)(bits ^ args->flip);

    const int64_t negates = (int64_t)((bits << (64 - 8 * size)) ^ args->flip) >> 63;
    if (__builtin_expect_with_probability(magnitude > args->infinity, 1, 0))
        return INT64_MAX;
    return ((int64_t)magnitude ^ negates) - negates;
}

/* Long columns are searched side by side, a row at a time. Few of their elements then beat the best so far. */
enum { STRIP = 128, MIN_STRIP = 8, MIN_LONG_COLUMN = 64 };

INLINE void search_strip(const search *args, ptrdiff_t start, ptrdiff_t step, size_t count, int64_t *positions,
                         size_t size, bool is_float)
{
    const ptrdiff_t length = (ptrdiff_t)args->split.length;
    int64_t best[STRIP];

    for (size_t column = 0; column < count; column++) {
        best[column] = INT64_MIN;
        positions[column] = args->is_backward ? length - 1 : 0;
    }
    for (ptrdiff_t i = 0; i < length; i++) {
        for (size_t column = 0; column < count; column++) {
            const int64_t key = key_of(args, args->elements + start + i * step + column * size, size, is_float);

            if (__builtin_expect(key > best[column], 0)) {
                best[column] = key;
                positions[column] = args->is_backward ? length - 1 - i : i;
            }
        }
    }
}

INLINE int64_t search_fiber(const search *args, ptrdiff_t start, ptrdiff_t step, size_t size, bool is_float)
{
    const ptrdiff_t length = (ptrdiff_t)args->split.length;
    int64_t best = key_of(args, args->elements + start, size, is_float), position = 0;

    for (ptrdiff_t i = 1; i < length; i++) {
        const int64_t key = key_of(args, args->elements + start + i * step, size, is_float);

        position = key > best ? i : position;
        best = PRT_MAX(key, best);
    }
    return args->is_backward ? length - 1 - position : position;
}

/* The last of several equal elements is the first that a backward walk meets. */
INLINE void search_fibers(search args, size_t size, bool is_float)
{
    const ptrdiff_t length = (ptrdiff_t)args.split.length, row = (ptrdiff_t)(args.split.inner * size);
    const ptrdiff_t step = args.is_backward ? -row : row;
    ptrdiff_t start = (ptrdiff_t)(prt_fiber_start(&args.split, args.first) * size);
    size_t column = args.first % args.split.inner;

    start += args.is_backward ? (length - 1) * row : 0;
    for (size_t fiber = 0, count = 1; fiber < args.count; fiber += count, start += (ptrdiff_t)(count * size)) {
        if (size > 1 && length >= MIN_LONG_COLUMN && args.split.inner >= MIN_STRIP) {
            count = PRT_MIN(PRT_MIN(args.split.inner - column, args.count - fiber), STRIP);
            search_strip(&args, start, step, count, args.positions + fiber, size, is_float);
        } else {
            args.positions[fiber] = search_fiber(&args, start, step, size, is_float);
        }
        column += count;
        if (column == args.split.inner) {
            column = 0;
            start += (length - 1) * row;
        }
    }
}

static void search_integers(const search *args, size_t size)
{
    if (size == 1)
        search_fibers(*args, 1, false);
    else if (size == 2)
        search_fibers(*args, 2, false);
    else if (size == 4)
        search_fibers(*args, 4, false);
    else
        search_fibers(*args, 8, false);
}

static void search_floats(const search *args, size_t size)
{
    if (size == 2)
        search_fibers(*args, 2, true);
    else if (size == 4)
        search_fibers(*args, 4, true);
    else
        search_fibers(*args, 8, true);
}

static void search_byte_rows(const search *args, uint8_t flip)
{
    const size_t length = args->split.length;
    const uint8_t *row = (const uint8_t *)args->elements + args->first * length;

    for (size_t i = 0; i < args->count; i++, row += length)
        args->positions[i] = (const uint8_t *)memchr(row, prt_extreme_byte(row, length, flip), length) - row;
}

void prt_find_extremes(const prt_arg_reduce_params *params, const prt_axis_split *split, prt_type type,
                       const void *elements, size_t first, size_t count, int64_t *positions)
{
    const size_t size = prt_type_size(type);
    search args = {.elements = elements,
                   .split = *split,
                   .first = first,
                   .count = count,
                   .positions = positions,
                   .is_backward = params->last_of_ties,
                   .flip = params->largest ? 0 : UINT64_MAX};

    if (prt_type_is_float(type)) {
        char infinity[sizeof(double)];

        prt_store_double(infinity, type, 0, INFINITY);
        args.infinity = load_bits(infinity, size);
        search_floats(&args, size);
        return;
    }

    if (size == 1 && split->inner == 1 && split->length >= PRT_MIN_BYTE_ROW && !args.is_backward) {
        search_byte_rows(&args, prt_extreme_flip(type, params->largest));
        return;
    }

    /* Keys are compared as int64, which is already the order of int64 and of the narrower unsigned types. */
    if (type == PRT_UINT64 || (type != PRT_INT64 && prt_type_in(type, PRT_SIGNED_TYPES)))
        args.flip ^= UINT64_C(1) << (8 * size - 1);
    search_integers(&args, size);
}

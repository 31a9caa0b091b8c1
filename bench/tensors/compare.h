/* Comparing two values of any kind and type. */
#ifndef BENCH_TENSORS_COMPARE_H
#define BENCH_TENSORS_COMPARE_H

#include "bench/tensors/local_magnitude.h"

/* How far an element may lie from the expected value `e`. A float may differ by
 *
 *     atol + rtol * |e| + of_largest * (the largest finite expected magnitude) + of_local * (e's local magnitude)
 *
 * NaN equals NaN, and an infinity equals itself. Integers may differ by `steps`, and everything else not at all. */
typedef struct tolerance {
    double rtol, atol, of_largest, of_local;
    slice_filter slices; /* the slices that give the local magnitude; see local_magnitude.h */
    double steps;
    const float *extra; /* NULL, or a further tolerance for each element; an infinite one accepts anything */
} tolerance;

typedef struct comparison {
    bool ok;
    bool is_comparable; /* the kinds, types and shapes agree */
    size_t count, wrong;
    size_t worst;       /* the position of the element that is furthest over, or nearest to, its tolerance */
    double worst_ratio; /* its error as a multiple of its tolerance */
    size_t not_finite;  /* elements that are NaN or infinite where something else is expected */
    size_t first_not_finite;
    double max_abs_error; /* infinite for such an element, and where the values are not comparable */
    double max_rel_error; /* max_abs_error as a fraction of `largest` */
    double largest;       /* the largest finite expected magnitude */
    double signal, noise; /* sums of squares: of the expected elements, and of the errors */
    double cosine;
    char summary[384]; /* empty if ok; else what differs, with the worst element's index and both values */
} comparison;

/* Both values are on the host and contiguous. For a sequence, the result is that of the first wrong item, or of the
 * worst item if none is wrong. */
comparison compare_values(const prt_tensor *actual, const prt_tensor *expected, tolerance allowed);

/* The absolute difference. It is 0 between two NaNs or two equal infinities, and infinite for any other pair that is
 * not finite. */
double element_error(double actual, double expected);

/* The noise-to-signal ratio, as a ratio of powers. Each element is first divided by its local magnitude, so that every
 * channel counts alike. Infinite unless the two are tensors of numbers with one shape. */
double relative_noise(const prt_tensor *actual, const prt_tensor *expected);

/* The largest finite magnitude in a tensor of numbers; 0 for any other value. */
double largest_magnitude(const prt_tensor *tensor);

/* The position of a float tensor's first NaN, or with `or_infinity` infinity. SIZE_MAX if it has none. */
size_t find_nan(const prt_tensor *tensor, bool or_infinity);

/* A hash of a dense host tensor's bytes. It is 0 only for a value that is not a tensor of numbers. */
uint64_t fingerprint(const prt_tensor *tensor);

/* Whether prt_get_double can read the value's elements. */
bool holds_numbers(const prt_tensor *tensor);

/* The index of a row-major position, such as "[0, 3, 7]". */
prt_shape_label index_text(const prt_shape *shape, size_t position);

/* Such as "float32 [1, 3]" or "a sequence of 2". */
typedef struct value_label {
    char text[160];
} value_label;
value_label describe_value(const prt_tensor *tensor);

#endif

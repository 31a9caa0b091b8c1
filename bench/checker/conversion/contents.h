/* The real numbers that a tensor holds, whatever its type, its quantization and the order of its axes. */
#ifndef BENCH_CHECKER_CONVERSION_CONTENTS_H
#define BENCH_CHECKER_CONVERSION_CONTENTS_H

#include "bench/tensors/compare.h"

/* The numbers that a quantized value can hold. A float may have a grid too, if it was dequantized. */
typedef struct grid {
    double step; /* 0 if there is no grid */
    double zero_point;
    double low, high; /* real bounds */
} grid;

enum { SAMPLES = 48 };

/* A tensor with a fingerprint. Apart from the samples, that does not depend on the order of the elements. */
typedef struct contents {
    const prt_tensor *tensor; /* contiguous; NULL for a value that holds no numbers */
    grid grid;
    size_t count;
    double typical;   /* the root mean square, without a mask's values and those that are not finite */
    double spread;    /* their standard deviation, as a fraction of that */
    double saturated; /* the share of elements at a bound of the grid other than zero */
    bool is_uniform;
    size_t samples[SAMPLES]; /* positions, half of them those of large elements */
} contents;

/* Borrows the tensor. */
contents take_fingerprint(const prt_tensor *tensor, grid numbers);

/* Whether so little varies in the value, beside its step, that it would match unrelated values too. */
bool varies_little(const contents *value);

/* The same, or most of it lies at a bound, where clamping hides any difference. */
bool is_featureless(const contents *value);

/* The standard deviation of a value that has a grid, in steps of it. */
double steps_of_deviation(const contents *value);

/* The share of elements at a bound that calibration has set. The limits of activations such as Relu6, Sigmoid and Tanh
 * do not count, since a float model's values stop there too. */
double clipped_share(const contents *value);

/* Whether the value is all zeros because its step is huge, as when an infinity has gone into its scale. */
bool is_erased(const contents *value);

/* How one tensor's elements are read in another's order: the lengths and strides of a view of it. */
typedef struct alignment {
    prt_shape shape;
    int64_t strides[PRT_MAX_RANK];
} alignment;

alignment alignment_of(const prt_tensor *view);

/* Tries every order of the axes of either tensor, on the samples of `other`. False if none comes near enough that the
 * whole could be within `allowed`. */
bool find_alignment(const contents *own, const contents *other, double allowed, alignment *found);

/* Root mean squares of the errors, each relative to the larger of its element and the typical one. */
typedef struct distance {
    double total;
    double excess; /* what neither rounding to a grid nor clamping to its bounds explains */
} distance;

distance measure_distance(const contents *own, const alignment *order, const contents *other);

/* The real numbers, as a contiguous tensor of `type` on the grid `numbers`, in the order and shape of `view`. */
prt_tensor *recode(const contents *own, const alignment *view, prt_type type, grid numbers, prt_region *region);

/* The reverse of reading `own` through `order`: the numbers of `other`, in the layout, type and grid of `own`. */
prt_tensor *recode_like(const contents *other, const contents *own, const alignment *order, prt_region *region);

#endif

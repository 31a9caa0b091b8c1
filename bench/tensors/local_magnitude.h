/* The magnitude against which an element's error is judged.
 *
 * One tensor can hold scores beside pixel coordinates, or logits beside a mask of -1e9, so its largest value says
 * little about most elements. A slice is all the elements with one index on one axis: a channel, a row or a column. An
 * element's magnitude is the largest in a slice through it, for the slice where that is least. Values that stand far
 * above all the rest, as a mask does, count only for each other. */
#ifndef BENCH_TENSORS_LOCAL_MAGNITUDE_H
#define BENCH_TENSORS_LOCAL_MAGNITUDE_H

#include "bench/common/heap.h"

/* Which slices count. A small one has only a few elements that are not zero. */
typedef enum slice_filter {
    SLICES_ALL = 0, /* small ones too, within limits, so that the fields of a single detection are told apart */
    SLICES_WIDE,    /* no small ones, and no magnitude is below 1/4096 of the largest */
    SLICES_CHANNEL  /* likewise, on the batch and channel axes alone */
} slice_filter;

/* One magnitude for each element of a plain tensor of numbers. NaN and infinity count as 0. */
double *local_magnitudes(const prt_tensor *tensor, slice_filter filter, prt_region *region);

/* The largest finite magnitude that is not a mask's. */
double largest_unmasked(const prt_tensor *tensor);

#endif

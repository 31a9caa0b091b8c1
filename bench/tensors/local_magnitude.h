/* An element's local magnitude: the scale against which its error is judged.
 *
 * One tensor can hold scores beside pixel coordinates, or logits beside a mask of -1e9, so its largest value says
 * little about most elements. A slice is all the elements with one index on one axis: a channel, a row or a column.
 * Each element lies in one slice for each axis. Take the largest magnitude in each of those slices: the smallest of
 * them is the element's local magnitude.
 *
 * Values that stand far above all the rest, as those of an attention mask do, are left out of the other elements'
 * local magnitudes. */
#ifndef BENCH_TENSORS_LOCAL_MAGNITUDE_H
#define BENCH_TENSORS_LOCAL_MAGNITUDE_H

#include "bench/common/heap.h"

/* Which slices count. A slice is wide if it has enough elements that are not zero, and small otherwise. */
typedef enum slice_filter {
    SLICES_ALL = 0, /* small ones too, within limits, so that the fields of a single detection are told apart */
    SLICES_WIDE,    /* no small ones, and no magnitude is below 1/4096 of the largest */
    SLICES_CHANNEL  /* likewise, on the batch and channel axes alone */
} slice_filter;

/* One magnitude for each element of a contiguous tensor of numbers. NaN and infinity count as 0. */
double *local_magnitudes(const prt_tensor *tensor, slice_filter filter, prt_region *region);

/* The largest finite magnitude that is not a mask's. */
double largest_unmasked(const prt_tensor *tensor);

#endif

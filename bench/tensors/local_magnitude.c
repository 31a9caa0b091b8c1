/* Finds a tensor's mask values, measures its slices, and gives each element its local magnitude. */
#include "bench/tensors/local_magnitude.h"

#include <math.h>
#include <string.h>

/* A binade holds the magnitudes with one exponent. These are numbered as a double's bits number them. */
enum { BINADES = 2048, BINADE_OF_ONE = 1023 };

/* A mask is at least 64, and at least 16 times as large as any value below it. */
enum { MIN_MASK_BINADE = BINADE_OF_ONE + 6, MASK_GAP_BINADES = 4 };

/* A slice with fewer non-zero elements can be small by chance, or be a channel that a Relu has nearly silenced. */
enum { MIN_WIDE_SLICE = 8 };

/* An axis this short may list a record's fields. A longer one lists things of one kind. */
enum { MAX_FIELDS = 16 };

/* Lower bounds on a slice's magnitude, as fractions of the whole tensor's. */
#define MIN_FIELD_FRACTION 0x1p-7
#define MIN_WIDE_FRACTION 0x1p-12

typedef struct distribution {
    double *magnitudes; /* of the elements themselves */
    size_t count;
    double mask;    /* magnitudes from this on are a mask's; infinite if there is none */
    double typical; /* within a factor of two above the median of those that are neither zero nor a mask's */
} distribution;

typedef struct slice {
    double largest;           /* of the elements that are not a mask's */
    double largest_with_mask; /* of all its elements */
    size_t nonzero;           /* not counting a mask's */
} slice;

static double magnitude_for(const slice *part, double element, double mask)
{
    return element >= mask ? part->largest_with_mask : part->largest;
}

static size_t binade_of(double magnitude)
{
    uint64_t bits = 0;

    memcpy(&bits, &magnitude, sizeof bits);
    return (size_t)(bits >> 52);
}

/* BINADES if there is no mask. */
static size_t first_mask_binade(const size_t *histogram)
{
    size_t previous = BINADES;

    for (size_t binade = 0; binade < BINADES; binade++) {
        if (histogram[binade] == 0)
            continue;
        if (binade >= MIN_MASK_BINADE && binade > previous + MASK_GAP_BINADES)
            return binade;
        previous = binade;
    }
    return BINADES;
}

static distribution measure_distribution(const prt_tensor *tensor, prt_region *region)
{
    distribution found = {.count = prt_tensor_count(tensor)};
    size_t histogram[BINADES] = {0}, unmasked = 0, median = 0;

    found.magnitudes = ALLOCATE(region, found.count, double);
    prt_load_doubles(tensor->data, tensor->type, 0, found.count, found.magnitudes);
    for (size_t i = 0; i < found.count; i++) {
        found.magnitudes[i] = isfinite(found.magnitudes[i]) ? fabs(found.magnitudes[i]) : 0;
        histogram[binade_of(found.magnitudes[i])] += found.magnitudes[i] > 0;
    }
    const size_t mask = first_mask_binade(histogram);
    for (size_t binade = 0; binade < mask; binade++)
        unmasked += histogram[binade];
    for (size_t below = histogram[0]; 2 * below < unmasked;)
        below += histogram[++median];
    found.mask = ldexp(1, (int)mask - BINADE_OF_ONE);
    found.typical = ldexp(2, (int)median - BINADE_OF_ONE);
    return found;
}

static void add_to_slice(slice *into, double magnitude, double mask)
{
    if (magnitude < mask) {
        into->largest = PRT_MAX(into->largest, magnitude);
        into->nonzero += magnitude > 0;
    }
    into->largest_with_mask = PRT_MAX(into->largest_with_mask, magnitude);
}

static slice measure_whole(const distribution *found)
{
    slice whole = {0};

    for (size_t i = 0; i < found->count; i++)
        add_to_slice(&whole, found->magnitudes[i], found->mask);
    return whole;
}

/* A lower bound on the slice's magnitude. It is infinite for a slice that must not count at all. */
static double floor_of_slice(const slice *part, size_t axis_length, slice_filter filter, const distribution *found,
                             const slice *whole)
{
    if (part->nonzero >= MIN_WIDE_SLICE)
        return filter == SLICES_ALL ? 0 : MIN_WIDE_FRACTION * whole->largest;
    if (filter != SLICES_ALL)
        return INFINITY;
    return axis_length <= MAX_FIELDS ? MIN_FIELD_FRACTION * whole->largest : found->typical;
}

/* Lowers each result to what its slice on this axis allows. */
static void apply_axis(const distribution *found, const slice *whole, const prt_shape *shape, size_t axis,
                       slice_filter filter, double *results)
{
    const size_t length = (size_t)shape->dims[axis], inner = prt_shape_product(shape, axis + 1, shape->rank);
    prt_region region = new_region();
    slice *slices = ALLOCATE(&region, length, slice);

    for (size_t i = 0; i < found->count;)
        for (slice *part = slices; part < slices + length; part++)
            for (const size_t end = i + inner; i < end; i++)
                add_to_slice(part, found->magnitudes[i], found->mask);
    for (slice *part = slices; part < slices + length; part++)
        part->largest = fmax(part->largest, floor_of_slice(part, length, filter, found, whole));
    for (size_t i = 0; i < found->count;)
        for (const slice *part = slices; part < slices + length; part++)
            for (const size_t end = i + inner; i < end; i++)
                results[i] = PRT_MIN(results[i], magnitude_for(part, found->magnitudes[i], found->mask));
    prt_region_release(&region);
}

double *local_magnitudes(const prt_tensor *tensor, slice_filter filter, prt_region *region)
{
    prt_region scratch = new_region();
    const distribution found = measure_distribution(tensor, &scratch);
    const slice whole = measure_whole(&found);
    const size_t axes = filter == SLICES_CHANNEL ? PRT_MIN(tensor->shape.rank, (size_t)2) : tensor->shape.rank;
    double *results = ALLOCATE(region, found.count, double);

    for (size_t i = 0; i < found.count; i++)
        results[i] = magnitude_for(&whole, found.magnitudes[i], found.mask);
    for (size_t axis = 0; axis < axes && found.count > 0; axis++)
        if (tensor->shape.dims[axis] > 1)
            apply_axis(&found, &whole, &tensor->shape, axis, filter, results);
    prt_region_release(&scratch);
    return results;
}

double largest_unmasked(const prt_tensor *tensor)
{
    prt_region region = new_region();
    const distribution found = measure_distribution(tensor, &region);
    const slice whole = measure_whole(&found);

    prt_region_release(&region);
    return whole.largest;
}

/* Fingerprints tensors, finds the order of axes under which two hold the same numbers, and measures their distance. */
#include "bench/checker/conversion/contents.h"

#include "bench/common/random.h"
#include "runtime/graph/strided_copy.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { CHUNK = 512 };

/* An element this far from zero is a mask's. Converters write masks with any such number, or with an infinity. */
#define MIN_MASK 1e4

/* Ten times the distance within which float32 values match. */
#define MIN_SPREAD 1e-3

/* Six axes have 720 orders. A tensor with more is compared only as it lies. */
enum { MAX_PERMUTED_RANK = 6 };

/* A few samples can be this many times as far apart as the whole. */
#define SAMPLE_MARGIN 4.0

static bool is_coded(const contents *value)
{
    return value->grid.step > 0 && !prt_type_is_float(value->tensor->type);
}

static void load_reals(const contents *value, const void *data, size_t first, size_t count, double *reals)
{
    prt_load_doubles(data, value->tensor->type, first, count, reals);
    if (is_coded(value))
        for (size_t i = 0; i < count; i++)
            reals[i] = (float)((reals[i] - value->grid.zero_point) * value->grid.step);
}

static double real_at(const contents *value, size_t position)
{
    double real = 0;

    load_reals(value, value->tensor->data, position, 1, &real);
    return real;
}

/* ---- Fingerprints ---- */

typedef struct tally {
    double sum, power, first;
    size_t ordinary, saturated;
    bool varies;
} tally;

/* Returns the position of the largest ordinary element in the range. */
static size_t tally_range(const contents *value, size_t first, size_t end, tally *sums)
{
    const grid *numbers = &value->grid;
    const double high = numbers->step > 0 ? numbers->high - numbers->step / 2 : INFINITY;
    const double low = numbers->step > 0 && numbers->low < 0 ? numbers->low + numbers->step / 2 : -INFINITY;
    double reals[CHUNK], largest = 0;
    size_t found = PRT_MIN(first, value->count - 1);

    for (; first < end; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, end - first);
        load_reals(value, value->tensor->data, first, length, reals);
        for (size_t i = 0; i < length; i++) {
            const double magnitude = fabs(reals[i]);
            sums->varies |= reals[i] != sums->first;
            sums->saturated += (reals[i] > high) | (reals[i] < low);
            if (reals[i] > -MIN_MASK && magnitude < FLT_MAX) {
                sums->power += magnitude * magnitude;
                sums->sum += reals[i];
                sums->ordinary++;
            }
            if (magnitude > largest && magnitude < MIN_MASK) {
                largest = magnitude;
                found = first + i;
            }
        }
    }
    return found;
}

contents take_fingerprint(const prt_tensor *tensor, grid numbers)
{
    if (!holds_numbers(tensor))
        return (contents){0};
    contents value = {.tensor = tensor, .grid = numbers, .count = prt_tensor_count(tensor), .is_uniform = true};
    if (value.count == 0)
        return value;

    tally sums = {.first = real_at(&value, 0)};
    uint64_t state = 0;
    for (size_t part = 0, parts = SAMPLES / 2; part < parts; part++) {
        value.samples[2 * part] =
            tally_range(&value, value.count * part / parts, value.count * (part + 1) / parts, &sums);
        value.samples[2 * part + 1] = draw_bits(&state) % value.count;
    }
    value.typical = sqrt(sums.power / (double)PRT_MAX(sums.ordinary, 1));
    if (sums.power > 0)
        value.spread = sqrt(fmax(1 - sums.sum * sums.sum / (sums.power * (double)sums.ordinary), 0));
    value.saturated = (double)sums.saturated / (double)value.count;
    value.is_uniform = !sums.varies;
    return value;
}

bool varies_little(const contents *value)
{
    const double deviation = value->typical * value->spread;

    if (value->count <= 1)
        return false;
    return value->is_uniform || value->spread < MIN_SPREAD || deviation < value->grid.step / 2;
}

bool is_featureless(const contents *value)
{
    return varies_little(value) || (value->count > 1 && value->saturated > 0.5);
}

double steps_of_deviation(const contents *value)
{
    return value->typical * value->spread / value->grid.step;
}

static bool is_activation_limit(double bound, double step)
{
    static const double limits[] = {-1, 1, 6};

    for (size_t i = 0; i < PRT_COUNT(limits); i++)
        if (fabs(bound - limits[i]) <= 1.5 * step)
            return true;
    return false;
}

double clipped_share(const contents *value)
{
    if (value->saturated == 0)
        return 0;
    grid calibrated = value->grid;
    if (is_activation_limit(calibrated.low, calibrated.step))
        calibrated.low = -INFINITY;
    if (is_activation_limit(calibrated.high, calibrated.step))
        calibrated.high = INFINITY;
    return take_fingerprint(value->tensor, calibrated).saturated;
}

bool is_erased(const contents *value)
{
    return value->grid.step > MIN_MASK && value->typical == 0;
}

/* ---- Errors ---- */

typedef struct yardstick {
    double low, high, slack, unit;
} yardstick;

static yardstick yardstick_for(const contents *own, const contents *other)
{
    const grid *grids[] = {&own->grid, &other->grid};
    yardstick made = {.low = -INFINITY, .high = INFINITY, .unit = fmax(own->typical, FLT_MIN)};

    for (size_t i = 0; i < PRT_COUNT(grids); i++)
        if (grids[i]->step > 0) {
            made.low = fmax(made.low, grids[i]->low);
            made.high = fmin(made.high, grids[i]->high);
            made.slack = fmax(made.slack, grids[i]->step);
        }
    made.unit = fmax(made.unit, made.slack);
    return made;
}

static inline double clamped(double real, const yardstick *by)
{
    const double raised = PRT_MAX(by->low, real);
    return PRT_MIN(by->high, raised);
}

/* Adds the squares of one element's errors. None counts as more than 1. */
static inline void add_errors(double own, double other, const yardstick *by, distance *sums)
{
    if (own == other)
        return;
    const double error = fabs(clamped(own, by) - clamped(other, by));
    const double unit = PRT_MAX(by->unit, fabs(own));

    if (error < unit) {
        const double total = error / unit, excess = PRT_MAX(error - by->slack, 0) / unit;
        sums->total += total * total;
        sums->excess += excess * excess;
    } else if (!(isnan(own) && isnan(other)) && !(own <= -MIN_MASK && other <= -MIN_MASK && fmin(own, other) < -1e8)) {
        sums->total += 1;
        sums->excess += !(error <= by->slack);
    }
}

/* ---- Alignment ---- */

alignment alignment_of(const prt_tensor *view)
{
    alignment order = {.shape = view->shape};

    memcpy(order.strides, view->strides, sizeof order.strides);
    return order;
}

typedef struct order_search {
    const contents *own, *other;
    yardstick by;
    double wanted[SAMPLES];
    prt_tensor permuted; /* one of the two, without its axes of length 1 */
    bool permutes_own;
    double max_excess, least_total;
    alignment best;
} order_search;

static size_t position_through(const alignment *order, size_t position)
{
    size_t offset = 0;

    for (size_t axis = order->shape.rank; axis-- > 0;) {
        offset += position % (size_t)order->shape.dims[axis] * (size_t)order->strides[axis];
        position /= (size_t)order->shape.dims[axis];
    }
    return offset;
}

static void try_order(order_search *state, const uint8_t *axes)
{
    prt_tensor view = state->permuted;
    distance sums = {0};

    if (state->permutes_own)
        for (size_t axis = 0; axis < view.shape.rank; axis++) {
            view.shape.dims[axis] = state->permuted.shape.dims[axes[axis]];
            view.strides[axis] = state->permuted.strides[axes[axis]];
        }
    else
        prt_tensor_lay_out(&view, axes);

    const alignment order = alignment_of(&view);
    for (size_t i = 0; i < SAMPLES; i++) {
        const double own = real_at(state->own, position_through(&order, state->other->samples[i]));
        add_errors(own, state->wanted[i], &state->by, &sums);
        if (sums.excess > state->max_excess || sums.total >= state->least_total)
            return;
    }
    state->least_total = sums.total;
    state->best = order;
}

static void swap_axes(uint8_t *axes, size_t first, size_t second)
{
    const uint8_t kept = axes[first];

    axes[first] = axes[second];
    axes[second] = kept;
}

/* The order in which the axes lie is tried first, and so wins a tie. */
static void try_orders(order_search *state, uint8_t *axes, size_t fixed)
{
    const size_t rank = state->permuted.shape.rank;

    if (fixed + 1 >= rank || rank > MAX_PERMUTED_RANK) {
        try_order(state, axes);
        return;
    }
    for (size_t axis = fixed; axis < rank && state->least_total > 0; axis++) {
        swap_axes(axes, fixed, axis);
        try_orders(state, axes, fixed + 1);
        swap_axes(axes, fixed, axis);
    }
}

static prt_tensor squeezed(const prt_tensor *tensor)
{
    prt_shape shape = {0};

    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->shape.dims[axis] != 1)
            shape.dims[shape.rank++] = tensor->shape.dims[axis];
    return prt_tensor_wrap(tensor->type, &shape, tensor->data);
}

/* Clamping can change the typical magnitude by any amount, so it tells nothing where there is a grid. */
static bool fingerprints_differ(const contents *own, const contents *other, double allowed)
{
    if (!own->tensor || !other->tensor || own->count != other->count)
        return true;
    if (own->grid.step > 0 || other->grid.step > 0)
        return is_erased(own) && !is_erased(other) && !other->is_uniform;
    return fabs(own->typical - other->typical) > (SAMPLE_MARGIN * allowed + 0.01) * fmax(own->typical, other->typical);
}

bool find_alignment(const contents *own, const contents *other, double allowed, alignment *found)
{
    if (fingerprints_differ(own, other, allowed))
        return false;
    order_search state = {.own = own,
                          .other = other,
                          .by = yardstick_for(own, other),
                          .max_excess = SAMPLES * pow(SAMPLE_MARGIN * allowed, 2),
                          .least_total = own->count > 0 ? INFINITY : 0,
                          .best = alignment_of(own->tensor)};
    uint8_t axes[PRT_MAX_RANK];

    for (size_t i = 0; i < SAMPLES && own->count > 0; i++)
        state.wanted[i] = real_at(other, other->samples[i]);
    for (int side = 0; side < 2 && state.least_total > 0; side++) {
        state.permutes_own = side == 0;
        state.permuted = squeezed(state.permutes_own ? own->tensor : other->tensor);
        prt_order_contiguous(state.permuted.shape.rank, axes);
        try_orders(&state, axes, 0);
    }
    *found = state.best;
    return isfinite(state.least_total);
}

/* ---- Whole tensors ---- */

static prt_tensor view_through(const prt_tensor *tensor, const alignment *order)
{
    prt_tensor view = prt_tensor_wrap(tensor->type, &order->shape, tensor->data);

    memcpy(view.strides, order->strides, sizeof view.strides);
    return view;
}

static const void *elements_through(const prt_tensor *tensor, const alignment *order, prt_region *region)
{
    const prt_tensor view = view_through(tensor, order);
    return prt_tensor_is_contiguous(&view) ? view.data : clone_tensor(region, &view)->data;
}

distance measure_distance(const contents *own, const alignment *order, const contents *other)
{
    PRT_ASSERT(own->count == other->count);
    const yardstick by = yardstick_for(own, other);
    prt_region region = new_region();
    const void *elements = elements_through(own->tensor, order, &region);
    double got[CHUNK], wanted[CHUNK];
    distance sums = {0};

    for (size_t first = 0; first < own->count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, own->count - first);
        load_reals(own, elements, first, length, got);
        load_reals(other, other->tensor->data, first, length, wanted);
        for (size_t i = 0; i < length; i++)
            add_errors(got[i], wanted[i], &by, &sums);
    }
    prt_region_release(&region);

    const double count = (double)PRT_MAX(own->count, 1);
    return (distance){.total = sqrt(sums.total / count), .excess = sqrt(sums.excess / count)};
}

prt_tensor *recode(const contents *own, const alignment *view, prt_type type, grid numbers, prt_region *region)
{
    const bool is_integer = !prt_type_is_float(type), codes = is_integer && numbers.step > 0;

    if (type == own->tensor->type && !(codes && is_coded(own))) {
        const prt_tensor viewed = view_through(own->tensor, view);
        return clone_tensor(region, &viewed);
    }

    prt_region scratch = new_region();
    const void *elements = elements_through(own->tensor, view, &scratch);
    prt_tensor *made = ALLOCATE(region, 1, prt_tensor);
    double reals[CHUNK];

    *made = prt_tensor_wrap(type, &view->shape, must_allocate(region, own->count + PRT_SLACK, prt_type_size(type)));
    for (size_t first = 0; first < own->count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, own->count - first);
        load_reals(own, elements, first, length, reals);
        for (size_t i = 0; i < length && is_integer; i++)
            reals[i] = codes ? rint(reals[i] / numbers.step) + numbers.zero_point : rint(reals[i]);
        prt_store_doubles(made->data, type, first, length, reals);
    }
    prt_region_release(&scratch);
    return made;
}

prt_tensor *recode_like(const contents *other, const contents *own, const alignment *order, prt_region *region)
{
    prt_region scratch = new_region();
    const prt_tensor flat = prt_tensor_wrap(other->tensor->type, &order->shape, other->tensor->data);
    const alignment as_it_lies = alignment_of(&flat);
    const prt_tensor *numbers = recode(other, &as_it_lies, own->tensor->type, own->grid, &scratch);
    prt_tensor *made = clone_tensor(region, own->tensor);
    const prt_tensor target = view_through(made, order);
    prt_copy copy = {0};

    prt_copy_whole(numbers, &target, &copy);
    prt_copy_simplify(&copy);
    prt_copy_run(&copy, numbers->data, target.data, prt_type_size(made->type));
    prt_region_release(&scratch);
    return made;
}

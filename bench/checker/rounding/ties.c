/* Compares labels, and lists such as detections, with the probes' results, to recognise near-ties. */
#include "bench/checker/rounding/ties.h"

#include <math.h>

/* An item is looked for this many places either way. */
enum { SEARCH_RADIUS = 256 };

/* So many probes are judged by the others, to learn what the test makes of a right answer. */
enum { HELD_OUT = 3 };

/* A value is not treated as a list if more than one in this many of a probe's items is new. */
enum { ITEMS_PER_NEW_ONE = 4 };

/* Half precision may replace one in this many. */
enum { ITEMS_PER_HALF_TIE = 10 };

/* After quantization, two items count as the same if they differ by at most MAX_ITEM_NOISE of their list's largest
 * numbers. Their tolerance then grows by ITEM_NOISE_MARGIN times the mean distance by which probes move such numbers.
 */
#define MAX_ITEM_NOISE 0.05
#define ITEM_NOISE_MARGIN 2.0

/* A tensor as `outer` lists of `length` items, each of `inner` numbers. */
typedef struct lists {
    const double *numbers;
    size_t outer, length, inner;
} lists;

typedef struct pool {
    lists runs[2 + MAX_PROBES]; /* the expected value, the unperturbed run, and the probes */
    size_t count;
    double *tolerances; /* [outer, inner]: one for each field of an item, the same at every place in the list */
} pool;

enum { FIRST_PROBE = 2 };

/* What no run in the pool accounts for. */
typedef struct outliers {
    size_t displaced;        /* items that no run has in that place */
    size_t strays;           /* those that no run has even next to that place */
    size_t foreign;          /* items of which there are more, or fewer, than in every run */
    size_t foreign_at_worst; /* set by usual_outliers alone: the most in any held-out probe */
} outliers;

size_t max_ties(size_t count, bool follows_quantization)
{
    return 1 + count / (follows_quantization ? 8 : 20);
}

/* ---- Comparing items ---- */

/* With an axis past the last, every element is an item of one list. */
static lists as_lists(const prt_tensor *tensor, size_t axis, prt_region *region)
{
    const prt_shape *shape = &tensor->shape;
    const size_t count = prt_tensor_count(tensor);
    double *numbers = ALLOCATE(region, count, double);

    prt_load_doubles(tensor->data, tensor->type, 0, count, numbers);
    if (axis >= shape->rank)
        return (lists){.numbers = numbers, .outer = 1, .length = count, .inner = 1};
    return (lists){.numbers = numbers,
                   .outer = prt_shape_product(shape, 0, axis),
                   .length = (size_t)shape->dims[axis],
                   .inner = prt_shape_product(shape, axis + 1, shape->rank)};
}

static const double *item_at(const lists *in, size_t list, size_t place)
{
    return in->numbers + (list * in->length + place) * in->inner;
}

static bool has_item_at(const pool *known, const lists *in, size_t list, size_t place, const double *item)
{
    if (place >= in->length)
        return false;
    const double *own = item_at(in, list, place), *tolerances = known->tolerances + list * in->inner;
    for (size_t i = 0; i < in->inner; i++)
        if (own[i] != item[i] && !(fabs(own[i] - item[i]) <= tolerances[i]) && !(isnan(own[i]) && isnan(item[i])))
            return false;
    return true;
}

static size_t count_near(const pool *known, const lists *in, size_t list, size_t place, const double *item)
{
    const size_t end = PRT_MIN(place + SEARCH_RADIUS + 1, in->length);
    size_t found = 0;

    for (size_t i = place - PRT_MIN(place, (size_t)SEARCH_RADIUS); i < end; i++)
        found += has_item_at(known, in, list, i, item);
    return found;
}

static bool is_displaced(const pool *known, const lists *judged, size_t list, size_t place, size_t radius)
{
    for (const lists *run = known->runs; run < known->runs + known->count; run++)
        for (size_t i = place - PRT_MIN(place, radius); run != judged && i <= place + radius; i++)
            if (has_item_at(known, run, list, i, item_at(judged, list, place)))
                return false;
    return true;
}

static bool is_foreign(const pool *known, const lists *judged, size_t list, size_t place, const double *item)
{
    const size_t own = count_near(known, judged, list, place, item);
    bool has_as_many = false, has_as_few = false;

    for (const lists *run = known->runs; run < known->runs + known->count && !(has_as_many && has_as_few); run++) {
        if (run == judged)
            continue;
        const size_t found = count_near(known, run, list, place, item);
        has_as_many |= found >= own;
        has_as_few |= found <= own;
    }
    return !has_as_many || !has_as_few;
}

/* `judged` may be one of the pool's runs, which then does not count. It stops after `max_foreign`; with 0 it does not
 * look for foreign items. */
static outliers find_outliers(const pool *known, const lists *judged, size_t max_foreign)
{
    const lists *expected = known->runs;
    outliers found = {0};

    for (size_t list = 0; list < judged->outer; list++)
        for (size_t place = 0; place < PRT_MAX(judged->length, expected->length); place++) {
            const double *own = place < judged->length ? item_at(judged, list, place) : NULL;
            if (own && has_item_at(known, expected, list, place, own))
                continue;
            found.displaced += own && is_displaced(known, judged, list, place, 0);
            if (max_foreign == 0)
                continue;
            found.strays += own && is_displaced(known, judged, list, place, 1);
            found.foreign += own && is_foreign(known, judged, list, place, own);
            if (place < expected->length)
                found.foreign += is_foreign(known, judged, list, place, item_at(expected, list, place));
            if (found.foreign > max_foreign)
                return found;
        }
    return found;
}

/* ---- The pool ---- */

static bool agrees_apart_from(const prt_shape *a, const prt_shape *b, size_t axis)
{
    for (size_t i = 0; a->rank == b->rank && i < a->rank; i++)
        if (i != axis && a->dims[i] != b->dims[i])
            return false;
    return a->rank == b->rank;
}

static pool gather_pool(const samples *runs, const prt_tensor *expected, size_t axis, tolerance allowed,
                        prt_region *region)
{
    pool known = {.runs = {as_lists(expected, axis, region)}, .count = 1};
    const lists *first = known.runs;
    double *tolerances = ALLOCATE(region, first->outer * first->inner, double);

    for (size_t i = 0; i < runs->count; i++)
        if (agrees_apart_from(&runs->items[i]->shape, &expected->shape, axis))
            known.runs[known.count++] = as_lists(runs->items[i], axis, region);
    for (size_t i = 0; i < first->outer * first->length * first->inner; i++) {
        const size_t list = i / (first->length * first->inner);
        const size_t field = i % first->inner;
        double *limit = &tolerances[list * first->inner + field];
        const double magnitude = fabs(first->numbers[i]);
        if (prt_type_is_float(expected->type) && isfinite(magnitude))
            *limit = fmax(*limit, allowed.atol + (allowed.rtol + allowed.of_local) * magnitude);
    }
    known.tolerances = tolerances;
    return known;
}

/* The place of the expected item that is nearest to `item` and within MAX_ITEM_NOISE of it, or SIZE_MAX. */
static size_t find_partner(const lists *expected, size_t list, size_t place, const double *item, const double *largest)
{
    const size_t end = PRT_MIN(place + SEARCH_RADIUS + 1, expected->length);
    double nearest = MAX_ITEM_NOISE;
    size_t partner = SIZE_MAX;

    for (size_t other = place - PRT_MIN(place, (size_t)SEARCH_RADIUS); other < end; other++) {
        double distance = 0;
        for (size_t i = 0; i < expected->inner && distance <= nearest; i++)
            distance = fmax(distance, fabs(item_at(expected, list, other)[i] - item[i]) / largest[i]);
        if (distance <= nearest) {
            nearest = distance;
            partner = other;
        }
    }
    return partner;
}

/* Quantization noise moves an item's numbers by more than their tolerance. The probes tell how far. */
static void allow_for_noise(pool *known, size_t list, prt_region *region)
{
    const lists *expected = known->runs;
    double *tolerances = known->tolerances + list * expected->inner,
           *largest = ALLOCATE(region, expected->inner, double);
    double *sums = ALLOCATE(region, expected->inner, double), *counts = ALLOCATE(region, expected->inner, double);

    for (size_t i = 0; i < expected->length * expected->inner; i++)
        largest[i % expected->inner] = fmax(largest[i % expected->inner], fabs(item_at(expected, list, 0)[i]));
    for (const lists *run = known->runs + 1; run < known->runs + known->count; run++)
        for (size_t place = 0; place < run->length; place++) {
            const double *item = item_at(run, list, place);
            const size_t partner = find_partner(expected, list, place, item, largest);
            for (size_t i = 0; partner != SIZE_MAX && i < expected->inner; i++) {
                const double moved = fabs(item[i] - item_at(expected, list, partner)[i]);
                sums[i] += moved > tolerances[i] ? moved : 0;
                counts[i] += moved > tolerances[i];
            }
        }
    for (size_t i = 0; i < expected->inner; i++)
        tolerances[i] += counts[i] > 0 ? ITEM_NOISE_MARGIN * sums[i] / counts[i] : 0;
}

static pool gather_items(const samples *runs, const prt_tensor *expected, size_t axis, tolerance allowed,
                         tie_rules rules, prt_region *region)
{
    pool known = gather_pool(runs, expected, axis, allowed, region);

    for (size_t list = 0; rules.follows_quantization && prt_type_is_float(expected->type) && list < known.runs->outer;
         list++)
        allow_for_noise(&known, list, region);
    return known;
}

/* The outliers of a right answer, estimated by judging a few probes against the other runs. It takes the most moved
 * items of any of them, but the fewest foreign ones, so that one noisy probe cannot hide a fault in one item. */
static outliers usual_outliers(const pool *known, size_t max_foreign)
{
    outliers usual = {.foreign = known->count > FIRST_PROBE ? SIZE_MAX : 0};

    for (size_t i = FIRST_PROBE; i < PRT_MIN(known->count, (size_t)FIRST_PROBE + 2 * HELD_OUT); i += 2) {
        const outliers found = find_outliers(known, &known->runs[i], max_foreign);
        usual.foreign_at_worst = PRT_MAX(usual.foreign_at_worst, found.foreign);
        usual.displaced = PRT_MAX(usual.displaced, found.displaced);
        usual.strays = PRT_MAX(usual.strays, found.strays);
        usual.foreign = PRT_MIN(usual.foreign, found.foreign);
    }
    return usual;
}

/* Counts the elements that differ from the commonest value. A small object must not vanish in a large background. */
static size_t count_foreground(const prt_tensor *tensor)
{
    const size_t count = prt_tensor_count(tensor);
    size_t lead = 0, others = 0;
    double commonest = 0;

    for (size_t i = 0; i < count; i++) { /* Boyer and Moore's vote */
        commonest = lead == 0 ? prt_get_double(tensor, i) : commonest;
        lead = prt_get_double(tensor, i) == commonest ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        others += prt_get_double(tensor, i) != commonest;
    return others;
}

evidence test_decisions(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, tie_rules rules)
{
    const comparison found = compare_values(actual, expected, (tolerance){0});
    if (!found.is_comparable || found.wrong > max_ties(found.count, rules.follows_quantization))
        return EVIDENCE_AGAINST;
    if (found.wrong > 1 + count_foreground(expected) / (rules.follows_quantization ? 4 : 8))
        return EVIDENCE_AGAINST;

    prt_region region = new_region();
    const pool known = gather_pool(runs, expected, PRT_MAX_RANK, (tolerance){0}, &region);
    const lists judged = as_lists(actual, PRT_MAX_RANK, &region);
    const size_t usual = rules.is_last ? usual_outliers(&known, 0).displaced : 0;
    const bool is_tied = find_outliers(&known, &judged, 0).displaced <= 2 * usual;
    prt_region_release(&region);
    return is_tied ? EVIDENCE_FOR : EVIDENCE_AGAINST;
}

static bool has_usual_length(const pool *known, size_t length, bool follows_quantization)
{
    const size_t expected = known->runs->length;
    size_t least = expected, most = expected;

    for (const lists *run = known->runs; run < known->runs + known->count; run++) {
        least = PRT_MIN(least, run->length);
        most = PRT_MAX(most, run->length);
    }
    const size_t change = PRT_MAX(length, expected) - PRT_MIN(length, expected), margin = (most - least) / 4;
    return change <= max_ties(expected, follows_quantization) && length + margin >= least && length <= most + margin;
}

static bool replaces_few_items(const pool *known, const lists *judged)
{
    const size_t most = 1 + judged->outer * judged->length / ITEMS_PER_HALF_TIE;
    size_t new_items = 0;

    for (size_t list = 0; list < judged->outer; list++)
        for (size_t place = 0; place < judged->length && new_items <= most; place++) {
            const double *item = item_at(judged, list, place);
            new_items += !has_item_at(known, known->runs, list, place, item) &&
                         count_near(known, known->runs, list, place, item) == 0;
        }
    return new_items <= most;
}

static evidence test_on_axis(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, size_t axis,
                             tolerance allowed, tie_rules rules)
{
    prt_region region = new_region();
    const pool known = gather_items(runs, expected, axis, allowed, rules, &region);
    const lists judged = as_lists(actual, axis, &region);
    const size_t max_foreign = 1 + judged.outer * judged.length / ITEMS_PER_NEW_ONE;
    const outliers usual = rules.is_last ? usual_outliers(&known, max_foreign) : (outliers){0};
    evidence outcome = usual.foreign > max_foreign ? EVIDENCE_NONE : EVIDENCE_AGAINST;

    if (rules.is_half && !replaces_few_items(&known, &judged)) {
        outcome = EVIDENCE_AGAINST;
    } else if (outcome != EVIDENCE_NONE && has_usual_length(&known, judged.length, rules.follows_quantization)) {
        /* In float a probe is far noisier than a right answer, but after quantization it is only as noisy. */
        const size_t allowed_foreign = 2 * (rules.follows_quantization ? usual.foreign_at_worst : usual.foreign);
        const outliers found = find_outliers(&known, &judged, 1 + allowed_foreign);
        if (found.foreign <= allowed_foreign && found.displaced <= 2 * usual.displaced &&
            found.strays <= 2 * usual.strays)
            outcome = EVIDENCE_FOR;
    }
    prt_region_release(&region);
    return outcome;
}

/* The axis along which the items lie: the one on which the probes bring the fewest new ones. SIZE_MAX if none fits. */
static size_t find_list_axis(const samples *runs, const prt_tensor *actual, const prt_tensor *expected,
                             tolerance allowed, tie_rules rules)
{
    size_t best = SIZE_MAX;
    double least = INFINITY;

    for (size_t axis = 0; axis < expected->shape.rank && least > 0; axis++) {
        const bool is_single = expected->shape.dims[axis] == 1 && axis + 1 < expected->shape.rank;
        if (!agrees_apart_from(&actual->shape, &expected->shape, axis) || (is_single && actual->shape.dims[axis] == 1))
            continue;
        prt_region region = new_region();
        const pool known = gather_items(runs, expected, axis, allowed, rules, &region);
        const size_t items = known.runs->outer * known.runs->length;
        const bool has_every_run = known.count > runs->count;
        double fraction = 2; /* worse than any axis along which all the runs are lists */
        if (has_every_run)
            fraction = (double)usual_outliers(&known, 1 + items).foreign / (double)(1 + items);
        prt_region_release(&region);
        if (fraction < least) {
            least = fraction;
            best = axis;
        }
    }
    return best;
}

evidence test_items(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, tolerance allowed,
                    tie_rules rules)
{
    const size_t axis = find_list_axis(runs, actual, expected, allowed, rules);

    if (axis == SIZE_MAX)
        return EVIDENCE_NONE;
    return test_on_axis(runs, actual, expected, axis, allowed, rules);
}

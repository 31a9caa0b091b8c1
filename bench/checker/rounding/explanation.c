/* Compares a difference with the spread of the probes, to tell whether rounding explains it. */
#include "bench/checker/rounding/explanation.h"

#include "bench/checker/rounding/ties.h"

#include <float.h>
#include <math.h>

/* Most differences are settled by the first few probes. */
enum { FIRST_PROBES = 4, HELD_OUT_PAIRS = 3, TRIED_DRAWS = 8 };

/* A lone error is one of at most three that stand far above all others. That says something only if one batch item
 * has at least 64 elements. */
enum { MAX_LONE_ERRORS = 3, MIN_ELEMENTS_FOR_LONE_ERRORS = 64 };

/* An element may be off by this many times the furthest that a probe moves it. */
#define SPREAD_MARGIN 3.0

/* Quantization noise lands anywhere, as do the errors of a chaotic model. There an element's spread is the local
 * magnitude of all the spreads, which needs less margin. */
#define STEP_MARGIN 1.5

/* After a flip, the power of the errors may be this many times that of the noisiest probe. */
#define POWER_MARGIN 2.0

/* The same where flips set off more flips, whose power varies more from run to run. */
#define CASCADE_MARGIN 4.0

/* Errors of more than a fifth of the values make another answer, whatever caused them. */
#define MAX_TIE_NOISE (0.2 * 0.2)

/* Two results of one value that disagree, with what the probes make of that value. */
typedef struct difference {
    const prt_tensor *actual, *expected;
    tolerance allowed;
    samples runs;
    uint8_t flips;
    bool is_half, is_last;
    bool is_chaotic; /* no quantization flips, and yet most probes put most elements out of tolerance */
} difference;

void keep_worse_output(checked_output *kept, const checked_output *other)
{
    bool is_worse = other->result.max_rel_error > kept->result.max_rel_error;

    if (output_passes(kept) != output_passes(other))
        is_worse = output_passes(kept);
    else if (kept->explanation != other->explanation)
        is_worse = other->explanation > kept->explanation;
    if (is_worse)
        *kept = *other;
}

/* ---- Numeric errors ---- */

static bool is_comparable(const prt_tensor *tensor, const prt_tensor *other)
{
    return holds_numbers(tensor) && tensor->type == other->type && prt_shape_equal(&tensor->shape, &other->shape);
}

static bool is_noisy(const difference *state)
{
    return state->is_chaotic || (state->flips & FLIPS_STEPS);
}

static bool finds_chaos(const difference *state)
{
    size_t chaotic_runs = 0;

    for (size_t run = 1; run < state->runs.count && !(state->flips & FLIPS_STEPS); run++) {
        const comparison found = compare_values(state->runs.items[run], state->runs.items[0], state->allowed);
        chaotic_runs += 2 * found.wrong > found.count;
    }
    return 2 * chaotic_runs > state->runs.count;
}

/* The further tolerance for each element, from all probes but the pair that begins at `held_out`. */
static const float *measure_spread(const difference *state, size_t held_out, prt_region *region)
{
    const prt_tensor *base = state->runs.items[0];
    const size_t count = prt_tensor_count(base);
    float *spread = ALLOCATE(region, count, float);

    for (size_t run = 1; run < state->runs.count; run++) {
        const bool counts = (held_out == 0 || run < held_out || run > held_out + 1);
        for (size_t i = 0; counts && is_comparable(state->runs.items[run], base) && i < count; i++) {
            const double moved = fabs(prt_get_double(state->runs.items[run], i) - prt_get_double(base, i));
            if (moved < FLT_MAX / 8)
                spread[i] = fmaxf(spread[i], (float)moved);
        }
    }
    const prt_tensor as_tensor = prt_tensor_wrap(PRT_FLOAT32, &base->shape, spread);
    const double *nearby = is_noisy(state) ? local_magnitudes(&as_tensor, SLICES_WIDE, region) : NULL;
    for (size_t i = 0; i < count; i++)
        spread[i] = (float)(nearby ? STEP_MARGIN * nearby[i] : SPREAD_MARGIN * spread[i]);
    return spread;
}

static size_t count_outliers(const difference *state, const prt_tensor *actual, const prt_tensor *expected,
                             size_t held_out)
{
    prt_region region = new_region();
    tolerance widened = state->allowed;

    widened.extra = measure_spread(state, held_out, &region);
    const size_t outliers = compare_values(actual, expected, widened).wrong;
    prt_region_release(&region);
    return outliers;
}

/* The probes cannot try every flip, so even a right result has some outliers. This estimates how many, by judging a few
 * probes against the others. */
static size_t usual_outliers(const difference *state)
{
    size_t least = SIZE_MAX;

    for (size_t run = 1; run < PRT_MIN(state->runs.count, (size_t)2 * HELD_OUT_PAIRS); run += 2)
        least = PRT_MIN(least, count_outliers(state, state->runs.items[run], state->runs.items[0], run));
    return least == SIZE_MAX ? 0 : least;
}

/* The least that any probe moves an element beyond its tolerance, which is what one flip does to it. */
static double smallest_jump(const difference *state, size_t position, double otherwise)
{
    const prt_tensor *base = state->runs.items[0];
    const double value = prt_get_double(base, position);
    const double tolerated = (state->allowed.rtol + state->allowed.of_local) * fabs(value) + state->allowed.atol;
    double least = otherwise;

    for (size_t run = 1; run < state->runs.count; run++) {
        if (!is_comparable(state->runs.items[run], base))
            continue;
        const double moved = fabs(prt_get_double(state->runs.items[run], position) - value);
        if (moved > tolerated)
            least = fmin(least, moved);
    }
    return least;
}

/* `largest` is in falling order. If `value` belongs in it, the smallest entry drops out. */
static void insert_among_largest(double *largest, size_t count, double value)
{
    for (size_t place = count; place-- > 0 && value > largest[place];) {
        if (place + 1 < count)
            largest[place + 1] = largest[place];
        largest[place] = value;
    }
}

/* Noise from earlier layers reaches many elements. An error that stands far above the rest can only come from the last
 * rounding, so it must be no larger than one flip there, however noisy the probes are. */
static bool has_lone_error(const difference *state)
{
    const prt_shape *shape = &state->expected->shape;
    double fractions[MAX_LONE_ERRORS + 1] = {
        0}; /* the largest errors as fractions of their spreads, in falling order */
    size_t worst = 0;

    if (shape->rank < 2 || prt_shape_product(shape, 1, shape->rank) < MIN_ELEMENTS_FOR_LONE_ERRORS)
        return false;
    prt_region region = new_region();
    const float *spread = measure_spread(state, 0, &region);
    for (size_t i = 0, count = prt_shape_count(shape); i < count; i++) {
        const double fraction = fabs(prt_get_double(state->actual, i) - prt_get_double(state->expected, i)) / spread[i];
        worst = fraction > fractions[0] ? i : worst;
        insert_among_largest(fractions, PRT_COUNT(fractions), fraction);
    }
    const double unit = spread[worst];
    prt_region_release(&region);
    return fractions[0] * unit > STEP_MARGIN * (fractions[MAX_LONE_ERRORS] * unit + smallest_jump(state, worst, unit));
}

/* The spread of nearby elements may cover one element that no probe happens to move. It must not cover a whole channel
 * of such elements, so this counts the outliers again with each element's own spread. */
static bool moves_steady_elements(const difference *state)
{
    difference alone = *state;
    size_t usual = 0;

    alone.flips = 0;
    const size_t moved = count_outliers(&alone, state->actual, state->expected, 0);
    for (size_t run = 1; run < state->runs.count && moved > 2 * usual + MAX_LONE_ERRORS; run++) {
        const size_t first_of_pair = run % 2 ? run : run - 1;
        usual = PRT_MAX(usual, count_outliers(&alone, state->runs.items[run], state->runs.items[0], first_of_pair));
    }
    return moved > 2 * usual + MAX_LONE_ERRORS;
}

static bool is_within_spread(const difference *state)
{
    const prt_tensor *base = state->runs.items[0];
    double noisiest = 0;

    if (!is_comparable(state->actual, state->expected) || !is_comparable(base, state->expected))
        return false;
    const size_t outliers = count_outliers(state, state->actual, state->expected, 0);
    if (!state->flips && !state->is_chaotic)
        return outliers == 0;
    if (outliers > 0 && (!state->is_last || outliers > 2 * usual_outliers(state)))
        return false;
    if (outliers == 0 && !is_noisy(state))
        return true;
    if ((state->flips & FLIPS_STEPS) && (has_lone_error(state) || moves_steady_elements(state)))
        return false;
    for (size_t run = 1; run < state->runs.count; run++) {
        const double noise = relative_noise(state->runs.items[run], base);
        noisiest = isfinite(noise) ? fmax(noisiest, noise) : noisiest;
    }
    return relative_noise(state->actual, state->expected) <= POWER_MARGIN * noisiest;
}

/* Errors that are small beside a whole row or channel, though not beside an element that sums to nearly nothing. */
static bool is_slight(const difference *state, comparison *found)
{
    const tolerance usual = state->allowed;
    const tolerance wide = {.atol = usual.atol, .of_local = 4 * usual.of_local, .slices = SLICES_WIDE};

    *found = compare_values(state->actual, state->expected, wide);
    return usual.of_local > 0 && found->ok && found->max_abs_error <= usual.atol + usual.of_local * found->largest;
}

/* A flip moves a dequantized value by whole steps, so any other error has another cause. */
static bool moves_by_whole_steps(const prt_tensor *actual, const prt_tensor *expected, double step, tolerance allowed)
{
    for (size_t i = 0, count = prt_tensor_count(expected); i < count; i++) {
        const double wanted = prt_get_double(expected, i), error = prt_get_double(actual, i) - wanted;
        if (fabs(remainder(error, step)) > (allowed.rtol + allowed.of_local / 16) * fabs(wanted) + step / 64)
            return false;
    }
    return true;
}

/* Whether nearly every probe gives another answer than the one before it. A few ties cannot do that, only flips that
 * set off more flips, as in a quantized speech synthesizer. */
static bool is_scrambled(const difference *state)
{
    const samples *runs = &state->runs;
    size_t apart = 0;

    if (!state->is_last || state->is_half || state->allowed.of_local == 0 || !(state->flips & FLIPS_STEPS) ||
        (state->flips & FLIPS_ITEMS) || !prt_type_is_float(state->expected->type))
        return false;
    for (size_t run = 1; run < runs->count; run++)
        apart += relative_noise(runs->items[run], runs->items[run - 1]) > MAX_TIE_NOISE;
    return runs->count > FIRST_PROBES && 4 * apart >= 3 * runs->count;
}

/* All that can be asked of a scrambled value: its size and its magnitude are like those of the probes. */
static bool is_like_the_probes(const samples *runs, const prt_tensor *value)
{
    double fewest = INFINITY, most = 0, quietest = INFINITY, loudest = 0;
    const double count = (double)prt_tensor_count(value), magnitude = largest_magnitude(value);

    for (size_t run = 0; run < runs->count; run++) {
        fewest = fmin(fewest, (double)prt_tensor_count(runs->items[run]));
        most = fmax(most, (double)prt_tensor_count(runs->items[run]));
        quietest = fmin(quietest, largest_magnitude(runs->items[run]));
        loudest = fmax(loudest, largest_magnitude(runs->items[run]));
    }
    const double margin = most - fewest;
    return value->shape.rank == runs->items[0]->shape.rank && find_nan(value, true) == SIZE_MAX &&
           count >= fewest - margin && count <= most + margin && magnitude >= quietest / SPREAD_MARGIN &&
           magnitude <= loudest * SPREAD_MARGIN;
}

/* ---- Choices ---- */

/* Labels, indices and masks, even as floats. A quantized value is a magnitude. */
static bool holds_decisions(const prt_tensor *tensor, uint8_t flips)
{
    if (!prt_type_is_float(tensor->type))
        return !(flips & FLIPS_STEPS) || tensor->type == PRT_BOOL || prt_type_size(tensor->type) > 2;
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        if (prt_get_double(tensor, i) != 0 && prt_get_double(tensor, i) != 1)
            return false;
    return flips & FLIPS_ELEMENTS;
}

static evidence test_choices(const difference *state)
{
    const tie_rules rules = {
        .follows_quantization = state->flips & FLIPS_STEPS, .is_half = state->is_half, .is_last = state->is_last};

    if (state->flips & FLIPS_ITEMS) {
        const evidence found = test_items(&state->runs, state->actual, state->expected, state->allowed, rules);
        if (found != EVIDENCE_NONE)
            return found;
    }
    if ((state->flips & (FLIPS_ELEMENTS | FLIPS_ITEMS)) && holds_decisions(state->expected, state->flips))
        return test_decisions(&state->runs, state->actual, state->expected, rules);
    return EVIDENCE_NONE;
}

static explanation choose_explanation(const difference *state, const comparison *found)
{
    const bool is_rare = found->wrong <= max_ties(found->count, false);

    if (state->flips && !state->is_chaotic &&
        (is_rare || relative_noise(state->actual, state->expected) <= MAX_TIE_NOISE))
        return EXPLANATION_NEAR_TIE;
    /* More precision would fix what half or a quantization amplifies, so that still counts as wrong. */
    if (state->is_half || (state->flips & FLIPS_STEPS) || state->allowed.of_local == 0)
        return EXPLANATION_NONE;
    return EXPLANATION_AMPLIFIED;
}

static void judge_difference(const difference *state, checked_output *verdict)
{
    const evidence choices = test_choices(state);
    comparison slight;

    if (is_scrambled(state) && is_like_the_probes(&state->runs, state->actual) &&
        is_like_the_probes(&state->runs, state->expected)) {
        verdict->explanation = EXPLANATION_AMPLIFIED;
        return;
    }
    if (choices == EVIDENCE_FOR)
        verdict->explanation = EXPLANATION_NEAR_TIE;
    if (choices != EVIDENCE_NONE || !is_within_spread(state))
        return;
    if (is_slight(state, &slight))
        verdict->result = slight;
    else
        verdict->explanation = choose_explanation(state, &verdict->result);
}

void explain_difference(probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected,
                        tolerance allowed, checked_output *verdict)
{
    const size_t counts[] = {FIRST_PROBES, MAX_PROBES};

    if (!holds_numbers(actual) || !holds_numbers(expected) || actual->type != expected->type)
        return;
    if (verdict->result.is_comparable && !isfinite(verdict->result.max_abs_error))
        return;
    const double step = quantization_step(&probes->map, slot);
    if (step > 0 && verdict->result.is_comparable && !moves_by_whole_steps(actual, expected, step, allowed))
        return;

    /* A few probes first, and then all. If all have run for another value, there is no use in looking at a few. */
    const size_t first = probes->attempts == MAX_PROBES ? 1 : 0;
    for (size_t i = first; i < PRT_COUNT(counts) && !output_passes(verdict); i++) {
        run_probes(probes, counts[i]);
        difference state = {.actual = actual,
                            .expected = expected,
                            .allowed = allowed,
                            .runs = samples_of(probes, slot),
                            .flips = probes->flips[slot],
                            .is_half = probes->is_half,
                            .is_last = counts[i] == MAX_PROBES};
        state.is_chaotic = finds_chaos(&state);
        if (state.runs.count > 1)
            judge_difference(&state, verdict);
    }
}

bool has_noise_of_probes(const probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected)
{
    const samples runs = samples_of(probes, slot);
    double noisiest = 0;

    if (runs.count <= FIRST_PROBES || !(probes->flips[slot] & FLIPS_STEPS) || (probes->flips[slot] & FLIPS_ITEMS) ||
        find_nan(actual, true) != SIZE_MAX)
        return false;
    for (size_t run = 1; run < runs.count; run++) {
        const double noise = relative_noise(runs.items[run], runs.items[0]);
        noisiest = isfinite(noise) ? fmax(noisiest, noise) : noisiest;
    }
    return relative_noise(actual, expected) <= CASCADE_MARGIN * noisiest;
}

bool is_random_value(const model_map *map, const input_set *inputs, const prt_options *like, prt_value_id value)
{
    prt_options options = default_options_for(like, PRT_BACKEND_CPU);
    prt_region region = new_region();
    graph_value first = {value, NULL}, other = first;
    bool changes = false;

    prt_status status = compute_values(map->graphs->graph, inputs, &options, (value_list){&first, 1}, &region, NULL);
    for (options.fixed_draw = 2; options.fixed_draw <= TRIED_DRAWS && status == PRT_OK && !changes;
         options.fixed_draw++) {
        status = compute_values(map->graphs->graph, inputs, &options, (value_list){&other, 1}, &region, NULL);
        changes = status == PRT_OK && !compare_values(other.tensor, first.tensor, (tolerance){0}).ok;
    }
    prt_region_release(&region);
    return changes;
}

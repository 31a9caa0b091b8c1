#include "bench/checker/rounding/explanation.h"

#include "bench/checker/rounding/ties.h"

#include <float.h>
#include <math.h>

/* Most differences are settled by the first few probes. */
enum { FIRST_PROBES = 4, HELD_OUT_PAIRS = 3, TRIED_DRAWS = 8 };

/* Up to three errors can be lone ones, among at least 64 elements that come from the same input. */
enum { LONE_ERRORS = 3, MIN_CROWD = 64 };

/* An element may be off by this many times the furthest that a probe moves it. */
#define SPREAD_MARGIN 3.0

/* Quantization noise lands anywhere, as do the errors of a chaotic model. There the furthest is taken over an element's
 * neighbours too, and needs less margin. */
#define STEP_MARGIN 1.5

/* After a flip, the power of the errors may be this many times that of the noisiest probe. */
#define POWER_MARGIN 2.0

/* Errors of more than a fifth of the values make another answer, whatever caused them. */
#define MAX_TIE_NOISE (0.2 * 0.2)

typedef struct hearing {
    const prt_tensor *actual, *expected;
    tolerance allowed;
    samples runs;
    uint8_t flips;
    bool is_half, is_last;
    bool is_chaotic; /* no quantization flips, and yet most probes put most elements out of tolerance */
} hearing;

/* ---- Errors of degree ---- */

static bool has_form_of(const prt_tensor *tensor, const prt_tensor *other)
{
    return holds_numbers(tensor) && tensor->type == other->type && prt_shape_equal(&tensor->shape, &other->shape);
}

static bool is_noisy(const hearing *state)
{
    return state->is_chaotic || (state->flips & FLIPS_STEPS);
}

static bool finds_chaos(const hearing *state)
{
    size_t wild = 0;

    for (size_t run = 1; run < state->runs.count && !(state->flips & FLIPS_STEPS); run++) {
        const comparison found = compare_values(state->runs.items[run], state->runs.items[0], state->allowed);
        wild += 2 * found.wrong > found.count;
    }
    return 2 * wild > state->runs.count;
}

/* The further allowance for each element, from all probes but the pair that begins at `held_out`. */
static const float *measure_spread(const hearing *state, size_t held_out, prt_region *region)
{
    const prt_tensor *base = state->runs.items[0];
    const size_t count = prt_tensor_count(base);
    float *spread = ALLOCATE(region, count, float);

    for (size_t run = 1; run < state->runs.count; run++) {
        const bool counts = (held_out == 0 || run < held_out || run > held_out + 1);
        for (size_t i = 0; counts && has_form_of(state->runs.items[run], base) && i < count; i++) {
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

static size_t count_outliers(const hearing *state, const prt_tensor *actual, const prt_tensor *expected,
                             size_t held_out)
{
    prt_region region = new_region();
    tolerance widened = state->allowed;

    widened.extra = measure_spread(state, held_out, &region);
    const size_t outliers = compare_values(actual, expected, widened).wrong;
    prt_region_release(&region);
    return outliers;
}

/* Flips are too many for the probes to try them all. This is how often that leaves a probe itself unexplained. */
static size_t usual_outliers(const hearing *state)
{
    size_t least = SIZE_MAX;

    for (size_t run = 1; run < PRT_MIN(state->runs.count, (size_t)2 * HELD_OUT_PAIRS); run += 2)
        least = PRT_MIN(least, count_outliers(state, state->runs.items[run], state->runs.items[0], run));
    return least == SIZE_MAX ? 0 : least;
}

/* The least that any probe moves an element beyond its tolerance, which is what one flip does to it. */
static double smallest_jump(const hearing *state, size_t position, double otherwise)
{
    const prt_tensor *base = state->runs.items[0];
    const double value = prt_get_double(base, position);
    const double tolerated = (state->allowed.rtol + state->allowed.of_local) * fabs(value) + state->allowed.atol;
    double least = otherwise;

    for (size_t run = 1; run < state->runs.count; run++) {
        if (!has_form_of(state->runs.items[run], base))
            continue;
        const double moved = fabs(prt_get_double(state->runs.items[run], position) - value);
        if (moved > tolerated)
            least = fmin(least, moved);
    }
    return least;
}

/* Noise from earlier layers reaches many elements. One that stands far above the rest of its run's errors can only be
 * the last rounding's doing, however noisy the probes are. */
static bool has_lone_error(const hearing *state)
{
    const prt_shape *shape = &state->expected->shape;
    double shares[LONE_ERRORS + 1] = {0}; /* the largest errors as shares of their spreads, in falling order */
    size_t worst = 0;

    if (shape->rank < 2 || prt_shape_product(shape, 1, shape->rank) < MIN_CROWD)
        return false;
    prt_region region = new_region();
    const float *spread = measure_spread(state, 0, &region);
    for (size_t i = 0, count = prt_shape_count(shape); i < count; i++) {
        const double share = fabs(prt_get_double(state->actual, i) - prt_get_double(state->expected, i)) / spread[i];
        worst = share > shares[0] ? i : worst;
        for (size_t place = LONE_ERRORS + 1; place-- > 0 && share > shares[place];) {
            shares[PRT_MIN(place + 1, (size_t)LONE_ERRORS)] = shares[place];
            shares[place] = share;
        }
    }
    const double unit = spread[worst];
    prt_region_release(&region);
    return shares[0] * unit > STEP_MARGIN * (shares[LONE_ERRORS] * unit + smallest_jump(state, worst, unit));
}

/* Neighbours vouch for an element that no probe happens to move, but not for a whole channel of such elements. */
static bool moves_steady_elements(const hearing *state)
{
    hearing alone = *state;
    size_t usual = 0;

    alone.flips = 0;
    const size_t moved = count_outliers(&alone, state->actual, state->expected, 0);
    for (size_t run = 1; run < state->runs.count && moved > 2 * usual + LONE_ERRORS; run++)
        usual = PRT_MAX(usual,
                        count_outliers(&alone, state->runs.items[run], state->runs.items[0], run % 2 ? run : run - 1));
    return moved > 2 * usual + LONE_ERRORS;
}

static bool is_within_spread(const hearing *state)
{
    const prt_tensor *base = state->runs.items[0];
    double noisiest = 0;

    if (!has_form_of(state->actual, state->expected) || !has_form_of(base, state->expected))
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
static bool is_slight(const hearing *state, comparison *found)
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

static evidence weigh_choices(const hearing *state)
{
    const tie_rules rules = {
        .follows_quantization = state->flips & FLIPS_STEPS, .is_half = state->is_half, .is_last = state->is_last};

    if (state->flips & FLIPS_ITEMS) {
        const evidence found = weigh_items(&state->runs, state->actual, state->expected, state->allowed, rules);
        if (found != EVIDENCE_NONE)
            return found;
    }
    if ((state->flips & (FLIPS_ELEMENTS | FLIPS_ITEMS)) && holds_decisions(state->expected, state->flips))
        return weigh_decisions(&state->runs, state->actual, state->expected, rules);
    return EVIDENCE_NONE;
}

static excuse name_excuse(const hearing *state, const comparison *found)
{
    const bool is_rare = found->wrong <= most_ties(found->count, false);

    if (state->flips && !state->is_chaotic &&
        (is_rare || relative_noise(state->actual, state->expected) <= MAX_TIE_NOISE))
        return EXCUSE_NEAR_TIE;
    /* What half or a quantization amplifies, more precision would mend. */
    if (state->is_half || (state->flips & FLIPS_STEPS) || state->allowed.of_local == 0)
        return EXCUSE_NONE;
    return EXCUSE_AMPLIFIED;
}

static void hear(const hearing *state, checked_output *verdict)
{
    const evidence choices = weigh_choices(state);
    comparison slight;

    if (choices == EVIDENCE_FOR)
        verdict->excuse = EXCUSE_NEAR_TIE;
    if (choices != EVIDENCE_NONE || !is_within_spread(state))
        return;
    if (is_slight(state, &slight))
        verdict->result = slight;
    else
        verdict->excuse = name_excuse(state, &verdict->result);
}

void seek_excuse(probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected,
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
    for (size_t i = probes->attempts == MAX_PROBES; i < PRT_COUNT(counts) && !output_passes(verdict); i++) {
        run_probes(probes, counts[i]);
        hearing state = {.actual = actual,
                         .expected = expected,
                         .allowed = allowed,
                         .runs = samples_of(probes, slot),
                         .flips = probes->flips[slot],
                         .is_half = probes->is_half,
                         .is_last = counts[i] == MAX_PROBES};
        state.is_chaotic = finds_chaos(&state);
        if (state.runs.count > 1)
            hear(&state, verdict);
    }
}

bool depends_on_draws(const model_map *map, const input_set *inputs, const prt_options *like, prt_value_id value)
{
    prt_options options = plain_options(like, PRT_BACKEND_CPU);
    prt_region region = new_region();
    held_value first = {value, NULL}, other = first;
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

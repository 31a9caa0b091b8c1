/* Runs the model on a series of textures, and estimates the noise that rounding and saturation add under each. */
#include "bench/checker/conversion/calibration/input_search.h"

#include "bench/checker/conversion/traits.h"
#include "bench/common/console.h"
#include "bench/inputs/random_inputs.h"

#include <math.h>

/* A rougher texture shows more of a wrong resize or padding, and is worth this much more noise power: -33 dB. */
#define NOISE_MARGIN 5e-4

/* Smaller values, such as a channel's mean, count for less. Their ranges come from few samples, and fit no input well.
 */
enum { FULL_WEIGHT_COUNT = 1024 };

static const double correlations[] = {0, 0.8, 0.95, 0.99}, contrasts[] = {1, 0.5, 0.15};

/* A calibrated range always includes zero, so data with an offset lie towards one end of it. */
static const double levels[] = {0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9};
#define OFF_CENTRE_CONTRAST 0.3

/* Each round of refinement tries four neighbours of the best texture, and halves its steps if none is better. */
enum {
    REFINEMENTS = 4,
    MAX_TRIALS = PRT_COUNT(correlations) * (PRT_COUNT(contrasts) + 1) + PRT_COUNT(levels) + 4 * (size_t)REFINEMENTS
};

/* ---- One texture ---- */

typedef struct noise_meter {
    const model_map *map;
    const value_traits *traits;
    double power, weight; /* sums over the values; each power is relative to the value's variance */
} noise_meter;

static void ignore_step(void *data, const prt_step *step)
{
    (void)data;
    (void)step;
}

/* Rounding has a variance of a twelfth of a squared step. A saturated element is off by about a standard deviation. */
static void meter_value(void *data, const prt_step *step, size_t slot, prt_tensor *output)
{
    noise_meter *meter = data;

    (void)step;
    if (slot >= meter->map->graphs->graph->value_count ||
        !is_quantized_activation(meter->map->graphs, meter->traits, (prt_value_id)slot))
        return;
    prt_region region = new_region();
    const contents value = take_fingerprint(clone_tensor(&region, output), meter->traits[slot].grid);
    const double steps = fmax(steps_of_deviation(&value), 1);
    const double weight = sqrt((double)PRT_MIN(value.count, FULL_WEIGHT_COUNT));

    meter->power += weight * (1 / (12 * steps * steps) + clipped_share(&value));
    meter->weight += weight;
    prt_region_release(&region);
}

/* The mean over the quantized values, or infinity if the run fails. */
static double measure_noise(noise_meter meter, prt_context *context, const input_set *inputs)
{
    prt_region region = new_region();
    reference run = new_reference(meter.map, *inputs, &region);
    const prt_status status =
        record_run(&run, meter.map, context, &(run_editor){ignore_step, meter_value, &meter}, NULL);

    forget_reference(&run);
    prt_region_release(&region);
    return status == PRT_OK ? meter.power / fmax(meter.weight, 1) : INFINITY;
}

/* ---- The search ---- */

typedef struct texture_search {
    noise_meter meter;
    prt_context *context;
    input_set *inputs;
    texture tried[MAX_TRIALS];
    double noises[MAX_TRIALS];
    size_t count, best;
} texture_search;

/* Does nothing once a texture is quiet enough, or if the model has refused the first. */
static void try_texture(texture_search *state, texture look)
{
    if (state->count > 0 && (state->noises[state->best] <= NOISE_MARGIN || isinf(state->noises[0])))
        return;
    PRT_ASSERT(state->count < MAX_TRIALS);
    show_progress("choosing random inputs", state->count, MAX_TRIALS);
    state->inputs->texture = state->tried[state->count] = look;
    draw_inputs(state->inputs);
    state->noises[state->count] = measure_noise(state->meter, state->context, state->inputs);
    if (state->noises[state->count] < state->noises[state->best])
        state->best = state->count;
    state->count++;
}

static void refine_exposure(texture_search *state)
{
    double shift = 0.04, factor = 1.5;

    for (int round = 0; round < REFINEMENTS && state->best > 0; round++) {
        const size_t before = state->best;
        const texture from = state->tried[before];

        try_texture(state, (texture){from.correlation, from.contrast, from.level - shift});
        try_texture(state, (texture){from.correlation, from.contrast, from.level + shift});
        try_texture(state, (texture){from.correlation, from.contrast / factor, from.level});
        try_texture(state, (texture){from.correlation, from.contrast * factor, from.level});
        if (state->best == before) {
            shift /= 2;
            factor = sqrt(factor);
        }
    }
}

static texture roughest_quiet_texture(const texture_search *state)
{
    size_t chosen = state->best;

    for (size_t i = 0; i < state->count; i++)
        if (state->noises[i] <= state->noises[state->best] + NOISE_MARGIN &&
            state->tried[i].correlation < state->tried[chosen].correlation)
            chosen = i;
    return state->tried[chosen];
}

static texture choose_texture(texture_search *state)
{
    try_texture(state, (texture){0});
    for (size_t i = 0; i < PRT_COUNT(correlations); i++)
        for (size_t j = 0; j < PRT_COUNT(contrasts); j++)
            try_texture(state, (texture){correlations[i], contrasts[j], 0.5});

    const double correlation = state->tried[state->best].correlation;
    for (size_t i = 0; i < PRT_COUNT(levels); i++)
        try_texture(state, (texture){correlation, OFF_CENTRE_CONTRAST, levels[i]});
    refine_exposure(state);

    const texture refined = state->tried[state->best];
    for (size_t i = 0; i < PRT_COUNT(correlations) && correlations[i] < refined.correlation; i++)
        try_texture(state, (texture){correlations[i], refined.contrast, refined.level});
    return roughest_quiet_texture(state);
}

void fit_random_inputs(const model_map *map, input_set *inputs, const prt_options *like)
{
    prt_region region = new_region();
    const noise_meter meter = {.map = map, .traits = find_traits(map->graphs, &region)};

    if (has_random_inputs(inputs) && is_calibrated(map->graphs, meter.traits)) {
        prt_options options = default_options_for(like, PRT_BACKEND_CPU);
        session opened;

        options.skip_fusion = true;
        if (open_session(map->model, &options, &opened, NULL) == PRT_OK) {
            inputs->texture =
                choose_texture(&(texture_search){.meter = meter, .context = opened.context, .inputs = inputs});
            draw_inputs(inputs);
        }
        close_session(&opened);
    }
    prt_region_release(&region);
}

/* Looks for outputs that are far from the source's, and for values that saturate or that span only a few steps. */
#include "bench/checker/conversion/calibration/doubts.h"

#include "bench/common/text.h"
#include "bench/inputs/random_inputs.h"

#include <math.h>

/* Below this signal-to-noise ratio, the error is more than half as large as the output itself. */
#define MIN_DECIBELS 6.0

/* An output that has to vouch for the operators before it must be within a fifth of the source's. With random
 * inputs it must be within a tenth, since real ones would probably keep the values matching. */
#define MIN_UNTRACED_DECIBELS 14.0
#define MIN_UNTRACED_RANDOM_DECIBELS 20.0

#define MAX_CLIPPED_SHARE 0.5

/* A wrong resize or padding moves a value by a fraction of its standard deviation, and a match allows one step. */
#define MIN_STEPS 3.0

/* Fewer elements may be alike by chance, and a grid with fewer steps is coarse on any input. */
enum { MIN_JUDGED_COUNT = 16, MIN_JUDGED_STEPS = 200 };

/* Whether a calibrated model's values stop matching so long before the output that a fault there could be missed. */
static bool is_untraced_output(const attempt *tried, size_t index)
{
    const trace *run = &tried->found.converted;
    const traced_value *output = &run->values[run->map->graph->outputs[index]];

    return is_calibrated(run->map, run->side->traits) && (tried->is_unmatched[index] || is_untraced(output));
}

const char *doubt_output(const contents *converted, const contents *source, const checked_output *verdict,
                         const attempt *tried, size_t index, prt_region *region)
{
    const comparison *compared = &verdict->result;

    if (!converted->tensor || !source->tensor || !compared->is_comparable || compared->count == 0)
        return NULL;

    /* Small probabilities have a poor ratio even when each is rounded to the nearest step. */
    const double step = fmax(converted->grid.step, source->grid.step);
    if (sqrt(compared->noise / (double)compared->count) <= step)
        return NULL;

    const double clipped = fmax(clipped_share(converted), clipped_share(source));
    if (clipped > MAX_CLIPPED_SHARE)
        return format_text(region, "%.0f%% of output \"%s\" saturates", 100 * clipped, verdict->name);

    const double decibels = 10 * log10(compared->signal / compared->noise);
    if (decibels < MIN_DECIBELS)
        return format_text(region, "output \"%s\" is far from the source's, at a signal-to-noise ratio of %.1f dB",
                           verdict->name, decibels);

    const double needed =
        has_random_inputs(tried->models.inputs) ? MIN_UNTRACED_RANDOM_DECIBELS : MIN_UNTRACED_DECIBELS;
    if (decibels < needed && is_untraced_output(tried, index))
        return format_text(region,
                           "output \"%s\" has a signal-to-noise ratio of only %.1f dB, and the values before it are "
                           "too noisy to be matched",
                           verdict->name, decibels);
    return NULL;
}

const char *doubt_activations(const trace *converted, prt_region *region)
{
    size_t judged = 0, unfit = 0;

    for (prt_value_id id = 0; id < converted->map->graph->value_count; id++) {
        const contents *value = &converted->values[id].contents;
        if (!value->tensor || !is_quantized_activation(converted->map, converted->side->traits, id) ||
            value->count < MIN_JUDGED_COUNT || value->grid.high - value->grid.low < MIN_JUDGED_STEPS * value->grid.step)
            continue;
        judged++;
        unfit += steps_of_deviation(value) < MIN_STEPS || clipped_share(value) > MAX_CLIPPED_SHARE;
    }
    if (2 * unfit <= judged)
        return NULL;
    return format_text(region, "most quantized values (%zu of %zu) saturate or span only a few steps", unfit, judged);
}

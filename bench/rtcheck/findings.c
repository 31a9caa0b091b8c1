/* Merges the checks of all workloads, and words the sentences that every report shares. */
#include "bench/checker/remedies/pins.h"
#include "bench/common/text.h"
#include "bench/inputs/random_inputs.h"
#include "bench/rtcheck/report.h"

#include <string.h>

static bool is_listed(const findings *found, const culprit *other)
{
    for (const culprit *each = found->culprits; each != found->culprits + found->culprit_count; each++)
        if (each->kind == other->kind && each->nodes.count == other->nodes.count &&
            (each->nodes.count == 0 || each->nodes.items[0] == other->nodes.items[0]))
            return true;
    return false;
}

static bool has_later_step(const culprit *first, const culprit *second)
{
    return first->step && second->step && first->step->position > second->step->position;
}

static void merge_culprits(findings *found, const check *result, prt_region *region)
{
    const char *folder = result->expected->inputs.folder;

    for (const culprit *each = result->culprits; each != result->culprits + result->culprit_count; each++) {
        if (is_listed(found, each))
            continue;
        culprit *place = APPEND(region, found->culprits, found->culprit_count);
        for (; place > found->culprits && has_later_step(place - 1, each); place--)
            place[0] = place[-1];
        *place = *each;
        if (found->workload_count > 1 && !found->series)
            place->cause = format_text(region, "%s (with the inputs in %s)", each->cause, folder);
    }
}

static void merge_goldens(findings *found, const golden_set *goldens, prt_region *region)
{
    for (const golden *saved = goldens->items; saved != goldens->items + goldens->count; saved++) {
        *APPEND(region, found->goldens, found->golden_count) =
            (golden_outcome){saved->file.path, saved->verdict, saved->is_transposed};
        for (size_t i = 0; i < found->output_count; i++)
            if (strcmp(found->outputs[i].name, saved->name) == 0)
                keep_worse_output(&found->outputs[i], &saved->verdict);
    }
}

static void merge_notes(findings *found, text_list notes, prt_region *region)
{
    for (size_t i = 0; i < notes.count; i++)
        if (!has_text(found->notes, notes.items[i]))
            *APPEND(region, found->notes.items, found->notes.count) = notes.items[i];
}

/* Of a series, the last run is shown: a token's run says more than the prompt's. */
static void merge_series(findings *found, prt_region *region)
{
    const series_check *runs = found->series;

    found->shown = &runs->checks[runs->workloads.count - 1];
    for (size_t i = 0; i < found->output_count; i++)
        keep_worse_output(&found->outputs[i], &runs->outputs[i]);
    merge_notes(found, runs->notes, region);
}

void merge_conversion(conversion *merged, const conversion *other)
{
    merged->is_sound &= other->is_sound;
    if (!other->doubt)
        merged->doubt = NULL;
    merged->matched_count = PRT_MIN(merged->matched_count, other->matched_count);
    for (size_t i = 0; i < PRT_MIN(merged->output_count, other->output_count); i++)
        keep_worse_output(&merged->outputs[i].verdict, &other->outputs[i].verdict);
}

/* An output that agrees with the source, or differs only by its noise, shows how the backend fared. */
static void merge_wrong_conversions(findings *found)
{
    for (size_t i = 0; i < found->conversion->output_count; i++) {
        const checked_output *verdict = &found->conversion->outputs[i].verdict;
        for (size_t j = 0; j < found->output_count && !output_passes(verdict); j++)
            if (strcmp(found->outputs[j].name, verdict->name) == 0)
                keep_worse_output(&found->outputs[j], verdict);
    }
}

void merge_checks(findings *found, const check *checks, workload_list workloads, prt_region *region)
{
    const bool passes = checks_pass(checks, workloads.count);

    found->is_inconclusive = passes && found->conversion && found->conversion->doubt;
    found->ok = passes && !found->is_inconclusive;
    found->workload_count = workloads.count;
    found->shown = checks;
    found->output_count = checks->output_count;
    found->outputs = memcpy(ALLOCATE(region, checks->output_count, checked_output), checks->outputs,
                            checks->output_count * sizeof *checks->outputs);
    for (size_t i = 0; i < workloads.count; i++) {
        const check *result = &checks[i];
        if (check_passes(found->shown) && !check_passes(result))
            found->shown = result;
        for (size_t j = 0; j < result->output_count; j++)
            keep_worse_output(&found->outputs[j], &result->outputs[j]);
        merge_notes(found, result->notes, region);
        found->has_nan_output |= result->has_nan_output;
        merge_culprits(found, result, region);
        merge_goldens(found, &workloads.items[i].goldens, region);
    }
    if (found->series)
        merge_series(found, region);
    if (found->conversion)
        merge_wrong_conversions(found);
}

static bool has_explanation(const findings *found, explanation reason)
{
    for (size_t i = 0; i < found->output_count; i++)
        if (found->outputs[i].explanation == reason)
            return true;
    for (size_t i = 0; i < found->golden_count; i++)
        if (found->goldens[i].verdict.explanation == reason)
            return true;
    for (size_t i = 0; found->conversion && i < found->conversion->output_count; i++)
        if (found->conversion->outputs[i].verdict.explanation == reason)
            return true;
    return false;
}

static const char *describe_explanations(const findings *found, prt_region *region)
{
    static const char *const phrases[] = {[EXPLANATION_NEAR_TIE] = "near-ties",
                                          [EXPLANATION_AMPLIFIED] = "rounding errors that the model amplifies",
                                          [EXPLANATION_RANDOM] = "random values",
                                          [EXPLANATION_NARROWED] = "the noise of quantization or half precision"};
    text_list present = {0};

    for (size_t reason = EXPLANATION_NEAR_TIE; reason < PRT_COUNT(phrases); reason++)
        if (has_explanation(found, (explanation)reason))
            *APPEND(region, present.items, present.count) = phrases[reason];
    return present.count ? format_text(region, ", apart from %s", join_texts(region, present, " and ")) : "";
}

static const char *describe_backend(const findings *found, prt_region *region)
{
    if (found->series && found->series->has_half_cache && strcmp(found->flags->precision, "fp16") != 0)
        return format_text(region, "%s with an fp16 cache", found->flags->backend);
    return format_text(region, "%s%s", found->flags->backend, found->shown->settings->uses_half ? " in fp16" : "");
}

/* Such as " over 8 runs" or " in run 3", or "" without a series. */
static const char *describe_runs(const findings *found, prt_region *region)
{
    if (!found->series)
        return "";
    const size_t count = found->series->run_count;
    return found->ok ? format_text(region, " over %zu run%s", count, plural(count))
                     : format_text(region, " in run %zu", count);
}

const char *verdict_word(const findings *found)
{
    if (found->is_inconclusive)
        return "INCONCLUSIVE";
    return found->ok ? "OK" : "FAIL";
}

static const char *describe_doubt(const findings *found, prt_region *region)
{
    const bool are_random = has_random_inputs(&found->shown->expected->inputs);

    return format_text(region, "%s inputs cannot tell whether the model is a sound conversion of %s: %s. %s",
                       are_random ? "random" : "these", found->source, found->conversion->doubt,
                       are_random ? "Give real inputs, like those that it was calibrated on, with --input or --inputs"
                                  : "Scale the inputs as the calibration data were. If they already are, the "
                                    "quantization loses too much: calibrate again, or leave the noisiest layers in "
                                    "float");
}

const char *verdict_text(const findings *found, prt_region *region)
{
    const char *backend = describe_backend(found, region), *runs = describe_runs(found, region);
    const culprit *first = found->culprits;

    if (found->is_inconclusive)
        return describe_doubt(found, region);
    if (found->ok)
        return format_text(region, "%s agrees with the reference%s%s%s%s%s", backend, runs,
                           found->golden_count ? " and the goldens" : "",
                           found->source ? format_text(region, ", and the model with %s", found->source) : "",
                           describe_explanations(found, region),
                           found->has_nan_output ? ", but an output holds NaN on the reference too" : "");
    if (found->culprit_count == 0)
        return format_text(region, "%s differs from the reference%s", backend, runs);
    if (first->kind == CULPRIT_CONVERSION)
        return format_text(region, "the model differs from %s; the first operator without a match is %s", found->source,
                           describe_nodes(first->nodes, region));
    if (first->kind == CULPRIT_MODEL)
        return format_text(region, "every backend differs from the golden; look at %s",
                           describe_nodes(first->nodes, region));
    return format_text(region, "%s differs from the reference%s; the first culprit is %s", backend, runs,
                       describe_nodes(first->nodes, region));
}

const char *coverage_text(const findings *found, prt_region *region)
{
    const check *shown = found->shown;
    size_t judged = 0;

    for (size_t i = 0; i < shown->step_count; i++)
        judged += shown->steps[i]->is_judged;

    const char *inputs = found->series ? format_text(region, "in %zu of %zu run%s", found->series->full_check_count,
                                                     found->series->run_count, plural(found->series->run_count))
                                       : format_text(region, "on %zu set%s of inputs", found->workload_count,
                                                     plural(found->workload_count));
    return format_text(region, "%zu of %zu step%s checked in isolation, %s%s%s", judged, shown->step_count,
                       plural(shown->step_count), inputs, shown->device ? ", on " : "",
                       shown->device ? shown->device : "");
}

const char *matches_text(const findings *found, prt_region *region)
{
    const conversion *compared = found->conversion;

    return format_text(region, "%zu of %zu operator%s matched a value of %s", compared->matched_count,
                       compared->operator_count, plural(compared->operator_count), found->source);
}

const char *repair_text(const repair *result, prt_region *region)
{
    enum { SHOWN_PINS = 6 };
    text_list pins = {0};

    if (result->failure)
        return format_text(region, "no repair: %s", result->failure);
    if (result->pin_count == 0)
        return format_text(region, "nothing to repair; %s adds no pins", result->path);
    for (size_t i = 0; i < PRT_MIN(result->pin_count, (size_t)SHOWN_PINS); i++)
        *APPEND(region, pins.items, pins.count) =
            format_text(region, "\"%s\" on %s", result->pins[i].name, placement_text(result->pins[i].placement).text);
    const double before = result->milliseconds_before, after = result->milliseconds_after;
    const char *cost = before > 0
                           ? format_text(region, "Latency goes from %s to %s (%+.0f%%)", duration_text(before).text,
                                         duration_text(after).text, 100 * (after / before - 1))
                           : format_text(region, "Latency is %s", duration_text(after).text);
    return format_text(region, "the check passes with --placement=%s, which pins %zu node%s: %s%s. %s", result->path,
                       result->pin_count, plural(result->pin_count), join_texts(region, pins, ", "),
                       result->pin_count > SHOWN_PINS ? " and more" : "", cost);
}

const char *output_status(const checked_output *output)
{
    static const char *const words[] = {[EXPLANATION_NONE] = "WRONG",
                                        [EXPLANATION_NEAR_TIE] = "near-tie",
                                        [EXPLANATION_AMPLIFIED] = "amplified",
                                        [EXPLANATION_RANDOM] = "random",
                                        [EXPLANATION_NARROWED] = "noise"};
    return output->result.ok ? "ok" : words[output->explanation];
}

const char *step_status(const checked_step *step)
{
    if (step->is_culprit)
        return "CULPRIT";
    if (step->is_flipped)
        return "near-tie";
    return step->is_judged ? "ok" : "not judged";
}

const char *step_subject(const checked_step *step, size_t max_shown, prt_region *region)
{
    return step->value_name ? format_text(region, "value \"%s\"", step->value_name)
                            : quote_names(names_of(step->nodes, region), max_shown, region);
}

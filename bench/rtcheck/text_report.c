/* rtcheck's text report. */
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/table.h"
#include "bench/rtcheck/report.h"

#include <string.h>

enum { SHOWN_CULPRITS = 5, SHOWN_LAYERS = 15, SHOWN_NOTES = 8 };

static void print_culprits(const findings *found, prt_region *region)
{
    for (size_t i = 0; i < PRT_MIN(found->culprit_count, (size_t)SHOWN_CULPRITS); i++) {
        const culprit *each = &found->culprits[i];
        print_blank_line();
        if (each->step && !is_fault_of_file(each->kind))
            print_line("%zu. %s, step %zu: %s on %s", i + 1, describe_nodes(each->nodes, region), each->step->position,
                       each->step->kernel, each->backend);
        else
            print_line("%zu. %s", i + 1, describe_nodes(each->nodes, region));
        print_line("   %s", each->cause);
    }
    if (found->culprit_count > SHOWN_CULPRITS)
        print_line("and %zu more culprits; --steps or --json lists them", found->culprit_count - SHOWN_CULPRITS);
}

static void add_comparison(table *rows, const char *name, const checked_output *output)
{
    const comparison *result = &output->result;
    const bool has_summary = !result->ok && output->explanation != EXPLANATION_NARROWED;

    add_row(rows, "%s" TAB "%s" TAB "%.3g" TAB "%.3g" TAB "%.6f%s%s", name, output_status(output),
            result->max_abs_error, result->max_rel_error, result->cosine, has_summary ? TAB : "",
            has_summary ? result->summary : "");
}

static void print_outputs(const findings *found, prt_region *region)
{
    table rows = {.region = region, .alignment = "llrrrl"};

    add_row(&rows, "output" TAB "verdict" TAB "max error" TAB "of largest" TAB "cosine");
    for (size_t i = 0; i < found->output_count; i++)
        add_comparison(&rows, found->outputs[i].name, &found->outputs[i]);
    for (size_t i = 0; found->conversion && i < found->conversion->output_count; i++)
        add_comparison(&rows, format_text(region, "source's %s", found->conversion->outputs[i].source_name),
                       &found->conversion->outputs[i].verdict);
    for (size_t i = 0; i < found->golden_count; i++)
        add_comparison(&rows, format_text(region, "golden %s", file_name(found->goldens[i].path)),
                       &found->goldens[i].verdict);
    print_blank_line();
    print_table(&rows);
}

static const char *error_text(bool is_known, double error, prt_region *region)
{
    return is_known ? format_text(region, "%.2g", error) : "-";
}

static void print_steps(const check *result, prt_region *region)
{
    table rows = {.region = region, .alignment = "rlrrrllll"};

    add_row(&rows, "#" TAB "verdict" TAB "isolated" TAB "of allowed" TAB "cumulative" TAB "backend" TAB "kernel" TAB
                   "operators" TAB "nodes");
    for (size_t i = 0; i < result->step_count; i++) {
        const checked_step *step = result->steps[i];
        add_row(&rows, "%zu" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s", i,
                step_status(step), error_text(step->is_judged, step->error, region),
                error_text(step->is_judged, step->error_ratio, region),
                error_text(step->drift >= 0, step->drift, region), step->backend, step->kernel,
                step->value_name ? "" : operators_of(step->nodes, region), step_subject(step, 3, region));
    }
    print_blank_line();
    print_table(&rows);
}

static void print_ranking(const findings *found, prt_region *region)
{
    const ranking *ranks = &found->conversion->ranks;
    const size_t max_shown = found->lists_steps ? SIZE_MAX : SHOWN_LAYERS;
    table rows = {.region = region, .alignment = "rrrrll"};

    print_blank_line();
    print_line("Signal-to-noise ratios against %s, in dB, the noisiest layer first:", found->source);
    add_row(&rows, "#" TAB "own" TAB "cumulative" TAB "lost" TAB "operators" TAB "nodes");
    for (size_t i = 0; i < PRT_MIN(ranks->count, max_shown); i++) {
        const ranked_layer *layer = &ranks->layers[i];
        add_row(&rows, "%zu" TAB "%.1f" TAB "%.1f" TAB "%.1f" TAB "%s" TAB "%s", i + 1, layer->own, layer->cumulative,
                layer->lost, layer->operators, quote_names(layer->nodes, 3, region));
    }
    print_table(&rows);
    if (ranks->count > max_shown)
        print_line("and %zu quieter layers; --steps or --json lists them", ranks->count - max_shown);
    for (size_t i = 0; i < ranks->output_names.count; i++)
        print_line("output \"%s\": %.1f dB", ranks->output_names.items[i], ranks->output_ratios[i]);
}

static void print_notes(const findings *found)
{
    const size_t shown = found->lists_steps ? found->notes.count : PRT_MIN(found->notes.count, (size_t)SHOWN_NOTES);

    for (size_t i = 0; i < shown; i++)
        print_line("note: %s", found->notes.items[i]);
    if (shown < found->notes.count)
        print_line("and %zu more notes; --steps or --json lists them", found->notes.count - shown);
}

void print_findings(const findings *found, prt_region *region)
{
    print_line("%s: %s", verdict_word(found), verdict_text(found, region));
    print_culprits(found, region);
    print_outputs(found, region);
    if (found->lists_steps)
        print_steps(found->shown, region);
    if (found->conversion && found->conversion->ranks.count > 0)
        print_ranking(found, region);
    print_blank_line();
    print_line("%s", coverage_text(found, region));
    if (found->conversion)
        print_line("%s", matches_text(found, region));
    print_notes(found);
    if (found->reproducer)
        print_line("%s", found->reproducer);
}

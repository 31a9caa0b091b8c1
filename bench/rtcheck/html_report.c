/* rtcheck's report as one self-contained web page. */
#include "bench/common/files.h"
#include "bench/common/text.h"
#include "bench/rtcheck/plots.h"
#include "bench/rtcheck/report.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static const char page_head[] =
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root{--ink:#1c2330;--soft:#5c6678;--line:#dde1e8;--page:#fff;--card:#f5f6f9;--bad:#c62828;--good:#1b7f45;"
    "--blue:#2563c9;--amber:#c77700}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ef;--soft:#9aa4b5;--line:#333b49;--page:#14181f;--card:#1d232d;"
    "--bad:#ff6b6b;--good:#4cc27f;--blue:#6ea3ff;--amber:#f0ad4e}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--page);max-width:1000px;margin:0 auto;"
    "padding:20px;overflow-wrap:anywhere}\n"
    "h1{font-size:21px;margin:0 0 4px}h2{font-size:16px;margin:22px 0 6px}h3{font-size:15px;margin:0}p{margin:4px 0}\n"
    ".soft,figcaption,th{color:var(--soft);font-size:13px}.bad{color:var(--bad)}.good{color:var(--good)}\n"
    "section{background:var(--card);border-left:4px solid var(--bad);padding:10px 14px;margin:12px 0}\n"
    "table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}\n"
    "td,th{text-align:left;padding:3px 8px;border-bottom:1px solid "
    "var(--line)}th,td:not(:last-child){overflow-wrap:normal}\n"
    ".number{text-align:right;white-space:nowrap}tr.bad{font-weight:600}tr:target{background:var(--card)}\n"
    "svg text{fill:var(--soft);font-size:12px}.grid{stroke:var(--line)}\n"
    ".cumulative{fill:none;stroke:var(--amber);color:var(--amber);stroke-width:2;stroke-linejoin:round}\n"
    ".isolated{fill:var(--blue);color:var(--blue)}.blamed{fill:var(--bad)}\n"
    ".maps{display:flex;flex-wrap:wrap;gap:8px 28px;margin-top:8px}figure{margin:0}\n"
    ".heat{fill:var(--bad);background:var(--page);outline:1px solid "
    "var(--line);shape-rendering:crispEdges;max-width:100%}"
    ".lost{fill:var(--ink)}\n"
    "</style>\n";

/* Writes `markup`, with each "%s" replaced by a text that stays text. */
static void put(FILE *page, const char *markup, ...)
{
    va_list texts;

    va_start(texts, markup);
    for (const char *hole = strstr(markup, "%s"); hole; markup = hole + 2, hole = strstr(markup, "%s")) {
        fwrite(markup, 1, (size_t)(hole - markup), page);
        put_text(page, va_arg(texts, const char *), FOR_MARKUP);
    }
    va_end(texts);
    fputs(markup, page);
}

static void put_number(FILE *page, bool is_known, const char *format, double value)
{
    fputs("<td class=\"number\">", page);
    if (is_known && isinf(value))
        fputs("&infin;", page);
    else if (is_known)
        fprintf(page, format, value);
    fputs("</td>", page);
}

/* A title that begins with '#' heads a column of numbers. */
static void begin_table(FILE *page, const char *heading, const char *const *titles)
{
    put(page, "<h2>%s</h2>\n<table><tr>", heading);
    for (; *titles; titles++)
        put(page, **titles == '#' ? "<th class=\"number\">%s</th>" : "<th>%s</th>", *titles + (**titles == '#'));
    fputs("</tr>\n", page);
}

static void put_culprit(FILE *page, const culprit *found, prt_region *region)
{
    const prt_tensor *actual = found->actual, *expected = found->expected;

    put(page, "<section><h3>%s", describe_nodes(found->nodes, region));
    if (found->step)
        put(page, " <span class=\"soft\">%s</span>",
            format_text(region, "step %zu: %s on %s", found->step->position, found->step->kernel, found->backend));
    put(page, "</h3>\n<p>%s</p>\n", found->cause);
    if (actual && holds_numbers(actual) && holds_numbers(expected) &&
        prt_shape_equal(&actual->shape, &expected->shape) && prt_tensor_count(actual) > 0) {
        put_heat_map(page, actual, expected, region);
        put(page,
            "<p class=\"soft\">The largest error over the other axes of &quot;%s&quot;, %s. A NaN or infinity has the "
            "colour of text.</p>\n",
            found->value_name, describe_value(expected).text);
    }
    fputs("</section>\n", page);
}

static void put_comparison(FILE *page, const char *name, const checked_output *output)
{
    put(page, "<tr class=\"%s\"><td>%s</td><td>%s</td>", output_passes(output) ? "" : "bad", name,
        output_status(output));
    put_number(page, true, "%.3g", output->result.max_abs_error);
    put_number(page, true, "%.3g", output->result.max_rel_error);
    put_number(page, true, "%.6f", output->result.cosine);
    put(page, "<td>%s</td></tr>\n", output->result.summary);
}

static void put_outputs(FILE *page, const findings *found, prt_region *region)
{
    begin_table(page, "Outputs",
                (const char *[]){"value", "verdict", "#max error", "#of largest", "#cosine", "difference", NULL});
    for (size_t i = 0; i < found->output_count; i++)
        put_comparison(page, found->outputs[i].name, &found->outputs[i]);
    for (size_t i = 0; found->conversion && i < found->conversion->output_count; i++)
        put_comparison(page, format_text(region, "source's %s", found->conversion->outputs[i].source_name),
                       &found->conversion->outputs[i].verdict);
    for (size_t i = 0; i < found->golden_count; i++)
        put_comparison(page, found->goldens[i].path, &found->goldens[i].verdict);
    fputs("</table>\n", page);
}

static void put_steps(FILE *page, const check *result, prt_region *region)
{
    begin_table(page, "Steps",
                (const char *[]){"#step", "verdict", "backend", "kernel", "#ms", "#isolated", "#cumulative",
                                 "operators", "nodes", NULL});
    for (size_t i = 0; i < result->step_count; i++) {
        const checked_step *step = result->steps[i];
        fprintf(page, "<tr id=\"step%zu\"%s><td class=\"number\">%zu</td>", i, step->is_culprit ? " class=\"bad\"" : "",
                i);
        put(page, "<td>%s</td><td>%s%s</td><td>%s</td>", step_status(step), step->backend, step->is_half ? ":fp16" : "",
            step->kernel);
        put_number(page, true, "%.3f", step->milliseconds);
        put_number(page, step->is_judged, "%.2g", step->error);
        put_number(page, step->drift >= 0, "%.2g", step->drift);
        put(page, "<td>%s</td><td>%s</td></tr>\n", step->value_name ? "" : operators_of(step->nodes, region),
            step_subject(step, SIZE_MAX, region));
    }
    fputs("</table>\n", page);
}

static void put_ranking(FILE *page, const findings *found, prt_region *region)
{
    const ranking *ranks = &found->conversion->ranks;

    begin_table(page, format_text(region, "Signal-to-noise ratios against %s, in dB", found->source),
                (const char *[]){"#own", "#cumulative", "#lost", "operators", "nodes", NULL});
    for (const ranked_layer *layer = ranks->layers; layer != ranks->layers + ranks->count; layer++) {
        fputs("<tr>", page);
        put_number(page, true, "%.1f", layer->own);
        put_number(page, true, "%.1f", layer->cumulative);
        put_number(page, true, "%.1f", layer->lost);
        put(page, "<td>%s</td><td>%s</td></tr>\n", layer->operators, quote_names(layer->nodes, SIZE_MAX, region));
    }
    fputs("</table>\n", page);
}

void write_findings_as_html(const findings *found, const char *path, prt_region *region)
{
    const char *verdict = verdict_word(found);
    buffered_file file;
    FILE *page = open_buffered_file(&file);

    fputs(page_head, page);
    put(page, "<title>rtcheck %s: %s</title></head><body>\n", verdict, found->model);
    put(page, "<h1><span class=\"%s\">%s</span> %s</h1>\n", found->ok ? "good" : "bad", verdict,
        verdict_text(found, region));
    put(page, "<p class=\"soft\">%s: %s</p>\n", found->model, coverage_text(found, region));
    if (found->conversion)
        put(page, "<p class=\"soft\">%s</p>\n", matches_text(found, region));
    for (size_t i = 0; i < found->culprit_count; i++)
        put_culprit(page, &found->culprits[i], region);
    for (size_t i = 0; i < found->notes.count; i++)
        put(page, "<p><b>Note:</b> %s</p>\n", found->notes.items[i]);
    if (found->reproducer)
        put(page, "<p><b>Reproducer:</b> %s</p>\n", found->reproducer);
    if (found->repair)
        put(page, "<p><b>Repair:</b> %s</p>\n", repair_text(found->repair, region));

    fputs("<h2>Error against depth</h2>\n<p class=\"soft\">As a fraction of each value's largest magnitude. "
          "<span class=\"isolated\">&#9679; Isolated:</span> on the inputs that the step got. "
          "<span class=\"cumulative\">&#9473; Cumulative:</span> against a pure reference run. "
          "<span class=\"bad\">&#9679; Culprit.</span></p>\n",
          page);
    put_error_plot(page, found->shown, region);
    put_outputs(page, found, region);
    if (found->conversion && found->conversion->ranks.count > 0)
        put_ranking(page, found, region);
    put_steps(page, found->shown, region);
    fputs("</body></html>\n", page);
    commit_buffered_file(&file, path);
}

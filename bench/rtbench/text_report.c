/* rtbench's text report, and the summary that ends it. */
#include "bench/common/console.h"
#include "bench/common/table.h"
#include "bench/common/text.h"
#include "bench/rtbench/machine.h"
#include "bench/rtbench/report.h"
#include "bench/tensors/compare.h"
#include "runtime/bind/plan.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_PORTS = 4, SHOWN_FALLBACKS = 5, SHOWN_NAMES = 3, IDS_IN_A_ROW = 16 };

/* With a series, the states and the outputs that were skipped have no value to show. */
static void add_ports(table *rows, const char *role, const prt_port *ports, const prt_tensor *values, size_t count,
                      bool is_series)
{
    size_t listed = 0;

    for (size_t i = 0; i < count; i++)
        if (!(is_series && values[i].kind == PRT_NONE) && listed++ < SHOWN_PORTS)
            add_row(rows, "%s" TAB "%s: %s", listed > 1 ? "" : role, ports[i].name, describe_value(&values[i]).text);
    if (listed > SHOWN_PORTS)
        add_row(rows, TAB "and %zu more", listed - SHOWN_PORTS);
}

static void add_states(table *rows, const series *runs)
{
    text_list names = {0};

    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (runs->is_tied[i])
            *APPEND(rows->region, names.items, names.count) = prt_model_input(runs->model, i)->name;
    add_row(rows, "state" TAB "%s", quote_names(names, 2, rows->region));
}

static void add_latency(table *rows, const char *title, const latencies *latency)
{
    add_row(rows, "%s" TAB "%s median (min %s, p90 %s, max %s; %zu run%s)", title, duration_text(latency->median).text,
            duration_text(latency->min).text, duration_text(latency->p90).text, duration_text(latency->max).text,
            latency->count, plural(latency->count));
}

static void add_generation(table *rows, const measurement *result)
{
    const decoder *tokens = decoder_of(result);
    const generation *made = &result->generation;
    const double batch = (double)tokens->batch;

    add_row(rows, "prompt" TAB "%s for %zu token%s%s (%.0f tokens/s)", duration_text(made->prompt).text,
            tokens->prompt_length, plural(tokens->prompt_length), tokens->takes_one_token ? ", one at a time" : "",
            1e3 * batch * (double)tokens->prompt_length / made->prompt);
    add_latency(rows, "token", &result->latency);
    add_row(rows, "rate" TAB "%.1f tokens/s", 1e3 * batch / result->latency.median);
    add_row(rows, "binding" TAB "%s in a token; %zu of %zu bound afresh, with %zu allocation%s in all",
            duration_text(made->binding).text, made->fresh_bindings, result->latency.count, made->allocations,
            plural(made->allocations));
    if (prt_plan_device_name(result->plan))
        add_row(rows, "programs" TAB "%zu built during the tokens", made->program_builds);
}

static void add_token_ids(table *rows, const measurement *result)
{
    const decoder *tokens = decoder_of(result);
    const size_t count = (size_t)result->flags->state.generate;

    for (size_t sequence = 0; sequence < tokens->batch; sequence++)
        for (size_t first = 0; first < count; first += IDS_IN_A_ROW) {
            text_list ids = {0};
            for (size_t i = first; i < PRT_MIN(count, first + IDS_IN_A_ROW); i++)
                *APPEND(rows->region, ids.items, ids.count) =
                    format_text(rows->region, "%" PRId64, chosen_token(tokens, sequence, i));
            add_row(rows, "%s" TAB "%s", first == 0 ? "ids" : "", join_texts(rows->region, ids, " "));
        }
}

static void add_steps(table *rows, const step_log *log, const step_totals *totals)
{
    prt_region *region = rows->region;
    text_list counts = {0};
    size_t shown = 0;

    for (size_t i = COUNTED_BACKENDS; i-- > 0;)
        if (totals->on_backend[i] > 0)
            *APPEND(region, counts.items, counts.count) =
                format_text(region, "%zu on %s", totals->on_backend[i], counted_backends[i]);
    if (totals->transfers > 0)
        *APPEND(region, counts.items, counts.count) =
            format_text(region, "%zu transfer%s", totals->transfers, plural(totals->transfers));
    add_row(rows, "steps" TAB "%s", counts.count ? join_texts(region, counts, ", ") : "none");
    if (totals->fallbacks == 0)
        add_row(rows, "fallbacks" TAB "none");
    for (size_t i = 0; i < log->count && shown < SHOWN_FALLBACKS; i++) {
        const logged_step *step = log->steps[i];
        if (step->is_fallback)
            add_row(rows, "%s" TAB "%s (%s) on %s: %s", shown++ ? "" : "fallbacks",
                    describe_subject(step, SHOWN_NAMES, region), step_title(step, region), step->backend,
                    step->reason ? step->reason : "no reason given");
    }
    if (totals->fallbacks > shown)
        add_row(rows, TAB "and %zu more; --plan lists them", totals->fallbacks - shown);
}

static void add_tuning(table *rows, const prt_tuning_report *tuning)
{
    const char *source = tuning->is_from_cache
                             ? "from the cache"
                             : format_text(rows->region, "took %s", duration_text(1e3 * tuning->search_seconds).text);

    if (tuning->moved_steps == 0)
        add_row(rows, "tuning" TAB "%zu step%s compared, none moved (%s)", tuning->compared_steps,
                plural(tuning->compared_steps), source);
    else
        add_row(rows, "tuning" TAB "%zu step%s compared, %zu moved: a run went from %s to %s (%s)",
                tuning->compared_steps, plural(tuning->compared_steps), tuning->moved_steps,
                duration_text(1e3 * tuning->default_seconds).text, duration_text(1e3 * tuning->tuned_seconds).text,
                source);
}

static void print_summary(const measurement *result, const step_totals *totals, prt_region *region)
{
    const shared_flags *flags = &result->flags->shared;
    const char *device = prt_plan_device_name(result->plan);
    const latencies *latency = &result->latency;
    const series *runs = result->series;
    const size_t threads = prt_context_threads(result->context);
    table rows = {.region = region, .alignment = "ll"};

    add_row(&rows, "model" TAB "%s", result->flags->model);
    add_ports(&rows, "inputs", prt_model_input(result->model, 0), runs ? runs->next : result->inputs.values,
              prt_model_input_count(result->model), runs != NULL);
    add_ports(&rows, "outputs", prt_model_output(result->model, 0), result->outputs,
              prt_model_output_count(result->model), runs != NULL);
    if (runs)
        add_states(&rows, runs);
    if (device)
        add_row(&rows, "backend" TAB "%s, %s, on %s", flags->backend, flags->precision, device);
    else
        add_row(&rows, "backend" TAB "%s%s, %zu thread%s", flags->backend,
                strcmp(flags->precision, "fp16") == 0 ? ", fp16" : "", threads, plural(threads));
    if (!device)
        add_row(&rows, "processor" TAB "%s", describe_processor(region));
    if (decoder_of(result))
        add_generation(&rows, result);
    else
        add_latency(&rows, "latency", latency);
    if (totals->flops >= 1e6)
        add_row(&rows, "work" TAB "%.3g GFLOP, at up to %.1f GFLOP/s", 1e-9 * totals->flops,
                1e-6 * totals->flops / latency->min);
    add_row(&rows, "start-up" TAB "%s to load, %s for the first run", duration_text(result->load).text,
            duration_text(result->first_run).text);
    add_row(&rows, "memory" TAB "%s peak, %s arena", size_text((double)result->peak_rss_bytes).text,
            size_text((double)prt_context_arena_bytes(result->context)).text);
    if (device)
        add_row(&rows, "launches" TAB "%zu", result->launches);
    if (prt_context_tuning(result->context))
        add_tuning(&rows, prt_context_tuning(result->context));
    else if (flags->tune && !device)
        add_row(&rows, "tuning" TAB
                       "nothing was compared: that takes --backend=cpu, a build with XNNPACK, and no key-value cache");
    add_steps(&rows, &result->log, totals);
    if (decoder_of(result))
        add_token_ids(&rows, result);
    print_table(&rows);
}

void print_text_report(const measurement *result, prt_region *region)
{
    const step_totals totals = add_up_steps(result);

    if (result->flags->profile)
        print_profile(&result->log, totals.seconds, result->flags->verbose, region);
    if (result->flags->plan)
        print_plan(&result->log, region);
    print_summary(result, &totals, region);
}

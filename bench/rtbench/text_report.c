/* rtbench's text report: the plan, the profile and the summary. */
#include "bench/common/console.h"
#include "bench/common/table.h"
#include "bench/common/text.h"
#include "bench/rtbench/report.h"
#include "bench/tensors/compare.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN_PORTS = 4, SHOWN_FALLBACKS = 5, SHOWN_NAMES = 3 };

static const char *step_subject(const logged_step *step, size_t max_shown, prt_region *region)
{
    if (!runs_nodes(step->key.kind))
        return format_text(region, "%*svalue \"%s\"", 2 * (int)step->depth, "", step->value_name);
    return format_text(region, "%*s%s", 2 * (int)step->depth, "",
                       quote_names(names_of(origins_of(step->key.node, region), region), max_shown, region));
}

static const char *layout_suffix(const prt_tensor *tensor)
{
    if (tensor->kind != PRT_TENSOR || prt_tensor_is_contiguous(tensor))
        return "";
    return prt_tensor_is_channels_last(tensor) ? " nhwc" : " strided";
}

static const char *describe_output(const logged_step *step, prt_region *region)
{
    return format_text(region, "%s%s%s", describe_value(&step->output).text, step->is_half ? " half" : "",
                       layout_suffix(&step->output));
}

static const char *reason_prefix(const logged_step *step)
{
    if (step->is_fallback)
        return "  <- fallback: ";
    return step->reason ? "  <- " : "";
}

static void print_plan(const step_log *log, prt_region *region)
{
    table rows = {.region = region, .alignment = "rlllll"};

    add_row(&rows, "#" TAB "backend" TAB "kernel" TAB "operators" TAB "output" TAB "nodes");
    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        add_row(&rows, "%zu" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s%s%s", i, step->backend, step->kernel,
                runs_nodes(step->key.kind) ? step_title(step, region) : "", describe_output(step, region),
                step_subject(step, SIZE_MAX, region), reason_prefix(step), step->reason ? step->reason : "");
    }
    print_table(&rows);
    print_blank_line();
}

static const char *rate_text(double amount, double seconds, prt_region *region)
{
    return amount > 0 && seconds > 0 ? format_text(region, "%.1f", 1e-9 * amount / seconds) : "-";
}

static void add_timing_row(table *rows, const char *first, const logged_step *step, double total, const char *last)
{
    add_row(rows, "%s" TAB "%.3f" TAB "%.1f%%" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s", first, 1e3 * step->seconds,
            total > 0 ? 100 * step->seconds / total : 0, rate_text(step->flops, step->seconds, rows->region),
            rate_text(step->bytes, step->seconds, rows->region), step->backend, step->kernel, last);
}

static int order_slowest_first(const void *a, const void *b)
{
    const double first = ((const logged_step *)a)->seconds, second = ((const logged_step *)b)->seconds;
    return (first < second) - (first > second);
}

static void print_time_by_kernel(const step_log *log, double total, prt_region *region)
{
    table rows = {.region = region, .alignment = "rrrrrlll"};
    logged_step *sums = ALLOCATE(region, log->count, logged_step);
    size_t count = 0;

    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        const char *kernel = strcmp(step->backend, "ref") == 0 ? step_title(step, region) : step->kernel;
        logged_step *sum = sums;
        while (sum < sums + count && (strcmp(sum->backend, step->backend) != 0 || strcmp(sum->kernel, kernel) != 0))
            sum++;
        if (sum == sums + count)
            count++;
        sum->backend = step->backend;
        sum->kernel = kernel;
        sum->calls++;
        sum->flops += step->flops;
        sum->bytes += step->bytes;
        sum->seconds += step->seconds;
    }
    qsort(sums, count, sizeof *sums, order_slowest_first);
    add_row(&rows, "steps" TAB "ms" TAB "share" TAB "GFLOP/s" TAB "GB/s" TAB "backend" TAB "kernel");
    for (size_t i = 0; i < count; i++)
        add_timing_row(&rows, format_text(region, "%zu", sums[i].calls), &sums[i], total, "");
    print_table(&rows);
    print_blank_line();
}

static void print_profile(const step_log *log, double total, prt_region *region)
{
    table rows = {.region = region, .alignment = "rrrrrlllll"};

    add_row(&rows, "#" TAB "ms" TAB "share" TAB "GFLOP/s" TAB "GB/s" TAB "backend" TAB "kernel" TAB "operators" TAB
                   "output" TAB "nodes");
    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        add_timing_row(&rows, format_text(region, "%zu", i), step, total,
                       format_text(region, "%s" TAB "%s" TAB "%s", step_title(step, region),
                                   describe_output(step, region), step_subject(step, 1, region)));
    }
    print_table(&rows);
    print_blank_line();
    print_time_by_kernel(log, total, region);
}

static void add_ports(table *rows, const char *role, const prt_port *ports, const prt_tensor *values, size_t count)
{
    for (size_t i = 0; i < PRT_MIN(count, (size_t)SHOWN_PORTS); i++)
        add_row(rows, "%s" TAB "%s: %s", i ? "" : role, ports[i].name, describe_value(&values[i]).text);
    if (count > SHOWN_PORTS)
        add_row(rows, TAB "and %zu more", count - SHOWN_PORTS);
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
                    step_subject(step, SHOWN_NAMES, region), step_title(step, region), step->backend,
                    step->reason ? step->reason : "no reason given");
    }
    if (totals->fallbacks > shown)
        add_row(rows, TAB "and %zu more; --plan lists them", totals->fallbacks - shown);
}

static void print_summary(const measurement *result, const step_totals *totals, prt_region *region)
{
    const shared_flags *flags = &result->flags->shared;
    const char *device = prt_plan_device_name(result->plan);
    const latencies *latency = &result->latency;
    const size_t threads = prt_context_threads(result->context);
    table rows = {.region = region, .alignment = "ll"};

    add_row(&rows, "model" TAB "%s", result->flags->model);
    add_ports(&rows, "inputs", prt_model_input(result->model, 0), result->inputs.values,
              prt_model_input_count(result->model));
    add_ports(&rows, "outputs", prt_model_output(result->model, 0), result->outputs,
              prt_model_output_count(result->model));
    if (device)
        add_row(&rows, "backend" TAB "%s, %s, on %s", flags->backend, flags->precision, device);
    else
        add_row(&rows, "backend" TAB "%s, %zu thread%s", flags->backend, threads, plural(threads));
    add_row(&rows, "latency" TAB "%s median (min %s, p90 %s, max %s; %zu run%s)", duration_text(latency->median).text,
            duration_text(latency->min).text, duration_text(latency->p90).text, duration_text(latency->max).text,
            latency->count, plural(latency->count));
    if (totals->flops >= 1e6)
        add_row(&rows, "work" TAB "%.3g GFLOP, at up to %.1f GFLOP/s", 1e-9 * totals->flops,
                1e-6 * totals->flops / latency->min);
    add_row(&rows, "start-up" TAB "%s to load, %s for the first run", duration_text(result->load).text,
            duration_text(result->first_run).text);
    add_row(&rows, "memory" TAB "%s peak, %s arena", size_text((double)result->peak_rss_bytes).text,
            size_text((double)prt_context_arena_bytes(result->context)).text);
    if (device)
        add_row(&rows, "launches" TAB "%zu", result->launches);
    add_steps(&rows, &result->log, totals);
    print_table(&rows);
}

void print_text_report(const measurement *result, prt_region *region)
{
    const step_totals totals = add_up_steps(result);

    if (result->flags->plan)
        print_plan(&result->log, region);
    if (result->flags->profile)
        print_profile(&result->log, totals.seconds, region);
    print_summary(result, &totals, region);
}

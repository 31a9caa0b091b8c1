/* The tables of rtbench's text report: the plan and the profile. */
#include "bench/common/console.h"
#include "bench/common/table.h"
#include "bench/rtbench/report.h"
#include "bench/tensors/compare.h"

#include <stdlib.h>

enum { SHOWN_SUMS = 10, SHOWN_STEPS = 15 };

const char *describe_subject(const logged_step *step, size_t max_shown, prt_region *region)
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

void print_plan(const step_log *log, prt_region *region)
{
    table rows = {.region = region, .alignment = "rlllll"};

    add_row(&rows, "#" TAB "backend" TAB "kernel" TAB "operators" TAB "output" TAB "nodes");
    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        add_row(&rows, "%zu" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s%s%s", i, step->backend, step->kernel,
                runs_nodes(step->key.kind) ? step_title(step, region) : "", describe_output(step, region),
                describe_subject(step, SIZE_MAX, region), reason_prefix(step), step->reason ? step->reason : "");
    }
    print_table(&rows);
    print_blank_line();
}

/* ---- The profile ---- */

#define TIME_TITLES "ms" TAB "share" TAB "GFLOP/s" TAB "GB/s"

static const char *rate_text(double amount, double seconds, prt_region *region)
{
    return amount > 0 && seconds > 0 ? format_text(region, "%.1f", 1e-9 * amount / seconds) : "-";
}

static const char *time_cells(double seconds, double flops, double bytes, double total, prt_region *region)
{
    return format_text(region, "%.3f" TAB "%.1f%%" TAB "%s" TAB "%s", 1e3 * seconds,
                       total > 0 ? 100 * seconds / total : 0, rate_text(flops, seconds, region),
                       rate_text(bytes, seconds, region));
}

static void add_sum(table *rows, const time_sum *sum, double total)
{
    add_row(rows, "%zu" TAB "%s" TAB "%s%s%s", sum->steps,
            time_cells(sum->seconds, sum->flops, sum->bytes, total, rows->region), sum->name,
            sum->backend ? " on " : "", sum->backend ? sum->backend : "");
}

static void print_sums(const step_log *log, grouping by, double total, size_t max_shown, prt_region *region)
{
    const time_sums sums = add_up_times(log, by, region);
    table rows = {.region = region, .alignment = "rrrrrl"};
    time_sum rest = {0};

    /* One row that stands for one other saves nothing. */
    const size_t shown = sums.count - 1 <= max_shown ? sums.count : max_shown;

    add_row(&rows, "steps" TAB TIME_TITLES TAB "%s", grouping_names[by]);
    for (size_t i = 0; i < PRT_MIN(shown, sums.count); i++)
        add_sum(&rows, &sums.items[i], total);
    for (size_t i = shown; i < sums.count; i++) {
        rest.steps += sums.items[i].steps;
        rest.seconds += sums.items[i].seconds;
    }
    rest.name = format_text(region, "%zu others", sums.count - shown);
    if (rest.steps > 0)
        add_sum(&rows, &rest, total);
    print_table(&rows);
    print_blank_line();
}

typedef struct numbered_step {
    const logged_step *step;
    size_t number;
} numbered_step;

static int order_slowest_first(const void *a, const void *b)
{
    const double first = ((const numbered_step *)a)->step->seconds, second = ((const numbered_step *)b)->step->seconds;
    return (first < second) - (first > second);
}

static void print_step_times(const step_log *log, double total, bool lists_all, prt_region *region)
{
    const size_t shown = lists_all ? log->count : PRT_MIN(log->count, (size_t)SHOWN_STEPS);
    numbered_step *order = ALLOCATE(region, log->count, numbered_step);
    table rows = {.region = region, .alignment = "rrrrrlllll"};

    for (size_t i = 0; i < log->count; i++)
        order[i] = (numbered_step){log->steps[i], i};
    if (!lists_all)
        qsort(order, log->count, sizeof *order, order_slowest_first);
    add_row(&rows, "#" TAB TIME_TITLES TAB "backend" TAB "kernel" TAB "operators" TAB "output" TAB "nodes");
    for (size_t i = 0; i < shown; i++) {
        const logged_step *step = order[i].step;
        add_row(&rows, "%zu" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s" TAB "%s", order[i].number,
                time_cells(step->seconds, step->flops, step->bytes, total, region), step->backend, step->kernel,
                step_title(step, region), describe_output(step, region), describe_subject(step, 1, region));
    }
    print_table(&rows);
    if (shown < log->count)
        print_line("These are the slowest %zu of %zu steps; --verbose lists them all, in order.", shown, log->count);
    print_blank_line();
}

void print_profile(const step_log *log, double total, bool lists_all, prt_region *region)
{
    for (size_t by = 0; by < GROUPINGS; by++)
        print_sums(log, (grouping)by, total, lists_all ? SIZE_MAX : SHOWN_SUMS, region);
    print_step_times(log, total, lists_all, region);
}

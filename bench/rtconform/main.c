/* rtconform: runs golden cases. */
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/json.h"
#include "bench/common/shared_flags.h"
#include "bench/common/text.h"
#include "bench/rtconform/workers.h"

typedef struct conform_flags {
    shared_flags shared;
    text_list paths, filters;
    const char *expected_failures, *junit;
    double rtol, atol, timeout;
    int64_t jobs, sample;
    bool verbose;
} conform_flags;

typedef struct tally {
    const conform_flags *flags;
    size_t passed, failed, expected_failures; /* `failed` includes the expected failures */
} tally;

static void read_flags(int argc, char **argv, conform_flags *flags, prt_region *region)
{
    *flags = (conform_flags){.rtol = -1, .atol = -1, .jobs = 1};
    const flag own[] = {
        {"filter", "GLOB", "only the cases whose name matches; may be repeated", .texts = &flags->filters},
        {"sample", "N", "only N cases, the same ones in every run", .integer = &flags->sample, .min = 1},
        {"expected-failures", "FILE", "a name or glob and a reason on each line", .text = &flags->expected_failures},
        {"rtol", "X", "relative tolerance (default: the case's data.json, or 1e-3)", .number = &flags->rtol},
        {"atol", "X", "absolute tolerance (default: the case's data.json, or 1e-7)", .number = &flags->atol},
        {"jobs", "N", "cases that run at once (default 1)", .integer = &flags->jobs, .min = 1},
        {"timeout", "SECONDS", "for each case (default: 60, and 10 for each MB of model)", .number = &flags->timeout},
        {"junit", "FILE", "write a JUnit XML report", .text = &flags->junit},
        {"verbose", NULL, "list every case, not only the failures", .is_given = &flags->verbose},
        {0},
    };
    const command description = {
        .program = "rtconform",
        .title = "run golden test cases",
        .operands = "PATH...",
        .summary = "Runs every folder with a model.onnx or model.tflite and test_data_set_*, and compares the outputs.",
        .examples = "  rtconform tests/cases\n"
                    "  rtconform tests/cases/resize --backend=gpu --no-fallback\n"
                    "  rtconform /usr/share/libonnx-testdata/data --filter='test_conv*' --junit=results.xml\n",
        .tables = {own, shared_flag_table(&flags->shared, region)},
    };
    flags->paths = parse_command_line(&description, argc, argv, region);
    expect_operands(&description, flags->paths, SIZE_MAX);
}

static void count_case(void *data, golden_case *item)
{
    tally *counts = data;

    item->failed_as_expected = item->expected_reason && !item->ok;
    if (item->expected_reason && item->ok) {
        item->ok = false;
        item->reason = "unexpected pass: it is listed among the expected failures";
    }
    counts->passed += item->ok;
    counts->failed += !item->ok;
    counts->expected_failures += item->failed_as_expected;

    if (counts->flags->shared.json)
        return;
    if (!item->ok && !item->failed_as_expected)
        print_line("FAIL %s: %s", item->path, item->reason);
    else if (counts->flags->verbose && item->ok)
        print_line("ok   %s (%s)", item->path, duration_text(1e3 * item->seconds).text);
    else if (counts->flags->verbose)
        print_line("fail %s, as expected (%s): %s", item->path, item->expected_reason, item->reason);
}

static void print_json(case_list cases, const tally *counts)
{
    json_writer json = {.stream = stdout};

    json_begin_object(&json, NULL);
    json_count(&json, "passed", counts->passed);
    json_count(&json, "failed", counts->failed);
    json_count(&json, "expected_failures", counts->expected_failures);
    json_begin_array(&json, "cases");
    for (const golden_case *item = cases.items; item < cases.items + cases.count; item++) {
        json_begin_object(&json, NULL);
        json_text(&json, "name", item->name);
        json_flag(&json, "ok", item->ok);
        json_text(&json, "reason", item->reason);
        json_flag(&json, "expected_failure", item->failed_as_expected);
        json_text(&json, "path", item->path);
        json_number(&json, "seconds", item->seconds);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

/* An expected failure is a skipped test, so that the report and the exit status agree. */
static void write_junit(case_list cases, const tally *counts)
{
    buffered_file file;
    FILE *xml = open_buffered_file(&file);

    fprintf(xml,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<testsuite name=\"rtconform\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
            cases.count, counts->failed - counts->expected_failures, counts->expected_failures);
    for (const golden_case *item = cases.items; item < cases.items + cases.count; item++) {
        fprintf(xml, "  <testcase classname=\"%s\" time=\"%.3f\" name=\"", counts->flags->shared.backend,
                item->seconds);
        put_text(xml, item->name, FOR_MARKUP);
        if (item->ok) {
            fputs("\"/>\n", xml);
            continue;
        }
        fprintf(xml, "\"><%s message=\"", item->failed_as_expected ? "skipped" : "failure");
        put_text(xml, item->reason, FOR_MARKUP);
        fputs("\"/></testcase>\n", xml);
    }
    fputs("</testsuite>\n", xml);
    commit_buffered_file(&file, counts->flags->junit);
}

int main(int argc, char **argv)
{
    prt_region region = new_region();
    conform_flags flags;

    read_flags(argc, argv, &flags, &region);
    const worker_settings settings = {
        .each = {.options = options_from_flags(&flags.shared), .rtol = flags.rtol, .atol = flags.atol},
        .jobs = (size_t)flags.jobs,
        .timeout = flags.timeout,
    };
    case_list cases = find_cases(flags.paths, &region);
    filter_cases(&cases, flags.filters);
    sample_cases(&cases, (size_t)flags.sample, &region);
    if (flags.expected_failures)
        read_expected_failures(&cases, flags.expected_failures, &region);

    tally counts = {.flags = &flags};
    const bool ended_well = run_cases(cases, &settings, count_case, &counts, &region);
    clear_progress();
    if (flags.junit)
        write_junit(cases, &counts);
    if (flags.shared.json) {
        print_json(cases, &counts);
    } else {
        if (counts.expected_failures)
            print_line("%zu of the failures %s expected", counts.expected_failures,
                       counts.expected_failures == 1 ? "is" : "are");
        print_line("%zu passed, %zu failed", counts.passed, counts.failed);
    }
    prt_options_destroy(settings.each.options);
    prt_region_release(&region);
    return console_close(ended_well && counts.failed == counts.expected_failures ? EXIT_FINE : EXIT_DISAGREES);
}

/* rtcheck: does a backend give the right answer, and if not, which node is to blame. */
#include "bench/checker/remedies/reproduce.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "bench/rtcheck/report.h"

enum { DEFAULT_RUNS = 8 };

typedef struct check_flags {
    shared_flags shared;
    input_flags inputs;
    state_flags state;
    int64_t runs;
    const char *model;
    text_list goldens;
    double rtol, atol;
    const char *repro, *repair, *report, *against;
    bool steps;
} check_flags;

static void settle_series_flags(check_flags *flags)
{
    const size_t folders = flags->inputs.folders.count;

    check_state_flags(&flags->state, &flags->shared);
    if (flags->runs > 0 && (flags->state.ties.count == 0 || flags->state.generate > 0))
        stop("--runs goes with --tie, and not with --generate, which counts its own");
    if (keeps_state(&flags->state) && (flags->goldens.count > 0 || flags->repair || flags->against))
        stop("--golden, --repair and --against work on single runs, and not with --generate or --tie");
    if (flags->state.generate > 0 && folders > 1)
        stop("--generate takes --inputs once");
    if (flags->runs == 0)
        flags->runs = folders > 1 ? (int64_t)folders : DEFAULT_RUNS;
}

static void read_flags(int argc, char **argv, check_flags *flags, prt_region *region)
{
    *flags = (check_flags){.rtol = -1, .atol = -1};
    const flag own[] = {
        {"golden", "DIR", "also compare with output_N.pb, or .pb and .npy files named for values",
         .texts = &flags->goldens},
        {"rtol", "X", "relative tolerance of each output element, in place of the default rule",
         .number = &flags->rtol},
        {"atol", "X", "absolute tolerance, likewise", .number = &flags->atol},
        {"steps", NULL, "list every step with its errors", .is_given = &flags->steps},
        {"repro", "DIR", "write the smallest failing part as a golden case", .text = &flags->repro},
        {"repair", "FILE", "write a placement file that makes the check pass", .text = &flags->repair},
        {"report", "FILE.html", "write a web page with a plot, a heat map and every step", .text = &flags->report},
        {"against", "FLOAT.onnx", "rank a quantized model's layers by the noise that they add",
         .text = &flags->against},
        {"runs", "N", "with --tie: the runs in the series (default: 8, or one for each of several --inputs)",
         .integer = &flags->runs, .min = 1},
        {0},
    };
    const command description = {
        .program = "rtcheck",
        .title = "find the node that makes an ONNX result wrong",
        .operands = "MODEL",
        .summary = "Compares a backend with the reference kernels, step by step, and names the node that is to blame.",
        .examples =
            "  rtcheck model.onnx --backend=gpu --report=check.html\n"
            "  rtcheck model.onnx --backend=gpu --precision=fp16 --inputs=day --inputs=night --repair=pins.txt\n"
            "  rtcheck model.onnx --input=image=photo.npy --golden=from_tensorflow\n"
            "  rtcheck int8.onnx --against=float.onnx --inputs=day\n"
            "  rtcheck decoder.onnx --backend=gpu --generate=8 --cache-precision=fp16\n"
            "  rtcheck vad.onnx --tie=stateN=state --runs=20\n",
        .tables = {own, state_flag_table(&flags->state, region), input_flag_table(&flags->inputs, region),
                   shared_flag_table(&flags->shared, region)},
    };
    const text_list operands = parse_command_line(&description, argc, argv, region);

    expect_operands(&description, operands, 1);
    flags->model = operands.items[0];
    settle_series_flags(flags);
    if (flags->repair)
        expect_writable(flags->repair, flags->model);
    if (flags->report)
        expect_writable(flags->report, flags->model);
    if (flags->repro && path_exists(flags->repro))
        expect_writable(join_path(region, flags->repro, "model.onnx"), flags->model);
}

static bool check_model(const check_flags *flags, checker *settings, prt_options *options, prt_region *region)
{
    findings found = {.flags = &flags->shared, .model = flags->model, .lists_steps = flags->steps};
    ranking ranks;
    repair repaired;
    series_check runs;
    workload_list workloads;
    check *checks = NULL;

    if (keeps_state(&flags->state)) {
        runs = check_series(settings, &flags->state, &flags->inputs, (size_t)flags->runs, region);
        found.series = &runs;
        workloads = runs.workloads;
        checks = runs.checks;
    } else {
        workloads = gather_workloads(&settings->map, &flags->inputs, flags->goldens, region);
        checks = check_workloads(settings, workloads, region);
    }

    /* The plans from here on are experiments, whose warnings would repeat those of the user's plan or mislead. */
    prt_options_set_warning_handler(options, NULL, NULL);
    for (size_t i = 0; i < workloads.count; i++)
        try_unfused(&checks[i]);
    merge_checks(&found, checks, workloads, region);
    if (flags->against) {
        ranks =
            rank_layers(&settings->map, &workloads.items[0].expected.inputs, flags->against, settings->options, region);
        found.ranking = &ranks;
    }
    if (flags->repro)
        found.reproducer = write_reproducer(&checks[found.shown - checks], flags->repro);
    if (flags->repair && !flags->shared.json) {
        clear_progress();
        print_findings(&found, region);
        fflush(stdout);
    }
    if (flags->repair) {
        repaired = find_repair(settings, workloads, checks, flags->repair, region);
        found.repair = &repaired;
    }
    clear_progress();
    if (flags->report)
        write_findings_as_html(&found, flags->report, region);
    if (flags->shared.json)
        print_findings_as_json(&found, region);
    else if (found.repair)
        print_line("%s", repair_text(found.repair, region));
    else
        print_findings(&found, region);

    release_checks(checks, workloads.count);
    for (size_t i = 0; i < workloads.count; i++)
        forget_reference(&workloads.items[i].expected);
    return found.ok;
}

int main(int argc, char **argv)
{
    prt_region region = new_region();
    check_flags flags;

    read_flags(argc, argv, &flags, &region);
    prt_options *options = options_from_flags(&flags.shared);
    prt_model *model = load_model(flags.model, options, &flags.inputs, &region);
    promote_tied_defaults(model, &flags.state, &region);
    checker settings = new_checker(model, options, &region);
    settings.rtol = flags.rtol;
    settings.atol = flags.atol;

    const bool ok = check_model(&flags, &settings, options, &region);
    prt_model_destroy(model);
    prt_options_destroy(options);
    prt_region_release(&region);
    return console_close(ok ? EXIT_FINE : EXIT_DISAGREES);
}

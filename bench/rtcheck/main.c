/* rtcheck: does a backend give the right answer, and if not, which node is to blame. */
#include "bench/checker/remedies/reproduce.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "bench/rtcheck/report.h"

typedef struct check_flags {
    shared_flags shared;
    input_flags inputs;
    const char *model;
    text_list goldens;
    double rtol, atol;
    const char *repro, *repair, *report, *against;
    bool steps;
} check_flags;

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
            "  rtcheck int8.onnx --against=float.onnx --inputs=day\n",
        .tables = {own, input_flag_table(&flags->inputs, region), shared_flag_table(&flags->shared, region)},
    };
    const text_list operands = parse_command_line(&description, argc, argv, region);

    expect_operands(&description, operands, 1);
    flags->model = operands.items[0];
    if (flags->repair)
        expect_writable(flags->repair, flags->model);
    if (flags->report)
        expect_writable(flags->report, flags->model);
    if (flags->repro && path_exists(flags->repro))
        expect_writable(join_path(region, flags->repro, "model.onnx"), flags->model);
}

static bool check_model(const check_flags *flags, checker *settings, prt_options *options, prt_region *region)
{
    const workload_list workloads = gather_workloads(&settings->map, &flags->inputs, flags->goldens, region);
    check *checks = check_workloads(settings, workloads, region);
    findings found = {.flags = &flags->shared, .model = flags->model, .lists_steps = flags->steps};
    ranking ranks;
    repair repaired;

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
    checker settings = new_checker(model, options, &region);
    settings.rtol = flags.rtol;
    settings.atol = flags.atol;

    const bool ok = check_model(&flags, &settings, options, &region);
    prt_model_destroy(model);
    prt_options_destroy(options);
    prt_region_release(&region);
    return console_close(ok ? EXIT_FINE : EXIT_DISAGREES);
}

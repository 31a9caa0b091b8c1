/* rtcheck: does a backend give the right answer, and if not, which node is to blame. */
#include "bench/checker/conversion/calibration/input_search.h"
#include "bench/checker/conversion/ports.h"
#include "bench/checker/remedies/reproduce.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "bench/inputs/random_inputs.h"
#include "bench/rtcheck/report.h"

enum { DEFAULT_RUNS = 8, MAX_DRAWS = 3 };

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

static void expect_results_writable(const check_flags *flags, const char *model, prt_region *region)
{
    if (flags->repair)
        expect_writable(flags->repair, model);
    if (flags->report)
        expect_writable(flags->report, model);
    if (flags->repro && path_exists(flags->repro))
        expect_writable(join_path(region, flags->repro, "model.onnx"), model);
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
        {"against", "SOURCE",
         "also compare with the file that MODEL was converted or quantized from, and rank layers by their noise",
         .text = &flags->against},
        {"runs", "N", "with --tie: the runs in the series (default: 8, or one for each of several --inputs)",
         .integer = &flags->runs, .min = 1},
        {0},
    };
    const command description = {
        .program = "rtcheck",
        .title = "find the node that makes a model's result wrong",
        .operands = "MODEL",
        .summary = "Compares a backend with the reference kernels, step by step, and names the node that is to blame.",
        .examples =
            "  rtcheck model.onnx --backend=gpu --report=check.html\n"
            "  rtcheck model.onnx --backend=gpu --precision=fp16 --inputs=day --inputs=night --repair=pins.txt\n"
            "  rtcheck model.onnx --input=image=photo.npy --golden=from_tensorflow\n"
            "  rtcheck converted.tflite --against=source.onnx\n"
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
    expect_results_writable(flags, flags->model, region);
    if (flags->against)
        expect_results_writable(flags, flags->against, region);
}

/* Makes the next values of a .tflite file's variables ordinary outputs. So they are checked too, and no context ties
 * them, which would keep a run from repeating. */
static void expose_variables(prt_model *model)
{
    model->variable_count = 0;
}

/* An input with a default is fed in the source if it is fed in the model. */
static prt_model *load_source(const char *path, const prt_model *model, const prt_options *options)
{
    prt_model *source = NULL;
    prt_error error;

    stop_on_failure(prt_model_load_file(path, options, &source, &error), &error);
    expose_variables(source);
    for (size_t i = 0; i < prt_model_input_count(model); i++)
        make_ordinary_input(source, prt_model_input(model, i)->name);
    return source;
}

/* Converters often leave open what the source fixes, and a guess would not fit the source. */
static void borrow_shapes(input_flags *flags, const prt_model *model, const prt_model *source, prt_region *region)
{
    if (flags->files.count + flags->folders.count + flags->shapes.count + flags->dims.count > 0)
        return;
    for (size_t i = 0; i < model->graph.input_count; i++) {
        text_list lengths = {0};
        prt_shape shape;
        if (!borrow_shape(&model->graph, i, &source->graph, &shape))
            continue;
        for (size_t axis = 0; axis < shape.rank; axis++)
            *APPEND(region, lengths.items, lengths.count) = format_text(region, "%zu", (size_t)shape.dims[axis]);
        *APPEND(region, flags->shapes.items, flags->shapes.count) =
            format_text(region, "%s=%s", model->graph.input_ports[i].name, join_texts(region, lengths, "x"));
    }
}

static const conversion *check_conversions(check *checks, size_t count, const prt_model *source, prt_region *region)
{
    conversion *each = ALLOCATE(region, count, conversion);
    prt_error error;

    for (size_t i = 0; i < count; i++) {
        if (check_conversion(&checks[i], source, i == 0, &each[i], region, &error) != PRT_OK)
            stop("--against: %s", error.message);
        if (each[i].doubt && count > 1)
            add_note(&checks[i], format_text(region, "the inputs in %s cannot show a fault: %s",
                                             checks[i].expected->inputs.folder, each[i].doubt));
        merge_conversion(each, &each[i]);
    }
    return each;
}

/* One draw can be unlucky, as when a single channel's mean saturates and the values after it no longer match. */
static bool needs_other_draw(const conversion *compared, const check *checks, workload_list workloads)
{
    return compared && compared->doubt && workloads.count == 1 && check_passes(checks) &&
           has_random_inputs(&workloads.items->expected.inputs);
}

static check *check_other_draw(checker *settings, check *checks, workload_list workloads, prt_region *region)
{
    input_set *inputs = &workloads.items->expected.inputs;

    release_checks(checks, workloads.count);
    forget_reference(&workloads.items->expected);
    inputs->seed++;
    draw_inputs(inputs);
    fit_random_inputs(&settings->map, inputs, settings->options);
    checks = check_workloads(settings, workloads, region);
    try_unfused(checks);
    return checks;
}

static bool check_model(const check_flags *flags, checker *settings, const prt_model *source, prt_options *options,
                        prt_region *region)
{
    findings found = {
        .flags = &flags->shared, .model = flags->model, .lists_steps = flags->steps, .source = flags->against};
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
        for (size_t i = 0; source && i < workloads.count; i++)
            fit_random_inputs(&settings->map, &workloads.items[i].expected.inputs, options);
        checks = check_workloads(settings, workloads, region);
    }

    /* The plans from here on are experiments, whose warnings would repeat those of the user's plan or mislead. */
    prt_options_set_warning_handler(options, NULL, NULL);
    for (size_t i = 0; i < workloads.count; i++)
        try_unfused(&checks[i]);
    if (source)
        found.conversion = check_conversions(checks, workloads.count, source, region);
    for (int draws = 1; draws < MAX_DRAWS && needs_other_draw(found.conversion, checks, workloads); draws++) {
        checks = check_other_draw(settings, checks, workloads, region);
        found.conversion = check_conversions(checks, workloads.count, source, region);
    }
    merge_checks(&found, checks, workloads, region);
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
    expose_variables(model);
    promote_tied_defaults(model, &flags.state, &region);
    checker settings = new_checker(model, options, &region);
    settings.rtol = flags.rtol;
    settings.atol = flags.atol;

    prt_model *source = flags.against ? load_source(flags.against, model, options) : NULL;
    if (source)
        borrow_shapes(&flags.inputs, model, source, &region);

    const bool ok = check_model(&flags, &settings, source, options, &region);
    prt_model_destroy(source);
    prt_model_destroy(model);
    prt_options_destroy(options);
    prt_region_release(&region);
    return console_close(ok ? EXIT_FINE : EXIT_DISAGREES);
}

/* rtbench: how fast, how large, and what ran where. */
#include "bench/common/console.h"
#include "bench/rtbench/machine.h"
#include "bench/rtbench/report.h"
#include "bench/tensors/onnx_value.h"

enum { DEFAULT_RUNS = 50, DEFAULT_WARMUP = 3, DEFAULT_SECONDS = 3 };

static void apply_default_counts(bench_flags *flags)
{
    if (flags->runs == 0 && flags->max_seconds == 0) {
        flags->runs = DEFAULT_RUNS;
        flags->max_seconds = DEFAULT_SECONDS;
    } else if (flags->runs == 0) {
        flags->runs = INT32_MAX;
    }
}

static void read_flags(int argc, char **argv, bench_flags *flags, prt_region *region)
{
    *flags = (bench_flags){.warmup = DEFAULT_WARMUP};
    const flag own[] = {
        {"runs", "N", "timed runs (default: 50, or as many as fit in 3 seconds)", .integer = &flags->runs, .min = 1},
        {"warmup", "N", "untimed runs after the first (default 3)", .integer = &flags->warmup},
        {"max-seconds", "S", "stop timing after this long", .number = &flags->max_seconds},
        {"plan", NULL, "list each step: nodes, backend, kernel, reason for a fallback", .is_given = &flags->plan},
        {"profile", NULL, "time the steps: sums by backend, operator and kernel, then the slowest",
         .is_given = &flags->profile},
        {"trace", "FILE", "write one run in Chrome's trace format", .text = &flags->trace},
        {"save-outputs", "DIR", "write the outputs as output_N.pb", .text = &flags->output_folder},
        {"list-devices", NULL, "list the OpenCL devices; needs no model", .is_given = &flags->list_devices},
        {"verbose", NULL, "with --profile: every step; with --list-devices: versions, limits, extensions, variant",
         .is_given = &flags->verbose},
        {"peak", NULL, "measure one core's peak GFLOP/s; needs no model", .is_given = &flags->peak},
        {0},
    };
    const command description = {
        .program = "rtbench",
        .title = "time an ONNX or .tflite model",
        .operands = "MODEL",
        .summary = "Times an ONNX or .tflite model, and says how much memory it takes and what ran where.",
        .examples = "  rtbench model.onnx --threads=1\n"
                    "  rtbench model.tflite --backend=gpu --no-fallback --plan\n"
                    "  rtbench model.onnx --dim=batch=4 --profile --trace=run.json\n"
                    "  rtbench model.onnx --input=image=photo.npy --save-outputs=results\n"
                    "  rtbench decoder.onnx --generate=64 --prompt-tokens=128\n"
                    "  rtbench vad.onnx --tie=stateN=state\n",
        .tables = {own, state_flag_table(&flags->state, region), input_flag_table(&flags->inputs, region),
                   shared_flag_table(&flags->shared, region)},
    };
    const text_list operands = parse_command_line(&description, argc, argv, region);

    if (flags->list_devices || flags->peak)
        return;
    expect_operands(&description, operands, 1);
    flags->model = operands.items[0];
    if (flags->inputs.folders.count > 1)
        stop("rtbench takes --inputs once");
    if (flags->trace)
        expect_writable(flags->trace, flags->model);
    check_state_flags(&flags->state, &flags->shared);
    if (flags->state.generate > 0 && (flags->runs > 0 || flags->max_seconds > 0))
        print_warning("--runs and --max-seconds have no effect with --generate, which times every token");
    apply_default_counts(flags);
}

static void save_outputs(const measurement *result, const char *folder, prt_region *region)
{
    make_folder(folder);
    for (size_t i = 0; i < prt_model_output_count(result->model); i++)
        if (!decoder_of(result) || result->outputs[i].kind != PRT_NONE)
            write_onnx_value(numbered_file(region, folder, "output", i), prt_model_output(result->model, i),
                             &result->outputs[i]);
}

static void benchmark(const bench_flags *flags, prt_region *region)
{
    measurement result;

    measure(flags, region, &result);
    if (flags->output_folder)
        save_outputs(&result, flags->output_folder, region);
    if (flags->trace)
        write_trace(&result, flags->trace, region);
    if (flags->shared.json)
        print_json_report(&result, region);
    else
        print_text_report(&result, region);
    release_measurement(&result);
}

int main(int argc, char **argv)
{
    prt_region region = new_region();
    bench_flags flags;

    read_flags(argc, argv, &flags, &region);
    if (flags.list_devices)
        print_devices(&flags.shared, flags.verbose, &region);
    else if (flags.peak)
        print_peak(flags.shared.json);
    else
        benchmark(&flags, &region);
    prt_region_release(&region);
    return console_close(EXIT_FINE);
}

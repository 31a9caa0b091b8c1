/* rtbench as a program: its reports, its plan and its trace. */
#include "tests/bench/shell.h"

static void begin(void)
{
    enter_scratch_folder();
    save_onnx(
        "m.onnx",
        model_from_text(
            "input x float32[4,8]; const w float32[8,16]; first: p = MatMul(x, w); second: y = Relu(p); output y"));
}

TestSuite(cli_rtbench, .init = begin, .fini = leave_scratch_folder);
TestSuite(gpu_cli_rtbench, .init = begin, .fini = leave_scratch_folder);

Test(cli_rtbench, json_has_every_key)
{
    const outcome result = shell("rtbench m.onnx --runs 7 --warmup=0 --json");

    expect_says(result, 0, "\"backend\": \"cpu\"", "\"device\"", "\"latency_ms\": {\"min\"", "\"median\"", "\"p90\"",
                "\"p99\"", "\"max\"", "\"steps\": {\"ref\": 0, \"xnnpack\"", "\"opencl\": 0}", "\"fallbacks\": []");
    cr_expect_eq(json_value(result, "runs"), 7);
    cr_expect_eq(json_value(result, "flops"), 2 * 4 * 8 * 16);
    cr_expect_eq(json_value(result, "transfers"), 0);
    cr_expect_gt(json_value(result, "load_ms"), 0);
    cr_expect_gt(json_value(result, "first_run_ms"), 0);
    cr_expect_gt(json_value(result, "peak_rss_bytes"), 100000);
    cr_expect_geq(json_value(result, "arena_bytes"), 0);
    cr_expect_str_eq(result.errors, "");
}

Test(cli_rtbench, plan_profile_and_trace_name_the_nodes)
{
    expect_says(shell("rtbench m.onnx --plan"), 0, "MatMul+Relu", "\"first\", \"second\"", "latency");
    expect_says(shell("rtbench m.onnx --backend=ref --json"), 0, "\"steps\": {\"ref\": 2,");
    expect_says(shell("rtbench m.onnx --profile"), 0, "GFLOP/s", "GB/s", "100.0%");
    expect_says(shell("rtbench m.onnx --trace=t.json >/dev/null && cat t.json"), 0, "\"traceEvents\"",
                "\"name\": \"first\"", "\"ph\": \"X\"");
}

Test(cli_rtbench, a_step_in_a_loop_is_listed_once)
{
    save_onnx("loop.onnx",
              model_from_text(
                  "input x float32[3]; const n int64[] = 5; const go bool[] = 1\n"
                  "y = Loop(n, go, x) body={ input i; input c; input v; inner: w = Exp(v); output c w }; output y"));
    expect_says(shell("rtbench loop.onnx --profile --json | grep inner"), 0, "\"depth\": 1", "\"calls\": 5");
}

Test(cli_rtbench, the_tools_warn_of_a_slow_step_once_and_outside_their_json)
{
    static const char *const commands[] = {"rtbench m.onnx --runs=2 --json", "rtcheck m.onnx --json --repair=pins"};

    save_onnx("m.onnx", model_from_text("input x int32[20000]; y = Unique(x); output y"));
    for (size_t i = 0; i < PRT_COUNT(commands); i++) {
        const outcome result = shell("%s", commands[i]);
        const char *warning = strstr(result.errors, "warning: m.onnx: node \"y\" (Unique) runs slowly on ref");

        cr_assert(result.status == 0 && warning, "%s", result.errors);
        cr_expect_null(strstr(warning + 1, "warning:"), "%s", result.errors);
        cr_expect_null(strstr(result.out, "runs slowly"));
    }
    cr_expect_null(strstr(shell("rtcheck m.onnx --backend=ref").errors, "runs slowly"));
}

Test(cli_rtbench, a_fallback_has_a_reason)
{
    save_onnx("det.onnx", model_from_text("input x float32[3,3]; volume: y = Det(x); output y"));
    expect_says(shell("rtbench det.onnx --backend=xnnpack --json"), 0,
                "{\"node\": \"volume\", \"op\": \"Det\", \"reason\": \"it has no");
}

Test(cli_rtbench, the_machine)
{
    cr_expect_gt(json_value(shell("rtbench --peak --json"), "peak_gflops"), 0);
    expect_says(shell("rtbench --list-devices --json"), 0, "\"devices\": [");
}

Test(gpu_cli_rtbench, a_device_is_described_in_full)
{
    const outcome result = shell("rtbench --list-devices --verbose --variant=adreno");

    expect_says(result, 0, "OpenCL C ");
    expect_says(result, 0, "round-to-nearest");
    expect_says(result, 0, " adreno\n");
    expect_says(shell("rtbench --list-devices --json --variant=mobile"), 0, "\"variant\": \"mobile\"");
}

Test(gpu_cli_rtbench, transfers_are_counted)
{
    const outcome result = shell("rtbench m.onnx --backend=gpu --no-fallback --runs=2 --json");

    expect_says(result, 0, "\"steps\": {\"ref\": 0, \"xnnpack\": 0, \"simd\": 0, \"opencl\": 1}");
    cr_expect_eq(json_value(result, "transfers"), 2);
    cr_expect_eq(json_value(result, "launches"), 1);
}

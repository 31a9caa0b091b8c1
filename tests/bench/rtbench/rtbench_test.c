/* rtbench as a program: its reports, its plan and its trace. */
#include <stdio.h>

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

Test(cli_rtbench, a_profile_leads_with_sums_and_the_slowest_steps)
{
    char text[2048] = "input x0 float32[2,4]; const w float32[4,4]; const wide float32[4,2000]\n";

    for (int i = 0; i < 20; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "x%d = MatMul(x%d, w)\n", i + 1, i);
    snprintf(text + strlen(text), sizeof text - strlen(text), "p = MatMul(x20, wide); y = Neg(x20); output p y");
    save_onnx("long.onnx", model_from_text("%s", text));

    const char *const profile = "rtbench long.onnx --backend=ref --runs=1 --warmup=0 --profile";
    expect_says(shell("%s | head -n 6 | tr -s ' '", profile), 0, "GB/s backend\n 22 ", "GB/s operator\n", " 21 ",
                " MatMul\n");
    expect_says(shell("%s", profile), 0, "MatMul on ref", "the slowest 15 of 22 steps");
    cr_expect_eq(shell("%s | grep -A 15 '^ *#' | tail -n +2 | sort -cs -k 2,2gr", profile).status, 0);
    cr_expect_str_eq(shell("%s --verbose | grep -c 'float32.*\"'", profile).out, "22\n");
    expect_says(shell("%s --json", profile), 0, "\"profile_sums\"", "{\"name\": \"MatMul\", \"steps\": 21, \"ms\"",
                "{\"name\": \"Neg\", \"backend\": \"ref\", \"steps\": 1,", "\"profile\": [");
}

Test(cli_rtbench, the_operator_seed_changes_random_numbers)
{
    save_onnx("noise.onnx", model_from_text("input x float32[64]; y = RandomUniformLike(x); output y"));
    for (int i = 0; i < 4; i++) {
        static const char *const flags[] = {"", "--seed=5", "--operator-seed=5", "--operator-seed=5"};
        cr_assert_eq(shell("rtbench noise.onnx --runs=1 --save-outputs=%d %s", i, flags[i]).status, 0);
    }
    cr_expect_eq(shell("cmp 0/output_0.pb 1/output_0.pb && cmp 2/output_0.pb 3/output_0.pb").status, 0);
    cr_expect_eq(shell("cmp 0/output_0.pb 2/output_0.pb").status, 1);
    expect_says(shell("rtcheck noise.onnx --operator-seed=5"), 0, "OK: cpu agrees with the reference\n");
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

Test(cli_rtbench, the_report_says_what_the_kernels_were_chosen_by)
{
    static const char command[] = "PLUMBRT_ISA=portable PLUMBRT_CORE=in-order rtbench relu.onnx --runs=1";

    save_onnx("relu.onnx", model_from_text("input x float32[8]; y = Relu(x); output y"));
    expect_says(shell("%s", command), 0, "portable, in-order");
    expect_says(shell("%s --json", command), 0, "\"instruction_set\": \"portable\"", "\"dot_product\": false",
                "\"in_order\": true");
    expect_stops(shell("PLUMBRT_CORE=big rtbench relu.onnx"), "PLUMBRT_CORE", "in-order or out-of-order");
}

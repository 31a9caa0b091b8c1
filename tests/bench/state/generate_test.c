/* rtbench and rtcheck with --generate and --tie. The expected tokens are ONNX Runtime's; see make_decoders.py. */
#include <stdlib.h>

#include "tests/bench/shell.h"

#define save_ids(path, shape, ...)                                                                              \
    save_npy(path, 1, "'descr': '<i8', 'fortran_order': False, 'shape': (" shape ")", (int64_t[]){__VA_ARGS__}, \
             sizeof((int64_t[]){__VA_ARGS__}))

/* Each is a model with its inputs, and the file of its tokens. */
static const char *const cases[][2] = {
    {"decoder.onnx --input=input_ids=prompt.npy", "tokens.txt"},
    {"decoder.onnx --input=input_ids=list.npy", "tokens.txt"},
    {"decoder.onnx --inputs=padded.npz", "padded.txt"},
    {"one_token.onnx --input=decoder_input_ids=prompt.npy", "tokens.txt"},
    {"grouped.onnx --input=input_ids=prompt.npy", "tokens.txt"},
    {"scattered.onnx --input=input_ids=prompt.npy", "tokens.txt"},
    {"merged.onnx --inputs=merged.npz", "merged.txt"},
};

static void begin(void)
{
    enter_scratch_folder();
    shell("cp \"$ROOT\"/examples/decoder/*.onnx \"$ROOT\"/examples/decoder/*.txt "
          "\"$ROOT\"/tests/bench/state/decoders/* .");
    save_ids("prompt.npy", "1, 5", 3, 14, 15, 9, 26);
    save_ids("list.npy", "5,", 3, 14, 15, 9, 26);
    save_onnx("sum.onnx", model_from_text("input x float32[2]; input total float32[2]; add: next = Add(total, x)\n"
                                          "y = Neg(next); output y next"));
}

TestSuite(cli_generate, .init = begin, .fini = leave_scratch_folder);
TestSuite(gpu_cli_generate, .init = begin, .fini = leave_scratch_folder);

/* The ids of the text report, a line for each sequence. */
static const char *generate(const char *arguments, const char *flags)
{
    return shell("rtbench %s %s | sed -n 's/^ids *//p'", arguments, flags).out;
}

static void expect_tokens(size_t index, const char *flags)
{
    cr_expect_str_eq(generate(cases[index][0], flags), shell("cat %s", cases[index][1]).out, "%s %s", cases[index][0],
                     flags);
}

Test(cli_generate, every_form_gives_the_tokens_of_onnx_runtime)
{
    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        expect_tokens(i, "--generate=12");
        expect_tokens(i, "--generate=12 --backend=ref");
        expect_tokens(i, "--generate=12 --cache-precision=fp16 --profile");
    }
}

Test(gpu_cli_generate, the_cache_stays_on_the_device)
{
    const outcome result = shell("rtbench %s --generate=12 --backend=gpu --no-fallback --json", cases[0][0]);

    expect_tokens(0, "--generate=12 --backend=gpu");
    expect_says(result, 0, "\"program_builds\": 0", "\"launches\"");
    cr_expect_gt(json_value(result, "launches"), 0);
    expect_says(shell("rtbench %s --generate=3 --backend=gpu --plan | grep -E ' (up|down)load '", cases[0][0]), 0,
                "\"input_ids\"", "\"logits\"");
    cr_expect_eq(
        shell("rtbench %s --generate=3 --backend=gpu --plan | grep -E 'load .*(past|present)'", cases[0][0]).status, 1);
    expect_says(shell("rtcheck %s --generate=4 --backend=gpu", cases[0][0]), 0, "OK: gpu agrees");
}

Test(cli_generate, the_json_describes_a_token)
{
    const outcome result = shell("rtbench %s --generate=12 --json --plan", cases[0][0]);

    expect_says(result, 0, "\"generation\": {", "\"prompt_tokens\": 5",
                "\"prompt_ms\": ", "\"token_ms\": {\"min\": ", "\"median\"", "\"binding_ms\"", "\"allocations\": 0,",
                "\"shape\": [1, 1, 48]");
    cr_expect_eq(json_value(result, "runs"), 11);
    cr_expect_eq(
        shell("rtbench %s --generate=12 --json --separate-buffers | grep '\"allocations\": [1-9]'", cases[0][0]).status,
        0);
    cr_expect_str_eq(result.errors, "");
    cr_expect_str_eq(
        shell("rtbench %s --generate=12 --json | tr -d '\\n,' | sed 's/.*\"tokens\": \\[\\([^]]*\\).*/\\1/' | xargs",
              cases[0][0])
            .out,
        shell("cat tokens.txt").out);
    expect_says(shell("rtbench %s --generate=2 --json", cases[2][0]), 0, "\"sequences\": [");
}

Test(cli_generate, one_token_and_random_prompts)
{
    cr_expect_str_eq(generate(cases[0][0], "--generate=1"), shell("cut -d ' ' -f 1 tokens.txt").out);
    expect_says(shell("rtbench decoder.onnx --generate=3"), 0, "for 16 tokens", "tokens/s");
    expect_says(shell("rtbench one_token.onnx --generate=3 --prompt-tokens=7"), 0, "for 7 tokens, one at a time");
    expect_says(shell("rtbench merged.onnx --generate=3 --dim=batch=3 --dim=frames=2"), 0,
                "logits: float32 [3, 1, 48]");
    cr_expect_str_neq(generate("decoder.onnx", "--generate=8"), generate("decoder.onnx", "--generate=8 --seed=1"));
}

/* The states after the prompt and one more token are saved. The second token then serves as the next prompt. */
Test(cli_generate, a_given_cache_is_continued)
{
    static const char caches[] =
        "--input=past_key_values.0.key=o/output_1.pb --input=past_key_values.0.value=o/output_2.pb "
        "--input=past_key_values.1.key=o/output_3.pb --input=past_key_values.1.value=o/output_4.pb "
        "--input=input_ids=next.npy --generate=10";

    cr_assert_eq(shell("rtbench %s --generate=2 --save-outputs=o", cases[0][0]).status, 0);
    save_ids("next.npy", "1, 1", strtoll(shell("cut -d ' ' -f 2 tokens.txt").out, NULL, 10));
    cr_expect_str_eq(generate("decoder.onnx", caches), shell("cut -d ' ' -f 3- tokens.txt").out);
    cr_expect_str_eq(generate("grouped.onnx", caches), shell("cut -d ' ' -f 3- tokens.txt").out);
    expect_says(shell("rtcheck decoder.onnx %s", caches), 0, "over 10 runs");
}

Test(cli_generate, a_given_branch_is_taken_for_the_prompt)
{
    shell("printf '\\1' > true.raw");
    expect_says(shell("rtbench merged.onnx --inputs=merged.npz --input=use_cache_branch=true.raw --generate=2"), 0,
                "for 5 tokens, one at a time", "past_key_values.0.key");
}

Test(cli_generate, the_size_of_a_head_follows_from_the_weights)
{
    save_ids("seqlens.npy", "1,", 1);
    save_ids("total.npy", "", 2);
    expect_says(
        shell("rtbench grouped.onnx --runs=1 --input=seqlens_k=seqlens.npy --input=total_sequence_length=total.npy"), 0,
        "present.0.key: float32 [1, 2, 2, 8]");
}

Test(cli_generate, bad_use_is_named)
{
    save_floats("floats.npy", "1, 2", 1, 2);
    save_ids("cube.npy", "1, 1, 2", 1, 2);
    save_ids("negative.npy", "2,", 1, -2);
    save_ids("large.npy", "2,", 1, 48);
    save_onnx("encoder.onnx", model_from_text("input input_ids int64[1,1]; y = Neg(input_ids); output y"));
    save_onnx("uncached.onnx",
              model_from_text("input input_ids int64[1,1]; logits = Cast(input_ids) to=1; output logits"));

    expect_stops(shell("rtbench sum.onnx --generate=2"), "needs a decoder", "no input \"input_ids\"");
    expect_stops(shell("rtbench encoder.onnx --generate=2"), "needs a decoder", "no output \"logits\"");
    expect_stops(shell("rtcheck uncached.onnx --generate=2"), "needs a decoder with a cache");
    expect_stops(shell("rtbench decoder.onnx --generate=0"), "--generate needs a whole number from 1");
    expect_stops(shell("rtbench decoder.onnx --prompt-tokens=2"), "needs --generate");
    expect_stops(shell("rtbench %s --generate=2 --prompt-tokens=2", cases[0][0]), "both give the prompt");
    expect_stops(shell("rtbench decoder.onnx --generate=2 --input=input_ids=floats.npy"), "floats.npy", "int64");
    expect_stops(shell("rtbench decoder.onnx --generate=2 --input=input_ids=cube.npy"), "must be a list");
    expect_stops(shell("rtbench decoder.onnx --generate=2 --input=input_ids=negative.npy"), "-2, which is no token id");
    expect_stops(shell("rtbench decoder.onnx --generate=2 --input=input_ids=large.npy"), "48");
    expect_stops(shell("rtbench %s --generate=2 --input=attention_mask=large.npy", cases[0][0]), "covers 2 positions");
    expect_stops(shell("rtbench %s --generate=40", cases[0][0]), "at position 32");
    expect_stops(shell("rtbench decoder.onnx --generate=2 --cache-precision=int8"), "--cache-precision must be");
    expect_stops(shell("rtbench sum.onnx --tie=next"), "--tie needs an output and an input");
    expect_stops(shell("rtcheck sum.onnx --tie=nxt=total"), "nxt", "\"next\"");
    expect_stops(shell("rtcheck sum.onnx --runs=3"), "--runs goes with --tie");
    expect_stops(shell("rtcheck sum.onnx --tie=next=total --repair=pins"), "work on single runs");
}

/* The first run, one to warm up and three timed ones each add x. */
Test(cli_generate, a_tied_state_is_carried_from_run_to_run)
{
    save_floats("x.npy", "2,", 1, 2);
    save_floats("first.npy", "2,", 100, 200);
    shell("mkdir g");
    save_floats("g/next.npy", "2,", 106, 212);
    cr_assert_eq(shell("rtbench sum.onnx --tie=next=total --input=x=x.npy --input=total=first.npy --warmup=1 --runs=3 "
                       "--save-outputs=o")
                     .status,
                 0);
    expect_says(shell("rtcheck sum.onnx --input=x=x.npy --input=total=o/output_1.pb --golden=g"), 0, "and the goldens");

    shell("mkdir a b && cp o/output_0.pb a/input_0.pb && cp o/output_1.pb b/input_0.pb");
    expect_says(shell("rtcheck sum.onnx --tie=next=total --inputs=a --inputs=b"), 0, "over 2 runs");
}

Test(cli_generate, rtcheck_passes_every_form)
{
    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        expect_says(shell("rtcheck %s --generate=12", cases[i][0]), 0, "agrees with the reference over 1", "in 2 of 1");
        expect_says(shell("rtcheck %s --generate=12 --cache-precision=fp16", cases[i][0]), 0,
                    "OK: cpu with an fp16 cache agrees");
    }
    expect_says(shell("rtcheck sum.onnx --tie=next=total --runs=5 --json"), 0, "\"runs\": 5,");
    expect_says(shell("rtcheck %s --generate=2 --json", cases[0][0]), 0, "\"tokens\": [");
}

/* Each run's product is right to a rounding or two, and its error grows in every later run. */
Test(cli_generate, errors_that_add_up_are_a_note_unless_the_user_sets_the_tolerance)
{
    static const char check[] = "rtcheck chaos.onnx --tie=next=h --runs=60";

    save_onnx("chaos.onnx", model_from_text("input x float32[1,64]; input h float32[1,64]; const w float32[64,64]\n"
                                            "p = MatMul(h, w); s = Add(p, x); next = Sin(s); output next"));
    expect_says(shell("%s", check), 0, "over 60 runs", "rounding errors in the state have moved \"next\"");
    expect_says(shell("%s --atol=1e-3 --json", check), 1, "build up in the state", "\"kind\": \"drift\"");
}

/* Half precision moves the cache by more than this, from the first run on. */
Test(cli_generate, rtcheck_reports_the_run_that_fails)
{
    const outcome result =
        shell("rtcheck %s --generate=4 --cache-precision=fp16 --atol=1e-6 --json --report=r.html", cases[0][0]);

    expect_says(result, 1, "differs from the reference in run 1; the first culprit is", "\"failed_run\": 1");
    expect_says(shell("cat r.html"), 0, "in run 1; the first culprit is");
}

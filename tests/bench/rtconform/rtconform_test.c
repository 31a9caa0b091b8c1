/* rtconform as a program: its counts, tolerances, expected failures and reports. */
#include "tests/bench/shell.h"

static void begin(void)
{
    enter_scratch_folder();
    save_case("all/right", model_from_text("input x float32[2] = -1 2; y = Relu(x); expect y float32[2] = 0 2"));
    save_case("all/deeper/off",
              model_from_text("input x float32[2] = -1 2; y = Relu(x); expect y float32[2] = 0 2.01"));
    save_case("all/unknown", model_from_text("input x float32[1] = 1; y = Frobnicate(x); expect y float32[1] = 1"));
}

TestSuite(cli_rtconform, .init = begin, .fini = leave_scratch_folder);

Test(cli_rtconform, counts_and_reasons)
{
    const outcome result = shell("rtconform all --json --jobs=2");

    expect_says(result, 1, "{\"name\": \"right\", \"ok\": true, \"reason\": \"\"", "Frobnicate",
                "at [1], is 2 where 2.00999999");
    cr_expect_eq(json_value(result, "passed"), 1);
    cr_expect_eq(json_value(result, "failed"), 2);
    cr_expect_str_eq(shell("rtconform all all/right | tail -n 1").out, "1 passed, 2 failed\n");
    expect_says(shell("rtconform all --filter='r*'"), 0, "1 passed, 0 failed");
    expect_stops(shell("rtconform all --filter=none"), "none");
    expect_stops(shell("mkdir empty; rtconform empty"), "no case");
}

Test(cli_rtconform, a_case_may_hold_a_tflite_file)
{
    expect_says(shell("mv all/right/model.onnx all/right/model.tflite; rtconform all/right"), 0, "1 passed");
}

Test(cli_rtconform, tolerances)
{
    expect_says(shell("rtconform all/deeper --rtol=0.01"), 0, "1 passed");
    expect_says(shell("rtconform all/deeper --atol=0.02"), 0, "1 passed");
    expect_says(shell("printf '\\357\\273\\277{\"rtol\": 1e-2}' > all/deeper/off/data.json; rtconform all/deeper"), 0,
                "1 passed");
    expect_says(shell("rtconform all/deeper --rtol=1e-4"), 1, "1 failed");
    expect_says(shell("echo '{\"rtol\": \"wide\"}' > all/deeper/off/data.json; rtconform all/deeper"), 1, "data.json");
}

Test(cli_rtconform, a_faulty_data_json_is_never_misread)
{
    static const char *const cases[][2] = {
        {"{\"rtol\": 0,5}", "\"rtol\" is 0,5, with a decimal comma; write it with a point, as 0.5"},
        {"{\"rtol\": 1, \"atol\": \"1,5e-3\"}", "\"atol\" is 1,5e-3, with a decimal comma"},
        {"{\"rtol\": 5%}", "\"rtol\" must be a number"},
        {"{rtol: 0.5}", "must be one JSON object"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        expect_says(shell("echo '%s' > all/right/data.json; rtconform all/right", cases[i][0]), 1, cases[i][1]);
}

Test(cli_rtconform, expected_failures)
{
    shell(
        "printf '# known\\r\\n\\r\\noff  too far\\r\\nunkn*\\r\\n' > known.txt; iconv -t UTF-16 known.txt > wide.txt");
    expect_says(shell("rtconform all --expected-failures=known.txt"), 0, "2 of the failures are expected");
    expect_says(shell("rtconform all --expected-failures=wide.txt"), 0, "2 of the failures are expected");
    expect_says(shell("echo right >> known.txt; rtconform all --expected-failures=known.txt"), 1, "unexpected pass");
    expect_stops(shell("rtconform all --expected-failures=absent.txt"), "absent.txt");
}

Test(cli_rtconform, junit)
{
    expect_says(shell("rtconform all --junit=r.xml >/dev/null; cat r.xml"), 0, "tests=\"3\" failures=\"2\"",
                "name=\"right\"/>", "output &quot;y&quot;");
}

Test(cli_rtconform, a_case_that_hangs_fails_alone)
{
    shell("cp -r all/right all/hangs; rm all/hangs/test_data_set_0/input_0.pb; mkfifo "
          "all/hangs/test_data_set_0/input_0.pb");
    expect_says(shell("rtconform all/hangs --timeout=0.3"), 1, "timed out");
    expect_says(shell("rtconform all/hangs all/right --timeout=2"), 1, "1 passed, 1 failed");
}

Test(cli_rtconform, missing_and_surplus_files)
{
    expect_says(shell("cd all/right; cp test_data_set_0/output_0.pb test_data_set_0/output_1.pb; rtconform ."), 1,
                "output_1.pb");
    expect_says(shell("cd all/right; rm test_data_set_0/output_*; rtconform ."), 1, "output_0.pb");
}

/* A SequenceProto of one map, {4: 0.25, 9: 0.75}, as onnx.numpy_helper writes it. */
#define ONE_MAP                                                                                            \
    "\\020\\004\\062\\036\\020\\007\\030\\004\\030\\011\\052\\026\\020\\001\\032\\010\\020\\001\\112\\004" \
    "\\000\\000\\200\\076\\032\\010\\020\\001\\112\\004\\000\\000\\100\\077"

static void save_zip_map_case(const char *folder, const char *labels, const char *probabilities)
{
    save_case(folder, model_from_text("import ai.onnx.ml 1; input x float32[1,2] = 0.75 0.25;"
                                      "p = ai.onnx.ml:ZipMap(x) %s; y = Identity(p); expect y float32[1,2] = 0.75 0.25",
                                      labels));
    expect_says(shell("rtconform %s", folder), 0, "1 passed");
    cr_assert_eq(shell("printf '%s' > %s/test_data_set_0/output_0.pb", probabilities, folder).status, 0);
}

Test(cli_rtconform, maps_are_matched_with_columns_by_their_keys)
{
    save_zip_map_case("same", "classlabels_int64s=[9,4]", ONE_MAP);
    save_zip_map_case("swapped", "classlabels_int64s=[4,9]", ONE_MAP);
    save_zip_map_case("other", "classlabels_int64s=[9,5]", ONE_MAP);
    save_zip_map_case("strings", "classlabels_strings=['a','b']", ONE_MAP);
    expect_says(shell("rtconform same"), 0, "1 passed");
    expect_says(shell("rtconform swapped"), 1, "2 of 2 elements differ");
    expect_says(shell("rtconform other"), 1, "map 0: it has no key for the label of class 1");
    expect_says(shell("rtconform strings"), 1, "it has 0 string keys and 2 values");
}

/* What the three programs share: flags, manual pages, and writing their results. */
#include "tests/bench/shell.h"

TestSuite(cli_common, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static const char *const tools[] = {"rtbench", "rtcheck", "rtconform"};

static void save_relu(void)
{
    save_case("relu", model_from_text("input x float32[2] = -1 2; y = Relu(x); expect y float32[2] = 0 2"));
}

Test(cli_common, help_version_and_misuse)
{
    for (size_t i = 0; i < PRT_COUNT(tools); i++) {
        expect_says(shell("%s --help", tools[i]), 0, "Examples:", "--backend=");
        expect_says(shell("%s --version", tools[i]), 0, PRT_VERSION);
        expect_stops(shell("%s", tools[i]), "usage");
        expect_stops(shell("%s m --bakend=cpu", tools[i]), "unknown flag --bakend");
        expect_stops(shell("%s m --backend tpu", tools[i]), "\"tpu\"");
        expect_stops(shell("%s m --precision=int8", tools[i]), "\"int8\"");
        expect_stops(shell("%s m --threads=0", tools[i]), "--threads");
        expect_stops(shell("%s m --threads=-1", tools[i]), "--threads");
        expect_stops(shell("%s m --json=yes", tools[i]), "takes no value");
        expect_stops(shell("%s m --placement", tools[i]), "needs a value");
        expect_stops(shell("%s absent.onnx", tools[i]), "absent.onnx");
    }
    expect_stops(shell("rtbench a.onnx b.onnx"), "\"b.onnx\"");
    expect_stops(shell("rtcheck a.onnx --rtol=nan"), "--rtol");
}

Test(cli_common, manual_pages_are_current)
{
    for (size_t i = 0; i < PRT_COUNT(tools); i++)
        cr_expect_eq(shell("%s --help=man | cmp - \"$ROOT/docs/man/%s.1\"", tools[i], tools[i]).status, 0,
                     "run `make man`");
}

Test(cli_common, a_file_that_is_no_model)
{
    save_relu();
    shell(": > empty.onnx; head -c 30 relu/model.onnx > cut.onnx");
    expect_stops(shell("rtbench empty.onnx"), "empty.onnx", "empty");
    expect_stops(shell("rtcheck cut.onnx --json"), "cut.onnx");
}

Test(cli_common, a_missing_device)
{
    save_relu();
    expect_stops(shell("rtbench relu/model.onnx --backend=gpu --device=99"), "OpenCL");
    expect_stops(shell("rtconform relu --backend=gpu --device=99"), "OpenCL");
}

Test(cli_common, a_placement_file_moves_a_node)
{
    save_relu();
    shell("printf '\\357\\273\\277plumbrt-placement 1\\r\\n# why\\r\\n\\r\\nref y\\r\\n' > pins.txt; echo 'ref z' > "
          "other.txt");
    expect_says(shell("rtbench relu/model.onnx --placement=pins.txt --json"), 0, "\"steps\": {\"ref\": 1,");
    expect_stops(shell("rtbench relu/model.onnx --placement=other.txt"), "\"z\"");
}

Test(cli_common, a_full_disk_is_reported)
{
    save_relu();
    expect_stops(shell("rtbench relu/model.onnx > /dev/full"), "standard output");
    expect_stops(shell("rtbench relu/model.onnx --trace=/dev/full"), "/dev/full", "No space");
    expect_stops(shell("rtconform relu --junit=absent/results.xml"), "absent/results.xml");
    expect_stops(shell("rtbench relu/model.onnx --save-outputs=relu/model.onnx"), "a file is in the way");
}

Test(cli_common, the_model_is_never_overwritten)
{
    save_relu();
    expect_stops(shell("rtcheck relu/model.onnx --repro=relu"), "the model itself");
    expect_stops(shell("rtcheck relu/model.onnx --repair relu/model.onnx"), "the model itself");
    expect_stops(shell("rtcheck relu/model.onnx --report=relu"), "a folder");
}

Test(cli_common, a_failed_write_keeps_the_old_file)
{
    save_relu();
    expect_stops(shell("echo old > page.html; ulimit -f 1; rtcheck relu/model.onnx --report=page.html"), "page.html");
    cr_expect_str_eq(shell("cat page.html*").out, "old\n");
}

Test(cli_common, names_stay_text)
{
    save_onnx("m.onnx", model_from_text("input x float32[2]; AAAAAAAAA: y = Relu(x); output y"));
    shell("LC_ALL=C sed 's/AAAAAAAAA/<b>\"\\x1b[2J\\xff/' m.onnx > odd.onnx");

    expect_says(shell("rtbench odd.onnx --plan"), 0, "<b>\"\\x1b[2J\\xff");
    expect_says(shell("rtbench odd.onnx --plan --json"), 0, "<b>\\\"\\u001b[2J\\\\xff");
    expect_says(shell("rtcheck odd.onnx --report=page.html && cat page.html"), 0, "&lt;b&gt;&quot;\\x1b[2J\\xff");
}

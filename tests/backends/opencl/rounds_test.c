/* Long loops in rounds. The budget for a work-item is made tiny, so that small tensors take many. */
#include "backends/backends.h"
#include "backends/opencl/device/device.h"
#include "tests/backends/opencl/variants.h"

enum { BUDGET = 2048 };

static prt_status open_with_small_budget(const prt_options *options, void **shared, prt_error *error)
{
    PRT_TRY(prt_cl_open(options, shared, error));
    ((prt_cl_device *)*shared)->profile.serial_budget = BUDGET;
    return PRT_OK;
}

static const prt_backend *shrink_budget(void *data, const prt_backend *real)
{
    prt_backend *copy = data;

    if (real != &prt_backend_opencl)
        return real;
    *copy = *real;
    copy->open = open_with_small_budget;
    return copy;
}

/* The model gives the reference's outputs in at least so many launches. Frees it, and returns its number of programs.
 */
static size_t expect_rounds(size_t min_launches, test_model *model)
{
    const size_t launches = driver.launches, builds = driver.builds_from_source;
    prt_options options = device_options(ON_DESKTOP);
    prt_backend backend;

    options.wrap_backend = shrink_budget;
    options.wrap_data = &backend;
    expect_with_options(&options, NULL, model);
    cr_expect_geq(driver.launches - launches, min_launches, "%zu launches in: %.600s", driver.launches - launches,
                  model->text);
    free_test_model(model);
    return driver.builds_from_source - builds;
}

static test_model *recurrent_model(const char *cell, int gates, int steps, int hidden)
{
    return model_from_text("input x float32[%d,2,5]; const w float32[2,%d,5]; const r float32[2,%d,%d] ~ -0.2 0.2\n"
                           "input lengths int32[2] = %d %d; input first float32[2,2,%d]\n"
                           "%s(x, w, r, , lengths, first) direction='bidirectional' hidden_size=%d; output y h",
                           steps, gates * hidden, gates * hidden, hidden, steps, steps / 2, hidden, cell, hidden);
}

Test(opencl_rounds, a_long_sequence_takes_a_few_steps_in_each)
{
    expect_rounds(5, recurrent_model("y, h = LSTM", 4, 15, 8));
    expect_rounds(5, recurrent_model("y, h = GRU", 3, 15, 9));
}

Test(opencl_rounds, a_large_cell_takes_one_for_each_stage)
{
    expect_rounds(1 + 2 * 3, recurrent_model("y, h = GRU", 3, 3, 69));
}

Test(opencl_rounds, top_k_merges_segments_and_keeps_ties_in_order)
{
    static const char text[] =
        "input i int32[2,%d] ~ -40 40; x = Cast(i) to=1; input y float32[%d,2]; input z float32[9]\n"
        "const few int64[1] = 7; const many int64[1] = %d; const all int64[1] = %d\n"
        "a, b = TopK(x, few); c, d = TopK(x, many) largest=0; e, f = TopK(y, all) axis=0; g, h = TopK(z, few)\n"
        "output a b c d e f g h";

    /* Five segments and three, at the most 256 long. */
    cr_expect_eq(expect_rounds(5 + 5 + 4, model_from_text(text, 1103, 601, 300, 601)),
                 expect_rounds(1, model_from_text(text, 20, 9, 8, 9)));
}

Test(opencl_rounds, scatters_keep_their_order)
{
    static const char text[] =
        "input x float32[3,4,5]; input i int64[%d,2] ~ -3 2; input u float32[%d,5]\n"
        "input each int64[3,%d,4] ~ -4 3; input v float32[3,%d,4]\n"
        "a = ScatterND(x, i, u) reduction='add'; b = ScatterElements(x, each, v) axis=1; output a b";

    cr_expect_eq(expect_rounds(2 * 200 * 32 / BUDGET + 4, model_from_text(text, 200, 200, 200, 200)),
                 expect_rounds(1, model_from_text(text, 2, 2, 2, 2)));
}

Test(opencl_rounds, a_long_running_sum_goes_in_segments)
{
    expect_rounds(4, model_from_text("input x float32[8300] ~ 0 1; input y float32[4201,2] ~ 0 1\n"
                                     "const zero int64[] = 0; a = CumSum(x, zero)\n"
                                     "b = CumSum(y, zero) exclusive=1 reverse=1; output a b"));
}

Test(opencl_rounds, long_fibers_are_reduced_in_segments)
{
    static const char text[] =
        "input x float32[2,%d]; input y float32[%d,5] ~ -9 9; input i int32[%d] ~ -99 99\n"
        "const scale float32[%d]; const last int64[1] = 1; const first int64[1] = 0\n"
        "a = Softmax(x); b = LayerNormalization(x, scale); c = ReduceLogSumExp(y, first); d = ReduceSum(i)\n"
        "e = ArgMax(i) select_last_index=1; f = Hardmax(y) axis=0; output a b c d e f";

    /* A work-group takes 2,048 elements, or 8,192 in vectors. */
    cr_expect_eq(expect_rounds(3 * 3 + 3 * 2, model_from_text(text, 16387, 4101, 4101, 16387)),
                 expect_rounds(1, model_from_text(text, 67, 67, 67, 67)));
}

Test(opencl_rounds, suppression_takes_turns)
{
    static const char text[] =
        "input boxes float32[2,%d,4] ~ 0 1; input ranks int32[2,2,%d] ~ 0 40; scores = Cast(ranks) to=1\n"
        "const all int64[] = 9999; const some int64[] = 40; const overlap float32[] = 0.2; const least float32[] = 22\n"
        "a = NonMaxSuppression(boxes, scores, all, overlap); b = NonMaxSuppression(boxes, scores, some, overlap)\n"
        "c = NonMaxSuppression(boxes, scores, all, overlap, least); output a b c";

    /* Five segments: a round to sort, three to merge and five to select. */
    cr_expect_eq(expect_rounds(3 * 9, model_from_text(text, 283, 283)), expect_rounds(1, model_from_text(text, 9, 9)));
}

Test(opencl_rounds, soft_suppression_shares_each_step)
{
    static const char text[] =
        "import ai.onnx.converters.tensorflow 1\n"
        "input boxes float32[%d,4] ~ 0 1; input scores float32[%d] ~ -1 1; const most int32[] = %d\n"
        "const overlap float32[] = 0.2; const least float32[] = -0.5; const soft float32[] = 0.3\n"
        "a, b, c = ai.onnx.converters.tensorflow:NonMaxSuppressionV5(boxes, scores, most, overlap, least, soft)\n"
        "output a b c";

    expect_rounds(6, model_from_text(text, 1100, 1100, 6));
    expect_rounds(6, model_from_text(text, 24, 24, 24));
}

Test(opencl_rounds, a_large_region_is_sampled_in_parts)
{
    /* The first region's bins have 10 by 13 samples. */
    expect_rounds(8, model_from_text("input x float32[2,3,20,30]; input i int64[2] = 1 0\n"
                                     "input regions float32[2,4] = 1 0 27 19 1.5 0.2 2.5 6\n"
                                     "a = RoiAlign(x, regions, i) output_height=2 output_width=2\n"
                                     "b = RoiAlign(x, regions, i) mode='max' sampling_ratio=7; output a b"));
}

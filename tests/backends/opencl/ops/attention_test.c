/* The fused attention on the device, against the reference. */
#include "tests/backends/language_models.h"
#include "tests/backends/opencl/variants.h"

/* Each model has these nodes after its inputs. */
#define MASKED_ATTENTION                                                                          \
    "k = Transpose(keys) perm=[0,1,3,2]; a = MatMul(q, k); b = Mul(a, scale); c = Add(b, mask)\n" \
    "d = Softmax(c); y = MatMul(d, v); output y"

static test_model *masked_attention(int queries, int keys, int head_size, int value_head_size, const char *mask)
{
    return model_from_text("input q float32[2,2,%d,%d]; input keys float32[2,2,%d,%d]; input v float32[2,2,%d,%d]\n"
                           "input mask float32%s; const scale float32[] = 0.35\n" MASKED_ATTENTION,
                           queries, head_size, keys, head_size, keys, value_head_size, mask);
}

Test(opencl_attention, masks_that_broadcast_in_every_way)
{
    static const char *const masks[] = {"[2,1,1,67]", "[19,67] ~ -9 9", "[2,19,1]", "[]"};

    for (size_t i = 0; i < PRT_COUNT(masks); i++)
        expect_on_device(ON_CPU | ON_MOBILE, "attention", masked_attention(19, 67, 8, 20, masks[i]));
}

Test(opencl_attention, sizes_that_fill_no_vector)
{
    expect_on_device(ON_CPU | ON_DESKTOP_IN_HALF, "attention", masked_attention(70, 5, 7, 3, "[70,5]"));
    expect_on_device(ON_CPU | ON_DESKTOP_IN_HALF, "attention", masked_attention(1, 301, 1, 30, "[301]"));
}

Test(opencl_attention, heads_longer_than_a_work_group_shares)
{
    driver.group_size = 2;
    expect_on_device(ON_MOBILE, "attention", masked_attention(5, 9, 12, 20, "[5,9]"));
}

Test(opencl_attention, infinities_and_nans)
{
    /* The first 69 keys, more than a block, are masked in every row. */
    expect_on_device(
        ON_CPU | ON_MOBILE | ONLY_FLOAT, "attention",
        model_from_text("input q float32[1,1,6,4]; input keys float32[1,1,71,4]; input v float32[1,1,71,4]\n"
                        "input last float32[6,2] = -inf -inf 0 -inf nan 1 inf 1 -3.4e38 -3.4e38 -200 300\n"
                        "const pads int64[4] = 0 69 0 0; const lowest float32[] = -inf\n"
                        "mask = Pad(last, pads, lowest); const scale float32[] = 1\n" MASKED_ATTENTION));
}

Test(opencl_attention, views_factors_and_a_scale_that_is_data)
{
    expect_on_device(
        ON_CPU | ON_MOBILE, "attention",
        model_from_text("input x float32[2,9,3,24]; input shared float32[2,1,9,12]; input scale float32[1] = 3\n"
                        "const half float32[] = 0.5; const sizes int64[3] = 8 8 8; const shape int64[4] = 2 3 9 12\n"
                        "heads = Transpose(x) perm=[0,2,1,3]; q, keys, spare = Split(heads, sizes) axis=3\n"
                        "k = Transpose(keys) perm=[0,1,3,2]; v = Expand(shared, shape)\n"
                        "small_q = Mul(q, half); small_k = Mul(k, half); a = MatMul(small_q, small_k)\n"
                        "b = Div(a, scale); c = Softmax(b); y = MatMul(c, v); output y"));
}

Test(opencl_attention, no_length_needs_another_program)
{
    /* The most keys come first. Oclgrind takes a buffer for uninitialised where it outgrows an earlier one. */
    static const int lengths[][2] = {{1, 777}, {4, 16}, {1, 1}, {33, 3}, {2, 0}};

    for (unsigned variant = ON_CPU; variant <= ON_MOBILE; variant <<= 2) {
        const prt_options options = device_options(variant);
        test_run *run = NULL;
        test_model *models[PRT_COUNT(lengths)];

        driver.builds_from_source = 0;
        for (size_t i = 0; i < PRT_COUNT(lengths); i++) {
            models[i] = model_from_text("input q float32[1,1,m=%d,8]; input keys float32[1,1,n=%d,8]\n"
                                        "input v float32[1,1,n=%d,8]; input mask float32[n=%d]\n"
                                        "const scale float32[] = 1\n" MASKED_ATTENTION,
                                        lengths[i][0], lengths[i][1], lengths[i][1], lengths[i][1]);
            if (run == NULL)
                run = must_run(models[i], &options);
            cr_assert_eq(run_again(run, models[i]), PRT_OK, "%s", run->error.message);
            expect_reference_outputs(run, models[i], usual_tolerance);
        }
        cr_expect_eq(driver.builds_from_source, 1);
        free_test_run(run);
        for (size_t i = 0; i < PRT_COUNT(lengths); i++)
            free_test_model(models[i]);
    }
}

/* A long head makes few keys too many for one launch. */
Test(opencl_long_tasks, attention_takes_several_launches)
{
    static const struct {
        int keys;
        size_t launches;
    } cases[] = {{6, 2}, {35, 6}};
    const prt_options options = device_options(ON_MOBILE);

    driver.group_size = 2;
    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        test_model *model = model_from_text(
            "input q float32[1,1,2,32768]; input keys float32[1,1,%d,32768]; input v float32[1,1,%d,4]\n"
            "input mask float32[%d] ~ -5 5; const scale float32[] = 0.01\n" MASKED_ATTENTION,
            cases[i].keys, cases[i].keys, cases[i].keys);

        driver.launches = 0;
        expect_with_options(&options, "attention", model);
        cr_expect_geq(driver.launches, cases[i].launches);
        free_test_model(model);
    }
}

Test(opencl_attention, a_prompt_and_then_tokens_need_no_other_program)
{
    /* The largest first, for Oclgrind as above. */
    static const int lengths[][2] = {{40, 50}, {1, 75}, {1, 1}};

    for (unsigned variant = ON_CPU; variant <= ON_MOBILE; variant <<= 2) {
        const prt_options options = device_options(variant);
        test_model *models[PRT_COUNT(lengths)];

        for (size_t i = 0; i < PRT_COUNT(lengths); i++)
            models[i] =
                group_query_attention(lengths[i][0], lengths[i][1], 8, true, "local_window_size=25 softcap=2.0");

        test_run *run = must_run(models[0], &options);
        const size_t builds = driver.builds_from_source;

        for (size_t i = 0; i < PRT_COUNT(lengths); i++) {
            cr_assert_eq(run_again(run, models[i]), PRT_OK, "%s", run->error.message);
            expect_reference_outputs(run, models[i], usual_tolerance);
        }
        cr_expect_eq(driver.builds_from_source, builds);
        free_test_run(run);
        for (size_t i = 0; i < PRT_COUNT(lengths); i++)
            free_test_model(models[i]);
    }
}

Test(opencl_attention, a_padded_first_prompt)
{
    expect_on_device(ON_CPU | ON_MOBILE, "attention",
                     group_query_attention(37, 0, 8, true, "local_window_size=25 softcap=2.0"));
}

Test(opencl_attention, masked_rows_are_zero_whatever_their_queries)
{
    expect_on_device(ON_CPU | ON_MOBILE | ONLY_FLOAT, "attention",
                     model_from_text("opset 24; input q float32[1,2,2,1] = inf 1 nan 2; input k float32[1,1,9,1]\n"
                                     "input v float32[1,1,9,3]; input m bool[2,3] = 0 0 0 1 0 1; input none bool[2,0]\n"
                                     "y = Attention(q, k, v, m); z = Attention(q, k, v, none); output y z"));
}

/* The biased heads fill the workspace. Oclgrind would distrust a vector whose unused lanes lay in a gap. */
Test(opencl_attention, padding_between_a_start_and_an_end)
{
    expect_on_device(ON_CPU | ON_MOBILE, "attention",
                     model_from_text("import com.microsoft 1; input q float32[2,24,12]; input k float32[2,80,12]\n"
                                     "input v float32[2,80,6]; const b float32[30]; input m int32[4] = 80 33 5 0\n"
                                     "y = com.microsoft:MultiHeadAttention(q, k, v, b, m) num_heads=2; output y"));
}

Test(opencl_attention, bad_lengths_and_positions_are_errors)
{
    static const char *const text =
        "import com.microsoft 1; input x float32[1,3,2]; input last int32[1] = %d; input total int32[] = 3\n"
        "const c float32[%d,1]; y = com.microsoft:GroupQueryAttention(x, x, x, , , last, total, c, c) num_heads=1 "
        "kv_num_heads=1 do_rotary=1; output y";

    expect_refusal(device_options(ON_CPU), PRT_INVALID_INPUT, "sequence length of 8", model_from_text(text, 7, 3));
    expect_refusal(device_options(ON_CPU), PRT_INVALID_INPUT, "position 2", model_from_text(text, 2, 2));
}

Test(opencl_attention, a_where_hides_scores_that_are_not_finite)
{
    expect_on_device(
        ON_BOTH | ONLY_FLOAT, "attention",
        model_from_text(
            "input q float32[1,3,2] ~ 0.5 1; input k float32[1,2,3] = 1 nan inf 2 0 1; input v float32[1,3,2];"
            "input m bool[3,3] = 0 1 1 0 1 1 1 1 1; const low float32[] = -1e9; s = MatMul(q, k);"
            "a = Where(m, low, s); p = Softmax(a); y = MatMul(p, v); output y"));
}

/* Five heads share their keys, and so are the rows of two tiles. Each has its own mask, and a GPU splits the keys. */
Test(opencl_attention, one_query_of_grouped_heads)
{
    expect_on_device(ON_CPU | ON_MOBILE, "attention",
                     model_from_text("opset 23; input q float32[2,10,1,8]; input k float32[2,2,70,8]\n"
                                     "input v float32[2,2,70,8]; input m float32[2,10,1,70] ~ -3 3\n"
                                     "y = Attention(q, k, v, m); output y"));
    expect_on_device(ON_CPU | ON_MOBILE, "attention",
                     group_query_attention(1, 75, 8, false, "local_window_size=25 softcap=2.0"));
}

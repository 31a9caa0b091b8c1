/* TopK, NonMaxSuppression, NonZero and Compress on the device, against the reference. */
#include "tests/backends/opencl/variants.h"

Test(opencl_selection, top_k_breaks_ties_as_the_reference)
{
    expect_on_device(
        ON_BOTH | ONLY_FLOAT, "top_k",
        model_from_text(
            "input i int32[2,200] ~ -20 20; x = Cast(i) to=1; input y float32[2,90,2]\n"
            "input odd float32[7] = 0 nan -0.0 inf -inf 0 -1; const k int64[1] = 70; const all int64[1] = 7\n"
            "a, b = TopK(x, k); c, d = TopK(y, k) axis=1 largest=0; e, f = TopK(odd, all)\n"
            "output a b c d e f"));
    expect_on_device(ON_CPU, "top_k",
                     model_from_text("input x int64[6] = 5 -4294967296 4294967296 5 -1 0; const k int64[1] = 4\n"
                                     "a, b = TopK(x, k); output a b"));
}

Test(opencl_selection, suppression)
{
    expect_on_device(
        ON_BOTH | ONLY_FLOAT, "non_max_suppression",
        model_from_text(
            "input boxes float32[2,150,4] ~ 0 1; input ranks int32[2,2,150] ~ 0 40; scores = Cast(ranks) to=1\n"
            "const many int64[] = 100; const few int64[] = 3; const overlap float32[] = 0.2\n"
            "const least float32[] = 9; const high float32[] = 99\n"
            "a = NonMaxSuppression(boxes, scores, many, overlap)\n"
            "b = NonMaxSuppression(boxes, scores, few, overlap, least) center_point_box=1\n"
            "c = NonMaxSuppression(boxes, scores, many, overlap, high); output a b c"));
}

Test(opencl_selection, tensorflow_suppression)
{
    expect_on_device(
        ON_DESKTOP | ONLY_FLOAT, "non_max_suppression",
        model_from_text(
            "import ai.onnx.converters.tensorflow 1\n"
            "input boxes float32[24,4] ~ 0 1; input scores float32[24] ~ 0 1; const most int32[] = 20\n"
            "const overlap float32[] = 0.2; const least float32[] = 0.3\n"
            "const hard float32[] = 0; const soft float32[] = 0.1\n"
            "a, b, c = ai.onnx.converters.tensorflow:NonMaxSuppressionV5(boxes, scores, most, overlap, least, hard) "
            "pad_to_max_output_size=1\n"
            "d, e, f = ai.onnx.converters.tensorflow:NonMaxSuppressionV5(boxes, scores, most, overlap, least, soft)\n"
            "output a b c d e f"));
}

Test(opencl_selection, non_zero_and_compress)
{
    expect_on_device(ON_BOTH, NULL,
                     model_from_text("input marks bool[3,2,750] ~ 0 1; input none bool[2] = 0 0\n"
                                     "input x float32[2,9,5]; input keep bool[7] = 1 0 0 1 1 0 1\n"
                                     "a = NonZero(marks); b = NonZero(none); c = Compress(x, keep) axis=1\n"
                                     "d = Compress(x, none) axis=1; output a b c d"));
}

Test(opencl_selection, a_dependent_shape_costs_the_read_of_one_count)
{
    const prt_options options = device_options(ON_DESKTOP);
    test_model *model = model_from_text("input marks bool[4000] ~ 0 1; found = NonZero(marks)\n"
                                        "y = ReduceMax(found) keepdims=0; output y");
    test_run *run = must_run(model, &options);

    expect_reference_outputs(run, model, (tolerance){0});
    cr_expect_eq(driver.bytes_read, sizeof(uint32_t) + sizeof(int64_t));
    free_test_run(run);
    free_test_model(model);
}

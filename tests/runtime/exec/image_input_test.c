/* Camera images as inputs. */
#include "tests/support/run.h"

#define OK(call) cr_assert_eq(call, PRT_OK, "%s", run->error.message)

/* The image is 2 by 2, in rows of 11 bytes, and its byte at offset i is i. */
static void expect_image(prt_backend_choice backend, prt_pixel_format format, bool normalizes, test_model *model)
{
    const float mean[] = {1, 2, 3}, scale[] = {1, 10, 100};
    prt_options options = options_for(backend);
    uint8_t pixels[22];

    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)i;
    options.forbid_fallback = true;
    cr_assert_eq(prt_options_add_image_input(&options, "x", format, format == PRT_PIXELS_GRAY ? format : PRT_PIXELS_RGB,
                                             normalizes ? mean : NULL, normalizes ? scale : NULL, NULL),
                 PRT_OK);

    test_run *run = try_run(model, &options);
    cr_assert_not_null(run->context, "%s", run->error.message);
    cr_expect_eq(prt_context_set_image(run->context, "x", pixels, 2, 2, 1, NULL), PRT_INVALID_INPUT);
    cr_expect_eq(prt_context_set_image(run->context, "x", pixels, 2, 1, 11, NULL), PRT_INVALID_INPUT);
    OK(prt_context_set_image(run->context, NULL, pixels, 2, 2, 11, &run->error));
    OK(prt_context_run(run->context, &run->error));

    const prt_tensor output = output_of(run, 0);
    const comparison result = compare_values(&output, &model->expected[0].tensor, (tolerance){0});
    cr_expect(result.ok, "%s\nin: %s", result.summary, model->text);
    free_test_run(run);
    free_test_model(model);
    prt_options_release(&options);
}

static void expect_images(prt_backend_choice backend)
{
    expect_image(backend, PRT_PIXELS_BGRA, true,
                 model_from_text("input x float32[1,3,2,2]; y = Identity(x);"
                                 "expect y float32[1,3,2,2] = 1 5 12 16  -10 30 100 140  -300 100 800 1200"));
    expect_image(backend, PRT_PIXELS_RGB, false,
                 model_from_text("input x uint8[n=1,2,2,3]; y = Identity(x);"
                                 "expect y uint8[1,2,2,3] = 0 1 2 3 4 5 11 12 13 14 15 16"));
    expect_image(backend, PRT_PIXELS_GRAY, true,
                 model_from_text("input x float16[1,1,2,2]; y = Identity(x); expect y float16[1,1,2,2] = -1 0 10 11"));
}

Test(embedding, images_are_converted)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    expect_images(PRT_BACKEND_REF);
    expect_images(PRT_BACKEND_CPU);
    cr_assert_eq(prt_options_add_image_input(&options, NULL, PRT_PIXELS_RGB, PRT_PIXELS_RGB, NULL, NULL, NULL), PRT_OK);
    expect_refusal(options, PRT_INVALID_ARGUMENT, "input \"x\": it is not declared as a batch of color images",
                   model_from_text("input x float32[1,8]; output x"));
    prt_options_release(&options);
}

Test(gpu_embedding, images_are_converted_on_the_device)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_images(PRT_BACKEND_GPU);
}

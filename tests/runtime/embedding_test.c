/* The application's own buffers and arena, camera frames, and observed values. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/support/run.h"
#include "tests/support/sample_models.h"

#define OK(call) cr_assert_eq(call, PRT_OK, "%s", run->error.message)

Test(embedding, bound_buffers_are_used_in_place)
{
    enum { ROOM = 4 + PRT_BUFFER_SLACK / sizeof(float) };
    float input[ROOM] = {1, -2, 3, -4}, outputs[2][ROOM], echo[ROOM];
    const prt_array array = {.type = PRT_FLOAT32, .rank = 1, .dims = (int64_t[]){4}, .data = input};
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[4]; y = Neg(x); output y x");
    test_run *run = must_run(model, &options);

    OK(prt_context_bind_input(run->context, NULL, &array, &run->error));
    OK(prt_context_bind_output(run->context, "x", echo, 4 * sizeof(float), &run->error));
    for (int turn = 0; turn < 2; turn++) {
        input[3] = (float)turn;
        OK(prt_context_bind_output(run->context, "y", outputs[turn], 4 * sizeof(float), &run->error));
        OK(prt_context_run(run->context, &run->error));
        cr_expect(outputs[turn][1] == 2 && outputs[turn][3] == -input[3] && echo[3] == input[3]);
        cr_expect_eq(output_of(run, 0).data, outputs[turn]);
        cr_expect_eq(prt_context_arena_bytes(run->context), 0);
    }
    OK(prt_context_bind_output(run->context, "y", outputs[0], 3 * sizeof(float), &run->error));
    cr_expect_eq(prt_context_run(run->context, &run->error), PRT_INVALID_ARGUMENT);
    cr_expect_not_null(strstr(run->error.message, "output \"y\" takes 16 bytes, but its buffer has 12"));
    cr_expect_eq(prt_context_bind_output(run->context, "y", (char *)echo + 1, 16, NULL), PRT_INVALID_ARGUMENT);
    OK(prt_context_bind_output(run->context, "y", NULL, 0, &run->error));
    OK(prt_context_run(run->context, &run->error));
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, no_other_output_is_lent_from_a_bound_buffer)
{
    _Alignas(double) float buffer[2 + PRT_BUFFER_SLACK / sizeof(float)];
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[2] = 1 2; y = Neg(x); z = Identity(y); output y z");
    test_run *run = must_run(model, &options);

    OK(prt_context_bind_output(run->context, "y", buffer, 2 * sizeof(float), &run->error));
    OK(prt_context_run(run->context, &run->error));
    buffer[0] = 9;
    cr_expect_eq(*(const float *)output_of(run, 1).data, -1);
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, overlapping_buffers_are_refused)
{
    _Alignas(double) float memory[12 + PRT_BUFFER_SLACK / sizeof(float)] = {1, 2, 3, 4};
    const prt_array array = {.type = PRT_FLOAT32, .rank = 1, .dims = (int64_t[]){4}, .data = memory};
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[4]; y = Neg(x); z = Abs(x); output y z");
    test_run *run = must_run(model, &options);

    OK(prt_context_bind_input(run->context, NULL, &array, &run->error));
    OK(prt_context_bind_output(run->context, "y", memory + 2, 4 * sizeof(float), &run->error));
    cr_expect_eq(prt_context_run(run->context, &run->error), PRT_INVALID_ARGUMENT);
    cr_expect_not_null(strstr(run->error.message, "the buffer of output \"y\" overlaps input \"x\""));
    OK(prt_context_bind_output(run->context, "y", memory + 4, 4 * sizeof(float), &run->error));
    OK(prt_context_bind_output(run->context, "z", memory + 6, 4 * sizeof(float), &run->error));
    cr_expect_eq(prt_context_run(run->context, &run->error), PRT_INVALID_ARGUMENT);
    cr_expect_not_null(strstr(run->error.message, "the buffer of output \"z\" overlaps output \"y\""));
    OK(prt_context_bind_output(run->context, "z", memory + 8, 4 * sizeof(float), &run->error));
    OK(prt_context_run(run->context, &run->error));
    cr_expect_arr_eq(memory, ((float[]){1, 2, 3, 4, -1, -2, -3, -4, 1, 2, 3, 4}), 12 * sizeof(float));
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, a_measured_arena_serves_every_selection)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *first = detector_sample(2);
    test_run *run = must_run(first, &options);
    size_t bytes;

    OK(prt_context_measure_arena(run->context, &bytes, &run->error));
    void *arena = aligned_alloc(64, bytes);
    OK(prt_context_set_arena(run->context, arena, bytes, &run->error));
    for (int variation = 0; variation < 8; variation++) {
        test_model *model = sample_model(2, variation);

        OK(run_again(run, model));
        expect_reference_outputs(run, model, usual_tolerance);
        cr_expect_lt((uintptr_t)output_of(run, 0).data - (uintptr_t)arena, bytes);
        free_test_model(model);
    }
    OK(prt_context_set_arena(run->context, arena, 128, &run->error));
    cr_expect_eq(run_again(run, first), PRT_OUT_OF_MEMORY);
    cr_expect_not_null(strstr(run->error.message, "the arena has 128 bytes"));
    free_test_run(run);
    free_test_model(first);
    free(arena);
}

Test(embedding, an_arena_that_depends_on_a_loop_cannot_be_measured)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = control_flow_sample(2);
    test_run *run = must_run(model, &options);
    size_t bytes;

    cr_expect_eq(prt_context_measure_arena(run->context, &bytes, &run->error), PRT_UNSUPPORTED);
    cr_expect_not_null(strstr(run->error.message, "node \"loop\" (Loop): its shapes depend on the data"));
    OK(run_again(run, model));
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, a_model_can_lie_in_read_only_memory)
{
    test_model *model = convolutional_sample(5);
    void *pages = mmap(NULL, model->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const size_t size = model->size;

    model->bytes = memcpy(pages, model->bytes, size);
    cr_assert_eq(mprotect(pages, size, PROT_READ), 0);
    expect_like_reference(options_for(PRT_BACKEND_CPU), NULL, model);
    munmap(pages, size);
}

/* The frame is 2 by 2, in rows of 11 bytes, and its byte at offset i is i. */
static void expect_frame(prt_backend_choice backend, prt_pixel_format format, bool normalizes, test_model *model)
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

static void expect_frames(prt_backend_choice backend)
{
    expect_frame(backend, PRT_PIXELS_BGRA, true,
                 model_from_text("input x float32[1,3,2,2]; y = Identity(x);"
                                 "expect y float32[1,3,2,2] = 1 5 12 16  -10 30 100 140  -300 100 800 1200"));
    expect_frame(backend, PRT_PIXELS_RGB, false,
                 model_from_text("input x uint8[n=1,2,2,3]; y = Identity(x);"
                                 "expect y uint8[1,2,2,3] = 0 1 2 3 4 5 11 12 13 14 15 16"));
    expect_frame(backend, PRT_PIXELS_GRAY, true,
                 model_from_text("input x float16[1,1,2,2]; y = Identity(x); expect y float16[1,1,2,2] = -1 0 10 11"));
}

Test(embedding, frames_are_converted)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    expect_frames(PRT_BACKEND_REF);
    expect_frames(PRT_BACKEND_CPU);
    cr_assert_eq(prt_options_add_image_input(&options, NULL, PRT_PIXELS_RGB, PRT_PIXELS_RGB, NULL, NULL, NULL), PRT_OK);
    expect_refusal(options, PRT_INVALID_ARGUMENT, "input \"x\": it is not declared as a batch of color images",
                   model_from_text("input x float32[1,8]; output x"));
    prt_options_release(&options);
}

Test(gpu_embedding, frames_are_converted_on_the_device)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_frames(PRT_BACKEND_GPU);
}

static void expect_observed(test_run *run, const char *name, bool is_replayed, size_t count, const float *expected)
{
    prt_array array;
    bool replayed;

    OK(prt_context_get_observed(run->context, name, &array, &replayed, &run->error));
    cr_expect_eq(replayed, is_replayed, "%s", name);
    cr_expect_eq(array.dims[array.rank - 1], (int64_t)count, "%s", name);
    cr_expect_arr_eq(array.data, expected, count * sizeof(float), "%s", name);
}

static void expect_observations(prt_backend_choice backend)
{
    static const char *const names[] = {"x", "w", "p", "a", "y", "inner", "never"};
    const prt_options options = options_for(backend);
    test_model *model = model_from_text(
        "input x float32[1,2] = 1 2; input c bool[] = 1; const w float32[2,2] = 1 -1 2 -3; const b float32[2] = 1 2;"
        "p = MatMul(x, w); a = Add(p, b); y = Relu(a); z = If(c) then_branch={ inner = Neg(y); output inner }"
        " else_branch={ never = Abs(y); output never }; output z");
    test_run *run = must_run(model, &options);
    const char *steps = steps_of(run, true);
    prt_array array;

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        OK(prt_context_observe(run->context, names[i], &run->error));
    cr_expect_eq(prt_context_observe(run->context, "absent", NULL), PRT_INVALID_ARGUMENT);
    OK(run_again(run, model));
    cr_expect_str_eq(steps_of(run, true), steps);
    expect_observed(run, "x", false, 2, (float[]){1, 2});
    expect_observed(run, "w", false, 2, (float[]){1, -1});
    expect_observed(run, "p", backend != PRT_BACKEND_REF, 2, (float[]){5, -7});
    expect_observed(run, "a", backend != PRT_BACKEND_REF, 2, (float[]){6, -5});
    expect_observed(run, "y", false, 2, (float[]){6, 0});
    expect_observed(run, "inner", false, 2, (float[]){-6, -0.0F});
    cr_expect_eq(prt_context_get_observed(run->context, "never", &array, NULL, &run->error), PRT_INVALID_ARGUMENT);
    cr_expect_not_null(strstr(run->error.message, "was not computed"));
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, any_value_can_be_observed)
{
    expect_observations(PRT_BACKEND_REF);
    expect_observations(PRT_BACKEND_CPU);
}

Test(gpu_embedding, any_value_can_be_observed)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_observations(PRT_BACKEND_GPU);
}

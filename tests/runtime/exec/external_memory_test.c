/* The application's own buffers and arena. */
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

Test(embedding, no_other_output_lies_in_a_bound_buffer)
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

Test(embedding, a_selection_is_made_in_its_buffer_only_if_it_fits_and_is_not_shared)
{
    static const char *const outputs[] = {"z = Neg(x); output y z", "z = Identity(y); output y z"};
    const prt_options options = options_for(PRT_BACKEND_CPU);

    for (size_t is_shared = 0; is_shared < 2; is_shared++) {
        int64_t buffer[2 + PRT_BUFFER_SLACK / sizeof(int64_t)] = {0};
        test_model *model = model_from_text("input x int64[3] = 0 5 6; y = NonZero(x); %s", outputs[is_shared]);
        test_run *run = must_run(model, &options);

        OK(prt_context_bind_output(run->context, "y", buffer, sizeof(int64_t), &run->error));
        cr_expect_eq(prt_context_run(run->context, &run->error), PRT_INVALID_ARGUMENT);
        cr_expect_eq(buffer[1], 0);
        OK(prt_context_bind_output(run->context, "y", buffer, 2 * sizeof(int64_t), &run->error));
        OK(prt_context_run(run->context, &run->error));
        cr_expect(buffer[0] == 1 && buffer[1] == 2);
        buffer[1] = 9;
        cr_expect_eq(((const int64_t *)output_of(run, 1).data)[1], is_shared ? 2 : -5);
        free_test_run(run);
        free_test_model(model);
    }
}

Test(embedding, every_run_writes_a_known_output_to_its_buffer)
{
    enum { ROWS = 150, COLUMNS = 301 };
    static _Alignas(double) int16_t buffer[ROWS * COLUMNS + PRT_BUFFER_SLACK]; /* the model declares no type for it */
    const prt_options options = options_for(PRT_BACKEND_CPU);

    for (int k = 0; k < 4; k++) {
        test_model *model = model_from_text("input x int16[%d,%d]; y = EyeLike(x) k=%d; output y", ROWS, COLUMNS, k);
        test_run *run = must_run(model, &options);
        int wrong = 0;

        OK(prt_context_bind_output(run->context, "y", buffer, ROWS * COLUMNS * sizeof *buffer, &run->error));
        for (int turn = 0; turn < 2; turn++) {
            memset(buffer, 7, sizeof buffer);
            OK(prt_context_run(run->context, &run->error));
            for (int i = 0; i < ROWS * COLUMNS; i++)
                wrong += buffer[i] != (i % COLUMNS == i / COLUMNS + k);
        }
        cr_expect_eq(wrong, 0, "k=%d", k);
        free_test_run(run);
        free_test_model(model);
    }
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

/* The arena planner, and the verifier that checks its layouts. */
#include <stdlib.h>
#include <string.h>

#include "runtime/bind/arena/arena.h"
#include "tests/support/run.h"

enum { MAX_ALLOCATIONS = 3000, DEVICE_PAGE_BYTES = 4096 };

/* An arena and its allocations, without a context. */
typedef struct layout {
    prt_plan plan;
    prt_arena arena;
    prt_region scratch;
    prt_tensor tensors[MAX_ALLOCATIONS];
    prt_allocation allocations[MAX_ALLOCATIONS];
    prt_allocation *newest;
    size_t count;
} layout;

static size_t largest_buffer(const void *shared)
{
    (void)shared;
    return DEVICE_PAGE_BYTES + PRT_SLACK;
}

static layout *new_layout(bool on_device)
{
    static const prt_device_memory memory = {.largest_buffer = largest_buffer};
    static const prt_backend backend = {.memory = &memory};
    static const prt_open_backend device = {.backend = &backend};
    layout *made = calloc(1, sizeof *made);

    cr_assert_not_null(made);
    made->plan.options = *prt_options_or_defaults(NULL);
    made->plan.device = &device;
    made->arena = (prt_arena){.plan = &made->plan, .on_device = on_device};
    made->scratch = new_region();
    return made;
}

static void free_layout(layout *state)
{
    prt_arena_release(&state->arena);
    prt_region_release(&state->scratch);
    free(state);
}

static prt_allocation *add(layout *state, size_t bytes, size_t first, size_t last)
{
    prt_tensor *tensor = &state->tensors[state->count];
    prt_allocation *allocation = &state->allocations[state->count++];

    *tensor = prt_tensor_wrap(PRT_UINT8, &(prt_shape){.rank = 1, .dims = {(int64_t)bytes}}, NULL);
    tensor->on_device = state->arena.on_device;
    *allocation = (prt_allocation){.tensor = tensor, .first = first, .last = last, .earlier = state->newest};
    return state->newest = allocation;
}

static void lay_out(layout *state)
{
    cr_assert_eq(prt_arena_lay_out(&state->arena, state->newest, &state->scratch, NULL), PRT_OK);
}

/* `fault` is NULL for a sound layout. */
static void expect_verdict(layout *state, const char *fault)
{
    prt_error error = {0};
    const prt_status status = prt_arena_verify(&state->arena, state->newest, &state->scratch, &error);

    cr_expect_eq(status, fault ? PRT_INVALID_ARGUMENT : PRT_OK, "%s", fault ? fault : error.message);
    if (fault)
        cr_expect_not_null(strstr(error.message, fault), "\"%s\" lacks \"%s\"", error.message, fault);
}

/* The example in the planner's opening comment. */
static layout *example_layout(void)
{
    layout *state = new_layout(false);

    add(state, 256, 0, 1);
    add(state, 128, 1, 2);
    add(state, 128, 2, 3);
    lay_out(state);
    return state;
}

Test(arena, the_bytes_of_a_dead_allocation_are_reused)
{
    layout *state = example_layout();

    cr_expect_eq(state->allocations[0].offset, 0);
    cr_expect_eq(state->allocations[1].offset, 256);
    cr_expect_eq(state->allocations[2].offset, 0);
    cr_expect_eq(state->arena.bytes, 384);
    expect_verdict(state, NULL);
    free_layout(state);
}

Test(arena, the_verifier_rejects_planted_faults)
{
    static const struct {
        size_t offset, page;
        const char *fault;
    } moves[] = {{192, 0, "overlaps"},
                 {256, 0, "overlaps"},
                 {128, 0, NULL},
                 {4, 0, "not aligned"},
                 {384, 0, "not inside its page"},
                 {0, 1, "not inside its page"}};
    layout *state = example_layout();

    for (size_t i = 0; i < PRT_COUNT(moves); i++) {
        state->allocations[2].offset = moves[i].offset;
        state->allocations[2].page = moves[i].page;
        expect_verdict(state, moves[i].fault);
    }
    free_layout(state);
}

Test(arena, the_verifier_rejects_a_step_that_overwrites_its_input)
{
    layout *state = example_layout();

    state->allocations[0].last = 2;
    expect_verdict(state, "overlaps");
    free_layout(state);
}

Test(arena, uploaded_contents_have_an_arena_of_their_own)
{
    layout *state = new_layout(true);
    prt_allocation *uploaded = add(state, 512, 0, SIZE_MAX);

    add(state, 256, 0, 0);
    uploaded->contents = "";
    lay_out(state);
    cr_expect_eq(state->arena.bytes, 256);
    state->arena.holds_contents = true;
    lay_out(state);
    cr_expect_eq(state->arena.bytes, 512);
    free_layout(state);
}

Test(arena, no_allocation_crosses_into_the_next_page)
{
    layout *state = new_layout(true);
    prt_allocation *lower = add(state, 3072, 0, 1), *upper = add(state, 2048, 1, 1);

    lay_out(state);
    cr_expect(lower->page == 0 && upper->page == 1 && upper->offset == 0);
    upper->page = 0;
    upper->offset = 3072;
    state->arena.pages[0].needed = 3072 + 2048;
    expect_verdict(state, "too large");
    free_layout(state);
}

/* The long lives keep more allocations alive than the planner tracks. */
Test(arena, random_lifetimes_never_collide)
{
    static const size_t longest_lives[] = {3, 100, MAX_ALLOCATIONS};

    for (unsigned trial = 0, seed = 1; trial < 2 * PRT_COUNT(longest_lives); trial++) {
        layout *state = new_layout(trial % 2);

        for (size_t i = 0; i < MAX_ALLOCATIONS; i++) {
            const size_t bytes = (size_t)rand_r(&seed) % DEVICE_PAGE_BYTES;
            const size_t first = i / 2, life = (size_t)rand_r(&seed) % longest_lives[trial / 2];

            add(state, bytes, first, first + life);
        }
        lay_out(state);
        expect_verdict(state, NULL);
        free_layout(state);
    }
}

Test(arena, a_long_chain_reuses_two_buffers)
{
    prt_region region = new_region();
    text_list lines = {0};

    for (int i = 0; i < 300; i++)
        *APPEND(&region, lines.items, lines.count) = format_text(&region, "v%d = Softmax(v%d)", i + 1, i);

    const prt_options options = options_for(PRT_BACKEND_REF);
    test_model *model = model_from_text("input v0 float32[1024]; %s; output v300", join_texts(&region, lines, ";"));
    test_run *run = must_run(model, &options);
    cr_expect_eq(prt_context_arena_bytes(run->context), 2 * sizeof(float) * 1024);
    free_test_run(run);
    free_test_model(model);
    prt_region_release(&region);
}

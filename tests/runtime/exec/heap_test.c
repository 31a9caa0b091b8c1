/* The heap, and what segments and bodies save by sharing it. */
#include <stdlib.h>
#include <string.h>

#include "runtime/exec/heap.h"
#include "tests/support/counting_allocator.h"
#include "tests/support/run.h"

enum { BLOCKS = 24, REQUESTS = 600, LARGEST_BLOCK = 3000 };

static unsigned char *bytes_of(const prt_heap_block *block)
{
    return (unsigned char *)block->memory + block->start;
}

/* Each block is filled with its number, which another that overlapped it would overwrite. */
static void take_and_give_back_at_random(prt_heap *heap, unsigned seed)
{
    prt_heap_block blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};

    for (size_t request = 0; request < REQUESTS + BLOCKS; request++) {
        const size_t i = request < REQUESTS ? (size_t)rand_r(&seed) % BLOCKS : request - REQUESTS;

        if (blocks[i].heap) {
            if (bytes_of(&blocks[i])[0] != i ||
                memcmp(bytes_of(&blocks[i]), bytes_of(&blocks[i]) + 1, sizes[i] - 1) != 0)
                cr_assert_fail("block %zu was overwritten before request %zu", i, request);
            prt_heap_give_back(&blocks[i]);
        } else if (request < REQUESTS) {
            sizes[i] = 1 + (size_t)rand_r(&seed) % LARGEST_BLOCK;
            if (prt_heap_take(heap, sizes[i], &blocks[i], NULL) != PRT_OK)
                cr_assert_fail("request %zu was refused", request);
            memset(bytes_of(&blocks[i]), (int)i, sizes[i]);
        }
    }
}

Test(heap, blocks_never_overlap_and_the_same_requests_allocate_only_once)
{
    for (unsigned seed = 0; seed < 10; seed++) {
        allocation_counts counts = {0};
        const prt_plan plan = {.options.allocator = counting_allocator(&counts)};
        prt_heap heap;

        prt_heap_begin(&heap, &plan, false);
        take_and_give_back_at_random(&heap, seed);
        cr_expect(prt_heap_must_grow(&heap));
        cr_expect_lt(heap.arena.bytes, BLOCKS * LARGEST_BLOCK);
        cr_assert_eq(prt_heap_grow(&heap, NULL), PRT_OK);

        const size_t requests = counts.requests;
        take_and_give_back_at_random(&heap, seed);
        cr_expect(!prt_heap_must_grow(&heap) && counts.requests == requests);
        prt_heap_release(&heap);
        cr_expect_eq(counts.live_blocks, 0);
    }
}

enum { LINKS = 16, ROWS = 512, TENSOR_BYTES = ROWS * 256 * sizeof(float) };

/* Each makes the value @ from the one before it, #. */
static const char *const links[] = {
    "@ = If(flag) then_branch={ @a = Neg(#); @t = Abs(@a); output @t } else_branch={ @e = Neg(#); output @e }",
    "@a = Neg(#); @z = NonZero(rows); @i = Reshape(@z, flat); @ = Gather(@a, @i)",
    "@a = Neg(#); @c = Compress(@a, rows) axis=0; @ = Transpose(@c) perm=[0,1]",
    "@ = If(flag) then_branch={ @t = Identity(#); output @t } else_branch={ @e = Neg(#); output @e }",
    ("@ = Loop(two, , #) body={ input @i; input @c; input @p; output @c @q; @q = If(flag) "
     "then_branch={ @t = Neg(@p); output @t } else_branch={ @e = Abs(@p); output @e } }"),
    "@ = Scan(#, steps) num_scan_inputs=1 body={ input @p; input @s; @q = Add(@p, @s); output @q }",
    "@s = SequenceConstruct(#); @ = SequenceAt(@s, zero)",
};

static test_model *chain_of(const char *link)
{
    prt_region region = new_region();
    test_model *model = model_from_text(
        "input v0 float32[%d,256]; input flag bool[] = 1; input rows bool[%d] ~ 1 1; input steps float32[2];"
        "const two int64[] = 2; const zero int64[] = 0; const flat int64[1] = -1; %s output v%d",
        ROWS, ROWS, repeat_text(&region, link, LINKS), LINKS);
    prt_region_release(&region);
    return model;
}

/* Apart, the links would take at least one tensor each. The peak includes the context's copy of the input. */
static void expect_shared_memory(prt_backend_choice backend, const char *link)
{
    allocation_counts counts = {0};
    prt_options options = options_for(backend);
    test_model *model = chain_of(link);

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(model, &options);
    const size_t requests = counts.requests;
    cr_expect_eq(output_of(run, 0).shape.dims[0], ROWS);
    expect_reference_outputs(run, model, usual_tolerance);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_expect_eq(counts.requests, requests, "%s", link);
    cr_expect_lt(prt_context_arena_bytes(run->context), 7 * TENSOR_BYTES, "%s", link);
    cr_expect_lt(counts.peak_bytes, 10 * TENSOR_BYTES, "%s", link);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

Test(heap, a_chain_of_segments_or_bodies_needs_no_more_than_a_few_links)
{
    for (size_t i = 0; i < PRT_COUNT(links); i++)
        expect_shared_memory(PRT_BACKEND_CPU, links[i]);
}

Test(gpu_heap, a_chain_of_segments_or_bodies_needs_no_more_than_a_few_links)
{
    for (size_t i = 0; i < 3 && can_test(PRT_BACKEND_GPU); i++)
        expect_shared_memory(PRT_BACKEND_GPU, links[i]);
}

Test(heap, the_first_run_of_a_growing_loop_does_not_allocate_in_each_iteration)
{
    enum { ITERATIONS = 400 };
    allocation_counts counts = {0};
    prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[1,16]; input n int64[] = %d; y = Loop(n, , x) body={ input i;"
                                        "input c; input p; a = Neg(p); q = Concat(a, x) axis=0; output c q }; output y",
                                        ITERATIONS);

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(model, &options);
    cr_expect_lt(counts.requests, ITERATIONS, "%zu allocations", (size_t)counts.requests);
    cr_expect_eq(output_of(run, 0).shape.dims[0], ITERATIONS + 1);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    cr_expect_eq(counts.live_blocks, 0);
}

Test(heap, a_measured_arena_is_shared_by_the_segments)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = chain_of(links[1]);
    test_run *run = must_run(model, &options);
    size_t bytes = 0;

    cr_assert_eq(prt_context_measure_arena(run->context, &bytes, NULL), PRT_OK);
    cr_expect_lt(bytes, 5 * TENSOR_BYTES);

    void *arena = aligned_alloc(PRT_ALIGNMENT, bytes);
    cr_assert_eq(prt_context_set_arena(run->context, arena, bytes, NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK, "%s", run->error.message);
    cr_expect_lt((uintptr_t)output_of(run, 0).data - (uintptr_t)arena, bytes);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    free(arena);
}

/* The Gather copies only pointers, and the segments after it use the heap again. */
Test(heap, text_outlasts_the_tensor_that_first_held_it)
{
    expect_outputs(options_for(PRT_BACKEND_CPU),
                   model_from_text("input x int64[3] = 10 20 30; input keep bool[3] = 1 0 1; const flat int64[1] = -1;"
                                   "s = Cast(x) to=8; g = Compress(s, keep); h = Concat(g, g) axis=0; n = Neg(x);"
                                   "z = NonZero(n); i = Reshape(z, flat); t = Cast(i) to=8; u = Compress(t, keep);"
                                   "j = Concat(h, u) axis=0; y = Cast(j) to=7; expect y int64[6] = 10 30 10 30 0 2"));
}

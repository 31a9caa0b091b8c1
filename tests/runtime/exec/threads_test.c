/* Contexts that share a plan, small stacks, and the application's own thread pool. */
#include <pthread.h>
#include <pthreadpool.h>

#include "runtime/exec/context.h"
#include "tests/support/counting_allocator.h"
#include "tests/support/run.h"
#include "tests/support/sample_models.h"

enum { WORKERS = 3, ROUNDS = 12, SMALL_STACK = 256 * 1024 };

typedef struct worker {
    test_run run;
    test_model *models[2];
    pthread_t thread;
} worker;

static void *run_rounds(void *data)
{
    worker *self = data;
    test_run *run = &self->run;

    run->status = prt_context_create(run->plan, &run->context, &run->error);
    for (int round = 0; round < ROUNDS && run->status == PRT_OK; round++)
        run_again(run, self->models[round % 2]);
    return NULL;
}

static void start_on_small_stack(pthread_t *thread, void *(*function)(void *), void *data)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    cr_assert_eq(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    cr_assert_eq(pthread_create(thread, &attributes, function, data), 0);
    pthread_attr_destroy(&attributes);
}

/* The plan is fresh, so the workers also race to pack its weights. */
static void share_one_plan(prt_backend_choice backend, size_t sample)
{
    const prt_options options = options_for(backend);
    test_model *source = sample_model(sample, 0);
    worker workers[WORKERS];
    prt_model *model;
    prt_plan *plan;

    cr_assert_eq(prt_model_load_memory(source->bytes, source->size, &options, &model, NULL), PRT_OK);
    cr_assert_eq(prt_plan_create(model, &options, &plan, NULL), PRT_OK);
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (worker){.run = {.region = new_region(), .model = model, .plan = plan},
                              .models = {sample_model(sample, i), sample_model(sample, i + 3)}};
        start_on_small_stack(&workers[i].thread, run_rounds, &workers[i]);
    }
    for (worker *each = workers; each < workers + WORKERS; each++) {
        pthread_join(each->thread, NULL);
        cr_assert_eq(each->run.status, PRT_OK, "%s", each->run.error.message);
        expect_reference_outputs(&each->run, each->models[(ROUNDS - 1) % 2], usual_tolerance);
        release_step_log(&each->run.log);
        prt_context_destroy(each->run.context);
        prt_region_release(&each->run.region);
        free_test_model(each->models[0]);
        free_test_model(each->models[1]);
    }
    prt_plan_destroy(plan);
    prt_model_destroy(model);
    free_test_model(source);
}

Test(threads, contexts_of_one_plan_run_at_once)
{
    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++)
        for (size_t sample = 0; sample < SAMPLE_COUNT && can_test(backend); sample++)
            share_one_plan(backend, sample);
}

Test(gpu_threads, contexts_of_one_plan_run_at_once)
{
    if (can_test(PRT_BACKEND_GPU))
        share_one_plan(PRT_BACKEND_GPU, 0);
}

static void *load_and_run(void *model)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);

    return try_run(model, &options);
}

Test(threads, the_deepest_nesting_fits_a_small_stack)
{
    prt_region region = new_region();
    const char *graph = "v0 = Conv(x, w); output v0";
    pthread_t thread;
    void *run;

    for (uint64_t depth = 1; depth <= prt_options_get_limit(NULL, PRT_LIMIT_GRAPH_DEPTH); depth++)
        graph = format_text(&region, "v%d = If(c) then_branch={ %s } else_branch={ e = Neg(x); output e }; output v%d",
                            (int)depth, graph, (int)depth);

    test_model *model =
        model_from_text("input c bool[] = 1; input x float32[1,8,9,9]; const w float32[8,8,3,3]; %s", graph);
    start_on_small_stack(&thread, load_and_run, model);
    pthread_join(thread, &run);
    cr_assert_eq(((test_run *)run)->status, PRT_OK, "%s", ((test_run *)run)->error.message);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    prt_region_release(&region);
}

Test(threads, a_long_chain_of_fusions_fits_a_small_stack)
{
    enum { LENGTH = 4000 };
    prt_region region = new_region();
    text_list lines = {0};
    pthread_t thread;
    void *run;

    for (int i = 0; i < LENGTH; i++)
        *APPEND(&region, lines.items, lines.count) =
            format_text(&region, "v%d = BatchNormalization(v%d, one, zero, zero, one) epsilon=0.0", i + 1, i);

    test_model *model = model_from_text("input x float32[1,1,2,2]; const w float32[1,1,1,1]; const one float32[1] = 1;"
                                        "const zero float32[1] = 0; v0 = Conv(x, w); %s; output v%d",
                                        join_texts(&region, lines, ";"), LENGTH);
    start_on_small_stack(&thread, load_and_run, model);
    pthread_join(thread, &run);
    cr_assert_eq(((test_run *)run)->status, PRT_OK, "%s", ((test_run *)run)->error.message);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    prt_region_release(&region);
}

Test(threads, a_second_context_packs_no_weights)
{
    const size_t weight_bytes = sizeof(float) * 512 * 512;
    allocation_counts counts = {0};
    prt_options options = options_for(PRT_BACKEND_CPU);
    options.allocator = counting_allocator(&counts);

    test_model *model = model_from_text("input x float32[4,512]; const w float32[512,512]; y = MatMul(x, w); output y");
    test_run *run = must_run(model, &options);
    prt_context *first = run->context;
    const size_t before = counts.live_bytes;

    cr_assert_eq(prt_context_create(run->plan, &run->context, NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_expect_lt(counts.live_bytes - before, weight_bytes / 4);
    prt_context_destroy(first);
    free_test_run(run);
    free_test_model(model);
}

Test(threads, the_application_can_supply_the_pool)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    pthreadpool_t pool = pthreadpool_create(3);

    prt_options_set_thread_pool(&options, pool);
    test_model *model = convolutional_sample(40);
    test_run *run = must_run(model, &options);
    prt_threads *threads = &run->context->instance.threads;
    cr_expect(prt_threads_pthreadpool(threads) == pool && threads->count == 3);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    pthreadpool_destroy(pool);
}

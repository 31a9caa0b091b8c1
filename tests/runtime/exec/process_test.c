/* Contexts in a process that forks, may start few threads, or cannot read /proc. */
#include <dlfcn.h>
#include <errno.h>
#include <pthreadpool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/simd/processor.h"
#include "runtime/exec/context.h"
#include "tests/support/run.h"

TestSuite(process, .timeout = 120);
TestSuite(gpu_process, .timeout = 120);

static atomic_int started_threads, allowed_threads = INT32_MAX;

/* Takes the C library's place for the whole program, pthreadpool included. A limit on processes would not bind root. */
__attribute__((visibility("default"))) int start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                                                        void *(*function)(void *),
                                                        void *data) __asm__("pthread_create");

int start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *data)
{
    __typeof__(start_thread) *real = (__typeof__(start_thread) *)dlsym(RTLD_NEXT, "pthread_create");

    if (started_threads >= allowed_threads)
        return EAGAIN;
    started_threads++;
    return real(thread, attributes, function, data);
}

/* Large enough for several threads to share. */
static test_model *convolution(void)
{
    return model_from_text("input x float32[1,16,48,48]; const w float32[32,16,1,1]; y = Conv(x, w); output y");
}

static void keep_warning(void *text, const char *message)
{
    snprintf(text, PRT_MESSAGE_CAPACITY, "%s", message);
}

Test(process, a_refused_thread_gives_a_warning_and_a_right_result)
{
    static const prt_backend_choice backends[] = {PRT_BACKEND_CPU, PRT_BACKEND_XNNPACK};

    for (size_t i = 0; i < PRT_COUNT(backends) && can_test(backends[i]); i++) {
        for (int spare = 0; spare < 6; spare += 2) {
            prt_options options = options_for(backends[i]);
            char warning[PRT_MESSAGE_CAPACITY] = "";

            prt_options_set_threads(&options, 8);
            prt_options_set_warning_handler(&options, keep_warning, warning);
            allowed_threads = started_threads + spare;
            expect_like_reference(options, NULL, convolution());
            cr_expect_not_null(strstr(warning, "could not start 8 threads"), "%s", warning);
        }
    }
}

Test(process, contexts_with_the_default_count_share_their_workers)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = convolution();
    const int before = started_threads;

    prt_options_set_threads(&options, 0);
    test_run *first = must_run(model, &options);
    const int for_one = started_threads - before;
    test_run *second = must_run(model, &options);

    cr_expect_geq(for_one, (int)first->context->instance.threads.count - 1);
    cr_expect_eq(started_threads - before, for_one);
    free_test_run(first);
    cr_assert_eq(run_again(second, model), PRT_OK);
    expect_reference_outputs(second, model, usual_tolerance);
    free_test_run(second);
    free_test_model(model);
}

typedef struct child_call {
    int (*function)(test_run *, const test_model *);
    test_run *run;
    const test_model *model;
    pid_t child;
} child_call;

static void *fork_and_call(void *data)
{
    child_call *call = data;

    call->child = fork();
    if (call->child == 0) {
        alarm(60);
        _exit(call->function(call->run, call->model));
    }
    return NULL;
}

/* What `function` returns in a forked child, or -1 if it crashes or hangs. A new thread forks, because qemu 7.2 aborts
 * when a child starts a thread, unless the one that forked was its parent's newest. */
static int in_child(int (*function)(test_run *, const test_model *), test_run *run, const test_model *model)
{
    child_call call = {.function = function, .run = run, .model = model};
    prt_thread thread;
    int status;

    cr_assert(prt_thread_start(&thread, fork_and_call, &call));
    prt_thread_join(&thread);
    cr_assert_eq(waitpid(call.child, &status, 0), call.child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* 0 if a run starts workers and repeats the last one's result. */
static int repeat_run(test_run *run, const test_model *model)
{
    const prt_tensor last = output_of(run, 0);
    const size_t bytes = prt_tensor_bytes(&last);
    const void *expected = prt_region_copy(&run->region, last.data, 1, bytes);
    const int before = started_threads;

    memset(last.data, 0, bytes);
    if (run_again(run, model) != PRT_OK || memcmp(output_of(run, 0).data, expected, bytes) != 0)
        return 1;
    free_test_run(run);
    return started_threads > before ? 0 : 2;
}

Test(process, a_context_runs_in_a_forked_child_and_still_in_the_parent)
{
    pthreadpool_t pool = pthreadpool_create(2);
    const prt_options choices[] = {{.backend = PRT_BACKEND_CPU, .threads = 2},
                                   {.backend = PRT_BACKEND_CPU, .thread_pool = pool},
                                   {.backend = PRT_BACKEND_XNNPACK, .threads = 2}};
    test_model *model = convolution();

    for (size_t i = 0; i < PRT_COUNT(choices) && can_test(choices[i].backend); i++) {
        prt_options options = options_for(choices[i].backend);

        options.threads = choices[i].threads;
        options.thread_pool = choices[i].thread_pool;
        test_run *run = must_run(model, &options);
        cr_expect_eq(in_child(repeat_run, run, model), 0, "choice %zu", i);
        cr_assert_eq(run_again(run, model), PRT_OK);
        expect_reference_outputs(run, model, usual_tolerance);
        free_test_run(run);
    }
    free_test_model(model);
    pthreadpool_destroy(pool);
}

static int expect_device_errors(test_run *run, const test_model *model)
{
    const prt_options options = options_for(PRT_BACKEND_GPU);

    if (run_again(run, model) != PRT_DEVICE_ERROR || !strstr(run->error.message, "fork"))
        return 1;
    free_test_run(run);
    return try_run(model, &options)->status == PRT_DEVICE_ERROR ? 0 : 2;
}

Test(gpu_process, a_forked_child_gets_an_error_instead_of_hanging_in_the_driver)
{
    const prt_options options = options_for(PRT_BACKEND_GPU);

    if (!can_test(PRT_BACKEND_GPU))
        return;

    test_model *model = model_from_text("input x float32[8]; y = Relu(x); output y");
    test_run *run = must_run(model, &options);
    cr_expect_eq(in_child(expect_device_errors, run, model), 0);
    cr_expect_eq(run_again(run, model), PRT_OK);
    free_test_run(run);
    free_test_model(model);
}

static int describe_processor(test_run *run, const test_model *model)
{
    prt_processor processor;

    (void)run;
    (void)model;
    return prt_processor_detect(&processor, NULL) == PRT_OK ? 2 * (int)processor.isa + processor.has_dot_product : -1;
}

/* With no file descriptors to spare, nothing under /proc or /sys opens. cpuinfo looks only once in a process. */
Test(process, without_proc_cpuinfo_the_same_vector_kernels_run)
{
    const int usual = in_child(describe_processor, NULL, NULL);
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = convolution();
    struct rlimit files;

    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &files), 0);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = 0, .rlim_max = files.rlim_max}), 0);
    test_run *run = try_run(model, &options);
    const int found = describe_processor(NULL, NULL);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &files), 0);

    cr_assert_eq(run->status, PRT_OK, "%s", run->error.message);
    cr_expect_eq(found, usual);
    cr_expect_str_eq(steps_of(run, true), "simd:Conv");
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
}

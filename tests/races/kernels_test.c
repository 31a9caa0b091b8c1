/* Runs each case with several threads, and fails if some kernel never split its work among them.
 *
 * The sanitizer cannot see how pthreadpool, which is not instrumented, orders its workers. So the linker puts two
 * functions from this file in place of the library's calls to it, and they start and join plain threads.
 *
 * usage: kernels_test cpu|ref CASE... */
#include <pthread.h>
#include <pthreadpool.h>
#include <stdio.h>
#include <string.h>

#include "bench/common/console.h"
#include "runtime/base/threads.h"
#include "runtime/exec/inspect.h"
#include "runtime/interface/environment.h"
#include "tests/races/case_run.h"

enum { THREADS = 3, MAX_KERNELS = 100 };

typedef struct kernel_record {
    const prt_kernel *kernel;
    size_t split_loops;
} kernel_record;

static kernel_record records[MAX_KERNELS];
static size_t record_count;
static kernel_record *running; /* NULL between kernels */

/* ---- In place of pthreadpool ---- */

/* The linker wants these visible, because XNNPACK refers to the same functions. It still gets the real ones. */
#pragma GCC visibility push(default)
pthreadpool_t create_real_pool(size_t count) __asm__("__real_pthreadpool_create");
pthreadpool_t create_pool(size_t count) __asm__("__wrap_pthreadpool_create");
void parallelize(pthreadpool_t pool, pthreadpool_task_1d_t task, void *data, size_t count,
                 uint32_t flags) __asm__("__wrap_pthreadpool_parallelize_1d");
#pragma GCC visibility pop

/* XNNPACK uses this pool itself, and so stays on the calling thread. */
pthreadpool_t create_pool(size_t count)
{
    (void)count;
    return create_real_pool(1);
}

typedef struct worker {
    pthreadpool_task_1d_t task;
    void *data;
    size_t index;
    pthread_t thread;
} worker;

static void *work(void *data)
{
    const worker *self = data;

    self->task(self->data, self->index);
    return NULL;
}

/* The library asks for one task for each thread. */
void parallelize(pthreadpool_t pool, pthreadpool_task_1d_t task, void *data, size_t count, uint32_t flags)
{
    worker workers[THREADS];

    (void)pool;
    (void)flags;
    if (count != THREADS)
        stop("the library asks %d threads for %zu tasks", THREADS, count);
    if (running)
        running->split_loops++;
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.task = task, .data = data, .index = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            stop("cannot start a thread");
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
}

/* ---- Which kernels split their work ---- */

static kernel_record *record_of(const prt_kernel *kernel)
{
    for (size_t i = 0; i < record_count; i++)
        if (records[i].kernel == kernel)
            return &records[i];
    if (record_count == MAX_KERNELS)
        stop("there are more than %d kernels", MAX_KERNELS);
    records[record_count].kernel = kernel;
    return &records[record_count++];
}

static prt_status begin_step(void *data, prt_frame *frame, prt_step *step)
{
    (void)data;
    (void)frame;
    /* A kernel splits smaller tensors when it need not wake the workers. */
    step->call.environment->threads->are_awake = true;
    if (step->kernel && strcmp(step->backend->name, "xnnpack") != 0)
        running = record_of(step->kernel);
    return PRT_OK;
}

static prt_status end_step(void *data, prt_frame *frame, prt_step *step)
{
    (void)data;
    (void)frame;
    (void)step;
    running = NULL;
    return PRT_OK;
}

static void run_with_threads(const char *folder, prt_backend_choice backend)
{
    const prt_observer observer = {.before = begin_step, .after = end_step};
    case_plan plan = plan_case(folder, backend, THREADS);
    prt_context *context = open_case(&plan);

    prt_context_set_observer(context, &observer);
    run_and_compare(&plan, context);
    prt_context_destroy(context);
    destroy_case_plan(&plan);
}

int main(int argc, char **argv)
{
    size_t split_loops = 0;

    if (argc < 3)
        stop("usage: kernels_test cpu|ref CASE...");
    for (int i = 2; i < argc; i++)
        run_with_threads(argv[i], strcmp(argv[1], "ref") == 0 ? PRT_BACKEND_REF : PRT_BACKEND_CPU);
    for (size_t i = 0; i < record_count; i++) {
        if (records[i].split_loops == 0)
            stop("the kernel %s never split its work among the threads: give it a larger tensor",
                 records[i].kernel->name);
        split_loops += records[i].split_loops;
    }
    printf("%d cases ran on %s, and split %zu loops among %d threads\n", argc - 2, argv[1], split_loops, THREADS);
    return 0;
}

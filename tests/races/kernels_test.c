/* Runs each case with several threads, and fails if some kernel never split its work among them.
 *
 * In the real pool one thread may take every task, which would hide a race. So the linker puts a function from this
 * file in its place, which gives neighbouring tasks to different threads.
 *
 * usage: kernels_test cpu|ref CASE... */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "bench/common/console.h"
#include "runtime/base/parallel/worker_pool.h"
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

/* ---- In place of the pools ---- */

struct pthreadpool *refuse_pthreadpool(size_t count) __asm__("__wrap_prt_pthreadpool_create");
void share_loop(prt_worker_pool *pool, size_t count, prt_task *task, void *data,
                prt_upcoming upcoming) __asm__("__wrap_prt_worker_pool_for");

/* The sanitizer cannot see how pthreadpool, which is not instrumented, orders its workers. */
struct pthreadpool *refuse_pthreadpool(size_t count)
{
    (void)count;
    return NULL;
}

typedef struct worker {
    prt_task *task;
    void *data;
    size_t number, task_count;
    pthread_t thread;
} worker;

static void *work(void *data)
{
    const worker *self = data;

    for (size_t index = self->number; index < self->task_count; index += THREADS)
        self->task(self->data, self->number, index);
    return NULL;
}

void share_loop(prt_worker_pool *pool, size_t count, prt_task *task, void *data, prt_upcoming upcoming)
{
    worker workers[THREADS];

    (void)pool;
    (void)upcoming;
    if (running)
        running->split_loops++;
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.task = task, .data = data, .number = i, .task_count = count};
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

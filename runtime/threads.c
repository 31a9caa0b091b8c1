#include "runtime/threads.h"

#include <sched.h>
#include <stdatomic.h>

#include "runtime/services.h"

#ifdef PRT_NO_THREADS
/* With one thread there is no pool, so nothing reaches these. */
#define pthreadpool_create(count) NULL
#define pthreadpool_destroy(pool) (void)(pool)
#define pthreadpool_get_threads_count(pool) 1
#define pthreadpool_parallelize_1d(pool, task, data, count, flags) (task)(data, 0)
enum { HAS_THREADS = false };
#else
#include <pthreadpool.h>
enum { HAS_THREADS = true };
#endif

enum { MOST_THREADS = 1024 };

typedef struct parallel_loop {
    prt_task *task;
    void *data;
    size_t count;
    atomic_size_t next;
} parallel_loop;

/* pthreadpool's own default counts the machine's cores, whatever the affinity. */
static size_t usable_cores(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error)
{
    const size_t count = HAS_THREADS ? options->threads : 1;

    if (HAS_THREADS && options->thread_pool) {
        *threads =
            (prt_threads){options->thread_pool, pthreadpool_get_threads_count(options->thread_pool), false, false};
        return PRT_OK;
    }
    if (count > MOST_THREADS)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "%zu threads is above the limit of %d", count, MOST_THREADS);
    *threads = (prt_threads){.count = count ? count : usable_cores()};
    if (threads->count == 1)
        return PRT_OK;
    threads->pool = pthreadpool_create(threads->count);
    if (!threads->pool)
        return prt_fail(error, PRT_OUT_OF_MEMORY, "could not start %zu threads", threads->count);
    threads->owns_pool = true;
    return PRT_OK;
}

void prt_threads_stop(prt_threads *threads)
{
    if (threads->owns_pool)
        pthreadpool_destroy(threads->pool);
}

static void do_nothing(void *data, size_t index)
{
    (void)data;
    (void)index;
}

void prt_threads_rest(prt_threads *threads)
{
    if (threads->are_awake)
        pthreadpool_parallelize_1d(threads->pool, do_nothing, NULL, threads->count, PTHREADPOOL_FLAG_YIELD_WORKERS);
    threads->are_awake = false;
}

struct pthreadpool *prt_thread_pool(const prt_call *call)
{
    prt_threads *threads = call->services->threads;

    if (!threads || !threads->pool)
        return NULL;
    threads->are_awake = true;
    return threads->pool;
}

size_t prt_worker_count(const prt_call *call)
{
    return call->services->threads ? call->services->threads->count : 1;
}

/* Each worker begins with the task of its own number, so a loop with one task for each keeps its data in one cache. */
static void work(void *data, size_t worker)
{
    parallel_loop *loop = data;

    for (size_t index = worker; index < loop->count;
         index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed))
        loop->task(loop->data, worker, index);
}

void prt_parallel_for(const prt_call *call, size_t count, prt_task *task, void *data)
{
    const size_t workers = prt_worker_count(call);

    if (count > 1 && workers > 1) {
        parallel_loop loop = {task, data, count, workers};

        pthreadpool_parallelize_1d(prt_thread_pool(call), work, &loop, workers, 0);
        return;
    }
    for (size_t index = 0; index < count; index++)
        task(data, 0, index);
}

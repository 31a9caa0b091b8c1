/* Starting, waking and resting worker threads, and sharing a loop among them. */
#include "runtime/base/threads.h"

#include <stdatomic.h>

#include "omitted_features.h"
#include "runtime/base/os.h"
#include "runtime/base/rounding.h"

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

enum { MAX_THREADS = 1024 };

typedef struct parallel_loop {
    prt_task *task;
    void *data;
    size_t count;
    atomic_size_t next; /* the first index that no worker has taken */
} parallel_loop;

/* Asks each worker of an application's pool how it rounds. */
typedef struct rounding_survey {
    size_t count;
    atomic_size_t arrived;
    atomic_bool rounds_otherwise;
} rounding_survey;

/* Each task waits for the others, so that no thread takes two. The wait is bounded, since a pool need not use all. */
static void report_rounding(void *data, size_t index)
{
    enum { MAX_YIELDS = 10000 };
    rounding_survey *survey = data;

    (void)index;
    if (!prt_rounds_to_nearest())
        survey->rounds_otherwise = true;
    survey->arrived++;
    for (size_t yields = 0; survey->arrived < survey->count && yields < MAX_YIELDS; yields++)
        prt_os_yield();
}

static void adopt_pool(prt_threads *threads, struct pthreadpool *pool)
{
    rounding_survey survey = {.count = pthreadpool_get_threads_count(pool)};

    pthreadpool_parallelize_1d(pool, report_rounding, &survey, survey.count, PTHREADPOOL_FLAG_YIELD_WORKERS);
    *threads = (prt_threads){.pool = pool, .count = survey.count, .rounds_otherwise = survey.rounds_otherwise};
}

prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error)
{
    const size_t count = HAS_THREADS ? options->threads : 1;

    if (HAS_THREADS && options->thread_pool) {
        adopt_pool(threads, options->thread_pool);
        return PRT_OK;
    }
    if (count > MAX_THREADS)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "%zu threads is above the limit of %d", count, MAX_THREADS);

    /* pthreadpool's own default counts the machine's cores, whatever the affinity. */
    *threads = (prt_threads){.count = count ? count : prt_os_usable_cores()};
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

struct pthreadpool *prt_threads_borrow_pool(prt_threads *threads)
{
    if (!threads || !threads->pool || threads->rounds_otherwise)
        return NULL;
    threads->are_awake = true;
    return threads->pool;
}

/* Each worker begins with the task of its own number, so a loop with one task for each keeps its data in one cache. */
static void work(void *data, size_t worker)
{
    parallel_loop *loop = data;
    prt_rounding rounding;

    prt_round_to_nearest(&rounding);
    for (size_t index = worker; index < loop->count;
         index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed))
        loop->task(loop->data, worker, index);
    prt_restore_rounding(&rounding);
}

void prt_threads_for(prt_threads *threads, size_t count, prt_task *task, void *data)
{
    const size_t workers = prt_threads_count(threads);

    if (count > 1 && workers > 1) {
        parallel_loop loop = {.task = task, .data = data, .count = count, .next = workers};

        threads->are_awake = true;
        pthreadpool_parallelize_1d(threads->pool, work, &loop, workers, 0);
        return;
    }
    for (size_t index = 0; index < count; index++)
        task(data, 0, index);
}

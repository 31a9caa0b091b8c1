/* Starting a pthreadpool, running loops on it, and staying off it while its threads wait for cores. */
#include "runtime/base/parallel/pthreadpool_gate.h"

#include <pthreadpool.h>

#include "runtime/base/float_mode.h"
#include "runtime/base/memory.h"
#include "runtime/base/os.h"

/* ---- The pool ---- */

/* pthreadpool_create waits for ever for a worker that has failed to start, so the threads are tried first. */
struct pthreadpool *prt_pthreadpool_create(size_t thread_count)
{
    const size_t workers = prt_os_spare_threads(thread_count - 1);

    return workers > 0 ? pthreadpool_create(workers + 1) : NULL;
}

void prt_pthreadpool_destroy(struct pthreadpool *pool)
{
    pthreadpool_destroy(pool);
}

size_t prt_pthreadpool_threads(struct pthreadpool *pool)
{
    return pthreadpool_get_threads_count(pool);
}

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

bool prt_pthreadpool_rounds_to_nearest(struct pthreadpool *pool)
{
    rounding_survey survey = {.count = pthreadpool_get_threads_count(pool)};

    pthreadpool_parallelize_1d(pool, report_rounding, &survey, survey.count, PTHREADPOOL_FLAG_YIELD_WORKERS);
    return !survey.rounds_otherwise;
}

/* ---- The gate ---- */

/* Longer than it takes to wake a thread on an idle core, and shorter than a time slice. */
static const double STALL_SECONDS = 1e-3;

/* The gate first shuts for a multiple of the time lost, so that one mishap costs little. Each stall that follows soon
 * after multiplies the delay, until so few runs pay for a trial that they do not show in the 99th percentile. */
static const double DELAY_FACTOR = 8, MAX_DELAY_SECONDS = 5;

static void do_nothing(void *data, size_t index)
{
    (void)data;
    (void)index;
}

static void call_roll(struct pthreadpool *pool, uint32_t flags)
{
    pthreadpool_parallelize_1d(pool, do_nothing, NULL, pthreadpool_get_threads_count(pool), flags);
}

void prt_gate_rest(prt_pthreadpool_gate *gate)
{
    if (gate->is_spinning)
        call_roll(gate->pool, PTHREADPOOL_FLAG_YIELD_WORKERS);
    gate->is_spinning = false;
}

/* An empty call takes under a microsecond when every thread has a core, so it measures just the harm. */
bool prt_gate_admits(prt_pthreadpool_gate *gate)
{
    if (!gate->pool)
        return false;

    const double start = prt_os_seconds();
    if (start < gate->reopening)
        return false;
    call_roll(gate->pool, 0);
    gate->is_spinning = true;

    const double lost = prt_os_seconds() - start;
    if (lost < STALL_SECONDS)
        return true;
    prt_gate_rest(gate);

    const bool is_repeated = start - gate->reopening < gate->delay;
    gate->delay = PRT_MIN(DELAY_FACTOR * (is_repeated ? gate->delay : lost), MAX_DELAY_SECONDS);
    gate->reopening = prt_os_seconds() + gate->delay;
    return false;
}

/* ---- Loops ---- */

typedef struct pool_loop {
    prt_task *task;
    void *data;
    size_t count;
    prt_float_mode mode;
    atomic_size_t next; /* the first index that no worker has taken */
} pool_loop;

/* pthreadpool does not say which thread runs a task, so each of its tasks acts as one worker. */
static void work(void *data, size_t worker)
{
    pool_loop *loop = data;
    const prt_float_mode own = prt_get_float_mode();

    prt_set_float_mode(loop->mode);
    for (size_t index = worker; index < loop->count;
         index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed))
        loop->task(loop->data, worker, index);
    prt_set_float_mode(own);
}

void prt_gate_for(const prt_pthreadpool_gate *gate, size_t count, prt_task *task, void *data)
{
    const size_t workers = pthreadpool_get_threads_count(gate->pool);
    pool_loop loop = {.task = task, .data = data, .count = count, .mode = prt_get_float_mode(), .next = workers};

    PRT_ASSERT(gate->is_spinning);
    pthreadpool_parallelize_1d(gate->pool, work, &loop, workers, 0);
}

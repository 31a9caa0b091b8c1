/* The work-stealing pool: every task runs once, and a thread without a core delays only the task that it holds. */
#include <criterion/criterion.h>
#include <signal.h>

#include "runtime/base/os.h"
#include "runtime/base/parallel/worker_pool.h"

TestSuite(worker_pool, .timeout = 60);

enum { THREADS = 4, MAX_TASKS = 100 };

typedef struct tally {
    atomic_int runs[MAX_TASKS], busy[THREADS];
    atomic_bool has_clash;
} tally;

static void count_run(void *data, size_t worker, size_t index)
{
    tally *counts = data;

    if (worker >= THREADS || counts->busy[worker]++ > 0) {
        counts->has_clash = true;
        return;
    }
    counts->runs[index]++;
    if (index % 16 == 0)
        prt_os_yield();
    counts->busy[worker]--;
}

/* Returns the pool if each task of a loop of each length ran once, and else NULL. */
static void *run_loops(void *pool)
{
    const prt_upcoming unmapped = {.address = 64, .parts = 5, .part_bytes = 1000, .max_bytes = 1500};

    for (size_t count = 0; count <= MAX_TASKS; count++) {
        tally counts = {0};

        prt_worker_pool_for(pool, count, count_run, &counts, count % 2 ? unmapped : (prt_upcoming){0});
        for (size_t index = 0; index < MAX_TASKS; index++)
            if (counts.has_clash || counts.runs[index] != (index < count))
                return NULL;
    }
    return pool;
}

Test(worker_pool, more_callers_than_it_can_help_each_get_every_task_once)
{
    prt_worker_pool *pool = prt_worker_pool_create(THREADS, 2);
    pthread_t callers[3];

    for (size_t i = 0; i < PRT_COUNT(callers); i++)
        cr_assert_eq(pthread_create(&callers[i], NULL, run_loops, pool), 0);
    for (size_t i = 0; i < PRT_COUNT(callers); i++) {
        void *result;

        pthread_join(callers[i], &result);
        cr_expect_eq(result, pool);
    }
    prt_worker_pool_destroy(pool);
}

typedef struct slow_core {
    atomic_size_t done, by_worker;
    pthread_t thread;
} slow_core;

/* The worker's first task lasts until all the others are done. */
static void hold_up_the_worker(void *data, size_t worker, size_t index)
{
    slow_core *core = data;

    (void)index;
    if (worker == 1) {
        core->thread = pthread_self();
        core->by_worker++;
    }
    while (worker == 1 ? core->done < MAX_TASKS - 1 : core->by_worker == 0)
        prt_os_yield();
    core->done++;
}

Test(worker_pool, a_fast_thread_takes_over_the_tasks_of_a_slow_one)
{
    prt_worker_pool *pool = prt_worker_pool_create(2, 1);
    slow_core core = {0};

    prt_worker_pool_for(pool, MAX_TASKS, hold_up_the_worker, &core, (prt_upcoming){0});
    cr_expect(core.done == MAX_TASKS && core.by_worker == 1);
    prt_worker_pool_destroy(pool);
}

static atomic_bool is_frozen;

static void freeze(int signal_number)
{
    (void)signal_number;
    for (is_frozen = true; is_frozen;)
        continue;
}

Test(worker_pool, a_worker_that_never_runs_delays_nothing)
{
    prt_worker_pool *pool = prt_worker_pool_create(2, 1);
    slow_core core = {0};
    tally counts = {0};

    prt_worker_pool_for(pool, MAX_TASKS, hold_up_the_worker, &core, (prt_upcoming){0});
    signal(SIGUSR1, freeze);
    cr_assert_eq(pthread_kill(core.thread, SIGUSR1), 0);
    while (!is_frozen)
        prt_os_yield();
    prt_worker_pool_for(pool, MAX_TASKS, count_run, &counts, (prt_upcoming){0});
    cr_expect(counts.runs[0] == 1 && counts.runs[MAX_TASKS - 1] == 1);
    is_frozen = false;
    prt_worker_pool_destroy(pool);
}

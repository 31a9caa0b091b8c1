/* Which threads a context has, and which of them each loop goes to. */
#include "runtime/base/threads.h"

#include <string.h>

#include "runtime/base/big_cores.h"
#include "runtime/base/memory.h"
#include "runtime/base/os.h"
#include "runtime/base/parallel/cpu_quota.h"
#include "runtime/base/parallel/pthreadpool_gate.h"
#include "runtime/base/parallel/worker_pool.h"

enum {
    MAX_THREADS = 1024,
    MAX_SHARED_LOOPS = 8 /* contexts that a shared team helps at once */
};

/* The threads that PlumbRT has started for one context, or for all with the default count and the same cores. The
 * process's lock guards it. */
typedef struct team {
    prt_worker_pool *pool;
    struct pthreadpool *pthreadpool; /* started when XNNPACK first asks */
    bool has_tried_pthreadpool;
    size_t count, users;
    prt_core_set cores; /* where its threads run */
    bool is_confined;   /* those are fewer than its first user could run on */
    unsigned fork_count;
    bool is_shared;
    struct team *next;
} team;

static team *teams;

typedef struct prt_workers {
    const prt_options *options;
    team *team;                 /* NULL on the application's pool, and in a child that had no memory for one */
    prt_pthreadpool_gate gate;  /* on the application's pool, or on the team's once XNNPACK has asked */
    size_t pthreadpool_threads; /* the most that XNNPACK is given. Its operators are prepared for that many */
    unsigned fork_count;
} prt_workers;

/* ---- Teams ---- */

static team *find_shared_team(const team *wanted)
{
    for (team *known = teams; known; known = known->next)
        if (known->is_shared && known->count == wanted->count && known->fork_count == wanted->fork_count &&
            memcmp(&known->cores, &wanted->cores, sizeof known->cores) == 0)
            return known;
    return NULL;
}

/* A thread inherits the affinity of the one that starts it. That is the only way to place a pthreadpool's. */
static void start_on_cores(const team *own, void (*start)(void *), void *data)
{
    if (PRT_HAS_LITTLE_CORES && own->is_confined)
        prt_call_on_cores(&own->cores, start, data);
    else
        start(data);
}

static void start_worker_pool(void *data)
{
    team *own = data;

    own->pool = prt_worker_pool_create(own->count, own->is_shared ? MAX_SHARED_LOOPS : 1);
}

static void start_pthreadpool(void *data)
{
    const prt_workers *workers = data;

    workers->team->pthreadpool = prt_pthreadpool_create(workers->pthreadpool_threads);
}

static team *add_team(const team *wanted)
{
    team *made = prt_allocate(prt_default_allocator(), 1, sizeof *made);

    if (!made)
        return NULL;
    *made = *wanted;
    start_on_cores(made, start_worker_pool, made);
    if (!made->pool) {
        prt_release(prt_default_allocator(), made);
        return NULL;
    }
    made->next = teams;
    teams = made;
    return made;
}

/* The team gets the big cores, unless it has more threads than those. NULL when memory is exhausted. */
static team *join_team(const prt_options *options, size_t count)
{
    const prt_core_set allowed = prt_os_affinity(), big = prt_big_cores_among(&allowed);
    const bool is_confined = count <= big.count && big.count < allowed.count;
    const team wanted = {.count = count,
                         .cores = is_confined ? big : allowed,
                         .is_confined = is_confined,
                         .fork_count = prt_os_fork_count(),
                         .is_shared = options->threads == 0};

    prt_os_lock_process();
    team *joined = wanted.is_shared ? find_shared_team(&wanted) : NULL;
    if (!joined)
        joined = add_team(&wanted);
    if (joined)
        joined->users++;
    prt_os_unlock_process();

    if (joined && prt_worker_pool_threads(joined->pool) < count)
        prt_warn(options, "the system could not start %zu threads, so the model runs on %zu", count,
                 prt_worker_pool_threads(joined->pool));
    return joined;
}

/* A child leaves its parent's pthreadpool alone, because destroying it would wait for threads that are not there. */
static void leave_team(team *left)
{
    if (!left)
        return;
    prt_os_lock_process();
    if (--left->users == 0) {
        team **link = &teams;

        while (*link != left)
            link = &(*link)->next;
        *link = left->next;
        if (left->fork_count == prt_os_fork_count())
            prt_pthreadpool_destroy(left->pthreadpool);
        prt_worker_pool_destroy(left->pool);
        prt_release(prt_default_allocator(), left);
    }
    prt_os_unlock_process();
}

/* ---- A context's threads ---- */

static size_t choose_count(const prt_options *options)
{
    if (options->thread_pool)
        return prt_pthreadpool_threads(options->thread_pool);
    if (options->threads > 0)
        return options->threads;

    const prt_core_set allowed = prt_os_affinity();
    const size_t cores = prt_big_cores_among(&allowed).count, quota = prt_cpu_quota_threads("");
    return PRT_MIN(cores, quota);
}

prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error)
{
    const size_t count = choose_count(options);

    *threads = (prt_threads){.count = 1};
    if (count == 1)
        return PRT_OK;
    if (count > MAX_THREADS)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "%zu threads is above the limit of %d", count, MAX_THREADS);

    prt_workers *workers = threads->workers = prt_allocate(&options->allocator, 1, sizeof *workers);
    if (!workers)
        return prt_out_of_memory(error);
    *workers = (prt_workers){.options = options, .gate.pool = options->thread_pool, .fork_count = prt_os_fork_count()};
    if (options->thread_pool) {
        threads->count = count;
        workers->pthreadpool_threads = prt_pthreadpool_rounds_to_nearest(options->thread_pool) ? count : 1;
        return PRT_OK;
    }
    workers->team = join_team(options, count);
    if (!workers->team)
        return prt_out_of_memory(error);
    threads->count = prt_worker_pool_threads(workers->team->pool);
    workers->pthreadpool_threads = PRT_MIN(threads->count, workers->team->cores.count);
    return PRT_OK;
}

void prt_threads_stop(prt_threads *threads)
{
    prt_workers *workers = threads->workers;

    if (!workers)
        return;
    leave_team(workers->team);
    prt_release(&workers->options->allocator, workers);
}

void prt_threads_begin_run(prt_threads *threads)
{
    prt_workers *workers = threads->workers;

    if (!workers || workers->fork_count == prt_os_fork_count())
        return;
    leave_team(workers->team);
    workers->team = join_team(workers->options, threads->count);
    workers->gate = (prt_pthreadpool_gate){0};
    workers->fork_count = prt_os_fork_count();
}

void prt_threads_end_run(prt_threads *threads)
{
    prt_workers *workers = threads->workers;

    if (workers)
        prt_gate_rest(&workers->gate);
    threads->are_awake = false;
}

struct pthreadpool *prt_threads_pthreadpool(prt_threads *threads)
{
    prt_workers *workers = threads ? threads->workers : NULL;

    if (!workers || workers->pthreadpool_threads == 1)
        return NULL;
    if (workers->gate.pool || !workers->team)
        return workers->gate.pool;

    team *own = workers->team;
    prt_os_lock_process();
    if (!own->has_tried_pthreadpool)
        start_on_cores(own, start_pthreadpool, workers);
    own->has_tried_pthreadpool = true;
    prt_os_unlock_process();

    /* After a fork, another context may have started a larger pool than this one's operators are prepared for. */
    const size_t started = own->pthreadpool ? prt_pthreadpool_threads(own->pthreadpool) : 1;
    workers->gate.pool = started <= workers->pthreadpool_threads ? own->pthreadpool : NULL;
    workers->pthreadpool_threads = workers->gate.pool ? started : 1;
    return workers->gate.pool;
}

struct pthreadpool *prt_threads_ready_pthreadpool(prt_threads *threads)
{
    if (!prt_threads_pthreadpool(threads) || !prt_gate_admits(&threads->workers->gate))
        return NULL;
    threads->are_awake = true;
    return threads->workers->gate.pool;
}

/* While XNNPACK's workers spin, they hold the cores that ours would need. So they take our loops too. */
static bool share_loop(prt_workers *workers, size_t count, prt_task *task, void *data, prt_upcoming upcoming)
{
    if ((!workers->team || workers->gate.is_spinning) && prt_gate_admits(&workers->gate)) {
        prt_gate_for(&workers->gate, count, task, data);
        return true;
    }
    if (workers->team)
        prt_worker_pool_for(workers->team->pool, count, task, data, upcoming);
    return workers->team != NULL;
}

void prt_threads_for(prt_threads *threads, size_t count, prt_task *task, void *data)
{
    prt_workers *workers = threads ? threads->workers : NULL;

    if (workers && count > 1) {
        const prt_upcoming upcoming = threads->upcoming;

        threads->are_awake = true;
        threads->upcoming.parts = 0;
        if (share_loop(workers, count, task, data, upcoming))
            return;
    }
    for (size_t index = 0; index < count; index++)
        task(data, 0, index);
}

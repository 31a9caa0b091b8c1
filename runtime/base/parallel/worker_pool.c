/* A work-stealing pool for a machine on which any thread may lose its core at any time.
 *
 * A loop ends when its tasks are done, whoever did them. Workers do not check in, so one that is asleep or has no core
 * delays nothing, and at worst the caller does every task itself.
 *
 * The tasks are dealt into one range for each thread. A thread works through its own from the front, so that it gets
 * the same part of each tensor from step to step, and finds that in its cache. Then it steals from the back of the
 * others'. A faster core therefore does more.
 *
 * A loop's record belongs to the pool, so a late worker can look at it safely. It reads nothing but the ranges until it
 * has claimed a task, and from then on the loop cannot end without it.
 *
 * A cache line can take a quarter of a microsecond to pass between cores, and a decoder's loops last ten. So a thread
 * asks for the lines that it will need together, and prefetches the next loop's weights whenever it has to wait. */
#include "runtime/base/parallel/worker_pool.h"

#include <stdalign.h>
#include <string.h>

#include "runtime/base/float_mode.h"
#include "runtime/base/memory.h"
#include "runtime/base/os.h"

/* An idle worker stays awake for long enough to bridge a short serial step, and offers its core all the while. */
static const double WORKER_LINGER_SECONDS = 300e-6;

/* The caller does not offer its core, because a busy neighbour would keep it for a whole time slice. A task that is
 * still unfinished after this long has probably lost its own core, and can have the caller's once that sleeps. */
static const double CALLER_SPIN_SECONDS = 100e-6;

/* The first unclaimed task in the low half, and the end in the high half, so that one exchange claims from either side.
 */
typedef struct task_range {
    alignas(PRT_ALIGNMENT) _Atomic uint64_t bounds;
} task_range;

enum { END_SHIFT = 32 };

typedef struct shared_loop {
    alignas(PRT_ALIGNMENT) atomic_bool is_open; /* some caller is using this record */
    task_range *ranges;                         /* one for each thread; all are empty between loops */
    prt_task *task;
    void *data;
    prt_upcoming upcoming;
    prt_float_mode mode;
    alignas(PRT_ALIGNMENT) atomic_uint unfinished;
    atomic_bool caller_sleeps;
} shared_loop;

/* What a thread has still to prefetch. */
typedef struct backlog {
    uintptr_t next, end;
} backlog;

typedef struct worker {
    prt_worker_pool *pool;
    size_t number;
    prt_thread thread;
} worker;

struct prt_worker_pool {
    alignas(PRT_ALIGNMENT) atomic_uint epoch; /* changes whenever there is news for the workers */
    atomic_uint sleeper_count;
    atomic_size_t thread_count; /* a worker ends once its number is no longer below this */
    size_t loop_count;
    unsigned fork_count;
    shared_loop *loops;
    task_range *ranges;
    worker *workers; /* by number, so the first is unused */
};

/* ---- Prefetching ---- */

static inline void prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address)); /* the builtin needs a flag, but every processor takes this */
#else
    __builtin_prefetch(address, 1);
#endif
}

static backlog share_of(prt_upcoming upcoming, size_t number, size_t thread_count)
{
    const size_t first = upcoming.parts * number / thread_count, end = upcoming.parts * (number + 1) / thread_count;
    const uintptr_t start = upcoming.address + first * upcoming.part_bytes;

    return (backlog){start, start + PRT_MIN((end - first) * upcoming.part_bytes, upcoming.max_bytes)};
}

/* Takes about as long as a pause. */
static void prefetch_some(backlog *own)
{
    enum { LINES = 16 };

    for (int line = 0; line < LINES; line++, own->next += PRT_ALIGNMENT)
        __builtin_prefetch((const void *)own->next, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* ---- Tasks ---- */

static bool claim(task_range *range, bool from_front, size_t *index)
{
    uint64_t bounds = atomic_load_explicit(&range->bounds, memory_order_relaxed);

    for (;;) {
        const uint32_t first = (uint32_t)bounds, end = (uint32_t)(bounds >> END_SHIFT);
        const uint64_t rest = from_front ? bounds + 1 : bounds - ((uint64_t)1 << END_SHIFT);

        if (first == end)
            return false;
        *index = from_front ? first : end - 1;
        if (atomic_compare_exchange_weak(&range->bounds, &bounds, rest))
            return true;
    }
}

/* Runs tasks until none is left to claim. Returns whether this thread finished the last. */
static bool drain(shared_loop *loop, size_t number, size_t thread_count, backlog *own)
{
    unsigned done = 0;
    size_t index;

    for (size_t distance = 0; distance < thread_count; distance++) {
        task_range *range = &loop->ranges[(number + distance) % thread_count];

        if (distance == 1 && done > 0)
            prefetch_to_write(&loop->unfinished);
        for (; claim(range, distance == 0, &index); done++) {
            if (done == 0) {
                __builtin_prefetch(loop->data);
                prt_set_float_mode(loop->mode);
                if (loop->upcoming.parts > 0)
                    *own = share_of(loop->upcoming, number, thread_count);
            }
            loop->task(loop->data, number, index);
        }
    }
    return done > 0 && atomic_fetch_sub(&loop->unfinished, done) == done;
}

static void deal(shared_loop *loop, uint64_t count, size_t hands)
{
    for (size_t i = 0; i < hands; i++) {
        const uint64_t first = count * i / hands, end = count * (i + 1) / hands;

        atomic_store_explicit(&loop->ranges[i].bounds, first | end << END_SHIFT, memory_order_release);
    }
}

/* ---- Waiting ---- */

/* Watches the word for a few microseconds. */
static bool changes_soon(const atomic_uint *word, unsigned value, backlog *own)
{
    enum { LOOKS = 64 };

    for (int i = 0; i < LOOKS; i++) {
        if (atomic_load(word) != value)
            return true;
        if (own->next < own->end) {
            prefetch_some(own);
            continue;
        }
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
        __asm__ volatile("isb"); /* most cores ignore `yield` */
#endif
    }
    return false;
}

static void await_news(prt_worker_pool *pool, unsigned seen, backlog *own)
{
    const double start = prt_os_seconds();

    while (!changes_soon(&pool->epoch, seen, own)) {
        if (own->next < own->end)
            continue;
        if (prt_os_seconds() - start < WORKER_LINGER_SECONDS) {
            prt_os_yield();
            continue;
        }
        pool->sleeper_count++;
        prt_os_wait(&pool->epoch, seen);
        pool->sleeper_count--;
    }
}

static void announce(prt_worker_pool *pool, size_t wanted_workers)
{
    pool->epoch++;
    if (pool->sleeper_count > 0)
        prt_os_wake(&pool->epoch, wanted_workers);
}

/* Every task is claimed by now, so this waits only for threads that hold one. */
static void await_tasks(shared_loop *loop, backlog *own)
{
    const double start = prt_os_seconds();

    for (unsigned left = loop->unfinished; left > 0; left = loop->unfinished) {
        if (changes_soon(&loop->unfinished, left, own) || prt_os_seconds() - start < CALLER_SPIN_SECONDS)
            continue;
        loop->caller_sleeps = true;
        prt_os_wait(&loop->unfinished, left);
        loop->caller_sleeps = false;
    }
}

/* ---- The workers and the caller ---- */

static void *work(void *data)
{
    const worker *self = data;
    prt_worker_pool *pool = self->pool;
    backlog own = {0};

    for (;;) {
        const unsigned seen = pool->epoch;
        const size_t thread_count = pool->thread_count;

        if (self->number >= thread_count)
            return NULL;

        /* Workers begin at different loops, so that several callers each get some. */
        for (size_t i = 0; i < pool->loop_count; i++) {
            const size_t index = (self->number + i) % pool->loop_count;
            shared_loop *loop = &pool->loops[index];

            if (index == 0)
                prefetch_to_write(&pool->ranges[self->number]);
            if (loop->is_open && drain(loop, self->number, thread_count, &own) && loop->caller_sleeps)
                prt_os_wake(&loop->unfinished, 1);
        }
        await_news(pool, seen, &own);
    }
}

static shared_loop *open_loop(prt_worker_pool *pool)
{
    for (size_t i = 0; i < pool->loop_count; i++)
        if (!atomic_exchange(&pool->loops[i].is_open, true))
            return &pool->loops[i];
    return NULL;
}

void prt_worker_pool_for(prt_worker_pool *pool, size_t count, prt_task *task, void *data, prt_upcoming upcoming)
{
    const size_t thread_count = pool->thread_count, hands = PRT_MIN(count, thread_count);
    backlog own = {0};

    /* A lone caller always gets the first record. */
    for (size_t i = 0; i < hands; i++)
        prefetch_to_write(&pool->ranges[i]);
    prefetch_to_write(&pool->loops->unfinished);

    shared_loop *loop = hands > 1 && count <= UINT32_MAX ? open_loop(pool) : NULL;

    if (!loop) {
        for (size_t index = 0; index < count; index++)
            task(data, 0, index);
        return;
    }
    loop->task = task;
    loop->data = data;
    loop->upcoming = upcoming;
    loop->mode = prt_get_float_mode();
    atomic_store_explicit(&loop->unfinished, (unsigned)count, memory_order_relaxed);
    deal(loop, count, hands);
    announce(pool, hands - 1);
    if (!drain(loop, 0, thread_count, &own))
        await_tasks(loop, &own);
    atomic_store_explicit(&loop->is_open, false, memory_order_release);
}

/* ---- The pool's life ---- */

/* Ends the workers whose numbers are in [kept, started). */
static void dismiss(prt_worker_pool *pool, size_t kept, size_t started)
{
    pool->thread_count = kept;
    announce(pool, started);
    for (size_t number = kept; number < started; number++)
        prt_thread_join(&pool->workers[number].thread);
}

/* A refusal means that memory or processes have run out, and the run itself may need some. So half are given back,
 * and more if there are still more than cores. */
static void start_workers(prt_worker_pool *pool, size_t thread_count)
{
    pool->thread_count = thread_count;
    for (size_t number = 1; number < thread_count; number++) {
        worker *next = &pool->workers[number];

        *next = (worker){.pool = pool, .number = number};
        if (!prt_thread_start(&next->thread, work, next)) {
            const size_t cores = prt_os_affinity().count;

            dismiss(pool, PRT_MIN(number / 2 + 1, cores), number);
            return;
        }
    }
}

static void *allocate_cache_lines(size_t bytes)
{
    void *memory = prt_allocate_buffer(prt_default_allocator(), bytes);

    return memory ? memset(memory, 0, bytes) : NULL;
}

prt_worker_pool *prt_worker_pool_create(size_t thread_count, size_t max_loops)
{
    prt_worker_pool *pool = allocate_cache_lines(sizeof *pool);

    PRT_ASSERT(thread_count > 0 && max_loops > 0);
    if (!pool)
        return NULL;
    pool->fork_count = prt_os_fork_count();
    pool->loop_count = max_loops;
    pool->loops = allocate_cache_lines(max_loops * sizeof *pool->loops);
    pool->ranges = allocate_cache_lines(max_loops * thread_count * sizeof *pool->ranges);
    pool->workers = allocate_cache_lines(thread_count * sizeof *pool->workers);
    if (!pool->loops || !pool->ranges || !pool->workers) {
        prt_worker_pool_destroy(pool);
        return NULL;
    }
    for (size_t i = 0; i < max_loops; i++)
        pool->loops[i].ranges = &pool->ranges[i * thread_count];
    start_workers(pool, thread_count);
    return pool;
}

void prt_worker_pool_destroy(prt_worker_pool *pool)
{
    if (pool->fork_count == prt_os_fork_count())
        dismiss(pool, 1, pool->thread_count);
    prt_release(prt_default_allocator(), pool->workers);
    prt_release(prt_default_allocator(), pool->ranges);
    prt_release(prt_default_allocator(), pool->loops);
    prt_release(prt_default_allocator(), pool);
}

size_t prt_worker_pool_threads(const prt_worker_pool *pool)
{
    return pool->thread_count;
}

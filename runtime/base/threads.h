/* A context's share of the threads: PlumbRT's own workers, or a pthreadpool. */
#ifndef PRT_RUNTIME_BASE_THREADS_H
#define PRT_RUNTIME_BASE_THREADS_H

#include "runtime/base/options.h"

/* Memory that a later loop will read from far away, with its equal parts dealt evenly to the threads. */
typedef struct prt_upcoming {
    uintptr_t address; /* it is only prefetched, so it may have been freed */
    uint32_t parts, part_bytes;
    uint32_t max_bytes; /* that a thread's cache has room for */
} prt_upcoming;

typedef struct prt_threads {
    size_t count;                /* the caller's included. It stays the same, since workspaces are sized by it */
    bool are_awake;              /* this run has shared a loop, so the workers are probably waiting for the next */
    struct prt_workers *workers; /* NULL with one thread */
    prt_upcoming upcoming;       /* if set before a loop, threads that wait after it prefetch their shares */
} prt_threads;

/* If the system refuses a thread, this warns and goes on with fewer. `options` outlive `threads`. */
PRT_MUST_USE prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error);
void prt_threads_stop(prt_threads *threads);

/* These bracket a run. A child process inherits no threads, so its first run starts new ones. */
void prt_threads_begin_run(prt_threads *threads);
void prt_threads_end_run(prt_threads *threads);

/* The rest accept NULL, which is the calling thread alone. Kernels reach them through their call: see
 * prt_parallel_for, prt_thread_pool and prt_ready_thread_pool. */
typedef void prt_task(void *data, size_t worker, size_t index);
void prt_threads_for(prt_threads *threads, size_t count, prt_task *task, void *data);
struct pthreadpool *prt_threads_pthreadpool(prt_threads *threads);
struct pthreadpool *prt_threads_ready_pthreadpool(prt_threads *threads);

static inline size_t prt_threads_count(const prt_threads *threads)
{
    return threads ? threads->count : 1;
}

#endif

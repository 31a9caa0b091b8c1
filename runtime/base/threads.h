/* A context's worker threads. */
#ifndef PRT_RUNTIME_BASE_THREADS_H
#define PRT_RUNTIME_BASE_THREADS_H

#include "runtime/base/options.h"

typedef struct prt_threads {
    struct pthreadpool *pool; /* NULL with one thread */
    size_t count;
    bool owns_pool;
    bool are_awake;        /* the workers are spinning, so a job reaches them quickly */
    bool rounds_otherwise; /* some worker of the application's pool does not round to nearest */
} prt_threads;

PRT_MUST_USE prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error);
void prt_threads_stop(prt_threads *threads);

/* Workers spin between the steps of a run. This puts them to sleep at its end. */
void prt_threads_rest(prt_threads *threads);

/* The rest accept NULL, which is the calling thread alone. Kernels reach them through their call: see
 * prt_parallel_for. */
typedef void prt_task(void *data, size_t worker, size_t index);
void prt_threads_for(prt_threads *threads, size_t count, prt_task *task, void *data);
struct pthreadpool *prt_threads_borrow_pool(prt_threads *threads);

static inline size_t prt_threads_count(const prt_threads *threads)
{
    return threads ? threads->count : 1;
}

#endif

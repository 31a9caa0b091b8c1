/* A context's worker threads. */
#ifndef PRT_RUNTIME_BASE_THREADS_H
#define PRT_RUNTIME_BASE_THREADS_H

#include "runtime/base/options.h"

typedef struct prt_threads {
    struct pthreadpool *pool; /* NULL with one thread */
    size_t count;
    bool owns_pool, are_awake;
    bool rounds_otherwise; /* some worker of the application's pool does not round to nearest */
} prt_threads;

PRT_MUST_USE prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error);
void prt_threads_stop(prt_threads *threads);

/* Workers spin between the steps of a run. This puts them to sleep at its end. */
void prt_threads_rest(prt_threads *threads);

#endif

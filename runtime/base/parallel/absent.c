/* Stands in for the rest of this folder in a build with THREADS=0. */
#include "runtime/base/threads.h"

prt_status prt_threads_start(prt_threads *threads, const prt_options *options, prt_error *error)
{
    (void)options;
    (void)error;
    *threads = (prt_threads){.count = 1};
    return PRT_OK;
}

void prt_threads_stop(prt_threads *threads)
{
    (void)threads;
}

void prt_threads_begin_run(prt_threads *threads)
{
    (void)threads;
}

void prt_threads_end_run(prt_threads *threads)
{
    (void)threads;
}

void prt_threads_for(prt_threads *threads, size_t count, prt_task *task, void *data)
{
    (void)threads;
    for (size_t index = 0; index < count; index++)
        task(data, 0, index);
}

struct pthreadpool *prt_threads_pthreadpool(prt_threads *threads)
{
    (void)threads;
    return NULL;
}

struct pthreadpool *prt_threads_ready_pthreadpool(prt_threads *threads)
{
    (void)threads;
    return NULL;
}

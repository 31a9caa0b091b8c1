/* Worker threads that help a caller through a loop. */
#ifndef PRT_RUNTIME_BASE_PARALLEL_WORKER_POOL_H
#define PRT_RUNTIME_BASE_PARALLEL_WORKER_POOL_H

#include "runtime/base/threads.h"

typedef struct prt_worker_pool prt_worker_pool;

/* Starts `thread_count` - 1 workers, or fewer if the system refuses one. Up to `max_loops` callers can have their help
 * at once, and any further one works alone. NULL when memory is exhausted. A pool may outlive the plan that it was made
 * for, so its memory is the C library's. */
prt_worker_pool *prt_worker_pool_create(size_t thread_count, size_t max_loops);

/* No loop may be running. In a forked child this only frees the memory, since the workers are the parent's. */
void prt_worker_pool_destroy(prt_worker_pool *pool);

/* The workers that have started, and the caller. */
size_t prt_worker_pool_threads(const prt_worker_pool *pool);

/* As prt_parallel_for. The caller is worker 0. Thread-safe. `upcoming` may have no parts. */
void prt_worker_pool_for(prt_worker_pool *pool, size_t count, prt_task *task, void *data, prt_upcoming upcoming);

#endif

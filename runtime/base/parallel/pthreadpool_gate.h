/* A context's use of a pthreadpool, which XNNPACK needs and an application may supply.
 *
 * Each call to a pthreadpool spins until every one of its threads has checked in. If one of them has no core, that
 * takes a time slice, and a run is many times slower than on one thread. The gate notices, and keeps the context off
 * the pool for a while. */
#ifndef PRT_RUNTIME_BASE_PARALLEL_PTHREADPOOL_GATE_H
#define PRT_RUNTIME_BASE_PARALLEL_PTHREADPOOL_GATE_H

#include "runtime/base/threads.h"

/* Set `pool` and zero the rest to begin. */
typedef struct prt_pthreadpool_gate {
    struct pthreadpool *pool;
    bool is_spinning;        /* this context has woken the pool's workers, and must put them to sleep */
    double reopening, delay; /* when the gate opens or last opened, and for how long it was shut */
} prt_pthreadpool_gate;

/* A pool of up to `thread_count` threads, or NULL if no worker can start. Destroying accepts NULL. */
struct pthreadpool *prt_pthreadpool_create(size_t thread_count);
void prt_pthreadpool_destroy(struct pthreadpool *pool);
size_t prt_pthreadpool_threads(struct pthreadpool *pool);

/* Whether all of the pool's threads round to nearest. */
bool prt_pthreadpool_rounds_to_nearest(struct pthreadpool *pool);

/* Whether the next call should go to the pool. False without one. */
bool prt_gate_admits(prt_pthreadpool_gate *gate);

/* After prt_gate_admits: as prt_parallel_for, with worker numbers below the pool's count of threads. */
void prt_gate_for(const prt_pthreadpool_gate *gate, size_t count, prt_task *task, void *data);

/* Puts the workers to sleep, if this context has woken them. They would otherwise spin for many milliseconds. */
void prt_gate_rest(prt_pthreadpool_gate *gate);

#endif

/* Stands in for pthreadpool_gate.c in a build with PTHREADPOOL=0. An application's pool counts as one thread. */
#include "runtime/base/parallel/pthreadpool_gate.h"

struct pthreadpool *prt_pthreadpool_create(size_t thread_count)
{
    (void)thread_count;
    return NULL;
}

void prt_pthreadpool_destroy(struct pthreadpool *pool)
{
    (void)pool;
}

size_t prt_pthreadpool_threads(struct pthreadpool *pool)
{
    (void)pool;
    return 1;
}

bool prt_pthreadpool_rounds_to_nearest(struct pthreadpool *pool)
{
    (void)pool;
    return true;
}

bool prt_gate_admits(prt_pthreadpool_gate *gate)
{
    (void)gate;
    return false;
}

void prt_gate_for(const prt_pthreadpool_gate *gate, size_t count, prt_task *task, void *data)
{
    (void)gate;
    for (size_t index = 0; index < count; index++)
        task(data, 0, index);
}

void prt_gate_rest(prt_pthreadpool_gate *gate)
{
    (void)gate;
}

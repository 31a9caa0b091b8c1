/* Time, threads and locks, on any POSIX system. */
#include "runtime/base/os.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

double prt_os_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Tasks do not recurse, and keep their buffers in workspaces. The default of 8 MiB would use up a limited address
 * space. The application's thread-local variables come out of the stack too, and glibc says EINVAL if they do not fit.
 */
bool prt_thread_start(prt_thread *thread, void *(*function)(void *), void *data)
{
    enum { STACK_BYTES = 512 * 1024 };
    pthread_attr_t attributes;

    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    int code = pthread_create(&thread->handle, &attributes, function, data);
    pthread_attr_destroy(&attributes);
    if (code == EINVAL)
        code = pthread_create(&thread->handle, NULL, function, data);
    return code == 0;
}

void prt_thread_join(prt_thread *thread)
{
    pthread_join(thread->handle, NULL);
}

typedef struct thread_chain {
    size_t wanted, started;
} thread_chain;

/* Each thread starts the next and waits for it, so that all of them exist at once. */
static void *extend_chain(void *data)
{
    thread_chain *chain = data;
    pthread_t next;

    if (chain->started == chain->wanted)
        return NULL;
    chain->started++;
    if (pthread_create(&next, NULL, extend_chain, chain) == 0)
        pthread_join(next, NULL);
    else
        chain->started--;
    return NULL;
}

size_t prt_os_spare_threads(size_t wanted)
{
    thread_chain chain = {.wanted = wanted};

    extend_chain(&chain);
    return chain.started;
}

void prt_os_yield(void)
{
    sched_yield();
}

void prt_mutex_init(prt_mutex *mutex)
{
    pthread_mutex_init(&mutex->handle, NULL);
}

void prt_mutex_destroy(prt_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->handle);
}

void prt_mutex_lock(prt_mutex *mutex)
{
    pthread_mutex_lock(&mutex->handle);
}

void prt_mutex_unlock(prt_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->handle);
}

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t watches_forks = PTHREAD_ONCE_INIT;
static unsigned fork_count; /* written only while a child has one thread */

static void before_fork(void)
{
    pthread_mutex_lock(&process_lock);
}

static void begin_child(void)
{
    fork_count++;
    prt_os_unlock_process();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, prt_os_unlock_process, begin_child);
}

void prt_os_lock_process(void)
{
    pthread_once(&watches_forks, watch_forks);
    pthread_mutex_lock(&process_lock);
}

void prt_os_unlock_process(void)
{
    pthread_mutex_unlock(&process_lock);
}

unsigned prt_os_fork_count(void)
{
    pthread_once(&watches_forks, watch_forks);
    return fork_count;
}

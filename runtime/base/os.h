/* All that the library asks of the operating system. No other file of it includes a system header beyond standard C,
 * so a port replaces this header and the folder os/. */
#ifndef PRT_RUNTIME_BASE_OS_H
#define PRT_RUNTIME_BASE_OS_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/core_set.h"
#include "runtime/base/error.h"

/* ---- Cores ---- */

/* The cores on which the calling thread may run. If the system does not tell, the count is 1 and no core is named. */
prt_core_set prt_os_affinity(void);

/* Confines the calling thread, and those that it starts from now on, if the system allows that. */
void prt_os_set_affinity(const prt_core_set *cores);

/* The number of big cores, on a system that places threads itself and says no more of its cores. Otherwise 0. */
size_t prt_os_performance_cores(void);

/* What the system says of one core, for where cpuinfo cannot tell. A cache is of level 1 or 2, and 0 if unknown. */
size_t prt_os_data_cache_bytes(int level);

/* What an Arm processor offers. All is false and 0 on any other. */
typedef struct prt_arm_features {
    bool has_neon, has_dot_product, has_i8mm, has_half_arithmetic;
} prt_arm_features;

prt_arm_features prt_os_arm_features(void);

/* The main ID register of the core that runs the caller, which names its maker and its design. 0 if unknown. */
uint32_t prt_os_arm_core_id(void);

/* ---- Time and threads ---- */

/* Seconds from an arbitrary moment, on a clock that never goes back. */
double prt_os_seconds(void);

typedef struct prt_thread {
    pthread_t handle;
} prt_thread;

/* Starts a thread with a small stack, and with the caller's affinity. False if the system refuses. */
PRT_MUST_USE bool prt_thread_start(prt_thread *thread, void *(*function)(void *), void *data);
void prt_thread_join(prt_thread *thread);

/* How many threads with the default stack could be started now, up to `wanted`. They have ended on return. */
size_t prt_os_spare_threads(size_t wanted);

/* Sleeps if `*word` is `expected`, until prt_os_wake is called on it. It may also return for no reason. */
void prt_os_wait(atomic_uint *word, unsigned expected);
void prt_os_wake(atomic_uint *word, size_t thread_count);

/* Lets another thread have this core. */
void prt_os_yield(void);

typedef struct prt_mutex {
    pthread_mutex_t handle;
} prt_mutex;

void prt_mutex_init(prt_mutex *mutex);
void prt_mutex_destroy(prt_mutex *mutex);
void prt_mutex_lock(prt_mutex *mutex);
void prt_mutex_unlock(prt_mutex *mutex);

/* One lock for what all of the process's contexts share. fork() waits for it, so a child never inherits it locked. */
void prt_os_lock_process(void);
void prt_os_unlock_process(void);

/* Is greater in a child than in its parent, if the parent had called this before the fork. */
unsigned prt_os_fork_count(void);

/* ---- The process's settings ---- */

/* An environment variable, or NULL if it is unset or empty. */
const char *prt_os_variable(const char *name);

/* The same, but always NULL in a set-user-ID program. For a variable that names code to load. */
const char *prt_os_trusted_variable(const char *name);

/* Makes the calling thread read and write numbers as the "C" locale does, until prt_os_leave_c_locale is given
 * `*previous`. False when memory is exhausted. */
PRT_MUST_USE bool prt_os_enter_c_locale(void **previous);
void prt_os_leave_c_locale(void *previous);

/* ---- Shared libraries. A build with PRT_NO_DLOPEN lacks these, and so needs no -ldl. ---- */

/* NULL on failure, with a `*reason` that lasts until the thread's next call. The library's code stays mapped after it
 * is closed, because drivers leave threads and exit handlers behind. */
void *prt_os_open_library(const char *name, const char **reason);

/* NULL if absent. */
void *prt_os_find_symbol(void *library, const char *name);
void prt_os_close_library(void *library);

/* ---- Files. Messages give the cause, and leave it to the caller to name the file. ---- */

/* The bytes of the longest path, with its NUL. */
enum { PRT_OS_PATH_CAPACITY = 4096 };

/* Writes the absolute path, with every link followed, to `real`, which has PRT_OS_PATH_CAPACITY bytes. `is_missing`
 * may be NULL, and tells whether the failure is that the file does not exist. */
PRT_MUST_USE prt_status prt_os_real_path(const char *path, char *real, bool *is_missing, prt_error *error);

/* Maps a regular file for reading. An empty one has NULL bytes, and needs no unmapping. */
PRT_MUST_USE prt_status prt_os_map_file(const char *path, const void **bytes, size_t *size, prt_error *error);
void prt_os_unmap_file(const void *bytes, size_t size);

/* Lets the system drop the pages under a part of a mapped file. They stay readable. */
void prt_os_release_pages(const void *start, size_t size);

/* Asks for huge pages under whole pages of allocated memory, before they are first touched. The system may decline. */
void prt_os_prefer_huge_pages(void *start, size_t size);

/* Asks the C library's allocator to return the memory that has been freed to the system. */
void prt_os_return_freed_memory(void);

/* What has been read from a file. Set the first two fields and zero the rest to begin. The caller releases `bytes`,
 * after a failure too. */
typedef struct prt_os_contents {
    const prt_allocator *allocator;
    size_t max_size; /* reading stops, without an error, once `size` is above this */
    char *bytes;
    size_t size;
} prt_os_contents;

/* Reads any kind of file to its end. A named pipe may wait for its writer for ever. */
PRT_MUST_USE prt_status prt_os_read_file(const char *path, prt_os_contents *contents, prt_error *error);

/* The same for a pipe, which is refused if it is empty or no writer opens it within two seconds. */
bool prt_os_is_pipe(const char *path);
PRT_MUST_USE prt_status prt_os_read_pipe(const char *path, prt_os_contents *contents, prt_error *error);

/* The same for a regular file of at most `max_size` bytes. False for any other, and for any trouble. */
PRT_MUST_USE bool prt_os_read_regular_file(const char *path, prt_os_contents *contents);

/* Makes `path` hold `header` and then `body`, creating its directories for this user alone. Other processes see the
 * whole new file or none of it. On failure, what was there stays. */
void prt_os_replace_file(const char *path, const void *header, size_t header_size, const void *body, size_t body_size);

#endif

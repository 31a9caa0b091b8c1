/* What POSIX leaves to each system, on macOS. */
#include "runtime/base/os.h"

#include <sys/sysctl.h>
#include <unistd.h>

#include "runtime/base/memory.h"

/* ---- Cores. Those of performance level 0 are the fastest. ---- */

/* 0 if the system does not know the name. A number has 4 or 8 bytes, and every Mac puts the low ones first. */
static size_t system_number(const char *name)
{
    uint64_t number = 0;
    size_t size = sizeof number;

    return sysctlbyname(name, &number, &size, NULL, 0) == 0 ? (size_t)number : 0;
}

prt_core_set prt_os_affinity(void)
{
    const size_t count = system_number("hw.logicalcpu");
    prt_core_set cores = {0};

    for (size_t core = 0; core < PRT_MIN(PRT_MAX(count, 1), PRT_MAX_CORES); core++)
        prt_add_core(&cores, core);
    return cores;
}

void prt_os_set_affinity(const prt_core_set *cores)
{
    (void)cores;
}

size_t prt_os_performance_cores(void)
{
    return system_number("hw.perflevel0.logicalcpu");
}

size_t prt_os_data_cache_bytes(int level)
{
    if (level == 1)
        return system_number("hw.perflevel0.l1dcachesize");

    const size_t sharers = system_number("hw.perflevel0.cpusperl2");
    return sharers > 0 ? system_number("hw.perflevel0.l2cachesize") / sharers : 0;
}

prt_arm_features prt_os_arm_features(void)
{
#ifdef __aarch64__
    return (prt_arm_features){.has_neon = true,
                              .has_dot_product = system_number("hw.optional.arm.FEAT_DotProd") != 0,
                              .has_i8mm = system_number("hw.optional.arm.FEAT_I8MM") != 0,
                              .has_half_arithmetic = system_number("hw.optional.arm.FEAT_FP16") != 0};
#else
    return (prt_arm_features){0};
#endif
}

uint32_t prt_os_arm_core_id(void)
{
    return 0;
}

/* ---- Waiting. Only recent systems have a public futex, so all sleepers share one condition. ---- */

static pthread_once_t has_begun = PTHREAD_ONCE_INIT;
static pthread_mutex_t sleepers_lock;
static pthread_cond_t some_word_changed;

/* A child has none of the threads that held the lock or waited. */
static void forget_sleepers(void)
{
    pthread_mutex_init(&sleepers_lock, NULL);
    pthread_cond_init(&some_word_changed, NULL);
}

static void begin_waiting(void)
{
    forget_sleepers();
    pthread_atfork(NULL, NULL, forget_sleepers);
}

static void lock_sleepers(void)
{
    pthread_once(&has_begun, begin_waiting);
    pthread_mutex_lock(&sleepers_lock);
}

void prt_os_wait(atomic_uint *word, unsigned expected)
{
    lock_sleepers();
    if (atomic_load(word) == expected)
        pthread_cond_wait(&some_word_changed, &sleepers_lock);
    pthread_mutex_unlock(&sleepers_lock);
}

void prt_os_wake(atomic_uint *word, size_t thread_count)
{
    (void)word;
    (void)thread_count;
    lock_sleepers();
    pthread_cond_broadcast(&some_word_changed);
    pthread_mutex_unlock(&sleepers_lock);
}

/* ---- The process ---- */

const char *prt_os_trusted_variable(const char *name)
{
    return issetugid() ? NULL : prt_os_variable(name);
}

void prt_os_prefer_huge_pages(void *start, size_t size)
{
    (void)start;
    (void)size;
}

void prt_os_return_freed_memory(void)
{
}

/* What POSIX leaves to each system, on Linux and Android. */
#include "runtime/base/os.h"

#include <limits.h>
#include <linux/futex.h>
#include <malloc.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/memory.h"

/* ---- Cores ---- */

prt_core_set prt_os_affinity(void)
{
    prt_core_set cores = {0};
    cpu_set_t mask;

    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        return (prt_core_set){.count = 1};
    for (size_t core = 0; core < PRT_MIN(CPU_SETSIZE, PRT_MAX_CORES); core++)
        if (CPU_ISSET(core, &mask))
            prt_add_core(&cores, core);
    return cores;
}

void prt_os_set_affinity(const prt_core_set *cores)
{
    cpu_set_t mask;

    CPU_ZERO(&mask);
    for (size_t core = 0; core < PRT_MIN(CPU_SETSIZE, PRT_MAX_CORES); core++)
        if (prt_has_core(cores, core))
            CPU_SET(core, &mask);
    sched_setaffinity(0, sizeof mask, &mask);
}

size_t prt_os_performance_cores(void)
{
    return 0;
}

size_t prt_os_data_cache_bytes(int level)
{
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);

    return bytes > 0 ? (size_t)bytes : 0;
#else
    (void)level;
    return 0;
#endif
}

/* The bits are Linux's, which not every C library names. */
prt_arm_features prt_os_arm_features(void)
{
#if defined(__aarch64__)
    enum { HALF_BIT = 10, DOT_PRODUCT_BIT = 20, I8MM_BIT = 13 };

    return (prt_arm_features){.has_neon = true,
                              .has_dot_product = getauxval(AT_HWCAP) >> DOT_PRODUCT_BIT & 1,
                              .has_i8mm = getauxval(AT_HWCAP2) >> I8MM_BIT & 1,
                              .has_half_arithmetic = getauxval(AT_HWCAP) >> HALF_BIT & 1};
#elif defined(__arm__)
    enum { NEON_BIT = 12 };

    return (prt_arm_features){.has_neon = getauxval(AT_HWCAP) >> NEON_BIT & 1};
#else
    return (prt_arm_features){0};
#endif
}

uint32_t prt_os_arm_core_id(void)
{
    uint64_t id = 0;

#if defined(__aarch64__)
    enum { CPUID_BIT = 11 }; /* the kernel emulates the instruction */

    if (getauxval(AT_HWCAP) >> CPUID_BIT & 1)
        __asm__ volatile("mrs %0, midr_el1" : "=r"(id));
#endif
    return (uint32_t)id;
}

/* ---- Waiting ---- */

void prt_os_wait(atomic_uint *word, unsigned expected)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, NULL, NULL, 0);
}

void prt_os_wake(atomic_uint *word, size_t thread_count)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, (int)PRT_MIN(thread_count, INT_MAX), NULL, NULL, 0);
}

/* ---- The process ---- */

/* Android's C library has no secure_getenv. */
const char *prt_os_trusted_variable(const char *name)
{
    return getauxval(AT_SECURE) ? NULL : prt_os_variable(name);
}

void prt_os_prefer_huge_pages(void *start, size_t size)
{
    madvise(start, size, MADV_HUGEPAGE);
}

/* glibc otherwise keeps blocks of up to 32 MiB. Other C libraries return large ones at once. */
void prt_os_return_freed_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

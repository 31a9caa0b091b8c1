/* The operating system's services, on Linux. */
#include "runtime/base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <locale.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "omitted_features.h"

#ifndef PRT_NO_DLOPEN
#include <dlfcn.h>
#endif

#include "runtime/base/memory.h"

_Static_assert(PRT_OS_PATH_CAPACITY >= PATH_MAX, "realpath writes up to PATH_MAX bytes");

/* ---- Time and threads ---- */

double prt_os_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

prt_affinity prt_os_affinity(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return (prt_affinity){.count = 1};

    prt_affinity affinity = {.count = (size_t)CPU_COUNT(&cores)};
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores))
            affinity.hash = affinity.hash * (CPU_SETSIZE + 1) + core + 1;
    return affinity;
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

void prt_os_wait(atomic_uint *word, unsigned expected)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, NULL, NULL, 0);
}

void prt_os_wake(atomic_uint *word, size_t thread_count)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, (int)PRT_MIN(thread_count, INT_MAX), NULL, NULL, 0);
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

/* ---- The process's settings ---- */

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

const char *prt_os_variable(const char *name)
{
    return unless_empty(getenv(name));
}

const char *prt_os_trusted_variable(const char *name)
{
    return unless_empty(secure_getenv(name));
}

bool prt_os_enter_c_locale(void **previous)
{
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    if (!neutral)
        return false;
    *previous = uselocale(neutral);
    return true;
}

void prt_os_leave_c_locale(void *previous)
{
    freelocale(uselocale(previous));
}

/* ---- Shared libraries ---- */

#ifndef PRT_NO_DLOPEN
void *prt_os_open_library(const char *name, const char **reason)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

    *reason = library ? NULL : dlerror();
    return library;
}

void *prt_os_find_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

void prt_os_close_library(void *library)
{
    dlclose(library);
}
#endif

/* ---- Finding and mapping files ---- */

/* strerror is not thread-safe, and strerror_r differs between C libraries. */
static prt_status file_error(prt_error *error, int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return prt_fail(error, PRT_FILE_ERROR, "no such file");
    case EISDIR:
        return prt_fail(error, PRT_FILE_ERROR, "this is a directory; name the file inside it");
    case EACCES:
    case EPERM:
        return prt_fail(error, PRT_FILE_ERROR, "permission to read the file is denied");
    case ENAMETOOLONG:
        return prt_fail(error, PRT_FILE_ERROR, "the path is too long");
    case ELOOP:
        return prt_fail(error, PRT_FILE_ERROR, "the path has a loop of links");
    case ENOMEM:
        return prt_out_of_memory(error);
    default:
        return prt_fail(error, PRT_FILE_ERROR, "the file cannot be read (errno %d)", number);
    }
}

prt_status prt_os_real_path(const char *path, char *real, bool *is_missing, prt_error *error)
{
    const bool is_found = realpath(path, real) != NULL;

    if (is_missing)
        *is_missing = !is_found && errno == ENOENT;
    return is_found ? PRT_OK : file_error(error, errno);
}

/* Without O_NONBLOCK, opening a named pipe would wait for a writer for ever. */
static int open_without_waiting(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static prt_status measure_regular_file(int file, size_t *size, prt_error *error)
{
    struct stat info;

    if (fstat(file, &info) != 0)
        return file_error(error, errno);
    if (S_ISDIR(info.st_mode))
        return file_error(error, EISDIR);
    if (!S_ISREG(info.st_mode))
        return prt_fail(error, PRT_FILE_ERROR, "this is a pipe or a device; save its contents to a regular file");
    if ((uintmax_t)info.st_size > (uintmax_t)PTRDIFF_MAX)
        return file_error(error, ENOMEM);
    *size = (size_t)info.st_size;
    return PRT_OK;
}

static prt_status map_whole(int file, const void **bytes, size_t *size, prt_error *error)
{
    *bytes = NULL;
    *size = 0;
    PRT_TRY(measure_regular_file(file, size, error));
    if (*size == 0)
        return PRT_OK;

    const void *mapped = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapped == MAP_FAILED)
        return file_error(error, errno);
    *bytes = mapped;
    return PRT_OK;
}

prt_status prt_os_map_file(const char *path, const void **bytes, size_t *size, prt_error *error)
{
    const int file = open_without_waiting(path);
    if (file < 0)
        return file_error(error, errno);

    const prt_status status = map_whole(file, bytes, size, error);
    close(file);
    return status;
}

void prt_os_unmap_file(const void *bytes, size_t size)
{
    munmap((void *)bytes, size);
}

void prt_os_release_pages(const void *start, size_t size)
{
    const size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);

    madvise((char *)start - into_page, into_page + size, MADV_DONTNEED);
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

/* ---- Reading files ---- */

static void wait_for_input(int file, int milliseconds)
{
    struct pollfd input = {.fd = file, .events = POLLIN};

    poll(&input, 1, milliseconds);
}

/* The memory begins with room for `first_capacity` bytes, and grows if the file is longer. */
static prt_status read_to_end(int file, size_t first_capacity, prt_os_contents *contents, prt_error *error)
{
    enum { FOR_EVER = -1 };
    size_t capacity = 0;

    PRT_ASSERT(!contents->bytes && contents->size == 0);
    while (contents->size <= contents->max_size) {
        const size_t needed = PRT_MAX(contents->size + 1, first_capacity);

        if (!prt_reserve(contents->allocator, &contents->bytes, &capacity, needed, 1))
            return prt_out_of_memory(error);

        const ssize_t count = read(file, contents->bytes + contents->size, capacity - contents->size);
        if (count == 0)
            break;
        if (count > 0)
            contents->size += (size_t)count;
        else if (errno == EAGAIN || errno == EINTR)
            wait_for_input(file, FOR_EVER);
        else
            return file_error(error, errno);
    }
    return PRT_OK;
}

prt_status prt_os_read_file(const char *path, prt_os_contents *contents, prt_error *error)
{
    enum { FIRST_CAPACITY = 4096 };

    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return file_error(error, errno);

    const prt_status status = read_to_end(file, FIRST_CAPACITY, contents, error);
    close(file);
    return status;
}

bool prt_os_is_pipe(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
}

/* A named pipe reads as empty until a writer opens it, so one gets a moment to do that. It may then take any time. */
prt_status prt_os_read_pipe(const char *path, prt_os_contents *contents, prt_error *error)
{
    enum { WRITER_MILLISECONDS = 2000, FIRST_CAPACITY = 1 << 16 };

    const int file = open_without_waiting(path);
    if (file < 0)
        return file_error(error, errno);
    wait_for_input(file, WRITER_MILLISECONDS);

    const prt_status status = read_to_end(file, FIRST_CAPACITY, contents, error);
    close(file);
    if (status == PRT_OK && contents->size == 0)
        return prt_fail(error, PRT_FILE_ERROR, "nothing was written to this pipe");
    return status;
}

bool prt_os_read_regular_file(const char *path, prt_os_contents *contents)
{
    const int file = open_without_waiting(path);
    size_t size = 0;

    if (file < 0)
        return false;

    /* One byte more leaves room for the read that finds the end. */
    const bool is_read = measure_regular_file(file, &size, NULL) == PRT_OK && size <= contents->max_size &&
                         read_to_end(file, size + 1, contents, NULL) == PRT_OK;
    close(file);
    return is_read && contents->size == size;
}

/* ---- Writing files ---- */

static bool write_all(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(file, (const char *)bytes + done, size - done);

        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += (size_t)PRT_MAX(count, 0);
    }
    return true;
}

/* A directory that cannot be made shows when the file is. */
static void make_parent_directories(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void prt_os_replace_file(const char *path, const void *header, size_t header_size, const void *body, size_t body_size)
{
    char temporary[PRT_OS_PATH_CAPACITY];
    const int length = snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);

    if (length < 0 || (size_t)length >= sizeof temporary)
        return;
    make_parent_directories(temporary);

    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;

    const bool is_written = write_all(file, header, header_size) && write_all(file, body, body_size);
    if (close(file) != 0 || !is_written || rename(temporary, path) != 0)
        unlink(temporary);
}

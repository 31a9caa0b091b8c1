/* Files and their mappings, on any POSIX system. */
#include "runtime/base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/memory.h"

_Static_assert(PRT_OS_PATH_CAPACITY >= PATH_MAX, "realpath writes up to PATH_MAX bytes");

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

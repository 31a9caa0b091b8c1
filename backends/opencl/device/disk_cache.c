#include "backends/opencl/device/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_TAG "PRTCL01"

enum { MAX_RECORD_BYTES = 256 << 20 };

/* Drivers trust the binaries that they are given, so a record proves that it is whole first. */
typedef struct record_header {
    char tag[8];
    uint64_t key[2], checksum[2], size;
} record_header;

static uint64_t mix(uint64_t state, uint64_t word, uint64_t multiplier)
{
    state = (state ^ word) * multiplier;
    return state ^ (state >> 29);
}

/* Detects accidents; it is no defence against someone who can write to the directory. */
static void absorb(uint64_t *digest, const void *bytes, size_t size)
{
    for (size_t done = 0; done <= size; done += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + done, PRT_MIN(sizeof word, size - done));
        digest[0] = mix(digest[0] + size, word, UINT64_C(0x9e3779b97f4a7c15));
        digest[1] = mix(digest[1] + digest[0], word, UINT64_C(0xd6e8feb86659fd93));
    }
}

prt_cl_cache_key prt_cl_cache_key_of(const prt_cl_device *device, const char *label, const char *const *texts,
                                     size_t count)
{
    const char *const identity[] = {PRT_VERSION, device->info.platform, device->info.name, device->info.driver};
    prt_cl_cache_key key = {.label = label};

    for (size_t i = 0; i < PRT_COUNT(identity); i++)
        absorb(key.digest, identity[i], strlen(identity[i]));
    for (size_t i = 0; i < count; i++)
        absorb(key.digest, texts[i], strlen(texts[i]));
    return key;
}

static record_header header_of(const prt_cl_cache_key *key, const void *bytes, size_t size)
{
    record_header header = {.tag = FORMAT_TAG, .key = {key->digest[0], key->digest[1]}, .size = size};

    absorb(header.checksum, bytes, size);
    return header;
}

static bool path_of(const prt_cl_device *device, const prt_cl_cache_key *key, const char *suffix, char *path)
{
    const char *directory = device->options->cache_directory;

    if (directory == NULL || directory[0] == '\0')
        return false;

    const int length = snprintf(path, PATH_MAX, "%s/%s-%016" PRIx64 "%016" PRIx64 "%s", directory, key->label,
                                key->digest[0], key->digest[1], suffix);

    return length > 0 && length < PATH_MAX;
}

static bool read_all(int file, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = read(file, (char *)bytes + done, size - done);

        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += (size_t)PRT_MAX(count, 0);
    }
    return true;
}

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

static void *read_record(const prt_allocator *allocator, int file, const prt_cl_cache_key *key, size_t *size)
{
    record_header header;
    struct stat status;

    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !read_all(file, &header, sizeof header) ||
        header.size > MAX_RECORD_BYTES || header.size + sizeof header != (uint64_t)status.st_size)
        return NULL;

    void *bytes = prt_allocate(allocator, header.size, 1);

    if (bytes != NULL && read_all(file, bytes, header.size)) {
        const record_header expected = header_of(key, bytes, header.size);

        *size = header.size;
        if (memcmp(&header, &expected, sizeof header) == 0)
            return bytes;
    }
    prt_release(allocator, bytes);
    return NULL;
}

/* The options' records follow one another, at any alignment. */
static void *find_in_memory(const prt_options *options, const prt_cl_cache_key *key, size_t *size)
{
    const char *next = options->program_cache;
    record_header header;

    for (size_t rest = options->program_cache_bytes; rest >= sizeof header; rest -= header.size, next += header.size) {
        memcpy(&header, next, sizeof header);
        next += sizeof header;
        rest -= sizeof header;
        if (header.size > rest)
            return NULL;
        if (memcmp(header.key, key->digest, sizeof header.key) != 0)
            continue;

        const record_header expected = header_of(key, next, header.size);
        void *bytes =
            memcmp(&header, &expected, sizeof header) == 0 ? prt_allocate(&options->allocator, header.size, 1) : NULL;

        *size = header.size;
        return bytes != NULL ? memcpy(bytes, next, header.size) : NULL;
    }
    return NULL;
}

void *prt_cl_cache_read(const prt_cl_device *device, const prt_cl_cache_key *key, size_t *size)
{
    void *given = find_in_memory(device->options, key, size);

    if (given != NULL)
        return given;

    char path[PATH_MAX];
    const int file = path_of(device, key, ".bin", path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    if (file < 0)
        return NULL;

    void *bytes = read_record(&device->options->allocator, file, key, size);

    close(file);
    return bytes;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void prt_cl_cache_write(const prt_cl_device *device, const prt_cl_cache_key *key, const void *bytes, size_t size)
{
    char path[PATH_MAX], temporary[PATH_MAX];

    if (!path_of(device, key, ".bin", path) || !path_of(device, key, ".XXXXXX", temporary))
        return;
    make_parents(path);

    const record_header header = header_of(key, bytes, size);
    const int file = mkostemp(temporary, O_CLOEXEC);

    if (file < 0)
        return;

    const bool written = write_all(file, &header, sizeof header) && write_all(file, bytes, size);

    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}

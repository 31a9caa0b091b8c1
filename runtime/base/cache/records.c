/* The cache's format: a record is a header, with its key and a checksum, and then its bytes. */
#include "runtime/base/cache/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/os.h"

#define FORMAT_TAG "PRTCL01"

enum { MAX_RECORD_BYTES = 256 << 20 };

/* Drivers trust the binaries that they are given, so a record proves that it is whole first. */
typedef struct record_header {
    char tag[8];
    prt_digest key, checksum;
    uint64_t size;
} record_header;

static uint64_t mix(uint64_t state, uint64_t word, uint64_t multiplier)
{
    state = (state ^ word) * multiplier;
    return state ^ (state >> 29);
}

void prt_digest_bytes(prt_digest *digest, const void *bytes, size_t size)
{
    uint64_t *words = digest->words;

    for (size_t done = 0; done <= size; done += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + done, PRT_MIN(sizeof word, size - done));
        words[0] = mix(words[0] + size, word, UINT64_C(0x9e3779b97f4a7c15));
        words[1] = mix(words[1] + words[0], word, UINT64_C(0xd6e8feb86659fd93));
    }
}

void prt_digest_text(prt_digest *digest, const char *text)
{
    prt_digest_bytes(digest, text, strlen(text));
}

void prt_digest_number(prt_digest *digest, uint64_t number)
{
    prt_digest_bytes(digest, &number, sizeof number);
}

prt_cache_key prt_cache_begin_key(const char *label)
{
    prt_cache_key key = {.label = label};

    prt_digest_text(&key.digest, PRT_VERSION);
    return key;
}

static bool has_directory(const prt_options *options)
{
    return options->cache_directory != NULL && options->cache_directory[0] != '\0';
}

bool prt_has_cache(const prt_options *options)
{
    return has_directory(options) || options->program_cache_bytes > 0;
}

static record_header header_of(const prt_cache_key *key, const void *bytes, size_t size)
{
    record_header header = {.tag = FORMAT_TAG, .key = key->digest, .size = size};

    prt_digest_bytes(&header.checksum, bytes, size);
    return header;
}

static bool path_of(const prt_options *options, const prt_cache_key *key, char *path)
{
    if (!has_directory(options))
        return false;

    const int length = snprintf(path, PRT_OS_PATH_CAPACITY, "%s/%s-%016" PRIx64 "%016" PRIx64 ".bin",
                                options->cache_directory, key->label, key->digest.words[0], key->digest.words[1]);

    return length > 0 && length < PRT_OS_PATH_CAPACITY;
}

static bool is_whole_record(const prt_cache_key *key, const char *record, size_t size)
{
    if (size < sizeof(record_header))
        return false;

    const record_header expected = header_of(key, record + sizeof expected, size - sizeof expected);
    return memcmp(record, &expected, sizeof expected) == 0;
}

static void *read_record(const prt_allocator *allocator, const char *path, const prt_cache_key *key, size_t *size)
{
    prt_os_contents file = {.allocator = allocator, .max_size = sizeof(record_header) + MAX_RECORD_BYTES};

    if (prt_os_read_regular_file(path, &file) && is_whole_record(key, file.bytes, file.size)) {
        *size = file.size - sizeof(record_header);
        return memmove(file.bytes, file.bytes + sizeof(record_header), *size);
    }
    prt_release(allocator, file.bytes);
    return NULL;
}

/* The options' records follow one another, at any alignment. */
static void *find_in_memory(const prt_options *options, const prt_cache_key *key, size_t *size)
{
    const char *next = options->program_cache;
    record_header header;

    for (size_t rest = options->program_cache_bytes; rest >= sizeof header; rest -= header.size, next += header.size) {
        memcpy(&header, next, sizeof header);
        next += sizeof header;
        rest -= sizeof header;
        if (header.size > rest)
            return NULL;
        if (memcmp(&header.key, &key->digest, sizeof header.key) != 0)
            continue;

        const record_header expected = header_of(key, next, header.size);
        void *bytes =
            memcmp(&header, &expected, sizeof header) == 0 ? prt_allocate(&options->allocator, header.size, 1) : NULL;

        *size = header.size;
        return bytes != NULL ? memcpy(bytes, next, header.size) : NULL;
    }
    return NULL;
}

void *prt_cache_read(const prt_options *options, const prt_cache_key *key, size_t *size)
{
    void *given = find_in_memory(options, key, size);

    if (given != NULL)
        return given;

    char path[PRT_OS_PATH_CAPACITY];

    return path_of(options, key, path) ? read_record(&options->allocator, path, key, size) : NULL;
}

void prt_cache_write(const prt_options *options, const prt_cache_key *key, const void *bytes, size_t size)
{
    char path[PRT_OS_PATH_CAPACITY];

    if (!path_of(options, key, path))
        return;

    const record_header header = header_of(key, bytes, size);
    prt_os_replace_file(path, &header, sizeof header, bytes, size);
}

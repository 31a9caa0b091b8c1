/* Records kept in the options' cache directory, or given in memory. Any trouble with a record or the directory is only
 * a miss. */
#ifndef PRT_RUNTIME_BASE_CACHE_RECORDS_H
#define PRT_RUNTIME_BASE_CACHE_RECORDS_H

#include "runtime/base/options.h"

/* Zeroed, it is the digest of nothing. It detects accidents, and is no defence against someone who can write to the
 * directory. */
typedef struct prt_digest {
    uint64_t words[2];
} prt_digest;

void prt_digest_bytes(prt_digest *digest, const void *bytes, size_t size);
void prt_digest_text(prt_digest *digest, const char *text);
void prt_digest_number(prt_digest *digest, uint64_t number);

typedef struct prt_cache_key {
    const char *label; /* begins the file's name */
    prt_digest digest;
} prt_cache_key;

/* A key over the library's version. The caller adds whatever else the record depends on. */
prt_cache_key prt_cache_begin_key(const char *label);

/* Whether the options name anywhere that a record could be. */
bool prt_has_cache(const prt_options *options);

/* The record's bytes, which the caller releases to the options' allocator, or NULL. */
void *prt_cache_read(const prt_options *options, const prt_cache_key *key, size_t *size);

/* Makes the directory if need be. Other processes see the whole record or none of it. */
void prt_cache_write(const prt_options *options, const prt_cache_key *key, const void *bytes, size_t size);

#endif

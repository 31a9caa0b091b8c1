/* Records kept in the options' cache directory, or given in memory. Any trouble with a record or the directory is only
 * a miss. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_DISK_CACHE_H
#define PRT_BACKENDS_OPENCL_DEVICE_DISK_CACHE_H

#include "backends/opencl/device/device.h"

typedef struct prt_cl_cache_key {
    const char *label; /* begins the file's name */
    uint64_t digest[2];
} prt_cl_cache_key;

/* A key over the library's version, the names and versions of the platform, device and driver, and `texts`. */
prt_cl_cache_key prt_cl_cache_key_of(const prt_cl_device *device, const char *label, const char *const *texts,
                                     size_t count);

/* The record's bytes, which the caller releases to the options' allocator, or NULL. */
void *prt_cl_cache_read(const prt_cl_device *device, const prt_cl_cache_key *key, size_t *size);

/* Makes the directory if need be. Other processes see the whole record or none of it. */
void prt_cl_cache_write(const prt_cl_device *device, const prt_cl_cache_key *key, const void *bytes, size_t size);

#endif

/* Finding and writing tensors whose elements are nearly all the same. */
#include "runtime/graph/sparse.h"

#include <string.h>

#include "runtime/graph/fill.h"

/* A smaller tensor is copied within the cache. Setting an exception costs about as much as copying so many bytes. */
enum { MIN_BYTES = 65536, BYTES_PER_EXCEPTION = 512, SCANNED_BYTES = 256 };

/* Counts the exceptions up to one more than `limit`, and lists them if there is a list. */
static size_t scan(const prt_tensor *tensor, const char *usual, size_t limit, size_t *exceptions)
{
    const size_t size = prt_type_size(tensor->type), bytes = prt_tensor_bytes(tensor);
    const char *data = tensor->data;
    char pattern[SCANNED_BYTES];
    size_t count = 0;

    prt_repeat_item(usual, SCANNED_BYTES / size, size, pattern);
    for (size_t first = 0; first < bytes && count <= limit; first += SCANNED_BYTES) {
        const size_t end = PRT_MIN(first + SCANNED_BYTES, bytes);

        if (memcmp(data + first, pattern, end - first) == 0)
            continue;
        for (size_t offset = first; offset < end; offset += size) {
            if (memcmp(data + offset, usual, size) == 0)
                continue;
            if (exceptions)
                exceptions[count] = offset;
            count++;
        }
    }
    return count;
}

const prt_sparse *prt_find_sparse(const prt_tensor *tensor, prt_region *region)
{
    const size_t size = prt_type_size(tensor->type), bytes = prt_tensor_bytes(tensor);
    const size_t limit = bytes / BYTES_PER_EXCEPTION;
    const char *data = tensor->data;

    if (bytes < MIN_BYTES)
        return NULL;
    PRT_ASSERT(SCANNED_BYTES % size == 0);

    /* The majority of the first three elements. */
    const char *usual = memcmp(data, data + size, size) == 0 ? data : data + 2 * size;
    const size_t count = scan(tensor, usual, limit, NULL);
    prt_sparse *sparse =
        count <= limit ? prt_region_allocate(region, 1, sizeof *sparse + count * sizeof(size_t)) : NULL;
    if (!sparse)
        return NULL;
    sparse->usual = usual;
    sparse->exception_count = count > 0 ? scan(tensor, usual, limit, sparse->exceptions) : 0;
    return sparse;
}

void prt_write_sparse(const prt_sparse *sparse, const prt_tensor *tensor, void *target)
{
    const size_t size = prt_type_size(tensor->type);

    prt_repeat_item(sparse->usual, prt_tensor_count(tensor), size, target);
    for (size_t i = 0; i < sparse->exception_count; i++)
        memcpy((char *)target + sparse->exceptions[i], (const char *)tensor->data + sparse->exceptions[i], size);
}

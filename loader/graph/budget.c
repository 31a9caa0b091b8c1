/* An allocator that counts what it hands out against the limit for loading. */
#include "loader/graph/budget.h"

#include "runtime/base/memory.h"

/* The memory that each byte of a file adds to PRT_LIMIT_LOAD_BYTES. */
enum { BYTES_PER_FILE_BYTE = 32 };

bool prt_budget_spend(prt_budget *budget, size_t bytes)
{
    PRT_ASSERT(budget->spent <= budget->limit);
    if (bytes > budget->limit - budget->spent) {
        budget->exceeded = true;
        return false;
    }
    budget->spent += bytes;
    return true;
}

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    prt_budget *budget = user_data;

    if (!prt_budget_spend(budget, size))
        return NULL;
    return budget->source->allocate(budget->source->user_data, size, alignment);
}

static void release(void *user_data, void *memory)
{
    const prt_budget *budget = user_data;

    budget->source->release(budget->source->user_data, memory);
}

void prt_budget_begin(prt_budget *budget, const prt_allocator *source, const prt_options *options)
{
    const uint64_t base = prt_options_get_limit(options, PRT_LIMIT_LOAD_BYTES);

    *budget = (prt_budget){
        .allocator = {allocate, release, budget}, .source = source, .limit = (size_t)PRT_MIN(base, SIZE_MAX)};
}

void prt_budget_grant(prt_budget *budget, size_t file_bytes)
{
    size_t grant = 0;

    if (!prt_checked_multiply(file_bytes, BYTES_PER_FILE_BYTE, &grant) ||
        !prt_checked_add(budget->limit, grant, &budget->limit))
        budget->limit = SIZE_MAX;
}

prt_status prt_budget_explain(const prt_budget *budget, prt_status status, prt_error *error)
{
    if (status != PRT_OUT_OF_MEMORY || !budget->exceeded)
        return status;
    return prt_fail(error, PRT_LIMIT_EXCEEDED,
                    "the contents expand past the limit on memory for loading, which is %zu bytes for a file of this "
                    "size (PRT_LIMIT_LOAD_BYTES)",
                    budget->limit);
}

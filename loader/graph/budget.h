/* Bounds what a file can make the loader allocate. A few bytes can stand for a great deal of memory: empty messages,
 * sparse tensors, functions that call functions. */
#ifndef PRT_LOADER_GRAPH_BUDGET_H
#define PRT_LOADER_GRAPH_BUDGET_H

#include "runtime/base/error.h"

typedef struct prt_budget {
    prt_allocator allocator; /* passes requests on to `source` while the budget lasts; releasing refunds nothing */
    const prt_allocator *source;
    size_t limit, spent;
    bool exceeded;
} prt_budget;

/* The budget must not move afterwards. */
void prt_budget_begin(prt_budget *budget, const prt_allocator *source, const prt_options *options);

/* Raises the limit in proportion to a file that is being read. */
void prt_budget_grant(prt_budget *budget, size_t file_bytes);

/* Accounts for work that allocates nothing. False once the budget is exceeded. */
PRT_MUST_USE bool prt_budget_spend(prt_budget *budget, size_t bytes);

/* Turns an out-of-memory failure that the budget caused into one that names the limit. Passes on any other status. */
PRT_MUST_USE prt_status prt_budget_explain(const prt_budget *budget, prt_status status, prt_error *error);

#endif

/* Mapping a model's file, and the files beside it that hold its external data. */
#ifndef PRT_LOADER_GRAPH_FILES_H
#define PRT_LOADER_GRAPH_FILES_H

#include "loader/graph/budget.h"
#include "runtime/base/hash_table.h"
#include "runtime/graph/model.h"

typedef struct prt_files {
    prt_model *model; /* owns the mappings */
    const char *path; /* NULL for a model in memory */
    prt_region *scratch;
    prt_budget *budget;
    prt_error *error;
    prt_hash_table mapped; /* by location, as the model spells it */
} prt_files;

/* The model's own file, which may also be a pipe. An empty file has NULL bytes. */
PRT_MUST_USE prt_status prt_open_model_file(prt_files *files, const void **bytes, size_t *size);
void prt_unmap_files(prt_model *model);

/* The file at `location`, which is relative to the model's folder and must stay inside it. Each is mapped once, and
 * raises the budget. `location` must last for the load. */
PRT_MUST_USE prt_status prt_map_external_file(prt_files *files, const char *location, const prt_mapping **mapping);

#endif

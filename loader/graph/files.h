/* Mapping a model's file, and the files beside it that hold its external data. */
#ifndef PRT_LOADER_GRAPH_FILES_H
#define PRT_LOADER_GRAPH_FILES_H

#include "loader/graph/budget.h"
#include "loader/onnx/wire.h"
#include "runtime/base/hash_table.h"
#include "runtime/graph/model.h"

typedef struct prt_files {
    prt_model *model; /* owns the mappings */
    const char *path; /* NULL for a model in memory */
    prt_region *scratch;
    prt_budget *budget;
    prt_error *error;
    prt_hash_table mapped; /* by location, as tensors spell it */
} prt_files;

/* An empty file has NULL bytes. */
PRT_MUST_USE prt_status prt_map_file(prt_files *files, const char *path, const prt_mapping **mapping);

/* The model's own file, which may also be a pipe. */
PRT_MUST_USE prt_status prt_open_model_file(prt_files *files, const void **bytes, size_t *size);
void prt_unmap_files(prt_model *model);

/* The `size` bytes that a tensor with external data refers to. */
PRT_MUST_USE prt_status prt_external_span(prt_files *files, const PrtOnnx__Tensor *tensor, size_t size, prt_span *span);

#endif

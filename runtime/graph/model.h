/* A loaded model, as the rest of the library sees it. */
#ifndef PRT_RUNTIME_GRAPH_MODEL_H
#define PRT_RUNTIME_GRAPH_MODEL_H

#include "runtime/graph/graph.h"

/* A file that the library mapped: the model's own, or one with external data. */
typedef struct prt_mapping {
    const void *bytes;
    size_t size;
    struct prt_mapping *next;
} prt_mapping;

struct prt_model {
    prt_allocator allocator;
    prt_region region;     /* holds everything below */
    const char *label;     /* begins every message: the path, or "model" for one in memory */
    prt_mapping *mappings; /* never a caller's memory */
    char *piped_bytes;     /* the file, if it came through a pipe and so could not be mapped */
    prt_graph graph;
    const prt_tensor **initializers; /* for each of the graph's input ports: its default, or NULL */
};

#endif

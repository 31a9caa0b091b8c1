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
    bool is_channels_last;           /* as the file has its images. No reorder then comes between convolutions */
    bool has_integer_operators;      /* the file's own, which loading put between Dequantize and Quantize nodes */

    /* The graph's last outputs are the next values of the file's variables. Each belongs to one of these inputs. */
    size_t variable_count;
    size_t *variable_inputs;
};

static inline bool prt_model_is_variable(const prt_model *model, size_t input)
{
    for (size_t i = 0; i < model->variable_count; i++)
        if (model->variable_inputs[i] == input)
            return true;
    return false;
}

#endif

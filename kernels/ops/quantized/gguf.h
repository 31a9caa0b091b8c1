/* The block formats in which GGUF files hold quantized weights. */
#ifndef PRT_KERNELS_OPS_QUANTIZED_GGUF_H
#define PRT_KERNELS_OPS_QUANTIZED_GGUF_H

#include "runtime/interface/attributes.h"

enum { PRT_GGUF_MAX_BLOCK_LENGTH = 256 };

typedef struct prt_gguf_format {
    const char *name;
    size_t length, size; /* of a block: in elements, and in bytes */

    /* Gives the block's elements in float32 arithmetic. NULL for a format that needs a lattice codebook. */
    void (*decode)(const uint8_t *block, float *values);
} prt_gguf_format;

/* By a name such as "gguf:q4_0". NULL if there is none. */
const prt_gguf_format *prt_find_gguf_format(prt_string name);

#endif

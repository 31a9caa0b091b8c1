/* Weights that the graph has as float32, but the file as halves or as integer codes in blocks. A lazy constant tells
 * where those are, so that a kernel can pack them as they are, and widen them only as it multiplies. */
#ifndef PRT_RUNTIME_GRAPH_COMPACT_WEIGHTS_H
#define PRT_RUNTIME_GRAPH_COMPACT_WEIGHTS_H

#include "runtime/graph/tensor.h"

typedef enum prt_weight_format {
    PRT_WEIGHTS_FLOAT32 = 0,
    PRT_WEIGHTS_FLOAT16,
    PRT_WEIGHTS_BFLOAT16,
    PRT_WEIGHTS_8_BIT,
    PRT_WEIGHTS_4_BIT /* or fewer */
} prt_weight_format;

static inline bool prt_format_has_blocks(prt_weight_format format)
{
    return format >= PRT_WEIGHTS_8_BIT;
}

/* Elements as a file holds them: unaligned, and several to a byte if the type has fewer than 8 bits. */
typedef struct prt_stored_matrix {
    const void *data; /* NULL if there is no such matrix */
    size_t bytes;
    prt_type type;
    size_t strides[2]; /* in elements */
    bool is_mapped;    /* it lies in a file that the library mapped, so its pages can be released */
} prt_stored_matrix;

/* Weight (i, j) is values(i, j). With blocks it is (values(i, j) - zero_points(b)) * scales(b), where b is
 * (i / block_sizes[0], j / block_sizes[1]). */
typedef struct prt_compact_weights {
    prt_weight_format format;
    bool is_flat; /* `values` are the tensor's in order, whatever its shape. Otherwise that is `dims` */
    size_t dims[2];
    prt_stored_matrix values, scales, zero_points;
    size_t block_sizes[2];
    int zero_point; /* if there are no `zero_points` */
} prt_compact_weights;

/* The elements of a contiguous constant, with strides that are still to be set. Their `data` is NULL if it is lazy and
 * they would have to be computed. */
prt_stored_matrix prt_stored_elements(const prt_tensor *constant);

/* Element `index` of integers, and of any type. */
int prt_stored_integer(const prt_stored_matrix *matrix, size_t index);
float prt_stored_float(const prt_stored_matrix *matrix, size_t index);

/* Lets the system drop the pages of elements [first, end), if they are mapped. They stay readable. */
void prt_release_stored(const prt_stored_matrix *matrix, size_t first, size_t end);

/* Whether the constant, seen as a row-major matrix, has a compact form. */
bool prt_find_compact_matrix(const prt_tensor *constant, size_t rows, size_t columns, prt_compact_weights *matrix);

void prt_transpose_compact_matrix(prt_compact_weights *matrix);

#endif

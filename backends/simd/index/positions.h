/* What the gathers and scatters share. An index picks an item: the contiguous elements after the indexed axes. Each
 * operator turns its indices into positions of items, a chunk at a time, and then moves the items. A bad index stops
 * it, and the reference kernel runs instead, to report it or to write zeros. */
#ifndef PRT_BACKENDS_SIMD_INDEX_POSITIONS_H
#define PRT_BACKENDS_SIMD_INDEX_POSITIONS_H

#include "backends/simd/simd.h"
#include "kernels/ops/index/gather.h"
#include "kernels/simd/indices.h"

/* The items that are moved form a grid. An item's position in the data is its coordinates times the grid's strides,
 * plus what its `depth` indices add. Strides count items. */
typedef struct prt_indexing {
    const prt_index_kernels *kernels;
    size_t items, item_size;

    size_t rank, dims[PRT_MAX_RANK], strides[PRT_MAX_RANK];
    size_t depth;
    prt_indexed_axis axes[PRT_MAX_RANK];
    bool repeats_indices; /* Gather: the grid is [batch, outer, count], and the indices are [batch, count] */

    /* A chunk is some consecutive blocks along the last axis of `dims`. A block has `block` items: the grid's further
     * axes, which `dims` leaves out. `offsets` are those of a chunk's items from its first. */
    size_t block;
    int32_t offsets[PRT_CHUNK_ELEMENTS];
} prt_indexing;

/* For a step of a gather's or scatter's family. */
void prt_describe_indexing(const prt_step *step, prt_indexing *indexing);

/* For a Gather of elements of `size` bytes. */
void prt_describe_slices(const prt_step *step, const prt_gather_geometry *geometry, size_t size,
                         prt_indexing *indexing);

/* Zeroed, it has no items. */
typedef struct prt_chunk_positions {
    size_t count;
    size_t base;        /* the item of the data from which the positions count */
    size_t first_index; /* the number of the first item's index */
    int32_t positions[PRT_CHUNK_ELEMENTS];
} prt_chunk_positions;

/* Moves `chunk` on to some of the items [first, end), which are multiples of the block. False at a bad index. */
bool prt_locate_items(const prt_indexing *indexing, const prt_tensor *indices, size_t first, size_t end,
                      prt_chunk_positions *chunk);

/* NULL if positions can describe input 0, or else a reason. */
const char *prt_refuse_indexed_data(const prt_call *call);

/* In gather.c. Fills output 0 from input 0, on the threads. False at a bad index. */
bool prt_gather(const prt_step *step, const prt_indexing *indexing, const prt_tensor *indices);

#endif

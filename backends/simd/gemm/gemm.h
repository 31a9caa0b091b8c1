/* The float32 GEMM driver, which MatMul, convolutions, attention and recurrent layers share. gemm.c explains it. */
#ifndef PRT_BACKENDS_SIMD_GEMM_GEMM_H
#define PRT_BACKENDS_SIMD_GEMM_GEMM_H

#include "backends/simd/epilogue.h"
#include "backends/simd/weight_store.h"
#include "kernels/simd/compact_gemm.h"
#include "kernels/simd/gemm.h"

/* B, of `k` rows and `n` columns, cut into panels of `nr` columns. Packed, each panel is one piece of memory, row after
 * row, and the last one is only as many vectors wide as it needs. */
typedef struct prt_panels {
    const float *data;
    size_t k, n, nr;
    bool is_packed;
    bool is_stored;       /* by prt_allocate_weights, so that what follows is worth prefetching */
    ptrdiff_t row_stride; /* if it is not packed */

    /* In another format, `data` is packed as compact_panels.h says. */
    prt_weight_format format;
    const prt_compact_panels *blocks;
} prt_panels;

static inline size_t prt_panel_count(const prt_panels *b)
{
    return prt_divide_up(b->n, b->nr);
}

static inline bool prt_is_compact(prt_weight_format format)
{
    return PRT_BUILDS_COMPACT_WEIGHTS && format != PRT_WEIGHTS_FLOAT32;
}

/* ---- pack.c ---- */

/* Describes a packed B, without its data. */
prt_panels prt_panels_for(const prt_processor *processor, size_t k, size_t n);

/* The same panels, read in place from a matrix whose rows are contiguous. */
static inline prt_panels prt_panels_in_place(prt_panels b, prt_matrix source)
{
    b.data = source.data;
    b.is_packed = false;
    b.row_stride = source.row_stride;
    return b;
}

/* The floats that a packed B takes. */
static inline size_t prt_panels_size(const prt_processor *processor, const prt_panels *b)
{
    return prt_saturating_multiply(b->k, prt_round_up(b->n, processor->lanes));
}

/* Packs panels [first, end) of `source` into their places in `target`. For `taps`, see prt_pack_kernels.pack_b. */
void prt_pack_panels(const prt_processor *processor, const prt_panels *b, prt_matrix source, size_t taps, size_t first,
                     size_t end, float *target);

/* Packs `count` matrices, `source_stride` floats apart, one after the other, on the context's threads. */
void prt_pack_matrices(const prt_step *step, const prt_panels *b, prt_matrix source, size_t taps, size_t count,
                       ptrdiff_t source_stride, float *target);

/* The panel of a compact B that begins at `column`. */
prt_compact_panel prt_compact_panel_at(const prt_processor *processor, const prt_panels *b, size_t column);

/* ---- gemm.c ---- */

/* Memory to prefetch. */
typedef struct prt_stretch {
    uintptr_t address;
    size_t bytes;
} prt_stretch;

/* C = epilogue(A B). The fields that locate A mean what they do in prt_gemm_args. */
typedef struct prt_gemm {
    const prt_processor *processor;
    const float *a;
    ptrdiff_t a_stride;
    const float *const *indirection;
    size_t indirection_stride, a_offset, ks;
    size_t skipped_before, skipped_after; /* runs that are zero in every row. At least one run must remain */

    prt_panels b;
    prt_out_matrix c; /* M rows, and as many columns as B */
    bool accumulates; /* adds to what C holds, instead of to the epilogue's bias */

    const prt_simd_epilogue *epilogue; /* may be NULL */
    size_t row, column;                /* where C is in the matrix that the epilogue was made for */

    prt_stretch ahead; /* what the caller reads next, to prefetch during the last block. May be empty */
} prt_gemm;

/* Computes the columns of panels [first, end) on the calling thread. With an indirection buffer, all rows are one
 * block, so the caller keeps them to MC. */
void prt_gemm_compute(const prt_gemm *gemm, size_t first, size_t end);

/* For a few rows. Another thread may have written A and the epilogue, and this saves waiting for each line in turn. */
static inline __attribute__((always_inline)) void prt_gemm_prefetch_inputs(const prt_gemm *gemm)
{
    for (size_t row = 0; row < gemm->c.rows; row++)
        for (size_t k = 0; k < gemm->b.k; k += PRT_ALIGNMENT / sizeof(float))
            __builtin_prefetch(gemm->a + (ptrdiff_t)row * gemm->a_stride + gemm->a_offset + k);
    for (size_t stage = 0; gemm->epilogue && stage < gemm->epilogue->count; stage++)
        __builtin_prefetch(&gemm->epilogue->stages[stage].operand);
}

/* The grid of `m` rows with `count` matrices like `b`. A row of A brings `row_floats` into the cache. */
prt_grid prt_gemm_grid(const prt_processor *processor, size_t m, size_t row_floats, const prt_panels *b, size_t count);

#endif

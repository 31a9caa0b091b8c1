/* Matrix products, blocked for the caches and shared among threads: what MatMul, convolutions, attention and recurrent
 * layers have in common. */
#ifndef PRT_BACKENDS_SIMD_GEMM_GEMM_H
#define PRT_BACKENDS_SIMD_GEMM_GEMM_H

#include "backends/simd/gemm/epilogue.h"
#include "kernels/simd/gemm.h"

/* The right-hand matrix, cut into panels of `width` columns. Packed, each panel is one piece of memory, row after row,
 * and the last one is only as many vectors wide as it needs. */
typedef struct prt_panels {
    const float *data;
    size_t depth, columns, width;
    bool is_packed;
    ptrdiff_t row_stride; /* if it is not packed */
} prt_panels;

/* Describes a packed matrix, without its data. */
prt_panels prt_panels_for(const prt_processor *processor, size_t depth, size_t columns);

static inline size_t prt_panel_count(const prt_panels *panels)
{
    return prt_divide_up(panels->columns, panels->width);
}

/* The floats that a packed matrix takes. */
static inline size_t prt_panels_size(const prt_processor *processor, const prt_panels *panels)
{
    return prt_saturating_multiply(panels->depth, prt_round_up(panels->columns, processor->lanes));
}

/* Packs panels [first, end) of `source` into their places in `target`. For `taps`, see prt_gemm_kernels.pack. */
void prt_pack_panels(const prt_processor *processor, const prt_panels *panels, prt_matrix source, size_t taps,
                     size_t first, size_t end, float *target);

/* Packs `count` matrices, `source_stride` floats apart, one after the other, on the context's threads. */
void prt_pack_matrices(const prt_step *step, const prt_panels *panels, prt_matrix source, size_t taps, size_t count,
                       ptrdiff_t source_stride, float *target);

/* Uninitialised memory for packed weights, or NULL. */
float *prt_allocate_packed(const prt_step *step, size_t floats);

/* c = finish(A b). The fields that locate A are prt_panel_job's. */
typedef struct prt_product {
    const prt_processor *processor;
    const float *a;
    ptrdiff_t a_stride;
    const float *const *table;
    size_t table_stride, a_offset, segments;
    size_t skipped_before, skipped_after; /* segments that are zero in every row. At least one must remain */

    prt_panels b;
    prt_block c;      /* as many columns as b */
    bool accumulates; /* adds to what c holds, instead of to the finish's bias */

    const prt_finish *finish; /* may be NULL */
    size_t row, column;       /* where c lies in the matrix that the finish was made for */
} prt_product;

/* Computes the columns of panels [first, end) on the calling thread. Any number of rows will do without a table. */
void prt_multiply(const prt_product *product, size_t first, size_t end);

/* How many of `rows` to take through all the panels at once, when a row of A brings `row_floats` into the cache. */
size_t prt_block_rows(const prt_processor *processor, size_t rows, size_t row_floats, size_t weight_floats);

/* A product's rows by its panels, for threads to share. */
typedef struct prt_grid {
    size_t rows, panels;
    double cell_cycles;              /* the arithmetic of one row with one panel */
    double row_cycles, panel_cycles; /* what each thread that touches a row or a panel spends on fetching it */
} prt_grid;

typedef struct prt_cells {
    size_t first_row, end_row, first_panel, end_panel;
} prt_cells;

/* The grid of `rows` rows with `count` matrices like `b`. */
prt_grid prt_product_grid(const prt_processor *processor, size_t rows, size_t row_floats, const prt_panels *b,
                          size_t count);

/* Covers the grid with one rectangle for each thread that is worth waking. */
typedef void prt_grid_task(void *data, size_t worker, prt_cells cells);
void prt_split_grid(const prt_step *step, const prt_grid *grid, prt_grid_task *task, void *data);

#endif

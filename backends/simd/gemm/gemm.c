#include "backends/simd/gemm/gemm.h"

enum {
    PACKED_ROWS_AT_ONCE = 32,
    FEW_ROWS = 48,
    MAX_ROWS = 264,
    FETCHED_FLOATS_PER_CYCLE = 4 /* from beyond the core's own caches */
};

/* Panels of nearly equal widths: nine vectors are three of 3, and not two of 4 and a slow one of 1. */
prt_panels prt_panels_for(const prt_processor *processor, size_t depth, size_t columns)
{
    const size_t vectors = prt_divide_up(columns, processor->lanes);
    const size_t count = prt_divide_up(vectors, prt_gemm_kernels_for(processor->isa)->panel_vectors);

    return (prt_panels){.depth = depth,
                        .columns = columns,
                        .width = prt_divide_up(vectors, count) * processor->lanes,
                        .is_packed = true};
}

void prt_pack_panels(const prt_processor *processor, const prt_panels *panels, prt_matrix source, size_t taps,
                     size_t first, size_t end, float *target)
{
    /* A row-major source goes a few rows at a time, to read it in order. */
    const size_t rows = source.column_stride == 1 && taps == 1 && end - first > 1 ? PACKED_ROWS_AT_ONCE : panels->depth;

    for (size_t row = 0; row < panels->depth; row += rows)
        for (size_t column = first * panels->width; column < end * panels->width; column += panels->width) {
            const size_t columns = PRT_MIN(panels->columns - column, panels->width);
            const size_t width = prt_round_up(columns, processor->lanes);

            prt_gemm_kernels_for(processor->isa)
                ->pack(prt_matrix_from(source, row, column), PRT_MIN(panels->depth - row, rows), columns, taps, width,
                       target + column * panels->depth + row * width);
        }
}

typedef struct packing {
    const prt_processor *processor;
    const prt_panels *panels;
    prt_matrix source;
    size_t taps;
    ptrdiff_t source_stride;
    float *target;
} packing;

static void pack_range(void *data, size_t worker, size_t first, size_t end)
{
    const packing *job = data;
    const size_t each = prt_panel_count(job->panels);

    (void)worker;
    for (size_t matrix = first / each; matrix * each < end; matrix++) {
        prt_matrix source = job->source;

        source.data = prt_matrix_from((prt_matrix){source.data, job->source_stride, 0}, matrix, 0).data;
        prt_pack_panels(job->processor, job->panels, source, job->taps, PRT_MAX(first, matrix * each) - matrix * each,
                        PRT_MIN(end - matrix * each, each),
                        job->target + matrix * prt_panels_size(job->processor, job->panels));
    }
}

void prt_pack_matrices(const prt_step *step, const prt_panels *panels, prt_matrix source, size_t taps, size_t count,
                       ptrdiff_t source_stride, float *target)
{
    packing job = {prt_simd_processor(step), panels, source, taps, source_stride, target};

    prt_simd_split(step, count * prt_panel_count(panels), 1, count * prt_panels_size(job.processor, panels) / 4,
                   pack_range, &job);
}

float *prt_allocate_packed(const prt_step *step, size_t floats)
{
    return floats > PTRDIFF_MAX / sizeof(float) ? NULL : prt_allocate_buffer(step->allocator, floats * sizeof(float));
}

size_t prt_block_rows(const prt_processor *processor, size_t rows, size_t row_floats, size_t weight_floats)
{
    if (rows <= FEW_ROWS + FEW_ROWS / 4)
        return rows;

    const size_t cached = processor->l2_bytes / sizeof(float);
    const size_t fitting = cached / 2 / row_floats;
    const size_t most = weight_floats <= cached / 4 ? FEW_ROWS : PRT_MIN(PRT_MAX(fitting, FEW_ROWS), MAX_ROWS);

    return PRT_MIN(prt_round_up(prt_divide_up(rows, prt_divide_up(rows, most + most / 4)), 6), rows);
}

static size_t piece_floats(const prt_processor *processor)
{
    return processor->l2_bytes / 8 / sizeof(float);
}

/* Packed weights lie in the order of their use, so what follows this job's is the next one's. */
static void multiply_piece(const prt_product *product, prt_panel_job *job)
{
    const size_t bytes = job->segments * job->depth * (size_t)job->b_stride * sizeof(float);

    job->ahead = (uintptr_t)job->b + bytes;
    job->ahead_bytes = product->b.is_packed ? bytes : 0;
    prt_gemm_kernels_for(product->processor->isa)->multiply(job);
}

/* Runs a panel's whole depth in pieces that stay in the cache while the rows pass. A piece is some whole segments, or
 * part of one. `job` describes the whole on entry. */
static void multiply_in_pieces(const prt_product *product, prt_panel_job *job)
{
    const prt_panel_job whole = *job;
    const size_t most = piece_floats(product->processor) / product->b.width;
    const size_t pieces = prt_divide_up(whole.segments * whole.depth, most);
    const size_t depth = prt_divide_up(whole.depth, prt_divide_up(whole.depth, most));
    const size_t segments = depth < whole.depth ? 1 : prt_divide_up(whole.segments, pieces);

    for (size_t segment = 0; segment < whole.segments; segment += segments)
        for (size_t index = 0; index < whole.depth; index += depth) {
            const bool is_last = segment + segments >= whole.segments && index + depth >= whole.depth;

            job->segments = PRT_MIN(whole.segments - segment, segments);
            job->depth = PRT_MIN(whole.depth - index, depth);
            job->table = whole.table ? whole.table + segment * whole.table_stride : NULL;
            job->a_offset = whole.a_offset + index;
            job->addend = is_last ? whole.addend : NULL;
            job->activation.kind = is_last ? whole.activation.kind : PRT_ACTIVATION_NONE;
            job->b = whole.b + (ptrdiff_t)(segment * whole.depth + index) * whole.b_stride;
            multiply_piece(product, job);
            job->start = job->c;
            job->start_stride = job->c_stride;
        }
}

static void multiply_panel(const prt_product *product, size_t row, size_t rows, size_t column)
{
    const prt_panels *b = &product->b;
    const prt_finish *finish = product->finish;
    const prt_block c = prt_block_part(product->c, row, rows, column, PRT_MIN(b->columns - column, b->width));
    const size_t lanes = product->processor->lanes;
    prt_panel_job job = {
        .rows = rows,
        .columns = c.columns,
        .segments = product->table ? product->segments : 1,
        .depth = product->table ? b->depth / product->segments : b->depth,
        .table = product->table ? product->table + row : NULL,
        .table_stride = product->table_stride,
        .a_offset = product->a_offset,
        .a = product->table ? NULL : product->a + (ptrdiff_t)row * product->a_stride,
        .a_stride = product->a_stride,
        .b = b->data + (b->is_packed ? column * b->depth : column),
        .b_stride = b->is_packed ? (ptrdiff_t)((c.columns + lanes - 1) & ~(lanes - 1)) : b->row_stride,
        .c = c.data,
        .c_stride = c.row_stride,
    };

    if (product->table) {
        job.segments -= product->skipped_before + product->skipped_after;
        job.table += product->skipped_before * job.table_stride;
        job.b += (ptrdiff_t)(product->skipped_before * job.depth) * job.b_stride;
    }
    if (product->accumulates) {
        job.start = c.data;
        job.start_stride = c.row_stride;
    } else if (finish && finish->bias) {
        job.start = finish->bias + product->column + column;
    }
    if (finish && finish->addend.data) {
        job.addend = prt_matrix_from(finish->addend, product->row + row, product->column + column).data;
        job.addend_stride = finish->addend.row_stride;
    }
    if (finish)
        job.activation = finish->activation;

    if (b->depth * b->width <= piece_floats(product->processor))
        multiply_piece(product, &job);
    else
        multiply_in_pieces(product, &job);
    if (finish)
        prt_finish_apply(finish, finish->folded_count, c, product->row + row, product->column + column);
}

/* Takes the full panels of a single row, and returns the first panel that it leaves. */
static size_t multiply_row(const prt_product *product, size_t first, size_t end)
{
    const prt_gemm_kernels *kernels = prt_gemm_kernels_for(product->processor->isa);
    const prt_panels *b = &product->b;
    const prt_finish *finish = product->finish;
    const size_t column = first * b->width, full_end = PRT_MIN(end, b->columns / b->width);

    if (product->table || !b->is_packed || b->width != kernels->panel_vectors * product->processor->lanes ||
        full_end <= first)
        return first;

    const prt_block c = prt_block_part(product->c, 0, 1, column, (full_end - first) * b->width);
    const float *bias = finish && finish->bias ? finish->bias + product->column + column : NULL;

    kernels->multiply_row(&(prt_row_job){full_end - first, b->width, b->depth, product->a + product->a_offset,
                                         b->data + column * b->depth, product->accumulates ? c.data : bias, c.data});
    if (finish)
        prt_finish_apply(finish, 0, c, product->row, product->column + column);
    return full_end;
}

void prt_multiply(const prt_product *product, size_t first, size_t end)
{
    const prt_panels *b = &product->b;
    const size_t rows = product->c.rows;
    const size_t block =
        product->table ? rows : prt_block_rows(product->processor, rows, b->depth, b->depth * b->width * (end - first));

    if (rows == 1)
        first = multiply_row(product, first, end);
    for (size_t row = 0; row < rows; row += block)
        for (size_t panel = first; panel < end; panel++)
            multiply_panel(product, row, PRT_MIN(rows - row, block), panel * b->width);
}

prt_grid prt_product_grid(const prt_processor *processor, size_t rows, size_t row_floats, const prt_panels *b,
                          size_t count)
{
    const double panel_floats = (double)b->depth * (double)b->columns / (double)prt_panel_count(b);

    return (prt_grid){rows, count * prt_panel_count(b), panel_floats / (2.0 * (double)processor->lanes),
                      (double)row_floats / FETCHED_FLOATS_PER_CYCLE, panel_floats / FETCHED_FLOATS_PER_CYCLE};
}

typedef struct rectangles {
    const prt_grid *grid;
    size_t row_parts, panel_parts;
    prt_grid_task *task;
    void *data;
} rectangles;

static void run_rectangle(void *data, size_t worker, size_t index)
{
    const rectangles *job = data;
    const size_t down = index / job->panel_parts, across = index % job->panel_parts;
    const size_t rows = job->grid->rows, panels = job->grid->panels;

    job->task(job->data, worker,
              (prt_cells){rows * down / job->row_parts, rows * (down + 1) / job->row_parts,
                          panels * across / job->panel_parts, panels * (across + 1) / job->panel_parts});
}

void prt_split_grid(const prt_step *step, const prt_grid *grid, prt_grid_task *task, void *data)
{
    const size_t workers = prt_worker_count(&step->call);
    rectangles job = {grid, 1, 1, task, data};
    double least = 0;

    for (size_t panel_parts = 0; panel_parts <= PRT_MIN(workers, grid->panels); panel_parts++) {
        const size_t across = PRT_MAX(panel_parts, 1), down = panel_parts ? PRT_MIN(workers / across, grid->rows) : 1;
        const double rows = (double)prt_divide_up(grid->rows, down),
                     panels = (double)prt_divide_up(grid->panels, across);
        const double cycles = rows * panels * grid->cell_cycles + rows * grid->row_cycles +
                              panels * grid->panel_cycles +
                              (across * down > 1 ? (double)prt_simd_sharing_cycles(step) : 0);

        if (panel_parts == 0 || cycles < least) {
            least = cycles;
            job.row_parts = down;
            job.panel_parts = across;
        }
    }
    prt_parallel_for(&step->call, job.row_parts * job.panel_parts, run_rectangle, &job);
}

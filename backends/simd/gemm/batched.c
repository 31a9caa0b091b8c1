/* A batch of matrix products. Its shapes, strides and type choose one of the methods below, and threads share its rows
 * and panels in the same way for all of them. */
#include "backends/simd/gemm/batched.h"
#include "kernels/simd/dot.h"
#include "kernels/simd/pack.h"

#include <string.h>

/* Some rows and columns of one product of the batch. `a`, `b` and `c` are at the first of those. */
typedef struct piece {
    const void *a, *b;
    void *c;
    size_t row, rows; /* counted through the batch */
    size_t column, columns;
    float *scratch;
} piece;

typedef struct batched_args batched_args;
typedef void method(const batched_args *args, const piece *part);

struct batched_args {
    const prt_processor *processor;
    prt_batched_gemm product;
    prt_panels panels;
    size_t size; /* of an element */
    method *multiply;
    bool leaves_epilogue; /* the method does not apply it */
    bool is_transposed;   /* the product's one row is a column of the output */
};

/* ---- The methods ---- */

static prt_gemm gemm_of(const batched_args *args, const piece *part)
{
    return (prt_gemm){
        .processor = args->processor,
        .a = part->a,
        .a_stride = args->product.a_strides.row,
        .b = args->panels,
        .c = prt_contiguous_matrix((float *)part->c - part->column, part->rows, args->product.n),
        .epilogue = args->leaves_epilogue ? NULL : args->product.epilogue,
        .row = part->row,
    };
}

static void multiply_packed(const batched_args *args, const piece *part)
{
    prt_gemm gemm = gemm_of(args, part);

    if (PRT_STREAMS_WEIGHTS)
        gemm.b.is_stored = true;
    prt_gemm_compute(&gemm, part->column / gemm.b.nr, prt_divide_up(part->column + part->columns, gemm.b.nr));
}

/* How many columns of B are packed together: one panel, or as many short ones as fill half of L1. */
static size_t packed_columns(const prt_processor *processor, const prt_panels *b)
{
    const size_t fitting = processor->l1_bytes / 2 / sizeof(float) / b->k / b->nr;

    return PRT_MIN(PRT_MAX(fitting, 1), prt_panel_count(b)) * b->nr;
}

static void multiply_packing(const batched_args *args, const piece *part)
{
    const prt_matrix b = {part->b, args->product.b_strides.row, args->product.b_strides.column};
    prt_gemm gemm = gemm_of(args, part);
    const prt_out_matrix c = gemm.c;
    const size_t columns = packed_columns(args->processor, &args->panels);

    gemm.b.data = part->scratch;
    for (size_t column = 0; column < part->columns; column += columns) {
        gemm.b.n = PRT_MIN(part->columns - column, columns);
        gemm.column = part->column + column;
        gemm.c = prt_submatrix(c, 0, c.rows, gemm.column, gemm.b.n);
        prt_pack_panels(gemm.processor, &gemm.b, prt_matrix_at(b, 0, column), 1, 0, prt_panel_count(&gemm.b),
                        part->scratch);
        prt_gemm_compute(&gemm, 0, prt_panel_count(&gemm.b));
    }
}

/* For an A of one row. Takes the panels of the full NR, and returns how many columns those are. */
static size_t stream_row(const batched_args *args, const piece *part)
{
    const prt_gemm_kernels *kernels = prt_gemm_kernels_for(args->processor->isa);
    const size_t nr = kernels->nr_vectors * args->processor->lanes, k = args->product.k;
    prt_gemv_args call = {
        .panels = part->columns / nr, .b_stride = args->product.b_strides.row, .panel_stride = nr, .c = part->c};

    for (size_t row = 0; row < k; row += PRT_STREAMED_ROWS, call.initial = call.c) {
        call.k = PRT_MIN(k - row, PRT_STREAMED_ROWS);
        call.a = (const float *)part->a + row;
        call.b = (const float *)part->b + (ptrdiff_t)row * call.b_stride;
        kernels->gemv(&call);
    }
    return call.panels * nr;
}

/* Reads B where it is. A wide one goes a few rows at a time, so that it is read nearly in order. */
static void multiply_in_place(const batched_args *args, const piece *part)
{
    const prt_batched_gemm *product = &args->product;
    const size_t nr = args->panels.nr;
    const size_t kc = part->columns > nr && part->rows < PRT_MIN_ROWS_TO_PACK ? PRT_STREAMED_ROWS : product->k;
    const size_t streamed = part->rows == 1 && part->columns > nr ? stream_row(args, part) : 0;
    prt_gemm_args call;

    /* An initialiser would clear all of it first, which takes as long as a tiny product. */
    call.m = part->rows;
    call.ks = 1;
    call.indirection = NULL;
    call.addend = NULL;
    call.activation.kind = PRT_ACTIVATION_NONE;
    call.prefetch_bytes = 0;
    call.a = part->a;
    call.a_stride = product->a_strides.row;
    call.b_stride = product->b_strides.row;
    call.c_stride = call.initial_stride = (ptrdiff_t)product->n;
    for (call.a_offset = 0; call.a_offset < product->k; call.a_offset += kc)
        for (size_t column = streamed; column < part->columns; column += nr) {
            call.n = PRT_MIN(part->columns - column, nr);
            call.kc = PRT_MIN(product->k - call.a_offset, kc);
            call.b = (const float *)part->b + (ptrdiff_t)call.a_offset * call.b_stride + column;
            call.c = (float *)part->c + column;
            call.initial = call.a_offset > 0 ? call.c : NULL;
            prt_gemm_kernel_for(args->processor)(&call);
        }
}

/* For a B with contiguous columns. */
static void multiply_by_dots(const batched_args *args, const piece *part)
{
    const prt_batched_gemm *product = &args->product;
    const bool is_tall = part->rows >= part->columns;

    prt_dot_kernels_for(args->processor->isa)
        ->dot(&(prt_dot_args){.x_rows = is_tall ? part->rows : part->columns,
                              .y_rows = is_tall ? part->columns : part->rows,
                              .k = product->k,
                              .x = is_tall ? part->a : part->b,
                              .y = is_tall ? part->b : part->a,
                              .x_stride = is_tall ? product->a_strides.row : product->b_strides.column,
                              .y_stride = is_tall ? product->b_strides.column : product->a_strides.row,
                              .c = part->c,
                              .c_x_stride = is_tall ? product->n : 1,
                              .c_y_stride = is_tall ? 1 : product->n});
}

/* Packs the panel of `call` into rows of whole vectors, and points `call` at that. */
static void pack_typed(const batched_args *args, prt_typed_gemm_args *call, float *scratch)
{
    const size_t n = call->width / sizeof(float), nr = prt_round_up(n, args->processor->lanes), size = args->size;
    const ptrdiff_t column_stride = args->product.b_strides.column * (ptrdiff_t)size;

    if (column_stride == (ptrdiff_t)size) {
        const prt_matrix floats = {(const float *)call->b, call->b_stride / (ptrdiff_t)sizeof(float), 1};

        prt_pack_kernels_for(args->processor->isa)->pack_b(floats, call->k, n, 1, nr, scratch);
    } else {
        if (n < nr)
            memset(scratch, 0, call->k * nr * sizeof(float));
        for (size_t k = 0; k < call->k; k++) {
            const char *from = call->b + (ptrdiff_t)k * call->b_stride;

            for (float *to = scratch + k * nr, *end = to + n; to != end;
                 to += size / sizeof(float), from += column_stride)
                if (size == sizeof(double))
                    memcpy(to, from, sizeof(double));
                else
                    memcpy(to, from, sizeof(float));
        }
    }
    call->b = (const char *)scratch;
    call->b_stride = (ptrdiff_t)(nr * sizeof(float));
}

/* Multiplies the rows of `block` by some rows of B, a panel at a time. */
static void multiply_typed_block(const batched_args *args, const prt_typed_gemm_args *block, size_t columns,
                                 float *scratch)
{
    for (size_t column = 0; column < columns; column += args->panels.nr) {
        prt_typed_gemm_args call = *block;

        call.width = PRT_MIN(columns - column, args->panels.nr) * args->size;
        call.b += (ptrdiff_t)(column * args->size) * args->product.b_strides.column;
        call.c += column * args->size;
        if (scratch)
            pack_typed(args, &call, scratch);
        prt_dot_kernels_for(args->processor->isa)->typed_gemm(&call);
    }
}

/* For the other types than float32. */
static void multiply_typed(const batched_args *args, const piece *part)
{
    const prt_batched_gemm *product = &args->product;
    const ptrdiff_t size = (ptrdiff_t)args->size;
    const bool is_wide = product->n > args->panels.nr, has_gaps = product->n > 1 && product->b_strides.column != 1;
    const bool packs = has_gaps || (is_wide && part->rows >= PRT_MIN_ROWS_TO_PACK);
    const size_t most_k = product->n == 1 ? product->k : PRT_TYPED_GEMM_KC;
    const size_t kc = is_wide && !packs ? PRT_STREAMED_ROWS : most_k;
    prt_typed_gemm_args call = {.type = product->type,
                                .a_stride = product->a_strides.row * size,
                                .b_stride = product->b_strides.row * size,
                                .c_stride = (ptrdiff_t)product->n * size};

    for (size_t row = 0; row < part->rows; row += PRT_TYPED_GEMM_MC)
        for (size_t k = 0; k < product->k; k += kc) {
            call.m = PRT_MIN(part->rows - row, PRT_TYPED_GEMM_MC);
            call.k = PRT_MIN(product->k - k, kc);
            call.a = (const char *)part->a + (ptrdiff_t)row * call.a_stride + k * args->size;
            call.b = (const char *)part->b + (ptrdiff_t)k * call.b_stride;
            call.c = (char *)part->c + (ptrdiff_t)row * call.c_stride;
            call.accumulates = k > 0;
            multiply_typed_block(args, &call, part->columns, packs ? part->scratch : NULL);
        }
}

static method *choose_method(const prt_processor *processor, const prt_batched_gemm *product)
{
    const prt_matrix_strides *b = &product->b_strides;

    if (product->type != PRT_FLOAT32)
        return multiply_typed;
    if (product->packed)
        return multiply_packed;
    if (b->row == 1 && prt_dots_beat_gemm(processor, PRT_MIN(product->m, product->n), product->k))
        return multiply_by_dots;
    if ((b->column == 1 || product->n == 1) &&
        (product->m < PRT_MIN_ROWS_TO_PACK || prt_gemm_is_tiny(processor, product->m, product->n, product->k)))
        return multiply_in_place;
    return multiply_packing;
}

/* ---- Sharing the batch ---- */

static void finish(const batched_args *args, prt_out_matrix c, size_t row, size_t column)
{
    const prt_simd_epilogue *epilogue = args->product.epilogue;
    const prt_simd_stage bias = {.kernel = prt_elementwise_kernels_for(args->processor->isa)->functions[PRT_ADD],
                                 .operand = {epilogue->bias, 0, 1}};

    if (epilogue->bias)
        prt_simd_stage_apply(&bias, prt_as_input(c), c, row, column);
    prt_simd_epilogue_apply(epilogue, 0, c, row, column);
}

static void apply_epilogue(const batched_args *args, prt_cells cells, size_t column, size_t columns)
{
    const size_t n = args->product.n, rows = cells.end_row - cells.first_row;
    prt_out_matrix c =
        prt_submatrix(prt_contiguous_matrix(args->product.c, 0, n), cells.first_row, rows, column, columns);

    if (!args->is_transposed) {
        finish(args, c, cells.first_row, column);
        return;
    }
    for (size_t row = cells.first_row; row < cells.end_row; row++, c.data += n)
        finish(args, prt_contiguous_matrix(c.data, columns, 1), row * n + column, 0);
}

/* Rows are counted through the batch. Along its last axis, the next matrices are found without a division. */
static void multiply_cells(void *data, size_t worker, prt_cells cells)
{
    const batched_args *args = data;
    const prt_batched_gemm *product = &args->product;
    const prt_shape *batch = &product->batch;
    const size_t last = PRT_MAX(batch->rank, 1) - 1, run = batch->rank > 0 ? (size_t)batch->dims[last] : 1;
    const ptrdiff_t size = (ptrdiff_t)args->size;
    piece part = {.row = cells.first_row, .column = cells.first_panel * args->panels.nr};
    size_t matrix = part.row / product->m, inner = part.row % product->m;

    part.columns = PRT_MIN(cells.end_panel * args->panels.nr, product->n) - part.column;
    part.scratch = product->scratch ? product->scratch + worker * product->scratch_stride : NULL;
    while (part.row < cells.end_row) {
        int64_t a = prt_matrix_offset(batch, &product->a_strides, matrix);
        int64_t b = prt_matrix_offset(batch, &product->b_strides, matrix);

        for (size_t left = run - matrix % run; left > 0 && part.row < cells.end_row; left--, matrix++, inner = 0) {
            part.rows = PRT_MIN(product->m - inner, cells.end_row - part.row);
            part.a = (const char *)product->a + (a + (int64_t)inner * product->a_strides.row) * size;
            if (!product->packed)
                part.b = (const char *)product->b + (b + (int64_t)part.column * product->b_strides.column) * size;
            part.c = (char *)product->c + (part.row * product->n + part.column) * args->size;
            args->multiply(args, &part);
            part.row += part.rows;
            a += product->a_strides.batch[last];
            b += product->b_strides.batch[last];
        }
    }
    if (args->leaves_epilogue && product->epilogue)
        apply_epilogue(args, cells, part.column, part.columns);
}

static prt_panels panels_of(const prt_processor *processor, prt_type type, size_t k, size_t n)
{
    if (type == PRT_FLOAT32)
        return prt_panels_for(processor, k, n);
    return (prt_panels){
        .k = k, .n = n, .nr = PRT_TYPED_GEMM_VECTORS * processor->lanes * sizeof(float) / prt_type_size(type)};
}

size_t prt_batched_gemm_scratch_size(const prt_processor *processor, prt_type type, size_t k, size_t n)
{
    const prt_panels panels = panels_of(processor, type, k, n);

    if (type == PRT_FLOAT32)
        return prt_saturating_multiply(k, packed_columns(processor, &panels));
    return PRT_MIN(k, PRT_TYPED_GEMM_KC) * PRT_TYPED_GEMM_VECTORS * processor->lanes;
}

bool prt_stack_rows(const prt_shape *batch, size_t m, const prt_matrix_strides *strides, int64_t *row_stride)
{
    int64_t rows = (int64_t)m;

    *row_stride = strides->row;
    for (size_t axis = batch->rank; axis-- > 0;) {
        if (batch->dims[axis] == 1)
            continue;
        if (rows == 1)
            *row_stride = strides->batch[axis];
        else if (strides->batch[axis] != *row_stride * rows)
            return false;
        rows *= batch->dims[axis];
    }
    return true;
}

static bool shares_b(const prt_batched_gemm *product)
{
    for (size_t axis = 0; axis < product->batch.rank; axis++)
        if (product->batch.dims[axis] > 1 && product->b_strides.batch[axis] != 0)
            return false;
    return true;
}

/* A times a column is, as a row, that column times the transpose of A. */
static void transpose(prt_batched_gemm *product)
{
    const prt_batched_gemm given = *product;

    PRT_ASSERT(given.n == 1 && given.a_strides.row == 1 && given.b_strides.row == 1 && !given.packed);
    product->m = 1;
    product->n = given.m;
    product->a = given.b;
    product->b = given.a;
    product->a_strides = given.b_strides;
    product->b_strides = given.a_strides;
    product->b_strides.row = given.a_strides.column;
    product->b_strides.column = 1;
}

void prt_batched_gemm_run(const prt_step *step, const prt_batched_gemm *product)
{
    batched_args args = {.processor = prt_simd_processor(step),
                         .product = *product,
                         .size = prt_type_size(product->type),
                         .is_transposed = product->a_strides.column != 1 && product->k > 1};
    prt_batched_gemm *own = &args.product;
    int64_t row_stride;

    if (args.is_transposed)
        transpose(own);
    args.panels = panels_of(args.processor, own->type, own->k, own->n);
    args.panels.data = own->packed;

    prt_grid grid = prt_gemm_grid(args.processor, prt_shape_count(&own->batch) * own->m, own->k, &args.panels, 1);

    if (!shares_b(own)) {
        /* Each matrix of the batch fetches a B of its own. */
        grid.cell_cycles += (grid.panel_cycles + PRT_GEMM_CALL_CYCLES) / (double)own->m;
    } else if (!args.is_transposed && prt_stack_rows(&own->batch, own->m, &own->a_strides, &row_stride)) {
        own->batch.rank = 0;
        own->m = grid.rows;
        own->a_strides.row = row_stride;
    }
    args.multiply = choose_method(args.processor, own);
    args.leaves_epilogue = args.multiply != multiply_packed && args.multiply != multiply_packing;
    PRT_ASSERT(args.leaves_epilogue || !args.is_transposed);
    prt_split_grid(step, &grid, multiply_cells, &args);
}

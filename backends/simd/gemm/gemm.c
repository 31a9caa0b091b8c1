/* The float32 GEMM driver: C = epilogue(A B), with A of M by K and B of K by N.
 *
 * The micro-kernel keeps a tile of C, at most MR rows by NR columns, in registers while it walks K. The driver's job is
 * to call it in an order in which its operands are already in the cache:
 *
 *     for each block of MC rows of A            the block stays in L2 while all of B passes
 *         for each panel of NR columns of B
 *             for each KC rows of the panel     only if the whole panel is too large to stay in the cache
 *                 the micro-kernel, over all MC rows, a tile at a time
 *             the rest of the epilogue          while these MC by NR results are still cached
 *
 * Packing. B is usually weights, and is packed once, panel after panel, so it is read from start to end. Each call of
 * the micro-kernel therefore prefetches the bytes that follow its own, which the next call needs. A small B stays in
 * the cache, and later blocks prefetch the next rows of A or C instead. A is never packed: the micro-kernel broadcasts
 * its elements one by one from wherever its rows are. A convolution passes an indirection buffer, with a pointer for
 * each row and tap, so its A is never built.
 *
 * The epilogue. The accumulators start from the bias, and the micro-kernel can add a residual and clamp before it
 * stores them. When K is cut, later parts start from C, and only the last one adds and clamps.
 *
 * Threads. Nothing here is parallel. The caller describes its rows and panels as a prt_grid, and prt_split_grid gives
 * each thread one rectangle of C. K is never divided, so threads need no reduction and share no output.
 *
 * Formats. A B of halves or of blocks stays that small. KC rows of a panel are widened into a buffer that fits L1, for
 * the same micro-kernel; over MC rows that costs little. A few rows would not repay it, so they widen B in registers.
 *
 * A few rows, as in a token of a language model, are bound by reading B. A large B is read as one stream, and
 * prefetched far ahead. One row with a small B takes several panels at once. cost_model.h chooses MC, KC and the
 * rectangles. */
#include "backends/simd/gemm/gemm.h"

/* `lanes` is a power of two. A division here would be paid for every panel. */
static size_t round_up_to_vectors(size_t floats, size_t lanes)
{
    return (floats + lanes - 1) & ~(lanes - 1);
}

/* Without other bytes `ahead`, prefetches the next of a packed B. It stops at the end of B: a page beyond may not be
 * mapped in, and then every prefetch walks the page tables, which takes longer than a step along K. */
static void call_micro_kernel(const prt_gemm *gemm, prt_gemm_args *args, prt_stretch ahead)
{
    const size_t bytes = args->ks * args->kc * (size_t)args->b_stride * sizeof(float);

    if (ahead.bytes == 0 && gemm->b.is_packed && !prt_is_compact(gemm->b.format)) {
        const float *end = gemm->b.data + gemm->b.k * round_up_to_vectors(gemm->b.n, gemm->processor->lanes);
        const uintptr_t next = (uintptr_t)args->b + bytes;

        PRT_ASSERT(next <= (uintptr_t)end);
        ahead = (prt_stretch){next, PRT_MIN(bytes, (uintptr_t)end - next)};
    }
    args->prefetch = ahead.address;
    args->prefetch_bytes = ahead.bytes;
    prt_gemm_kernel_for(gemm->processor)(args);
}

/* Where a compact B is widened. */
typedef struct widening {
    prt_compact_panel panel;
    size_t first_row; /* of the panel, after the runs that are skipped */
    uintptr_t end;    /* of all B's values */
    float *buffer;
} widening;

/* Widens the rows that `args` is to multiply, from `row` on, and returns the bytes after those. */
static prt_stretch widen_rows(const prt_gemm *gemm, const widening *from, size_t row, prt_gemm_args *args)
{
    const prt_compact_panel *panel = &from->panel;
    const size_t rows = args->ks * args->kc, first = from->first_row + row;
    const size_t row_bits =
        panel->layout ? panel->layout->codes_stride * 8 / panel->layout->block_size : panel->width * 16;
    const uintptr_t next = (uintptr_t)panel->values + (first + rows) * row_bits / 8;

    prt_compact_kernels_for(gemm->processor->isa)->widen(panel, first, rows, (size_t)args->b_stride, from->buffer);
    args->b = from->buffer;
    return (prt_stretch){next, PRT_MIN(rows * row_bits / 8, from->end - next)};
}

/* Cuts K into parts that are some whole runs, or a piece of one run. `args` describes all of K on entry. `compact` is
 * NULL for a B of floats. */
static void multiply_in_k_parts(const prt_gemm *gemm, prt_gemm_args *args, size_t max_k, const widening *compact)
{
    const prt_gemm_args whole = *args;
    const size_t kc = prt_even_part(whole.kc, max_k);
    const size_t ks = prt_even_part(whole.ks, kc < whole.kc ? 1 : PRT_MAX(max_k / kc, 1));

    for (size_t run = 0; run < whole.ks; run += ks)
        for (size_t k = 0; k < whole.kc; k += kc) {
            const bool is_last = run + ks >= whole.ks && k + kc >= whole.kc;
            prt_stretch ahead = {0};

            args->ks = PRT_MIN(whole.ks - run, ks);
            args->kc = PRT_MIN(whole.kc - k, kc);
            args->indirection = whole.indirection ? whole.indirection + run * whole.indirection_stride : NULL;
            args->a_offset = whole.a_offset + k;
            args->addend = is_last ? whole.addend : NULL;
            args->activation.kind = is_last ? whole.activation.kind : PRT_ACTIVATION_NONE;
            if (PRT_BUILDS_COMPACT_WEIGHTS && compact)
                ahead = widen_rows(gemm, compact, run * whole.kc + k, args);
            else
                args->b = whole.b + (ptrdiff_t)(run * whole.kc + k) * whole.b_stride;
            call_micro_kernel(gemm, args, ahead);
            args->initial = args->c;
            args->initial_stride = args->c_stride;
        }
}

static __attribute__((noinline)) void multiply_widening(const prt_gemm *gemm, prt_gemm_args *args, size_t column)
{
    _Alignas(PRT_ALIGNMENT) float buffer[PRT_WIDENED_FLOATS];
    const prt_panels *b = &gemm->b;
    const size_t halves = b->k * round_up_to_vectors(b->n, gemm->processor->lanes);
    const widening compact = {.panel = prt_compact_panel_at(gemm->processor, b, column),
                              .first_row = gemm->skipped_before * args->kc,
                              .end = (uintptr_t)b->data +
                                     (prt_format_has_blocks(b->format) ? b->blocks->bytes : halves * sizeof(uint16_t)),
                              .buffer = buffer};

    multiply_in_k_parts(gemm, args, PRT_WIDENED_FLOATS / b->nr, &compact);
}

/* `m` rows from `row` on, times the panel that begins at `column`. */
static void multiply_panel(const prt_gemm *gemm, size_t row, size_t m, size_t column, prt_stretch ahead)
{
    const prt_panels *b = &gemm->b;
    const prt_simd_epilogue *epilogue = gemm->epilogue;
    const prt_out_matrix c = prt_submatrix(gemm->c, row, m, column, PRT_MIN(b->n - column, b->nr));
    prt_gemm_args args = {
        .m = m,
        .n = c.columns,
        .ks = 1,
        .kc = b->k,
        .a_offset = gemm->a_offset,
        .b_stride = b->is_packed ? (ptrdiff_t)round_up_to_vectors(c.columns, gemm->processor->lanes) : b->row_stride,
        .c = c.data,
        .c_stride = c.row_stride,
    };

    if (gemm->indirection) {
        args.ks = gemm->ks - gemm->skipped_before - gemm->skipped_after;
        args.kc = b->k / gemm->ks;
        args.indirection = gemm->indirection + gemm->skipped_before * gemm->indirection_stride + row;
        args.indirection_stride = gemm->indirection_stride;
    } else {
        args.a = gemm->a + (ptrdiff_t)row * gemm->a_stride;
        args.a_stride = gemm->a_stride;
    }
    if (gemm->accumulates) {
        args.initial = c.data;
        args.initial_stride = c.row_stride;
    } else if (epilogue && epilogue->bias) {
        args.initial = epilogue->bias + gemm->column + column;
    }
    if (epilogue && epilogue->addend.data) {
        args.addend = prt_matrix_at(epilogue->addend, gemm->row + row, gemm->column + column).data;
        args.addend_stride = epilogue->addend.row_stride;
    }
    if (epilogue)
        args.activation = epilogue->activation;

    if (prt_is_compact(b->format)) {
        multiply_widening(gemm, &args, column);
    } else {
        args.b = b->data + (b->is_packed ? column * b->k : column) +
                 (ptrdiff_t)(gemm->skipped_before * args.kc) * args.b_stride;
        if (b->k * b->nr <= prt_max_panel_floats(gemm->processor))
            call_micro_kernel(gemm, &args, ahead);
        else
            multiply_in_k_parts(gemm, &args, prt_max_panel_floats(gemm->processor) / b->nr, NULL);
    }
    if (epilogue)
        prt_simd_epilogue_apply(epilogue, epilogue->in_register_count, c, gemm->row + row, gemm->column + column);
}

/* For an A of one row. Takes the panels of the full NR, and returns the first panel that it leaves. */
static size_t multiply_row(const prt_gemm *gemm, size_t first, size_t end)
{
    const prt_gemm_kernels *kernels = prt_gemm_kernels_for(gemm->processor->isa);
    const prt_panels *b = &gemm->b;
    const prt_simd_epilogue *epilogue = gemm->epilogue;
    const size_t column = first * b->nr, full_end = PRT_MIN(end, b->n / b->nr);

    if (gemm->indirection || !b->is_packed || b->nr != kernels->nr_vectors * gemm->processor->lanes ||
        full_end <= first)
        return first;

    const prt_out_matrix c = prt_submatrix(gemm->c, 0, 1, column, (full_end - first) * b->nr);
    const float *bias = epilogue && epilogue->bias ? epilogue->bias + gemm->column + column : NULL;

    kernels->gemv(&(prt_gemv_args){.panels = full_end - first,
                                   .k = b->k,
                                   .a = gemm->a + gemm->a_offset,
                                   .b = b->data + column * b->k,
                                   .initial = gemm->accumulates ? c.data : bias,
                                   .b_stride = (ptrdiff_t)b->nr,
                                   .panel_stride = b->k * b->nr,
                                   .c = c.data});
    if (epilogue)
        prt_simd_epilogue_apply(epilogue, 0, c, gemm->row, gemm->column + column);
    return full_end;
}

/* Whether a B of floats comes from so far away that a few rows are bound by reading it. */
static bool streams_floats(const prt_gemm *gemm)
{
    return PRT_STREAMS_WEIGHTS && gemm->b.is_stored && gemm->c.rows <= PRT_COMPACT_MR &&
           !prt_stays_in_l2(gemm->processor, gemm->b.k * gemm->b.n);
}

/* The same for a few rows, and a B that is compact or streamed. */
static size_t multiply_few_rows(const prt_gemm *gemm, size_t first, size_t end)
{
    const prt_panels *b = &gemm->b;
    const prt_simd_epilogue *epilogue = gemm->epilogue;
    const size_t nr = prt_gemm_kernels_for(gemm->processor->isa)->nr_vectors * gemm->processor->lanes;
    const size_t start = first * b->nr;
    prt_compact_gemm_args args = {.k = b->k, .prefetch_distance = prt_prefetch_distance(b->k * b->n)};

    PRT_ASSERT(!gemm->accumulates);
    if (!gemm->indirection)
        prt_gemm_prefetch_inputs(gemm);
    for (; first < end && !gemm->indirection; first++) {
        const size_t column = first * b->nr, columns = PRT_MIN(b->n - column, b->nr);

        args.b = prt_compact_panel_at(gemm->processor, b, column);
        args.bias = epilogue && epilogue->bias ? epilogue->bias + gemm->column + column : NULL;
        if (args.b.width != nr && (b->nr != nr || b->n < nr))
            break;
        for (size_t row = 0; row < gemm->c.rows; row += PRT_COMPACT_MR) {
            args.a = (prt_matrix){gemm->a + (ptrdiff_t)row * gemm->a_stride + gemm->a_offset, gemm->a_stride, 1};
            args.c = prt_submatrix(gemm->c, row, PRT_MIN(gemm->c.rows - row, PRT_COMPACT_MR), column, columns);
            prt_compact_kernels_for(gemm->processor->isa)->multiply_rows(&args);
        }
    }
    if (epilogue && first * b->nr > start)
        prt_simd_epilogue_apply(epilogue, 0,
                                prt_submatrix(gemm->c, 0, gemm->c.rows, start, PRT_MIN(first * b->nr, b->n) - start),
                                gemm->row, gemm->column + start);
    return first;
}

/* Some rows of the wider of A and the results, if no gaps lie between them. An addend is read before C is written. */
static prt_stretch wider_rows(const prt_gemm *gemm, size_t row, size_t rows)
{
    const prt_simd_epilogue *epilogue = gemm->epilogue;
    const size_t width = PRT_MAX(gemm->b.k, gemm->b.n);
    prt_matrix wider = prt_as_input(gemm->c);

    if (gemm->b.k > gemm->b.n)
        wider = (prt_matrix){gemm->a + gemm->a_offset, gemm->a_stride, 1};
    else if (epilogue && epilogue->addend.data)
        wider = prt_matrix_at(epilogue->addend, gemm->row, gemm->column);
    if (wider.row_stride != (ptrdiff_t)width)
        return (prt_stretch){0};
    return (prt_stretch){(uintptr_t)prt_matrix_at(wider, row, 0).data, rows * width * sizeof(float)};
}

void prt_gemm_compute(const prt_gemm *gemm, size_t first, size_t end)
{
    const prt_panels *b = &gemm->b;
    const size_t m = gemm->c.rows, columns = b->nr * (end - first);
    size_t mc = gemm->indirection ? m : prt_plain_gemm_mc(gemm->processor, m, b->k, columns);

    if (prt_is_compact(b->format))
        mc = PRT_MAX(mc, prt_even_part(m, PRT_WIDENED_MC));

    PRT_ASSERT(gemm->c.columns == b->n && first <= end && end <= prt_panel_count(b));
    PRT_ASSERT(!gemm->indirection || (b->k % gemm->ks == 0 && gemm->skipped_before + gemm->skipped_after < gemm->ks));
    if (prt_is_compact(b->format) ? m <= PRT_MAX_UNWIDENED_ROWS : streams_floats(gemm))
        first = multiply_few_rows(gemm, first, end);
    else if (m == 1)
        first = multiply_row(gemm, first, end);
    for (size_t row = 0; row < m; row += mc) {
        prt_stretch ahead = {0};

        if (row + mc >= m)
            ahead = gemm->ahead;
        else if (row > 0 && columns >= b->n && prt_stays_in_l2(gemm->processor, b->k * columns))
            ahead = wider_rows(gemm, row + mc, PRT_MIN(m - row - mc, mc));
        if (ahead.bytes > 0 && end > first)
            ahead.bytes /= end - first;
        for (size_t panel = first; panel < end; panel++, ahead.address += ahead.bytes)
            multiply_panel(gemm, row, PRT_MIN(m - row, mc), panel * b->nr, ahead);
    }
}

prt_grid prt_gemm_grid(const prt_processor *processor, size_t m, size_t row_floats, const prt_panels *b, size_t count)
{
    const double panel_floats = (double)b->k * (double)b->n / (double)prt_panel_count(b);

    return prt_gemm_cost(processor, m, row_floats, count * prt_panel_count(b), panel_floats);
}

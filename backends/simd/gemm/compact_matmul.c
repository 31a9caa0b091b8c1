/* A MatMul with a compact B. The GEMM driver widens that, unless the node allows A in 8 bits: A is then quantized
 * first, a block of each row at a time, and multiplied by the codes as they are. */
#include "backends/simd/gemm/compact_matmul.h"

#include "backends/simd/gemm/exact_halves.h"

typedef struct matmul_args {
    prt_gemm gemm;

    /* For an A in 8 bits. */
    prt_compact_gemm *multiply;
    prt_quantized_rows quantized;
} matmul_args;

/* NULL if A stays in float. */
static prt_compact_gemm *int8_kernel(const prt_step *step, prt_weight_format format)
{
    const prt_processor *processor = prt_simd_processor(step);
    const prt_compact_int8_kernels *kernels = prt_compact_int8_kernels_for(processor->isa);

    if (PRT_PARAMS(&step->call, prt_matmul_params)->int8_a_block <= 0 || !prt_format_has_blocks(format))
        return NULL;
    if (processor->has_i8mm)
        return kernels->multiply_by_matrices;
    if (processor->has_dot_product)
        return kernels->multiply;
    return format == PRT_WEIGHTS_4_BIT || processor->isa == PRT_ISA_NEON ? kernels->multiply_by_pairs : NULL;
}

static prt_status pack_panels(prt_step *step, const prt_compact_weights *b, void **packed)
{
    const prt_processor *processor = prt_simd_processor(step);
    const size_t nr = prt_gemm_kernels_for(processor->isa)->nr_vectors * processor->lanes;
    const prt_compact_panels layout = prt_lay_out_interleaved(b, nr, processor->lanes);

    *packed = prt_allocate_weights(step, PRT_PACKED_HEADER_BYTES + layout.bytes, prt_divide_up(layout.n, nr));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    *(prt_compact_panels *)*packed = layout;
    prt_pack_compact(b, &layout, 1, (char *)*packed + PRT_PACKED_HEADER_BYTES);
    return PRT_OK;
}

static prt_status pack_compact(prt_step *step, void **packed)
{
    prt_compact_weights b;

    prt_find_compact_b(&step->call, &b);
    return pack_panels(step, &b, packed);
}

prt_status prt_pack_exact_halves(prt_step *step, void **packed)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const void *floats = step->call.inputs[PRT_MATMUL_B]->data;
    const size_t k = geometry->k, n = geometry->n;
    const prt_weight_format format = prt_find_exact_format(prt_simd_isa(step), floats, k * n);

    *packed = NULL;
    if (format == PRT_WEIGHTS_FLOAT32)
        return PRT_OK;

    uint16_t *halves = prt_allocate_buffer(step->allocator, k * n * sizeof *halves);
    if (!halves)
        return prt_out_of_memory(step->call.error);
    prt_narrow_exactly(prt_simd_isa(step), format, floats, k * n, halves);

    const prt_compact_weights b = {
        .format = format,
        .dims = {k, n},
        .values = {.data = halves,
                   .bytes = k * n * sizeof *halves,
                   .type = format == PRT_WEIGHTS_FLOAT16 ? PRT_FLOAT16 : PRT_BFLOAT16,
                   .strides = {geometry->transpose_b ? 1 : n, geometry->transpose_b ? k : 1}}};
    const prt_status status = pack_panels(step, &b, packed);
    prt_release(step->allocator, halves);
    return status;
}

static size_t row_count(const prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);

    return geometry->batch_count * geometry->m;
}

/* A's blocks are B's, or equal parts of those if they are too long for the kernel. Leaves the addresses out. */
static prt_quantized_rows lay_out_rows(const prt_step *step)
{
    const prt_compact_panels *b = step->packed;
    const size_t longest = prt_simd_processor(step)->has_dot_product ? PRT_MAX_DOT_BLOCK : PRT_MAX_PAIRS_BLOCK;
    size_t size = PRT_MIN(b->block_size, longest);

    while (b->block_size % size != 0)
        size -= PRT_BLOCK_GRAIN;
    return (prt_quantized_rows){.block_size = size, .blocks = b->blocks * (b->block_size / size)};
}

/* The factors come first, and then the bytes. */
static prt_quantized_rows placed_in(void *memory, prt_quantized_rows a, size_t rows)
{
    a.factors = memory;
    a.bytes = (int8_t *)(a.factors + rows * a.blocks);
    return a;
}

static prt_status bind_int8(prt_step *step)
{
    const prt_quantized_rows a = lay_out_rows(step);
    const size_t rows = row_count(step);
    const size_t bytes = prt_saturating_multiply(rows, a.blocks * (sizeof *a.factors + a.block_size));

    step->workspace_bytes = rows <= PRT_COMPACT_MR && bytes <= PRT_OWN_QUANTIZED_BYTES ? 0 : bytes;
    return PRT_OK;
}

static void multiply_floats(void *data, size_t worker, prt_cells cells)
{
    prt_gemm gemm = ((const matmul_args *)data)->gemm;

    (void)worker;
    gemm.a += (ptrdiff_t)cells.first_row * gemm.a_stride;
    gemm.c = prt_submatrix(gemm.c, cells.first_row, cells.end_row - cells.first_row, 0, gemm.c.columns);
    gemm.row = cells.first_row;
    prt_gemm_compute(&gemm, cells.first_panel, cells.end_panel);
}

static void quantize_rows(void *data, size_t worker, size_t first, size_t end)
{
    const matmul_args *args = data;

    (void)worker;
    for (size_t row = first; row < end; row++) {
        const prt_quantized_rows target = prt_quantized_rows_from(args->quantized, row);

        prt_compact_int8_kernels_for(args->gemm.processor->isa)
            ->quantize_row(args->gemm.a + (ptrdiff_t)row * args->gemm.a_stride, args->gemm.b.blocks, &target);
    }
}

/* The epilogue follows when there are enough results to repay its calls, and while those are in the cache. */
static void multiply_bytes(void *data, size_t worker, prt_cells cells)
{
    const matmul_args *args = data;
    const prt_gemm *gemm = &args->gemm;
    const prt_panels *b = &gemm->b;
    const prt_simd_epilogue *epilogue = gemm->epilogue;
    const size_t mc = prt_even_part(cells.end_row - cells.first_row, PRT_INT8_BLOCKS_MC);
    const size_t end = PRT_MIN(cells.end_panel * b->nr, b->n);
    prt_compact_gemm_args call = {.prefetch_distance = prt_prefetch_distance(b->k * b->n)};

    (void)worker;
    for (size_t row = cells.first_row; row < cells.end_row; row += mc) {
        const size_t rows = PRT_MIN(cells.end_row - row, mc);

        call.quantized = prt_quantized_rows_from(args->quantized, row);
        for (size_t column = cells.first_panel * b->nr, finished = column; column < end;) {
            call.b = prt_compact_panel_at(gemm->processor, b, column);
            call.bias = epilogue && epilogue->bias ? epilogue->bias + column : NULL;
            call.c = prt_submatrix(gemm->c, row, rows, column, PRT_MIN(end - column, b->nr));
            args->multiply(&call);
            column += call.c.columns;
            if (epilogue && (column == end || rows * (column - finished) >= PRT_STAGE_FLOATS)) {
                prt_simd_epilogue_apply(epilogue, 0, prt_submatrix(gemm->c, row, rows, finished, column - finished),
                                        row, finished);
                finished = column;
            }
        }
    }
}

/* It is quicker for each thread to quantize a few rows than to get them from another's cache. */
static void quantize_and_multiply(void *data, size_t worker, prt_cells cells)
{
    prt_block_factors memory[PRT_OWN_QUANTIZED_BYTES / sizeof(prt_block_factors)];
    matmul_args own = *(const matmul_args *)data;

    prt_gemm_prefetch_inputs(&own.gemm);
    own.quantized = placed_in(memory, own.quantized, own.gemm.c.rows);
    quantize_rows(&own, worker, cells.first_row, cells.end_row);
    multiply_bytes(&own, worker, cells);
}

void prt_run_compact_matmul(const prt_step *step, prt_matrix a, const prt_simd_epilogue *epilogue)
{
    const prt_compact_panels *layout = step->packed;
    const size_t rows = row_count(step), k = layout->k;
    matmul_args args = {.gemm = {.processor = prt_simd_processor(step),
                                 .a = a.data,
                                 .a_stride = a.row_stride,
                                 .b = {.data = (const float *)((const char *)step->packed + PRT_PACKED_HEADER_BYTES),
                                       .k = k,
                                       .n = layout->n,
                                       .nr = layout->nr,
                                       .is_packed = true,
                                       .format = layout->format,
                                       .blocks = layout},
                                 .c = prt_contiguous_matrix(step->call.outputs[0]->data, rows, layout->n),
                                 .epilogue = epilogue},
                        .multiply = int8_kernel(step, layout->format)};
    const prt_grid grid = prt_compact_gemm_cost(prt_gemm_grid(args.gemm.processor, rows, k, &args.gemm.b, 1),
                                                (double)layout->bytes / (double)(k * layout->n), args.multiply != NULL);

    if (!args.multiply) {
        prt_split_grid(step, &grid, multiply_floats, &args);
        return;
    }
    args.quantized = lay_out_rows(step);
    if (step->workspace_bytes == 0) {
        prt_split_grid(step, &grid, quantize_and_multiply, &args);
        return;
    }
    args.quantized = placed_in(step->workspace->data, args.quantized, rows);
    prt_simd_split(step, rows, 1, rows * k / PRT_BLOCK_QUANTIZE_PER_CYCLE, quantize_rows, &args);
    prt_split_grid(step, &grid, multiply_bytes, &args);
}

#define KERNEL(name_, quantizes)                                                                             \
    {                                                                                                        \
        .name = (name_), .pack = pack_compact, .unpack = PRT_UNPACK_WEIGHTS, .packs_weights_alone = true,    \
        .bind = (quantizes) ? bind_int8 : NULL, .run = prt_simd_run_matmul, .quantizes_operand = (quantizes) \
    }

const prt_kernel *prt_find_compact_kernel(const prt_step *step)
{
    static const prt_kernel widening[] = {[PRT_WEIGHTS_FLOAT16] = KERNEL("gemm_f16", false),
                                          [PRT_WEIGHTS_BFLOAT16] = KERNEL("gemm_bf16", false),
                                          [PRT_WEIGHTS_8_BIT] = KERNEL("gemm_q8", false),
                                          [PRT_WEIGHTS_4_BIT] = KERNEL("gemm_q4", false)};
    static const prt_kernel q8 = KERNEL("gemm_q8_int8", true), q4 = KERNEL("gemm_q4_int8", true);
    prt_compact_weights b;

    if (!prt_find_compact_b(&step->call, &b))
        return NULL;
    if (int8_kernel(step, b.format))
        return b.format == PRT_WEIGHTS_4_BIT ? &q4 : &q8;
    return &widening[b.format];
}

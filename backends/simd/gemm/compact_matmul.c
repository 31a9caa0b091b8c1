/* A MatMul with a compact B. The GEMM driver widens that, unless the node allows A in 8 bits: A is then quantized
 * first, a block of each row at a time, and multiplied by the codes as they are. */
#include "backends/simd/gemm/compact_matmul.h"

typedef struct matmul_args {
    prt_gemm gemm;
    prt_compact_panels layout;

    /* For an A in 8 bits. */
    prt_compact_gemm *multiply;
    int8_t *quantized;
    prt_block_factors *factors;
} matmul_args;

/* NULL if A stays in float. */
static prt_compact_gemm *int8_kernel(const prt_step *step, const prt_compact_weights *b)
{
    enum { MAX_BLOCK = 1 << 15 }; /* whose sum fits 32 bits */
    const prt_processor *processor = prt_simd_processor(step);
    const prt_compact_kernels *kernels = prt_compact_kernels_for(processor->isa);

    if (PRT_PARAMS(&step->call, prt_matmul_params)->int8_a_block <= 0 || !prt_format_has_blocks(b->format) ||
        b->block_sizes[0] > MAX_BLOCK)
        return NULL;
    if (processor->has_dot_product)
        return kernels->multiply_int8;
    return b->format == PRT_WEIGHTS_4_BIT ? kernels->multiply_int8_by_pairs : NULL;
}

/* Leaves the addresses out. */
static void describe(const prt_step *step, prt_compact_weights *b, matmul_args *args)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_processor *processor = prt_simd_processor(step);
    const size_t nr = prt_gemm_kernels_for(processor->isa)->nr_vectors * processor->lanes;

    prt_find_compact_b(&step->call, b);
    *args = (matmul_args){.layout = prt_lay_out_compact(b, nr, processor->lanes), .multiply = int8_kernel(step, b)};
    args->gemm = (prt_gemm){.processor = processor,
                            .b = {.k = geometry->k, .n = geometry->n, .nr = nr, .is_packed = true, .format = b->format},
                            .c = prt_contiguous_matrix(NULL, geometry->batch_count * geometry->m, geometry->n)};
    args->gemm.b.blocks = &args->layout;
}

static prt_status pack_compact(prt_step *step, void **packed)
{
    prt_compact_weights b;
    matmul_args args;

    describe(step, &b, &args);
    *packed = prt_allocate_buffer(step->allocator, args.layout.bytes);
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    prt_pack_compact(&b, &args.layout, 1, *packed);
    return PRT_OK;
}

static size_t quantized_row_bytes(const matmul_args *args)
{
    return args->layout.blocks * args->layout.block_size;
}

/* The workspace holds A's factors, and then its bytes. */
static prt_status bind_compact(prt_step *step)
{
    prt_compact_weights b;
    matmul_args args;

    describe(step, &b, &args);
    if (args.multiply)
        step->workspace_bytes = prt_saturating_multiply(
            args.gemm.c.rows, args.layout.blocks * sizeof(prt_block_factors) + quantized_row_bytes(&args));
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
    for (size_t row = first; row < end; row++)
        prt_compact_kernels_for(args->gemm.processor->isa)
            ->quantize_row(args->gemm.a + (ptrdiff_t)row * args->gemm.a_stride, &args->layout,
                           args->quantized + row * quantized_row_bytes(args),
                           args->factors + row * args->layout.blocks);
}

static void multiply_bytes(void *data, size_t worker, prt_cells cells)
{
    const matmul_args *args = data;
    const prt_gemm *gemm = &args->gemm;
    const prt_panels *b = &gemm->b;

    (void)worker;
    for (size_t row = cells.first_row; row < cells.end_row; row += PRT_INT8_BLOCKS_MC)
        for (size_t column = cells.first_panel * b->nr; column < cells.end_panel * b->nr; column += b->nr) {
            const prt_out_matrix c = prt_submatrix(gemm->c, row, PRT_MIN(cells.end_row - row, PRT_INT8_BLOCKS_MC),
                                                   column, PRT_MIN(b->n - column, b->nr));

            args->multiply(&(prt_compact_gemm_args){
                .b = prt_compact_panel_at(gemm->processor, b, column),
                .quantized_a = args->quantized + row * quantized_row_bytes(args),
                .factors = args->factors + row * args->layout.blocks,
                .bias = gemm->epilogue && gemm->epilogue->bias ? gemm->epilogue->bias + column : NULL,
                .c = c});
            if (gemm->epilogue)
                prt_simd_epilogue_apply(gemm->epilogue, 0, c, row, column);
        }
}

void prt_run_compact_matmul(const prt_step *step, prt_matrix a, const prt_simd_epilogue *epilogue)
{
    prt_compact_weights b;
    matmul_args args;

    describe(step, &b, &args);
    args.gemm.a = a.data;
    args.gemm.a_stride = a.row_stride;
    args.gemm.b.data = step->packed;
    args.gemm.c.data = step->call.outputs[0]->data;
    args.gemm.epilogue = epilogue;

    const size_t rows = args.gemm.c.rows, k = args.gemm.b.k;
    const prt_grid grid = prt_gemm_grid(args.gemm.processor, rows, k, &args.gemm.b, 1);

    if (args.multiply) {
        args.factors = step->workspace->data;
        args.quantized = (int8_t *)(args.factors + rows * args.layout.blocks);
        prt_simd_split(step, rows, 1, rows * k / PRT_BLOCK_QUANTIZE_PER_CYCLE, quantize_rows, &args);
    }
    prt_split_grid(step, &grid, args.multiply ? multiply_bytes : multiply_floats, &args);
}

#define KERNEL(name_, quantizes)                                                                  \
    {                                                                                             \
        .name = (name_), .pack = pack_compact, .packs_weights_alone = true, .bind = bind_compact, \
        .run = prt_simd_run_matmul, .quantizes_operand = (quantizes)                              \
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
    if (int8_kernel(step, &b))
        return b.format == PRT_WEIGHTS_4_BIT ? &q4 : &q8;
    return &widening[b.format];
}

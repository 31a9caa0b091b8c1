/* Cutting B into panels, and packing them so that the micro-kernel reads each one in order. */
#include "kernels/simd/pack.h"
#include "backends/simd/gemm/gemm.h"

/* Panels of nearly equal widths: nine vectors are three of 3, and not two of 4 and a slow one of 1. */
prt_panels prt_panels_for(const prt_processor *processor, size_t k, size_t n)
{
    const size_t vectors =
        prt_even_part(prt_divide_up(n, processor->lanes), prt_gemm_kernels_for(processor->isa)->nr_vectors);

    return (prt_panels){.k = k, .n = n, .nr = vectors * processor->lanes, .is_packed = true};
}

void prt_pack_panels(const prt_processor *processor, const prt_panels *b, prt_matrix source, size_t taps, size_t first,
                     size_t end, float *target)
{
    const prt_pack_kernels *kernels = prt_pack_kernels_for(processor->isa);
    const bool goes_by_rows = source.column_stride == 1 && taps == 1 && end - first > 1;
    const size_t rows = goes_by_rows ? PRT_PACKED_ROWS_AT_ONCE : b->k;

    PRT_ASSERT(end <= prt_panel_count(b) && b->k % taps == 0);
    for (size_t row = 0; row < b->k; row += rows)
        for (size_t column = first * b->nr; column < end * b->nr; column += b->nr) {
            const size_t n = PRT_MIN(b->n - column, b->nr), nr = prt_round_up(n, processor->lanes);

            kernels->pack_b(prt_matrix_at(source, row, column), PRT_MIN(b->k - row, rows), n, taps, nr,
                            target + column * b->k + row * nr);
        }
}

typedef struct pack_args {
    const prt_processor *processor;
    const prt_panels *b;
    prt_matrix source;
    size_t taps;
    ptrdiff_t source_stride;
    float *target;
} pack_args;

/* Panels are counted over all the matrices. */
static void pack_range(void *data, size_t worker, size_t first, size_t end)
{
    const pack_args *args = data;
    const size_t each = prt_panel_count(args->b);
    const prt_matrix corners = {.data = args->source.data,
                                .row_stride = args->source_stride}; /* a row for each matrix */

    (void)worker;
    for (size_t matrix = first / each; matrix * each < end; matrix++) {
        const prt_range panels = prt_range_in_group(first, end, matrix, each);
        prt_matrix source = args->source;

        source.data = prt_matrix_at(corners, matrix, 0).data;
        prt_pack_panels(args->processor, args->b, source, args->taps, panels.first, panels.end,
                        args->target + matrix * prt_panels_size(args->processor, args->b));
    }
}

void prt_pack_matrices(const prt_step *step, const prt_panels *b, prt_matrix source, size_t taps, size_t count,
                       ptrdiff_t source_stride, float *target)
{
    pack_args args = {.processor = prt_simd_processor(step),
                      .b = b,
                      .source = source,
                      .taps = taps,
                      .source_stride = source_stride,
                      .target = target};
    const size_t cycles = count * prt_panels_size(args.processor, b) / PRT_PACK_PER_CYCLE;

    prt_simd_split(step, count * prt_panel_count(b), 1, cycles, pack_range, &args);
}

prt_compact_panel prt_compact_panel_at(const prt_processor *processor, const prt_panels *b, size_t column)
{
    const prt_compact_panels *layout = b->blocks;
    const uint8_t *bytes = (const uint8_t *)b->data;
    const size_t size = b->format == PRT_WEIGHTS_FLOAT32 ? sizeof(float) : sizeof(uint16_t);

    if (!prt_format_has_blocks(b->format))
        return (prt_compact_panel){.format = b->format,
                                   .width = prt_round_up(PRT_MIN(b->n - column, b->nr), processor->lanes),
                                   .values = bytes + column * b->k * size};

    return (prt_compact_panel){.format = b->format,
                               .width = b->nr,
                               .values = bytes + column / b->nr * layout->blocks * layout->codes_stride,
                               .layout = layout};
}

/* Moving small matrices between halves in memory and floats in L1. */
#include <string.h>

#include "backends/simd/halves/halves.h"
#include "backends/simd/index/stored_rows.h"

static bool is_contiguous(const prt_half_matrix *matrix)
{
    return (matrix->columns == 1 || matrix->column_stride == 1) &&
           (matrix->rows == 1 || matrix->row_stride == (ptrdiff_t)matrix->columns);
}

static void gather(const prt_half_matrix *source, uint16_t *target)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)source->rows; row++, target += source->columns) {
        const uint16_t *first = source->data + row * source->row_stride;

        if (source->column_stride == 1) {
            memcpy(target, first, source->columns * sizeof *target);
            continue;
        }
        for (ptrdiff_t column = 0; column < (ptrdiff_t)source->columns; column++)
            target[column] = first[column * source->column_stride];
    }
}

prt_matrix prt_widen_tile(prt_isa isa, prt_half_matrix source, prt_float_tile *tile)
{
    uint16_t gathered[PRT_STAGE_FLOATS];

    if (source.row_stride == 0)
        source.rows = 1;
    if (source.column_stride == 0)
        source.columns = 1;
    PRT_ASSERT(source.rows * source.columns <= PRT_STAGE_FLOATS);
    if (!is_contiguous(&source)) {
        gather(&source, gathered);
        source.data = gathered;
    }
    prt_convert_stored(isa, source.data, PRT_FLOAT16, tile->elements, PRT_FLOAT32, source.rows * source.columns);
    return (prt_matrix){.data = tile->elements,
                        .row_stride = source.row_stride == 0 ? 0 : (ptrdiff_t)source.columns,
                        .column_stride = source.column_stride == 0 ? 0 : 1};
}

void prt_narrow_tile(prt_isa isa, const prt_float_tile *tile, prt_half_matrix target)
{
    const bool has_gaps = !is_contiguous(&target);
    uint16_t narrowed[PRT_STAGE_FLOATS];

    PRT_ASSERT(target.rows * target.columns <= PRT_STAGE_FLOATS);
    prt_convert_stored(isa, tile->elements, PRT_FLOAT32, has_gaps ? narrowed : target.data, PRT_FLOAT16,
                       target.rows * target.columns);
    for (size_t row = 0; has_gaps && row < target.rows; row++)
        memcpy(target.data + (ptrdiff_t)row * target.row_stride, narrowed + row * target.columns,
               target.columns * sizeof *narrowed);
}

/* The last vector overlaps the one before it. */
void prt_zip_halves(const uint16_t *even, const uint16_t *odd, size_t count, uint16_t *target)
{
    typedef uint16_t halves __attribute__((vector_size(16)));
    enum { LANES = sizeof(halves) / sizeof(uint16_t) };

    PRT_ASSERT(count >= LANES);
    for (size_t done = 0; done < count; done += LANES) {
        const size_t first = PRT_MIN(done, count - LANES);
        halves a, b;

        memcpy(&a, even + first, sizeof a);
        memcpy(&b, odd + first, sizeof b);

        const halves low = {a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
        const halves high = {a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        memcpy(target + 2 * first, &low, sizeof low);
        memcpy(target + 2 * first + LANES, &high, sizeof high);
    }
}

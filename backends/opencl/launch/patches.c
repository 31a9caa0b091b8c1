/* How much of a tensor one work-item takes. */
#include "backends/opencl/launch/launch.h"

/* Enough for a core to outweigh starting a work-item, and little enough to share a small tensor among cores. */
enum { CPU_BLOCK_VECTORS = 256 };

size_t prt_cl_cut_into(size_t columns, size_t rows, size_t column_span, size_t row_span, prt_cl_blocks *blocks)
{
    const size_t across = prt_divide_up(columns, column_span), down = prt_divide_up(rows, row_span);

    *blocks = (prt_cl_blocks){columns, rows, column_span, row_span, across, down};
    return across * down;
}

size_t prt_cl_cut(const prt_step *step, size_t width, size_t columns, size_t rows, prt_cl_blocks *blocks)
{
    const size_t budget =
        prt_cl_style_of(step)->variant != PRT_VARIANT_CPU ? 1 : CPU_BLOCK_VECTORS * (width == 1 ? 8 : 1);
    const size_t vectors = PRT_MIN(PRT_MAX(prt_divide_up(columns, width), 1), budget);

    return prt_cl_cut_into(columns, rows, vectors * width, budget / vectors, blocks);
}

unsigned prt_cl_move_width(const prt_step *step, prt_type stored, size_t length)
{
    const prt_cl_style *style = prt_cl_style_of(step);
    const size_t size = prt_type_size(stored);

    if (length < 4 || stored == PRT_COMPLEX64 || stored == PRT_COMPLEX128)
        return 1;
    /* As many bytes as a vector of floats has, which the slack after a tensor covers. */
    return PRT_MIN(PRT_MAX(style->width * sizeof(float) / size, 4), 16);
}

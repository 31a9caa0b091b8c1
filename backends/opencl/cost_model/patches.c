/* Vectors and patches for the kernels that stream through memory. A GPU's patch is one vector. */
#include "backends/opencl/cost_model.h"

enum {
    MIN_WIDTH = 4,            /* elements: the narrowest vector, which a shorter run would leave part empty */
    MAX_WIDTH = 16,           /* elements: OpenCL's widest vector */
    CPU_PATCH_VECTORS = 256,  /* vectors: outweighs starting a work-item, and still shares a small tensor among cores */
    CPU_PATCH_SCALARS = 2048, /* elements: as much data as that, with vectors of 8 */
    TRANSPOSED_SIDE = 48,  /* elements: a square of floats, read and written, takes 18 KiB of the first-level cache */
    SQUARE_GROUP_SIDE = 8, /* work-items: with vectors of 4 floats, a group reads and writes whole lines of 128 bytes */
    RANK_MULTIPLE = 4,     /* axes: rounding up to this saves programs, and an idle axis costs a few instructions */
    SHORT_ROW = 8,         /* elements: the loop over a shorter row costs more than its body */
    SWAPPED_SPAN = 384     /* elements: with SHORT_ROW rows, about as many as a transposed patch has */
};

bool prt_cl_suits_vectors(const prt_step *step, size_t length)
{
    return length >= MIN_WIDTH || step->is_resized;
}

unsigned prt_cl_move_width(const prt_step *step, prt_type stored, size_t length)
{
    /* As many bytes as a vector of floats has, which the slack after a tensor covers. */
    const size_t width = prt_cl_profile_of(step)->width * sizeof(float) / prt_type_size(stored);

    /* Complex numbers are moved as vectors already. */
    if (!prt_cl_suits_vectors(step, length) || stored == PRT_COMPLEX64 || stored == PRT_COMPLEX128)
        return 1;
    return PRT_MIN(PRT_MAX(width, MIN_WIDTH), MAX_WIDTH);
}

unsigned prt_cl_aligned_width(const prt_step *step, unsigned width, int64_t steps)
{
    while (!prt_cl_is_on_cpu(step) && width > MIN_WIDTH && (step->is_resized || (steps & (width - 1)) != 0))
        width /= 2;
    return width;
}

/* Only with whole vectors is a GPU's kernel so short that a third axis, often a batch of 1, is worth leaving out. */
size_t prt_cl_map_rank(const prt_step *step, size_t rank, bool has_whole_vectors)
{
    if (prt_cl_is_on_cpu(step) || step->is_resized || rank > PRT_CL_COMPILED_AXES)
        return prt_round_up(rank, RANK_MULTIPLE);
    return rank == 2 && !has_whole_vectors ? 3 : rank;
}

/* Larger elements would take too many registers. */
bool prt_cl_moves_lanes(const prt_step *step, size_t element_size)
{
    return !prt_cl_is_on_cpu(step) && element_size <= sizeof(float);
}

bool prt_cl_unrolls_row(const prt_step *step, size_t length)
{
    return prt_cl_is_on_cpu(step) && !prt_cl_suits_vectors(step, length);
}

size_t prt_cl_cut(const prt_step *step, size_t width, size_t columns, size_t rows, prt_cl_patches *patches)
{
    const size_t cpu_budget = width == 1 ? CPU_PATCH_SCALARS : CPU_PATCH_VECTORS;
    const size_t budget = prt_cl_is_on_cpu(step) ? cpu_budget : 1;
    const size_t vectors_across = PRT_MIN(PRT_MAX(prt_divide_up(columns, width), 1), budget);

    return prt_cl_cut_into(columns, rows, vectors_across * width, budget / vectors_across, patches);
}

size_t prt_cl_cut_transposed(prt_cl_builder *builder, size_t height, size_t columns, size_t rows,
                             prt_cl_patches *patches)
{
    if (prt_cl_is_on_cpu(builder->step))
        return prt_cl_cut_into(columns, rows, TRANSPOSED_SIDE, TRANSPOSED_SIDE, patches);
    if (rows >= SQUARE_GROUP_SIDE * height)
        builder->launch.max_group_columns = SQUARE_GROUP_SIDE;
    return prt_cl_cut_into(columns, rows, builder->width, height, patches);
}

bool prt_cl_swaps_axes(const prt_step *step, size_t width, size_t columns, size_t rows)
{
    return prt_cl_is_on_cpu(step) && width == 1 && columns < SHORT_ROW && rows > columns;
}

size_t prt_cl_cut_swapped(size_t columns, size_t rows, prt_cl_patches *patches)
{
    return prt_cl_cut_into(columns, rows, SWAPPED_SPAN, SHORT_ROW, patches);
}

/* AffineGrid. Along a line of the grid, each coordinate is a linear function of the position. */
#include "kernels/ops/image/affine_grid.h"

#include "backends/simd/claims.h"

static void fill_lines(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_shape *shape = &call->outputs[0]->shape;
    const bool align_corners = PRT_PARAMS(call, prt_affine_grid_params)->align_corners;
    const size_t rank = shape->rank - 2;
    const int64_t width = shape->dims[rank];
    const double left = prt_normalized_position(0, width, align_corners);
    const double step = prt_normalized_position(1, width, align_corners) - left;

    (void)worker;
    for (size_t line = first; line < end; line++) {
        double point[3] = {left};
        int64_t image = (int64_t)line;

        for (size_t column = 1; column < rank; column++) {
            point[column] =
                prt_normalized_position(image % shape->dims[rank - column], shape->dims[rank - column], align_corners);
            image /= shape->dims[rank - column];
        }
        for (size_t coordinate = 0; coordinate < rank; coordinate++) {
            const float *theta =
                (const float *)call->inputs[0]->data + ((size_t)image * rank + coordinate) * (rank + 1);
            float *target = (float *)call->outputs[0]->data + line * (size_t)width * rank + coordinate;
            const double slope = theta[0] * step;
            double start = theta[rank];

            for (size_t column = 0; column < rank; column++)
                start += theta[column] * point[column];
            for (int64_t x = 0; x < width; x++)
                target[(size_t)x * rank] = (float)(start + slope * (double)x);
        }
    }
}

static prt_status run_affine_grid(prt_step *step)
{
    const prt_tensor *grid = step->call.outputs[0];

    prt_simd_split(step, prt_shape_product(&grid->shape, 0, grid->shape.rank - 2), 1, prt_tensor_count(grid),
                   fill_lines, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_affine_grid(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "affine_grid", .run = run_affine_grid};

    claim->kernel = &kernel;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(AFFINE_GRID, prt_simd_claim_affine_grid);

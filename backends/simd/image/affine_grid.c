/* AffineGrid. Each line of the grid is a blend of two or three rows that depend only on theta. */
#include "kernels/ops/image/affine_grid.h"

#include "backends/simd/claims.h"
#include "kernels/simd/interpolate.h"

enum { MAX_RANK = 3 };

static size_t line_floats(const prt_shape *grid)
{
    return prt_shape_product(grid, grid->rank - 2, grid->rank);
}

/* The first row is the line at y = z = 0, and the others are what a unit of y and of z adds to it. */
static void make_rows(const prt_call *call, size_t image, float *rows)
{
    const prt_shape *shape = &call->outputs[0]->shape;
    const bool align_corners = PRT_PARAMS(call, prt_affine_grid_params)->align_corners;
    const size_t rank = shape->rank - 2, floats = line_floats(shape);
    const float *matrix = (const float *)call->inputs[0]->data + image * rank * (rank + 1);

    for (int64_t x = 0; x < shape->dims[rank]; x++) {
        const double position = prt_normalized_position(x, shape->dims[rank], align_corners);

        for (const float *theta = matrix; theta < matrix + rank * (rank + 1); theta += rank + 1, rows++) {
            rows[0] = (float)(theta[0] * position + theta[rank]);
            rows[floats] = theta[1];
            rows[2 * floats] = theta[2];
        }
    }
}

static void fill_lines(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_tensor *grid = step->call.outputs[0];
    const bool align_corners = PRT_PARAMS(&step->call, prt_affine_grid_params)->align_corners;
    const size_t rank = grid->shape.rank - 2, floats = line_floats(&grid->shape);
    const int64_t height = grid->shape.dims[rank - 1], depth = rank == MAX_RANK ? grid->shape.dims[1] : 1;
    const prt_interpolate_kernels *kernels = prt_interpolate_kernels_for(prt_simd_isa(step));
    float *scratch = prt_simd_scratch(step, worker), weights[MAX_RANK] = {1};
    const float *const rows[MAX_RANK] = {scratch, scratch + floats, scratch + 2 * floats};

    for (size_t slice = first / (size_t)height; slice * (size_t)height < end; slice++) {
        const prt_range own = prt_range_in_group(first, end, slice, (size_t)height);

        make_rows(&step->call, slice / (size_t)depth, scratch);
        weights[2] = (float)prt_normalized_position((int64_t)slice % depth, depth, align_corners);
        for (size_t y = own.first; y < own.end; y++) {
            weights[1] = (float)prt_normalized_position((int64_t)y, height, align_corners);
            kernels->blend(rows, weights, rank, floats, (float *)grid->data + (slice * (size_t)height + y) * floats);
        }
    }
}

static prt_status bind_affine_grid(prt_step *step)
{
    return prt_simd_reserve(step, prt_saturating_multiply(line_floats(&step->call.outputs[0]->shape), MAX_RANK));
}

static prt_status run_affine_grid(prt_step *step)
{
    const prt_tensor *grid = step->call.outputs[0];

    prt_simd_split(step, prt_shape_product(&grid->shape, 0, grid->shape.rank - 2), 1, prt_tensor_count(grid),
                   fill_lines, step);
    return PRT_OK;
}

const char *prt_simd_claim_affine_grid(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "affine_grid", .bind = bind_affine_grid, .run = run_affine_grid};

    claim->kernel = &kernel;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(AFFINE_GRID, prt_simd_claim_affine_grid);

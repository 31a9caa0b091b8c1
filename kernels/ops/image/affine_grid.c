/* AffineGrid: the grid with which GridSample applies an affine transform. */
#include "kernels/ops/image/affine_grid.h"

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/expect.h"

static prt_status parse_affine_grid(prt_parse *parse)
{
    prt_affine_grid_params *params = parse->params;

    params->align_corners = prt_attribute_flag(parse, "align_corners", false);
    return PRT_OK;
}

static prt_status infer_affine_grid(prt_call *call)
{
    prt_shape size;
    prt_ints lengths;

    PRT_TRY(prt_input_ints(call, 1, &lengths));
    if (lengths.count != 4 && lengths.count != 5)
        return prt_fail(call->error, PRT_INVALID_MODEL, "size has %zu entries, but must have 4 or 5", lengths.count);
    PRT_TRY(prt_shape_from_ints(call, lengths, &size));

    const int64_t spatial_rank = (int64_t)size.rank - 2;
    prt_shape shape = {1, {size.dims[0]}};
    PRT_TRY(prt_expect_operand(call, 0, "theta", &(prt_shape){3, {size.dims[0], spatial_rank, spatial_rank + 1}}));
    prt_shape_extend(&shape, &size, 2, size.rank);
    prt_shape_append(&shape, spatial_rank);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static prt_status run_affine_grid(prt_call *call)
{
    const bool align_corners = PRT_PARAMS(call, prt_affine_grid_params)->align_corners;
    const prt_tensor *theta = call->inputs[0];
    prt_tensor *grid = call->outputs[0];
    const size_t spatial_rank = grid->shape.rank - 2;
    int64_t index[PRT_MAX_RANK] = {0};
    size_t element = 0;

    do {
        /* theta is [image, coordinate, spatial_rank + 1], and its last column is the translation. */
        const size_t image = (size_t)index[0], coordinate = (size_t)index[spatial_rank + 1];
        const size_t row = (image * spatial_rank + coordinate) * (spatial_rank + 1);
        double sum = prt_get_double(theta, row + spatial_rank);

        for (size_t column = 0; column < spatial_rank; column++) {
            const int64_t length = grid->shape.dims[spatial_rank - column], position = index[spatial_rank - column];

            sum += prt_get_double(theta, row + column) * prt_normalized_position(position, length, align_corners);
        }
        prt_set_double(grid, element++, sum);
    } while (prt_next_index(&grid->shape, index));
    return PRT_OK;
}

PRT_OPERATOR(onnx, AffineGrid, .since = 20, .family = PRT_FAMILY_AFFINE_GRID, .types = PRT_FLOAT_TYPES, .min_inputs = 2,
             .max_inputs = 2, .shape_inputs = PRT_INPUT(1), .params_size = sizeof(prt_affine_grid_params),
             .parse = parse_affine_grid, .infer = infer_affine_grid, .run = run_affine_grid);

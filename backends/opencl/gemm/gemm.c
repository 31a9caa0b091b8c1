#include "backends/opencl/gemm/gemm.h"

#include "backends/opencl/gemm/tuning.h"

/* Folds a batch axis into the rows, if the matrices on it share their weights and follow one another in every tensor.
 */
static bool merge_into_rows(prt_cl_product *product, size_t axis)
{
    const size_t row_axis = product->right.batch.rank, count = 2 + product->chain.operand_count;
    int64_t *rows[2 + PRT_CL_MAX_OPERANDS] = {&product->output_strides.row, &product->left_strides.row};
    int64_t matrices[2 + PRT_CL_MAX_OPERANDS] = {product->output_strides.batch[axis],
                                                 product->left_strides.batch[axis]};

    if (product->table.place != PRT_CL_NOWHERE || product->right.batch_strides[axis] != 0)
        return false;
    for (size_t i = 2; i < count; i++) {
        rows[i] = &product->chain.operands[i - 2].strides[row_axis];
        matrices[i] = product->chain.operands[i - 2].strides[axis];
    }
    for (size_t i = 0; i < count; i++) {
        if (product->rows == 1)
            *rows[i] = matrices[i];
        else if (matrices[i] != *rows[i] * (int64_t)product->rows)
            return false;
    }
    product->rows *= (size_t)product->right.batch.dims[axis];
    return true;
}

/* Returns the number of matrices that remain. */
static size_t describe_batch(prt_cl_product *product, prt_cl_product_arguments *arguments)
{
    size_t count = 1;

    for (size_t axis = product->right.batch.rank; axis-- > 0;) {
        const int64_t length = product->right.batch.dims[axis];

        if (length == 1 || merge_into_rows(product, axis))
            continue;

        prt_cl_batch_axis *kept = &arguments->batch[arguments->batch_rank++];

        *kept = (prt_cl_batch_axis){.length = length,
                                    .output = (int)product->output_strides.batch[axis],
                                    .left = (int)product->left_strides.batch[axis],
                                    .right = (int)product->right.batch_strides[axis]};
        for (size_t i = 0; i < product->chain.operand_count; i++)
            kept->operands[i] = (int)product->chain.operands[i].strides[axis];
        count *= (size_t)length;
    }
    return count;
}

static prt_status add_tiles(prt_step *step, const prt_cl_product *product, const prt_cl_tile *tile, size_t matrices,
                            prt_cl_product_arguments *arguments)
{
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, tile->is_staged ? &prt_cl_file_gemm_local : &prt_cl_file_gemm_direct);
    builder.job.group = tile->group;
    builder.is_group_fixed = tile->is_staged || tile->parts > 1;
    prt_cl_define(&builder, "ROWS", tile->rows);
    prt_cl_define(&builder, "VECTORS", tile->vectors);
    prt_cl_define(&builder, "PARTS", tile->parts);
    prt_cl_define(&builder, "HALF_ARITHMETIC",
                  prt_cl_style_of(step)->has_half_arithmetic && builder.width == 4 &&
                      product->left.stored == PRT_FLOAT16 && product->right.slot.stored == PRT_FLOAT16);
    prt_cl_define(&builder, "PANEL", (int64_t)product->right.width);
    prt_cl_define(&builder, "GATHERED", product->table.place != PRT_CL_NOWHERE);
    prt_cl_tensor(&builder, "output", product->output);
    prt_cl_tensor(&builder, "left", product->left);
    prt_cl_tensor(&builder, "right", product->right.slot);
    prt_cl_tensor(&builder, "table", (prt_cl_slot){product->table.place, PRT_INT32, 0, product->table.buffer, 0});
    prt_cl_write_epilogue(&builder, &product->chain, product->right.batch.rank, &arguments->epilogue);

    const size_t column_span = tile->is_staged ? product->right.width : tile->vectors * builder.width;
    const size_t blocks =
        prt_cl_cut_into(product->right.columns, product->rows, column_span, tile->row_span, &arguments->blocks);

    arguments->tiles = blocks * matrices;
    if (tile->parts > 1)
        return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, prt_divide_up(blocks * matrices, tile->group / tile->parts),
                              arguments, sizeof *arguments);
    return prt_cl_add_job(&builder, tile->is_staged ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM, blocks * matrices,
                          arguments, sizeof *arguments);
}

prt_status prt_cl_add_tiled_product(prt_step *step, prt_cl_product *product, const prt_cl_tile *tile)
{
    prt_cl_product_arguments arguments = {.depth = (int)product->depth, .taps = (int)product->taps};
    prt_cl_tile best;

    if (product->rows * product->right.columns * prt_shape_count(&product->right.batch) == 0)
        return PRT_OK;

    const size_t matrices = describe_batch(product, &arguments);
    const prt_cl_problem problem = {matrices, product->rows, product->right.columns, product->taps * product->depth,
                                    product->right.slot.stored == PRT_FLOAT16};

    arguments.output_stride = (int)product->output_strides.row;
    arguments.left_stride = (int)product->left_strides.row;
    if (tile != NULL)
        return add_tiles(step, product, tile, matrices, &arguments);
    PRT_TRY(prt_cl_choose_tile(step, &problem, &best));

    const prt_status status = add_tiles(step, product, &best, matrices, &arguments);

    /* The device may not allow this kernel so large a work-group. A tile that shares nothing takes any. */
    if (status != PRT_LIMIT_EXCEEDED)
        return status;
    best = (prt_cl_tile){.rows = 2, .vectors = 1, .group = prt_cl_style_of(step)->group, .row_span = 2, .parts = 1};
    return add_tiles(step, product, &best, matrices, &arguments);
}

prt_status prt_cl_add_product(prt_step *step, prt_cl_product *product)
{
    return prt_cl_add_tiled_product(step, product, NULL);
}

/* Describes a GEMM's launch: folds what it can of the batch into M, has a tile chosen, and takes that tile's kernel. */
#include "backends/opencl/gemm/gemm.h"

#include "backends/opencl/gemm/tuning.h"

/* The strides of one tensor between rows, and between the matrices on one batch axis. */
typedef struct stride_pair {
    int64_t *row, matrix;
} stride_pair;

/* Folds a batch axis into M, if the matrices on it share their B, and follow one another in every other tensor. */
static bool merge_into_rows(prt_cl_gemm *gemm, size_t axis)
{
    const size_t row_axis = gemm->b.batch.rank;
    stride_pair tensors[2 + PRT_CL_MAX_OPERANDS] = {{&gemm->output_strides.row, gemm->output_strides.batch[axis]},
                                                    {&gemm->a_strides.row, gemm->a_strides.batch[axis]}};
    size_t count = 2;

    if (gemm->indirection.place != PRT_CL_NOWHERE || gemm->b.batch_strides[axis] != 0)
        return false;
    for (size_t i = 0; i < gemm->epilogue.operand_count; i++) {
        int64_t *strides = gemm->epilogue.operands[i].strides;

        tensors[count++] = (stride_pair){&strides[row_axis], strides[axis]};
    }
    for (size_t i = 0; i < count; i++) {
        /* A single row has no stride of its own, so it takes that of the matrices. */
        if (gemm->m == 1)
            *tensors[i].row = tensors[i].matrix;
        else if (tensors[i].matrix != *tensors[i].row * (int64_t)gemm->m)
            return false;
    }
    gemm->m *= (size_t)gemm->b.batch.dims[axis];
    return true;
}

/* Returns the number of matrices that remain. */
static size_t describe_batch(prt_cl_gemm *gemm, prt_cl_gemm_args *args)
{
    size_t count = 1;

    for (size_t axis = gemm->b.batch.rank; axis-- > 0;) {
        const int64_t length = gemm->b.batch.dims[axis];

        if (length == 1 || merge_into_rows(gemm, axis))
            continue;
        PRT_ASSERT(args->batch_rank < PRT_CL_MAX_BATCH_AXES);

        prt_cl_batch_axis *kept = &args->batch[args->batch_rank++];

        *kept = (prt_cl_batch_axis){.length = length,
                                    .output = (int)gemm->output_strides.batch[axis],
                                    .a = (int)gemm->a_strides.batch[axis],
                                    .b = (int)gemm->b.batch_strides[axis]};
        for (size_t i = 0; i < gemm->epilogue.operand_count; i++)
            kept->operands[i] = (int)gemm->epilogue.operands[i].strides[axis];
        count *= (size_t)length;
    }
    return count;
}

static const prt_cl_file *kernel_for(const prt_cl_profile *profile, const prt_cl_tile *tile)
{
    if (profile->variant == PRT_VARIANT_CPU)
        return &prt_cl_file_gemm_cpu;
    if (tile->uses_local_memory)
        return &prt_cl_file_gemm_local;
    return tile->k_splits > 1 ? &prt_cl_file_gemm_split_k : &prt_cl_file_gemm_direct;
}

static prt_status add_tiles(prt_step *step, const prt_cl_gemm *gemm, const prt_cl_tile *tile, size_t matrices,
                            prt_cl_gemm_args *args)
{
    const prt_cl_profile *profile = prt_cl_profile_of(step);
    const bool has_halves = gemm->a.stored == PRT_FLOAT16 && gemm->b.slot.stored == PRT_FLOAT16;
    const bool group_cooperates = tile->uses_local_memory || tile->k_splits > 1;
    prt_cl_slot indirection = gemm->indirection;
    prt_cl_builder builder;

    PRT_ASSERT(gemm->b.width % (tile->vectors * profile->width) == 0);
    PRT_ASSERT(gemm->taps == 1 || indirection.place != PRT_CL_NOWHERE);

    /* The kernel declares this tensor even where there is none. */
    indirection.stored = PRT_INT32;
    prt_cl_begin(&builder, step, kernel_for(profile, tile));
    builder.launch.group_size = tile->group_size;
    builder.is_group_fixed = group_cooperates;
    prt_cl_define(&builder, "TILE_ROWS", tile->rows);
    prt_cl_define(&builder, "TILE_VECTORS", tile->vectors);
    prt_cl_define(&builder, "K_SPLITS", tile->k_splits);
    prt_cl_define(&builder, "HALF_ARITHMETIC", profile->has_half_arithmetic && profile->width == 4 && has_halves);
    prt_cl_define(&builder, "PANEL_WIDTH", (int64_t)gemm->b.width);
    prt_cl_define(&builder, "INDIRECT", indirection.place != PRT_CL_NOWHERE);
    prt_cl_tensor(&builder, "output", gemm->output);
    prt_cl_tensor(&builder, "a", gemm->a);
    prt_cl_tensor(&builder, "b", gemm->b.slot);
    prt_cl_tensor(&builder, "indirection", indirection);
    prt_cl_write_epilogue(&builder, &gemm->epilogue, gemm->b.batch.rank, &args->epilogue);

    const size_t column_span = tile->uses_local_memory ? gemm->b.width : tile->vectors * profile->width;
    const size_t patches = matrices * prt_cl_cut_into(gemm->b.n, gemm->m, column_span, tile->row_span, &args->patches);
    const size_t patches_per_item = tile->k_splits > 1 ? tile->group_size / tile->k_splits : 1;

    args->tile_count = patches;
    return prt_cl_add_launch(&builder, group_cooperates ? PRT_CL_EACH_GROUP : PRT_CL_EACH_PATCH,
                             prt_divide_up(patches, patches_per_item), args, sizeof *args);
}

prt_status prt_cl_add_gemm_with_tile(prt_step *step, prt_cl_gemm *gemm, const prt_cl_tile *tile)
{
    prt_cl_gemm_args args = {.k = (int)gemm->k, .taps = (int)gemm->taps};
    prt_cl_tile best;

    if (gemm->m * gemm->b.n * prt_shape_count(&gemm->b.batch) == 0)
        return PRT_OK;

    const size_t matrices = describe_batch(gemm, &args);
    const prt_cl_problem problem = {.batch = matrices,
                                    .m = gemm->m,
                                    .n = gemm->b.n,
                                    .k = gemm->taps * gemm->k,
                                    .is_half = gemm->b.slot.stored == PRT_FLOAT16};

    args.output_stride = (int)gemm->output_strides.row;
    args.a_stride = (int)gemm->a_strides.row;
    if (tile != NULL)
        return add_tiles(step, gemm, tile, matrices, &args);
    PRT_TRY(prt_cl_choose_tile(step, &problem, &best));

    const prt_status status = add_tiles(step, gemm, &best, matrices, &args);

    /* The device may not allow this kernel so large a work-group. A tile that shares nothing takes any. */
    if (status != PRT_LIMIT_EXCEEDED)
        return status;
    best = prt_cl_fallback_tile(prt_cl_profile_of(step));
    return add_tiles(step, gemm, &best, matrices, &args);
}

prt_status prt_cl_add_gemm(prt_step *step, prt_cl_gemm *gemm)
{
    return prt_cl_add_gemm_with_tile(step, gemm, NULL);
}

const char *prt_cl_check_batch(const prt_shape *batch)
{
    size_t long_axes = 0;

    for (size_t axis = 0; axis < batch->rank; axis++)
        long_axes += batch->dims[axis] > 1;
    return long_axes > PRT_CL_MAX_BATCH_AXES ? "the device kernel takes at most 4 batch axes" : NULL;
}

void prt_cl_request_rows(prt_layout_request *request, const prt_tensor *tensor)
{
    const size_t rank = tensor->shape.rank;
    const bool has_rows = rank == 0 || tensor->shape.dims[rank - 1] == 1 || tensor->strides[rank - 1] == 1;

    request->layout = has_rows ? PRT_LAYOUT_ANY : PRT_LAYOUT_CONTIGUOUS;
}

int prt_cl_add_matrix_operand(prt_cl_epilogue *epilogue, prt_cl_slot slot, size_t batch_rank,
                              const prt_matrix_strides *strides)
{
    const int number = prt_cl_add_operand(epilogue, slot, strides->batch, batch_rank);

    epilogue->operands[number].strides[batch_rank] = strides->row;
    epilogue->operands[number].strides[batch_rank + 1] = strides->column;
    return number;
}

/* Describes a GEMM's launch: folds what it can of the batch into M, has a tile chosen, and takes that tile's kernel. */
#include "backends/opencl/gemm/gemm.h"

#include "backends/opencl/gemm/tuning.h"
#include "backends/opencl/launch/factors.h"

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

static const prt_cl_file *kernel_for(const prt_step *step, const prt_cl_tile *tile)
{
    if (prt_cl_is_on_cpu(step))
        return &prt_cl_file_gemm_cpu;
    return tile->uses_local_memory ? &prt_cl_file_gemm_local : &prt_cl_file_gemm_direct;
}

/* The `steps` of prt_cl_vector_tensor, for matrices with rows of `length`. */
static int64_t steps_of(const prt_cl_gemm *gemm, const prt_matrix_strides *strides, size_t length)
{
    int64_t steps = (int64_t)length | strides->row;

    for (size_t axis = 0; axis < gemm->b.batch.rank; axis++)
        steps |= gemm->b.batch.dims[axis] > 1 ? strides->batch[axis] : 0;
    return gemm->b.has_open_sizes ? 1 : steps;
}

/* What compact_b.cl calls B_BITS. */
static int compact_bits(const prt_cl_panels *b)
{
    static const int bits[] = {[PRT_WEIGHTS_BFLOAT16] = 16, [PRT_WEIGHTS_8_BIT] = 8, [PRT_WEIGHTS_4_BIT] = 4};

    return bits[b->compact.format];
}

static void describe_format(prt_cl_builder *builder, const prt_cl_panels *b, prt_cl_gemm_args *args)
{
    const prt_compact_panels *layout = &b->compact;

    prt_cl_define(builder, "B_BITS", compact_bits(b));
    if (!prt_format_has_blocks(layout->format))
        return;
    prt_cl_define(builder, "B_BLOCK_SIZE", layout->blocks > 1 ? (int64_t)layout->block_size : 0);
    prt_cl_define(builder, "B_HALF_SCALES", layout->has_half_scales);
    prt_cl_define(builder, "B_ZERO_POINT", layout->has_zero_points ? -1 : layout->zero_point);
    args->blocks = (prt_cl_blocks){.count = layout->blocks,
                                   .words = layout->words,
                                   .scales_start = layout->scales_start,
                                   .zero_points_start = layout->zero_points_start};
}

static void declare_tensors(prt_cl_builder *builder, const prt_cl_gemm *gemm, prt_cl_gemm_args *args)
{
    const bool is_general = prt_cl_is_on_cpu(builder->step) || gemm->b.has_open_sizes || args->batch_rank > 1;
    const bool is_widened =
        gemm->b.compact.format != PRT_WEIGHTS_FLOAT32 && builder->step->precision != PRT_PRECISION_FP16;
    const bool in_half = !is_widened && prt_cl_multiplies_in_half(builder->step, gemm->b.slot.stored);
    prt_cl_slot indirection = gemm->indirection;

    /* The kernel declares this tensor even where there is none. */
    indirection.stored = PRT_INT32;
    prt_cl_define(builder, "BATCH_AXES", is_general ? PRT_CL_MAX_BATCH_AXES : args->batch_rank);
    prt_cl_define(builder, "HALF_ARITHMETIC", in_half);
    prt_cl_define(builder, "SHORT_SUMS", in_half && prt_cl_prefers_short_sums(prt_cl_profile_of(builder->step)));
    prt_cl_define(builder, "PANEL_WIDTH", (int64_t)gemm->b.width);
    prt_cl_define(builder, "INDIRECT", indirection.place != PRT_CL_NOWHERE);
    prt_cl_define(builder, "PADDED", gemm->zeros != 0);
    prt_cl_vector_tensor(builder, "output", gemm->output, steps_of(gemm, &gemm->output_strides, gemm->b.n));

    /* A cursor in an image cannot point to the zeros. */
    prt_cl_factor_tensor(builder, "a", gemm->a, steps_of(gemm, &gemm->a_strides, gemm->k), gemm->zeros == 0);
    prt_cl_factor_tensor(builder, "b", gemm->b.slot, (int64_t)gemm->b.width, compact_bits(&gemm->b) == 0);
    describe_format(builder, &gemm->b, args);
    prt_cl_tensor(builder, "indirection", indirection);
    prt_cl_write_epilogue(builder, &gemm->epilogue, gemm->b.batch.rank, &args->epilogue);
}

/* For a GEMM whose batch is described in `args`. Without `matrices`, it only builds the program. */
static prt_status add_tiles(prt_step *step, const prt_cl_gemm *gemm, const prt_cl_tile *tile, size_t matrices,
                            prt_cl_gemm_args *args)
{
    const size_t tile_columns = tile->vectors * prt_cl_profile_of(step)->width, k = gemm->taps * gemm->k;
    const size_t column_span = prt_cl_column_span(prt_cl_profile_of(step), tile, gemm->b.width);
    const size_t splits = PRT_MAX(tile->k_splits, 1);
    const bool shares_patch = tile->uses_local_memory || tile->k_splits > 0;
    const bool takes_octets = gemm->m == 1 && prt_format_has_blocks(gemm->b.compact.format);
    prt_cl_builder builder;

    PRT_ASSERT(gemm->b.width % column_span == 0 && column_span % tile_columns == 0);
    PRT_ASSERT(gemm->taps == 1 || gemm->indirection.place != PRT_CL_NOWHERE);
    prt_cl_begin(&builder, step, kernel_for(step, tile));
    builder.launch.group_size = tile->group_size;
    builder.launch.max_group_columns = PRT_CL_GROUP_TILES_ACROSS;
    builder.launch.item_cost = (uint64_t)k * column_span * tile->row_span;
    builder.is_group_fixed = shares_patch;
    prt_cl_define(&builder, "TILE_ROWS", tile->rows);
    prt_cl_define(&builder, "TILE_VECTORS", tile->vectors);
    prt_cl_define(&builder, "TILES_ACROSS", (int64_t)(column_span / tile_columns));
    declare_tensors(&builder, gemm, args);
    args->split_bits = __builtin_ctz(splits);
    args->split_length = prt_round_up(prt_divide_up(k, splits), takes_octets ? PRT_BLOCK_GRAIN : PRT_CL_GPU_WIDTH);

    const size_t patches = matrices * prt_cl_cut_into(gemm->b.n, gemm->m, column_span, tile->row_span, &args->patches);

    return prt_cl_add_launch(&builder, shares_patch ? PRT_CL_EACH_GROUP : PRT_CL_EACH_PATCH, patches, args,
                             sizeof *args);
}

/* Builds the programs that other sizes would take, so that binding again compiles nothing. One that fails here fails
 * again if it is ever needed. */
static void prepare_other_sizes(const prt_step *step, const prt_cl_gemm *gemm, const prt_cl_problem *problem,
                                prt_cl_gemm_args *args)
{
    prt_cl_tile tiles[PRT_CL_MAX_TILES];
    const size_t count = prt_cl_list_open_tiles(prt_cl_device_of(step), problem, tiles);

    for (size_t i = 0; i < count; i++) {
        prt_cl_state state = {0};
        prt_step apart = prt_cl_step_apart(step, &state);

        apart.call.error = NULL;
        add_tiles(&apart, gemm, &tiles[i], 0, args);
        prt_cl_release(&apart);
    }
}

/* The kernel's code that tuning must tell apart, beside the sizes. */
static uint32_t form_of(const prt_cl_gemm *gemm)
{
    const bool is_indirect = gemm->indirection.place != PRT_CL_NOWHERE;

    return (gemm->b.slot.stored == PRT_FLOAT16) | is_indirect << 1 | (gemm->zeros != 0) << 2 |
           gemm->epilogue.stage_count << 3 | (uint32_t)compact_bits(&gemm->b) << 8;
}

prt_status prt_cl_add_gemm_with_tile(prt_step *step, prt_cl_gemm *gemm, const prt_cl_tile *tile)
{
    prt_cl_gemm_args args = {.k = (int)gemm->k, .taps = (int)gemm->taps, .zeros = gemm->zeros};
    const prt_cl_gemm given = *gemm;
    prt_cl_tile best;

    if (gemm->m * gemm->b.n * prt_shape_count(&gemm->b.batch) == 0)
        return PRT_OK;

    const size_t matrices = describe_batch(gemm, &args);
    const prt_cl_problem problem = {.batch = matrices,
                                    .m = gemm->m,
                                    .n = gemm->b.n,
                                    .k = gemm->taps * gemm->k,
                                    .panel_width = gemm->b.width,
                                    .form = form_of(gemm),
                                    .has_open_m = prt_cl_has_open_sizes(step),
                                    .has_open_k = gemm->b.has_open_sizes};

    args.output_stride = (int)gemm->output_strides.row;
    args.a_stride = (int)gemm->a_strides.row;
    if (tile != NULL)
        return add_tiles(step, gemm, tile, matrices, &args);
    if (problem.has_open_m)
        prepare_other_sizes(step, gemm, &problem, &args);
    PRT_TRY(prt_cl_choose_tile(step, &given, &problem, &best));

    const prt_status status = add_tiles(step, gemm, &best, matrices, &args);

    /* The device may not allow this kernel so large a work-group. A tile that shares nothing takes any. */
    if (status != PRT_LIMIT_EXCEEDED)
        return status;
    best = prt_cl_plain_tile(prt_cl_profile_of(step));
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

/* Packs the integer GEMM's weights, and describes its launch. */
#include "backends/opencl/ops/quantized/int8_gemm.h"

#include "backends/opencl/gemm/gemm.h"

enum { QUAD = 4, LONG_RUN = 16, UNSIGNED_SHIFT = 128 };

/* The packed matrices, in words. */
typedef struct panels {
    prt_cl_int8_channels channels;
    size_t width, height, matrix_size;
} panels;

static panels lay_out_panels(const prt_step *step, const prt_cl_int8_matrices *matrices)
{
    const size_t tile_columns = prt_cl_int8_panel_columns(prt_cl_profile_of(step));
    const size_t padded_n = prt_round_up(matrices->n, tile_columns);
    const size_t height = matrices->taps * prt_divide_up(matrices->k, QUAD) + 1;
    const bool is_unsigned = prt_qgemm_input(&step->call, PRT_QGEMM_B)->type == PRT_UINT8;

    /* A core streams through one tile's columns. A GPU's neighbouring work-items read one row of all the columns. */
    return (panels){.channels = {.groups = matrices->has_own_channels ? matrices->count : 1,
                                 .n = matrices->n,
                                 .padded_n = padded_n,
                                 .b_shift = is_unsigned ? UNSIGNED_SHIFT : 0},
                    .width = prt_cl_is_on_cpu(step) ? tile_columns : padded_n,
                    .height = height,
                    .matrix_size = height * padded_n};
}

static prt_status add_packing(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source)
{
    const prt_cl_int8_matrices *matrices = data;
    const panels packed = lay_out_panels(step, matrices);
    prt_cl_int8_pack_args args = {.n = (int)matrices->n,
                                  .k = (int)matrices->k,
                                  .taps = (int)matrices->taps,
                                  .shift = packed.channels.b_shift,
                                  .matrix_stride = (int)(matrices->taps * matrices->k * matrices->n),
                                  .column_stride = (int)matrices->column_stride,
                                  .k_stride = (int)matrices->k_stride,
                                  .tap_stride = (int)matrices->tap_stride,
                                  .panel_width = (int)packed.width,
                                  .panel_height = (int)packed.height,
                                  .zero_point_step = matrices->has_own_channels ? (int)packed.channels.padded_n : 0};
    prt_cl_int8_epilogue epilogue;
    prt_cl_builder builder;

    PRT_TRY(prt_cl_describe_int8_epilogue(step, &packed.channels, &epilogue));
    target.stored = PRT_INT32;
    prt_cl_begin(&builder, step, &prt_cl_file_int8_pack);
    builder.launch.item_cost = 8 * QUAD * packed.height;
    prt_cl_tensor(&builder, "output", target);
    prt_cl_tensor(&builder, "input", prt_cl_raw(step, source));
    prt_cl_tensor(&builder, "zero_points",
                  prt_cl_advanced(epilogue.parameters, (int64_t)PRT_CL_B_ZERO_POINTS * epilogue.args.parameter_stride));

    const size_t columns = prt_cl_cut_into(packed.channels.padded_n, 1, 1, 1, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, columns * matrices->count, &args, sizeof args);
}

prt_status prt_cl_pack_int8(prt_step *step, const prt_cl_int8_matrices *matrices, void **packed)
{
    const size_t input = prt_qgemm_position(&step->call, PRT_QGEMM_B);
    const size_t bytes = matrices->count * lay_out_panels(step, matrices).matrix_size * QUAD;

    return prt_cl_run_packer(step, input, step->call.inputs[input]->constness == PRT_CONSTANT ? bytes : 0, add_packing,
                             matrices, packed);
}

/* How many consecutive elements of A every load can take, with the alignment that a GPU needs for that. */
static unsigned choose_run(prt_cl_builder *builder, const prt_cl_int8_gemm *gemm, prt_cl_int8_products products)
{
    const unsigned width = builder->width;
    const prt_cl_slot a = prt_cl_input(builder->step, 0);
    unsigned run = prt_cl_int8_takes_long_runs(products) ? LONG_RUN : QUAD;

    if (gemm->args.k_stride != 1 || gemm->b.k % QUAD != 0)
        return 1;
    if (prt_cl_is_on_cpu(builder->step))
        return width;
    for (; run > 1; run /= QUAD) {
        builder->width = run;
        if (prt_cl_is_aligned(builder, a, gemm->a_steps | (int64_t)gemm->b.k))
            break;
    }
    builder->width = width;
    return run;
}

typedef struct operands {
    prt_cl_int8_epilogue epilogue;
    prt_cl_slot b, indirection;
} operands;

static prt_status add_tiles(prt_step *step, prt_cl_int8_gemm *gemm, const operands *given, prt_cl_int8_tile tile)
{
    prt_cl_int8_gemm_args *args = &gemm->args;
    prt_cl_slot a = prt_cl_input(step, 0);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, prt_cl_is_on_cpu(step) ? &prt_cl_file_int8_gemm_cpu : &prt_cl_file_int8_gemm);

    const unsigned run = choose_run(&builder, gemm, tile.products);
    const size_t columns = (size_t)tile.shared_tiles * tile.vectors * builder.width;
    const bool empties_partial_sums = !prt_cl_is_on_cpu(step) && tile.products == PRT_CL_FLOAT_PRODUCTS &&
                                      gemm->b.taps * gemm->b.k > PRT_CL_EXACT_PRODUCTS;

    a.alignment = run == 1 || prt_cl_is_on_cpu(step) ? 0 : run;
    builder.is_group_fixed = tile.splits_k;
    builder.launch.item_cost = 2 * (uint64_t)tile.rows * columns * gemm->b.taps * prt_round_up(gemm->b.k, QUAD);
    if (tile.products == PRT_CL_KHR_DOT_PRODUCTS)
        prt_cl_write(&builder, PRT_CL_OPENCL_C_3);
    prt_cl_define(&builder, "FLOAT_PRODUCTS", tile.products == PRT_CL_FLOAT_PRODUCTS);
    prt_cl_define(&builder, "KHR_DOT_PRODUCTS", tile.products == PRT_CL_KHR_DOT_PRODUCTS);
    prt_cl_define(&builder, "ARM_DOT_PRODUCTS", tile.products == PRT_CL_ARM_DOT_PRODUCTS);
    prt_cl_define(&builder, "PTX_DOT_PRODUCTS", tile.products == PRT_CL_PTX_DOT_PRODUCTS);
    prt_cl_define(&builder, "EMPTIES_PARTIAL_SUMS", empties_partial_sums);
    prt_cl_define(&builder, "TILE_ROWS", tile.rows);
    prt_cl_define(&builder, "TILE_VECTORS", tile.vectors);
    prt_cl_define(&builder, "SHARED_TILES", tile.shared_tiles);
    prt_cl_define(&builder, "WINDOW_AXES", (int64_t)gemm->window_axes);
    prt_cl_define(&builder, "RUN", run);
    prt_cl_define(&builder, "A_IS_SIGNED", a.stored == PRT_INT8);
    prt_cl_int8_epilogue_tensors(&builder, &given->epilogue, (int64_t)gemm->b.n);
    prt_cl_tensor(&builder, "a", a);
    prt_cl_vector_tensor(&builder, "b", given->b, 0);
    prt_cl_tensor(&builder, "indirection", given->indirection);

    const size_t items = prt_cl_cut_into(gemm->b.n, gemm->m, columns, tile.rows, &args->patches) * gemm->groups;

    return prt_cl_add_launch(&builder, tile.splits_k ? PRT_CL_EACH_GROUP : PRT_CL_EACH_PATCH, items, args,
                             sizeof *args);
}

prt_status prt_cl_add_int8_gemm(prt_step *step, prt_cl_int8_gemm *gemm)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const panels packed = lay_out_panels(step, &gemm->b);
    const prt_cl_problem problem = {.batch = gemm->groups, .m = gemm->m, .n = gemm->b.n, .k = gemm->b.k};
    const prt_cl_int8_tile tile = prt_cl_choose_int8_tile(device, &problem, gemm->window_axes > 0, true);
    operands given = {.b = {.place = PRT_CL_BUFFER, .stored = PRT_INT32, .buffer = (cl_mem)step->packed}};

    if (step->packed == NULL) {
        given.b = prt_cl_workspace(step, PRT_INT32, gemm->b.count * packed.matrix_size);
        PRT_TRY(add_packing(step, &gemm->b, given.b, prt_cl_input(step, prt_qgemm_position(&step->call, PRT_QGEMM_B))));
    }
    for (size_t group = 0; group < gemm->groups; group++)
        gemm->indirection[2 * group + 1] *= (int32_t)packed.matrix_size;
    PRT_TRY(prt_cl_upload_table(step, gemm->indirection, gemm->indirection_length, &given.indirection));
    PRT_TRY(prt_cl_describe_int8_epilogue(step, &packed.channels, &given.epilogue));
    gemm->args.taps = (int)gemm->b.taps;
    gemm->args.k = (int)gemm->b.k;
    gemm->args.column_stride = (int)packed.height;
    gemm->args.quad_stride = (int)packed.width;
    gemm->args.channel_step = gemm->b.has_own_channels ? (int)packed.channels.padded_n : 0;
    gemm->args.epilogue = given.epilogue.args;

    /* A driver may list an extension that its compiler lacks, or allow the kernel only smaller work-groups. */
    const prt_status status = add_tiles(step, gemm, &given, tile);

    if (status != PRT_DEVICE_ERROR && status != PRT_LIMIT_EXCEEDED)
        return status;
    return add_tiles(step, gemm, &given, prt_cl_choose_int8_tile(device, &problem, gemm->window_axes > 0, false));
}

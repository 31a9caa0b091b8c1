/* The 8-bit GEMM driver. As in float32, a cache block of MC rows of A stays in L2 while the panels of B pass by. K is
 * never cut, so each accumulator is requantized straight from its register. Threads divide either the rows or the
 * panels. */
#include "backends/simd/int8/int8.h"

_Static_assert(PRT_INT8_MAX_MC % PRT_SPARE_ROWS == 0, "MC is rounded up to MR, within PRT_INT8_MAX_MC");

prt_status prt_begin_int8_gemm(prt_step *step, const prt_weight_layout *layout, size_t rows, prt_int8_gemm *gemm)
{
    *gemm = (prt_int8_gemm){
        .weights = *layout,
        .needs_row_sums = prt_needs_row_sums(&step->call),
        .rows = rows,
        .row_offsets = prt_bind_memory(&step->call, rows + PRT_SPARE_ROWS, sizeof(uint32_t)),
        .run_offsets = prt_bind_memory(&step->call, layout->ks, sizeof(uint32_t)),
    };
    return gemm->row_offsets && gemm->run_offsets ? PRT_OK : prt_out_of_memory(step->call.error);
}

typedef struct gemm_args {
    const prt_int8_gemm *gemm;
    const prt_int8_gemm_kernels *kernels;
    prt_packed_sizes sizes;
    const uint8_t *packed, *input;
    prt_int8_output output;
    const float *row_scales; /* or NULL */
    const uint8_t *row_zero_points;
    size_t groups, mc;
    bool splits_panels;
} gemm_args;

/* Multiplies the rows by the column of ones. */
static void sum_rows(const gemm_args *args, prt_int8_gemm_args call, int32_t *sums)
{
    const prt_packed_sizes sizes = prt_packed_sizes_of(args->kernels, &args->gemm->weights, 1);
    const uint8_t *ones = args->packed + args->groups * args->sizes.group_bytes;

    call.b = prt_panel_in_group(ones, &sizes, 0);
    call.n = 1;
    call.output = (prt_int8_output){.requantization = prt_requantization_at(ones, sizes.columns, 0),
                                    .type = PRT_INT32,
                                    .data = sums,
                                    .stride = sizeof *sums};
    args->kernels->gemm(&call);
}

/* These arrays are apart from the stream of weights, and a panel would wait for each. */
static void prefetch_requantization(prt_requantization arrays, size_t columns)
{
    for (size_t i = 0; i < columns; i += PRT_ALIGNMENT / sizeof(float)) {
        __builtin_prefetch(arrays.biases + i);
        __builtin_prefetch(arrays.weight_sums + i);
        __builtin_prefetch(arrays.multipliers + i);
        __builtin_prefetch(arrays.addends + i);
    }
}

/* One cache block of rows, times columns [first, end). */
static void multiply_block(const gemm_args *args, size_t group, size_t first_row, size_t rows, size_t first, size_t end)
{
    const prt_int8_gemm *gemm = args->gemm;
    const uint8_t *packed = args->packed + group * args->sizes.group_bytes;
    uint8_t *output =
        (uint8_t *)args->output.data + group * gemm->output_group_step + first_row * gemm->output_row_step;
    const size_t output_size = prt_type_size(args->output.type);
    int32_t sums[PRT_INT8_MAX_MC];
    prt_int8_gemm_args call = {.a = args->input + prt_matrix_offset(&gemm->weights.groups, &gemm->input_groups, group),
                               .row_offsets = gemm->row_offsets + first_row,
                               .run_offsets = gemm->run_offsets,
                               .m = rows,
                               .ks = gemm->weights.ks,
                               .run_steps = args->sizes.run_length / args->kernels->kr,
                               .output = args->output};

    PRT_ASSERT(rows <= PRT_INT8_MAX_MC);
    if (gemm->needs_row_sums) {
        sum_rows(args, call, sums);
        call.row_sums = sums;
    }
    if (args->row_scales) {
        call.row_scales = args->row_scales + first_row;
        call.row_zero_points = args->row_zero_points + first_row;
    }
    if (gemm->rows <= PRT_INT8_STREAMING_ROWS)
        call.stream_distance = prt_prefetch_distance(args->sizes.group_bytes);
    for (size_t column = first; column < end; column += args->kernels->nr) {
        call.b = prt_panel_in_group(packed, &args->sizes, column);
        call.n = PRT_MIN(end - column, args->kernels->nr);
        call.has_next_panel = column + call.n < gemm->weights.columns || group + 1 < args->groups;
        call.output.requantization = prt_requantization_at(packed, args->sizes.columns, column);
        call.output.data = output + column * output_size;
        if (call.stream_distance && column + call.n < end)
            prefetch_requantization(prt_requantization_at(packed, args->sizes.columns, column + call.n), call.n);
        args->kernels->gemm(&call);
    }
}

/* The range counts rows, or panels, over all groups. */
static void multiply_range(void *data, size_t worker, size_t first, size_t end)
{
    const gemm_args *args = data;
    const size_t rows = args->gemm->rows, columns = args->gemm->weights.columns, nr = args->kernels->nr;
    const size_t each = args->splits_panels ? prt_divide_up(columns, nr) : rows;

    (void)worker;
    for (size_t group = first / each; group * each < end; group++) {
        const prt_range own = prt_range_in_group(first, end, group, each);
        prt_range own_rows = {0, rows}, own_columns = {0, columns};

        if (args->splits_panels)
            own_columns = (prt_range){own.first * nr, PRT_MIN(own.end * nr, columns)};
        else
            own_rows = own;
        for (size_t row = own_rows.first; row < own_rows.end; row += args->mc)
            multiply_block(args, group, row, PRT_MIN(own_rows.end - row, args->mc), own_columns.first, own_columns.end);
    }
}

void prt_run_int8_gemm(const prt_step *step, const prt_int8_gemm *gemm, const void *packed, const uint8_t *input)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    gemm_args args = {.gemm = gemm,
                      .kernels = kernels,
                      .sizes = prt_packed_sizes_of(kernels, &gemm->weights, gemm->weights.columns),
                      .packed = packed,
                      .input = input,
                      .output = prt_int8_output_of(step),
                      .groups = prt_shape_count(&gemm->weights.groups)};
    const prt_int8_gemm_work work = {.m = gemm->rows,
                                     .mr = kernels->mr,
                                     .panels = prt_divide_up(gemm->weights.columns, kernels->nr),
                                     .a_row_bytes = gemm->row_bytes,
                                     .c_row_bytes = gemm->output_row_step,
                                     .b_bytes = args.sizes.group_bytes};
    const size_t cycles =
        args.groups * PRT_MAX(work.m * (work.b_bytes / PRT_INT8_MACS_PER_CYCLE), prt_fetch_cycles(work.b_bytes));

    if (prt_qgemm_has_row_ranges(&step->call)) {
        args.row_scales = prt_qgemm_input(&step->call, PRT_QGEMM_A_SCALE)->data;
        args.row_zero_points = prt_qgemm_input(&step->call, PRT_QGEMM_A_ZERO_POINT)->data;
        args.output.a_scale = 1;
        args.output.a_zero_point = -kernels->flip;
    }
    args.output.stride = gemm->output_row_step;
    args.mc = prt_int8_gemm_mc(prt_simd_processor(step), &work);
    args.splits_panels = prt_int8_gemm_splits_panels(prt_worker_count(&step->call), &work);
    if (args.splits_panels)
        prt_simd_split_with_setup(step, args.groups * work.panels, 1, cycles,
                                  prt_fetch_cycles(work.m * work.a_row_bytes), multiply_range, &args);
    else
        prt_simd_split_with_setup(step, args.groups * work.m, PRT_INT8_ROW_GRAIN, cycles,
                                  prt_fetch_cycles(work.b_bytes), multiply_range, &args);
}

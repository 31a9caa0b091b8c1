/* MatMul and Gemm. A constant B is packed once; any other is packed a panel at a time, or read in place. */
#include "kernels/ops/linalg/matmul.h"
#include "backends/simd/gemm/gemm.h"

typedef struct matmul_args {
    const prt_step *step;
    const prt_matmul_geometry *geometry;
    prt_matrix_strides a, b;
    size_t rows; /* of each matrix: m, or all the batch's if they are evenly spaced and share B */
    prt_panels panels;
    prt_simd_epilogue epilogue;
} matmul_args;

static size_t column_axis(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return geometry->b_is_vector ? PRT_NO_COLUMN_AXIS : call->outputs[0]->shape.rank - 1;
}

static prt_matrix_strides strides_of(const prt_call *call, prt_matmul_operand operand)
{
    return prt_matmul_strides(PRT_GEOMETRY(call, prt_matmul_geometry), operand, call->inputs[operand]);
}

static const prt_tensor *addend_of(const prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    return params->beta == 0 ? NULL : prt_input(call, PRT_MATMUL_C);
}

/* Whether the batch's matrices of A are one tall matrix, and if so its row stride. */
static bool stack_rows(const prt_matmul_geometry *geometry, const prt_matrix_strides *a, int64_t *row_stride)
{
    int64_t rows = (int64_t)geometry->m;

    *row_stride = a->row;
    for (size_t axis = geometry->batch.rank; axis-- > 0;) {
        if (geometry->batch.dims[axis] == 1)
            continue;
        if (rows == 1)
            *row_stride = a->batch[axis];
        else if (a->batch[axis] != *row_stride * rows)
            return false;
        rows *= geometry->batch.dims[axis];
    }
    return true;
}

static bool has_one_b(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return prt_tensor_count(call->inputs[PRT_MATMUL_B]) == geometry->k * geometry->n;
}

static void multiply_unpacked(prt_gemm *gemm, prt_matrix b, float *scratch, size_t first, size_t end)
{
    const prt_panels whole = gemm->b;
    const prt_out_matrix c = gemm->c;

    if ((b.column_stride == 1 || whole.n == 1) && c.rows < PRT_MIN_ROWS_TO_PACK) {
        gemm->b = prt_panels_in_place(whole, b);
        prt_gemm_compute(gemm, first, end);
        return;
    }
    gemm->b.data = scratch;
    for (size_t column = first * whole.nr; column < end * whole.nr; column += whole.nr) {
        gemm->b.n = PRT_MIN(whole.n - column, whole.nr);
        gemm->c = prt_submatrix(c, 0, c.rows, column, gemm->b.n);
        gemm->column = column;
        prt_pack_panels(gemm->processor, &gemm->b, prt_matrix_at(b, 0, column), 1, 0, 1, scratch);
        prt_gemm_compute(gemm, 0, 1);
    }
}

/* Rows are counted over the batch. */
static void multiply_cells(void *data, size_t worker, prt_cells cells)
{
    const matmul_args *args = data;
    const prt_call *call = &args->step->call;
    const prt_shape *batch = &args->geometry->batch;
    const size_t n = args->geometry->n;

    for (size_t row = cells.first_row, count; row < cells.end_row; row += count) {
        const size_t matrix = row / args->rows, inner = row % args->rows;

        count = PRT_MIN(args->rows - inner, cells.end_row - row);

        prt_gemm gemm = {
            .processor = prt_simd_processor(args->step),
            .a = (const float *)call->inputs[PRT_MATMUL_A]->data + prt_matrix_offset(batch, &args->a, matrix) +
                 (int64_t)inner * args->a.row,
            .a_stride = args->a.row,
            .b = args->panels,
            .c = prt_contiguous_matrix((float *)call->outputs[0]->data + row * n, count, n),
            .epilogue = &args->epilogue,
            .row = row,
        };

        if (args->panels.data) {
            prt_gemm_compute(&gemm, cells.first_panel, cells.end_panel);
            continue;
        }

        const float *b = (const float *)call->inputs[PRT_MATMUL_B]->data + prt_matrix_offset(batch, &args->b, matrix);

        multiply_unpacked(&gemm, (prt_matrix){b, args->b.row, args->b.column}, prt_simd_scratch(args->step, worker),
                          cells.first_panel, cells.end_panel);
    }
}

/* Gemm's alpha and C become the first stages. */
static void build_epilogue(const prt_step *step, prt_simd_epilogue *epilogue)
{
    const prt_call *call = &step->call;
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    prt_simd_epilogue_begin(epilogue, NULL);
    if (params->alpha != 1)
        prt_simd_epilogue_add_stage(epilogue, prt_simd_isa(step), &(prt_stage){.function = PRT_MUL},
                                    (prt_matrix){&params->alpha, 0, 0});
    if (addend_of(call)) {
        const prt_matrix_strides c = strides_of(call, PRT_MATMUL_C);
        int64_t row_stride;

        stack_rows(PRT_GEOMETRY(call, prt_matmul_geometry), &c, &row_stride);
        prt_simd_epilogue_add_stage(epilogue, prt_simd_isa(step), &(prt_stage){.function = PRT_ADD},
                                    (prt_matrix){addend_of(call)->data, row_stride, c.column});
    }
    prt_simd_epilogue_add_fused(epilogue, step, call->node->epilogue, column_axis(call));
}

static prt_status run_matmul(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_processor *processor = prt_simd_processor(step);
    matmul_args args = {.step = step,
                        .geometry = geometry,
                        .a = strides_of(call, PRT_MATMUL_A),
                        .b = strides_of(call, PRT_MATMUL_B),
                        .rows = geometry->m,
                        .panels = prt_panels_for(processor, geometry->k, geometry->n)};
    prt_grid grid = prt_gemm_grid(processor, geometry->batch_count * geometry->m, geometry->k, &args.panels, 1);
    int64_t row_stride;

    args.panels.data = step->packed;
    if (!has_one_b(call)) {
        /* Each matrix of the batch fetches a B of its own. */
        grid.cell_cycles += grid.panel_cycles / (double)geometry->m;
    } else if (stack_rows(geometry, &args.a, &row_stride)) {
        args.rows = grid.rows;
        args.a.row = row_stride;
    }
    build_epilogue(step, &args.epilogue);
    prt_split_grid(step, &grid, multiply_cells, &args);
    return PRT_OK;
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_panels panels = prt_panels_for(prt_simd_processor(step), geometry->k, geometry->n);
    const prt_matrix_strides b = strides_of(call, PRT_MATMUL_B);

    *packed = prt_allocate_packed(step, prt_panels_size(prt_simd_processor(step), &panels));
    if (!*packed)
        return prt_out_of_memory(call->error);
    prt_pack_matrices(step, &panels, (prt_matrix){call->inputs[PRT_MATMUL_B]->data, b.row, b.column}, 1, 1, 0, *packed);
    return PRT_OK;
}

static prt_status bind_unpacked(prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_panels panels = prt_panels_for(prt_simd_processor(step), geometry->k, geometry->n);

    return prt_simd_reserve(step, prt_saturating_multiply(panels.k, panels.nr));
}

/* The micro-kernels read each row of A as one run. */
static void request_rows(const prt_call *call, bool is_packed, prt_layout_request *request)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_matrix_strides a = strides_of(call, PRT_MATMUL_A);
    int64_t row_stride;
    const bool is_scattered = is_packed && geometry->m < PRT_MIN_ROWS_TO_PACK && !stack_rows(geometry, &a, &row_stride);

    if ((a.column == 1 || geometry->k == 1) && !is_scattered)
        request->layout = PRT_LAYOUT_ANY;
    else if (geometry->transpose_a)
        *request = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
}

/* The epilogue counts rows through the whole batch, so those of a contiguous C must be evenly spaced. */
static bool has_evenly_spaced_addend(const prt_call *call)
{
    const prt_tensor contiguous = prt_tensor_wrap(PRT_FLOAT32, &addend_of(call)->shape, NULL);
    const prt_matrix_strides c = prt_matmul_strides(PRT_GEOMETRY(call, prt_matmul_geometry), PRT_MATMUL_C, &contiguous);
    int64_t row_stride;

    return stack_rows(PRT_GEOMETRY(call, prt_matmul_geometry), &c, &row_stride);
}

const char *prt_simd_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {
        .name = "gemm_packed", .pack = pack_matmul, .packs_weights_alone = true, .run = run_matmul};
    static const prt_kernel unpacked = {.name = "gemm", .bind = bind_unpacked, .run = run_matmul};
    const prt_call *call = &step->call;
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);
    const char *reason = prt_simd_refuse_unless_floats(step);

    if (reason)
        return reason;
    if (addend_of(call) && params->beta != 1)
        return "beta is neither 0 nor 1";
    if (addend_of(call) && !has_evenly_spaced_addend(call))
        return "C is broadcast along only some of the leading axes";

    const bool is_packed = call->inputs[PRT_MATMUL_B]->constness == PRT_CONSTANT && has_one_b(call);

    claim->packing_key = params->transpose_b;
    claim->kernel = is_packed ? &packed : &unpacked;
    request_rows(call, is_packed, &claim->inputs[PRT_MATMUL_A]);
    claim->inputs[PRT_MATMUL_B].layout = is_packed ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_ANY;
    return prt_simd_epilogue_claim(step, claim, column_axis(call), PRT_LAYOUT_CONTIGUOUS);
}

PRT_CLAIM(MATMUL, prt_simd_claim_matmul);

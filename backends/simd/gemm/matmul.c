/* MatMul and Gemm. A constant B is packed once; any other is packed a panel at a time, or read where it lies. */
#include "kernels/ops/linalg/matmul.h"
#include "backends/simd/gemm/gemm.h"

/* With fewer rows than this, packing B costs more than it saves. */
enum { MIN_ROWS_TO_PACK = 13 };

typedef struct multiplication {
    const prt_step *step;
    const prt_matmul_geometry *geometry;
    prt_matrix_strides a, b;
    size_t rows; /* of each matrix: m, or all the batch's if they are evenly spaced and share B */
    prt_panels panels;
    prt_finish finish;
} multiplication;

static size_t column_axis(const prt_call *call)
{
    const prt_matmul_geometry *geometry = call->geometry;

    return geometry->b_is_vector ? PRT_NO_COLUMN_AXIS : call->outputs[0]->shape.rank - 1;
}

static prt_matrix_strides strides_of(const prt_call *call, prt_matmul_operand operand)
{
    return prt_matmul_strides(call->geometry, operand, call->inputs[operand]);
}

static const prt_tensor *addend_of(const prt_call *call)
{
    const prt_matmul_params *params = call->params;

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
    const prt_matmul_geometry *geometry = call->geometry;

    return prt_tensor_count(call->inputs[PRT_MATMUL_B]) == geometry->k * geometry->n;
}

static void multiply_unpacked(prt_product *product, prt_matrix b, float *scratch, size_t first, size_t end)
{
    const prt_panels whole = product->b;
    const prt_block c = product->c;

    if ((b.column_stride == 1 || whole.columns == 1) && c.rows < MIN_ROWS_TO_PACK) {
        product->b = (prt_panels){b.data, whole.depth, whole.columns, whole.width, false, b.row_stride};
        prt_multiply(product, first, end);
        return;
    }
    product->b.data = scratch;
    for (size_t column = first * whole.width; column < end * whole.width; column += whole.width) {
        product->b.columns = PRT_MIN(whole.columns - column, whole.width);
        product->c = prt_block_part(c, 0, c.rows, column, product->b.columns);
        product->column = column;
        prt_pack_panels(product->processor, &product->b, prt_matrix_from(b, 0, column), 1, 0, 1, scratch);
        prt_multiply(product, 0, 1);
    }
}

static void multiply_cells(void *data, size_t worker, prt_cells cells)
{
    const multiplication *job = data;
    const prt_call *call = &job->step->call;
    const prt_shape *batch = &job->geometry->batch;
    const size_t n = job->geometry->n;

    for (size_t row = cells.first_row, count; row < cells.end_row; row += count) {
        const size_t matrix = row / job->rows, inner = row % job->rows;

        count = PRT_MIN(job->rows - inner, cells.end_row - row);

        prt_product product = {
            .processor = prt_simd_processor(job->step),
            .a = (const float *)call->inputs[PRT_MATMUL_A]->data + prt_matrix_offset(batch, &job->a, matrix) +
                 (int64_t)inner * job->a.row,
            .a_stride = job->a.row,
            .b = job->panels,
            .c = {(float *)call->outputs[0]->data + row * n, (ptrdiff_t)n, count, n},
            .finish = &job->finish,
            .row = row,
        };

        if (job->panels.data) {
            prt_multiply(&product, cells.first_panel, cells.end_panel);
            continue;
        }

        const float *b = (const float *)call->inputs[PRT_MATMUL_B]->data + prt_matrix_offset(batch, &job->b, matrix);

        multiply_unpacked(&product, (prt_matrix){b, job->b.row, job->b.column}, prt_simd_scratch(job->step, worker),
                          cells.first_panel, cells.end_panel);
    }
}

static void build_finish(const prt_step *step, prt_finish *finish)
{
    const prt_call *call = &step->call;
    const prt_matmul_params *params = call->params;

    prt_finish_begin(finish, NULL);
    if (params->alpha != 1)
        prt_finish_add(finish, prt_simd_isa(step), &(prt_stage){.function = PRT_MUL},
                       (prt_matrix){&params->alpha, 0, 0});
    if (addend_of(call)) {
        const prt_matrix_strides c = strides_of(call, PRT_MATMUL_C);
        int64_t row_stride;

        stack_rows(call->geometry, &c, &row_stride);
        prt_finish_add(finish, prt_simd_isa(step), &(prt_stage){.function = PRT_ADD},
                       (prt_matrix){addend_of(call)->data, row_stride, c.column});
    }
    prt_finish_add_epilogue(finish, step, call->node->epilogue, column_axis(call));
}

static prt_status run_matmul(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = call->geometry;
    const prt_processor *processor = prt_simd_processor(step);
    multiplication job = {.step = step,
                          .geometry = geometry,
                          .a = strides_of(call, PRT_MATMUL_A),
                          .b = strides_of(call, PRT_MATMUL_B),
                          .rows = geometry->m,
                          .panels = prt_panels_for(processor, geometry->k, geometry->n)};
    prt_grid grid = prt_product_grid(processor, geometry->batch_count * geometry->m, geometry->k, &job.panels, 1);
    int64_t row_stride;

    job.panels.data = step->packed;
    if (!has_one_b(call)) {
        grid.cell_cycles += grid.panel_cycles / (double)geometry->m;
    } else if (stack_rows(geometry, &job.a, &row_stride)) {
        job.rows = grid.rows;
        job.a.row = row_stride;
    }
    build_finish(step, &job.finish);
    prt_split_grid(step, &grid, multiply_cells, &job);
    return PRT_OK;
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = call->geometry;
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
    const prt_matmul_geometry *geometry = step->call.geometry;
    const prt_panels panels = prt_panels_for(prt_simd_processor(step), geometry->k, geometry->n);

    return prt_simd_reserve(step, prt_saturating_multiply(panels.depth, panels.width));
}

/* The micro-kernels read each row of A as one run. */
static void want_rows(const prt_call *call, bool is_packed, prt_layout_request *want)
{
    const prt_matmul_geometry *geometry = call->geometry;
    const prt_matrix_strides a = strides_of(call, PRT_MATMUL_A);
    int64_t row_stride;
    const bool is_scattered = is_packed && geometry->m < MIN_ROWS_TO_PACK && !stack_rows(geometry, &a, &row_stride);

    if ((a.column == 1 || geometry->k == 1) && !is_scattered)
        want->layout = PRT_LAYOUT_ANY;
    else if (geometry->transpose_a)
        *want = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
}

/* The epilogue counts rows through the whole batch, so those of a plain C must be evenly spaced. */
static bool has_evenly_spaced_addend(const prt_call *call)
{
    const prt_tensor plain = prt_tensor_wrap(PRT_FLOAT32, &addend_of(call)->shape, NULL);
    const prt_matrix_strides c = prt_matmul_strides(call->geometry, PRT_MATMUL_C, &plain);
    int64_t row_stride;

    return stack_rows(call->geometry, &c, &row_stride);
}

const char *prt_simd_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {.name = "gemm_packed", .pack = pack_matmul, .run = run_matmul};
    static const prt_kernel unpacked = {.name = "gemm", .bind = bind_unpacked, .run = run_matmul};
    const prt_call *call = &step->call;
    const prt_matmul_params *params = call->params;
    const char *reason = prt_simd_refuse_unless_floats(step);

    if (reason)
        return reason;
    if (addend_of(call) && params->beta != 1)
        return "beta is neither 0 nor 1";
    if (addend_of(call) && !has_evenly_spaced_addend(call))
        return "C is broadcast along only some of the leading axes";

    const bool is_packed = call->inputs[PRT_MATMUL_B]->constness == PRT_CONSTANT && has_one_b(call);

    claim->kernel = is_packed ? &packed : &unpacked;
    want_rows(call, is_packed, &claim->inputs[PRT_MATMUL_A]);
    claim->inputs[PRT_MATMUL_B].layout = is_packed ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_ANY;
    return prt_finish_claim(step, claim, column_axis(call), PRT_LAYOUT_CONTIGUOUS);
}

PRT_CLAIM(MATMUL, prt_simd_claim_matmul);

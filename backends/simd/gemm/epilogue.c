#include "backends/simd/gemm/epilogue.h"

/* A block of this many floats stays in the first-level cache from one stage to the next. */
enum { STAGED_FLOATS = 2048 };
enum { JOINED_ROWS = PRT_MAX_LANES };

static prt_map_kernel *power_kernel(const prt_map_kernels *kernels, const prt_stage *stage)
{
    const float exponent = stage->source == PRT_OPERAND_SCALAR && !stage->reversed ? stage->scalar : 0;

    if (exponent == 2 || exponent == 3)
        return exponent == 2 ? kernels->square : kernels->cube;
    return kernels->functions[exponent == 1 ? PRT_IDENTITY : exponent == -1 ? PRT_RECIPROCAL : PRT_POW];
}

bool prt_map_stage_for(prt_isa isa, const prt_stage *stage, prt_map_stage *mapped)
{
    const prt_map_kernels *kernels = prt_map_kernels_for(isa);

    *mapped = (prt_map_stage){.kernel = kernels->functions[stage->function],
                              .reversed = stage->reversed && prt_function_arity(stage->function) == 2,
                              .alpha = stage->alpha,
                              .beta = stage->beta};
    if (prt_stage_is_clamp(stage, &mapped->alpha, &mapped->beta)) {
        mapped->kernel = kernels->functions[PRT_CLIP];
        mapped->reversed = false;
    } else if (stage->function == PRT_ELU) {
        mapped->kernel = kernels->functions[PRT_SELU];
        mapped->beta = 1;
    } else if (stage->function == PRT_POW) {
        mapped->kernel = power_kernel(kernels, stage);
    }
    return mapped->kernel != NULL;
}

static bool is_one_row(const prt_matrix *matrix, size_t columns)
{
    return matrix->row_stride == matrix->column_stride * (ptrdiff_t)columns;
}

/* Makes an operand fit rows that are JOINED_ROWS times as long: as it is, or by repeating its only row in `copy`. */
static prt_matrix joined(prt_matrix matrix, size_t columns, float *copy)
{
    if (is_one_row(&matrix, columns))
        return (prt_matrix){matrix.data, matrix.row_stride * JOINED_ROWS, matrix.column_stride};
    for (size_t row = 0; row < JOINED_ROWS; row++)
        for (size_t column = 0; column < columns; column++)
            copy[row * columns + column] = *prt_matrix_from(matrix, 0, column).data;
    return (prt_matrix){copy, 0, 1};
}

/* Rows shorter than a vector, such as the pixels of a colour image, go many at a time. Leaves the job the rest. */
static void map_short_rows(prt_map_kernel *kernel, prt_map_job *job)
{
    const size_t columns = job->target.columns, done = job->target.rows / JOINED_ROWS * JOINED_ROWS;
    float x[JOINED_ROWS * PRT_MAX_LANES], y[JOINED_ROWS * PRT_MAX_LANES];

    kernel(&(prt_map_job){
        {job->target.data, job->target.row_stride * JOINED_ROWS, done / JOINED_ROWS, columns * JOINED_ROWS},
        joined(job->x, columns, x),
        joined(job->y, columns, y),
        job->alpha,
        job->beta});
    job->target = prt_block_part(job->target, done, job->target.rows - done, 0, columns);
    job->x = prt_matrix_from(job->x, done, 0);
    job->y = prt_matrix_from(job->y, done, 0);
}

void prt_map_stage_apply(const prt_map_stage *stage, prt_matrix source, prt_block target, size_t row, size_t column)
{
    const prt_matrix operand = stage->operand.data ? prt_matrix_from(stage->operand, row, column) : source;
    prt_map_job job = {target, stage->reversed ? operand : source, stage->reversed ? source : operand, stage->alpha,
                       stage->beta};
    const bool is_dense = target.row_stride == (ptrdiff_t)target.columns;
    const bool x_is_row = is_one_row(&job.x, target.columns), y_is_row = is_one_row(&job.y, target.columns);

    /* Rows that follow one another are one long row, with a single partial vector. */
    if (is_dense && x_is_row && y_is_row) {
        job.target.columns *= target.rows;
        job.target.rows = 1;
    } else if (is_dense && target.columns < PRT_MAX_LANES && target.rows >= 2 * JOINED_ROWS &&
               (x_is_row || job.x.row_stride == 0) && (y_is_row || job.y.row_stride == 0)) {
        map_short_rows(stage->kernel, &job);
    }
    stage->kernel(&job);
}

bool prt_as_matrix(const prt_tensor *tensor, const prt_shape *shape, size_t column_axis, prt_matrix *matrix)
{
    int64_t strides[PRT_MAX_RANK], rows = 1;

    prt_broadcast_strides(tensor, shape, strides);
    *matrix = (prt_matrix){tensor->data, 0, 1};
    for (size_t axis = shape->rank; axis-- > 0;) {
        if (shape->dims[axis] == 1)
            continue;
        if (axis == column_axis) {
            matrix->column_stride = strides[axis];
            continue;
        }
        if (rows == 1)
            matrix->row_stride = strides[axis];
        else if (strides[axis] != matrix->row_stride * rows)
            return false;
        rows *= shape->dims[axis];
    }
    return true;
}

const char *prt_finish_claim(const prt_step *step, prt_claim *claim, size_t column_axis, prt_layout layout)
{
    const prt_call *call = &step->call;
    const prt_epilogue *epilogue = call->node->epilogue;
    const prt_shape *shape = &call->outputs[0]->shape;

    for (size_t index = 0; epilogue && index < epilogue->count; index++) {
        const prt_stage *stage = &epilogue->stages[index];
        prt_map_stage mapped;
        prt_matrix matrix;

        if (!prt_map_stage_for(prt_simd_isa(step), stage, &mapped))
            return "the epilogue has a function that simd lacks";
        if (stage->source != PRT_OPERAND_INPUT)
            continue;

        const prt_tensor *operand = prt_stage_operand(call, stage);
        const bool is_matrix = prt_as_matrix(operand, shape, column_axis, &matrix);
        const bool is_swift = is_matrix && (matrix.column_stride == 0 || matrix.column_stride == 1);
        prt_layout_request *want = &claim->inputs[call->input_count + stage->input];

        if (!is_swift && prt_shape_equal(&operand->shape, shape))
            want->layout = layout;
        else if (is_matrix)
            want->layout = PRT_LAYOUT_ANY;
        else
            return "an operand of the epilogue broadcasts along some of the rows' axes only";
    }
    return NULL;
}

void prt_finish_begin(prt_finish *finish, const prt_tensor *bias)
{
    finish->bias = bias ? bias->data : NULL;
    finish->addend = (prt_matrix){0};
    finish->activation = (prt_activation){0};
    finish->folded_count = finish->count = 0;
}

void prt_finish_add(prt_finish *finish, prt_isa isa, const prt_stage *stage, prt_matrix operand)
{
    const bool can_fold = finish->folded_count == finish->count && finish->activation.kind == PRT_ACTIVATION_NONE;
    const bool adds_rows = stage->function == PRT_ADD && operand.column_stride == 1;
    prt_map_stage *mapped = &finish->stages[finish->count];
    float low, high;

    if (adds_rows && operand.row_stride == 0 && finish->count == 0 && !finish->bias) {
        finish->bias = operand.data;
        return;
    }
    if (!prt_map_stage_for(isa, stage, mapped))
        return;
    mapped->operand = operand;
    finish->count++;
    if (can_fold && adds_rows && !finish->addend.data) {
        finish->addend = operand;
        finish->folded_count++;
    } else if (can_fold && prt_stage_is_clamp(stage, &low, &high)) {
        finish->activation = (prt_activation){.kind = PRT_ACTIVATION_CLAMP, .low = low, .high = high};
        finish->folded_count++;
    } else if (can_fold && stage->function == PRT_HARD_SWISH) {
        finish->activation = (prt_activation){PRT_ACTIVATION_GATE, 0, 1, stage->alpha, stage->beta};
        finish->folded_count++;
    }
}

void prt_finish_add_epilogue(prt_finish *finish, const prt_step *step, const prt_epilogue *epilogue, size_t column_axis)
{
    const prt_call *call = &step->call;

    for (size_t index = 0; epilogue && index < epilogue->count; index++) {
        const prt_stage *stage = &epilogue->stages[index];
        prt_matrix operand = {stage->source == PRT_OPERAND_SCALAR ? &stage->scalar : NULL, 0, 0};

        if (stage->source == PRT_OPERAND_INPUT)
            prt_as_matrix(prt_stage_operand(call, stage), &call->outputs[0]->shape, column_axis, &operand);
        prt_finish_add(finish, prt_simd_isa(step), stage, operand);
    }
}

void prt_finish_apply(const prt_finish *finish, size_t first, prt_block block, size_t row, size_t column)
{
    if (first >= finish->count)
        return;

    const size_t height = first + 1 == finish->count ? block.rows : prt_divide_up(STAGED_FLOATS, block.columns);

    for (size_t done = 0; done < block.rows; done += height) {
        const prt_block part = prt_block_part(block, done, PRT_MIN(block.rows - done, height), 0, block.columns);

        for (size_t index = first; index < finish->count; index++)
            prt_map_stage_apply(&finish->stages[index], prt_block_matrix(part), part, row + done, column);
    }
}

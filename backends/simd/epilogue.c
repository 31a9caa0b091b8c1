/* Building an epilogue: which stages the micro-kernels do in registers, and which follow as passes over cached
 * results. */
#include "backends/simd/epilogue.h"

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

const char *prt_simd_epilogue_claim(const prt_step *step, prt_claim *claim, size_t column_axis, prt_layout layout)
{
    const prt_call *call = &step->call;
    const prt_epilogue *fused = call->node->epilogue;
    const prt_shape *shape = &call->outputs[0]->shape;

    for (size_t index = 0; fused && index < fused->count; index++) {
        const prt_stage *stage = &fused->stages[index];
        prt_simd_stage prepared;
        prt_matrix matrix;

        if (!prt_simd_stage_for(prt_simd_isa(step), stage, &prepared))
            return "the epilogue has a function that simd lacks";
        if (stage->source != PRT_OPERAND_INPUT)
            continue;

        const prt_tensor *operand = prt_stage_operand(call, stage);
        const bool is_matrix = prt_as_matrix(operand, shape, column_axis, &matrix);
        const bool loads_vectors = is_matrix && (matrix.column_stride == 0 || matrix.column_stride == 1);
        prt_layout_request *request = &claim->inputs[call->input_count + stage->input];

        if (!loads_vectors && prt_shape_equal(&operand->shape, shape))
            request->layout = layout;
        else if (is_matrix)
            request->layout = PRT_LAYOUT_ANY;
        else
            return "an operand of the epilogue broadcasts along some of the rows' axes only";
    }
    return NULL;
}

void prt_simd_epilogue_begin(prt_simd_epilogue *epilogue, const prt_tensor *bias)
{
    epilogue->bias = bias ? bias->data : NULL;
    epilogue->addend = (prt_matrix){0};
    epilogue->activation = (prt_activation){0};
    epilogue->in_register_count = epilogue->count = 0;
}

void prt_simd_epilogue_add_stage(prt_simd_epilogue *epilogue, prt_isa isa, const prt_stage *stage, prt_matrix operand)
{
    const bool fits_registers =
        epilogue->in_register_count == epilogue->count && epilogue->activation.kind == PRT_ACTIVATION_NONE;
    const bool adds_rows = stage->function == PRT_ADD && operand.column_stride == 1;
    prt_simd_stage *prepared = &epilogue->stages[epilogue->count];
    float low, high;

    if (adds_rows && operand.row_stride == 0 && epilogue->count == 0 && !epilogue->bias) {
        epilogue->bias = operand.data;
        return;
    }
    PRT_ASSERT(epilogue->count < PRT_MAX_SIMD_STAGES);
    prt_simd_stage_for(isa, stage, prepared);
    PRT_ASSERT(prepared->kernel); /* the claim refused any other */
    prepared->operand = operand;
    epilogue->count++;
    if (fits_registers && adds_rows && !epilogue->addend.data) {
        epilogue->addend = operand;
        epilogue->in_register_count++;
    } else if (fits_registers && prt_stage_is_clamp(stage, &low, &high)) {
        epilogue->activation = (prt_activation){.kind = PRT_ACTIVATION_CLAMP, .low = low, .high = high};
        epilogue->in_register_count++;
    } else if (fits_registers && stage->function == PRT_HARD_SWISH) {
        epilogue->activation = (prt_activation){
            .kind = PRT_ACTIVATION_GATE, .low = 0, .high = 1, .slope = stage->alpha, .offset = stage->beta};
        epilogue->in_register_count++;
    }
}

void prt_simd_epilogue_add_fused(prt_simd_epilogue *epilogue, const prt_step *step, const prt_epilogue *fused,
                                 size_t column_axis)
{
    const prt_call *call = &step->call;

    for (size_t index = 0; fused && index < fused->count; index++) {
        const prt_stage *stage = &fused->stages[index];
        prt_matrix operand = {stage->source == PRT_OPERAND_SCALAR ? &stage->scalar : NULL, 0, 0};

        if (stage->source == PRT_OPERAND_INPUT)
            prt_as_matrix(prt_stage_operand(call, stage), &call->outputs[0]->shape, column_axis, &operand);
        prt_simd_epilogue_add_stage(epilogue, prt_simd_isa(step), stage, operand);
    }
}

void prt_simd_epilogue_apply(const prt_simd_epilogue *epilogue, size_t first, prt_out_matrix results, size_t row,
                             size_t column)
{
    if (first >= epilogue->count)
        return;

    /* A single stage has no later one to keep its results in the cache for. */
    const size_t height =
        first + 1 == epilogue->count ? results.rows : prt_divide_up(PRT_STAGE_FLOATS, results.columns);

    for (size_t done = 0; done < results.rows; done += height) {
        const prt_out_matrix part =
            prt_submatrix(results, done, PRT_MIN(results.rows - done, height), 0, results.columns);

        for (size_t index = first; index < epilogue->count; index++)
            prt_simd_stage_apply(&epilogue->stages[index], prt_as_input(part), part, row + done, column);
    }
}

/* Collects an epilogue's stages and operands, and writes them into a program's definitions. */
#include "backends/opencl/launch/epilogue.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int prt_cl_add_operand(prt_cl_epilogue *epilogue, prt_cl_slot slot, const int64_t *strides, size_t rank)
{
    PRT_ASSERT(epilogue->operand_count < PRT_CL_MAX_OPERANDS && rank <= PRT_MAX_RANK);

    prt_cl_operand *operand = &epilogue->operands[epilogue->operand_count];

    *operand = (prt_cl_operand){.slot = slot};
    memcpy(operand->strides, strides, rank * sizeof *strides);
    return (int)epilogue->operand_count++;
}

int prt_cl_add_broadcast_input(prt_cl_epilogue *epilogue, const prt_step *step, size_t input, const prt_shape *shape)
{
    int64_t strides[PRT_MAX_RANK] = {0};

    if (prt_tensor_count(step->call.inputs[input]) != 1)
        prt_broadcast_strides(step->call.inputs[input], shape, strides);
    return prt_cl_add_operand(epilogue, prt_cl_input(step, input), strides, shape->rank);
}

prt_cl_stage *prt_cl_add_stage(prt_cl_epilogue *epilogue, const char *function, int operand)
{
    PRT_ASSERT(epilogue->stage_count < PRT_CL_MAX_STAGES && operand < (int)epilogue->operand_count);

    prt_cl_stage *stage = &epilogue->stages[epilogue->stage_count++];

    *stage = (prt_cl_stage){.function = function, .operand = operand};
    return stage;
}

void prt_cl_add_function(prt_cl_epilogue *epilogue, const prt_stage *stage, int operand)
{
    prt_cl_stage *added = prt_cl_add_stage(epilogue, prt_function_name(stage->function), operand);

    added->reversed = stage->reversed;
    added->constants = (prt_cl_stage_constants){.scalar = stage->scalar, .alpha = stage->alpha, .beta = stage->beta};

    /* As a clip, Relu shares its programs with Relu6. */
    if (stage->function == PRT_RELU) {
        added->function = "clip";
        added->constants = (prt_cl_stage_constants){.alpha = 0, .beta = INFINITY};
    } else if (stage->function == PRT_POW && operand == PRT_CL_NO_OPERAND && !stage->reversed) {
        if (stage->scalar == 2)
            added->function = "square";
        else if (stage->scalar == 3)
            added->function = "cube";
        else if (stage->scalar == 0.5F)
            added->function = "half_power";
    }
}

void prt_cl_add_node_epilogue(prt_cl_epilogue *epilogue, const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_epilogue *given = call->node->epilogue;

    for (size_t i = 0; given != NULL && i < given->count; i++) {
        const prt_stage *stage = &given->stages[i];
        int operand = PRT_CL_NO_OPERAND;

        if (stage->source == PRT_OPERAND_INPUT)
            operand =
                prt_cl_add_broadcast_input(epilogue, step, call->input_count + stage->input, &call->outputs[0]->shape);
        prt_cl_add_function(epilogue, stage, operand);
    }
}

void prt_cl_write_stages(prt_cl_builder *builder, const prt_cl_epilogue *epilogue, prt_cl_stage_constants *constants)
{
    char name[48];

    for (size_t i = 0; i < epilogue->operand_count; i++) {
        snprintf(name, sizeof name, "operand%zu", i);
        prt_cl_tensor(builder, name, epilogue->operands[i].slot);
    }
    prt_cl_write(builder, "#define EACH_OPERAND(DO)");
    for (size_t i = 0; i < epilogue->operand_count; i++)
        prt_cl_write(builder, " DO(operand%zu, %zu)", i, i);
    prt_cl_write(builder, "\n#define STAGES");
    for (size_t i = 0; i < epilogue->stage_count; i++) {
        const prt_cl_stage *stage = &epilogue->stages[i];

        snprintf(name, sizeof name, "OPERAND(operand%d, %d)", stage->operand, stage->operand);

        const char *other = stage->operand == PRT_CL_NO_OPERAND ? "scalar" : name;

        prt_cl_write(builder, " STAGE(%zu, APPLY_%s, %s, %s)", i, stage->function, stage->reversed ? other : "value",
                     stage->reversed ? "value" : other);
        constants[i] = stage->constants;
    }
    prt_cl_write(builder, "\n");
}

void prt_cl_write_epilogue(prt_cl_builder *builder, const prt_cl_epilogue *epilogue, size_t row_axis,
                           prt_cl_epilogue_args *record)
{
    PRT_ASSERT(epilogue->operand_count <= PRT_COUNT(record->row_strides) && row_axis + 1 < PRT_MAX_RANK);

    prt_cl_epilogue aligned = *epilogue;

    for (size_t i = 0; i < epilogue->operand_count; i++) {
        prt_cl_operand *operand = &aligned.operands[i];
        int64_t steps = 0;

        for (size_t axis = 0; axis <= row_axis; axis++)
            steps |= operand->strides[axis];
        if (operand->strides[row_axis + 1] != 0 && prt_cl_is_aligned(builder, operand->slot, steps))
            operand->slot.alignment = builder->width;
    }
    prt_cl_write_stages(builder, &aligned, record->stages);
    for (size_t i = 0; i < epilogue->operand_count; i++) {
        record->row_strides[i] = (int)epilogue->operands[i].strides[row_axis];
        prt_cl_write(builder, "#define operand%zu_VARIES %d\n", i, epilogue->operands[i].strides[row_axis + 1] != 0);
    }
}

#include "backends/opencl/launch/epilogue.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int prt_cl_add_operand(prt_cl_chain *chain, prt_cl_slot slot, const int64_t *strides, size_t rank)
{
    prt_cl_operand *operand = &chain->operands[chain->operand_count];

    *operand = (prt_cl_operand){.slot = slot};
    memcpy(operand->strides, strides, rank * sizeof *strides);
    return (int)chain->operand_count++;
}

int prt_cl_add_broadcast_input(prt_cl_chain *chain, const prt_step *step, size_t input, const prt_shape *shape)
{
    int64_t strides[PRT_MAX_RANK] = {0};

    if (prt_tensor_count(step->call.inputs[input]) != 1)
        prt_broadcast_strides(step->call.inputs[input], shape, strides);
    return prt_cl_add_operand(chain, prt_cl_input(step, input), strides, shape->rank);
}

prt_cl_stage *prt_cl_add_stage(prt_cl_chain *chain, const char *function, int operand)
{
    prt_cl_stage *stage = &chain->stages[chain->stage_count++];

    *stage = (prt_cl_stage){.function = function, .operand = operand};
    return stage;
}

void prt_cl_add_function(prt_cl_chain *chain, const prt_stage *stage, int operand)
{
    prt_cl_stage *added = prt_cl_add_stage(chain, prt_function_name(stage->function), operand);

    added->reversed = stage->reversed;
    added->constants = (prt_cl_stage_constants){stage->scalar, stage->alpha, stage->beta};
    if (stage->function == PRT_RELU) {
        added->function = "clip";
        added->constants = (prt_cl_stage_constants){.alpha = 0, .beta = INFINITY};
    } else if (stage->function == PRT_POW && operand == PRT_CL_NO_OPERAND && !stage->reversed) {
        added->function = stage->scalar == 2 ? "square" : stage->scalar == 3 ? "cube" : "pow";
    }
}

void prt_cl_add_epilogue(prt_cl_chain *chain, const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_epilogue *epilogue = call->node->epilogue;

    for (size_t i = 0; epilogue != NULL && i < epilogue->count; i++) {
        const prt_stage *stage = &epilogue->stages[i];
        int operand = PRT_CL_NO_OPERAND;

        if (stage->source == PRT_OPERAND_INPUT)
            operand =
                prt_cl_add_broadcast_input(chain, step, call->input_count + stage->input, &call->outputs[0]->shape);
        prt_cl_add_function(chain, stage, operand);
    }
}

void prt_cl_write_chain(prt_cl_builder *builder, const prt_cl_chain *chain, prt_cl_stage_constants *constants)
{
    char name[48];

    for (size_t i = 0; i < chain->operand_count; i++) {
        snprintf(name, sizeof name, "operand%zu", i);
        prt_cl_tensor(builder, name, chain->operands[i].slot);
    }
    prt_cl_write(builder, "#define EACH_OPERAND(DO)");
    for (size_t i = 0; i < chain->operand_count; i++)
        prt_cl_write(builder, " DO(operand%zu, %zu)", i, i);
    prt_cl_write(builder, "\n#define STAGES");
    for (size_t i = 0; i < chain->stage_count; i++) {
        const prt_cl_stage *stage = &chain->stages[i];

        snprintf(name, sizeof name, "OPERAND(operand%d, %d)", stage->operand, stage->operand);

        const char *other = stage->operand == PRT_CL_NO_OPERAND ? "scalar" : name;

        prt_cl_write(builder, " STAGE(%zu, APPLY_%s, %s, %s)", i, stage->function, stage->reversed ? other : "value",
                     stage->reversed ? "value" : other);
        constants[i] = stage->constants;
    }
    prt_cl_write(builder, "\n");
}

void prt_cl_write_epilogue(prt_cl_builder *builder, const prt_cl_chain *chain, size_t row_axis, prt_cl_epilogue *record)
{
    prt_cl_write_chain(builder, chain, record->stages);
    for (size_t i = 0; i < chain->operand_count; i++) {
        record->row_strides[i] = (int)chain->operands[i].strides[row_axis];
        prt_cl_write(builder, "#define operand%zu_VARIES %d\n", i, chain->operands[i].strides[row_axis + 1] != 0);
    }
}

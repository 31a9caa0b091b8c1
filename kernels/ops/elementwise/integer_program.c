/* The shape rule of an integer program. It has no reference kernel, because its parts run where no backend claims it.
 */
#include "kernels/ops/elementwise/integer_program.h"

static prt_status infer_integer_program(prt_call *call)
{
    const prt_integer_program *program = PRT_PARAMS(call, prt_integer_program);
    prt_shape shape = {0};

    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (program->tables & PRT_INPUT(i))
            continue;
        if (!prt_type_in(input->type, PRT_NUMERIC_TYPES) || !prt_shape_broadcast(&shape, &input->shape, &shape))
            return prt_fail(call->error, PRT_UNSUPPORTED, "its inputs are not numbers that broadcast");
    }
    return prt_set_output(call, 0, program->type, &shape);
}

PRT_OPERATOR(internal, IntegerProgram, .since = 1, .family = PRT_FAMILY_INTEGER_PROGRAM, .flags = PRT_EXACT,
             .min_inputs = 1, .max_inputs = PRT_INPUT_SLOTS, .params_size = sizeof(prt_integer_program),
             .infer = infer_integer_program);

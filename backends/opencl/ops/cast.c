/* Cast, as a map with no stages, and BitCast, as a copy. */
#include "kernels/ops/elementwise/cast.h"

#include <stdio.h>

#include "backends/opencl/launch/map.h"

static prt_status describe_cast(prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    char first[96];
    prt_cl_map map;

    if (input->type == output->type) {
        prt_copy copy;

        prt_copy_whole(input, output, &copy);
        return prt_cl_add_copy(step, prt_cl_output(step, 0), prt_cl_input(step, 0), &copy);
    }
    prt_cl_begin_map(&map, step);
    prt_cl_add_broadcast_input(&map.epilogue, step, 0, &map.shape);
    map.number = output->stored;
    if (input->type == PRT_BFLOAT16) {
        map.epilogue.operands[0].slot.stored = PRT_UINT16;
        map.first = "as_float((uint)operand0_value << 16)";
        map.is_scalar = true;
    } else if (output->type == PRT_BFLOAT16) {
        map.number = map.output.stored = PRT_UINT16;
        map.first = "isnan(operand0_value) ? 0x7FC0 : (as_uint(operand0_value) + 0x7FFF + (as_uint(operand0_value) >> "
                    "16 & 1)) >> 16";
    } else if (output->type == PRT_BOOL) {
        map.first = "operand0_value != 0";
    } else if (prt_type_is_float(output->type)) {
        map.first = "CONVERT_LANES(float, operand0_value)";
        map.is_scalar = prt_type_size(input->stored) > sizeof(float);
    } else if (prt_cast_wraps(input->type, output->type)) {
        map.first = "fabs(operand0_value) < 0x1p31f ? convert_int(operand0_value) : 0";
    } else if (prt_type_is_float(input->type)) {
        snprintf(first, sizeof first, "isnan(operand0_value) ? 0 : convert_%s_sat(operand0_value)",
                 prt_cl_type_name(output->stored));
        map.first = first;
    }
    return prt_cl_add_map(step, &map);
}

static const prt_cl_kernel cast_kernel = {.base = PRT_CL_BASE("cast", .run = prt_cl_run), .describe = describe_cast};

const char *prt_cl_claim_cast(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    const prt_type from = call->inputs[0]->type, to = call->outputs[0]->type;
    const prt_type_set with_bfloat16 = PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_BFLOAT16);

    prt_cl_keep_layout(call, claim);
    /* Half holds few of the integers that an index or a count may be. */
    if (prt_type_in(from, PRT_INTEGER_TYPES) && prt_type_size(from) > 1)
        claim->outputs[0].stored = to;
    if (from != to && (PRT_TYPE(from) | PRT_TYPE(to)) == with_bfloat16)
        return prt_cl_accept(step, claim, &cast_kernel, with_bfloat16);
    return prt_cl_accept(step, claim, &cast_kernel, from == to ? PRT_CL_MOVED_TYPES : PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(CAST, prt_cl_claim_cast);

static prt_status describe_bit_cast(prt_step *step)
{
    prt_copy copy;

    prt_copy_whole(step->call.inputs[0], step->call.outputs[0], &copy);
    return prt_cl_add_copy(step, prt_cl_raw(step, prt_cl_output(step, 0)), prt_cl_raw(step, prt_cl_input(step, 0)),
                           &copy);
}

/* Neither side may be stored as half in place of float32. */
const char *prt_cl_claim_bit_cast(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("bit_cast", .run = prt_cl_run),
                                         .describe = describe_bit_cast};

    if (step->call.outputs[0]->type == PRT_BOOL)
        return "the device would give bools that are neither 0 nor 1";
    prt_cl_keep_layout(&step->call, claim);
    claim->inputs[0].stored = step->call.inputs[0]->type;
    claim->outputs[0].stored = step->call.outputs[0]->type;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_MOVED_TYPES & ~PRT_PACKED_TYPES);
}

PRT_CLAIM(BIT_CAST, prt_cl_claim_bit_cast);

/* The elementwise operators, each as one map whose stages are the operator and then its epilogue. */
#include "backends/opencl/launch/map.h"
#include "kernels/ops/elementwise/functions.h"

/* A known float travels as an argument, and so keeps its precision. */
static bool is_argument(const prt_call *call, size_t input)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;

    return input > 0 && function != PRT_WHERE && prt_type_is_float(call->inputs[0]->type) &&
           prt_cl_is_known_scalar(prt_input(call, input));
}

static int add_input(prt_cl_epilogue *epilogue, const prt_step *step, size_t input)
{
    int64_t strides[PRT_MAX_RANK];

    prt_elementwise_strides(&step->call, input, strides);
    return prt_cl_add_operand(epilogue, prt_cl_input(step, input), strides, step->call.outputs[0]->shape.rank);
}

static void add_clip(prt_cl_epilogue *epilogue, const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const bool has_low = prt_input(call, 1) != NULL, has_high = prt_input(call, 2) != NULL;

    /* With no bound that is a tensor, this is one stage. */
    if (prt_type_is_float(call->inputs[0]->type) && has_low == is_argument(call, 1) &&
        has_high == is_argument(call, 2)) {
        prt_cl_add_stage(epilogue, "clip", PRT_CL_NO_OPERAND)->constants =
            (prt_cl_stage_constants){.alpha = has_low ? (float)prt_get_double(call->inputs[1], 0) : params->alpha,
                                     .beta = has_high ? (float)prt_get_double(call->inputs[2], 0) : params->beta};
        return;
    }
    for (size_t input = 1; input < call->input_count; input++) {
        const char *function = input == 1 ? "at_least" : "at_most";

        if (is_argument(call, input))
            prt_cl_add_stage(epilogue, function, PRT_CL_NO_OPERAND)->constants.scalar =
                (float)prt_get_double(call->inputs[input], 0);
        else if (call->inputs[input] != NULL)
            prt_cl_add_stage(epilogue, function, add_input(epilogue, step, input));
    }
}

/* Folds the inputs after the first into the epilogue, from left to right. */
static void add_operands(prt_cl_epilogue *epilogue, const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_elementwise_function function = params->function;

    for (size_t input = 1; input < call->input_count; input++) {
        prt_stage stage = {.function = function == PRT_MEAN ? PRT_ADD : function, .alpha = params->alpha};

        if (is_argument(call, input))
            stage.scalar = (float)prt_get_double(call->inputs[input], 0);
        prt_cl_add_function(epilogue, &stage,
                            is_argument(call, input) ? PRT_CL_NO_OPERAND : add_input(epilogue, step, input));
    }
    if (function == PRT_MEAN)
        prt_cl_add_stage(epilogue, "div", PRT_CL_NO_OPERAND)->constants.scalar = (float)call->input_count;
}

/* Elements that are not floats are only moved. */
static void add_where(prt_cl_map *map, const prt_step *step)
{
    prt_cl_operand *operands = map->epilogue.operands;

    add_input(&map->epilogue, step, 1);
    add_input(&map->epilogue, step, 2);
    map->first = "operand0_value ? operand1_value : operand2_value";
    if (!prt_type_in(map->output.stored, PRT_CL_REAL_TYPES)) {
        map->output = prt_cl_raw(step, map->output);
        operands[1].slot.stored = operands[2].slot.stored = map->output.stored;
    }
    map->number = map->output.stored;
}

static prt_status describe_elementwise(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_stage stage = {.function = params->function, .alpha = params->alpha, .beta = params->beta};
    prt_cl_map map;

    prt_cl_begin_map(&map, step);
    map.number = call->inputs[0]->stored;
    add_input(&map.epilogue, step, 0);
    if (params->function == PRT_WHERE)
        add_where(&map, step);
    else if (params->function == PRT_CLIP)
        add_clip(&map.epilogue, step);
    else if (prt_function_arity(params->function) == 2)
        add_operands(&map.epilogue, step);
    else if (prt_type_is_float(map.number))
        prt_cl_add_function(&map.epilogue, &stage, PRT_CL_NO_OPERAND);
    else
        prt_cl_add_stage(&map.epilogue, prt_function_name(params->function), PRT_CL_NO_OPERAND);
    prt_cl_add_node_epilogue(&map.epilogue, step);
    map.is_scalar = !prt_type_is_float(map.output.stored);
    for (size_t i = 0; i < map.epilogue.operand_count; i++)
        map.is_scalar |= !prt_type_is_float(map.epilogue.operands[i].slot.stored);
    return prt_cl_add_map(step, &map);
}

static const prt_cl_kernel elementwise_kernel = {
    .base = PRT_CL_BASE("elementwise", .run = prt_cl_run), .describe = describe_elementwise, .takes_epilogue = true};

static bool has_integer_form(const prt_call *call)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;

    if (function == PRT_POW)
        return call->inputs[1]->type == call->inputs[0]->type;
    return prt_function_has_integer_form(function) || prt_function_is_predicate(function) || function == PRT_SIGN ||
           function == PRT_CLIP || function == PRT_WHERE;
}

const char *prt_cl_claim_elementwise(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const size_t epilogue_stages = call->node->epilogue != NULL ? call->node->epilogue->count : 0;
    const size_t own_stages =
        call->input_count == 1 || params->function == PRT_MEAN ? call->input_count : call->input_count - 1;
    const prt_type_set where_types = PRT_CL_MOVED_TYPES & ~(PRT_TYPE(PRT_COMPLEX64) | PRT_TYPE(PRT_COMPLEX128));

    if (own_stages + epilogue_stages > PRT_CL_MAX_STAGES || call->input_count + epilogue_stages > PRT_CL_MAX_OPERANDS)
        return "the device kernel takes at most 11 operands";
    if (!prt_type_is_float(call->inputs[0]->type) && !has_integer_form(call))
        return "the device computes this function on floats only";
    for (size_t i = 1; i < call->input_count; i++)
        if (is_argument(call, i))
            claim->inputs[i].layout = PRT_LAYOUT_UNREAD;
    prt_cl_keep_layout(call, claim);
    return prt_cl_accept(step, claim, &elementwise_kernel,
                         params->function == PRT_WHERE ? where_types : PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ELEMENTWISE, prt_cl_claim_elementwise);

/* The elementwise operators that are not a chain of float32 micro-kernels, as block programs. */
#include <math.h>

#include "backends/simd/blocks/program.h"
#include "backends/simd/layouts.h"
#include "built_families.h"
#include "kernels/ops/elementwise/functions.h"

/* An input with the output's shape. */
static prt_tensor broadcast_input(const prt_call *call, size_t input)
{
    prt_tensor tensor = *call->inputs[input];

    tensor.shape = call->outputs[0]->shape;
    prt_elementwise_strides(call, input, tensor.strides);
    return tensor;
}

static void apply_to_input(prt_block_program *program, prt_elementwise_function function, size_t input)
{
    const prt_call *call = &program->step->call;
    const prt_tensor operand = broadcast_input(call, input);

    prt_program_apply_with(program, function, PRT_PARAMS(call, prt_elementwise_params)->alpha, 0, &operand);
}

static void append_clip(prt_block_program *program, const prt_call *call)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_tensor *low = prt_input(call, 1), *high = prt_input(call, 2);

    if (!prt_type_is_float(program->type)) {
        if (low)
            prt_program_apply(program, PRT_MAXIMUM, low);
        if (high)
            prt_program_apply(program, PRT_MINIMUM, high);
        return;
    }

    /* A bound of NaN is none. */
    const double from = fmax(low ? prt_get_double(low, 0) : params->alpha, -INFINITY);
    const double to = fmin(high ? prt_get_double(high, 0) : params->beta, INFINITY);
    if (program->type != PRT_FLOAT64) {
        prt_program_apply_with(program, PRT_CLIP, (float)from, (float)to, NULL);
        return;
    }
    prt_program_apply_scalar(program, PRT_MAXIMUM, from);
    prt_program_apply_scalar(program, PRT_MINIMUM, to);
}

/* The type that holds both operands of a power. `exponent` is NaN unless there is only one. */
static prt_type power_type(prt_type x, prt_type y, double exponent)
{
    if (!prt_type_is_float(x) && !prt_type_is_float(y))
        return x == y || exponent == 2 || exponent == 3 ? x : PRT_INT64;
    if (prt_type_in(x, PRT_NARROW_FLOAT_TYPES) &&
        (prt_type_in(y, PRT_NARROW_FLOAT_TYPES) || (float)exponent == exponent))
        return PRT_FLOAT32;
    return PRT_FLOAT64;
}

static void append_power(prt_block_program *program, const prt_call *call)
{
    const prt_tensor *y = call->inputs[1];
    const double exponent = prt_tensor_count(y) == 1 ? prt_get_double(y, 0) : NAN;

    prt_program_cast(program, power_type(program->type, y->type, exponent));
    if (exponent != 2 && exponent != 3) {
        apply_to_input(program, PRT_POW, 1);
        return;
    }
    for (int power = 1; power < (int)exponent; power++)
        apply_to_input(program, PRT_MUL, 0);
}

/* Where there are more inputs than a program takes, the output holds the result so far. */
static void append_inputs(prt_block_program *program, const prt_call *call, prt_elementwise_function function)
{
    for (size_t input = 1; input < call->input_count; input++) {
        if (program->operand_count + 1 == PRT_MAX_PROGRAM_OPERANDS) {
            prt_program_run(program);
            prt_program_begin(program, program->step, program->target, program->target);
        }
        apply_to_input(program, function, input);
    }
}

static void append_where(prt_block_program *program, const prt_call *call)
{
    const prt_tensor y = broadcast_input(call, 1), z = broadcast_input(call, 2);
    prt_span_function where = prt_find_span_function(prt_simd_isa(program->step), PRT_WHERE, 0, 0,
                                                     prt_type_size(y.type) == 1 ? PRT_UINT8 : y.type);

    where.type = y.type;
    prt_program_append(program, &where, &y, &z, y.type);
}

static void append_function(prt_block_program *program, const prt_call *call)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_elementwise_function function = params->function;
    const bool is_unsigned = prt_type_in(program->type, PRT_INTEGER_TYPES & ~PRT_SIGNED_TYPES);

    if (is_unsigned && function == PRT_ABS)
        return;
    if (function == PRT_WHERE) {
        append_where(program, call);
    } else if (function == PRT_CLIP) {
        append_clip(program, call);
    } else if (function == PRT_POW) {
        append_power(program, call);
    } else if (function == PRT_RELU && !prt_type_in(program->type, PRT_NARROW_FLOAT_TYPES)) {
        prt_program_apply_scalar(program, PRT_MAXIMUM, 0);
    } else if (function == PRT_SIGN && is_unsigned) {
        prt_program_apply_scalar(program, PRT_MINIMUM, 1);
    } else if (function == PRT_MEAN) {
        append_inputs(program, call, PRT_ADD);
        prt_program_apply_scalar(program, PRT_DIV, (double)call->input_count);
    } else if (function == PRT_BIAS_GELU || function == PRT_BIAS_GELU_TANH) {
        append_inputs(program, call, PRT_ADD);
        prt_program_apply(program, function == PRT_BIAS_GELU ? PRT_GELU : PRT_GELU_TANH, NULL);
    } else if (prt_function_arity(function) == 2) {
        append_inputs(program, call, function);
    } else if (function != PRT_IDENTITY) {
        prt_program_apply_with(program, function, params->alpha, params->beta, NULL);
    }
}

static prt_status run_elementwise(prt_step *step)
{
    const prt_tensor first = broadcast_input(&step->call, 0);
    prt_block_program program;

    prt_program_begin(&program, step, step->call.outputs[0], &first);
    append_function(&program, &step->call);
    prt_program_run(&program);
    return PRT_OK;
}

static const char *refuse_inputs(const prt_call *call)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;
    const prt_type type = call->inputs[0]->type;

    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (!input && function != PRT_CLIP)
            return "an input is omitted";
        if (!input || (function == PRT_WHERE && prt_type_size(input->type) == 1))
            continue;
        if (!prt_type_in(input->type, PRT_SPAN_TYPES))
            return "simd lacks this type";
        if (function == PRT_POW && input->type != type && (type == PRT_UINT64 || input->type == PRT_UINT64))
            return "no type holds both operands";
    }
    if (call->input_count >= PRT_MAX_PROGRAM_OPERANDS && prt_type_in(type, PRT_HALF_TYPES))
        return "a partial result of so many inputs would be rounded to 16 bits";
    return NULL;
}

/* Only a run can tell whether the exponent is one that a multiplication does better. */
static bool has_variable_exponent(const prt_call *call)
{
    return PRT_PARAMS(call, prt_elementwise_params)->function == PRT_POW && !call->node->epilogue &&
           call->inputs[1]->constness != PRT_CONSTANT && prt_tensor_count(call->inputs[1]) == 1;
}

const char *prt_simd_claim_any_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "elementwise_blocks", .run = run_elementwise};
    const prt_call *call = &step->call;

    if (!PRT_BUILDS_LONE_ELEMENTWISE)
        return prt_simd_claim_elementwise(step, claim);

    const char *reason = has_variable_exponent(call) ? "" : prt_simd_claim_elementwise(step, claim);
    if (!reason || call->node->epilogue)
        return reason;
    claim->kernel = &kernel;
    for (size_t i = call->input_count; i-- > 0;) {
        const prt_tensor *input = call->inputs[i];

        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        if (input && input->constness == PRT_DATA && prt_shape_equal(&input->shape, &call->outputs[0]->shape))
            claim->outputs[0] = prt_layout_like(input);

        /* A program writes a block after it has read it, but a second program would come too late. */
        if (input && input->type == call->outputs[0]->type && call->input_count < PRT_MAX_PROGRAM_OPERANDS - 1)
            claim->overwritable_inputs |= PRT_INPUT(i);
    }
    return refuse_inputs(call);
}

PRT_CLAIM(ELEMENTWISE, prt_simd_claim_any_elementwise);

/* Operators that work on each element alone. */
#include <math.h>

#include "loader/tflite/ops/operators.h"

static prt_value_id number(prt_tfl_op *op, double value)
{
    return prt_tfl_scalar(op, prt_tfl_real_type(op->inputs[0]), value);
}

/* The operands are made in their order, so that the nodes' order does not depend on the compiler. */
static prt_value_id apply_to_two(prt_tfl_op *op, const char *type)
{
    const prt_value_id a = prt_tfl_input(op, 0);

    return EMIT(op, type, a, prt_tfl_input(op, 1));
}

prt_value_id prt_tfl_unary(prt_tfl_op *op)
{
    return EMIT(op, op->kind->counterpart, prt_tfl_input(op, 0));
}

prt_value_id prt_tfl_binary(prt_tfl_op *op)
{
    return apply_to_two(op, op->kind->counterpart);
}

static bool is_one_constant(const prt_tfl_tensor *tensor)
{
    return tensor->constant && prt_tensor_count(tensor->constant) == 1;
}

/* Centring an image takes off half its range, so that every result is a tie. With one constant, the nodes become a
 * table, and the rounding costs nothing. */
prt_value_id prt_tfl_arithmetic(prt_tfl_op *op)
{
    const prt_value_id result = prt_tfl_activate(op, 0, prt_tfl_binary(op));
    const bool is_shift =
        op->kind->lower == prt_tfl_arithmetic && (is_one_constant(op->inputs[0]) || is_one_constant(op->inputs[1]));

    return is_shift ? prt_tfl_round_ties_up(op, result) : result;
}

/* (a + bi)(c + di) has the real part ac - bd, and the imaginary part ad + bc. */
prt_value_id prt_tfl_multiply(prt_tfl_op *op)
{
    const bool is_imaginary = op->is_imaginary;
    prt_value_id parts[2][2];

    if (op->outputs[0]->type != PRT_COMPLEX64)
        return prt_tfl_arithmetic(op);
    for (size_t part = 0; part < 2; part++) {
        op->is_imaginary = part;
        for (size_t operand = 0; operand < 2; operand++)
            parts[operand][part] = prt_tfl_stored(op, operand);
    }
    op->is_imaginary = is_imaginary;

    const prt_value_id first = EMIT(op, "Mul", parts[0][0], parts[1][is_imaginary]);
    return EMIT(op, is_imaginary ? "Add" : "Sub", first, EMIT(op, "Mul", parts[0][1], parts[1][!is_imaginary]));
}

/* QUANTIZE, DEQUANTIZE and DENSIFY: the tensors' own descriptions make all the difference. */
prt_value_id prt_tfl_convert(prt_tfl_op *op)
{
    const prt_type type = prt_tfl_real_type(op->outputs[0]);
    const prt_value_id x = prt_tfl_input(op, 0);
    const bool keeps_type = prt_tfl_real_type(op->inputs[0]) == type || (op->kind->flags & PRT_TFL_MOVES);

    return keeps_type ? x : prt_tfl_cast(op, x, type);
}

prt_value_id prt_tfl_cast_elements(prt_tfl_op *op)
{
    const prt_type type = op->outputs[0]->type;

    if (op->is_imaginary && op->inputs[0]->type != PRT_COMPLEX64)
        return EMIT(op, "Expand", prt_tfl_float(op, 0), EMIT(op, "Shape", prt_tfl_input(op, 0)));
    return prt_tfl_cast(op, prt_tfl_input(op, 0), type == PRT_COMPLEX64 ? PRT_FLOAT32 : type);
}

prt_value_id prt_tfl_bitcast(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    prt_tfl_set_int(op, "to", op->outputs[0]->type);
    return EMIT(op, "BitCast", x);
}

prt_value_id prt_tfl_relu6(prt_tfl_op *op)
{
    return EMIT(op, "Clip", prt_tfl_input(op, 0), number(op, 0), number(op, 6));
}

prt_value_id prt_tfl_relu_n1_to_1(prt_tfl_op *op)
{
    return EMIT(op, "Clip", prt_tfl_input(op, 0), number(op, -1), number(op, 1));
}

prt_value_id prt_tfl_relu_0_to_1(prt_tfl_op *op)
{
    return EMIT(op, "Clip", prt_tfl_input(op, 0), number(op, 0), number(op, 1));
}

prt_value_id prt_tfl_leaky_relu(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    prt_set_float(&op->lowering, "alpha", prt_fb_float(op->options, 0));
    return EMIT(op, "LeakyRelu", x);
}

prt_value_id prt_tfl_gelu(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    prt_tfl_set_string(op, "approximate", prt_fb_byte(op->options, 0) ? "tanh" : "none");
    return EMIT(op, "Gelu", x);
}

prt_value_id prt_tfl_rsqrt(prt_tfl_op *op)
{
    return EMIT(op, "Reciprocal", EMIT(op, "Sqrt", prt_tfl_input(op, 0)));
}

prt_value_id prt_tfl_square(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    return EMIT(op, "Mul", x, x);
}

prt_value_id prt_tfl_squared_difference(prt_tfl_op *op)
{
    const prt_value_id difference = apply_to_two(op, "Sub");

    return EMIT(op, "Mul", difference, difference);
}

prt_value_id prt_tfl_not_equal(prt_tfl_op *op)
{
    return EMIT(op, "Not", apply_to_two(op, "Equal"));
}

/* Div rounds integers toward zero, so the remainder is taken off first. */
prt_value_id prt_tfl_floor_div(prt_tfl_op *op)
{
    const prt_value_id a = prt_tfl_input(op, 0), b = prt_tfl_input(op, 1);

    if (prt_type_is_float(prt_tfl_real_type(op->inputs[0])))
        return EMIT(op, "Floor", EMIT(op, "Div", a, b));
    return EMIT(op, "Div", EMIT(op, "Sub", a, EMIT(op, "Mod", a, b)), b);
}

prt_value_id prt_tfl_arctangent(prt_tfl_op *op)
{
    const prt_value_id y = prt_tfl_input(op, 0);

    return prt_tfl_atan2(op, prt_tfl_real_type(op->inputs[0]), y, prt_tfl_input(op, 1));
}

/* A shift is kept within the type's width. */
prt_value_id prt_tfl_right_shift(prt_tfl_op *op)
{
    const double bits = 8 * (double)prt_type_size(op->inputs[0]->type);
    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id shift = EMIT(op, "Clip", prt_tfl_input(op, 1), number(op, 0), number(op, bits - 1));

    prt_tfl_set_string(op, "direction", "RIGHT");
    return EMIT(op, "BitShift", x, shift);
}

prt_value_id prt_tfl_add_n(prt_tfl_op *op)
{
    prt_value_id sum = prt_tfl_input(op, 0);

    for (size_t i = 1; i < op->input_count; i++)
        sum = EMIT(op, "Add", sum, prt_tfl_input(op, i));
    return sum;
}

static prt_value_id choose(prt_tfl_op *op, prt_value_id condition)
{
    const prt_value_id a = prt_tfl_input(op, 1);

    return EMIT(op, "Where", condition, a, prt_tfl_input(op, 2));
}

prt_value_id prt_tfl_select_v2(prt_tfl_op *op)
{
    return choose(op, prt_tfl_input(op, 0));
}

/* A condition with one axis chooses along the first axis, and not the last. */
prt_value_id prt_tfl_select(prt_tfl_op *op)
{
    prt_value_id condition = prt_tfl_input(op, 0);

    if (op->inputs[0]->shape.rank == 1)
        for (size_t axis = 1; axis < op->inputs[1]->shape.rank; axis++)
            condition = prt_tfl_unsqueeze(op, condition, -1);
    return choose(op, condition);
}

/* The range is moved so that 0 is one of its levels. */
prt_value_id prt_tfl_fake_quant(prt_tfl_op *op)
{
    enum { MINIMUM, MAXIMUM, BITS, IS_NARROW, MAX_BITS = 16 };
    const float minimum = prt_fb_float(op->options, MINIMUM), maximum = prt_fb_float(op->options, MAXIMUM);
    const int32_t bits = prt_fb_int(op->options, BITS);

    if (bits < 2 || bits > MAX_BITS || !(minimum < maximum))
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "it cannot have %d bits from %g to %g", bits, minimum, maximum);

    const float steps = (float)((1 << bits) - 1 - (prt_fb_byte(op->options, IS_NARROW) != 0));
    const float scale = (maximum - minimum) / steps;
    const float low = -roundf(fminf(fmaxf(-minimum / scale, 0), steps)) * scale;
    const prt_value_id clipped =
        EMIT(op, "Clip", prt_tfl_input(op, 0), number(op, low), number(op, low + steps * scale));
    const prt_value_id level = EMIT(op, "Div", EMIT(op, "Sub", clipped, number(op, low)), number(op, scale));
    const prt_value_id rounded = EMIT(op, "Floor", EMIT(op, "Add", level, number(op, 0.5)));

    return EMIT(op, "Add", EMIT(op, "Mul", rounded, number(op, scale)), number(op, low));
}

/* Counts the boundaries that each element has reached. */
prt_value_id prt_tfl_bucketize(prt_tfl_op *op)
{
    const prt_fb_vector list = prt_fb_list(op->options, 0, sizeof(float));
    const prt_value_id boundaries =
        prt_emit_constant(&op->lowering, PRT_FLOAT32, &(prt_shape){1, {list.count}}, list.items);
    const prt_value_id x = prt_tfl_unsqueeze(op, prt_tfl_cast(op, prt_tfl_input(op, 0), PRT_FLOAT32), -1);
    const prt_value_id has_reached = prt_tfl_cast(op, EMIT(op, "GreaterOrEqual", x, boundaries), PRT_INT32);

    return prt_tfl_squeeze(op, prt_tfl_reduce(op, "ReduceSum", has_reached, -1), -1);
}

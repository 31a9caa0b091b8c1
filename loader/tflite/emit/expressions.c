/* Emitting single nodes, constants, and the groups of nodes that several operators need. */
#include "loader/tflite/emit/expressions.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

bool prt_tfl_note(prt_tfl_op *op, prt_status status)
{
    if (prt_tfl_is_sound(op))
        op->lowering.parse.status = status;
    return prt_tfl_is_sound(op);
}

prt_value_id prt_tfl_fail(prt_tfl_op *op, prt_status status, const char *format, ...)
{
    char message[PRT_MESSAGE_CAPACITY / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (prt_tfl_is_sound(op))
        op->lowering.parse.status = prt_fail(op->lowering.parse.error, status, "%s", message);
    return PRT_NO_VALUE;
}

void *prt_tfl_scratch(prt_tfl_op *op, size_t count, size_t size)
{
    void *memory = prt_tfl_is_sound(op) ? prt_region_allocate(&op->lowering.builder->scratch, count, size) : NULL;

    if (!memory)
        prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    return memory;
}

prt_value_id prt_tfl_emit(prt_tfl_op *op, const char *type, prt_value_id a, prt_value_id b, prt_value_id c)
{
    return PRT_EMIT(&op->lowering, type, a, b, c);
}

prt_value_id prt_tfl_emit_along(prt_tfl_op *op, const char *type, int64_t axis, prt_value_id a, prt_value_id b)
{
    prt_tfl_set_int(op, "axis", axis);
    return EMIT(op, type, a, b);
}

prt_value_id prt_tfl_emit_node(prt_tfl_op *op, prt_domain domain, const char *type, prt_values inputs, size_t count,
                               prt_value_id *outputs)
{
    prt_value_id only;

    PRT_ASSERT(count > 0 && (outputs || count == 1));
    outputs = outputs ? outputs : &only;
    for (size_t i = 0; i < count; i++)
        outputs[i] = prt_emit_value(&op->lowering);
    return prt_emit_node(&op->lowering, domain, type, inputs, (prt_values){outputs, count});
}

void prt_tfl_set_int(prt_tfl_op *op, const char *name, int64_t value)
{
    prt_set_int(&op->lowering, name, value);
}

void prt_tfl_set_string(prt_tfl_op *op, const char *name, const char *text)
{
    prt_set_strings(&op->lowering, name, PRT_ATTRIBUTE_STRING, &text, 1);
}

prt_value_id prt_tfl_int(prt_tfl_op *op, int64_t value)
{
    return prt_emit_ints(&op->lowering, &value, 1);
}

prt_value_id prt_tfl_scalar(prt_tfl_op *op, prt_type type, double value)
{
    if (!prt_type_in(type, PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)))
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "it is not supported for %s", prt_type_name(type));
    return prt_emit_scalar(&op->lowering, type, value);
}

prt_value_id prt_tfl_float(prt_tfl_op *op, float value)
{
    return prt_tfl_scalar(op, PRT_FLOAT32, value);
}

prt_value_id prt_tfl_floats(prt_tfl_op *op, const float *items, size_t count)
{
    return prt_emit_constant(&op->lowering, PRT_FLOAT32, &(prt_shape){1, {(int64_t)count}}, items);
}

prt_value_id prt_tfl_cast(prt_tfl_op *op, prt_value_id x, prt_type type)
{
    prt_tfl_set_int(op, "to", type);
    return EMIT(op, "Cast", x);
}

prt_value_id prt_tfl_unsqueeze(prt_tfl_op *op, prt_value_id x, int64_t axis)
{
    return EMIT(op, "Unsqueeze", x, prt_tfl_int(op, axis));
}

prt_value_id prt_tfl_squeeze(prt_tfl_op *op, prt_value_id x, int64_t axis)
{
    return EMIT(op, "Squeeze", x, prt_tfl_int(op, axis));
}

prt_value_id prt_tfl_transpose(prt_tfl_op *op, prt_value_id x, const int64_t *order, size_t rank)
{
    prt_set_ints(&op->lowering, "perm", order, rank);
    return EMIT(op, "Transpose", x);
}

prt_value_id prt_tfl_list(prt_tfl_op *op, prt_value_id x)
{
    return EMIT(op, "Reshape", prt_tfl_cast(op, x, PRT_INT64), prt_tfl_int(op, -1));
}

prt_value_id prt_tfl_length(prt_tfl_op *op, prt_value_id x, int64_t axis)
{
    return EMIT(op, "Gather", EMIT(op, "Shape", x), prt_tfl_int(op, axis));
}

prt_value_id prt_tfl_count_to(prt_tfl_op *op, prt_value_id count)
{
    const prt_value_id end = EMIT(op, "Squeeze", prt_tfl_list(op, count));

    return EMIT(op, "Range", prt_tfl_scalar(op, PRT_INT64, 0), end, prt_tfl_scalar(op, PRT_INT64, 1));
}

prt_value_id prt_tfl_slice(prt_tfl_op *op, prt_value_id x, prt_value_id starts, prt_value_id ends, prt_value_id axes,
                           prt_value_id steps)
{
    return PRT_EMIT(&op->lowering, "Slice", x, starts, ends, axes, steps);
}

prt_value_id prt_tfl_range_of(prt_tfl_op *op, prt_value_id x, int64_t axis, int64_t start, int64_t end)
{
    return prt_tfl_slice(op, x, prt_tfl_int(op, start), prt_tfl_int(op, end), prt_tfl_int(op, axis), PRT_NO_VALUE);
}

prt_value_id prt_tfl_reduce(prt_tfl_op *op, const char *type, prt_value_id x, int64_t axis)
{
    return EMIT(op, type, x, prt_tfl_int(op, axis));
}

prt_value_id prt_tfl_top(prt_tfl_op *op, prt_value_id x, prt_value_id k, prt_value_id *indices)
{
    prt_value_id results[2];

    prt_tfl_emit_node(op, PRT_DOMAIN_onnx, "TopK", PRT_VALUES(x, k), PRT_COUNT(results), results);
    *indices = results[1];
    return results[0];
}

/* Left of the y axis, the arctangent of the slope is half a turn out. The origin has the angle 0. */
prt_value_id prt_tfl_atan2(prt_tfl_op *op, prt_type type, prt_value_id y, prt_value_id x)
{
    const prt_value_id zero = prt_tfl_scalar(op, type, 0);
    const prt_value_id magnitude = EMIT(op, "Abs", x);
    const prt_value_id slope = EMIT(op, "Where", EMIT(op, "Equal", y, zero), zero, EMIT(op, "Div", y, magnitude));
    const prt_value_id angle = EMIT(op, "Atan", slope);
    const prt_value_id half_turn =
        EMIT(op, "Where", EMIT(op, "Less", y, zero), prt_tfl_scalar(op, type, -M_PI), prt_tfl_scalar(op, type, M_PI));

    return EMIT(op, "Where", EMIT(op, "Less", x, zero), EMIT(op, "Sub", half_turn, angle), angle);
}

/* A custom operator's options, and the operators that the application defines. */
#include <string.h>

#include "kernels/ops/common/custom.h"
#include "loader/tflite/flexbuffer.h"
#include "loader/tflite/ops/operators.h"

prt_fb_vector prt_tfl_custom_options(const prt_tfl_op *op)
{
    enum { CUSTOM_OPTIONS = 5, CUSTOM_OPTIONS_OFFSET = 9 };

    return prt_tfl_bytes(op->message, CUSTOM_OPTIONS, CUSTOM_OPTIONS_OFFSET);
}

/* Many operators may share a long map, so each search counts against the budget. */
prt_attribute prt_tfl_custom_option(prt_tfl_op *op, const char *name)
{
    const prt_fb_vector bytes = prt_tfl_custom_options(op);
    prt_builder *builder = op->lowering.builder;
    prt_attribute found;

    if (prt_budget_spend(&builder->budget, bytes.count) && prt_flex_find(bytes, name, builder->region, &found))
        return found;
    prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    return (prt_attribute){.name = name};
}

static double custom_number(prt_tfl_op *op, const char *name, double default_value)
{
    const prt_attribute found = prt_tfl_custom_option(op, name);

    if (found.type == PRT_ATTRIBUTE_INT)
        return (double)found.ints[0];
    return found.type == PRT_ATTRIBUTE_FLOAT ? found.floats[0] : default_value;
}

int32_t prt_tfl_custom_int(prt_tfl_op *op, const char *name, int32_t default_value)
{
    int32_t value;

    prt_store_double(&value, PRT_INT32, 0, custom_number(op, name, default_value));
    return value;
}

float prt_tfl_custom_float(prt_tfl_op *op, const char *name)
{
    return (float)custom_number(op, name, 0);
}

static prt_attribute options_as_bytes(prt_tfl_op *op, const char *name)
{
    const prt_fb_vector bytes = prt_tfl_custom_options(op);
    const prt_value_id value = prt_emit_constant(&op->lowering, PRT_UINT8, &(prt_shape){1, {bytes.count}}, bytes.items);

    if (!prt_tfl_is_sound(op))
        return (prt_attribute){0};
    return (prt_attribute){.name = name,
                           .type = PRT_ATTRIBUTE_TENSOR,
                           .count = 1,
                           .tensor = prt_builder_constant(op->lowering.builder, value)};
}

/* The attributes that the application has named, as far as the options have them. */
static size_t find_attributes(prt_tfl_op *op, const char *const *names, prt_attribute *attributes)
{
    size_t count = 0;

    for (; *names && count < PRT_MAX_ATTRIBUTES; names++) {
        attributes[count] =
            strcmp(*names, "custom_options") == 0 ? options_as_bytes(op, *names) : prt_tfl_custom_option(op, *names);
        count += attributes[count].type != 0;
    }
    return count;
}

/* The operator sees its tensors as the file has them. */
static prt_value_id call_application(prt_tfl_op *op)
{
    const prt_node *in_file = op->lowering.parse.node;
    prt_value_id *values = prt_tfl_scratch(op, op->input_count + op->output_count, sizeof *values);
    prt_attribute attributes[PRT_MAX_ATTRIBUTES];
    prt_node node = {.name = in_file->name, .op = in_file->op, .opset = 1, .attributes = attributes};

    if (!values)
        return PRT_NO_VALUE;
    for (size_t i = 0; i < op->input_count + op->output_count; i++)
        values[i] = i < op->input_count ? prt_tfl_stored(op, i) : prt_emit_value(&op->lowering);
    prt_node_set_inputs(&node, values, op->input_count);
    node.outputs = values + op->input_count;
    node.output_count = op->output_count;
    node.attribute_count = find_attributes(op, prt_custom_attributes(in_file->op), attributes);

    prt_node *kept = prt_node_copy(&node, op->lowering.parse.region);
    if (!kept)
        return prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    if (prt_tfl_is_sound(op))
        prt_tfl_note(op, prt_builder_add_node(op->lowering.builder, kept));
    for (size_t i = 0; i < op->output_count; i++)
        prt_tfl_set_stored_result(op, i, node.outputs[i]);
    return PRT_NO_VALUE;
}

const prt_tfl_operator prt_tfl_application_operator = {.lower = call_application};

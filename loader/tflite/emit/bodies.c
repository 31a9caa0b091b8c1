/* Opening and closing the bodies of an emitted node. */
#include "loader/tflite/emit/bodies.h"

prt_node *prt_tfl_begin_control(prt_tfl_op *op, const char *type, const char *const *names, prt_values inputs,
                                size_t output_count)
{
    prt_value_id *outputs = prt_tfl_scratch(op, output_count + 1, sizeof *outputs);
    size_t body_count = 0;

    if (!outputs)
        return NULL;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = prt_emit_value(&op->lowering);
    for (; names[body_count]; body_count++)
        prt_set_body(&op->lowering, names[body_count], body_count);

    prt_node *node = prt_make_node(&op->lowering, PRT_DOMAIN_onnx, type, inputs, (prt_values){outputs, output_count});
    if (!node)
        return NULL;
    node->body_count = body_count;
    node->bodies = prt_region_allocate(op->lowering.parse.region, body_count, sizeof *node->bodies);
    if (!node->bodies)
        prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    return node->bodies ? node : NULL;
}

void prt_tfl_end_control(prt_tfl_op *op, prt_node *node)
{
    if (prt_tfl_is_sound(op))
        prt_tfl_note(op, prt_builder_add_node(op->lowering.builder, node));
}

static prt_port port_for(prt_builder *builder, prt_value_id value)
{
    return (prt_port){.name = prt_builder_value(builder, value)->name};
}

void prt_tfl_begin_body(prt_tfl_op *op, prt_node *node, size_t body, prt_value_id *inputs, size_t input_count)
{
    prt_builder *builder = op->lowering.builder;

    if (prt_tfl_is_sound(op))
        prt_tfl_note(op, prt_builder_begin_graph(builder, node, input_count, 0, (prt_graph *)&node->bodies[body]));
    for (size_t i = 0; i < input_count; i++) {
        inputs[i] = prt_emit_value(&op->lowering);
        if (prt_tfl_is_sound(op)) {
            const prt_port port = port_for(builder, inputs[i]);

            prt_builder_add_input(builder, inputs[i], &port);
        }
    }
}

void prt_tfl_end_body(prt_tfl_op *op, prt_values outputs)
{
    prt_builder *builder = op->lowering.builder;

    if (!prt_tfl_is_sound(op) || !prt_tfl_note(op, prt_builder_allow_more_ports(builder, 0, outputs.count)))
        return;
    for (size_t i = 0; i < outputs.count; i++) {
        if (outputs.items[i] == PRT_NO_VALUE) {
            prt_tfl_fail(op, PRT_UNSUPPORTED, "a subgraph can only hand a resource on unchanged, in a loop");
            return;
        }

        const prt_port port = port_for(builder, outputs.items[i]);
        prt_builder_add_output(builder, outputs.items[i], &port);
    }
    prt_tfl_note(op, prt_builder_end_graph(builder));
}

prt_value_id prt_tfl_capture(prt_tfl_op *op, prt_value_id outer)
{
    if (outer != PRT_NO_VALUE && prt_tfl_is_sound(op))
        prt_tfl_note(op, prt_builder_capture(op->lowering.builder, NULL, &outer));
    return outer;
}

/* Making the values, attributes and nodes of a lowered operator. */
#include "kernels/ops/lowered/emit.h"

#include <stdio.h>
#include <string.h>

#include "kernels/ops/registry.h"

enum { LOWERED_OPSET = 21, MAX_STRINGS = 3 };

prt_value_id prt_lowered_input(const prt_lowering *lowering, size_t index)
{
    const prt_node *node = lowering->parse.node;

    return index < node->input_count ? node->inputs[index] : PRT_NO_VALUE;
}

prt_value_id prt_lowered_output(const prt_lowering *lowering, size_t index)
{
    const prt_node *node = lowering->parse.node;

    return index < node->output_count ? node->outputs[index] : PRT_NO_VALUE;
}

static bool is_sound(const prt_lowering *lowering)
{
    return lowering->parse.status == PRT_OK;
}

/* A copy that lasts as long as the model. NULL after a failure. */
static void *keep(prt_lowering *lowering, const void *items, size_t count, size_t size)
{
    if (!is_sound(lowering))
        return NULL;

    void *kept = prt_region_copy(lowering->parse.region, items, count, size);
    if (!kept)
        lowering->parse.status = prt_out_of_memory(lowering->parse.error);
    return kept;
}

prt_value_id prt_emit_tensor(prt_lowering *lowering, const prt_tensor *constant)
{
    char name[256];
    prt_value_id id = PRT_NO_VALUE;

    snprintf(name, sizeof name, "%.200s/lowered_%zu", lowering->parse.node->name, lowering->value_count++);

    const char *kept = keep(lowering, name, strlen(name) + 1, 1);
    if (kept)
        lowering->parse.status = lowering->add_value(lowering->builder, kept, constant, &id);
    return id;
}

prt_value_id prt_emit_value(prt_lowering *lowering)
{
    return prt_emit_tensor(lowering, NULL);
}

prt_value_id prt_emit_constant(prt_lowering *lowering, prt_type type, const prt_shape *shape, const void *elements)
{
    prt_tensor constant = prt_tensor_wrap(type, shape, NULL);

    if (!is_sound(lowering))
        return PRT_NO_VALUE;
    constant.constness = PRT_CONSTANT;
    constant.data = prt_region_buffer(lowering->parse.region, prt_tensor_bytes(&constant));
    if (!constant.data) {
        lowering->parse.status = prt_out_of_memory(lowering->parse.error);
        return PRT_NO_VALUE;
    }
    if (prt_tensor_count(&constant) > 0)
        memcpy(constant.data, elements, prt_tensor_bytes(&constant));
    return prt_emit_tensor(lowering, keep(lowering, &constant, 1, sizeof constant));
}

prt_value_id prt_emit_ints(prt_lowering *lowering, const int64_t *items, size_t count)
{
    return prt_emit_constant(lowering, PRT_INT64, &(prt_shape){1, {(int64_t)count}}, items);
}

prt_value_id prt_emit_scalar(prt_lowering *lowering, prt_type type, double value)
{
    double element = 0;

    prt_store_double(&element, type, 0, value);
    return prt_emit_constant(lowering, type, &(prt_shape){0}, &element);
}

static void add_attribute(prt_lowering *lowering, prt_attribute attribute)
{
    if (!is_sound(lowering))
        return;
    PRT_ASSERT(lowering->attribute_count < PRT_MAX_LOWERED_ATTRIBUTES);
    lowering->attributes[lowering->attribute_count++] = attribute;
}

void prt_set_int(prt_lowering *lowering, const char *name, int64_t value)
{
    const int64_t *kept = keep(lowering, &value, 1, sizeof value);

    add_attribute(lowering, (prt_attribute){.name = name, .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = kept});
}

void prt_set_ints(prt_lowering *lowering, const char *name, const int64_t *items, size_t count)
{
    const int64_t *kept = keep(lowering, items, count, sizeof *items);

    add_attribute(lowering, (prt_attribute){.name = name, .type = PRT_ATTRIBUTE_INTS, .count = count, .ints = kept});
}

void prt_set_float(prt_lowering *lowering, const char *name, float value)
{
    const float *kept = keep(lowering, &value, 1, sizeof value);

    add_attribute(lowering, (prt_attribute){.name = name, .type = PRT_ATTRIBUTE_FLOAT, .count = 1, .floats = kept});
}

void prt_set_strings(prt_lowering *lowering, const char *name, prt_attribute_type type, const char *const *texts,
                     size_t count)
{
    prt_string strings[MAX_STRINGS];

    PRT_ASSERT(count <= MAX_STRINGS);
    for (size_t i = 0; i < count; i++)
        strings[i] = (prt_string){texts[i], strlen(texts[i])};

    const prt_string *kept = keep(lowering, strings, count, sizeof *strings);
    add_attribute(lowering, (prt_attribute){.name = name, .type = type, .count = count, .strings = kept});
}

void prt_set_body(prt_lowering *lowering, const char *name, size_t body)
{
    add_attribute(lowering, (prt_attribute){.name = name, .type = PRT_ATTRIBUTE_GRAPH, .count = 1, .body = body});
}

void prt_pass_attributes(prt_lowering *lowering, const char *const *names)
{
    const prt_node *node = lowering->parse.node;

    for (; *names; names++) {
        if (!prt_has_attribute(&lowering->parse, *names))
            continue;

        const prt_attribute *attribute = node->attributes;
        while (strcmp(attribute->name, *names) != 0)
            attribute++;
        if (attribute->type == PRT_ATTRIBUTE_GRAPH && is_sound(lowering))
            lowering->parse.status =
                prt_fail(lowering->parse.error, PRT_INVALID_MODEL, "attribute \"%s\" cannot be a graph", *names);
        add_attribute(lowering, *attribute);
    }
}

prt_node *prt_make_node(prt_lowering *lowering, prt_domain domain, const char *type, prt_values inputs,
                        prt_values outputs)
{
    const prt_node *source = lowering->parse.node;
    const prt_operator *op = prt_find_operator(domain, type);
    const int opset = lowering->opset > 0 ? lowering->opset : LOWERED_OPSET;

    if (!op && is_sound(lowering))
        lowering->parse.status =
            prt_fail(lowering->parse.error, PRT_UNSUPPORTED, "it is made of %s, which this build lacks", type);
    while (inputs.count > 0 && inputs.items[inputs.count - 1] == PRT_NO_VALUE)
        inputs.count--;
    while (outputs.count > 1 && outputs.items[outputs.count - 1] == PRT_NO_VALUE)
        outputs.count--;

    const prt_node node = {
        .name = source->name,
        .op = op,
        .opset = op && domain == PRT_DOMAIN_onnx ? PRT_MAX(op->since, opset) : 1,
        .inputs = keep(lowering, inputs.items, inputs.count, sizeof *inputs.items),
        .input_count = inputs.count,
        .outputs = keep(lowering, outputs.items, outputs.count, sizeof *outputs.items),
        .output_count = outputs.count,
        .attributes = keep(lowering, lowering->attributes, lowering->attribute_count, sizeof *lowering->attributes),
        .attribute_count = lowering->attribute_count,
        .lowered_from = source};

    lowering->attribute_count = 0;
    lowering->node_count++;
    return keep(lowering, &node, 1, sizeof node);
}

prt_value_id prt_emit_node(prt_lowering *lowering, prt_domain domain, const char *type, prt_values inputs,
                           prt_values outputs)
{
    prt_node *node = prt_make_node(lowering, domain, type, inputs, outputs);

    if (node)
        lowering->parse.status = lowering->add_node(lowering->builder, node);
    return outputs.items[0];
}

prt_value_id prt_emit_standard(prt_lowering *lowering, const char *type, prt_values inputs, prt_value_id output)
{
    const prt_value_id result = output == PRT_NO_VALUE ? prt_emit_value(lowering) : output;

    return prt_emit_node(lowering, PRT_DOMAIN_onnx, type, inputs, (prt_values){&result, 1});
}

#include "kernels/ops/shape/constant.h"

#include <string.h>

static const struct {
    const char *name;
    prt_attribute_type form;
    prt_type type;
    size_t rank;
} literals[] = {
    {"value_float", PRT_ATTRIBUTE_FLOAT, PRT_FLOAT32, 0},  {"value_floats", PRT_ATTRIBUTE_FLOATS, PRT_FLOAT32, 1},
    {"value_int", PRT_ATTRIBUTE_INT, PRT_INT64, 0},        {"value_ints", PRT_ATTRIBUTE_INTS, PRT_INT64, 1},
    {"value_string", PRT_ATTRIBUTE_STRING, PRT_STRING, 0}, {"value_strings", PRT_ATTRIBUTE_STRINGS, PRT_STRING, 1},
};

static prt_status copy_literal(prt_parse *parse, const prt_attribute *attribute, prt_type type, size_t rank)
{
    const prt_shape shape = {rank, {rank ? (int64_t)attribute->count : 0}};
    const void *items = type == PRT_FLOAT32 ? (const void *)attribute->floats
                        : type == PRT_INT64 ? (const void *)attribute->ints
                                            : (const void *)attribute->strings;
    const size_t bytes = attribute->count * prt_type_size(type);
    prt_tensor *value = parse->params;

    *value = prt_tensor_wrap(type, &shape, prt_region_buffer(parse->region, bytes));
    if (!value->data)
        return prt_out_of_memory(parse->error);
    memcpy(value->data, items, bytes);
    value->constness = PRT_CONSTANT;
    return PRT_OK;
}

static prt_status parse_constant(prt_parse *parse)
{
    if (parse->node->attribute_count != 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it needs exactly one attribute with its value, but has %zu",
                        parse->node->attribute_count);

    const prt_tensor *tensor = prt_attribute_tensor(parse, "value");
    if (!tensor)
        tensor = prt_attribute_tensor(parse, "sparse_value");
    if (tensor)
        *(prt_tensor *)parse->params = *tensor;
    for (size_t i = 0; i < PRT_COUNT(literals); i++) {
        const prt_attribute *attribute = prt_find_attribute(parse, literals[i].name, literals[i].form);

        if (attribute)
            return copy_literal(parse, attribute, literals[i].type, literals[i].rank);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Constant, .since = 1, .flags = PRT_EXACT, .params_size = sizeof(prt_tensor),
             .parse = parse_constant);

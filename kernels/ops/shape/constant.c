/* Constant: turns whichever attribute holds its value into a tensor. */
#include "kernels/ops/shape/constant.h"

#include <string.h>

#include "kernels/ops/common/dictionary.h"

static const struct {
    const char *name;
    prt_attribute_type attribute_type;
    size_t rank;
} literals[] = {
    {"value_float", PRT_ATTRIBUTE_FLOAT, 0},   {"value_floats", PRT_ATTRIBUTE_FLOATS, 1},
    {"value_int", PRT_ATTRIBUTE_INT, 0},       {"value_ints", PRT_ATTRIBUTE_INTS, 1},
    {"value_string", PRT_ATTRIBUTE_STRING, 0}, {"value_strings", PRT_ATTRIBUTE_STRINGS, 1},
};

static prt_status copy_literal(prt_parse *parse, const prt_tensor *list, size_t rank)
{
    const prt_shape shape = rank == 0 ? (prt_shape){0} : list->shape;
    const size_t bytes = prt_tensor_bytes(list);
    prt_tensor *value = parse->params;

    *value = prt_tensor_wrap(list->type, &shape, prt_region_buffer(parse->region, bytes));
    if (!value->data)
        return prt_out_of_memory(parse->error);
    memcpy(value->data, list->data, bytes);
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
        const prt_tensor list = prt_attribute_as_tensor(parse, literals[i].name, literals[i].attribute_type);

        if (list.type != PRT_UNDEFINED)
            return copy_literal(parse, &list, literals[i].rank);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Constant, .since = 1, .flags = PRT_EXACT, .params_size = sizeof(prt_tensor),
             .parse = parse_constant);

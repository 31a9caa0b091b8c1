/* The attribute getters, and the checks that parsing makes of every node. */
#include "runtime/interface/attributes.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/interface/lowering.h"
#include "runtime/interface/operator.h"

bool prt_string_is(prt_string string, const char *text)
{
    return string.length == strlen(text) && (string.length == 0 || memcmp(string.text, text, string.length) == 0);
}

bool prt_is_private_attribute(const char *name)
{
    return strncmp(name, "__", 2) == 0;
}

static const char *attribute_type_name(prt_attribute_type type)
{
    static const char *const names[] = {
        [PRT_ATTRIBUTE_FLOAT] = "a float",
        [PRT_ATTRIBUTE_INT] = "an integer",
        [PRT_ATTRIBUTE_STRING] = "a string",
        [PRT_ATTRIBUTE_TENSOR] = "a tensor",
        [PRT_ATTRIBUTE_GRAPH] = "a graph",
        [PRT_ATTRIBUTE_FLOATS] = "a list of floats",
        [PRT_ATTRIBUTE_INTS] = "a list of integers",
        [PRT_ATTRIBUTE_STRINGS] = "a list of strings",
        [PRT_ATTRIBUTE_TYPE] = "a type",
    };

    return (size_t)type < PRT_COUNT(names) && names[type] ? names[type] : "something else";
}

/* Finds an attribute, and records that the operator knows of it. */
static const prt_attribute *ask(prt_parse *parse, const char *name)
{
    PRT_ASSERT(parse->node->attribute_count <= PRT_MAX_ATTRIBUTES);
    for (size_t i = 0; i < parse->node->attribute_count; i++) {
        if (strcmp(parse->node->attributes[i].name, name) == 0) {
            parse->asked |= (uint64_t)1 << i;
            return &parse->node->attributes[i];
        }
    }
    return NULL;
}

bool prt_has_attribute(prt_parse *parse, const char *name)
{
    return ask(parse, name) != NULL;
}

prt_status prt_require_attribute(prt_parse *parse, const char *name)
{
    if (!ask(parse, name))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "the required attribute \"%s\" is missing", name);
    return PRT_OK;
}

const prt_attribute *prt_find_attribute(prt_parse *parse, const char *name, prt_attribute_type type)
{
    const prt_attribute *attribute = ask(parse, name);

    if (!attribute || attribute->type == type)
        return attribute;
    if (parse->status == PRT_OK)
        parse->status = prt_fail(parse->error, PRT_INVALID_MODEL, "attribute \"%s\" must be %s, but is %s", name,
                                 attribute_type_name(type), attribute_type_name(attribute->type));
    return NULL;
}

const prt_tensor *prt_attribute_tensor(prt_parse *parse, const char *name)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_TENSOR);

    return attribute ? attribute->tensor : NULL;
}

int64_t prt_attribute_int(prt_parse *parse, const char *name, int64_t default_value)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_INT);

    return attribute ? attribute->ints[0] : default_value;
}

bool prt_attribute_flag(prt_parse *parse, const char *name, bool default_value)
{
    const int64_t value = prt_attribute_int(parse, name, default_value);

    if (value != 0 && value != 1 && parse->status == PRT_OK)
        parse->status =
            prt_fail(parse->error, PRT_INVALID_MODEL, "attribute \"%s\" must be 0 or 1, but is %" PRId64, name, value);
    return value != 0;
}

float prt_attribute_float(prt_parse *parse, const char *name, float default_value)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_FLOAT);

    return attribute ? attribute->floats[0] : default_value;
}

prt_string prt_attribute_string(prt_parse *parse, const char *name, const char *default_value)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_STRING);

    if (attribute)
        return attribute->strings[0];
    return (prt_string){default_value, default_value ? strlen(default_value) : 0};
}

prt_type prt_attribute_element_type(prt_parse *parse, const char *name, prt_type default_value)
{
    const int64_t value = prt_attribute_int(parse, name, default_value);

    if (value == default_value || (value > PRT_UNDEFINED && value < PRT_TYPE_COUNT))
        return (prt_type)value;
    if (parse->status == PRT_OK)
        parse->status = prt_fail(parse->error, PRT_UNSUPPORTED,
                                 "attribute \"%s\" is %" PRId64 ", which is no known element type", name, value);
    return default_value;
}

int prt_attribute_choice(prt_parse *parse, const char *name, const char *const *choices, int default_value)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_STRING);

    if (!attribute)
        return default_value;
    const prt_string value = attribute->strings[0];
    for (int i = 0; choices[i]; i++)
        if (prt_string_is(value, choices[i]))
            return i;
    if (parse->status == PRT_OK) {
        parse->status = prt_fail(parse->error, PRT_UNSUPPORTED, "attribute \"%s\" is \"%.*s\", which is none of", name,
                                 (int)PRT_MIN(value.length, 80), value.text ? value.text : "");
        for (int i = 0; choices[i]; i++)
            prt_error_append(parse->error, "%s %s", i ? "," : "", choices[i]);
    }
    return default_value;
}

prt_ints prt_attribute_ints(prt_parse *parse, const char *name)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_INTS);

    return attribute ? (prt_ints){attribute->ints, attribute->count} : (prt_ints){0};
}

prt_floats prt_attribute_floats(prt_parse *parse, const char *name)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_FLOATS);

    return attribute ? (prt_floats){attribute->floats, attribute->count} : (prt_floats){0};
}

prt_strings prt_attribute_strings(prt_parse *parse, const char *name)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, PRT_ATTRIBUTE_STRINGS);

    return attribute ? (prt_strings){attribute->strings, attribute->count} : (prt_strings){0};
}

static prt_status check_arity(const prt_node *node, prt_error *error)
{
    const prt_operator *op = node->op;
    const size_t max_outputs = PRT_MAX(op->max_outputs, 1);

    if (node->input_count < op->min_inputs)
        return prt_fail(error, PRT_INVALID_MODEL, "it has %zu inputs, but needs at least %zu", node->input_count,
                        op->min_inputs);
    if (node->input_count > op->max_inputs)
        return prt_fail(error, PRT_INVALID_MODEL, "it has %zu inputs, but takes at most %zu", node->input_count,
                        op->max_inputs);
    for (size_t i = 0; i < op->min_inputs; i++)
        if (node->inputs[i] == PRT_NO_VALUE)
            return prt_fail(error, PRT_INVALID_MODEL, "input %zu is required, but omitted", i);
    if (node->output_count == 0)
        return prt_fail(error, PRT_INVALID_MODEL, "it has no outputs");
    if (node->output_count > max_outputs)
        return prt_fail(error, PRT_INVALID_MODEL, "it has %zu outputs, but gives at most %zu", node->output_count,
                        max_outputs);
    if (node->attribute_count > PRT_MAX_ATTRIBUTES)
        return prt_fail(error, PRT_LIMIT_EXCEEDED, "it has %zu attributes, above the limit of %d",
                        node->attribute_count, PRT_MAX_ATTRIBUTES);
    return PRT_OK;
}

static prt_status refuse_unasked(const prt_parse *parse)
{
    for (size_t i = 0; i < parse->node->attribute_count; i++) {
        const char *name = parse->node->attributes[i].name;
        /* Before opset 6 many operators carried this hint about memory, which never changed a result. */
        const bool is_hint = strcmp(name, "consumed_inputs") == 0;

        if (!(parse->asked >> i & 1) && !is_hint && !prt_is_private_attribute(name))
            return prt_fail(parse->error, PRT_UNSUPPORTED, "attribute \"%.80s\" is unknown in opset %d, or repeated",
                            name, parse->opset);
    }
    return PRT_OK;
}

prt_status prt_lower_node(prt_lowering *lowering)
{
    prt_parse *parse = &lowering->parse;

    PRT_TRY(check_arity(parse->node, parse->error));
    PRT_TRY(parse->node->op->lower(lowering));
    PRT_TRY(parse->status);
    return lowering->node_count > 0 ? refuse_unasked(parse) : PRT_OK;
}

prt_status prt_parse_node(prt_node *node, prt_region *region, prt_error *error)
{
    prt_parse parse = {.node = node, .opset = node->opset, .region = region, .error = error};

    PRT_TRY(check_arity(node, error));
    parse.params = prt_region_allocate(region, 1, node->op->params_size);
    if (!parse.params)
        return prt_out_of_memory(error);
    node->params = parse.params;
    if (node->op->parse)
        PRT_TRY(node->op->parse(&parse));
    PRT_TRY(parse.status);
    return refuse_unasked(&parse);
}

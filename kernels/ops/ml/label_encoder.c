/* LabelEncoder and CategoryMapper: map each element through a list of keys and values. */
#include <stdio.h>
#include <string.h>

#include "kernels/ops/common/dictionary.h"
#include "runtime/interface/operator.h"

#define LABEL_TYPES (PRT_NUMERIC_TYPES | PRT_TYPE(PRT_STRING))

typedef struct label_map {
    prt_dictionary keys;
    prt_tensor values;
    union {
        prt_string text;
        double number;
    } fallback; /* one element of the values' type */
} label_map;

/* CategoryMapper and version 1 of LabelEncoder map strings to integers or back, whichever the input calls for. Later
 * versions use the first map only. */
typedef struct encoder_params {
    label_map maps[2];
} encoder_params;

/* Finds the one attribute among `prefix`_int64s, _floats, _strings and _tensor. */
static prt_status parse_labels(prt_parse *parse, const char *prefix, prt_tensor *labels)
{
    static const char *const suffixes[] = {"int64s", "floats", "strings", "tensor"};
    static const prt_attribute_type types[] = {PRT_ATTRIBUTE_INTS, PRT_ATTRIBUTE_FLOATS, PRT_ATTRIBUTE_STRINGS,
                                               PRT_ATTRIBUTE_TENSOR};
    size_t found = 0;

    for (size_t i = 0; i < PRT_COUNT(types); i++) {
        char name[32];

        snprintf(name, sizeof name, "%s_%s", prefix, suffixes[i]);

        const prt_tensor given = prt_attribute_as_tensor(parse, name, types[i]);
        if (given.type != PRT_UNDEFINED) {
            *labels = given;
            found++;
        }
    }
    if (found != 1 || !prt_type_in(labels->type, LABEL_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "exactly one %s_* attribute, of numbers or strings, is needed",
                        prefix);
    return PRT_OK;
}

static prt_status finish_map(prt_parse *parse, const prt_tensor *keys, label_map *map)
{
    const prt_string text = prt_attribute_string(parse, "default_string", "_Unused");
    const int64_t integer = prt_attribute_int(parse, "default_int64", -1);
    const float real = prt_attribute_float(parse, "default_float", -0.0F);
    const prt_tensor *given = prt_attribute_tensor(parse, "default_tensor");
    const prt_type type = map->values.type;

    if (given && (given->type != type || prt_tensor_count(given) != 1))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "default_tensor must be one %s", prt_type_name(type));
    if (given)
        memcpy(&map->fallback, given->data, prt_type_size(type));
    else if (type == PRT_STRING)
        map->fallback.text = text;
    else if (prt_type_is_float(type))
        prt_store_double(&map->fallback, type, 0, real);
    else
        prt_store_integer(&map->fallback, type, 0, integer);

    map->keys = (prt_dictionary){.elements = *keys, .width = 1, .count = prt_tensor_count(keys)};
    if (map->keys.count != prt_tensor_count(&map->values))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu keys, but %zu values", map->keys.count,
                        prt_tensor_count(&map->values));
    return prt_index_dictionary(parse, &map->keys);
}

/* The keys of each map are the values of the other. */
static prt_status finish_inverse_maps(prt_parse *parse, encoder_params *params)
{
    PRT_TRY(finish_map(parse, &params->maps[1].values, &params->maps[0]));
    return finish_map(parse, &params->maps[0].values, &params->maps[1]);
}

static prt_status parse_classes(prt_parse *parse, encoder_params *params)
{
    const prt_strings classes = prt_attribute_strings(parse, "classes_strings");
    const prt_shape shape = {1, {(int64_t)classes.count}};
    int64_t *numbers = prt_region_allocate(parse->region, classes.count, sizeof *numbers);

    if (!numbers)
        return prt_out_of_memory(parse->error);
    for (size_t i = 0; i < classes.count; i++)
        numbers[i] = (int64_t)i;
    params->maps[0].values = prt_tensor_wrap(PRT_INT64, &shape, numbers);
    params->maps[1].values = prt_tensor_wrap(PRT_STRING, &shape, (void *)classes.items);
    return finish_inverse_maps(parse, params);
}

static prt_status parse_encoder(prt_parse *parse)
{
    encoder_params *params = parse->params;
    prt_tensor keys = {0};

    if (parse->opset == 1)
        return parse_classes(parse, params);
    PRT_TRY(parse_labels(parse, "keys", &keys));
    PRT_TRY(parse_labels(parse, "values", &params->maps[0].values));
    return finish_map(parse, &keys, &params->maps[0]);
}

static prt_status parse_mapper(prt_parse *parse)
{
    encoder_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "cats_int64s"));
    PRT_TRY(prt_require_attribute(parse, "cats_strings"));
    params->maps[0].values = prt_attribute_as_tensor(parse, "cats_int64s", PRT_ATTRIBUTE_INTS);
    params->maps[1].values = prt_attribute_as_tensor(parse, "cats_strings", PRT_ATTRIBUTE_STRINGS);
    PRT_TRY(parse->status);
    return finish_inverse_maps(parse, params);
}

static const label_map *map_for(const prt_call *call)
{
    const encoder_params *params = PRT_PARAMS(call, encoder_params);

    const bool maps_back = call->inputs[0]->type == params->maps[1].keys.elements.type;

    return &params->maps[maps_back ? 1 : 0];
}

static prt_status infer_encoder(prt_call *call)
{
    const label_map *map = map_for(call);

    PRT_TRY(prt_expect_type(call, 0, "X", PRT_TYPE(map->keys.elements.type)));
    return prt_set_output(call, 0, map->values.type, &call->inputs[0]->shape);
}

static prt_status run_encoder(prt_call *call)
{
    const label_map *map = map_for(call);
    const size_t count = prt_tensor_count(call->inputs[0]), size = prt_type_size(map->values.type);

    for (size_t i = 0; i < count; i++) {
        const int64_t key = prt_find_key(&map->keys, call->inputs[0], i, 1);

        memcpy((char *)call->outputs[0]->data + i * size,
               key < 0 ? (const char *)&map->fallback : (const char *)map->values.data + (size_t)key * size, size);
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, LabelEncoder, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = LABEL_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(encoder_params), .parse = parse_encoder,
             .infer = infer_encoder, .run = run_encoder);
PRT_OPERATOR(ml, CategoryMapper, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_TYPE(PRT_INT64) | PRT_TYPE(PRT_STRING), .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(encoder_params), .parse = parse_mapper, .infer = infer_encoder, .run = run_encoder);

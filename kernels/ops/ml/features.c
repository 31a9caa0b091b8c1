/* The ai.onnx.ml operators that prepare features: ArrayFeatureExtractor, Binarizer and LabelEncoder. */
#include <stdio.h>
#include <string.h>

#include "kernels/ops/common/dictionary.h"
#include "kernels/ops/index/gather.h"

#define FEATURE_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_INDEX_TYPES)

/* ---- ArrayFeatureExtractor ---- */

static prt_status infer_extractor(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    const size_t count = prt_tensor_count(call->inputs[1]);

    PRT_TRY(prt_expect_rank(call, 0, "X", 1, PRT_MAX_RANK));
    PRT_TRY(prt_expect_type(call, 1, "Y", PRT_INDEX_TYPES));

    /* Every implementation turns a vector into a matrix of one row. */
    prt_shape shape = input->rank == 1 ? (prt_shape){2, {1}} : *input;
    shape.dims[shape.rank - 1] = (int64_t)count;
    *(prt_gather_geometry *)call->geometry =
        (prt_gather_geometry){.batch = 1,
                              .outer = prt_shape_product(input, 0, input->rank - 1),
                              .length = (size_t)input->dims[input->rank - 1],
                              .count = count,
                              .inner = 1,
                              .axis = input->rank - 1,
                              .policy = PRT_INDEX_STRICT};
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(ml, ArrayFeatureExtractor, .since = 1, .family = PRT_FAMILY_GATHER, .flags = PRT_EXACT,
             .types = FEATURE_TYPES | PRT_TYPE(PRT_STRING), .min_inputs = 2, .max_inputs = 2,
             .geometry_size = sizeof(prt_gather_geometry), .infer = infer_extractor, .run = prt_run_gather);

/* ---- Binarizer ---- */

static prt_status parse_binarizer(prt_parse *parse)
{
    *(float *)parse->params = prt_attribute_float(parse, "threshold", 0);
    return PRT_OK;
}

static prt_status infer_binarizer(prt_call *call)
{
    return prt_set_output(call, 0, call->inputs[0]->type, &call->inputs[0]->shape);
}

static prt_status run_binarizer(prt_call *call)
{
    const size_t count = prt_tensor_count(call->inputs[0]);

    for (size_t i = 0; i < count; i++)
        prt_set_integer(call->outputs[0], i, prt_get_double(call->inputs[0], i) > *(const float *)call->params);
    return PRT_OK;
}

PRT_OPERATOR(ml, Binarizer, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = FEATURE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(float), .parse = parse_binarizer, .infer = infer_binarizer,
             .run = run_binarizer);

/* ---- LabelEncoder ---- */

#define LABEL_TYPES (PRT_NUMERIC_TYPES | PRT_TYPE(PRT_STRING))

typedef struct label_map {
    prt_dictionary keys;
    prt_tensor values;
    union {
        prt_string text;
        double number;
    } fallback; /* one element of the values' type */
} label_map;

/* Version 1 maps strings to integers or back, whichever the input calls for. Later ones use the first map only. */
typedef struct encoder_params {
    label_map maps[2];
} encoder_params;

/* Finds the one attribute among `prefix`_int64s, _floats, _strings and _tensor. */
static prt_status parse_labels(prt_parse *parse, const char *prefix, prt_tensor *labels)
{
    static const char *const suffixes[] = {"int64s", "floats", "strings", "tensor"};
    static const prt_attribute_type forms[] = {PRT_ATTRIBUTE_INTS, PRT_ATTRIBUTE_FLOATS, PRT_ATTRIBUTE_STRINGS,
                                               PRT_ATTRIBUTE_TENSOR};
    size_t found = 0;

    for (size_t i = 0; i < PRT_COUNT(forms); i++) {
        char name[32];

        snprintf(name, sizeof name, "%s_%s", prefix, suffixes[i]);

        const prt_tensor given = prt_attribute_as_tensor(parse, name, forms[i]);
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
    PRT_TRY(finish_map(parse, &params->maps[1].values, &params->maps[0]));
    return finish_map(parse, &params->maps[0].values, &params->maps[1]);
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

static const label_map *map_for(const prt_call *call)
{
    const encoder_params *params = call->params;

    return &params->maps[call->inputs[0]->type == params->maps[1].keys.elements.type];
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

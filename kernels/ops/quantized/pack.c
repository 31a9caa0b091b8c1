/* Pack and Unpack. Along one axis, each group of codes is read as the digits of one number, and those numbers lie end
 * to end in a stream of bits. Words are little-endian, so the stream is the same for both word sizes. */
#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/axis_split.h"
#include "runtime/base/bit_stream.h"

#define WORD_TYPES (PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_UINT32))

typedef struct pack_params {
    int64_t axis;
    prt_type word_type; /* Pack only */
    uint64_t radix;
    size_t group_size;
    size_t group_bits;
    uint64_t group_limit; /* radix to the power of group_size */
} pack_params;

typedef struct pack_geometry {
    prt_axis_split codes, words;
} pack_geometry;

static prt_status describe_groups(prt_parse *parse, int64_t radix, int64_t group_size)
{
    pack_params *params = parse->params;
    int64_t limit = 1;

    if (radix < 2 || radix > 256)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "radix is %" PRId64 ", but must be 2 to 256", radix);
    if (group_size < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "group_size is %" PRId64 ", but must be 1 or more",
                        group_size);
    for (int64_t digit = 0; digit < group_size; digit++)
        if (!prt_checked_multiply(limit, radix, &limit))
            return prt_fail(parse->error, PRT_INVALID_MODEL,
                            "a group of %" PRId64 " codes of radix %" PRId64 " does not fit in an int64", group_size,
                            radix);
    params->radix = (uint64_t)radix;
    params->group_size = (size_t)group_size;
    params->group_limit = (uint64_t)limit;
    params->group_bits = 64 - (size_t)__builtin_clzll(params->group_limit - 1);
    return PRT_OK;
}

static prt_status parse_codes(prt_parse *parse)
{
    pack_params *params = parse->params;
    const bool has_bits = prt_has_attribute(parse, "bits"), has_radix = prt_has_attribute(parse, "radix");
    const int64_t bits = prt_attribute_int(parse, "bits", 1);

    params->axis = prt_attribute_int(parse, "axis", -1);
    if (has_bits == has_radix || has_radix != prt_has_attribute(parse, "group_size"))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it needs either bits, or both radix and group_size");
    if (has_radix)
        return describe_groups(parse, prt_attribute_int(parse, "radix", 2), prt_attribute_int(parse, "group_size", 1));
    if (bits < 1 || bits > 8)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "bits is %" PRId64 ", but must be 1 to 8", bits);
    return describe_groups(parse, (int64_t)1 << bits, 1);
}

/* A group has at most 8 bits for each code, so this does not overflow. */
static size_t words_for(const pack_params *params, size_t codes, prt_type word_type)
{
    const size_t bytes = prt_bit_stream_size(prt_divide_up(codes, params->group_size), params->group_bits);

    return prt_divide_up(bytes, prt_type_size(word_type));
}

/* Describes an output that is the input with another length along the axis. */
static prt_status describe_output(prt_call *call, prt_type type, size_t axis, size_t length,
                                  prt_axis_split *input_split, prt_axis_split *output_split)
{
    prt_shape shape = call->inputs[0]->shape;

    *input_split = prt_split_axes(&shape, axis, axis + 1);
    shape.dims[axis] = (int64_t)length;
    PRT_TRY(prt_set_output(call, 0, type, &shape));
    *output_split = prt_split_axes(&shape, axis, axis + 1);
    return PRT_OK;
}

/* ---- Pack ---- */

static prt_status parse_pack(prt_parse *parse)
{
    pack_params *params = parse->params;

    params->word_type = prt_attribute_element_type(parse, "output_type", PRT_UINT8);
    if (!prt_type_in(params->word_type, WORD_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_type is %s, but must be uint8 or uint32",
                        prt_type_name(params->word_type));
    return parse_codes(parse);
}

static prt_status infer_pack(prt_call *call)
{
    const pack_params *params = PRT_PARAMS(call, pack_params);
    const prt_shape *shape = &call->inputs[0]->shape;
    pack_geometry *geometry = PRT_GEOMETRY(call, pack_geometry);
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, params->axis, shape->rank, &axis));
    return describe_output(call, params->word_type, axis,
                           words_for(params, (size_t)shape->dims[axis], params->word_type), &geometry->codes,
                           &geometry->words);
}

/* `codes` is the first of a fiber, and `stream` is zeroed. */
static prt_status pack_fiber(prt_call *call, const uint8_t *codes, uint8_t *stream)
{
    const pack_params *params = PRT_PARAMS(call, pack_params);
    const prt_axis_split *split = &PRT_GEOMETRY(call, pack_geometry)->codes;

    for (size_t group = 0, first = 0; first < split->length; group++, first += params->group_size) {
        uint64_t number = 0;

        for (size_t digit = PRT_MIN(first + params->group_size, split->length); digit-- > first;) {
            const uint8_t code = codes[digit * split->inner];

            if (code >= params->radix)
                return prt_fail(call->error, PRT_INVALID_INPUT,
                                "the code %d is out of range: it must be below %" PRIu64, code, params->radix);
            number = number * params->radix + code;
        }
        prt_write_bit_field(stream, group, params->group_bits, number);
    }
    return PRT_OK;
}

static prt_status run_pack(prt_call *call)
{
    const pack_geometry *geometry = PRT_GEOMETRY(call, pack_geometry);
    const prt_axis_split *words = &geometry->words;
    const uint8_t *codes = call->inputs[0]->data;
    prt_tensor *output = call->outputs[0];
    uint8_t *stream = prt_scratch(call, words->length, prt_type_size(output->type));

    if (!stream)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(words); fiber++) {
        const size_t start = prt_fiber_start(words, fiber);

        memset(stream, 0, words->length * prt_type_size(output->type));
        PRT_TRY(pack_fiber(call, codes + prt_fiber_start(&geometry->codes, fiber), stream));
        for (size_t word = 0; word < words->length; word++)
            prt_set_integer(output, start + word * words->inner, prt_load_integer(stream, output->type, word));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Pack, .since = 29, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = PRT_TYPE(PRT_UINT8),
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(pack_params),
             .geometry_size = sizeof(pack_geometry), .parse = parse_pack, .infer = infer_pack, .run = run_pack);

/* ---- Unpack ---- */

static prt_status infer_unpack(prt_call *call)
{
    const pack_params *params = PRT_PARAMS(call, pack_params);
    const prt_tensor *input = call->inputs[0];
    pack_geometry *geometry = PRT_GEOMETRY(call, pack_geometry);
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, params->axis, input->shape.rank, &axis));
    PRT_TRY(prt_expect_type(call, 1, "count", PRT_TYPE(PRT_INT64)));
    PRT_TRY(prt_expect_scalar(call, 1, "count"));

    const int64_t count = prt_get_integer(call->inputs[1], 0);

    if (count < 0 || (uint64_t)count > SIZE_MAX / 2)
        return prt_fail(call->error, PRT_INVALID_MODEL, "count cannot be %" PRId64, count);

    const size_t needed = words_for(params, (size_t)count, input->type);

    if (needed != (size_t)input->shape.dims[axis])
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "%" PRId64 " codes fill %zu words, but axis %zu of X has %" PRId64, count, needed, axis,
                        input->shape.dims[axis]);
    return describe_output(call, PRT_UINT8, axis, (size_t)count, &geometry->words, &geometry->codes);
}

static prt_status unpack_fiber(prt_call *call, const uint8_t *stream, uint8_t *codes)
{
    const pack_params *params = PRT_PARAMS(call, pack_params);
    const prt_axis_split *split = &PRT_GEOMETRY(call, pack_geometry)->codes;

    for (size_t group = 0, first = 0; first < split->length; group++, first += params->group_size) {
        uint64_t number = prt_read_bit_field(stream, group, params->group_bits);

        if (number >= params->group_limit)
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "the group %" PRIu64 " is out of range: it must be below %" PRIu64, number,
                            params->group_limit);
        for (size_t digit = first; digit < PRT_MIN(first + params->group_size, split->length); digit++) {
            codes[digit * split->inner] = (uint8_t)(number % params->radix);
            number /= params->radix;
        }
    }
    return PRT_OK;
}

static prt_status run_unpack(prt_call *call)
{
    const pack_geometry *geometry = PRT_GEOMETRY(call, pack_geometry);
    const prt_axis_split *words = &geometry->words;
    const prt_tensor *input = call->inputs[0];
    uint8_t *codes = call->outputs[0]->data;
    uint8_t *stream = prt_scratch(call, words->length, prt_type_size(input->type));

    if (!stream)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(words); fiber++) {
        const size_t start = prt_fiber_start(words, fiber);

        for (size_t word = 0; word < words->length; word++)
            prt_store_integer(stream, input->type, word, prt_get_integer(input, start + word * words->inner));
        PRT_TRY(unpack_fiber(call, stream, codes + prt_fiber_start(&geometry->codes, fiber)));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Unpack, .since = 29, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = WORD_TYPES, .min_inputs = 2,
             .max_inputs = 2, .shape_inputs = PRT_INPUT(1), .params_size = sizeof(pack_params),
             .geometry_size = sizeof(pack_geometry), .parse = parse_codes, .infer = infer_unpack, .run = run_unpack);

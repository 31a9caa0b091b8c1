/* RotaryEmbedding: turns pairs of elements in each head by the angles of their position. */
#include <inttypes.h>

#include "kernels/ops/attention/heads.h"
#include "kernels/ops/common/expect.h"

enum { INPUT, COSINES, SINES, POSITIONS };

typedef struct rotary_params {
    int64_t heads, rotated;
    bool is_interleaved;
} rotary_params;

typedef struct rotary_geometry {
    prt_heads layout;
    size_t pairs;
} rotary_geometry;

static prt_status parse_rotary(prt_parse *parse)
{
    rotary_params *params = parse->params;

    params->heads = prt_attribute_int(parse, "num_heads", 0);
    params->rotated = prt_attribute_int(parse, "rotary_embedding_dim", 0);
    params->is_interleaved = prt_attribute_flag(parse, "interleaved", false);
    return PRT_OK;
}

static prt_status infer_rotary(prt_call *call)
{
    const rotary_params *params = PRT_PARAMS(call, rotary_params);
    const prt_tensor *positions = prt_input(call, POSITIONS);
    const prt_shape *cosines = &call->inputs[COSINES]->shape;
    rotary_geometry *geometry = PRT_GEOMETRY(call, rotary_geometry);

    PRT_TRY(prt_read_heads(call, INPUT, "X", params->heads, &geometry->layout));

    const int64_t rotated = params->rotated ? params->rotated : (int64_t)geometry->layout.size;
    const int64_t batch = (int64_t)geometry->layout.batch, length = (int64_t)geometry->layout.length;

    if (rotated < 0 || rotated % 2 != 0 || rotated > (int64_t)geometry->layout.size)
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot rotate %" PRId64 " of a head's %zu elements in pairs",
                        rotated, geometry->layout.size);
    geometry->pairs = (size_t)rotated / 2;
    PRT_TRY(prt_expect_rank(call, COSINES, "cos_cache", positions ? 2 : 3, positions ? 2 : 3));

    /* One row of positions or angles may serve the whole batch. */
    const prt_tensor *per_token = positions ? positions : call->inputs[COSINES];
    const int64_t rows = per_token->shape.dims[0] == 1 ? 1 : batch;
    const prt_shape cache =
        positions ? (prt_shape){2, {cosines->dims[0], rotated / 2}} : (prt_shape){3, {rows, length, rotated / 2}};

    PRT_TRY(prt_expect_operand(call, COSINES, "cos_cache", &cache));
    PRT_TRY(prt_expect_operand(call, SINES, "sin_cache", &cache));
    PRT_TRY(prt_expect_type(call, POSITIONS, "position_ids", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_shape(call, positions, "position_ids", &(prt_shape){2, {rows, length}}));
    return prt_set_output(call, 0, call->inputs[INPUT]->type, &call->inputs[INPUT]->shape);
}

static void rotate_head(prt_call *call, size_t start, size_t cache_row)
{
    const rotary_params *params = PRT_PARAMS(call, rotary_params);
    const rotary_geometry *geometry = PRT_GEOMETRY(call, rotary_geometry);
    const prt_tensor *input = call->inputs[INPUT];

    for (size_t pair = 0; pair < geometry->pairs; pair++) {
        const size_t first = start + (params->is_interleaved ? 2 * pair : pair);
        const size_t second = first + (params->is_interleaved ? 1 : geometry->pairs);
        const double cosine = prt_get_double(call->inputs[COSINES], cache_row * geometry->pairs + pair);
        const double sine = prt_get_double(call->inputs[SINES], cache_row * geometry->pairs + pair);
        const double x = prt_get_double(input, first), y = prt_get_double(input, second);

        prt_set_double(call->outputs[0], first, cosine * x - sine * y);
        prt_set_double(call->outputs[0], second, sine * x + cosine * y);
    }
    for (size_t index = start + 2 * geometry->pairs; index < start + geometry->layout.size; index++)
        prt_set_double(call->outputs[0], index, prt_get_double(input, index));
}

static prt_status run_rotary(prt_call *call)
{
    const prt_heads *layout = &PRT_GEOMETRY(call, rotary_geometry)->layout;
    const prt_tensor *positions = prt_input(call, POSITIONS);
    const int64_t cached = call->inputs[COSINES]->shape.dims[0];
    const bool is_shared = (positions ? positions->shape.dims[0] : cached) == 1;

    for (size_t token = 0; token < layout->batch * layout->length; token++) {
        const size_t item = token / layout->length, position = token % layout->length;
        int64_t row = (int64_t)(is_shared ? position : token);

        if (positions) {
            row = prt_get_integer(positions, (size_t)row);
            if (row < -cached || row >= cached)
                return prt_fail(call->error, PRT_INVALID_INPUT,
                                "position %" PRId64 " is out of range for caches of %" PRId64 " rows", row, cached);
            row += row < 0 ? cached : 0;
        }
        for (size_t head = 0; head < layout->heads; head++)
            rotate_head(call, prt_head_start(layout, item, head, position), (size_t)row);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, RotaryEmbedding, .since = 23, .types = PRT_FLOAT_TYPES, .min_inputs = 3, .max_inputs = 4,
             .params_size = sizeof(rotary_params), .geometry_size = sizeof(rotary_geometry), .parse = parse_rotary,
             .infer = infer_rotary, .run = run_rotary);

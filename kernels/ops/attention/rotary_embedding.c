/* The spellings of the rotary embedding, which turns pairs of elements in each head by the angles of their position:
 * the standard's, ONNX Runtime's, and the internal RotateHalves for the form that is written out. */
#include <inttypes.h>

#include "kernels/ops/attention/head_copy.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/common/parts.h"

typedef struct rotary_params {
    int64_t heads, rotated;
    bool is_interleaved;
} rotary_params;

static prt_status parse_rotary(prt_parse *parse)
{
    rotary_params *params = parse->params;

    params->heads = prt_attribute_int(parse, "num_heads", 0);
    params->rotated = prt_attribute_int(parse, "rotary_embedding_dim", 0);
    params->is_interleaved = prt_attribute_flag(parse, "interleaved", false);

    /* ONNX Runtime's CPU kernel reads neither. */
    if (parse->node->op->domain == PRT_DOMAIN_microsoft) {
        prt_has_attribute(parse, "scale");
        prt_has_attribute(parse, "is_packed_batching");
    }
    return PRT_OK;
}

static prt_status describe_copy(prt_call *call, int64_t heads)
{
    const rotary_params *params = PRT_PARAMS(call, rotary_params);
    prt_heads layout;

    PRT_TRY(prt_read_heads(call, 0, "X", heads, &layout));

    const int64_t rotated = params->rotated ? params->rotated : (int64_t)layout.size;
    if (rotated < 0 || rotated % 2 != 0 || rotated > (int64_t)layout.size)
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot rotate %" PRId64 " of a head's %zu elements in pairs",
                        rotated, layout.size);
    *PRT_GEOMETRY(call, prt_head_copy) =
        (prt_head_copy){.items = layout.batch,
                        .heads = layout.heads,
                        .size = layout.size,
                        .source = prt_heads_operand(prt_input_operand(call, 0), &layout),
                        .target = prt_heads_operand(prt_output_operand(call, 0), &layout),
                        .tokens.new_count = layout.length,
                        .rotation = {.pairs = (size_t)rotated / 2, .is_interleaved = params->is_interleaved}};
    return prt_set_output(call, 0, call->inputs[0]->type, &call->inputs[0]->shape);
}

/* The first two axes of that input, which are the items and their tokens. One item may serve the whole batch. */
static prt_head_operand token_operand(const prt_call *call, size_t index, prt_shape *shape)
{
    const prt_head_copy *copy = PRT_GEOMETRY(call, prt_head_copy);
    prt_head_operand operand = prt_input_operand(call, index);

    shape->dims[0] = call->inputs[index]->shape.dims[0] == 1 ? 1 : (int64_t)copy->items;
    shape->dims[1] = (int64_t)copy->tokens.new_count;
    prt_follow_axis(call, &operand, PRT_ITEM_AXIS, 0);
    prt_follow_axis(call, &operand, PRT_ROW_AXIS, 1);
    return operand;
}

static prt_status read_positions(prt_call *call, size_t index)
{
    prt_shape shape = {.rank = 2};

    PRT_GEOMETRY(call, prt_head_copy)->rotation.positions = token_operand(call, index, &shape);
    PRT_TRY(prt_expect_type(call, index, "position_ids", PRT_INDEX_TYPES));
    return prt_expect_shape(call, call->inputs[index], "position_ids", &shape);
}

static prt_status infer_standard(prt_call *call)
{
    enum { X, COSINES, SINES, POSITIONS };
    prt_rotation *rotation = &PRT_GEOMETRY(call, prt_head_copy)->rotation;

    PRT_TRY(describe_copy(call, PRT_PARAMS(call, rotary_params)->heads));
    if (prt_input(call, POSITIONS)) {
        rotation->wraps = true;
        PRT_TRY(prt_read_indexed_tables(call, COSINES, SINES, rotation));
        return read_positions(call, POSITIONS);
    }

    prt_shape shape = {.rank = 3, .dims = {[2] = (int64_t)rotation->pairs}};

    rotation->cosines = token_operand(call, COSINES, &shape);
    prt_follow_axis(call, &rotation->cosines, PRT_COLUMN_AXIS, 2);
    rotation->sines = rotation->cosines;
    rotation->sines.index = SINES;
    PRT_TRY(prt_expect_operand(call, COSINES, "cos_cache", &shape));
    return prt_expect_operand(call, SINES, "sin_cache", &shape);
}

/* Without num_heads, the tables tell the size of a packed head. A single position is that of the first token. */
static prt_status infer_microsoft(prt_call *call)
{
    enum { X, POSITIONS, COSINES, SINES };
    const prt_shape *x = &call->inputs[X]->shape, *table = &call->inputs[COSINES]->shape;
    prt_rotation *rotation = &PRT_GEOMETRY(call, prt_head_copy)->rotation;
    int64_t heads = x->rank == 3 ? PRT_PARAMS(call, rotary_params)->heads : 0;

    if (x->rank == 3 && heads == 0 && table->rank == 2 && table->dims[1] > 0)
        heads = x->dims[2] / 2 / table->dims[1];
    PRT_TRY(describe_copy(call, heads));
    PRT_TRY(prt_read_indexed_tables(call, COSINES, SINES, rotation));
    if (call->inputs[POSITIONS]->shape.rank == 2)
        return read_positions(call, POSITIONS);
    rotation->positions = prt_input_operand(call, POSITIONS);
    rotation->adds_row = true;
    PRT_TRY(prt_expect_type(call, POSITIONS, "position_ids", PRT_INDEX_TYPES));
    return prt_expect_scalar(call, POSITIONS, "position_ids");
}

/* ---- x * cos + Concat(-(x's second half), x's first half) * sin. The inputs are x, cos, sin, and then those of the
 * Slices, which the fused node has among its parts. ---- */

enum { HALVES_X, HALVES_COSINES, HALVES_SINES, HALVES_OPERANDS };

/* Whether the value is x's columns from `first` on, and half of them. */
static bool is_half_of_x(prt_call *call, prt_value_id value, int64_t first)
{
    const prt_tensor x = prt_tensor_wrap(PRT_FLOAT32, &call->inputs[HALVES_X]->shape, NULL);
    prt_tensor expected = x, found;

    expected.shape.dims[x.shape.rank - 1] /= 2;
    return prt_infer_viewed(call, value, &found) == PRT_OK && prt_shape_equal(&found.shape, &expected.shape) &&
           prt_tensor_same_layout(&found, &expected) && found.offset == first;
}

static prt_status infer_rotate_halves(prt_call *call)
{
    const prt_value_id *halves = PRT_PARAMS(call, prt_value_id);
    const prt_shape *shape = &call->inputs[HALVES_X]->shape;
    prt_head_copy *copy = PRT_GEOMETRY(call, prt_head_copy);
    prt_head_operand *operands[] = {&copy->source, &copy->rotation.cosines, &copy->rotation.sines};

    PRT_TRY(prt_expect_rank(call, HALVES_X, "x", 2, 4));

    const size_t rank = shape->rank, size = (size_t)shape->dims[rank - 1];

    *copy = (prt_head_copy){.items = rank == 4 ? (size_t)shape->dims[0] : 1,
                            .heads = rank > 2 ? (size_t)shape->dims[rank - 3] : 1,
                            .size = size,
                            .target = prt_output_operand(call, 0),
                            .tokens.new_count = (size_t)shape->dims[rank - 2],
                            .rotation = {.pairs = size / 2, .second_column = size / 2}};
    for (size_t i = 0; i < HALVES_OPERANDS; i++) {
        PRT_TRY(prt_expect_like_first(call, i, "a table"));
        PRT_TRY(prt_expect_broadcast(call, call->inputs[i], "a table", shape));
        *operands[i] = prt_input_operand(call, i);
        prt_follow_last_axes(call, operands[i], 2);
        if (operands[i]->factors[PRT_COLUMN_AXIS] == 0)
            return prt_fail(call->error, PRT_UNSUPPORTED, "a table lacks columns");
    }
    if (size % 2 != 0 || !is_half_of_x(call, halves[0], 0) || !is_half_of_x(call, halves[1], (int64_t)size / 2))
        return prt_fail(call->error, PRT_UNSUPPORTED, "the slices are not the two halves of a row");
    PRT_TRY(prt_set_output(call, 0, call->inputs[HALVES_X]->type, shape));
    prt_follow_last_axes(call, &copy->target, 2);
    return PRT_OK;
}

static prt_status run_rotary(prt_call *call)
{
    return prt_run_head_copy(call, PRT_GEOMETRY(call, prt_head_copy), NULL);
}

#define ROTARY \
    .family = PRT_FAMILY_ROTARY, .types = PRT_FLOAT_TYPES, .geometry_size = sizeof(prt_head_copy), .run = run_rotary

PRT_OPERATOR(onnx, RotaryEmbedding, .since = 23, ROTARY, .min_inputs = 3, .max_inputs = 4,
             .operand_inputs = ~PRT_INPUT(3), .params_size = sizeof(rotary_params), .parse = parse_rotary,
             .infer = infer_standard);
PRT_OPERATOR(microsoft, RotaryEmbedding, .since = 1, ROTARY, .min_inputs = 4, .max_inputs = 4,
             .operand_inputs = ~PRT_INPUT(1), .params_size = sizeof(rotary_params), .parse = parse_rotary,
             .infer = infer_microsoft);

/* Its parameters are the values of the first half and of the second. */
PRT_OPERATOR(internal, RotateHalves, .since = 1, ROTARY, .min_inputs = HALVES_OPERANDS, .max_inputs = PRT_VARIADIC,
             .shape_inputs = ~(PRT_INPUT(HALVES_OPERANDS) - 1), .params_size = 2 * sizeof(prt_value_id),
             .infer = infer_rotate_halves);

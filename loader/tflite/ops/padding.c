/* Padding, and the moves between an image's axes and its batch, which pad or crop. */
#include "loader/tflite/ops/operators.h"

enum { IMAGE_RANK = 4, MAX_AMOUNTS = 2 * PRT_MAX_RANK };

/* The file has [axes, 2], and Pad takes all the beginnings and then all the ends. */
static prt_value_id amounts_of(prt_tfl_op *op, size_t index)
{
    return prt_tfl_list(op, TRANSPOSE(op, prt_tfl_stored(op, index), 1, 0));
}

/* The number 0 in the operator's result. */
static prt_value_id zero_of(prt_tfl_op *op)
{
    const prt_tfl_tensor *output = op->outputs[0];

    if (!output->is_quantized)
        return PRT_NO_VALUE;
    return prt_tfl_scalar(op, output->type, (double)output->quantization.zero_point);
}

/* Chooses the operator's layout, and gives the amounts in that. An image whose planes are padded is most likely on its
 * way to a convolution, which can take over the padding if it has the same layout. */
static prt_value_id arrange_amounts(prt_tfl_op *op)
{
    int64_t given[MAX_AMOUNTS], arranged[MAX_AMOUNTS];

    if (!prt_tfl_has_constant_ints(op, 1, MAX_AMOUNTS))
        return amounts_of(op, 1);

    const size_t rank = prt_tfl_constant_ints(op, 1, "amounts", given, MAX_AMOUNTS) / 2;
    const bool pads_planes = rank == IMAGE_RANK && !(given[0] | given[1] | given[6] | given[7]);

    if (op->outputs[0]->type != PRT_COMPLEX64 && (pads_planes || rank == op->inputs[0]->image_rank))
        op->image_rank = rank;
    for (size_t axis = 0; axis < rank; axis++) {
        const size_t place = (size_t)prt_tfl_axis(op, (int64_t)axis);

        arranged[place] = given[2 * axis];
        arranged[rank + place] = given[2 * axis + 1];
    }
    return prt_emit_ints(&op->lowering, arranged, 2 * rank);
}

prt_value_id prt_tfl_pad(prt_tfl_op *op)
{
    const prt_value_id amounts = arrange_amounts(op);
    const prt_value_id x = prt_tfl_input(op, 0);

    return EMIT(op, "Pad", x, amounts, prt_tfl_operand(op, 2) ? prt_tfl_stored(op, 2) : zero_of(op));
}

/* Repeats the edges too, as reflection does not. Each end gets a slice that runs backward from that edge. */
static prt_value_id pad_symmetrically(prt_tfl_op *op)
{
    int64_t amounts[MAX_AMOUNTS];
    const size_t rank = prt_tfl_constant_ints(op, 1, "amounts", amounts, MAX_AMOUNTS) / 2;
    const prt_value_id back = prt_tfl_int(op, -1);
    prt_value_id x = prt_tfl_input(op, 0);

    for (size_t axis = 0; axis < rank; axis++) {
        const int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
        const prt_value_id along = prt_tfl_int(op, (int64_t)axis), whole = x;

        if (before < 0 || after < 0)
            return prt_tfl_fail(op, PRT_INVALID_MODEL, "axis %zu has a negative padding", axis);
        if (before > 0)
            x = EMIT_ALONG(
                op, "Concat", (int64_t)axis,
                prt_tfl_slice(op, whole, prt_tfl_int(op, before - 1), prt_tfl_int(op, INT64_MIN), along, back), x);
        if (after > 0)
            x = EMIT_ALONG(op, "Concat", (int64_t)axis, x,
                           prt_tfl_slice(op, whole, back, prt_tfl_int(op, -1 - after), along, back));
    }
    return x;
}

prt_value_id prt_tfl_mirror_pad(prt_tfl_op *op)
{
    enum { REFLECT, SYMMETRIC };
    const unsigned mode = prt_fb_byte(op->options, 0);

    if (mode == SYMMETRIC)
        return pad_symmetrically(op);
    if (mode != REFLECT)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "mode %u is unknown", mode);

    const prt_value_id amounts = arrange_amounts(op);
    const prt_value_id x = prt_tfl_input(op, 0);

    prt_tfl_set_string(op, "mode", "reflect");
    return EMIT(op, "Pad", x, amounts);
}

/* ---- Between space and the batch ----
 *
 * With n spatial axes, both operators go through a tensor of 2 + 2n axes. In space it is [batch, blocks, place in the
 * block, ..., channels], and in the batch [places in the block..., batch, blocks..., channels]. */

enum { MAX_BLOCK_AXES = 3, MAX_SPLIT_RANK = 2 + 2 * MAX_BLOCK_AXES };

typedef struct blocks {
    size_t rank;
    prt_value_id sizes, axes;
} blocks;

static blocks read_blocks(prt_tfl_op *op)
{
    static const int64_t axes[MAX_BLOCK_AXES] = {1, 2, 3};
    int64_t sizes[MAX_BLOCK_AXES];
    const size_t rank = prt_tfl_constant_ints(op, 1, "block shape", sizes, MAX_BLOCK_AXES);

    for (size_t axis = 0; axis < rank; axis++)
        if (sizes[axis] < 1)
            prt_tfl_fail(op, PRT_INVALID_MODEL, "its blocks must have a positive size");
    return (blocks){rank, prt_emit_ints(&op->lowering, sizes, rank), prt_emit_ints(&op->lowering, axes, rank)};
}

static prt_value_id reorder_blocks(prt_tfl_op *op, prt_value_id x, size_t rank, bool to_batch)
{
    int64_t order[MAX_SPLIT_RANK];

    for (size_t in_space = 0; in_space < 2 * rank + 2; in_space++) {
        size_t in_batch = in_space % 2 ? rank + 1 + in_space / 2 : in_space / 2 - 1;

        if (in_space == 0)
            in_batch = rank;
        order[to_batch ? in_batch : in_space] = (int64_t)(to_batch ? in_space : in_batch);
    }
    return prt_tfl_transpose(op, x, order, 2 * rank + 2);
}

static prt_value_id reshape_to_lists(prt_tfl_op *op, prt_value_id x, prt_value_id first, prt_value_id second,
                                     prt_value_id third)
{
    prt_tfl_set_int(op, "axis", 0);
    return EMIT(op, "Reshape", x, EMIT(op, "Concat", first, second, third));
}

prt_value_id prt_tfl_space_to_batch(prt_tfl_op *op)
{
    const blocks own = read_blocks(op);
    const prt_value_id x = prt_tfl_input(op, 0), rest = prt_tfl_int(op, -1);
    const prt_value_id padded = PRT_EMIT(&op->lowering, "Pad", x, amounts_of(op, 2), zero_of(op), own.axes);
    const prt_value_id shape = EMIT(op, "Shape", padded);
    const prt_value_id counts = EMIT(op, "Div", EMIT(op, "Gather", shape, own.axes), own.sizes);
    const prt_value_id column = prt_tfl_unsqueeze(op, counts, 1);
    const prt_value_id pairs =
        prt_tfl_list(op, EMIT_ALONG(op, "Concat", 1, column, prt_tfl_unsqueeze(op, own.sizes, 1)));
    const prt_value_id split = reshape_to_lists(op, padded, prt_tfl_int(op, 0), pairs, rest);
    const prt_value_id moved = reorder_blocks(op, split, own.rank, true);

    return reshape_to_lists(op, moved, rest, counts,
                            prt_tfl_range_of(op, shape, 0, 1 + (int64_t)own.rank, PRT_MAX_RANK));
}

prt_value_id prt_tfl_batch_to_space(prt_tfl_op *op)
{
    const blocks own = read_blocks(op);
    const prt_value_id x = prt_tfl_input(op, 0), rest = prt_tfl_int(op, -1);
    const prt_value_id shape = EMIT(op, "Shape", x);
    const prt_value_id counts = EMIT(op, "Gather", shape, own.axes);
    const prt_value_id channels = prt_tfl_range_of(op, shape, 0, 1 + (int64_t)own.rank, PRT_MAX_RANK);
    const prt_value_id leading = EMIT_ALONG(op, "Concat", 0, own.sizes, rest);
    const prt_value_id split = reshape_to_lists(op, x, leading, counts, EMIT(op, "ReduceProd", channels));
    const prt_value_id moved = reorder_blocks(op, split, own.rank, false);
    const prt_value_id lengths = EMIT(op, "Mul", counts, own.sizes);
    const prt_value_id whole = reshape_to_lists(op, moved, rest, lengths, channels);
    const prt_value_id crops = amounts_of(op, 2);
    const prt_value_id starts = prt_tfl_range_of(op, crops, 0, 0, (int64_t)own.rank);
    const prt_value_id ends = EMIT(op, "Sub", lengths, prt_tfl_range_of(op, crops, 0, (int64_t)own.rank, MAX_AMOUNTS));

    return prt_tfl_slice(op, whole, starts, ends, own.axes, PRT_NO_VALUE);
}

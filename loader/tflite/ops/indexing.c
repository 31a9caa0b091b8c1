/* Operators that read or write elements by their indices. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "loader/tflite/ops/operators.h"

prt_value_id prt_tfl_gather(prt_tfl_op *op)
{
    enum { AXIS, BATCH_AXES };
    const int32_t axis = prt_fb_int(op->options, AXIS), batch_axes = prt_fb_int(op->options, BATCH_AXES);
    const prt_value_id x = prt_tfl_input(op, 0), indices = prt_tfl_stored(op, 1);

    if (batch_axes == 0)
        return EMIT_ALONG(op, "Gather", axis, x, indices);
    prt_tfl_set_int(op, "batch_dims", batch_axes);
    return prt_tfl_emit_node(op, PRT_DOMAIN_tensorflow, "GatherV2",
                             PRT_VALUES(x, indices, prt_tfl_scalar(op, PRT_INT32, axis)), 1, NULL);
}

prt_value_id prt_tfl_gather_nd(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    return prt_tfl_emit_node(op, PRT_DOMAIN_tensorflow, "GatherNd", PRT_VALUES(x, prt_tfl_stored(op, 1)), 1, NULL);
}

/* Only the rows that are read are dequantized, so the table stays as small as it is in the file. */
prt_value_id prt_tfl_embedding_lookup(prt_tfl_op *op)
{
    const prt_tfl_tensor *table = op->inputs[1];
    const prt_value_id ids = prt_tfl_stored(op, 0);

    if (table->quantization.block_size > 0)
        return EMIT(op, "Gather", prt_tfl_real(op, 1), ids);

    const prt_value_id rows = EMIT(op, "Gather", prt_tfl_stored(op, 1), ids);
    if (!table->is_quantized || op->outputs[0]->type == table->type)
        return rows;
    if (table->quantization.scales.count == 1 || table->quantization.axis != 0)
        return prt_tfl_dequantize(op, table, rows, table->quantization.axis);

    const prt_value_id scales = EMIT(op, "Gather", prt_tfl_scales(op, table, 1), ids);
    const prt_value_id zero_points = EMIT(op, "Gather", prt_tfl_zero_points(op, table), ids);
    prt_tfl_set_int(op, "axis", 0);
    return EMIT(op, "DequantizeLinear", rows, scales, zero_points);
}

prt_value_id prt_tfl_where(prt_tfl_op *op)
{
    return TRANSPOSE(op, EMIT(op, "NonZero", prt_tfl_input(op, 0)), 1, 0);
}

/* A negative index matches nothing, while in ONNX it counts from the end. */
prt_value_id prt_tfl_one_hot(prt_tfl_op *op)
{
    const int32_t axis = prt_fb_int(op->options, 0);
    const prt_value_id indices = prt_tfl_unsqueeze(op, prt_tfl_cast(op, prt_tfl_stored(op, 0), PRT_INT64), axis);
    prt_value_id places = prt_tfl_count_to(op, prt_tfl_stored(op, 1));

    for (int64_t later = axis < 0 ? 0 : (int64_t)prt_tfl_rank(op, 0) - axis; later > 0; later--)
        places = prt_tfl_unsqueeze(op, places, -1);

    const prt_value_id is_hot = EMIT(op, "Equal", indices, places), hot = prt_tfl_stored(op, 2);
    return EMIT(op, "Where", is_hot, hot, prt_tfl_stored(op, 3));
}

/* Each position is mirrored if it lies within its sequence's length. */
prt_value_id prt_tfl_reverse_sequence(prt_tfl_op *op)
{
    enum { SEQUENCE_AXIS, BATCH_AXIS };
    const int64_t rank = (int64_t)prt_tfl_rank(op, 0);
    const int32_t time_axis = prt_fb_int(op->options, SEQUENCE_AXIS), batch_axis = prt_fb_int(op->options, BATCH_AXIS);

    if (time_axis < 0 || time_axis >= rank || batch_axis < 0 || batch_axis >= rank || time_axis == batch_axis)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "axes %d and %d are not two of its input's", time_axis, batch_axis);

    const prt_value_id x = prt_tfl_input(op, 0);
    prt_value_id lengths = prt_tfl_list(op, prt_tfl_stored(op, 1));
    prt_value_id times = prt_tfl_count_to(op, prt_tfl_length(op, x, time_axis));

    for (int64_t axis = batch_axis + 1; axis < rank; axis++)
        lengths = prt_tfl_unsqueeze(op, lengths, -1);
    for (int64_t axis = time_axis + 1; axis < rank; axis++)
        times = prt_tfl_unsqueeze(op, times, -1);

    const prt_value_id mirrored = EMIT(op, "Sub", EMIT(op, "Sub", lengths, prt_tfl_scalar(op, PRT_INT64, 1)), times);
    const prt_value_id sources = EMIT(op, "Where", EMIT(op, "Less", times, lengths), mirrored, times);
    return EMIT_ALONG(op, "GatherElements", time_axis, x, EMIT(op, "Expand", sources, EMIT(op, "Shape", x)));
}

/* ---- Diagonals ---- */

/* Puts the last axis of `diagonal` on the diagonal of matrices that otherwise have `others`. */
static prt_value_id put_on_diagonal(prt_tfl_op *op, prt_value_id diagonal, prt_value_id others, prt_value_id rows,
                                    prt_value_id columns)
{
    const prt_value_id row_numbers = prt_tfl_unsqueeze(op, prt_tfl_count_to(op, rows), 1);
    const prt_value_id last = EMIT(op, "Sub", prt_tfl_length(op, diagonal, -1), prt_tfl_int(op, 1));
    const prt_value_id entries = EMIT_ALONG(op, "Gather", -1, diagonal, EMIT(op, "Min", row_numbers, last));

    return EMIT(op, "Where", EMIT(op, "Equal", row_numbers, prt_tfl_count_to(op, columns)), entries, others);
}

prt_value_id prt_tfl_matrix_diag(prt_tfl_op *op)
{
    const prt_value_id diagonal = prt_tfl_input(op, 0), length = prt_tfl_length(op, diagonal, -1);

    return put_on_diagonal(op, diagonal, prt_tfl_scalar(op, op->outputs[0]->type, 0), length, length);
}

prt_value_id prt_tfl_matrix_set_diag(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0), rows = prt_tfl_length(op, x, -2), columns = prt_tfl_length(op, x, -1);

    return put_on_diagonal(op, prt_tfl_input(op, 1), x, rows, columns);
}

/* ---- Scatters ---- */

/* Scatters into a tensor of that shape, filled with `initial`. */
static prt_value_id scatter(prt_tfl_op *op, const char *reduction, prt_value_id initial, prt_value_id shape,
                            prt_value_id indices, prt_value_id updates)
{
    const prt_value_id filled = EMIT(op, "Expand", initial, shape);
    const prt_value_id wide_indices = prt_tfl_cast(op, indices, PRT_INT64);

    prt_tfl_set_string(op, "reduction", reduction);
    return EMIT(op, "ScatterND", filled, wide_indices, updates);
}

prt_value_id prt_tfl_scatter_nd(prt_tfl_op *op)
{
    const prt_type type = op->outputs[0]->type;
    const prt_value_id indices = prt_tfl_stored(op, 0), updates = prt_tfl_input(op, 1);

    return scatter(op, type == PRT_BOOL ? "max" : "add", prt_tfl_scalar(op, type, 0),
                   prt_tfl_list(op, prt_tfl_stored(op, 2)), indices, updates);
}

/* Indices of fewer than two axes are positions in a vector, and a scalar value serves them all. */
prt_value_id prt_tfl_sparse_to_dense(prt_tfl_op *op)
{
    prt_value_id indices = prt_tfl_stored(op, 0);

    if (op->inputs[0]->shape.rank < 2)
        indices = EMIT(op, "Reshape", indices, INTS(op, -1, 1));

    const prt_value_id shape = prt_tfl_list(op, prt_tfl_stored(op, 1)), count = prt_tfl_length(op, indices, 0);
    const prt_value_id values = EMIT(op, "Expand", prt_tfl_input(op, 2), count);
    return scatter(op, "none", prt_tfl_input(op, 3), shape, indices, values);
}

/* What a segment without elements has: the result that any element replaces. */
static double identity_of(const char *reduction, prt_type type)
{
    const double largest = prt_type_is_float(type) ? FLT_MAX : INFINITY; /* an integer saturates */

    if (strcmp(reduction, "max") == 0)
        return -largest;
    if (strcmp(reduction, "min") == 0)
        return largest;
    return strcmp(reduction, "mul") == 0;
}

/* Elements with a negative id go to one more segment, which is dropped. Without a count, the last id gives it. */
prt_value_id prt_tfl_segments(prt_tfl_op *op)
{
    const prt_type type = op->outputs[0]->type;
    const prt_value_id x = prt_tfl_input(op, 0), one = prt_tfl_int(op, 1), zero = prt_tfl_int(op, 0);
    const prt_value_id ids = prt_tfl_unsqueeze(op, prt_tfl_cast(op, prt_tfl_stored(op, 1), PRT_INT64), -1);
    const prt_value_id count = prt_tfl_operand(op, 2)
                                   ? prt_tfl_list(op, prt_tfl_stored(op, 2))
                                   : EMIT(op, "Add", prt_tfl_list(op, EMIT(op, "ReduceMax", ids)), one);
    const prt_value_id places = EMIT(op, "Where", EMIT(op, "Less", ids, zero), count, ids);
    const prt_value_id row =
        prt_tfl_range_of(op, EMIT(op, "Shape", x), 0, (int64_t)op->inputs[1]->shape.rank, PRT_MAX_RANK);
    const prt_value_id shape = EMIT_ALONG(op, "Concat", 0, EMIT(op, "Add", count, one), row);
    const prt_value_id initial = prt_tfl_scalar(op, type, identity_of(op->kind->counterpart, type));

    return prt_tfl_range_of(op, scatter(op, op->kind->counterpart, initial, shape, places, x), 0, 0, -1);
}

/* One entry of the starts, moved so that the update fits. */
static prt_value_id fitting_start(prt_tfl_op *op, prt_value_id starts, int64_t axis, prt_value_id length,
                                  prt_value_id size)
{
    const prt_value_id given = EMIT(op, "Max", prt_tfl_range_of(op, starts, 0, axis, axis + 1), prt_tfl_int(op, 0));

    return EMIT(op, "Min", given, EMIT(op, "Sub", length, size));
}

/* The only axis along which the update may be shorter than the operand, or else 0. */
static int64_t find_row_axis(const prt_shape *whole, const prt_shape *part)
{
    size_t found = 0, count = 0;

    for (size_t axis = 0; part->rank == whole->rank && axis < whole->rank; axis++) {
        if (whole->dims[axis] < 0 || whole->dims[axis] != part->dims[axis]) {
            found = axis;
            count++;
        }
    }
    return count == 1 ? (int64_t)found : 0;
}

/* As a key-value cache is updated. If the cache is tied, this writes only the new rows. */
static prt_value_id scatter_rows(prt_tfl_op *op, int64_t axis)
{
    const prt_value_id x = prt_tfl_input(op, 0), update = prt_tfl_input(op, 1);
    const prt_value_id starts = prt_tfl_list(op, prt_tfl_stored(op, 2)), length = prt_tfl_length(op, x, axis);
    const prt_value_id start = fitting_start(op, starts, axis, length, prt_tfl_length(op, update, axis));
    const prt_value_id for_each = EMIT(op, "Expand", start, prt_tfl_int(op, op->inputs[0]->shape.dims[0]));

    prt_tfl_set_int(op, "axis", axis);
    return EMIT(op, "TensorScatter", x, update, for_each);
}

/* The start is data, which would have to come back from a device to bound a slice. So the update is stretched to the
 * operand's shape by gathers, and a mask chooses between the two. */
static prt_value_id select_update(prt_tfl_op *op)
{
    const prt_shape *whole = &op->inputs[0]->shape, *part = &op->inputs[1]->shape;
    const size_t rank = prt_tfl_rank(op, 0);
    const prt_value_id x = prt_tfl_input(op, 0), starts = prt_tfl_list(op, prt_tfl_stored(op, 2));
    const prt_value_id zero = prt_tfl_int(op, 0);
    prt_value_id update = prt_tfl_input(op, 1), is_inside = PRT_NO_VALUE;

    for (int64_t axis = 0; axis < (int64_t)rank; axis++) {
        if (part->rank == rank && whole->dims[axis] >= 0 && whole->dims[axis] == part->dims[axis])
            continue;

        const prt_value_id length = prt_tfl_length(op, x, axis), size = prt_tfl_length(op, update, axis);
        const prt_value_id start = fitting_start(op, starts, axis, length, size);
        const prt_value_id places = EMIT(op, "Sub", prt_tfl_count_to(op, length), start);
        const prt_value_id last = EMIT(op, "Sub", size, prt_tfl_int(op, 1));
        const prt_value_id sources = EMIT(op, "Min", EMIT(op, "Max", places, zero), last);
        prt_value_id fits = EMIT(op, "Equal", sources, places);

        if (part->rank != rank || part->dims[axis] != 1)
            update = EMIT_ALONG(op, "Gather", axis, update, sources);
        for (int64_t later = axis + 1; later < (int64_t)rank; later++)
            fits = prt_tfl_unsqueeze(op, fits, -1);
        is_inside = is_inside == PRT_NO_VALUE ? fits : EMIT(op, "And", is_inside, fits);
    }
    return is_inside == PRT_NO_VALUE ? update : EMIT(op, "Where", is_inside, update, x);
}

prt_value_id prt_tfl_dynamic_update_slice(prt_tfl_op *op)
{
    const int64_t axis = find_row_axis(&op->inputs[0]->shape, &op->inputs[1]->shape);

    return axis > 0 ? scatter_rows(op, axis) : select_update(op);
}

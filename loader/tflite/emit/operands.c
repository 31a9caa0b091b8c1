/* Finding or making each value of a tensor, and giving an operator's results to its tensors. */
#include "loader/tflite/emit/operands.h"

prt_type prt_tfl_real_type(const prt_tfl_tensor *tensor)
{
    return tensor->is_quantized || tensor->type == PRT_COMPLEX64 ? PRT_FLOAT32 : tensor->type;
}

/* ---- Layouts ---- */

prt_value_id prt_tfl_move_channels(prt_tfl_op *op, prt_value_id x, size_t rank, bool to_front)
{
    int64_t order[PRT_MAX_RANK] = {0};

    PRT_ASSERT(rank >= 3 && rank <= PRT_MAX_RANK);
    for (size_t axis = 1; axis < rank; axis++) {
        const size_t moved = axis == rank - 1 ? 1 : axis + 1;

        order[to_front ? moved : axis] = (int64_t)(to_front ? axis : moved);
    }
    return prt_tfl_transpose(op, x, order, rank);
}

/* A value of fewer axes gets leading ones first, as broadcasting would give it. */
static prt_value_id put_channels_first(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x)
{
    static const int64_t leading_axes[] = {0, 1, 2, 3, 4};
    const bool broadcasts = op->kind->flags & PRT_TFL_ELEMENTWISE;
    const size_t rank = broadcasts && tensor->image_rank == 0 ? tensor->shape.rank : op->image_rank;

    if (tensor->constant && prt_tensor_count(tensor->constant) == 1 && broadcasts)
        return x;
    PRT_ASSERT(rank <= op->image_rank && op->image_rank <= PRT_COUNT(leading_axes));
    if (rank < op->image_rank)
        x = EMIT(op, "Unsqueeze", x, prt_emit_ints(&op->lowering, leading_axes, op->image_rank - rank));
    return prt_tfl_move_channels(op, x, op->image_rank, true);
}

size_t prt_tfl_shared_image_rank(const prt_tfl_op *op, size_t count)
{
    size_t rank = 0;

    for (size_t i = 0; i < count; i++)
        if (op->inputs[i])
            rank = PRT_MAX(rank, op->inputs[i]->image_rank);
    for (size_t i = 0; i < count; i++) {
        const prt_tfl_tensor *input = op->inputs[i];

        if (!input || input->image_rank == rank)
            continue;
        if (input->image_rank > 0 || input->shape.rank > rank || (!input->has_rank && !input->constant))
            return 0;
    }
    return op->output_count > 0 && op->outputs[0]->type == PRT_COMPLEX64 ? 0 : rank;
}

int64_t prt_tfl_axis(const prt_tfl_op *op, int64_t axis)
{
    const int64_t rank = (int64_t)op->image_rank;

    if (axis < -rank || axis >= rank)
        return axis;
    if (axis < 0)
        axis += rank;
    if (axis == 0)
        return 0;
    return axis == rank - 1 ? 1 : axis + 1;
}

size_t prt_tfl_rank(prt_tfl_op *op, size_t index)
{
    const prt_tfl_tensor *tensor = op->inputs[index];

    if (tensor->image_rank > 0)
        return tensor->image_rank;
    if (!tensor->has_rank && !tensor->constant)
        prt_tfl_fail(op, PRT_UNSUPPORTED, "the file declares no shape for \"%.200s\"", tensor->name);
    return tensor->shape.rank;
}

/* ---- Operands ---- */

static void rename_value(prt_tfl_op *op, prt_value_id value, const char *name, const char *suffix)
{
    const char *joined = *suffix ? prt_region_join(op->lowering.parse.region, name, suffix, "") : name;

    if (!joined)
        prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    if (prt_tfl_is_sound(op))
        prt_builder_value(op->lowering.builder, value)->name = joined;
}

static void add_constant(prt_tfl_op *op, prt_tfl_tensor *tensor)
{
    prt_tensor parts = *tensor->constant;

    if (tensor->type != PRT_COMPLEX64) {
        prt_tfl_note(op, prt_builder_add_value(op->lowering.builder, tensor->name, tensor->constant, &tensor->value));

        /* The rewrites know only the lazy constants that they have folded themselves. */
        if (tensor->constant->lazy)
            tensor->value = prt_tfl_cast(op, tensor->value, tensor->type);
        return;
    }
    if (parts.shape.rank == PRT_MAX_RANK) {
        prt_tfl_fail(op, PRT_UNSUPPORTED, "a complex constant has too many axes");
        return;
    }
    parts.shape.dims[parts.shape.rank++] = 2;

    const prt_value_id pairs = prt_emit_constant(&op->lowering, PRT_FLOAT32, &parts.shape, parts.data);
    tensor->value = EMIT_ALONG(op, "Gather", -1, pairs, prt_tfl_scalar(op, PRT_INT64, 0));
    tensor->imaginary = EMIT_ALONG(op, "Gather", -1, pairs, prt_tfl_scalar(op, PRT_INT64, 1));
}

prt_value_id prt_tfl_stored_tensor(prt_tfl_op *op, prt_tfl_tensor *tensor)
{
    if (!tensor || !prt_tfl_is_sound(op))
        return PRT_NO_VALUE;
    if (tensor->is_variable)
        return prt_tfl_read_variable_tensor(op, tensor);
    if (tensor->value == PRT_NO_VALUE && tensor->image_rank > 0) {
        tensor->value = prt_tfl_move_channels(op, tensor->channels_first, tensor->image_rank, false);
        rename_value(op, tensor->value, tensor->name, tensor->is_output ? "" : "/channels_last");
    } else if (tensor->value == PRT_NO_VALUE && tensor->constant) {
        add_constant(op, tensor);
    } else if (tensor->value == PRT_NO_VALUE) {
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "\"%.200s\" has no elements to read", tensor->name);
    }
    return op->is_imaginary && tensor->type == PRT_COMPLEX64 ? tensor->imaginary : tensor->value;
}

prt_value_id prt_tfl_stored(prt_tfl_op *op, size_t index)
{
    return prt_tfl_stored_tensor(op, prt_tfl_operand(op, index));
}

prt_value_id prt_tfl_real(prt_tfl_op *op, size_t index)
{
    const prt_tfl_tensor *tensor = prt_tfl_operand(op, index);

    return tensor ? prt_tfl_dequantize(op, tensor, prt_tfl_stored(op, index), tensor->quantization.axis) : PRT_NO_VALUE;
}

prt_value_id prt_tfl_arranged(prt_tfl_op *op, size_t index)
{
    prt_tfl_tensor *tensor = prt_tfl_operand(op, index);

    if (!tensor || op->image_rank == 0)
        return prt_tfl_stored(op, index);
    if (tensor->image_rank == op->image_rank)
        return tensor->channels_first;

    const bool is_kept = tensor->image_rank == 0 && tensor->shape.rank == op->image_rank && !tensor->is_variable &&
                         !tensor->constant && tensor->type != PRT_COMPLEX64;
    if (!is_kept)
        return put_channels_first(op, tensor, prt_tfl_stored(op, index));
    if (tensor->channels_first == PRT_NO_VALUE)
        tensor->channels_first = put_channels_first(op, tensor, prt_tfl_stored(op, index));
    return tensor->channels_first;
}

prt_value_id prt_tfl_input(prt_tfl_op *op, size_t index)
{
    const prt_tfl_tensor *tensor = prt_tfl_operand(op, index);

    if (!tensor || (op->kind->flags & PRT_TFL_MOVES) || !tensor->is_quantized)
        return prt_tfl_arranged(op, index);
    if (tensor->quantization.scales.count == 1)
        return prt_tfl_dequantize(op, tensor, prt_tfl_arranged(op, index), 0);

    const prt_value_id real = prt_tfl_real(op, index);
    return op->image_rank > 0 ? put_channels_first(op, tensor, real) : real;
}

bool prt_tfl_has_constant_ints(const prt_tfl_op *op, size_t index, size_t max_count)
{
    const prt_tfl_tensor *tensor = prt_tfl_operand(op, index);
    const prt_tensor *constant = tensor && !tensor->is_variable ? tensor->constant : NULL;

    return constant && !constant->lazy && prt_type_in(constant->type, PRT_SIGNED_TYPES) &&
           prt_tensor_count(constant) <= max_count;
}

size_t prt_tfl_constant_ints(prt_tfl_op *op, size_t index, const char *what, int64_t *items, size_t max_count)
{
    if (!prt_tfl_has_constant_ints(op, index, max_count)) {
        prt_tfl_fail(op, PRT_UNSUPPORTED, "its %s must be a constant of at most %zu integers", what, max_count);
        return 0;
    }

    const prt_tensor *constant = op->inputs[index]->constant;
    const size_t count = prt_tensor_count(constant);

    /* No length or axis is longer, and sums of these cannot overflow. */
    for (size_t i = 0; i < count; i++)
        items[i] = PRT_MIN(PRT_MAX(prt_get_integer(constant, i), INT32_MIN), INT32_MAX);
    return count;
}

/* ---- Results ---- */

/* A value takes its tensor's name, so a result that is an operand, a constant or another result needs a copy. */
static prt_value_id make_own(prt_tfl_op *op, prt_value_id value)
{
    const prt_value *known = prt_builder_value(op->lowering.builder, value);
    const bool is_taken = prt_hash_table_find(&op->subgraph->reader->value_names, known->name) != NULL;

    return value < op->first_value || known->constant || is_taken ? EMIT(op, "Identity", value) : value;
}

void prt_tfl_set_stored_result(prt_tfl_op *op, size_t index, prt_value_id value)
{
    if (index >= op->output_count || !prt_tfl_is_sound(op))
        return;

    prt_tfl_tensor *tensor = op->outputs[index];
    const bool is_written = tensor->value != PRT_NO_VALUE || tensor->image_rank > 0 || tensor->is_variable;

    PRT_ASSERT(value != PRT_NO_VALUE);
    if (op->is_imaginary) {
        tensor->imaginary = value;
        return;
    }
    if (is_written) {
        prt_tfl_fail(op, PRT_INVALID_MODEL, "tensor \"%.200s\" is written more than once", tensor->name);
        return;
    }
    if (tensor->type == PRT_COMPLEX64 && !(op->kind->flags & (PRT_TFL_MOVES_COMPLEX | PRT_TFL_TAKES_COMPLEX)))
        prt_tfl_fail(op, PRT_UNSUPPORTED, "it is not supported for complex numbers");
    value = make_own(op, value);
    tensor->constant = NULL;
    tensor->image_rank = op->image_rank;
    *(op->image_rank > 0 ? &tensor->channels_first : &tensor->value) = value;
    if (op->image_rank > 0 && tensor->is_output) {
        rename_value(op, value, tensor->name, "/channels_first");
        prt_tfl_stored_tensor(op, tensor);
        return;
    }
    rename_value(op, value, tensor->name, "");
    if (prt_tfl_is_sound(op))
        prt_builder_value(op->lowering.builder, value)->has_channels_last_in_file = op->image_rank > 0;
}

void prt_tfl_set_result(prt_tfl_op *op, size_t index, prt_value_id value)
{
    if (index < op->output_count && !(op->kind->flags & PRT_TFL_MOVES))
        value = prt_tfl_quantize(op, op->outputs[index], value);
    prt_tfl_set_stored_result(op, index, value);
}

/* ---- Fused activations ---- */

prt_value_id prt_tfl_apply_activation(prt_tfl_op *op, unsigned activation, prt_type type, prt_value_id x)
{
    switch (activation) {
    case PRT_TFL_NO_ACTIVATION:
        return x;
    case PRT_TFL_RELU:
        return EMIT(op, "Relu", x);
    case PRT_TFL_RELU_N1_TO_1:
        return EMIT(op, "Clip", x, prt_tfl_scalar(op, type, -1), prt_tfl_scalar(op, type, 1));
    case PRT_TFL_RELU6:
        return EMIT(op, "Clip", x, prt_tfl_scalar(op, type, 0), prt_tfl_scalar(op, type, 6));
    case PRT_TFL_TANH:
        return EMIT(op, "Tanh", x);
    default:
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "activation %u is not supported", activation);
    }
}

prt_value_id prt_tfl_activate(prt_tfl_op *op, unsigned field, prt_value_id x)
{
    op->activation = prt_fb_byte(op->options, field);
    return op->has_integers ? x : prt_tfl_apply_activation(op, op->activation, prt_tfl_real_type(op->outputs[0]), x);
}

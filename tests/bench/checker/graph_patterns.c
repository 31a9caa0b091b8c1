/* The ways in which a random graph grows. Each draw has a statement of its own, so that the order is the same under
 * every compiler. */
#include "tests/bench/checker/graph_generator.h"

#include <inttypes.h>

static int draw_axis(graph_draft *draft, const draft_value *x)
{
    return draw_between(draft, 0, (int)x->shape.rank - 1);
}

/* The same axis, now and then counted from the end. */
static int either_way(graph_draft *draft, const draft_value *x, int axis)
{
    return one_in(draft, 3) ? axis - (int)x->shape.rank : axis;
}

static const char *scalar(graph_draft *draft, const char *choices)
{
    return propose_constant(draft, "float32[] = %s", draw_word(draft, choices));
}

static const char *vector(graph_draft *draft, int64_t length, const char *range)
{
    return propose_floats(draft, &(prt_shape){1, {length}}, range);
}

/* An earlier value that broadcasts with x, or a new one. */
static const char *partner(graph_draft *draft, const draft_value *x)
{
    const draft_value *earlier = &draft->values[draw_between(draft, 0, (int)draft->value_count - 1)];
    const size_t dropped = one_in(draft, 2) ? 0 : (size_t)draw_between(draft, 0, (int)x->shape.rank);
    prt_shape shape;

    if (earlier->type == PRT_FLOAT32 && prt_shape_broadcast(&earlier->shape, &x->shape, &shape) && !one_in(draft, 3))
        return earlier->name;
    shape.rank = x->shape.rank - dropped;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        const int64_t length = x->shape.dims[axis + dropped];
        shape.dims[axis] = one_in(draft, 2) ? 1 : length == 1 && one_in(draft, 6) ? 3 : length;
    }
    return propose_floats(draft, &shape, one_in(draft, 2) ? "0.5 2" : "-1 1");
}

/* ---- Element by element ---- */

static const char *unary(graph_draft *draft, const draft_value *x)
{
    static const char names[] =
        "Relu Relu Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Selu Gelu Erf Abs Neg Exp "
        "Softplus Softsign Mish Sqrt Log Reciprocal Floor Round Sign Sin Cos Identity";

    if (one_in(draft, 8)) {
        const char *low = scalar(draft, "0 -1 -0.25"), *high = scalar(draft, "6 1 0.5");
        return propose(draft, "Clip(%s, %s, %s)", x->name, one_in(draft, 5) ? "" : low, high);
    }
    if (one_in(draft, 10))
        return propose(draft, "Mul(%s, %s)", x->name, propose(draft, "Sigmoid(%s)", x->name));
    return propose(draft, "%s(%s)", draw_word(draft, names), x->name);
}

static const char *binary(graph_draft *draft, const draft_value *x)
{
    const char *other = partner(draft, x), *op = draw_word(draft, "Add Add Add Sub Mul Mul Div Max Min PRelu Sum");

    if (one_in(draft, 12))
        return propose(draft, "Pow(%s, %s)", x->name, scalar(draft, "2 3 0.5 1"));
    return one_in(draft, 3) ? propose(draft, "%s(%s, %s)", op, other, x->name)
                            : propose(draft, "%s(%s, %s)", op, x->name, other);
}

static const char *selection(graph_draft *draft, const draft_value *x)
{
    const char *other = partner(draft, x);
    const char *mask =
        propose(draft, "%s(%s, %s)", draw_word(draft, "Greater Less GreaterOrEqual Equal"), x->name, other);

    if (one_in(draft, 3))
        return propose(draft, "Cast(%s) to=%s", one_in(draft, 2) ? mask : x->name, draw_word(draft, "1 1 6 7 10"));
    return propose(draft, "Where(%s, %s, %s)", mask, x->name, partner(draft, x));
}

/* ---- Windows ---- */

static const char *draw_padding(graph_draft *draft, size_t rank, int most)
{
    if (one_in(draft, 5))
        return format_text(draft->region, "auto_pad='%s'", draw_word(draft, "SAME_UPPER SAME_LOWER VALID"));
    return format_text(draft->region, "pads=%s", draw_list(draft, 2 * rank, one_in(draft, 2) ? most : 0, most));
}

static const char *draw_window(graph_draft *draft, size_t rank, int most_padding, bool dilates)
{
    const char *strides = draw_list(draft, rank, 1, one_in(draft, 2) ? 1 : 3);
    const char *dilations = draw_list(draft, rank, 1, dilates && one_in(draft, 5) ? 3 : 1);
    return format_text(draft->region, "strides=%s dilations=%s %s", strides, dilations,
                       draw_padding(draft, rank, most_padding));
}

static prt_shape draw_filter(graph_draft *draft, const draft_value *x, int64_t *groups)
{
    static const int sides[] = {1, 1, 2, 3, 3, 3, 5, 7};
    const int64_t channels = x->shape.dims[1];
    const bool is_square = !one_in(draft, 4);
    prt_shape filter = x->shape;

    *groups = one_in(draft, 4) ? PRT_MAX(channels, 1) : channels % 2 == 0 && one_in(draft, 4) ? 2 : 1;
    filter.dims[0] = *groups * (*groups > 2 ? 1 + one_in(draft, 5) : draw_length(draft));
    filter.dims[1] = channels / *groups;
    for (size_t axis = 2; axis < filter.rank; axis++)
        filter.dims[axis] =
            is_square && axis > 2 ? filter.dims[2] : sides[draw_between(draft, 0, PRT_COUNT(sides) - 1)];
    return filter;
}

static const char *convolution(graph_draft *draft, const draft_value *x)
{
    if (x->shape.rank < 3)
        return NULL;
    int64_t groups = 1;
    prt_shape filter = draw_filter(draft, x, &groups);
    const int64_t outputs = filter.dims[0];
    const bool is_transposed = one_in(draft, 5);
    if (is_transposed) {
        filter.dims[0] = x->shape.dims[1];
        filter.dims[1] = outputs / groups;
    }
    const char *weights = propose_floats(draft, &filter, "-0.4 0.4"),
               *bias = one_in(draft, 3) ? "" : vector(draft, outputs, "-1 1");
    return propose(draft, "%s(%s, %s, %s) group=%" PRId64 " %s", is_transposed ? "ConvTranspose" : "Conv", x->name,
                   weights, bias, groups, draw_window(draft, filter.rank - 2, (int)filter.dims[2] / 2, true));
}

static const char *pooling(graph_draft *draft, const draft_value *x)
{
    if (x->shape.rank < 3)
        return NULL;
    if (one_in(draft, 4))
        return propose(draft, "%s(%s)", draw_word(draft, "GlobalAveragePool GlobalAveragePool GlobalMaxPool"), x->name);
    const int least = draw_between(draft, 1, 3), ceil_mode = one_in(draft, 3);
    const char *kernel = draw_list(draft, x->shape.rank - 2, least, least + 1);
    const char *window = draw_window(draft, x->shape.rank - 2, least / 2, one_in(draft, 2));
    const char *extra = draw_word(draft, "count_include_pad=0 count_include_pad=1");
    const bool averages = one_in(draft, 2);
    return propose(draft, "%s(%s) kernel_shape=%s %s ceil_mode=%d %s", averages ? "AveragePool" : "MaxPool", x->name,
                   kernel, window, ceil_mode, averages ? extra : "");
}

static const char *resizing(graph_draft *draft, const draft_value *x)
{
    prt_shape sizes = x->shape;

    for (size_t axis = 0; axis < sizes.rank; axis++)
        if (axis + 2 >= sizes.rank || one_in(draft, 12))
            sizes.dims[axis] =
                one_in(draft, 2) ? 2 * sizes.dims[axis] : draw_between(draft, 1, 2 * (int)sizes.dims[axis]);
    const char *target = propose_integers(draft, sizes.dims, sizes.rank),
               *mode = draw_word(draft, "nearest nearest linear linear cubic");
    const char *coordinates = draw_word(draft, "half_pixel asymmetric align_corners pytorch_half_pixel");
    return propose(draft, "Resize(%s, , , %s) mode='%s' coordinate_transformation_mode='%s' nearest_mode='%s'", x->name,
                   target, mode, coordinates, draw_word(draft, "floor ceil round_prefer_floor round_prefer_ceil"));
}

/* ---- Sums ---- */

static const char *product(graph_draft *draft, const draft_value *x)
{
    if (x->shape.rank == 0)
        return NULL;
    const int64_t depth = x->shape.dims[x->shape.rank - 1], width = draw_length(draft);
    if (x->shape.rank == 2 && one_in(draft, 2)) {
        const bool is_transposed = one_in(draft, 2);
        const char *weights = propose_floats(
            draft, &(prt_shape){2, {is_transposed ? width : depth, is_transposed ? depth : width}}, "-0.5 0.5");
        const char *bias = vector(draft, width, "-1 1");
        return propose(draft, "Gemm(%s, %s, %s) transB=%d %s", x->name, weights, bias, is_transposed,
                       draw_word(draft, "alpha=1.0 alpha=0.5 beta=2.0"));
    }
    prt_shape right = one_in(draft, 3) && x->shape.rank > 2 ? x->shape : (prt_shape){.rank = 2};
    right.dims[right.rank - 2] = depth;
    right.dims[right.rank - 1] = width;
    const char *result = propose(draft, "MatMul(%s, %s)", x->name, propose_floats(draft, &right, "-0.5 0.5"));
    return one_in(draft, 2) ? result : propose(draft, "Add(%s, %s)", result, vector(draft, width, "-1 1"));
}

static const char *attention(graph_draft *draft, const draft_value *x)
{
    const size_t rank = x->shape.rank;
    int64_t order[PRT_MAX_RANK];

    if (rank < 2)
        return NULL;
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] = (int64_t)(axis + 2 < rank ? axis : 2 * rank - 3 - axis);
    const char *scores = propose(draft, "MatMul(%s, %s)", x->name,
                                 propose(draft, "Transpose(%s) perm=%s", x->name, list_text(draft, order, rank)));
    const char *op = draw_word(draft, "Mul Div");
    scores = propose(draft, "%s(%s, %s)", op, scores, scalar(draft, "0.25 3"));
    if (one_in(draft, 2))
        scores = propose(draft, "Add(%s, %s)", scores, vector(draft, x->shape.dims[rank - 2], "-4 0"));
    return propose(draft, "MatMul(%s, %s)", propose(draft, "Softmax(%s)", scores), x->name);
}

static const char *written_out_layer_normalization(graph_draft *draft, const draft_value *x, const char *scale,
                                                   const char *bias)
{
    const char *last = propose_integers(draft, (int64_t[]){-1}, 1);
    const char *centred = propose(draft, "Sub(%s, %s)", x->name, propose(draft, "ReduceMean(%s, %s)", x->name, last));
    const char *variance =
        propose(draft, "ReduceMean(%s, %s)", propose(draft, "Pow(%s, %s)", centred, scalar(draft, "2")), last);
    const char *deviation = propose(draft, "Sqrt(%s)", propose(draft, "Add(%s, %s)", variance, scalar(draft, "0.001")));

    return propose(draft, "Add(%s, %s)",
                   propose(draft, "Mul(%s, %s)", propose(draft, "Div(%s, %s)", centred, deviation), scale), bias);
}

static const char *normalization(graph_draft *draft, const draft_value *x)
{
    if (x->shape.rank < 2)
        return NULL;
    const int kind = draw_between(draft, 0, 5);
    const int64_t length = x->shape.dims[kind < 4 ? 1 : x->shape.rank - 1];
    const char *scale = vector(draft, length, "0.5 2"), *bias = vector(draft, length, "-1 1");
    if (kind < 3)
        return propose(draft, "BatchNormalization(%s, %s, %s, %s, %s)", x->name, scale, bias, bias, scale);
    if (kind == 5)
        return written_out_layer_normalization(draft, x, scale, bias);
    return propose(draft, "%s(%s, %s, %s)", kind == 3 ? "InstanceNormalization" : "LayerNormalization", x->name, scale,
                   bias);
}

static const char *reduction(graph_draft *draft, const draft_value *x)
{
    const int64_t axes[] = {either_way(draft, x, draw_axis(draft, x)), (int64_t)x->shape.rank - 1};
    const int keeps = !one_in(draft, 3);

    if (one_in(draft, 3))
        return propose(draft, "%s(%s) axis=%" PRId64, draw_word(draft, "Softmax Softmax LogSoftmax ArgMax ArgMin"),
                       x->name, axes[0]);
    if (one_in(draft, 8))
        return propose(draft, "CumSum(%s, %s) reverse=%d", x->name,
                       propose_constant(draft, "int64[] = %" PRId64, axes[0]), keeps);
    const char *list = propose_integers(draft, axes, (size_t)draw_between(draft, 1, 2));
    return propose(draft, "Reduce%s(%s, %s) keepdims=%d",
                   draw_word(draft, "Sum Mean Mean Max Min L2 SumSquare LogSumExp"), x->name, list, keeps);
}

/* ---- Eight bits ---- */

static const char *requantize(graph_draft *draft, const char *value, const char *zero_point)
{
    const char *scale = scalar(draft, "0.02 0.05 0.11"), *zero = propose_constant(draft, "%s", zero_point);
    return propose(draft, "DequantizeLinear(%s, %s, %s)",
                   propose(draft, "QuantizeLinear(%s, %s, %s)", value, scale, zero), scale, zero);
}

static const char *quantized_weights(graph_draft *draft, const prt_shape *shape, size_t axis)
{
    const char *weights = propose_constant(draft, "int8%s ~ -127 127", list_text(draft, shape->dims, shape->rank));
    const char *scales = one_in(draft, 2)
                             ? scalar(draft, "0.003")
                             : propose_constant(draft, "float32[%" PRId64 "] ~ 0.001 0.004", shape->dims[axis]);
    return propose(draft, "DequantizeLinear(%s, %s) axis=%zu", weights, scales, axis);
}

static const char *quantized(graph_draft *draft, const draft_value *x)
{
    const char *zero_point = one_in(draft, 2) ? "uint8[] ~ 0 255" : "int8[] ~ -128 127";
    const draft_value real = {requantize(draft, x->name, zero_point), PRT_FLOAT32, x->shape};
    const char *result = NULL;
    int64_t groups = 1;

    if (x->shape.rank >= 3 && one_in(draft, 2)) {
        const prt_shape filter = draw_filter(draft, x, &groups);
        const char *weights = quantized_weights(draft, &filter, 0);
        result = propose(draft, "Conv(%s, %s) group=%" PRId64 " %s", real.name, weights, groups,
                         draw_window(draft, filter.rank - 2, (int)filter.dims[2] / 2, true));
    } else if (x->shape.rank > 0 && one_in(draft, 3)) {
        const prt_shape right = {2, {x->shape.dims[x->shape.rank - 1], draw_length(draft)}};
        result = propose(draft, "MatMul(%s, %s)", real.name, quantized_weights(draft, &right, 1));
    } else if (one_in(draft, 2)) {
        const char *other = requantize(draft, partner(draft, x), zero_point);
        result = propose(draft, "%s(%s, %s)", draw_word(draft, "Add Mul"), real.name, other);
    } else {
        result = (one_in(draft, 2) ? pooling : unary)(draft, &real);
    }
    return result ? requantize(draft, result, zero_point) : NULL;
}

/* ---- Moving elements ---- */

static const char *transposition(graph_draft *draft, const draft_value *x)
{
    int64_t order[PRT_MAX_RANK] = {0};

    for (int axis = 1; axis < (int)x->shape.rank; axis++) {
        const int other = draw_between(draft, 0, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
    return x->shape.rank ? propose(draft, "Transpose(%s) perm=%s", x->name, list_text(draft, order, x->shape.rank))
                         : NULL;
}

static const char *reshaping(graph_draft *draft, const draft_value *x)
{
    const int64_t axis = draw_axis(draft, x);
    prt_shape shape = x->shape;

    if (x->shape.rank < 5 && one_in(draft, 2))
        return propose(draft, "Unsqueeze(%s, %s)", x->name, propose_integers(draft, &axis, 1));
    if (shape.rank < 2 || one_in(draft, 4))
        return propose(draft, "Flatten(%s) axis=%" PRId64, x->name, axis);
    shape.dims[--shape.rank - 1] = -1;
    shape.dims[0] = shape.rank > 1 ? 0 : -1;
    return propose(draft, "Reshape(%s, %s)", x->name, propose_integers(draft, shape.dims, shape.rank));
}

static const char *slicing(graph_draft *draft, const draft_value *x)
{
    const int64_t axis = draw_axis(draft, x), step = one_in(draft, 2) ? 1 : draw_between(draft, -3, 3);
    const int length = (int)x->shape.dims[axis];
    const int64_t near = draw_between(draft, 0, length / 2), far = draw_between(draft, length / 2, length + 1);
    const char *start = propose_integers(draft, step < 0 ? &far : &near, 1),
               *end = propose_integers(draft, step < 0 ? &near : &far, 1);
    const char *axes = propose_integers(draft, &axis, 1);

    return propose(draft, "Slice(%s, %s, %s, %s, %s)", x->name, start, end, axes, propose_integers(draft, &step, 1));
}

static const char *joining(graph_draft *draft, const draft_value *x)
{
    const int axis = draw_axis(draft, x);
    prt_shape shape = x->shape;

    shape.dims[axis] = draw_between(draft, 0, 5);
    const char *other = one_in(draft, 2) ? unary(draft, x) : propose_floats(draft, &shape, "-1 1");
    const char *third = one_in(draft, 3) ? format_text(draft->region, ", %s", x->name) : "";
    return propose(draft, "Concat(%s, %s%s) axis=%d", x->name, other, third, either_way(draft, x, axis));
}

static const char *spreading(graph_draft *draft, const draft_value *x)
{
    int64_t amounts[2 * PRT_MAX_RANK];
    const bool pads = !one_in(draft, 3);

    for (size_t i = 0; i < 2 * x->shape.rank; i++) {
        const bool is_spatial = i % x->shape.rank >= 2;
        amounts[i] =
            pads ? (is_spatial || one_in(draft, 5)) * draw_between(draft, -one_in(draft, 8), 2) : 1 + one_in(draft, 3);
    }
    const char *list = propose_integers(draft, amounts, (pads ? 2 : 1) * x->shape.rank);
    if (pads)
        return propose(draft, "Pad(%s, %s) mode='%s'", x->name, list,
                       draw_word(draft, "constant constant reflect edge wrap"));
    return propose(draft, "%s(%s, %s)", draw_word(draft, "Tile Tile Expand"), x->name, list);
}

static const char *gathering(graph_draft *draft, const draft_value *x)
{
    const int axis = draw_axis(draft, x), length = (int)x->shape.dims[axis];

    if (one_in(draft, 2)) {
        const char *dims = draw_list(draft, (size_t)draw_between(draft, 0, 2), 1, 4);
        return propose(draft, "Gather(%s, %s) axis=%d", x->name,
                       propose_constant(draft, "int64%s ~ %d %d", dims, -length, length - 1), axis);
    }
    if (one_in(draft, 4))
        return propose(draft, "NonZero(%s)", x->name);
    if (one_in(draft, 2))
        return propose(draft, "TopK(%s, %s) axis=%d", x->name,
                       propose_integers(draft, (int64_t[]){draw_between(draft, 1, length)}, 1), axis);
    return propose(draft, "GatherElements(%s, %s) axis=%d", x->name,
                   propose(draft, "ArgMax(%s) axis=%d", x->name, axis), axis);
}

graph_move *draw_move(graph_draft *draft)
{
    static graph_move *const moves[] = {
        unary,         unary,         unary,         unary,         binary,      binary,    binary,    binary,
        selection,     convolution,   convolution,   convolution,   convolution, pooling,   resizing,  product,
        product,       attention,     normalization, normalization, reduction,   reduction, quantized, quantized,
        transposition, transposition, reshaping,     slicing,       joining,     spreading, gathering};

    return moves[draw_between(draft, 0, PRT_COUNT(moves) - 1)];
}

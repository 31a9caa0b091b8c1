/* The patterns of nodes by which a random graph grows. Each draw has a statement of its own, so that the order is the
 * same under every compiler. */
#include "tests/bench/checker/graph_generator.h"

#include <inttypes.h>

static int draw_axis(graph_generator *generator, const generated_value *x)
{
    return draw_between(generator, 0, (int)x->shape.rank - 1);
}

/* The same axis, now and then counted from the end. */
static int spell_axis(graph_generator *generator, const generated_value *x, int axis)
{
    return one_in(generator, 3) ? axis - (int)x->shape.rank : axis;
}

static const char *scalar(graph_generator *generator, const char *choices)
{
    return propose_constant(generator, "float32[] = %s", draw_word(generator, choices));
}

static const char *vector(graph_generator *generator, int64_t length, const char *range)
{
    return propose_floats(generator, &(prt_shape){1, {length}}, range);
}

/* An earlier value that broadcasts with x, or a new one. */
static const char *broadcast_operand(graph_generator *generator, const generated_value *x)
{
    const generated_value *earlier = &generator->values[draw_between(generator, 0, (int)generator->value_count - 1)];
    const size_t dropped = one_in(generator, 2) ? 0 : (size_t)draw_between(generator, 0, (int)x->shape.rank);
    prt_shape shape;

    if (earlier->type == PRT_FLOAT32 && prt_shape_broadcast(&earlier->shape, &x->shape, &shape) &&
        !one_in(generator, 3))
        return earlier->name;
    shape.rank = x->shape.rank - dropped;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        const int64_t length = x->shape.dims[axis + dropped];
        if (one_in(generator, 2))
            shape.dims[axis] = 1;
        else if (length == 1 && one_in(generator, 6))
            shape.dims[axis] = 3;
        else
            shape.dims[axis] = length;
    }
    return propose_floats(generator, &shape, one_in(generator, 2) ? "0.5 2" : "-1 1");
}

/* ---- Element by element ---- */

static const char *unary(graph_generator *generator, const generated_value *x)
{
    static const char names[] =
        "Relu Relu Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Selu Gelu Erf Abs Neg Exp "
        "Softplus Softsign Mish Sqrt Log Reciprocal Floor Round Sign Sin Cos Identity";

    if (one_in(generator, 8)) {
        const char *low = scalar(generator, "0 -1 -0.25"), *high = scalar(generator, "6 1 0.5");
        return propose(generator, "Clip(%s, %s, %s)", x->name, one_in(generator, 5) ? "" : low, high);
    }
    if (one_in(generator, 10))
        return propose(generator, "Mul(%s, %s)", x->name, propose(generator, "Sigmoid(%s)", x->name));
    return propose(generator, "%s(%s)", draw_word(generator, names), x->name);
}

static const char *binary(graph_generator *generator, const generated_value *x)
{
    const char *other = broadcast_operand(generator, x),
               *op = draw_word(generator, "Add Add Add Sub Mul Mul Div Max Min PRelu Sum");

    if (one_in(generator, 12))
        return propose(generator, "Pow(%s, %s)", x->name, scalar(generator, "2 3 0.5 1"));
    return one_in(generator, 3) ? propose(generator, "%s(%s, %s)", op, other, x->name)
                                : propose(generator, "%s(%s, %s)", op, x->name, other);
}

static const char *comparison(graph_generator *generator, const generated_value *x)
{
    const char *other = broadcast_operand(generator, x);
    const char *mask =
        propose(generator, "%s(%s, %s)", draw_word(generator, "Greater Less GreaterOrEqual Equal"), x->name, other);

    if (one_in(generator, 3))
        return propose(generator, "Cast(%s) to=%s", one_in(generator, 2) ? mask : x->name,
                       draw_word(generator, "1 1 6 7 10"));
    return propose(generator, "Where(%s, %s, %s)", mask, x->name, broadcast_operand(generator, x));
}

/* ---- Windows ---- */

static const char *draw_padding(graph_generator *generator, size_t rank, int max)
{
    if (one_in(generator, 5))
        return format_text(generator->region, "auto_pad='%s'", draw_word(generator, "SAME_UPPER SAME_LOWER VALID"));
    return format_text(generator->region, "pads=%s",
                       draw_list(generator, 2 * rank, one_in(generator, 2) ? max : 0, max));
}

static const char *draw_window(graph_generator *generator, size_t rank, int max_padding, bool dilates)
{
    const char *strides = draw_list(generator, rank, 1, one_in(generator, 2) ? 1 : 3);
    const char *dilations = draw_list(generator, rank, 1, dilates && one_in(generator, 5) ? 3 : 1);
    return format_text(generator->region, "strides=%s dilations=%s %s", strides, dilations,
                       draw_padding(generator, rank, max_padding));
}

static prt_shape draw_filter(graph_generator *generator, const generated_value *x, int64_t *groups)
{
    static const int sides[] = {1, 1, 2, 3, 3, 3, 5, 7};
    const int64_t channels = x->shape.dims[1];
    const bool is_square = !one_in(generator, 4);
    prt_shape filter = x->shape;

    if (one_in(generator, 4))
        *groups = PRT_MAX(channels, 1);
    else if (channels % 2 == 0 && one_in(generator, 4))
        *groups = 2;
    else
        *groups = 1;
    filter.dims[0] = *groups * (*groups > 2 ? 1 + one_in(generator, 5) : draw_length(generator));
    filter.dims[1] = channels / *groups;
    for (size_t axis = 2; axis < filter.rank; axis++)
        filter.dims[axis] =
            is_square && axis > 2 ? filter.dims[2] : sides[draw_between(generator, 0, PRT_COUNT(sides) - 1)];
    return filter;
}

static const char *convolution(graph_generator *generator, const generated_value *x)
{
    if (x->shape.rank < 3)
        return NULL;
    int64_t groups = 1;
    prt_shape filter = draw_filter(generator, x, &groups);
    const int64_t outputs = filter.dims[0];
    const bool is_transposed = one_in(generator, 5);
    if (is_transposed) {
        filter.dims[0] = x->shape.dims[1];
        filter.dims[1] = outputs / groups;
    }
    const char *weights = propose_floats(generator, &filter, "-0.4 0.4"),
               *bias = one_in(generator, 3) ? "" : vector(generator, outputs, "-1 1");
    return propose(generator, "%s(%s, %s, %s) group=%" PRId64 " %s", is_transposed ? "ConvTranspose" : "Conv", x->name,
                   weights, bias, groups, draw_window(generator, filter.rank - 2, (int)filter.dims[2] / 2, true));
}

static const char *pooling(graph_generator *generator, const generated_value *x)
{
    if (x->shape.rank < 3)
        return NULL;
    if (one_in(generator, 4))
        return propose(generator, "%s(%s)", draw_word(generator, "GlobalAveragePool GlobalAveragePool GlobalMaxPool"),
                       x->name);
    const int min = draw_between(generator, 1, 3), ceil_mode = one_in(generator, 3);
    const char *kernel = draw_list(generator, x->shape.rank - 2, min, min + 1);
    const char *window = draw_window(generator, x->shape.rank - 2, min / 2, one_in(generator, 2));
    const char *extra = draw_word(generator, "count_include_pad=0 count_include_pad=1");
    const bool averages = one_in(generator, 2);
    return propose(generator, "%s(%s) kernel_shape=%s %s ceil_mode=%d %s", averages ? "AveragePool" : "MaxPool",
                   x->name, kernel, window, ceil_mode, averages ? extra : "");
}

static const char *resizing(graph_generator *generator, const generated_value *x)
{
    prt_shape sizes = x->shape;

    for (size_t axis = 0; axis < sizes.rank; axis++)
        if (axis + 2 >= sizes.rank || one_in(generator, 12))
            sizes.dims[axis] =
                one_in(generator, 2) ? 2 * sizes.dims[axis] : draw_between(generator, 1, 2 * (int)sizes.dims[axis]);
    const char *target = propose_integers(generator, sizes.dims, sizes.rank),
               *mode = draw_word(generator, "nearest nearest linear linear cubic");
    const char *coordinates = draw_word(generator, "half_pixel asymmetric align_corners pytorch_half_pixel");
    return propose(generator, "Resize(%s, , , %s) mode='%s' coordinate_transformation_mode='%s' nearest_mode='%s'",
                   x->name, target, mode, coordinates,
                   draw_word(generator, "floor ceil round_prefer_floor round_prefer_ceil"));
}

/* ---- Sums ---- */

static const char *matrix_product(graph_generator *generator, const generated_value *x)
{
    if (x->shape.rank == 0)
        return NULL;
    const int64_t k = x->shape.dims[x->shape.rank - 1], n = draw_length(generator);
    if (x->shape.rank == 2 && one_in(generator, 2)) {
        const bool is_transposed = one_in(generator, 2);
        const char *weights =
            propose_floats(generator, &(prt_shape){2, {is_transposed ? n : k, is_transposed ? k : n}}, "-0.5 0.5");
        const char *bias = vector(generator, n, "-1 1");
        return propose(generator, "Gemm(%s, %s, %s) transB=%d %s", x->name, weights, bias, is_transposed,
                       draw_word(generator, "alpha=1.0 alpha=0.5 beta=2.0"));
    }
    prt_shape b = one_in(generator, 3) && x->shape.rank > 2 ? x->shape : (prt_shape){.rank = 2};
    b.dims[b.rank - 2] = k;
    b.dims[b.rank - 1] = n;
    const char *result = propose(generator, "MatMul(%s, %s)", x->name, propose_floats(generator, &b, "-0.5 0.5"));
    return one_in(generator, 2) ? result : propose(generator, "Add(%s, %s)", result, vector(generator, n, "-1 1"));
}

static const char *attention(graph_generator *generator, const generated_value *x)
{
    const size_t rank = x->shape.rank;
    int64_t order[PRT_MAX_RANK];

    if (rank < 2)
        return NULL;
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] = (int64_t)axis;
    order[rank - 2] = (int64_t)rank - 1;
    order[rank - 1] = (int64_t)rank - 2;

    const char *scores =
        propose(generator, "MatMul(%s, %s)", x->name,
                propose(generator, "Transpose(%s) perm=%s", x->name, list_text(generator, order, rank)));
    const char *op = draw_word(generator, "Mul Div");
    scores = propose(generator, "%s(%s, %s)", op, scores, scalar(generator, "0.25 3"));
    if (one_in(generator, 2))
        scores = propose(generator, "Add(%s, %s)", scores, vector(generator, x->shape.dims[rank - 2], "-4 0"));
    return propose(generator, "MatMul(%s, %s)", propose(generator, "Softmax(%s)", scores), x->name);
}

static const char *written_out_layer_normalization(graph_generator *generator, const generated_value *x,
                                                   const char *scale, const char *bias)
{
    const char *last = propose_integers(generator, (int64_t[]){-1}, 1);
    const char *centred =
        propose(generator, "Sub(%s, %s)", x->name, propose(generator, "ReduceMean(%s, %s)", x->name, last));
    const char *variance = propose(generator, "ReduceMean(%s, %s)",
                                   propose(generator, "Pow(%s, %s)", centred, scalar(generator, "2")), last);
    const char *deviation =
        propose(generator, "Sqrt(%s)", propose(generator, "Add(%s, %s)", variance, scalar(generator, "0.001")));

    return propose(generator, "Add(%s, %s)",
                   propose(generator, "Mul(%s, %s)", propose(generator, "Div(%s, %s)", centred, deviation), scale),
                   bias);
}

static const char *normalization(graph_generator *generator, const generated_value *x)
{
    if (x->shape.rank < 2)
        return NULL;
    const int kind = draw_between(generator, 0, 5);
    const int64_t length = x->shape.dims[kind < 4 ? 1 : x->shape.rank - 1];
    const char *scale = vector(generator, length, "0.5 2"), *bias = vector(generator, length, "-1 1");
    if (kind < 3)
        return propose(generator, "BatchNormalization(%s, %s, %s, %s, %s)", x->name, scale, bias, bias, scale);
    if (kind == 5)
        return written_out_layer_normalization(generator, x, scale, bias);
    return propose(generator, "%s(%s, %s, %s)", kind == 3 ? "InstanceNormalization" : "LayerNormalization", x->name,
                   scale, bias);
}

static const char *reduction(graph_generator *generator, const generated_value *x)
{
    const int64_t axes[] = {spell_axis(generator, x, draw_axis(generator, x)), (int64_t)x->shape.rank - 1};
    const int keeps = !one_in(generator, 3);

    if (one_in(generator, 3))
        return propose(generator, "%s(%s) axis=%" PRId64,
                       draw_word(generator, "Softmax Softmax LogSoftmax ArgMax ArgMin"), x->name, axes[0]);
    if (one_in(generator, 8))
        return propose(generator, "CumSum(%s, %s) reverse=%d", x->name,
                       propose_constant(generator, "int64[] = %" PRId64, axes[0]), keeps);
    const char *list = propose_integers(generator, axes, (size_t)draw_between(generator, 1, 2));
    return propose(generator, "Reduce%s(%s, %s) keepdims=%d",
                   draw_word(generator, "Sum Mean Mean Max Min L2 SumSquare LogSumExp"), x->name, list, keeps);
}

/* ---- Eight bits ---- */

static const char *requantize(graph_generator *generator, const char *value, const char *zero_point)
{
    const char *scale = scalar(generator, "0.02 0.05 0.11"), *zero = propose_constant(generator, "%s", zero_point);
    return propose(generator, "DequantizeLinear(%s, %s, %s)",
                   propose(generator, "QuantizeLinear(%s, %s, %s)", value, scale, zero), scale, zero);
}

static const char *quantized_weights(graph_generator *generator, const prt_shape *shape, size_t axis)
{
    const char *weights =
        propose_constant(generator, "int8%s ~ -127 127", list_text(generator, shape->dims, shape->rank));
    const char *scales = one_in(generator, 2)
                             ? scalar(generator, "0.003")
                             : propose_constant(generator, "float32[%" PRId64 "] ~ 0.001 0.004", shape->dims[axis]);
    return propose(generator, "DequantizeLinear(%s, %s) axis=%zu", weights, scales, axis);
}

static const char *quantized(graph_generator *generator, const generated_value *x)
{
    const char *zero_point = one_in(generator, 2) ? "uint8[] ~ 0 255" : "int8[] ~ -128 127";
    const generated_value real = {requantize(generator, x->name, zero_point), PRT_FLOAT32, x->shape};
    const char *result = NULL;
    int64_t groups = 1;

    if (x->shape.rank >= 3 && one_in(generator, 2)) {
        const prt_shape filter = draw_filter(generator, x, &groups);
        const char *weights = quantized_weights(generator, &filter, 0);
        result = propose(generator, "Conv(%s, %s) group=%" PRId64 " %s", real.name, weights, groups,
                         draw_window(generator, filter.rank - 2, (int)filter.dims[2] / 2, true));
    } else if (x->shape.rank > 0 && one_in(generator, 3)) {
        const prt_shape b = {2, {x->shape.dims[x->shape.rank - 1], draw_length(generator)}};
        result = propose(generator, "MatMul(%s, %s)", real.name, quantized_weights(generator, &b, 1));
    } else if (one_in(generator, 2)) {
        const char *other = requantize(generator, broadcast_operand(generator, x), zero_point);
        result = propose(generator, "%s(%s, %s)", draw_word(generator, "Add Mul"), real.name, other);
    } else {
        result = (one_in(generator, 2) ? pooling : unary)(generator, &real);
    }
    return result ? requantize(generator, result, zero_point) : NULL;
}

/* ---- Moving elements ---- */

static const char *transposition(graph_generator *generator, const generated_value *x)
{
    int64_t order[PRT_MAX_RANK] = {0};

    for (int axis = 1; axis < (int)x->shape.rank; axis++) {
        const int other = draw_between(generator, 0, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
    return x->shape.rank
               ? propose(generator, "Transpose(%s) perm=%s", x->name, list_text(generator, order, x->shape.rank))
               : NULL;
}

static const char *reshaping(graph_generator *generator, const generated_value *x)
{
    const int64_t axis = draw_axis(generator, x);
    prt_shape shape = x->shape;

    if (x->shape.rank < 5 && one_in(generator, 2))
        return propose(generator, "Unsqueeze(%s, %s)", x->name, propose_integers(generator, &axis, 1));
    if (shape.rank < 2 || one_in(generator, 4))
        return propose(generator, "Flatten(%s) axis=%" PRId64, x->name, axis);

    /* Merges the last two axes, and copies the first length from the input unless that is the merged one. */
    shape.rank--;
    shape.dims[shape.rank - 1] = -1;
    shape.dims[0] = shape.rank > 1 ? 0 : -1;
    return propose(generator, "Reshape(%s, %s)", x->name, propose_integers(generator, shape.dims, shape.rank));
}

static const char *slicing(graph_generator *generator, const generated_value *x)
{
    const int64_t axis = draw_axis(generator, x), step = one_in(generator, 2) ? 1 : draw_between(generator, -3, 3);
    const int length = (int)x->shape.dims[axis];
    const int64_t near = draw_between(generator, 0, length / 2), far = draw_between(generator, length / 2, length + 1);
    const char *start = propose_integers(generator, step < 0 ? &far : &near, 1),
               *end = propose_integers(generator, step < 0 ? &near : &far, 1);
    const char *axes = propose_integers(generator, &axis, 1);

    return propose(generator, "Slice(%s, %s, %s, %s, %s)", x->name, start, end, axes,
                   propose_integers(generator, &step, 1));
}

static const char *concatenation(graph_generator *generator, const generated_value *x)
{
    const int axis = draw_axis(generator, x);
    prt_shape shape = x->shape;

    shape.dims[axis] = draw_between(generator, 0, 5);
    const char *other = one_in(generator, 2) ? unary(generator, x) : propose_floats(generator, &shape, "-1 1");
    const char *third = one_in(generator, 3) ? format_text(generator->region, ", %s", x->name) : "";
    return propose(generator, "Concat(%s, %s%s) axis=%d", x->name, other, third, spell_axis(generator, x, axis));
}

static const char *padding_or_tiling(graph_generator *generator, const generated_value *x)
{
    int64_t amounts[2 * PRT_MAX_RANK];
    const bool pads = !one_in(generator, 3);

    for (size_t i = 0; i < 2 * x->shape.rank; i++) {
        const bool is_spatial = i % x->shape.rank >= 2;

        if (pads) {
            const bool is_padded = is_spatial || one_in(generator, 5);
            const int min_amount = one_in(generator, 8) ? -1 : 0;
            const int amount = draw_between(generator, min_amount, 2);
            amounts[i] = is_padded ? amount : 0;
        } else {
            amounts[i] = one_in(generator, 3) ? 2 : 1;
        }
    }
    const char *list = propose_integers(generator, amounts, (pads ? 2 : 1) * x->shape.rank);
    if (pads)
        return propose(generator, "Pad(%s, %s) mode='%s'", x->name, list,
                       draw_word(generator, "constant constant reflect edge wrap"));
    return propose(generator, "%s(%s, %s)", draw_word(generator, "Tile Tile Expand"), x->name, list);
}

static const char *gathering(graph_generator *generator, const generated_value *x)
{
    const int axis = draw_axis(generator, x), length = (int)x->shape.dims[axis];

    if (one_in(generator, 2)) {
        const char *dims = draw_list(generator, (size_t)draw_between(generator, 0, 2), 1, 4);
        return propose(generator, "Gather(%s, %s) axis=%d", x->name,
                       propose_constant(generator, "int64%s ~ %d %d", dims, -length, length - 1), axis);
    }
    if (one_in(generator, 4))
        return propose(generator, "NonZero(%s)", x->name);
    if (one_in(generator, 2))
        return propose(generator, "TopK(%s, %s) axis=%d", x->name,
                       propose_integers(generator, (int64_t[]){draw_between(generator, 1, length)}, 1), axis);
    return propose(generator, "GatherElements(%s, %s) axis=%d", x->name,
                   propose(generator, "ArgMax(%s) axis=%d", x->name, axis), axis);
}

graph_pattern *draw_pattern(graph_generator *generator)
{
    static graph_pattern *const patterns[] = {
        unary,         unary,         unary,      unary,          binary,         binary,
        binary,        binary,        comparison, convolution,    convolution,    convolution,
        convolution,   pooling,       resizing,   matrix_product, matrix_product, attention,
        normalization, normalization, reduction,  reduction,      quantized,      quantized,
        transposition, transposition, reshaping,  slicing,        concatenation,  padding_or_tiling,
        gathering};

    return patterns[draw_between(generator, 0, PRT_COUNT(patterns) - 1)];
}

/* The Fourier transform, and taking complex numbers apart. A complex tensor has a value for each part. */
#include "loader/tflite/ops/operators.h"

static prt_value_id transform(prt_tfl_op *op, prt_value_id x, int64_t length, int64_t axis, bool is_real)
{
    prt_tfl_set_int(op, "onesided", is_real);
    return EMIT(op, "DFT", x, prt_tfl_scalar(op, PRT_INT64, (double)length),
                prt_tfl_scalar(op, PRT_INT64, (double)axis));
}

/* The converter writes a transform of rows as one of images that are one row high. */
prt_value_id prt_tfl_rfft_2d(prt_tfl_op *op)
{
    enum { HEIGHT_AXIS = -3, WIDTH_AXIS }; /* DFT has the parts in a further, last axis */
    const prt_shape *shape = &op->inputs[0]->shape;
    int64_t lengths[2];

    if (prt_tfl_constant_ints(op, 1, "lengths", lengths, 2) != 2 || op->outputs[0]->type != PRT_COMPLEX64)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "it needs two lengths, and gives complex64");

    prt_value_id pairs = transform(op, prt_tfl_unsqueeze(op, prt_tfl_input(op, 0), -1), lengths[1], WIDTH_AXIS, true);
    if (lengths[0] != 1 || shape->rank < 2 || shape->dims[shape->rank - 2] != 1)
        pairs = transform(op, pairs, lengths[0], HEIGHT_AXIS, false);
    for (int part = 0; part < 2; part++) {
        op->is_imaginary = part;
        prt_tfl_set_result(op, 0, prt_tfl_squeeze(op, prt_tfl_range_of(op, pairs, -1, part, part + 1), -1));
    }
    return PRT_NO_VALUE;
}

static prt_value_id part_of(prt_tfl_op *op, bool is_imaginary)
{
    if (op->inputs[0]->type != PRT_COMPLEX64 || op->outputs[0]->type == PRT_COMPLEX64)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "it takes complex64, and gives real numbers");
    op->is_imaginary = is_imaginary;

    const prt_value_id part = prt_tfl_stored(op, 0);
    op->is_imaginary = false;
    return part;
}

prt_value_id prt_tfl_real_part(prt_tfl_op *op)
{
    return part_of(op, false);
}

prt_value_id prt_tfl_imaginary_part(prt_tfl_op *op)
{
    return part_of(op, true);
}

prt_value_id prt_tfl_magnitude(prt_tfl_op *op)
{
    const prt_value_id real = part_of(op, false), imaginary = part_of(op, true);
    const prt_value_id real_squared = EMIT(op, "Mul", real, real);

    return EMIT(op, "Sqrt", EMIT(op, "Add", real_squared, EMIT(op, "Mul", imaginary, imaginary)));
}

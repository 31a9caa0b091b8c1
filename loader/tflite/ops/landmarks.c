/* The three operators of MediaPipe's attention face mesh, in their version 2. The first finds the 4x4 matrix that takes
 * the pixels of a crop around some landmarks to those of the image. The others cut out that crop, and take points in it
 * back to the image. All are for one image. */
#include "loader/tflite/ops/operators.h"

enum { MATRIX = 1, SHIFT_COLUMN = 3 };

static prt_value_id plane_points(prt_tfl_op *op, prt_value_id landmarks, prt_value_id indices)
{
    return prt_tfl_range_of(op, EMIT(op, "Gather", landmarks, indices), 1, 0, 2);
}

/* The 2x2 matrix that turns rows of points so that the line between two landmarks has the target's angle. Applied to
 * columns, it turns them back. */
static prt_value_id find_rotation(prt_tfl_op *op, prt_value_id landmarks)
{
    const int64_t left = prt_tfl_custom_int(op, "left_rotation_idx", 0),
                  right = prt_tfl_custom_int(op, "right_rotation_idx", 0);
    const prt_value_id start = plane_points(op, landmarks, prt_tfl_int(op, left));
    const prt_value_id line = EMIT(op, "Sub", plane_points(op, landmarks, prt_tfl_int(op, right)), start);
    const prt_value_id across = prt_tfl_range_of(op, line, 1, 0, 1);
    const prt_value_id slope = prt_tfl_atan2(op, PRT_FLOAT32, prt_tfl_range_of(op, line, 1, 1, 2), across);
    const prt_value_id angle =
        EMIT(op, "Sub", prt_tfl_float(op, prt_tfl_custom_float(op, "target_rotation_radians")), slope);
    const prt_value_id cosines = EMIT(op, "Mul", EMIT(op, "Cos", angle), FLOATS(op, 1, 0, 0, 1));
    const prt_value_id sines = EMIT(op, "Mul", EMIT(op, "Sin", angle), FLOATS(op, 0, 1, -1, 0));

    return EMIT(op, "Reshape", EMIT(op, "Add", cosines, sines), INTS(op, 2, 2));
}

/* The crop is the turned subset's bounding box, enlarged about its centre. */
prt_value_id prt_tfl_landmarks_to_matrix(prt_tfl_op *op)
{
    const prt_attribute subset = prt_tfl_custom_option(op, "subset_idxs");
    const float width = prt_tfl_custom_float(op, "output_width"), height = prt_tfl_custom_float(op, "output_height");
    const float scale_x = prt_tfl_custom_float(op, "scale_x"), scale_y = prt_tfl_custom_float(op, "scale_y");

    if (subset.type != PRT_ATTRIBUTE_INTS || subset.count == 0 ||
        !(width > 0 && height > 0 && scale_x > 0 && scale_y > 0))
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "it lacks version 2's subset_idxs, output size and scales");

    const prt_value_id landmarks = EMIT(op, "Reshape", prt_tfl_real(op, 0), INTS(op, -1, 3));
    const prt_value_id rotation = find_rotation(op, landmarks);
    const prt_value_id points = plane_points(op, landmarks, prt_emit_ints(&op->lowering, subset.ints, subset.count));
    const prt_value_id turned = EMIT(op, "MatMul", points, rotation);
    const prt_value_id low = prt_tfl_reduce(op, "ReduceMin", turned, 0);
    const prt_value_id size = EMIT(op, "Sub", prt_tfl_reduce(op, "ReduceMax", turned, 0), low);
    const prt_value_id corner =
        EMIT(op, "Add", EMIT(op, "Mul", size, FLOATS(op, (1 - scale_x) / 2, (1 - scale_y) / 2)), low);
    const prt_value_id shift = EMIT(op, "MatMul", rotation, TRANSPOSE(op, corner, 1, 0));
    const prt_value_id linear =
        EMIT(op, "Mul", rotation, EMIT(op, "Mul", size, FLOATS(op, scale_x / width, scale_y / height)));
    const prt_value_id rows = EMIT_ALONG(op, "Concat", 1, EMIT(op, "Pad", linear, INTS(op, 0, 0, 0, 1)), shift);
    const prt_value_id flat = EMIT(op, "Reshape", rows, prt_tfl_int(op, -1));

    return EMIT(op, "Reshape", EMIT_ALONG(op, "Concat", 0, flat, FLOATS(op, 0, 0, 1, 0, 0, 0, 0, 1)),
                INTS(op, 1, 4, 4));
}

/* Applies the matrix to points whose last axis is x and y. */
static prt_value_id transform(prt_tfl_op *op, prt_value_id points)
{
    const prt_value_id matrix = EMIT(op, "Reshape", prt_tfl_real(op, MATRIX), INTS(op, 4, 4));
    const prt_value_id columns = TRANSPOSE(op, prt_tfl_range_of(op, matrix, 0, 0, 2), 1, 0);
    const prt_value_id shift = prt_tfl_range_of(op, columns, 0, SHIFT_COLUMN, SHIFT_COLUMN + 1);

    return EMIT(op, "Add", EMIT(op, "MatMul", points, prt_tfl_range_of(op, columns, 0, 0, 2)), shift);
}

/* A third coordinate stays as it is. */
prt_value_id prt_tfl_transform_landmarks(prt_tfl_op *op)
{
    const prt_shape *shape = &op->inputs[0]->shape;
    const prt_value_id landmarks = prt_tfl_real(op, 0);

    if (shape->rank != 3)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "its landmarks are not [1, count, coordinates], as in version 2");

    const prt_value_id moved = transform(op, prt_tfl_range_of(op, landmarks, 2, 0, 2));
    return shape->dims[2] == 2 ? moved
                               : EMIT_ALONG(op, "Concat", 2, moved, prt_tfl_range_of(op, landmarks, 2, 2, INT32_MAX));
}

/* x and y of each pixel's centre, as [1, height, width, 2]. */
static prt_value_id pixel_centres(prt_tfl_op *op, int64_t height, int64_t width)
{
    const prt_value_id columns = prt_tfl_cast(op, prt_tfl_count_to(op, prt_tfl_int(op, width)), PRT_FLOAT32);
    const prt_value_id rows = prt_tfl_cast(op, prt_tfl_count_to(op, prt_tfl_int(op, height)), PRT_FLOAT32);
    const prt_value_id x = EMIT(op, "Mul", EMIT(op, "Reshape", columns, INTS(op, 1, 1, -1, 1)), FLOATS(op, 1, 0));
    const prt_value_id y = EMIT(op, "Mul", EMIT(op, "Reshape", rows, INTS(op, 1, -1, 1, 1)), FLOATS(op, 0, 1));

    return EMIT(op, "Add", EMIT(op, "Add", x, y), prt_tfl_float(op, 0.5F));
}

/* A point outside the outermost pixels' centres gives 0. GridSample would blend it with the edge, so it is moved far
 * outside. */
prt_value_id prt_tfl_transform_tensor(prt_tfl_op *op)
{
    const int64_t height = prt_tfl_custom_int(op, "output_height", 0),
                  width = prt_tfl_custom_int(op, "output_width", 0);

    if (height < 1 || width < 1 || op->inputs[MATRIX]->shape.rank != 3)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "it lacks version 2's output size and its matrix of [1, 4, 4]");
    op->image_rank = 4;

    const prt_value_id image = prt_tfl_input(op, 0), half = prt_tfl_float(op, 0.5F);
    const prt_value_id size =
        prt_tfl_cast(op, EMIT(op, "Gather", EMIT(op, "Shape", image), INTS(op, 3, 2)), PRT_FLOAT32);
    const prt_value_id points = transform(op, pixel_centres(op, height, width));
    const prt_value_id nearest = EMIT(op, "Min", EMIT(op, "Max", points, half), EMIT(op, "Sub", size, half));
    const prt_value_id grid =
        EMIT(op, "Sub", EMIT(op, "Div", points, EMIT(op, "Mul", size, half)), prt_tfl_float(op, 1));

    return EMIT(op, "GridSample", image,
                EMIT(op, "Where", EMIT(op, "Equal", nearest, points), grid, prt_tfl_float(op, -3)));
}

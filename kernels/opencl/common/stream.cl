/* For kernels that do so little with each element that finding it counts. On a GPU their patches are one vector wide.
 * The host defines INVERTS: whether the outer positions are few enough to be divided in float. */

/* As BEGIN_PATCH, for patches of `height` rows on a GPU. The three conditions are constants, which say whether each
 * dimension of the range may be longer than 1. */
#if ON_CPU
#define BEGIN_STREAM(area, has_columns, has_rows, has_outer, height) BEGIN_PATCH(area)
#else
#define BEGIN_STREAM(area, has_columns, has_rows, has_outer, height)                  \
    patch area = {.column_first = (has_columns) ? (uint)get_global_id(0) * WIDTH : 0, \
                  .column_end = (has_columns) ? args.patches.columns : 1,             \
                  .row_first = (has_rows) ? (uint)get_global_id(1) * (height) : 0,    \
                  .row_end = (has_rows) ? args.patches.rows : 1,                      \
                  .outer = (has_outer) ? (uint)get_global_id(2) : 0};                 \
    if ((area.column_first >= area.column_end) | (area.row_first >= area.row_end) |   \
        ((has_outer) & (area.outer >= items)))                                        \
    return
#endif

/* As take_coordinate. `inverse` is 1 / length. Adding a half keeps the product further from a whole number than its
 * rounding errors reach. */
INLINE int take_outer_coordinate(uint *position, uint length, float inverse)
{
#if INVERTS
    const uint rest = (uint)(((float)*position + 0.5f) * inverse), coordinate = *position - rest * length;

    *position = rest;
    return coordinate;
#else
    return take_coordinate(position, length);
#endif
}

/* A vector of `type` whose lanes are LANE(0, ...), LANE(1, ...) and so on. Unlike an array, it needs no memory. */
#define FOUR_LANES(LANE, first, a, b) \
    LANE(first, a, b), LANE(first + 1, a, b), LANE(first + 2, a, b), LANE(first + 3, a, b)
#define LANES_1(LANE, a, b) LANE(0, a, b)
#define LANES_4(LANE, a, b) FOUR_LANES(LANE, 0, a, b)
#define LANES_8(LANE, a, b) LANES_4(LANE, a, b), FOUR_LANES(LANE, 4, a, b)
#define LANES_16(LANE, a, b) LANES_8(LANE, a, b), FOUR_LANES(LANE, 8, a, b), FOUR_LANES(LANE, 12, a, b)
#define FROM_LANES(type, LANE, a, b) ((VECTOR(type))(PASTE(LANES_, WIDTH)(LANE, a, b)))

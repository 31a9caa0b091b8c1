/* The operators that are views: Reshape and its like, Transpose, Expand, Slice and Split. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#include "bench/common/random.h"
#include "kernels/ops/registry.h"

Test(reshape, zero_copies_a_length_unless_it_is_allowed)
{
    YIELDS(MATRIX "const s int64[3] = 0 -1 1; y = Reshape(x, s); expect y int32[2,3,1] = 0 1 2 3 4 5");
    YIELDS("input x float32[3,0]; const s int64[2] = 0 7; y = Reshape(x, s) allowzero=1; expect y float32[0,7]");
    YIELDS("opset 1; input x float32[2] = 1 2; y = Reshape(x) shape=[2,1]; expect y float32[2,1] = 1 2");
    STOPS(INVALID_MODEL, "single -1", MATRIX "const s int64[2] = -1 -1; y = Reshape(x, s); output y");
    STOPS(INVALID_MODEL, "[2, 3] cannot become [4, -1]", MATRIX "const s int64[2] = 4 -1; y = Reshape(x, s); output y");
    STOPS(INVALID_MODEL, "could be anything",
          "input x float32[0,3]; const s int64[2] = 0 -1; y = Reshape(x, s); output y");
    STOPS(INVALID_MODEL, "differ", MATRIX "const s int64[2] = " INT64_HIGHEST " 2; y = Reshape(x, s); output y");
}

static int64_t offset_of(const prt_shape *shape, const int64_t *strides, size_t position)
{
    int64_t offset = 0;

    for (size_t axis = shape->rank; axis-- > 0; position /= (size_t)shape->dims[axis])
        offset += (int64_t)(position % (size_t)shape->dims[axis]) * strides[axis];
    return offset;
}

/* If a view exists, each of its strides is the offset of one step along that axis. */
static bool find_strides_by_trial(const prt_tensor *input, const prt_shape *shape, int64_t *strides)
{
    for (size_t axis = 0; axis < shape->rank; axis++)
        strides[axis] = offset_of(&input->shape, input->strides, prt_shape_product(shape, axis + 1, shape->rank));
    for (size_t position = 0; position < prt_shape_count(shape); position++)
        if (offset_of(shape, strides, position) != offset_of(&input->shape, input->strides, position))
            return false;
    return true;
}

Test(reshape, is_a_view_exactly_when_the_strides_allow_it)
{
    static const prt_shape shapes[] = {{1, {24}},      {2, {4, 6}},       {2, {6, 4}},        {3, {2, 3, 4}},
                                       {3, {3, 1, 8}}, {4, {2, 2, 3, 2}}, {4, {1, 12, 2, 1}}, {4, {2, 3, 2, 2}}};
    uint64_t state = 1;
    size_t views = 0;

    for (int trial = 0; trial < 4000; trial++) {
        prt_tensor input = {.shape = shapes[draw_bits(&state) % PRT_COUNT(shapes)]};
        prt_tensor output = {.shape = shapes[draw_bits(&state) % PRT_COUNT(shapes)]};
        const prt_call call = {.inputs = (const prt_tensor *[]){&input}, .outputs = (prt_tensor *[]){&output}};
        int64_t stride = 1, strides[PRT_MAX_RANK];
        prt_view view;

        for (size_t axis = input.shape.rank; axis-- > 0; stride *= input.shape.dims[axis]) {
            stride = draw_bits(&state) % 3 ? stride : (int64_t)(draw_bits(&state) % 9) - 2;
            input.strides[axis] = stride;
        }

        const bool exists = find_strides_by_trial(&input, &output.shape, strides);
        cr_assert_eq(prt_find_operator(PRT_DOMAIN_onnx, "Reshape")->view(&call, 0, &view), exists, "trial %d", trial);
        for (size_t axis = 0; exists && axis < output.shape.rank; axis++)
            cr_assert(output.shape.dims[axis] == 1 || view.strides[axis] == strides[axis], "trial %d", trial);
        views += exists;
    }
    cr_expect(views > 1000 && views < 3500);
}

Test(reshape, flatten_squeeze_and_unsqueeze)
{
    YIELDS(MATRIX "a = Flatten(x) axis=2; b = Flatten(x) axis=-2; expect a int32[6,1] = 0 1 2 3 4 5;"
                  "expect b int32[1,6] = 0 1 2 3 4 5");
    YIELDS(
        "opset 11; input x int8[1,2,1] = 7 8; a = Squeeze(x); b = Squeeze(x) axes=[-1]; c = Unsqueeze(a) axes=[-1,0];"
        "expect a int8[2] = 7 8; expect b int8[1,2] = 7 8; expect c int8[1,2,1] = 7 8");
    STOPS(INVALID_MODEL, "cannot be squeezed", MATRIX "const a int64[1] = 0; y = Squeeze(x, a); output y");
    STOPS(INVALID_MODEL, "named twice", MATRIX "const a int64[2] = 0 -4; y = Unsqueeze(x, a); output y");
    STOPS(LIMIT_EXCEEDED, "rank 13", MATRIX "const a int64[11]; y = Unsqueeze(x, a); output y");
}

Test(views, transpose_and_expand)
{
    YIELDS("input x string[2,2] = a b c d; y = Transpose(x); expect y string[2,2] = a c b d");
    YIELDS(
        "input x int32[2,1] = 1 2; const s int64[3] = 1 1 2; const z int64[1] = 0; a = Expand(x, s); b = Expand(x, z);"
        "expect a int32[1,2,2] = 1 1 2 2; expect b int32[2,0]");
    STOPS(INVALID_MODEL, "named twice", MATRIX "y = Transpose(x) perm=[1,1]; output y");
    STOPS(INVALID_MODEL, "does not broadcast", MATRIX "const s int64[1] = 2; y = Expand(x, s); output y");
}

#define SLICE(start, end, step)                                                                  \
    ROW "input s int64[1] = " start "; input e int64[1] = " end "; input t int64[1] = " step ";" \
        "y = Slice(x, s, e, , t);"

Test(slice, clamps_extreme_bounds_and_steps)
{
    YIELDS(SLICE("-1", INT64_LOWEST, "-2") "expect y int32[3] = 4 2 0");
    YIELDS(SLICE("-9", INT64_LOWEST, "-1") "expect y int32[1] = 0");
    YIELDS(SLICE(INT64_HIGHEST, INT64_HIGHEST, "-1") "expect y int32[0]");
    YIELDS(SLICE(INT64_HIGHEST, INT64_LOWEST, INT64_LOWEST) "expect y int32[1] = 4");
    YIELDS(SLICE(INT64_LOWEST, INT64_HIGHEST, INT64_HIGHEST) "expect y int32[1] = 0");
    YIELDS("input x float32[0]; const m int64[1] = -1; const e int64[1] = -9; y = Slice(x, m, e, , m); expect y "
           "float32[0]");
    YIELDS("opset 9;" MATRIX "y = Slice(x) starts=[1] ends=[1000] axes=[1]; expect y int32[2,2] = 1 2 4 5");
    STOPS(INVALID_MODEL, "step along axis 0 is 0", SLICE("0", "1", "0") "output y");
}

#define STRIDED(count, begin, end, strides)                                                                         \
    "input b int32[" count "] = " begin "; input e int32[" count "] = " end "; input s int32[" count "] = " strides \
    "; y = " TENSORFLOW "StridedSlice(x, b, e, s) "

Test(slice, strided_slice_follows_tensorflow)
{
    YIELDS(ROW STRIDED("1", "-9", "0", "-1") "end_mask=1; expect y int32[0]");
    YIELDS(MATRIX STRIDED("3", "0 0 -1", "0 0 0", "0 0 1") "new_axis_mask=3 ellipsis_mask=2 shrink_axis_mask=4;"
                                                           "expect y int32[1,2] = 2 5");
    STOPS(INVALID_INPUT, "index 5 is out of range", ROW STRIDED("1", "5", "6", "1") "shrink_axis_mask=1; output y");
    STOPS(INVALID_MODEL, "must be positive", ROW STRIDED("1", "1", "0", "-1") "shrink_axis_mask=1; output y");
    STOPS(INVALID_MODEL, "more than one ellipsis", ROW STRIDED("2", "0 0", "0 0", "1 1") "ellipsis_mask=3; output y");
    STOPS(INVALID_MODEL, "indexes 2 axes", ROW STRIDED("2", "0 0", "0 0", "1 1") "; output y");
}

Test(split, has_each_opsets_meaning)
{
    YIELDS(
        "opset 1; input x float32[3] = 1 2 3; const s float32[2] = 1 2; a, b = Split(x, s); expect b float32[2] = 2 3");
    YIELDS("opset 11;" ROW "a, , c = Split(x) split=[0,4,1]; expect a int32[0]; expect c int32[1] = 4");
    YIELDS(ROW "a, b, c = Split(x) num_outputs=3; expect b int32[2] = 2 3; expect c int32[1] = 4");
    YIELDS(MATRIX "a, b, c = " TENSORFLOW "Unpack(x) axis=-1 num=3; expect a int32[2] = 0 3; expect c int32[2] = 2 5");
    STOPS(INVALID_MODEL, "equal parts", "opset 13;" ROW "a, b = Split(x); output a");
    STOPS(INVALID_MODEL, "adds up to 4", ROW "const s int64[2] = 2 2; a, b = Split(x, s); output a");
    STOPS(INVALID_MODEL, "impossible length -1", ROW "const s int64[2] = 6 -1; a, b = Split(x, s); output a");
}

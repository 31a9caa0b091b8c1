/* Seeded models of every 8-bit family, written as text. */
#include "tests/backends/integer_models.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/backends/simd/sweep.h"

#define MICROSOFT "import com.microsoft 1;"

typedef struct byte_type {
    const char *name, *range;
} byte_type;

static const byte_type byte_types[] = {{"uint8", "~ 0 255"}, {"int8", "~ -128 127"}};

typedef struct phrase {
    char text[400];
} phrase;

/* Declares NAME, its scale NAMEs and its zero point NAMEz. Without a `kind`, only the last two. */
static phrase quantized(const char *kind, const char *name, const byte_type *type, const char *shape, double scale)
{
    phrase made;
    const int length = snprintf(made.text, sizeof made.text, "const %ss float32[] = %.9g; const %sz %s[] %s;", name,
                                scale, name, type->name, type->range);

    if (kind)
        snprintf(made.text + length, sizeof made.text - (size_t)length, "%s %s %s[%s] %s;", kind, name, type->name,
                 shape, type->range);
    return made;
}

static phrase formatted(const char *format, ...) PRT_PRINTF(1);
static phrase formatted(const char *format, ...)
{
    phrase made;
    va_list values;

    va_start(values, format);
    vsnprintf(made.text, sizeof made.text, format, values);
    va_end(values);
    return made;
}

/* Weights w, with one scale or one for each channel, and zero points that are neutral or not. */
static phrase weights(uint64_t *state, const char *kind, const char *shape, int channels)
{
    const byte_type *type = &byte_types[DRAW(state, 0, 1, 1)];
    const int count = DRAW(state, 1, channels);
    const char *neutral = type == byte_types ? "~ 128 128" : "~ 0 0";

    return formatted(
        "%s w %s[%s] %s; const ws float32[%d] ~ 0.005 0.01; const wz %s[%d] %s; const b int32[%d] ~ -9000 9000;", kind,
        type->name, shape, type->range, count, type->name, count, DRAW(state, 0, 1) ? neutral : type->range, channels);
}

static phrase window(uint64_t *state, int height, int width)
{
    const int strides[] = {DRAW(state, 1, 1, 2), DRAW(state, 1, 1, 2, 3)};
    const int dilation = DRAW(state, 1, 1, 1, 2), pads = DRAW(state, 0, 1, 1);

    return formatted("strides=[%d,%d] dilations=[%d,%d] pads=[%d,%d,%d,%d]", strides[0], strides[1], dilation, dilation,
                     pads * (height / 2), pads * (width - 1), pads * (height - 1), pads * (width / 2));
}

static void try_convolution(integer_check *check, const char *kernel, uint64_t *state, int groups, int channels,
                            int filters)
{
    const byte_type *type = &byte_types[DRAW(state, 0, 1)];
    const int height = DRAW(state, 1, 2, 3, 3, 5), width = DRAW(state, 1, 1, 3, 3, 4);
    const phrase image = formatted("%d,%d,%d,%d", DRAW(state, 1, 1, 2), groups * channels, 2 * height - 1,
                                   2 * width - 1 + DRAW(state, 0, 3, 14));
    const phrase kernel_shape = formatted("%d,%d,%d,%d", groups * filters, channels, height, width);
    const phrase constants = weights(state, "const", kernel_shape.text, groups * filters);
    const char *node =
        DRAW(state, 0, 1, 1) ? "QLinearConv(x, xs, xz, w, ws, wz, ys, yz, b)" : "ConvInteger(x, w, xz, wz)";

    check(kernel, 0,
          model_from_text("%s %s %s y = %s group=%d %s; output y", quantized("input", "x", type, image.text, 0.02).text,
                          constants.text, quantized(NULL, "y", type, "", 0.03 + 0.001 * channels * height * width).text,
                          node, groups, window(state, height, width).text));
}

void sweep_integer_convolutions(integer_check *check, size_t count)
{
    uint64_t state = 1;

    for (size_t trial = 0; trial < count; trial++) {
        const int groups = DRAW(&state, 1, 1, 1, 3), channels = DRAW(&state, 2, 3, 4, 5, 12, 37);

        try_convolution(check, "int8_conv", &state, groups, channels, DRAW(&state, 1, 7, 16, 24, 47, 64, 65, 130));
    }
    check("int8_conv", 0,
          model_from_text("input x uint8[2,5,3,4,6] ~ 0 255; const w int8[3,5,2,3,2] ~ -128 127; input z uint8[] = 77;"
                          "y = ConvInteger(x, w, z) pads=[1,0,1,0,2,0] strides=[1,2,1]; output y"));
}

void sweep_integer_3x3(integer_check *check, const char *kernel, size_t count)
{
    uint64_t state = 6;

    for (size_t trial = 0; trial < count; trial++) {
        const byte_type *type = &byte_types[DRAW(&state, 0, 1)];
        const int channels = DRAW(&state, 16, 18, 50), filters = DRAW(&state, 64, 128), pad = DRAW(&state, 0, 1, 2);
        const phrase image =
            formatted("%d,%d,%d,%d", DRAW(&state, 1, 2), channels, DRAW(&state, 3, 4, 23), DRAW(&state, 3, 8, 21));

        check(kernel, 0,
              model_from_text("%s %s %s y = QLinearConv(x, xs, xz, w, ws, wz, ys, yz, b) pads=[%d,1,0,%d]; output y",
                              quantized("input", "x", type, image.text, 0.02).text,
                              weights(&state, "const", formatted("%d,%d,3,3", filters, channels).text, filters).text,
                              quantized(NULL, "y", type, "", 0.3).text, pad, pad));
    }
    check(kernel, 0,
          model_from_text(
              "input x uint8[1,916,4,4] ~ 255 255; const w int8[64,916,3,3] ~ -128 -128; const n int8[] = 127;"
              "const s float32[] = 1; const z uint8[] = 0; const b int32[64] ~ 536066100 536066355;"
              "y = QLinearConv(x, s, z, w, s, n, s, z, b); output y"));
}

void sweep_integer_depthwise(integer_check *check, size_t count)
{
    uint64_t state = 2;

    for (size_t trial = 0; trial < count; trial++)
        try_convolution(check, "int8_depthwise", &state, DRAW(&state, 2, 7, 16, 33, 1100), 1, 1);
}

void sweep_symmetric_depthwise(integer_check *check, size_t count)
{
    uint64_t state = 7;

    for (size_t trial = 0; trial < count; trial++) {
        const byte_type *type = &byte_types[trial % 2];
        const int channels = DRAW(&state, 5, 16, 32, 40), height = DRAW(&state, 1, 2, 3, 3, 5);
        const int width = DRAW(&state, 1, 3, 3, 4, 5), lowest = DRAW(&state, -127, -127, -128);
        const phrase image =
            formatted("%d,%d,%d,%d", DRAW(&state, 1, 2), channels, 2 * height + 2, draw_between(&state, 9, 36));
        const char *node = trial % 3 ? "QLinearConv(x, xs, xz, w, ws, wz, ys, yz, b)" : "ConvInteger(x, w, xz)";

        check("int8_depthwise", 0,
              model_from_text("%s %s const w int8[%d,1,%d,%d] ~ %d 127; const ws float32[%d] ~ 0.005 0.01;"
                              "const wz int8[] = 0; const b int32[%d] ~ -9000 9000; y = %s group=%d %s; output y",
                              quantized("input", "x", type, image.text, 0.02).text,
                              quantized(NULL, "y", type, "", 0.04).text, channels, height, width, lowest, channels,
                              channels, node, channels, window(&state, height, width).text));
    }
    check("int8_depthwise", 0,
          model_from_text("input x uint8[2,24,23,1] ~ 0 255; const w int8[24,1,9,1] ~ -127 127; const z uint8[] = 9;"
                          "y = ConvInteger(x, w, z) group=24 pads=[4,0,3,0] strides=[2,1]; output y"));

    /* A scale of 0 makes a sum of 0 NaN. */
    check("int8_depthwise", 0,
          model_from_text("input x uint8[1,16,3,8] ~ 9 11; const w int8[16,1,1,1] ~ 1 5; const s float32[] = 0.5;"
                          "const z uint8[] = 10; const n int8[] = 0; const none float32[] = 0;"
                          "y = QLinearConv(x, s, z, w, s, n, none, z) group=16; output y"));
}

static void try_row_ranges(integer_check *check, uint64_t *state, int m, int k, int n)
{
    check("int8_matmul", 0,
          model_from_text(MICROSOFT
                          "input x float32[2,%d,%d] ~ -3 9; %s q, s, z = DynamicQuantizeLinear(x) __by_rows=1;"
                          "c = Cast(b) to=1; y = com.microsoft:MatMulIntegerToFloat(q, w, s, ws, z, wz, c); output y",
                          m, k, weights(state, "const", formatted("%d,%d", k, n).text, n).text));
}

void sweep_integer_matrices(integer_check *check, size_t count)
{
    uint64_t state = 3;

    for (size_t trial = 0; trial < count; trial++) {
        const int m = DRAW(&state, 1, 2, 3, 5, 6, 7, 20), k = DRAW(&state, 1, 2, 3, 4, 9, 64, 301);
        const int n = DRAW(&state, 1, 8, 17, 32, 49, 64, 200), form = (int)(trial % 4);
        const byte_type *type = &byte_types[DRAW(&state, 0, 1)];
        const char *const nodes[] = {
            "y = QLinearMatMul(x, xs, xz, w, ws, wz, ys, yz)",
            "y = com.microsoft:QGemm(x, xs, xz, w, ws, wz, b, ys, yz) transA=1 transB=1 alpha=0.75",
            "y = MatMulInteger(x, w, xz, wz)",
            "f = DequantizeLinear(x, xs); q, s, z = DynamicQuantizeLinear(f); c = Cast(b) to=1;"
            "y = com.microsoft:MatMulIntegerToFloat(q, w, s, ws, z, wz, c)"};
        const phrase a_shape = form == 1 ? formatted("%d,%d", k, m) : formatted("2,1,%d,%d", m, k);
        const char *const batch = form == 2 ? "3," : "";
        const phrase b_shape = form == 1 ? formatted("%d,%d", n, k) : formatted("%s%d,%d", batch, k, n);

        check(form == 2 ? "int8_matmul_unpacked" : "int8_matmul", 0,
              model_from_text(MICROSOFT "%s %s %s %s; output y", quantized("input", "x", type, a_shape.text, 0.02).text,
                              weights(&state, form == 2 ? "input" : "const", b_shape.text, n).text,
                              quantized(NULL, "y", type, "", 0.03 + 0.001 * k).text, nodes[form]));
        if (form == 3)
            try_row_ranges(check, &state, m, k, n);
    }
}

void sweep_integer_pools(integer_check *check, size_t count)
{
    uint64_t state = 4;

    for (size_t trial = 0; trial < count; trial++) {
        const byte_type *type = &byte_types[DRAW(&state, 0, 1)];
        const int height = DRAW(&state, 1, 2, 3), width = DRAW(&state, 2, 3), form = (int)(trial % 3);
        const phrase image = formatted("2,%d,6,7", DRAW(&state, 1, 15, 64, 70));
        const phrase attributes = formatted("kernel_shape=[%d,%d] ceil_mode=%d %s", height, width, (int)(trial % 2),
                                            window(&state, height, width).text);
        phrase node;

        if (form == 0)
            node = formatted("MaxPool(x) %s", attributes.text);
        else if (form == 1)
            node = formatted("com.microsoft:QLinearAveragePool(x, xs, xz, ys, yz) %s count_include_pad=%d",
                             attributes.text, DRAW(&state, 0, 1));
        else
            node = formatted("com.microsoft:QLinearGlobalAveragePool(x, xs, xz, ys, yz) channels_last=%d",
                             (int)(trial % 2));
        check(form == 0 ? "int8_max_pool" : "int8_average_pool", 0,
              model_from_text(MICROSOFT "%s %s y = %s; output y", quantized("input", "x", type, image.text, 0.02).text,
                              quantized(NULL, "y", type, "", 0.013).text, node.text));
    }
}

void sweep_integer_elementwise(integer_check *check, size_t count)
{
    static const char *const broadcasts[] = {"2,35,3,5", "2,35,1,1", "35,1,1", "5", "", "35,3,1", "1,1,3,5"};
    static const struct {
        const char *kernel, *node;
    } forms[] = {{"int8_binary", "QLinearAdd(t, xs, xz, v, vs, vz, ys, yz)"},
                 {"int8_binary", "QLinearMul(v, vs, vz, t, xs, xz, ys, yz)"},
                 {"int8_lookup", "QLinearLeakyRelu(t, xs, xz, ys, yz) alpha=0.2"},
                 {"int8_concat", "QLinearConcat(ys, yz, t, xs, xz, t, ys, yz, t, vs, vz) axis=1"},
                 {"int8_concat", "QLinearConcat(ys, yz, t, xs, xz, t, vs, vz) axis=-1"},
                 {"int8_softmax", "QLinearSoftmax(t, xs, xz, o, yz) axis=1 opset=13"}};
    uint64_t state = 5;

    for (size_t trial = 0; trial < count; trial++) {
        const byte_type *type = &byte_types[DRAW(&state, 0, 1)];
        const size_t form = trial % PRT_COUNT(forms);
        const bool is_channels_last = trial / PRT_COUNT(forms) % 2 == 0;

        check(forms[form].kernel, form + 1 == PRT_COUNT(forms),
              model_from_text(MICROSOFT "%s %s %s const o float32[] = 0.002; t = Transpose(x) perm=[%s];"
                                        "y = com.microsoft:%s; output y",
                              quantized("input", "x", type, is_channels_last ? "2,3,5,35" : "2,35,3,5", 0.02).text,
                              quantized("input", "v", type, broadcasts[trial % PRT_COUNT(broadcasts)], 0.011).text,
                              quantized(NULL, "y", type, "", 0.03).text, is_channels_last ? "0,3,1,2" : "0,1,2,3",
                              forms[form].node));
    }
}

void try_periodic_operands(integer_check *check)
{
    static const char *const shapes[][2] = {
        {"3001,7", "7"}, {"2,700,4,6", "2,1,4,1"}, {"3,17,256", "3,1,256"}, {"20,257", "257"}, {"5,16,3,2", "3,1"}};

    for (size_t trial = 0; trial < 2 * PRT_COUNT(shapes); trial++) {
        const byte_type *type = &byte_types[trial % 2];

        check("int8_binary", 0,
              model_from_text(MICROSOFT "%s %s %s y = com.microsoft:%s; output y",
                              quantized("input", "x", type, shapes[trial / 2][0], 0.02).text,
                              quantized("input", "v", type, shapes[trial / 2][1], 0.011).text,
                              quantized(NULL, "y", type, "", 0.03).text,
                              trial % 2 ? "QLinearAdd(x, xs, xz, v, vs, vz, ys, yz)"
                                        : "QLinearMul(v, vs, vz, x, xs, xz, ys, yz)"));
    }
}

void sweep_conversions(integer_check *check, size_t count)
{
    static const int lengths[] = {67, 20011, 1, 15, 16, 129};

    for (size_t trial = 0; trial < count; trial++) {
        const int length = lengths[trial % PRT_COUNT(lengths)];

        /* Multiples of half the scale, so that half of them are ties. */
        check("quantize", 0,
              model_from_text("input i uint8[%d] ~ 0 255; const h float32[] = 3; x = DequantizeLinear(i, h); const s "
                              "float32[] = 2; const z %s[] = 3;"
                              "q = QuantizeLinear(x, s, z); y = DequantizeLinear(q, s, z); output q y x",
                              length, byte_types[trial % 2].name));
        check("dynamic_quantize", 0,
              model_from_text("input x float32[%d] ~ %d 3; y, s, z = DynamicQuantizeLinear(x); output y s z", length,
                              trial % 3 ? -5 : 1));
    }
    check("quantize", 0,
          with_special_values(model_from_text("input x float32[40]; const s float32[] = 0.01; const z int8[] = -7;"
                                              "y = QuantizeLinear(x, s, z); output y")));
}

void try_extreme_products(integer_check *check)
{
    for (int weight = -128; weight <= 127; weight += 255) {
        const int opposite = -1 - weight;

        check("int8_matmul", 0,
              model_from_text("input x uint8[7,4100] ~ 255 255; const w int8[4100,19] ~ %d %d; y = MatMulInteger(x, w);"
                              "output y",
                              weight, weight));
        check(
            "int8_conv", 0,
            model_from_text("input x uint8[1,300,4,4] ~ 255 255; const w int8[9,300,3,3] ~ %d %d; const z int8[] = %d;"
                            "y = ConvInteger(x, w, , z); output y",
                            weight, weight, opposite));
        check("int8_depthwise", 0,
              model_from_text("input x uint8[1,20,6,6] ~ 255 255; const w int8[20,1,5,5] ~ %d %d; const z int8[] = %d;"
                              "y = ConvInteger(x, w, , z) group=20; output y",
                              weight, weight, opposite));
    }

    /* Two products of -128 and -128 overflow 16 bits. */
    for (int weight = -128; weight <= -127; weight++) {
        check("int8_matmul", 0,
              model_from_text("input x int8[7,100] ~ -128 -128; const w int8[100,19] ~ %d %d;"
                              "y = MatMulInteger(x, w); output y",
                              weight, weight));
        check("int8_depthwise", 0,
              model_from_text("input x int8[1,20,6,9] ~ -128 -128; const w int8[20,1,3,3] ~ %d %d;"
                              "y = ConvInteger(x, w) group=20; output y",
                              weight, weight));
    }
    check("int8_conv", 1,
          model_from_text("input x uint8[1,9,4] ~ 255 255; const w int8[2,9,1] ~ 127 127; const s float32[] = 1;"
                          "const z uint8[] = 0; const n int8[] = 0; const t float32[] = 2e7;"
                          "const b int32[2] = 2147483000 5; y = QLinearConv(x, s, z, w, s, n, t, z, b); output y"));
}

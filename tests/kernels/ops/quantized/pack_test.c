/* Pack, Unpack and DequantizePacked. Expected values are the specification's examples, or the ONNX reference
 * implementation's. */
#include <math.h>
#include <string.h>

#include "kernels/ops/quantized/gguf.h"
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(pack, bits_and_back)
{
    GIVES("opset 29; input x uint8[2,3] = 1 2 3 31 0 16; const n int64[] = 3; p = Pack(x) bits=5; y = Unpack(p, n) "
          "bits=5;"
          "expect p uint8[2,2] = 65 12 31 64; expect y uint8[2,3] = 1 2 3 31 0 16");
    GIVES("opset 29; input x uint8[3,2] = 1 31 2 0 3 16; input n int64[] = 3; p = Pack(x) bits=5 axis=0 output_type=12;"
          "y = Unpack(p, n) bits=5 axis=0; expect p uint32[1,2] = 3137 16415; expect y uint8[3,2] = 1 31 2 0 3 16");
    GIVES("opset 29; input p uint8[1] = 255; const n int64[] = 2; y = Unpack(p, n) bits=3; expect y uint8[2] = 7 7");
}

Test(pack, groups_and_back)
{
    GIVES("opset 29; input x uint8[7] = 0 1 2 0 1 1 2; const n int64[] = 7; p = Pack(x) radix=3 group_size=5;"
          "y = Unpack(p, n) radix=3 group_size=5; expect p uint8[2] = 102 7; expect y uint8[7] = 0 1 2 0 1 1 2");
    /* A group of 62 bits, so that the second begins within a word and ends in the one after the next. */
    GIVES(
        "opset 29; input p uint32[4] = 1 1073741824 1 0; const n int64[] = 97; x = Unpack(p, n) radix=2 group_size=62;"
        "y = Pack(x) bits=1 output_type=12; expect y uint32[4] = 1 1073741824 1 0");
}

Test(pack, bad_attributes_and_codes)
{
    static const char model[] = "opset 29; input x uint8[2] = 1 8; y = Pack(x) %s; output y";

    REFUSES(INVALID_INPUT, "the code 8 is out of range", model, "bits=3");
    REFUSES(INVALID_MODEL, "bits is 9", model, "bits=9");
    REFUSES(INVALID_MODEL, "either bits, or both", model, "bits=4 group_size=2");
    REFUSES(INVALID_MODEL, "either bits, or both", model, "radix=9");
    REFUSES(INVALID_MODEL, "does not fit in an int64", model, "radix=2 group_size=63");
    REFUSES(INVALID_MODEL, "output_type is int8", model, "bits=4 output_type=3");
    REFUSES(INVALID_MODEL, "3 codes fill 2 words",
            "opset 29; input p uint8[1]; const n int64[] = 3; y = Unpack(p, n) bits=3; output y");
    REFUSES(INVALID_MODEL, "count cannot be -1",
            "opset 29; input p uint8[1]; const n int64[] = -1; y = Unpack(p, n) bits=3; output y");
    REFUSES(INVALID_INPUT, "the group 243 is out of range",
            "opset 29; input p uint8[1] = 243; const n int64[] = 5; y = Unpack(p, n) radix=3 group_size=5; output y");
}

Test(pack, tensorflow_unpack_stays_in_the_default_domain)
{
    YIELDS("opset 13;" MATRIX "a, b = Unpack(x) num=2; expect b int32[3] = 3 4 5");
    YIELDS("opset 29;" MATRIX "a, b = Unpack(x) num=2; expect b int32[3] = 3 4 5");
}

/* A scale of 0.5, and each nibble once in each half. */
#define Q4_0_BLOCK "opset 29; input x uint8[18] = 0 56 240 225 210 195 180 165 150 135 120 105 90 75 60 45 30 15;"

Test(dequantize_packed, one_block)
{
    GIVES(Q4_0_BLOCK "y = DequantizePacked(x) format='gguf:q4_0' shape=[1,32] output_dtype=10;"
                     "expect y float16[1,32] = -4 -3.5 -3 -2.5 -2 -1.5 -1 -0.5 0 0.5 1 1.5 2 2.5 3 3.5"
                     " 3.5 3 2.5 2 1.5 1 0.5 0 -0.5 -1 -1.5 -2 -2.5 -3 -3.5 -4");
}

Test(dequantize_packed, bad_formats_and_shapes)
{
    static const char model[] = Q4_0_BLOCK "y = DequantizePacked(x) %s; output y";

    REFUSES(INVALID_MODEL, "x has shape [18], but [36] is needed", model, "format='gguf:q4_0' shape=[2,32]");
    REFUSES(INVALID_MODEL, "does not divide into blocks of 32", model, "format='gguf:q4_0' shape=[2,16]");
    REFUSES(INVALID_MODEL, "negative", model, "format='gguf:q4_0' shape=[-1,32]");
    REFUSES(UNSUPPORTED, "\"gguf:Q4_0\" is unknown", model, "format='gguf:Q4_0' shape=[32]");
    REFUSES(UNSUPPORTED, "needs a codebook", model, "format='gguf:iq2_xs' shape=[256]");
}

/* Each sum is over one block of patterned bytes, with element i weighted by i + 1. */
Test(dequantize_packed, every_format)
{
    static const struct {
        const char *name;
        double sum;
    } formats[] = {
        {"gguf:q4_0", -2.691070556640625},      {"gguf:q4_1", 12266505.68359375},
        {"gguf:q5_0", -3.589122772216797},      {"gguf:q5_1", 12266519.2109375},
        {"gguf:q8_0", 9.156429290771484},       {"gguf:q8_1", -8.480575561523438},
        {"gguf:q2_k", -8576998.828125},         {"gguf:q3_k", 8486.242218017578},
        {"gguf:q4_k", -18239522744.48047},      {"gguf:q5_k", -18239509281.597656},
        {"gguf:q6_k", -2981977961.25},          {"gguf:q8_k", 9.025144357801323e+37},
        {"gguf:iq4_nl", -37.2645378112793},     {"gguf:iq4_xs", -6887.788917541504},
        {"gguf:tq1_0", 1.3650765419006348},     {"gguf:tq2_0", 362306.109375},
        {"gguf:mxfp4", 1.1937117960769683e-11}, {"gguf:nvfp4", 105012.7734375},
        {"gguf:q1_0", -3.3453216552734375},     {"gguf:q2_0", 1.999786376953125},
    };
    uint8_t block[292];
    float values[PRT_GGUF_MAX_BLOCK_LENGTH];

    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (uint8_t)((i * 73 + 41) % 101 * 2 + i / 3 % 2);
    for (size_t i = 0; i < PRT_COUNT(formats); i++) {
        const prt_gguf_format *format = prt_find_gguf_format((prt_string){formats[i].name, strlen(formats[i].name)});
        double sum = 0;

        format->decode(block, values);
        for (size_t element = 0; element < format->length; element++)
            sum += (double)(element + 1) * values[element];
        cr_expect(fabs(sum / formats[i].sum - 1) < 1e-12, "%s gives %.17g", formats[i].name, sum);
    }
}

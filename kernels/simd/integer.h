/* Micro-kernels for 8-bit tensors. All may read up to 64 bytes past the end of an input.
 *
 * Sums are exact. A set with a dot product instruction multiplies bytes straight into 32 bits, and the others widen to
 * 16 bits first. x86's byte multiplication with 16-bit saturation is never used. */
#ifndef PRT_KERNELS_SIMD_INTEGER_H
#define PRT_KERNELS_SIMD_INTEGER_H

#include "kernels/ops/quantized/quantize.h"
#include "kernels/simd/processor.h"

/* XOR with this turns a signed byte into an unsigned one that is 128 higher, and back. */
enum { PRT_SIGN_FLIP = 0x80 };

static inline uint8_t prt_flip_to_unsigned(prt_type type)
{
    return type == PRT_INT8 ? PRT_SIGN_FLIP : 0;
}

/* ---- Sums of products ---- */

/* Each array has an entry for every column, and is padded to whole vectors. For activations a and signed weights w:
 *
 *     sum      = total(a * w) + bias - a_zero_point * weight_total - weight_zero_point * total(a)
 *     quotient = sum * (multiplier * a_scale) + addend */
typedef struct prt_column_terms {
    int32_t *biases, *weight_totals, *weight_zero_points;
    float *multipliers, *addends;
} prt_column_terms;

typedef struct prt_product_output {
    prt_column_terms terms;
    int32_t a_zero_point; /* as the set holds activations */
    float a_scale;
    prt_type type; /* int32 stores the sum, float32 the quotient, and the bytes the quotient quantized */
    prt_quantization quantization;
    void *data;
    size_t stride; /* from row to row, in bytes */
} prt_product_output;

/* Rows of activations times one panel of weights. A row is a list of segments of equal length. */
typedef struct prt_panel_product {
    const uint8_t *input;
    const uint32_t *row_offsets;     /* in bytes; PRT_SPARE_ROWS valid ones follow the last */
    const uint32_t *segment_offsets; /* in bytes from the row's start */
    size_t rows, segment_count, segment_groups;
    const int8_t *weights; /* [segment, group, columns in whole vectors, group size] */
    size_t columns;
    const int32_t *row_totals; /* total(a), or NULL if the weights' zero points are 0 */
    prt_product_output output;
} prt_panel_product;

enum { PRT_SPARE_ROWS = 6 };

enum { PRT_DEPTHWISE_PIXELS = 4, PRT_SPARE_WORDS = 64 };

/* One row of a depthwise convolution, over words that `stack` has made. It reads those of at least
 * PRT_DEPTHWISE_PIXELS pixels. */
typedef struct prt_depthwise_row {
    const uint32_t *words;
    const uint32_t *tap_offsets; /* in words */
    size_t tap_count, pixel_step;
    const uint32_t *weights; /* [channels in whole vectors, tap, lane]: words whose fields match the activations' */
    size_t pixels, channels;
    prt_product_output output;
} prt_depthwise_row;

enum { PRT_WINOGRAD_POSITIONS = 16 };
#define PRT_NO_PIXEL UINT32_MAX

/* From one transformed tile to the next. The odd cache line keeps neighbours out of each other's sets. */
static inline size_t prt_winograd_tile_bytes(size_t channels)
{
    return PRT_WINOGRAD_POSITIONS * prt_round_up(channels * sizeof(int16_t), PRT_ALIGNMENT) + PRT_ALIGNMENT;
}

/* Transformed tiles, of which an even number may be read, times one whole panel of 3 by 3 weights. */
typedef struct prt_winograd_panel {
    const uint8_t *tiles;
    const uint32_t *pixels; /* each tile's four rows of the output, or PRT_NO_PIXEL */
    size_t tile_count, channels;
    const int8_t *weights;
    uint8_t *scratch; /* for each position: the panel in 16 bits, and PRT_ALIGNMENT more bytes */
    prt_product_output output;
} prt_winograd_panel;

typedef struct prt_product_kernels {
    size_t group;         /* how many consecutive terms one lane takes at a time: 4, 2 or 1 */
    size_t element_bytes; /* of an activation: 1 with a group of 4, else 2 */
    uint8_t flip;         /* from an unsigned byte to an activation */
    size_t lanes, panel_columns, tile_rows;

    /* Turns bytes into activations, after XOR with `flip`. */
    void (*convert)(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target);
    void (*multiply)(const prt_panel_product *product);

    /* Makes word i from byte i of each of `group` rows, after XOR with `flip`. May write PRT_SPARE_WORDS more. A NULL
     * row, which only the last can be, leaves its field arbitrary. */
    void (*stack)(const uint8_t *const *rows, size_t count, uint8_t flip, uint32_t *words);
    void (*depthwise)(const prt_depthwise_row *row);

    /* NULL where the direct product is faster. The first transforms 4 by 4 pixels of activations. */
    void (*transform_tile)(const uint8_t *corner, size_t line_bytes, size_t pixel_bytes, uint8_t *target);
    void (*winograd)(const prt_winograd_panel *panel);
} prt_product_kernels;

PRT_SIMD_DECLARE(prt_product_kernels, prt_widening_products)
PRT_SIMD_DECLARE(prt_product_kernels, prt_dot_products)

static inline const prt_product_kernels *prt_product_kernels_for(const prt_processor *processor)
{
    return processor->has_dot_product ? prt_dot_products(processor->isa) : prt_widening_products(processor->isa);
}

/* ---- Everything else ---- */

/* Bytes, and how to get each one less its zero point: (byte ^ flip) - centre. */
typedef struct prt_byte_source {
    const uint8_t *data;
    uint8_t flip;
    int32_t centre;
} prt_byte_source;

static inline prt_byte_source prt_byte_source_of(const prt_tensor *tensor, int32_t zero_point)
{
    const uint8_t flip = prt_flip_to_unsigned(tensor->type);

    return (prt_byte_source){tensor->data, flip, zero_point + flip};
}

typedef struct prt_byte_binary {
    prt_byte_source operands[2];
    bool repeats[2]; /* the operand is one element */
    bool multiplies;
    float factors[2];
    prt_quantization result;
} prt_byte_binary;

/* A rectangle of pixels, each of `channels` consecutive bytes. */
typedef struct prt_byte_window {
    prt_byte_source source;
    size_t rows, columns, row_step, column_step, channels;
} prt_byte_window;

typedef struct prt_byte_kernels {
    void (*quantize)(const float *source, size_t count, const prt_quantization *result, uint8_t *target);
    void (*dequantize)(const prt_byte_source *source, size_t count, float scale, float *target);

    /* Widens the bounds to enclose every value but NaN. */
    void (*enclose)(const float *source, size_t count, float *least, float *most);

    void (*combine)(const prt_byte_binary *binary, size_t count, uint8_t *target);
    void (*look_up)(const uint8_t *table, const uint8_t *source, size_t count, uint8_t *target);

    /* Leaves the exponentials' shares in `shares`, which has room for whole vectors. */
    void (*softmax)(const prt_byte_source *source, size_t count, float scale, float *shares);

    /* From three planes to pixels of three bytes. May write 64 bytes more. */
    void (*interleave_colours)(const uint8_t *source, ptrdiff_t plane_stride, size_t pixels, uint8_t *target);

    void (*maximum)(const prt_byte_window *window, uint8_t *target);
    void (*average)(const prt_byte_window *window, float multiplier, const prt_quantization *result, uint8_t *target);
} prt_byte_kernels;

PRT_SIMD_DECLARE(prt_byte_kernels, prt_byte_kernels_for)

#endif

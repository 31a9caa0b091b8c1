/* The 8-bit GEMM, depthwise and Winograd micro-kernels. All may read up to 64 bytes past the end of an input.
 *
 * Accumulation is exact. A set with a dot product instruction multiplies bytes straight into 32 bits, and the others
 * go through 16 bits. x86's byte multiplication with 16-bit saturation is never used. */
#ifndef PRT_KERNELS_SIMD_INT8_GEMM_H
#define PRT_KERNELS_SIMD_INT8_GEMM_H

#include "kernels/simd/int8.h"

/* Each array has an entry for every column of B, and is padded to whole vectors. For activations a and signed weights
 * w:
 *
 *     acc    = sum(a * w) + bias - a_zero_point * weight_sum - weight_zero_point * sum(a)
 *     scaled = acc * (multiplier * a_scale) + addend */
typedef struct prt_requantization {
    int32_t *biases, *weight_sums, *weight_zero_points;
    float *multipliers, *addends;
} prt_requantization;

/* How accumulators become results, and where those go. */
typedef struct prt_int8_output {
    prt_requantization requantization;
    int32_t a_zero_point; /* as the set holds activations */
    float a_scale;
    prt_type type; /* int32 stores `acc`, float32 stores `scaled`, and 8-bit types store `scaled` quantized */
    prt_quantization quantization;
    void *data;
    size_t stride; /* from row to row, in bytes */
} prt_int8_output;

enum { PRT_SPARE_ROWS = 6, PRT_INT8_STREAMING_ROWS = 4 };

/* Any number of rows of A times one panel of B, so `n` is at most NR. A row is `ks` runs of equal length, which two
 * lists of offsets locate: together those are the indirection buffer. */
typedef struct prt_int8_gemm_args {
    const uint8_t *a;
    const uint32_t *row_offsets; /* in bytes from `a`; PRT_SPARE_ROWS valid ones follow the last */
    const uint32_t *run_offsets; /* in bytes from the row's start */
    size_t m, n, ks;
    size_t run_steps;        /* the length of a run, divided by KR */
    const int8_t *b;         /* [ks, run_steps, n in whole vectors, KR] */
    const int32_t *row_sums; /* sum(a), or NULL if the weights' zero points are 0 */

    /* If not NULL, each row's own: they multiply the output's a_scale and add to its a_zero_point. It is float32. */
    const float *row_scales;
    const uint8_t *row_zero_points;

    bool has_next_panel;    /* to prefetch. Pages beyond B may not be mapped in, and prefetching those is slow */
    size_t stream_distance; /* if not 0, at most PRT_INT8_STREAMING_ROWS prefetch all of B so many bytes ahead */
    prt_int8_output output;
} prt_int8_gemm_args;

enum { PRT_DEPTHWISE_PIXELS = 4, PRT_SPARE_WORDS = 64 };

/* One row of a depthwise convolution, over words that `stack` has made. It reads those of at least PRT_DEPTHWISE_PIXELS
 * pixels. */
typedef struct prt_int8_depthwise_args {
    const uint32_t *words;
    const uint32_t *tap_offsets; /* in words */
    size_t tap_count, pixel_step;
    const uint32_t *weights; /* [channels in whole vectors, tap, lane]: words whose fields match the activations' */
    size_t pixels, channels;
    prt_int8_output output;
} prt_int8_depthwise_args;

enum { PRT_TAPS_PIXELS = 4, PRT_TAPS_CHANNELS = 16 };

/* How a depthwise layer that reads its taps in place keeps its weights, less their zero points. Each value is how many
 * taps go together after the first. Taps of weight 0 fill the last group. */
typedef enum prt_tap_format {
    PRT_TAP_HALFWORDS = 1, /* any weights: [tap, channel] */
    PRT_TAP_PAIRS = 2,     /* bytes within +-127, so that two products fit 16 bits: [tap, channel] */
    PRT_TAP_QUADS = 4      /* bytes for the dot product: [channel] of the first tap, and then [group, channel, tap] */
} prt_tap_format;

/* What requantizes PRT_TAPS_CHANNELS channels in one run. The accumulators begin at `starts`. */
typedef struct prt_taps_columns {
    uint32_t starts[PRT_TAPS_CHANNELS];
    float multipliers[PRT_TAPS_CHANNELS], addends[PRT_TAPS_CHANNELS];
} prt_taps_columns;

/* Tiles of PRT_TAPS_PIXELS consecutive output pixels of a depthwise convolution. */
typedef struct prt_int8_taps_args {
    uintptr_t input;
    const uintptr_t *offsets; /* [tap, pixel], from `input`. Those of the padding lead to a pixel of zero points */
    size_t tap_count, channels;
    size_t tiles, tile_step; /* the step is added to `input` */
    size_t pixels;           /* that each tile stores. The offsets of the others must be valid too */
    uint8_t flip;            /* makes an input byte signed */
    prt_tap_format format;

    /* Both are for each PRT_TAPS_CHANNELS channels in turn. */
    const void *weights;
    const prt_taps_columns *columns;

    bool has_plain_scales;  /* every addend is 0, and every multiplier finite */
    prt_int8_output output; /* but for what `columns` replaces */
} prt_int8_taps_args;

enum { PRT_INT8_WINOGRAD_POSITIONS = 16 };
#define PRT_NO_PIXEL UINT32_MAX

/* From one transformed tile to the next. The extra cache line keeps neighbouring tiles out of each other's cache
 * sets. */
static inline size_t prt_winograd_tile_bytes(size_t channels)
{
    return PRT_INT8_WINOGRAD_POSITIONS * prt_round_up(channels * sizeof(int16_t), PRT_ALIGNMENT) + PRT_ALIGNMENT;
}

/* Transformed tiles times one whole panel of 3 by 3 weights. An odd count of tiles reads one more. */
typedef struct prt_int8_winograd_args {
    const uint8_t *tiles;
    const uint32_t *pixels; /* each tile's four rows of the output, or PRT_NO_PIXEL */
    size_t tile_count, channels;
    const int8_t *weights;
    uint8_t *scratch; /* for each position: the panel in 16 bits, and PRT_ALIGNMENT more bytes */
    prt_int8_output output;
} prt_int8_winograd_args;

typedef struct prt_int8_gemm_kernels {
    size_t kr;            /* how many consecutive elements along K a column takes at a time: 8, 4, 2 or 1 */
    size_t element_bytes; /* of an activation: 1 if KR is at least 4, else 2 */
    uint8_t flip;         /* from an unsigned byte to an activation */
    size_t lanes, nr, mr;

    /* Turns bytes into activations, after XOR with `flip`. */
    void (*convert)(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target);
    void (*gemm)(const prt_int8_gemm_args *args);

    /* If not NULL, puts a packed panel of `steps` times KR rows in the order that `gemm` reads, and adjusts the
     * biases of its columns. */
    void (*arrange)(int8_t *panel, size_t steps, size_t columns, int32_t *biases);

    /* A set has either this or the next two. */
    void (*depthwise_taps)(const prt_int8_taps_args *args);

    /* Makes word i from byte i of each of KR rows, after XOR with `flip`. May write PRT_SPARE_WORDS more. A NULL row,
     * which only the last can be, leaves its field arbitrary. */
    void (*stack)(const uint8_t *const *rows, size_t count, uint8_t flip, uint32_t *words);
    void (*depthwise)(const prt_int8_depthwise_args *args);

    /* NULL where the direct GEMM is faster. The first transforms 4 by 4 pixels of activations. */
    void (*transform_tile)(const uint8_t *corner, size_t line_bytes, size_t pixel_bytes, uint8_t *target);
    void (*winograd)(const prt_int8_winograd_args *args);
} prt_int8_gemm_kernels;

PRT_SIMD_DECLARE(prt_int8_gemm_kernels, prt_int8_widening_kernels)
PRT_SIMD_DECLARE(prt_int8_gemm_kernels, prt_int8_dot_kernels)

/* Only AArch64 has these. */
extern const prt_int8_gemm_kernels prt_int8_in_order_dot_kernels, prt_int8_i8mm_kernels;

static inline const prt_int8_gemm_kernels *prt_int8_gemm_kernels_for(const prt_processor *processor)
{
#if defined(__aarch64__) && PRT_BUILT_neon
    if (processor->has_i8mm)
        return &prt_int8_i8mm_kernels;
    if (processor->has_dot_product && processor->is_in_order)
        return &prt_int8_in_order_dot_kernels;
#endif
    return processor->has_dot_product ? prt_int8_dot_kernels(processor->isa)
                                      : prt_int8_widening_kernels(processor->isa);
}

#endif

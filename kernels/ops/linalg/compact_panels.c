/* Laying out and packing a compact B. */
#include "kernels/ops/linalg/compact_panels.h"

#include <math.h>
#include <string.h>

enum { K, N };

enum {
    PIECE_WEIGHTS = 1 << 19,   /* packed between two releases of pages */
    MIN_HALF_FILTERS = 1 << 15 /* weights. Fewer stay in the cache as floats, and are not worth widening */
};

bool prt_find_compact_b(const prt_call *call, prt_compact_weights *b)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const size_t k = geometry->k, n = geometry->n;

    if (call->outputs[0]->type != PRT_FLOAT32 ||
        !prt_find_compact_matrix(call->inputs[PRT_MATMUL_B], geometry->transpose_b ? n : k,
                                 geometry->transpose_b ? k : n, b))
        return false;
    if (geometry->transpose_b)
        prt_transpose_compact_matrix(b);
    if (!prt_format_has_blocks(b->format))
        return true;
    return (b->block_sizes[K] >= k || b->block_sizes[K] % PRT_BLOCK_GRAIN == 0) &&
           (b->block_sizes[N] == 1 || b->block_sizes[N] >= n);
}

bool prt_find_half_filters(const prt_tensor *weights, prt_compact_weights *b)
{
    const size_t count = prt_tensor_count(weights), filters = (size_t)weights->shape.dims[0];

    if (count < MIN_HALF_FILTERS || !prt_find_compact_matrix(weights, filters, count / filters, b))
        return false;
    prt_transpose_compact_matrix(b);
    return !prt_format_has_blocks(b->format);
}

/* What makes signed codes unsigned. */
static int code_offset(const prt_compact_weights *b)
{
    if (!prt_type_in(b->values.type, PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_INT4) | PRT_TYPE(PRT_INT2)))
        return 0;
    return b->format == PRT_WEIGHTS_4_BIT ? 8 : 128;
}

prt_compact_panels prt_lay_out_compact(const prt_compact_weights *b, size_t nr, size_t lanes)
{
    const size_t k = b->dims[K], n = b->dims[N], columns = prt_round_up(n, nr);
    prt_compact_panels panels = {.format = b->format, .k = k, .n = n, .nr = nr, .last_width = nr};

    PRT_ASSERT(k > 0 && n > 0 && nr % lanes == 0);
    if (!prt_format_has_blocks(b->format)) {
        panels.last_width = prt_round_up(n - (columns - nr), lanes);
        panels.bytes = k * prt_round_up(n, lanes) * sizeof(uint16_t);
        return panels;
    }
    panels.block_size = prt_round_up(PRT_MIN(b->block_sizes[K], k), PRT_BLOCK_GRAIN);
    panels.blocks = prt_divide_up(k, panels.block_size);
    panels.words = panels.blocks * panels.block_size / prt_codes_per_word(b->format);
    panels.has_half_scales = b->scales.type == PRT_FLOAT16;
    panels.has_zero_points = b->zero_points.data != NULL;
    panels.zero_point = b->zero_point + code_offset(b);
    panels.codes_stride = panels.block_size / prt_codes_per_word(b->format) * nr * sizeof(uint32_t);
    panels.scales_stride = nr * (panels.has_half_scales ? sizeof(uint16_t) : sizeof(float));
    panels.zero_points_stride = panels.has_zero_points ? nr : 0;

    const size_t all_blocks = columns / nr * panels.blocks;

    panels.scales_start = all_blocks * panels.codes_stride;
    panels.zero_points_start = panels.scales_start + all_blocks * panels.scales_stride;
    panels.bytes = panels.zero_points_start + all_blocks * panels.zero_points_stride;
    return panels;
}

static size_t place_of_block(const prt_compact_weights *b, const prt_stored_matrix *matrix, size_t block, size_t column)
{
    return block * matrix->strides[K] + (b->block_sizes[N] == 1 ? column * matrix->strides[N] : 0);
}

static float scale_of(const prt_compact_weights *b, size_t block, size_t column)
{
    const size_t place = place_of_block(b, &b->scales, block, column);
    float scale;

    if (b->scales.type != PRT_FLOAT32)
        return prt_stored_float(&b->scales, place);
    memcpy(&scale, (const char *)b->scales.data + place * sizeof scale, sizeof scale);
    return scale;
}

/* False unless a finite float16 has exactly this value. */
static bool is_half(float value, uint16_t *half)
{
    enum { DROPPED_BITS = 13, EXPONENT_SHIFT = (127 - 15) << 10 };
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);

    const uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & INT32_MAX;
    const float size = fabsf(value), steps = size * 0x1p24F;

    if (size < 0x1p-14F) {
        *half = (uint16_t)(sign | (uint32_t)steps);
        return magnitude == 0 || (steps >= 1 && steps == (float)(uint32_t)steps);
    }
    *half = (uint16_t)(sign | ((magnitude >> DROPPED_BITS) - EXPONENT_SHIFT));
    return size < 0x1p16F && magnitude % (1 << DROPPED_BITS) == 0;
}

/* They usually are if the weights were trained in bfloat16. */
static bool scales_are_halves(const prt_compact_weights *b, size_t blocks)
{
    uint16_t half;

    for (size_t column = 0; column < b->dims[N]; column++)
        for (size_t block = 0; block < blocks; block++)
            if (!is_half(scale_of(b, block, column), &half))
                return false;
    return true;
}

prt_compact_panels prt_lay_out_interleaved(const prt_compact_weights *b, size_t nr, size_t lanes)
{
    prt_compact_panels panels = prt_lay_out_compact(b, nr, lanes);

    if (!prt_format_has_blocks(b->format))
        return panels;
    if (!panels.has_half_scales && scales_are_halves(b, panels.blocks)) {
        panels.has_half_scales = true;
        panels.scales_stride = nr * sizeof(uint16_t);
    }
    panels.scales_start = panels.codes_stride;
    panels.zero_points_start = panels.scales_start + panels.scales_stride;
    panels.codes_stride = panels.zero_points_start + panels.zero_points_stride;
    panels.scales_stride = panels.zero_points_stride = panels.codes_stride;
    panels.bytes = prt_divide_up(panels.n, nr) * panels.blocks * panels.codes_stride;
    return panels;
}

/* Rows [first[K], end[K]) of columns [first[N], end[N]), which may reach into the padding. */
typedef struct piece {
    size_t first[2], end[2];
} piece;

static void pack_halves(const prt_compact_weights *b, const prt_compact_panels *panels, size_t taps, piece part,
                        uint16_t *target)
{
    const size_t column_step = b->values.strides[N] * sizeof *target, channels = panels->k / taps;

    for (size_t column = part.first[N]; column < part.end[N]; column += panels->nr) {
        const size_t count = PRT_MIN(panels->n - column, panels->nr);
        const size_t width = column + panels->nr < panels->n ? panels->nr : panels->last_width;

        for (size_t row = part.first[K]; row < PRT_MIN(part.end[K], panels->k); row++) {
            const char *from = (const char *)b->values.data + row * b->values.strides[K] * sizeof *target;
            uint16_t *to = target + column * panels->k + (row % taps * channels + row / taps) * width;

            if (column_step == sizeof *to)
                memcpy(to, from + column * column_step, count * sizeof *to);
            for (size_t i = 0; i < count && column_step != sizeof *to; i++)
                memcpy(to + i, from + (column + i) * column_step, sizeof *to);
            memset(to + count, 0, (width - count) * sizeof *to);
        }
    }
}

/* From eight codes of 4 bits in order, to the order of a packed word. */
static uint32_t interleave_nibbles(uint32_t codes)
{
    uint64_t spread = codes;

    spread = (spread | spread << 16) & 0x0000FFFF0000FFFF;
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF;
    spread = (spread | spread << 4) & 0x0F0F0F0F0F0F0F0F;
    return (uint32_t)(spread | spread >> 28);
}

/* The word that begins at `row`. Codes past the matrix are 0. */
static uint32_t word_of(const prt_compact_weights *b, size_t row, size_t column)
{
    const prt_stored_matrix *values = &b->values;
    const size_t count = prt_codes_per_word(b->format), first = row * values->strides[K] + column * values->strides[N];
    const int offset = code_offset(b);
    uint32_t word = 0;

    if (column >= b->dims[N])
        return 0;
    if (values->type == PRT_UINT4 && values->strides[K] == 1 && first % 2 == 0 && row + count <= b->dims[K]) {
        memcpy(&word, (const char *)values->data + first / 2, sizeof word);
        return interleave_nibbles(word);
    }
    for (size_t i = 0; i < count && row + i < b->dims[K]; i++)
        word |= (uint32_t)(prt_stored_integer(values, first + i * values->strides[K]) + offset)
                << (i % 4 * 8 + i / 4 * 4);
    return word;
}

static void pack_codes(const prt_compact_weights *b, const prt_compact_panels *panels, piece part, char *target)
{
    const size_t count = prt_codes_per_word(b->format);

    for (size_t column = part.first[N]; column < part.end[N]; column += panels->nr)
        for (size_t row = part.first[K]; row < part.end[K]; row += count) {
            const size_t block = column / panels->nr * panels->blocks + row / panels->block_size;
            uint32_t *to =
                (uint32_t *)(target + block * panels->codes_stride) + row % panels->block_size / count * panels->nr;

            for (size_t i = 0; i < panels->nr; i++)
                to[i] = word_of(b, row, column + i);
        }
}

static void pack_scale(const prt_compact_weights *b, bool as_half, size_t block, size_t column, void *scales, size_t i)
{
    uint16_t *half = (uint16_t *)scales + i;

    if (b->scales.type == PRT_FLOAT16)
        memcpy(half, (const char *)b->scales.data + place_of_block(b, &b->scales, block, column) * sizeof *half,
               sizeof *half);
    else if (as_half)
        is_half(scale_of(b, block, column), half);
    else
        ((float *)scales)[i] = scale_of(b, block, column);
}

/* The padding repeats the last column. */
static void pack_scales(const prt_compact_weights *b, const prt_compact_panels *panels, char *target)
{
    for (size_t first = 0, index = 0; first < panels->n; first += panels->nr)
        for (size_t block = 0; block < panels->blocks; block++, index++)
            for (size_t i = 0; i < panels->nr; i++) {
                const size_t column = PRT_MIN(first + i, panels->n - 1);

                pack_scale(b, panels->has_half_scales, block, column,
                           target + panels->scales_start + index * panels->scales_stride, i);
                if (panels->has_zero_points)
                    ((uint8_t *)target)[panels->zero_points_start + index * panels->zero_points_stride + i] =
                        (uint8_t)(prt_stored_integer(&b->zero_points,
                                                     place_of_block(b, &b->zero_points, block, column)) +
                                  code_offset(b));
            }
    prt_release_stored(&b->scales, 0, SIZE_MAX);
    prt_release_stored(&b->zero_points, 0, SIZE_MAX);
}

void prt_pack_compact(const prt_compact_weights *b, const prt_compact_panels *panels, size_t taps, void *target)
{
    const bool has_blocks = prt_format_has_blocks(b->format);
    const piece whole = {.end = {has_blocks ? panels->blocks * panels->block_size : panels->k, panels->n}};

    /* The pieces follow the source's outer axis. */
    const size_t outer = b->values.strides[K] > b->values.strides[N] ? K : N, stride = b->values.strides[outer];
    const size_t span = prt_round_up(PIECE_WEIGHTS / whole.end[1 - outer] + 1, outer == K ? 64 : panels->nr);

    PRT_ASSERT(panels->k % taps == 0 && (taps == 1 || !has_blocks));
    if (has_blocks)
        pack_scales(b, panels, target);
    for (size_t first = 0; first < whole.end[outer]; first += span) {
        piece part = whole;

        part.first[outer] = first;
        part.end[outer] = PRT_MIN(first + span, whole.end[outer]);
        if (has_blocks)
            pack_codes(b, panels, part, target);
        else
            pack_halves(b, panels, taps, part, target);
        prt_release_stored(&b->values, first * stride, part.end[outer] * stride);
    }
    prt_release_stored(&b->values, 0, SIZE_MAX);
}

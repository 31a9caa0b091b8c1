/* Packing 8-bit weights into panels. They become signed, and the sum of each column is kept for the zero points. */
#include "backends/simd/int8/int8.h"

#include <string.h>

prt_packed_sizes prt_packed_sizes_of(const prt_int8_gemm_kernels *kernels, const prt_weight_layout *layout,
                                     size_t columns)
{
    prt_packed_sizes sizes = {.run_length = prt_round_up(layout->run_taps * layout->channels, kernels->kr),
                              .columns = prt_round_up(columns, kernels->lanes)};

    sizes.column_bytes = layout->ks * sizes.run_length;
    sizes.group_bytes = prt_round_up(sizes.columns * (PRT_REQUANTIZATION_BYTES + sizes.column_bytes), PRT_ALIGNMENT);
    return sizes;
}

bool prt_needs_row_sums(const prt_call *call)
{
    const prt_tensor *zero_points = prt_qgemm_input(call, PRT_QGEMM_B_ZERO_POINT);
    const uint8_t neutral = prt_weight_flip(call);

    for (size_t index = 0, count = zero_points ? prt_tensor_count(zero_points) : 0; index < count; index++)
        if (((const uint8_t *)zero_points->data)[index] != neutral)
            return true;
    return !zero_points && neutral != 0;
}

bool prt_packed_weight_bytes(const prt_step *step, const prt_weight_layout *layout, size_t *bytes)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const size_t ones = prt_needs_row_sums(&step->call) ? prt_packed_sizes_of(kernels, layout, 1).group_bytes : 0;

    return prt_checked_multiply(prt_shape_count(&layout->groups),
                                prt_packed_sizes_of(kernels, layout, layout->columns).group_bytes, bytes) &&
           prt_checked_add(*bytes, ones, bytes);
}

/* One column's place in a panel: KR bytes in a row, then a step to the next of them. */
typedef struct column_writer {
    int8_t *first;
    size_t kr, step;
} column_writer;

/* Adds neighbouring bytes into four 16-bit fields. A multiplication then adds those up in the top field. */
static int32_t sum_of_bytes(uint64_t bytes)
{
    const uint64_t each_field = UINT64_MAX / UINT16_MAX, low_bytes = UINT8_MAX * each_field;
    const uint64_t pairs = (bytes & low_bytes) + (bytes >> 8 & low_bytes);

    return (int32_t)(pairs * each_field >> 48);
}

/* Packs eight consecutive weights at a time, for a KR of 2, 4 or 8. Returns their sum. */
static int32_t pack_run(const uint8_t *source, size_t count, uint8_t flip, column_writer writer)
{
    const uint64_t each_byte = UINT64_MAX / UINT8_MAX;
    int32_t sum = -PRT_SIGN_FLIP * (int32_t)count;

    for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
        uint64_t bytes;

        memcpy(&bytes, source + done, sizeof bytes);
        bytes ^= flip * each_byte;
        for (size_t part = 0; writer.kr == 8 && part < sizeof bytes; part += 8, writer.first += writer.step)
            memcpy(writer.first, &bytes, 8);
        for (size_t part = 0; writer.kr == 4 && part < sizeof bytes; part += 4, writer.first += writer.step)
            memcpy(writer.first, (const uint8_t *)&bytes + part, 4);
        for (size_t part = 0; writer.kr == 2 && part < sizeof bytes; part += 2, writer.first += writer.step)
            memcpy(writer.first, (const uint8_t *)&bytes + part, 2);
        bytes ^= PRT_SIGN_FLIP * each_byte;
        sum += sum_of_bytes(bytes);
    }
    return sum;
}

/* Returns the sum of the signed weights. */
static int32_t pack_column(const prt_weight_layout *layout, const uint8_t *source, uint8_t flip, column_writer writer)
{
    const int64_t channel_stride = layout->strides.row;
    const size_t channels = layout->channels;
    const bool is_one_run = layout->ks * layout->run_taps == 1 && channel_stride == 1 && writer.kr > 1;
    const size_t done = is_one_run ? channels - channels % sizeof(uint64_t) : 0;
    int8_t *target = writer.first + done / writer.kr * writer.step;
    int32_t sum = pack_run(source, done, flip, writer);

    for (size_t run = 0; run < layout->ks; run++) {
        size_t filled = 0;

        for (size_t tap = 0; tap < layout->run_taps; tap++) {
            const uint8_t *weights = source + run * layout->run_taps + tap;

            for (size_t channel = done; channel < channels; channel++) {
                const int8_t weight = (int8_t)(weights[(int64_t)channel * channel_stride] ^ flip);

                sum += weight;
                target[filled] = weight;
                if (++filled == writer.kr) {
                    filled = 0;
                    target += writer.step;
                }
            }
        }
        target += filled ? writer.step : 0;
    }
    return sum;
}

const int8_t *prt_packed_panel(const prt_step *step, const prt_weight_layout *layout, size_t column,
                               prt_requantization *requantization)
{
    const prt_packed_sizes sizes = prt_packed_sizes_of(prt_int8_gemm_kernels_of(step), layout, layout->columns);

    *requantization = prt_requantization_at(step->packed, sizes.columns, column);
    return prt_panel_in_group(step->packed, &sizes, column);
}

static void pack_group(const prt_step *step, const prt_weight_layout *layout, size_t group, uint8_t *packed)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const prt_packed_sizes sizes = prt_packed_sizes_of(kernels, layout, layout->columns);
    const size_t k = layout->ks * layout->run_taps * layout->channels;
    const uint8_t *source = (const uint8_t *)prt_qgemm_input(&step->call, PRT_QGEMM_B)->data +
                            prt_matrix_offset(&layout->groups, &layout->strides, group);
    const uint8_t flip = prt_weight_flip(&step->call);
    const bool has_own_channels = group == 0 || !layout->groups_share_channels;
    uint8_t *memory = packed + group * sizes.group_bytes;
    const prt_requantization requantization = prt_requantization_at(memory, sizes.columns, 0);

    if (!has_own_channels)
        memcpy(memory, packed, sizes.columns * PRT_REQUANTIZATION_BYTES);
    for (size_t column = 0; column < layout->columns; column++) {
        const size_t first = column - column % kernels->nr;
        const column_writer writer = {prt_panel_in_group(memory, &sizes, first) + (column - first) * kernels->kr,
                                      kernels->kr, PRT_MIN(sizes.columns - first, kernels->nr) * kernels->kr};

        if (has_own_channels)
            prt_set_requantization(step, &requantization, column, group * layout->columns + column);
        requantization.weight_sums[column] =
            pack_column(layout, source + (int64_t)column * layout->strides.column, flip, writer) -
            (int32_t)k * requantization.weight_zero_points[column];
    }
}

static void pack_ones(const prt_int8_gemm_kernels *kernels, const prt_weight_layout *layout, uint8_t *memory)
{
    const prt_packed_sizes sizes = prt_packed_sizes_of(kernels, layout, 1);
    const size_t length = layout->run_taps * layout->channels;

    for (size_t k = 0; k < sizes.column_bytes; k++) {
        const size_t field = k % kernels->kr;
        const bool is_padding = k % sizes.run_length >= length;

        prt_panel_in_group(memory, &sizes, 0)[(k - field) * kernels->lanes + field] = is_padding ? 0 : 1;
    }
}

static void arrange_group(const prt_int8_gemm_kernels *kernels, const prt_weight_layout *layout, size_t columns,
                          uint8_t *memory)
{
    const prt_packed_sizes sizes = prt_packed_sizes_of(kernels, layout, columns);

    for (size_t first = 0; first < sizes.columns; first += kernels->nr)
        kernels->arrange(prt_panel_in_group(memory, &sizes, first), sizes.column_bytes / kernels->kr,
                         PRT_MIN(sizes.columns - first, kernels->nr),
                         prt_requantization_at(memory, sizes.columns, first).biases);
}

void prt_pack_weights(const prt_step *step, const prt_weight_layout *layout, void *packed)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const size_t groups = prt_shape_count(&layout->groups);
    const size_t group_bytes = prt_packed_sizes_of(kernels, layout, layout->columns).group_bytes;
    const size_t bytes = groups * group_bytes;

    memset(packed, 0, bytes);
    for (size_t group = 0; group < groups; group++)
        pack_group(step, layout, group, packed);

    /* Only now, since later groups may copy the first one's biases. */
    for (size_t group = 0; kernels->arrange && group < groups; group++)
        arrange_group(kernels, layout, layout->columns, (uint8_t *)packed + group * group_bytes);
    if (!prt_needs_row_sums(&step->call))
        return;

    uint8_t *ones = memset((uint8_t *)packed + bytes, 0, prt_packed_sizes_of(kernels, layout, 1).group_bytes);

    pack_ones(kernels, layout, ones);
    if (kernels->arrange)
        arrange_group(kernels, layout, 1, ones);
}

prt_status prt_make_packed_weights(prt_step *step, const prt_weight_layout *layout, void **packed)
{
    const size_t panels = prt_divide_up(layout->columns, prt_int8_gemm_kernels_of(step)->nr);
    size_t bytes;

    *packed = prt_packed_weight_bytes(step, layout, &bytes) ? prt_allocate_weights(step, bytes, panels) : NULL;
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    prt_pack_weights(step, layout, *packed);
    return PRT_OK;
}

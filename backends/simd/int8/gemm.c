/* Packing 8-bit weights into panels, and multiplying rows of activations by them. */
#include "backends/simd/int8/int8.h"

#include <string.h>

/* ---- Terms ---- */

const char *prt_claim_product(const prt_step *step, prt_claim *claim)
{
    const char *refusal = prt_qgemm_refusal(&step->call);

    if (refusal)
        return refusal;
    for (size_t index = 1; index < step->call.input_count; index++)
        claim->inputs[index].layout = PRT_LAYOUT_UNALIGNED;
    return NULL;
}

prt_column_terms prt_column_terms_at(const void *memory, size_t count, size_t first)
{
    int32_t *words = (int32_t *)memory + first;

    return (prt_column_terms){words, words + count, words + 2 * count, (float *)(words + 3 * count),
                              (float *)(words + 4 * count)};
}

uint8_t prt_weight_flip(const prt_call *call)
{
    return prt_flip_to_unsigned(prt_qgemm_input(call, PRT_QGEMM_B)->type) ^ PRT_SIGN_FLIP;
}

uint8_t prt_activation_flip(const prt_step *step)
{
    return prt_flip_to_unsigned(step->call.inputs[0]->type) ^ prt_step_product_kernels(step)->flip;
}

uint8_t prt_zero_byte(const prt_call *call)
{
    const prt_tensor *zero_point = prt_qgemm_input(call, PRT_QGEMM_A_ZERO_POINT);

    return zero_point ? *(const uint8_t *)zero_point->data : 0;
}

/* A constant scale is part of the multipliers, and any other is applied in the run. */
static float a_scale_if(const prt_call *call, bool is_constant)
{
    const prt_tensor *scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);

    return scale && (scale->constness == PRT_CONSTANT) == is_constant ? (float)prt_get_double(scale, 0) : 1;
}

void prt_set_column_terms(const prt_step *step, const prt_column_terms *terms, size_t column, size_t channel)
{
    const prt_channel_requantization given =
        prt_qgemm_requantization(&step->call, a_scale_if(&step->call, true), channel);

    terms->biases[column] = given.bias;
    terms->weight_zero_points[column] = given.b_zero_point - prt_weight_flip(&step->call);
    terms->multipliers[column] = given.multiplier;
    terms->addends[column] = given.addend;
}

prt_product_output prt_describe_product_output(const prt_step *step)
{
    const prt_call *call = &step->call;
    const uint8_t zero = prt_zero_byte(call) ^ prt_flip_to_unsigned(call->inputs[0]->type);

    return (prt_product_output){.a_zero_point = zero - prt_step_product_kernels(step)->flip,
                                .a_scale = a_scale_if(call, false),
                                .type = call->outputs[0]->type,
                                .quantization = prt_qgemm_quantization(call),
                                .data = call->outputs[0]->data};
}

/* ---- Packing. Each group has its terms and then its panels. A group of one column of ones may follow. ---- */

typedef struct packing {
    size_t segment_length, column_bytes, columns, group_bytes;
} packing;

static packing packing_of(const prt_product_kernels *kernels, const prt_weight_layout *layout, size_t columns)
{
    packing sizes = {.segment_length = prt_round_up(layout->segment_taps * layout->channels, kernels->group),
                     .columns = prt_round_up(columns, kernels->lanes)};

    sizes.column_bytes = layout->segment_count * sizes.segment_length;
    sizes.group_bytes = prt_round_up(sizes.columns * (PRT_COLUMN_TERM_BYTES + sizes.column_bytes), PRT_ALIGNMENT);
    return sizes;
}

static bool needs_row_totals(const prt_call *call)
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
    const prt_product_kernels *kernels = prt_step_product_kernels(step);
    const size_t ones = needs_row_totals(&step->call) ? packing_of(kernels, layout, 1).group_bytes : 0;

    return prt_checked_multiply(prt_shape_count(&layout->groups),
                                packing_of(kernels, layout, layout->columns).group_bytes, bytes) &&
           prt_checked_add(*bytes, ones, bytes);
}

/* One column's place in a panel: `group` bytes in a row, then a step to the next of them. */
typedef struct column_writer {
    int8_t *first;
    size_t group, step;
} column_writer;

/* Packs eight consecutive weights at a time, for a `group` of 2 or 4. Returns their total. */
static int32_t pack_run(const uint8_t *source, size_t count, uint8_t flip, column_writer writer)
{
    const uint64_t each_byte = UINT64_MAX / UINT8_MAX, each_pair = UINT64_MAX / UINT16_MAX;
    int32_t total = -PRT_SIGN_FLIP * (int32_t)count;

    for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
        uint64_t bytes;

        memcpy(&bytes, source + done, sizeof bytes);
        bytes ^= flip * each_byte;
        for (size_t part = 0; writer.group == 4 && part < sizeof bytes; part += 4, writer.first += writer.step)
            memcpy(writer.first, (const uint8_t *)&bytes + part, 4);
        for (size_t part = 0; writer.group == 2 && part < sizeof bytes; part += 2, writer.first += writer.step)
            memcpy(writer.first, (const uint8_t *)&bytes + part, 2);
        bytes ^= PRT_SIGN_FLIP * each_byte;
        total += (int32_t)(((bytes & UINT8_MAX * each_pair) + (bytes >> 8 & UINT8_MAX * each_pair)) * each_pair >> 48);
    }
    return total;
}

/* Returns the total of the signed weights. */
static int32_t pack_column(const prt_weight_layout *layout, const uint8_t *source, uint8_t flip, column_writer writer)
{
    const int64_t channel_stride = layout->strides.row;
    const size_t channels = layout->channels;
    const bool is_one_run =
        layout->segment_count * layout->segment_taps == 1 && channel_stride == 1 && writer.group > 1;
    const size_t done = is_one_run ? channels - channels % sizeof(uint64_t) : 0;
    int8_t *target = writer.first + done / writer.group * writer.step;
    int32_t total = pack_run(source, done, flip, writer);

    for (size_t segment = 0; segment < layout->segment_count; segment++) {
        size_t filled = 0;

        for (size_t tap = 0; tap < layout->segment_taps; tap++) {
            const uint8_t *weights = source + segment * layout->segment_taps + tap;

            for (size_t channel = done; channel < channels; channel++) {
                const int8_t weight = (int8_t)(weights[(int64_t)channel * channel_stride] ^ flip);

                total += weight;
                target[filled] = weight;
                if (++filled == writer.group) {
                    filled = 0;
                    target += writer.step;
                }
            }
        }
        target += filled ? writer.step : 0;
    }
    return total;
}

static int8_t *panel_at(const void *group, const packing *sizes, size_t first_column)
{
    return (int8_t *)group + sizes->columns * PRT_COLUMN_TERM_BYTES + first_column * sizes->column_bytes;
}

const int8_t *prt_packed_panel(const prt_step *step, const prt_weight_layout *layout, size_t column,
                               prt_column_terms *terms)
{
    const packing sizes = packing_of(prt_step_product_kernels(step), layout, layout->columns);

    *terms = prt_column_terms_at(step->packed, sizes.columns, column);
    return panel_at(step->packed, &sizes, column);
}

static void pack_group(const prt_step *step, const prt_weight_layout *layout, size_t group, uint8_t *packed)
{
    const prt_product_kernels *kernels = prt_step_product_kernels(step);
    const packing sizes = packing_of(kernels, layout, layout->columns);
    const size_t depth = layout->segment_count * layout->segment_taps * layout->channels;
    const uint8_t *source = (const uint8_t *)prt_qgemm_input(&step->call, PRT_QGEMM_B)->data +
                            prt_matrix_offset(&layout->groups, &layout->strides, group);
    const uint8_t flip = prt_weight_flip(&step->call);
    const bool has_own_terms = group == 0 || !layout->groups_share_channels;
    uint8_t *memory = packed + group * sizes.group_bytes;
    const prt_column_terms terms = prt_column_terms_at(memory, sizes.columns, 0);

    if (!has_own_terms)
        memcpy(memory, packed, sizes.columns * PRT_COLUMN_TERM_BYTES);
    for (size_t column = 0; column < layout->columns; column++) {
        const size_t first = column - column % kernels->panel_columns;
        const column_writer writer = {panel_at(memory, &sizes, first) + (column - first) * kernels->group,
                                      kernels->group,
                                      PRT_MIN(sizes.columns - first, kernels->panel_columns) * kernels->group};

        if (has_own_terms)
            prt_set_column_terms(step, &terms, column, group * layout->columns + column);
        terms.weight_totals[column] =
            pack_column(layout, source + (int64_t)column * layout->strides.column, flip, writer) -
            (int32_t)depth * terms.weight_zero_points[column];
    }
}

static void pack_ones(const prt_product_kernels *kernels, const prt_weight_layout *layout, uint8_t *memory)
{
    const packing sizes = packing_of(kernels, layout, 1);
    const size_t length = layout->segment_taps * layout->channels;

    for (size_t term = 0; term < sizes.column_bytes; term++)
        panel_at(memory, &sizes, 0)[(term - term % kernels->group) * kernels->lanes + term % kernels->group] =
            (int8_t)(term % sizes.segment_length < length);
}

void prt_pack_weights(const prt_step *step, const prt_weight_layout *layout, void *packed)
{
    const prt_product_kernels *kernels = prt_step_product_kernels(step);
    const size_t groups = prt_shape_count(&layout->groups);
    const size_t bytes = groups * packing_of(kernels, layout, layout->columns).group_bytes;

    memset(packed, 0, bytes);
    for (size_t group = 0; group < groups; group++)
        pack_group(step, layout, group, packed);
    if (needs_row_totals(&step->call))
        pack_ones(kernels, layout, memset((uint8_t *)packed + bytes, 0, packing_of(kernels, layout, 1).group_bytes));
}

prt_status prt_make_packed_weights(prt_step *step, const prt_weight_layout *layout, void **packed)
{
    size_t bytes;

    *packed = prt_packed_weight_bytes(step, layout, &bytes) ? prt_allocate_buffer(step->allocator, bytes) : NULL;
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    prt_pack_weights(step, layout, *packed);
    return PRT_OK;
}

/* ---- Multiplying ---- */

prt_status prt_begin_integer_gemm(prt_step *step, const prt_weight_layout *layout, size_t rows, prt_integer_gemm *gemm)
{
    *gemm = (prt_integer_gemm){
        .weights = *layout,
        .needs_row_totals = needs_row_totals(&step->call),
        .rows = rows,
        .row_offsets = prt_bind_memory(&step->call, rows + PRT_SPARE_ROWS, sizeof(uint32_t)),
        .segment_offsets = prt_bind_memory(&step->call, layout->segment_count, sizeof(uint32_t)),
    };
    return gemm->row_offsets && gemm->segment_offsets ? PRT_OK : prt_out_of_memory(step->call.error);
}

enum { ROW_GRAIN = 2, MAX_BLOCK_ROWS = 1020, PRODUCTS_PER_CYCLE = 32 };

typedef struct gemm_job {
    const prt_integer_gemm *gemm;
    const prt_product_kernels *kernels;
    packing sizes;
    const uint8_t *packed, *input;
    prt_product_output output;
    size_t groups, block_rows;
    bool splits_columns;
} gemm_job;

static void total_rows(const gemm_job *job, prt_panel_product product, int32_t *totals)
{
    const packing sizes = packing_of(job->kernels, &job->gemm->weights, 1);
    const uint8_t *ones = job->packed + job->groups * job->sizes.group_bytes;

    product.weights = panel_at(ones, &sizes, 0);
    product.columns = 1;
    product.output = (prt_product_output){.terms = prt_column_terms_at(ones, sizes.columns, 0),
                                          .type = PRT_INT32,
                                          .data = totals,
                                          .stride = sizeof *totals};
    job->kernels->multiply(&product);
}

/* A block of rows stays in the cache while the panels pass by. */
static void multiply_block(const gemm_job *job, size_t group, size_t first_row, size_t rows, size_t first, size_t end)
{
    const prt_integer_gemm *gemm = job->gemm;
    const uint8_t *packed = job->packed + group * job->sizes.group_bytes;
    uint8_t *output = (uint8_t *)job->output.data + group * gemm->output_group_step + first_row * gemm->output_row_step;
    const size_t output_size = prt_type_size(job->output.type);
    int32_t totals[MAX_BLOCK_ROWS];
    prt_panel_product product = {.input =
                                     job->input + prt_matrix_offset(&gemm->weights.groups, &gemm->input_groups, group),
                                 .row_offsets = gemm->row_offsets + first_row,
                                 .segment_offsets = gemm->segment_offsets,
                                 .rows = rows,
                                 .segment_count = gemm->weights.segment_count,
                                 .segment_groups = job->sizes.segment_length / job->kernels->group,
                                 .output = job->output};

    if (gemm->needs_row_totals) {
        total_rows(job, product, totals);
        product.row_totals = totals;
    }
    for (size_t column = first; column < end; column += job->kernels->panel_columns) {
        product.weights = panel_at(packed, &job->sizes, column);
        product.columns = PRT_MIN(end - column, job->kernels->panel_columns);
        product.output.terms = prt_column_terms_at(packed, job->sizes.columns, column);
        product.output.data = output + column * output_size;
        job->kernels->multiply(&product);
    }
}

/* The range counts rows, or panels, over all groups. */
static void multiply_range(void *data, size_t worker, size_t first, size_t end)
{
    const gemm_job *job = data;
    const size_t rows = job->gemm->rows, columns = job->gemm->weights.columns, width = job->kernels->panel_columns;
    const size_t each = job->splits_columns ? prt_divide_up(columns, width) : rows;

    (void)worker;
    for (size_t group = first / each; group * each < end; group++) {
        const size_t from = PRT_MAX(first, group * each) - group * each, to = PRT_MIN(end - group * each, each);
        const size_t last_row = job->splits_columns ? rows : to;

        for (size_t row = job->splits_columns ? 0 : from; row < last_row; row += job->block_rows)
            multiply_block(job, group, row, PRT_MIN(last_row - row, job->block_rows),
                           job->splits_columns ? from * width : 0,
                           job->splits_columns ? PRT_MIN(to * width, columns) : columns);
    }
}

static size_t choose_block_rows(const prt_step *step, const gemm_job *job)
{
    const prt_integer_gemm *gemm = job->gemm;
    const size_t tile = job->kernels->tile_rows;
    const size_t fitting = prt_simd_processor(step)->l2_bytes / 4 / (gemm->row_bytes + 1);
    const size_t most = PRT_MIN(prt_round_up(PRT_MAX(fitting, 8 * tile), tile), MAX_BLOCK_ROWS);

    return prt_round_up(prt_divide_up(gemm->rows, prt_divide_up(gemm->rows, most)), tile);
}

void prt_run_integer_gemm(const prt_step *step, const prt_integer_gemm *gemm, const void *packed, const uint8_t *input)
{
    const prt_product_kernels *kernels = prt_step_product_kernels(step);
    gemm_job job = {.gemm = gemm,
                    .kernels = kernels,
                    .sizes = packing_of(kernels, &gemm->weights, gemm->weights.columns),
                    .packed = packed,
                    .input = input,
                    .output = prt_describe_product_output(step),
                    .groups = prt_shape_count(&gemm->weights.groups)};
    const size_t panels = prt_divide_up(gemm->weights.columns, kernels->panel_columns);
    const size_t workers = prt_worker_count(&step->call);
    const size_t cost = job.groups * gemm->rows * (job.sizes.group_bytes / PRODUCTS_PER_CYCLE);

    /* Threads that split the columns share every row, and those that split the rows share every weight. */
    job.splits_columns = job.sizes.group_bytes > gemm->rows * (gemm->row_bytes + gemm->output_row_step) &&
                         (panels % workers == 0 || panels >= 4 * workers || gemm->rows < workers * kernels->tile_rows);
    job.output.stride = gemm->output_row_step;
    job.block_rows = choose_block_rows(step, &job);
    prt_simd_split(step, job.groups * (job.splits_columns ? panels : gemm->rows), job.splits_columns ? 1 : ROW_GRAIN,
                   cost, multiply_range, &job);
}

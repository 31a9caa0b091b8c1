/* Attention, PRT_ATTENTION_MC queries at a time, so that the scores never leave the cache and the memory is linear in
 * the length. Both GEMMs of such a block leave out the keys that its window or its mask hides from all of its queries.
 */
#include "kernels/simd/attention/attention.h"
#include "backends/simd/attention/head_copy.h"
#include "backends/simd/gemm/gemm.h"
#include "kernels/simd/dot.h"

#include <math.h>
#include <string.h>

/* Beside a key whose mask is above this, one whose mask is below has no weight, whatever their scores. */
#define HIDING_MASK (-1e30F)
#define SHOWING_MASK (-1e20F)

typedef struct attention_args {
    const prt_step *step;
    const prt_attention_geometry *geometry;
    prt_head_data query, key, value, output, mask, keep, sinks;
    prt_panels keys, values;
    size_t score_stride;
    float scale;

    /* With one query, the heads of a group are the rows of one matrix, so that their K and V are read once. */
    bool has_group_rows;
    size_t rows; /* of a matrix */
    bool packs;
} attention_args;

/* One matrix of queries, and a worker's memory for it. */
typedef struct head_state {
    prt_head_index index;
    prt_item_tokens tokens;
    prt_matrix key, value;
    prt_panels keys, values;
    float *packed_keys, *packed_values, *scores, *masks;
} head_state;

typedef struct block {
    size_t first, rows;
    prt_key_range keys; /* that any of its rows sees */
    prt_key_range visible[PRT_ATTENTION_MC];
    prt_matrix mask;
} block;

/* ---- Which keys a block sees ---- */

static void join_visible(block *part)
{
    part->keys = (prt_key_range){.first = SIZE_MAX};
    for (size_t row = 0; row < part->rows; row++)
        if (part->visible[row].first < part->visible[row].end)
            part->keys = (prt_key_range){PRT_MIN(part->keys.first, part->visible[row].first),
                                         PRT_MAX(part->keys.end, part->visible[row].end)};
    part->keys.first = PRT_MIN(part->keys.first, part->keys.end);
}

/* Makes one row of floats of the mask and of `keep`, for the block's keys. */
static void combine_masks(const attention_args *args, const head_state *head, const block *part, size_t row,
                          float *target)
{
    const prt_attention_geometry *geometry = args->geometry;
    const size_t first = part->keys.first, count = part->keys.end - first;

    if (!args->mask.data)
        memset(target + first, 0, count * sizeof *target);
    for (size_t key = first; key < part->keys.end && args->mask.data; key++)
        target[key] = prt_head_floats(&args->mask, &head->index, row)[(int64_t)key * args->mask.strides.column];
    if (args->keep.type == PRT_BOOL && args->keep.strides.column == 1) {
        prt_attention_kernels_for(prt_simd_isa(args->step))
            ->add_where(target + first, prt_head_element(&args->keep, &head->index, row, first), count,
                        geometry->keep_kind == PRT_KEEP_ZERO, geometry->dropped_score);
        return;
    }
    for (size_t key = first; key < part->keys.end; key++)
        if (!prt_keeps_key(geometry->keep_kind, &args->keep, &head->index, row, key))
            target[key] += geometry->dropped_score;
}

static prt_matrix find_mask(const attention_args *args, const head_state *head, const block *part)
{
    const bool varies = args->mask.strides.row != 0 || args->keep.strides.row != 0;

    if (!args->keep.data)
        return (prt_matrix){args->mask.data ? prt_head_floats(&args->mask, &head->index, part->first) : NULL,
                            args->mask.strides.row, args->mask.strides.column};
    for (size_t row = 0; row < (varies ? part->rows : 1); row++)
        combine_masks(args, head, part, part->first + row, head->masks + row * args->score_stride);
    return (prt_matrix){head->masks, varies ? (ptrdiff_t)args->score_stride : 0, 1};
}

static bool hides_all(prt_matrix mask, prt_key_range keys)
{
    for (size_t key = keys.first; key < keys.end; key++)
        if (*prt_matrix_at(mask, 0, key).data != -INFINITY)
            return false;
    return true;
}

/* Trims the keys that a mask hides at either end of a row, as one that is causal or pads does. */
static prt_key_range trim_hidden(const float *mask, prt_key_range keys)
{
    prt_key_range trimmed = keys;

    while (trimmed.first < trimmed.end && mask[trimmed.end - 1] < HIDING_MASK)
        trimmed.end--;
    while (trimmed.first < trimmed.end && mask[trimmed.first] < HIDING_MASK)
        trimmed.first++;
    return trimmed.first < trimmed.end && mask[trimmed.first] > SHOWING_MASK ? trimmed : keys;
}

static void find_keys(const attention_args *args, const head_state *head, block *part)
{
    for (size_t row = 0; row < part->rows; row++)
        part->visible[row] =
            prt_visible_keys(args->geometry, head->tokens, args->has_group_rows ? 0 : part->first + row);
    join_visible(part);
    part->mask = find_mask(args, head, part);
    if (!part->mask.data)
        return;
    for (size_t row = 0; row < part->rows; row++) {
        const prt_matrix mask = prt_matrix_at(part->mask, row, 0);

        if (mask.column_stride != 0)
            part->visible[row] = trim_hidden(mask.data, part->visible[row]);
        if (args->geometry->undefined_rows == PRT_MASKED_ROWS_ARE_ZERO && hides_all(mask, part->visible[row]))
            part->visible[row] = (prt_key_range){0};
    }
    join_visible(part);
}

/* ---- One block ---- */

/* Leaves the scores from the first column of the block's first panel on, and returns that column. */
static size_t multiply_keys(const attention_args *args, const head_state *head, const block *part)
{
    const prt_processor *processor = prt_simd_processor(args->step);
    const float *queries = prt_head_floats(&args->query, &head->index, part->first);
    const size_t nr = head->keys.nr, first = part->keys.first;

    if (!head->keys.data) {
        prt_dot_kernels_for(processor->isa)
            ->dot(&(prt_dot_args){.x_rows = part->keys.end - first,
                                  .y_rows = part->rows,
                                  .k = args->geometry->head_size,
                                  .x = prt_matrix_at(head->key, 0, first).data,
                                  .y = queries,
                                  .x_stride = head->key.column_stride,
                                  .y_stride = args->query.strides.row,
                                  .c = head->scores + first,
                                  .c_x_stride = 1,
                                  .c_y_stride = args->score_stride});
        return first;
    }

    const prt_gemm gemm = {.processor = processor,
                           .a = queries,
                           .a_stride = args->query.strides.row,
                           .b = head->keys,
                           .c = {.data = head->scores,
                                 .row_stride = (ptrdiff_t)args->score_stride,
                                 .rows = part->rows,
                                 .columns = head->keys.n}};

    prt_gemm_compute(&gemm, first / nr, prt_divide_up(part->keys.end, nr));
    return first / processor->lanes * processor->lanes;
}

/* Panel by panel, since only some rows of each are wanted. */
static void multiply_values(const attention_args *args, const head_state *head, prt_out_matrix weights, size_t first,
                            prt_out_matrix results)
{
    const prt_processor *processor = prt_simd_processor(args->step);
    const prt_panels *all = &head->values;
    prt_gemm gemm = {.processor = processor, .a = weights.data, .a_stride = weights.row_stride, .b = *all};

    gemm.b.k = weights.columns;
    for (size_t column = 0; column < all->n; column += all->nr) {
        gemm.b.n = PRT_MIN(all->n - column, all->nr);
        gemm.b.data = all->is_packed ? all->data + column * all->k + first * prt_round_up(gemm.b.n, processor->lanes)
                                     : all->data + (ptrdiff_t)first * all->row_stride + column;
        gemm.c = prt_submatrix(results, 0, results.rows, column, gemm.b.n);
        prt_gemm_compute(&gemm, 0, 1);
    }
}

static void normalize(const attention_args *args, prt_out_matrix results, const float *factors)
{
    const prt_undefined_rows rule = args->geometry->undefined_rows;

    prt_elementwise_kernels_for(prt_simd_isa(args->step))
        ->functions[PRT_MUL](
            &(prt_elementwise_args){.target = results, .x = prt_as_input(results), .y = {factors, 1, 0}});
    for (size_t row = 0; row < results.rows && rule != PRT_ROWS_STAY_NAN; row++)
        if (isinf(factors[row]) || (isnan(factors[row]) && rule == PRT_NAN_ROWS_ARE_ZERO))
            memset(results.data + (ptrdiff_t)row * results.row_stride, 0, results.columns * sizeof(float));
}

static void attend_in_block(const attention_args *args, const head_state *head, block *part)
{
    const prt_attention_geometry *geometry = args->geometry;
    const prt_attention_kernels *kernels = prt_attention_kernels_for(prt_simd_isa(args->step));
    const prt_out_matrix results = {.data = prt_head_floats(&args->output, &head->index, part->first),
                                    .row_stride = args->output.strides.row,
                                    .rows = part->rows,
                                    .columns = geometry->value_head_size};
    float factors[PRT_ATTENTION_MC];

    find_keys(args, head, part);
    if (part->keys.first == part->keys.end) {
        for (size_t row = 0; row < part->rows; row++)
            memset(results.data + (ptrdiff_t)row * results.row_stride, 0, results.columns * sizeof(float));
        return;
    }

    const size_t first = multiply_keys(args, head, part);
    prt_scores_args scores = {.scores = {.data = head->scores + first,
                                         .row_stride = (ptrdiff_t)args->score_stride,
                                         .rows = part->rows,
                                         .columns = part->keys.end - first},
                              .mask = part->mask.data ? prt_matrix_at(part->mask, 0, first) : part->mask,
                              .visible = part->visible,
                              .scale = args->scale,
                              .replaces = prt_replaces_dropped(args->geometry),
                              .sink = geometry->has_sink ? 0 : -INFINITY,
                              .factors = factors};

    for (size_t row = 0; row < part->rows; row++)
        if (part->visible[row].first < part->visible[row].end)
            part->visible[row] = (prt_key_range){part->visible[row].first - first, part->visible[row].end - first};
    if (args->sinks.data)
        scores.sink = *prt_head_floats(&args->sinks, &head->index, 0);
    if (geometry->softcap > 0) {
        kernels->squash(scores.scores, args->scale / geometry->softcap);
        scores.scale = geometry->softcap;
    }
    kernels->softmax(&scores);

    /* From the first visible key, since a cache may hold anything where no query looks. */
    multiply_values(
        args, head,
        prt_submatrix(scores.scores, 0, part->rows, part->keys.first - first, part->keys.end - part->keys.first),
        part->keys.first, results);
    normalize(args, results, factors);
}

/* ---- Heads ---- */

/* Packs the keys or the values into `scratch`, if there are enough queries to repay that. */
static prt_panels as_b(const attention_args *args, prt_panels panels, prt_matrix source, float *scratch)
{
    if (source.column_stride == 1 && !args->packs)
        return prt_panels_in_place(panels, source);
    prt_pack_panels(prt_simd_processor(args->step), &panels, source, 1, 0, prt_panel_count(&panels), scratch);
    panels.data = scratch;
    return panels;
}

/* The heads of a group share what has been packed. A few queries take dot products with keys that are rows. */
static void begin_head(const attention_args *args, size_t number, head_state *head)
{
    const prt_attention_geometry *geometry = args->geometry;

    head->index = prt_attention_head(geometry, args->has_group_rows ? number * args->rows : number);
    head->tokens = prt_find_tokens(&args->step->call, &geometry->tokens, head->index.at[PRT_ITEM_AXIS]);

    const prt_matrix key = {prt_head_floats(&args->key, &head->index, 0), args->key.strides.column,
                            args->key.strides.row};
    const prt_matrix value = {prt_head_floats(&args->value, &head->index, 0), args->value.strides.row, 1};

    if (!args->packs && key.row_stride == 1)
        head->keys = args->keys;
    else if (key.data != head->key.data)
        head->keys = as_b(args, args->keys, key, head->packed_keys);
    if (value.data != head->value.data)
        head->values = as_b(args, args->values, value, head->packed_values);
    head->key = key;
    head->value = value;
}

static size_t block_size(const attention_args *args)
{
    return prt_saturating_multiply(PRT_MIN(args->rows, PRT_ATTENTION_MC), args->score_stride);
}

/* The workspace holds what the copies put there, and then each worker's own memory. */
static size_t copied_bytes(const prt_attention_geometry *geometry)
{
    return geometry->workspace_count * sizeof(float);
}

static float *own_scratch(const attention_args *args, size_t worker)
{
    const prt_step *step = args->step;
    const size_t each = (step->workspace_bytes - copied_bytes(args->geometry)) / prt_worker_count(&step->call);

    return (float *)((char *)step->workspace->data + copied_bytes(args->geometry) + worker * each);
}

/* Rows are counted over all heads. */
static void attend(void *data, size_t worker, size_t first, size_t end)
{
    const attention_args *args = data;
    const prt_processor *processor = prt_simd_processor(args->step);
    head_state head = {.packed_keys = own_scratch(args, worker)};
    block part;

    head.packed_values = head.packed_keys + prt_panels_size(processor, &args->keys);
    head.scores = head.packed_values + prt_panels_size(processor, &args->values);
    head.masks = head.scores + block_size(args);
    for (size_t number = first / args->rows; number * args->rows < end; number++) {
        const prt_range rows = prt_range_in_group(first, end, number, args->rows);
        const size_t mc = prt_round_up(prt_even_part(rows.end - rows.first, PRT_ATTENTION_MC), PRT_GEMM_MR);

        begin_head(args, number, &head);
        for (part.first = rows.first; part.first < rows.end; part.first += mc) {
            part.rows = PRT_MIN(rows.end - part.first, mc);
            attend_in_block(args, &head, &part);
        }
    }
}

/* Leaves the operands out. */
static attention_args describe(const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_processor *processor = prt_simd_processor(step);
    const bool has_group_rows = geometry->queries == 1 && geometry->batch[3] == 1 && !geometry->has_sink &&
                                prt_operand_strides(call, &geometry->key).batch[PRT_GROUP_AXIS] == 0 &&
                                prt_operand_strides(call, &geometry->value).batch[PRT_GROUP_AXIS] == 0;
    const size_t rows = has_group_rows ? geometry->batch[PRT_GROUP_AXIS] : geometry->queries;

    return (attention_args){.step = step,
                            .geometry = geometry,
                            .keys = prt_panels_for(processor, geometry->head_size, geometry->keys),
                            .values = prt_panels_for(processor, geometry->keys, geometry->value_head_size),
                            .score_stride = prt_round_up(geometry->keys, processor->lanes) + processor->lanes,
                            .has_group_rows = has_group_rows,
                            .rows = rows,
                            .packs = rows >= PRT_MIN_ROWS_TO_PACK};
}

static prt_status bind_attention(prt_step *step)
{
    const prt_processor *processor = prt_simd_processor(step);
    const attention_args args = describe(step);
    const size_t scores = prt_saturating_multiply(block_size(&args), args.geometry->keep.place == PRT_ABSENT ? 1 : 2);
    const size_t panels =
        prt_saturating_add(prt_panels_size(processor, &args.keys), prt_panels_size(processor, &args.values));

    PRT_TRY(prt_simd_reserve(step, prt_saturating_add(scores, panels)));
    step->workspace_bytes = prt_saturating_add(step->workspace_bytes, copied_bytes(args.geometry));
    return PRT_OK;
}

static prt_head_data locate(const attention_args *args, const prt_head_operand *operand, const prt_head_data *workspace)
{
    prt_head_data found = prt_locate_operand(&args->step->call, operand, workspace);

    if (args->has_group_rows && operand != &args->geometry->key && operand != &args->geometry->value)
        found.strides.row = found.strides.batch[PRT_GROUP_AXIS];
    return found;
}

static prt_status run_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const size_t sizes = geometry->head_size + geometry->value_head_size, heads = prt_attention_heads(geometry);
    const prt_head_data workspace = {.data = step->workspace->data, .type = PRT_FLOAT32};
    attention_args args = describe(step);

    for (size_t i = 0; i < geometry->copy_count; i++)
        PRT_TRY(prt_simd_copy_heads(step, &geometry->copies[i], &workspace));
    args.query = locate(&args, &geometry->query, &workspace);
    args.key = locate(&args, &geometry->key, &workspace);
    args.value = locate(&args, &geometry->value, &workspace);
    args.output = locate(&args, &geometry->output, NULL);
    args.mask = locate(&args, &geometry->mask, NULL);
    args.keep = locate(&args, &geometry->keep, NULL);
    args.sinks = locate(&args, &geometry->sinks, NULL);
    args.scale = (float)prt_attention_scale(&step->call);
    prt_simd_split_with_setup(
        step, heads * geometry->queries, args.has_group_rows ? args.rows : 1,
        heads * prt_attention_cycles(prt_simd_processor(step), geometry->queries, geometry->keys, sizes),
        args.packs ? prt_head_packing_cycles(geometry->keys, sizes) : 0, attend, &args);
    return PRT_OK;
}

const char *prt_simd_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "attention", .bind = bind_attention, .run = run_attention};
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_head_operand *operands[] = {&geometry->query, &geometry->value, &geometry->mask, &geometry->sinks};
    bool are_floats = true;

    if (geometry->scores.place != PRT_ABSENT)
        return "the simd kernel keeps no scores";
    if (prt_tensor_count(call->outputs[0]) == 0 || geometry->keys == 0 || geometry->head_size == 0)
        return "an input is empty";
    if (geometry->key.place == PRT_IN_INPUT)
        claim->inputs[geometry->key.index].layout = PRT_LAYOUT_ANY;
    for (size_t i = 0; i < PRT_COUNT(operands); i++)
        are_floats &= prt_simd_request_rows(call, operands[i], claim);
    prt_simd_request_rows(call, &geometry->keep, claim);
    for (size_t i = 0; i < geometry->copy_count; i++)
        are_floats &= prt_simd_request_head_copy(call, &geometry->copies[i], claim);
    claim->kernel = &kernel;
    claim->outputs[0] = prt_request_attended(call);
    return are_floats ? NULL : "the simd kernel is for float32";
}

PRT_CLAIM(ATTENTION, prt_simd_claim_attention);

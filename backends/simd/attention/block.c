/* Which keys a block of queries sees, the softmax of its scores, and its memory. */
#include "backends/simd/attention/block.h"

#include <math.h>
#include <string.h>

/* Beside a key whose mask is above this, one whose mask is below has no weight, whatever their scores. */
#define HIDING_MASK (-1e30F)
#define SHOWING_MASK (-1e20F)

/* ---- Which keys a block sees ---- */

static void join_visible(prt_query_block *part)
{
    part->keys = (prt_key_range){.first = SIZE_MAX};
    for (size_t row = 0; row < part->rows; row++)
        if (part->visible[row].first < part->visible[row].end)
            part->keys = (prt_key_range){PRT_MIN(part->keys.first, part->visible[row].first),
                                         PRT_MAX(part->keys.end, part->visible[row].end)};
    part->keys.first = PRT_MIN(part->keys.first, part->keys.end);
}

/* Makes one row of floats of the mask and of `keep`, for the block's keys. */
static void combine_masks(const prt_attention_args *args, const prt_attended_head *head, const prt_query_block *part,
                          size_t row, float *target)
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

static prt_matrix find_mask(const prt_attention_args *args, const prt_attended_head *head, const prt_query_block *part)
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

void prt_find_block_keys(const prt_attention_args *args, const prt_attended_head *head, prt_key_range range,
                         prt_query_block *part)
{
    for (size_t row = 0; row < part->rows; row++) {
        const prt_key_range all =
            prt_visible_keys(args->geometry, head->tokens, args->has_group_rows ? 0 : part->first + row);
        const prt_key_range own = {PRT_MAX(all.first, range.first), PRT_MIN(all.end, range.end)};

        part->visible[row] = own.first < own.end ? own : (prt_key_range){0};
    }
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

/* ---- Its weights and results ---- */

prt_out_matrix prt_weigh_block(const prt_attention_args *args, const prt_attended_head *head, size_t first,
                               prt_query_block *part)
{
    const prt_attention_geometry *geometry = args->geometry;
    const prt_attention_kernels *kernels = prt_attention_kernels_for(prt_simd_isa(args->step));
    prt_scores_args scores = {.scores = {.data = head->scores + first,
                                         .row_stride = (ptrdiff_t)args->score_stride,
                                         .rows = part->rows,
                                         .columns = part->keys.end - first},
                              .mask = part->mask.data ? prt_matrix_at(part->mask, 0, first) : part->mask,
                              .visible = part->visible,
                              .scale = args->scale,
                              .replaces = prt_replaces_dropped(args->geometry),
                              .sink = geometry->has_sink ? 0 : -INFINITY,
                              .factors = part->factors,
                              .maxima = part->maxima};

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
    return prt_submatrix(scores.scores, 0, part->rows, part->keys.first - first, part->keys.end - part->keys.first);
}

prt_out_matrix prt_block_results(const prt_attention_args *args, const prt_head_index *head, size_t first, size_t rows)
{
    return (prt_out_matrix){.data = prt_head_floats(&args->output, head, first),
                            .row_stride = args->output.strides.row,
                            .rows = rows,
                            .columns = args->geometry->value_head_size};
}

void prt_zero_results(prt_out_matrix results)
{
    for (size_t row = 0; row < results.rows; row++)
        memset(results.data + (ptrdiff_t)row * results.row_stride, 0, results.columns * sizeof(float));
}

void prt_normalize_results(const prt_attention_args *args, prt_out_matrix results, const float *factors)
{
    const prt_undefined_rows rule = args->geometry->undefined_rows;

    prt_elementwise_kernels_for(prt_simd_isa(args->step))
        ->functions[PRT_MUL](
            &(prt_elementwise_args){.target = results, .x = prt_as_input(results), .y = {factors, 1, 0}});
    for (size_t row = 0; row < results.rows && rule != PRT_ROWS_STAY_NAN; row++)
        if (isinf(factors[row]) || (isnan(factors[row]) && rule == PRT_NAN_ROWS_ARE_ZERO))
            memset(results.data + (ptrdiff_t)row * results.row_stride, 0, results.columns * sizeof(float));
}

/* ---- The workspace ---- */

static size_t common_floats(const prt_step *step, size_t shared_floats)
{
    return prt_saturating_add(PRT_GEOMETRY(&step->call, prt_attention_geometry)->workspace_count,
                              prt_round_up(shared_floats, PRT_ALIGNMENT));
}

prt_status prt_reserve_attention(prt_step *step, size_t shared_floats, size_t own_floats)
{
    PRT_TRY(prt_simd_reserve(step, own_floats));
    step->workspace_bytes = prt_saturating_add(
        step->workspace_bytes, prt_saturating_multiply(common_floats(step, shared_floats), sizeof(float)));
    return PRT_OK;
}

float *prt_attention_scratch(const prt_attention_args *args, size_t shared_floats, size_t worker)
{
    const prt_step *step = args->step;
    const size_t common = common_floats(step, shared_floats);
    const size_t each = (step->workspace_bytes / sizeof(float) - common) / prt_worker_count(&step->call);

    return (float *)step->workspace->data + common + worker * each;
}

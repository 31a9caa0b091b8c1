/* What attention's kernels share, and the reference kernel, which takes one query at a time in double precision. */
#include "kernels/ops/attention/attention.h"

#include <math.h>

#include "kernels/ops/common/doubles.h"

prt_head_index prt_attention_head(const prt_attention_geometry *geometry, size_t number)
{
    prt_head_index head;

    for (size_t axis = PRT_HEAD_BATCH_AXES; axis-- > 0;) {
        head.at[axis] = number % geometry->batch[axis];
        number /= geometry->batch[axis];
    }
    return head;
}

double prt_attention_scale(const prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    double scale = geometry->factor;

    for (size_t i = 0; i < PRT_MAX_SCALES; i++) {
        const prt_tensor *given = prt_operand_tensor(call, &geometry->scales[i]);

        if (given)
            scale *= i == 0 && geometry->first_scale_divides ? 1 / prt_get_double(given, 0) : prt_get_double(given, 0);
    }
    return scale;
}

prt_key_range prt_visible_keys(const prt_attention_geometry *geometry, prt_item_tokens tokens, size_t query)
{
    const int64_t position = tokens.first + (int64_t)query;
    const int64_t count = (int64_t)PRT_MIN(tokens.count, geometry->keys - geometry->masked_keys);
    const int64_t end = geometry->right_window < count - position ? position + geometry->right_window + 1 : count;
    const int64_t first = geometry->left_window < position ? position - geometry->left_window : 0;

    return first < end ? (prt_key_range){(size_t)first, (size_t)end} : (prt_key_range){0};
}

bool prt_keeps_key(prt_keep_kind kind, const prt_head_data *keep, const prt_head_index *head, size_t query, size_t key)
{
    if (kind == PRT_KEEP_NONZERO || kind == PRT_KEEP_ZERO)
        return (prt_head_integer(keep, head, query, key) != 0) == (kind == PRT_KEEP_NONZERO);
    return (int64_t)key < prt_head_integer(keep, head, 0, 0) &&
           (kind == PRT_KEEP_BEFORE || (int64_t)key >= prt_head_integer(keep, head, 0, 1));
}

size_t prt_attention_reduction_length(const prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    return geometry->keys + geometry->keys * geometry->head_size / PRT_MAX(geometry->value_head_size, 1);
}

/* ---- The reference kernel ---- */

typedef struct reference {
    const prt_attention_geometry *geometry;
    prt_head_data query, key, value, output, mask, keep, sinks, reported;
    double scale;
    prt_type sum_type;
    size_t reported_keys;

    /* One head, and one of its queries. */
    prt_head_index head;
    double *keys, *values;
    double *row, *scores, *sums; /* the scores have one more place, for the sink */
} reference;

static void load_rows(const prt_head_data *operand, const prt_head_index *head, size_t first, size_t rows,
                      size_t columns, double *target)
{
    for (size_t row = first; row < first + rows; row++)
        for (size_t column = 0; column < columns; column++)
            *target++ = prt_head_double(operand, head, row, column);
}

static void store_row(const prt_head_data *operand, const prt_head_index *head, size_t row, size_t columns,
                      const double *source)
{
    for (size_t column = 0; column < columns; column++)
        prt_store_double(prt_head_element(operand, head, row, column), operand->type, 0, source[column]);
}

static void report(const reference *state, prt_score_stage stage, size_t query)
{
    if (state->reported.data && state->geometry->reported_stage == stage)
        store_row(&state->reported, &state->head, query, state->reported_keys, state->scores);
}

static void find_scores(const reference *state, size_t query)
{
    const prt_attention_geometry *geometry = state->geometry;

    load_rows(&state->query, &state->head, query, 1, geometry->head_size, state->row);
    for (size_t key = 0; key < geometry->keys; key++) {
        double sum = 0;

        for (size_t i = 0; i < geometry->head_size; i++)
            sum += state->row[i] * state->keys[key * geometry->head_size + i];
        state->scores[key] = sum * state->scale;
    }
    report(state, PRT_AFTER_MATMUL, query);
    for (size_t key = 0; key < geometry->keys && geometry->softcap > 0; key++)
        state->scores[key] = geometry->softcap * tanh(state->scores[key] / geometry->softcap);
    report(state, PRT_AFTER_SOFTCAP, query);
}

/* A mask is added as Add would add it: next to -3e38, a score has no weight left. Returns whether the masks leave
 * a key, whatever its score. */
static bool mask_scores(const reference *state, size_t query, prt_key_range visible)
{
    const prt_attention_geometry *geometry = state->geometry;
    bool has_key = false;

    for (size_t key = 0; key < geometry->keys; key++)
        if (key < visible.first || key >= visible.end)
            state->scores[key] = geometry->hidden_score;
    for (size_t key = visible.first; key < visible.end; key++) {
        double bias = state->mask.data ? prt_head_double(&state->mask, &state->head, query, key) : 0;

        if (state->keep.data && !prt_keeps_key(geometry->keep_kind, &state->keep, &state->head, query, key)) {
            bias += geometry->dropped_score;
            if (prt_replaces_dropped(geometry))
                state->scores[key] = 0;
        }
        if (bias != 0)
            state->scores[key] = prt_round_to_type(state->scores[key] + bias, state->sum_type);
        has_key |= bias != -INFINITY;
    }
    report(state, PRT_AFTER_MASK, query);
    for (size_t key = 0; key < geometry->keys; key++)
        if (key < visible.first || key >= visible.end)
            state->scores[key] = -INFINITY;
    return has_key;
}

static void attend(const reference *state, size_t query, prt_key_range visible)
{
    const prt_attention_geometry *geometry = state->geometry;
    const size_t size = geometry->value_head_size;

    find_scores(state, query);

    const bool has_key = mask_scores(state, query, visible);

    state->scores[geometry->keys] = state->sinks.data ? prt_head_double(&state->sinks, &state->head, 0, 0) : 0;
    prt_softmax_rows(state->scores, 1, geometry->keys + geometry->has_sink);
    for (size_t key = 0; key < geometry->keys; key++)
        if ((geometry->undefined_rows == PRT_MASKED_ROWS_ARE_ZERO && !has_key) ||
            (geometry->undefined_rows == PRT_NAN_ROWS_ARE_ZERO && isnan(state->scores[key])))
            state->scores[key] = 0;
    report(state, PRT_AFTER_SOFTMAX, query);
    for (size_t i = 0; i < size; i++)
        state->sums[i] = 0;
    for (size_t key = visible.first; key < visible.end; key++)
        for (size_t i = 0; i < size; i++)
            state->sums[i] += state->scores[key] * state->values[key * size + i];
    store_row(&state->output, &state->head, query, size, state->sums);
}

prt_status prt_run_attention(prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_head_data workspace = {.data = prt_scratch_matrix(call, 1, geometry->workspace_count),
                                     .type = PRT_FLOAT64};
    reference state = {.geometry = geometry,
                       .query = prt_locate_operand(call, &geometry->query, &workspace),
                       .key = prt_locate_operand(call, &geometry->key, &workspace),
                       .value = prt_locate_operand(call, &geometry->value, &workspace),
                       .output = prt_locate_operand(call, &geometry->output, NULL),
                       .mask = prt_locate_operand(call, &geometry->mask, NULL),
                       .keep = prt_locate_operand(call, &geometry->keep, NULL),
                       .sinks = prt_locate_operand(call, &geometry->sinks, NULL),
                       .reported = prt_locate_operand(call, &geometry->scores, NULL),
                       .scale = prt_attention_scale(call),
                       .sum_type = call->inputs[0]->type == PRT_FLOAT64 ? PRT_FLOAT64 : PRT_FLOAT32,
                       .keys = prt_scratch_matrix(call, geometry->keys, geometry->head_size),
                       .values = prt_scratch_matrix(call, geometry->keys, geometry->value_head_size),
                       .row = prt_scratch_matrix(call, 1, geometry->head_size),
                       .scores = prt_scratch_matrix(call, 1, geometry->keys + 1),
                       .sums = prt_scratch_matrix(call, 1, geometry->value_head_size)};

    if (!workspace.data || !state.keys || !state.values || !state.row || !state.scores || !state.sums)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < geometry->copy_count; i++)
        PRT_TRY(prt_run_head_copy(call, &geometry->copies[i], &workspace));

    const prt_tensor *reported = prt_operand_tensor(call, &geometry->scores);
    if (prt_tensor_count(call->outputs[0]) == 0 && (!reported || prt_tensor_count(reported) == 0))
        return PRT_OK;
    state.reported_keys = reported ? (size_t)reported->shape.dims[3] : 0;
    for (size_t number = 0; number < prt_attention_heads(geometry); number++) {
        state.head = prt_attention_head(geometry, number);

        const prt_item_tokens tokens = prt_find_tokens(call, &geometry->tokens, state.head.at[PRT_ITEM_AXIS]);

        load_rows(&state.key, &state.head, 0, geometry->keys, geometry->head_size, state.keys);
        load_rows(&state.value, &state.head, 0, geometry->keys, geometry->value_head_size, state.values);
        for (size_t query = 0; query < geometry->queries; query++)
            attend(&state, query, prt_visible_keys(geometry, tokens, query));
    }
    return PRT_OK;
}

/* Attention with one query for each head, as in decoding. The cache is read once, at the memory's rate.
 *
 * A model may have fewer heads of keys than there are threads, so the keys are cut into spans as well. Each span gets a
 * softmax of its own, and their results are then merged by their maxima. */
#include "backends/simd/attention/block.h"
#include "kernels/simd/attention/cache_products.h"

#include <math.h>

enum {
    MIN_SPAN = 128,
    BYTES_PER_CYCLE = 8, /* from memory */
    FIRST_LINES = 32     /* that are asked for at once when a task begins */
};

/* The results of a span, for one query. They are followed by its `value_head_size` weighted sums. */
enum { MAXIMUM, WEIGHT, SEES_KEYS, SUMMARY_FLOATS = PRT_MAX_LANES };

typedef struct one_query {
    const prt_attention_args *args;
    size_t matrices, spans, span_keys;
    size_t partial_stride, partial_floats; /* of one query in one span, and of all. With one span there are none */
} one_query;

/* As few spans as give each thread the same number. A sink must be counted only once, so it allows just one. */
static one_query divide(const prt_attention_args *args)
{
    const prt_attention_geometry *geometry = args->geometry;
    const size_t workers = prt_worker_count(&args->step->call);
    const size_t max_spans = geometry->has_sink ? 1 : PRT_MIN(geometry->keys / MIN_SPAN, workers);
    one_query work = {.args = args,
                      .matrices = prt_attention_heads(geometry) / args->rows,
                      .spans = 1,
                      .partial_stride = SUMMARY_FLOATS + geometry->value_head_size};

    while (work.spans < max_spans && work.matrices * work.spans % workers != 0)
        work.spans++;
    work.span_keys = prt_round_up(prt_divide_up(geometry->keys, work.spans), PRT_MAX_LANES);
    work.partial_floats = work.spans > 1 ? work.matrices * work.spans * args->rows * work.partial_stride : 0;
    return work;
}

static float *partial_results(const one_query *work, size_t task)
{
    const prt_attention_args *args = work->args;

    return (float *)args->step->workspace->data + args->geometry->workspace_count +
           task * args->rows * work->partial_stride;
}

static prt_head_index head_of(const one_query *work, size_t task)
{
    return prt_attention_head(work->args->geometry, task / work->spans * work->args->rows);
}

static const char *first_key_of(const one_query *work, size_t task)
{
    const prt_head_index head = head_of(work, task);
    const size_t key = PRT_MIN(task % work->spans * work->span_keys, work->args->geometry->keys - 1);

    return prt_head_element(&work->args->key, &head, key, 0);
}

static prt_cache_rows rows_of(const prt_head_data *operand, const prt_head_index *head, prt_key_range keys, size_t size)
{
    return (prt_cache_rows){.data = prt_head_element(operand, head, keys.first, 0),
                            .pitch = operand->strides.row * (ptrdiff_t)prt_type_size(operand->type),
                            .count = keys.end - keys.first,
                            .size = size,
                            .is_half = operand->type == PRT_FLOAT16};
}

/* Leaves the weighted sums, which are not yet normalized. `next` is where the worker will read afterwards. */
static void weigh_span(const prt_attention_args *args, const prt_attended_head *head, prt_query_block *part,
                       const char *next, prt_out_matrix sums)
{
    const prt_cache_kernels *kernels = prt_cache_kernels_for(prt_simd_isa(args->step));
    prt_cache_rows keys = rows_of(&args->key, &head->index, part->keys, args->geometry->head_size);
    prt_cache_rows values = rows_of(&args->value, &head->index, part->keys, args->geometry->value_head_size);

    keys.next = values.data;
    values.next = next;
    kernels->score(&keys, (prt_matrix){prt_head_floats(&args->query, &head->index, 0), args->query.strides.row, 1},
                   (prt_out_matrix){.data = head->scores + part->keys.first,
                                    .row_stride = (ptrdiff_t)args->score_stride,
                                    .rows = part->rows,
                                    .columns = keys.count});
    kernels->weigh(&values, prt_as_input(prt_weigh_block(args, head, part->keys.first, part)), sums);
}

static void attend_in_span(const one_query *work, size_t task, const char *next, prt_attended_head *head)
{
    const prt_attention_args *args = work->args;
    const size_t first = task % work->spans * work->span_keys;
    prt_query_block part;

    part.first = 0;
    part.rows = args->rows;
    head->index = head_of(work, task);
    head->tokens = prt_find_tokens(&args->step->call, &args->geometry->tokens, head->index.at[PRT_ITEM_AXIS]);
    prt_find_block_keys(args, head, (prt_key_range){first, first + work->span_keys}, &part);

    const bool sees_keys = part.keys.first < part.keys.end;
    prt_out_matrix sums = prt_block_results(args, &head->index, 0, args->rows);
    if (work->spans > 1) {
        sums.data = partial_results(work, task) + SUMMARY_FLOATS;
        sums.row_stride = (ptrdiff_t)work->partial_stride;
    }
    if (sees_keys)
        weigh_span(args, head, &part, next, sums);
    else
        prt_zero_results(sums);
    if (work->spans == 1 && sees_keys)
        prt_normalize_results(args, sums, part.factors);
    for (size_t row = 0; row < args->rows && work->spans > 1; row++) {
        float *summary = partial_results(work, task) + row * work->partial_stride;

        summary[SEES_KEYS] = sees_keys;
        summary[MAXIMUM] = sees_keys ? part.maxima[row] : -INFINITY;
        summary[WEIGHT] = sees_keys ? 1 / part.factors[row] : 0;
    }
}

static void attend_in_spans(void *data, size_t worker, size_t first, size_t end)
{
    const one_query *work = data;
    prt_attended_head head = {.scores = prt_attention_scratch(work->args, work->partial_floats, worker)};
    const uintptr_t first_key = (uintptr_t)first_key_of(work, first);

    for (size_t line = 0; line < FIRST_LINES; line++)
        __builtin_prefetch((const void *)(first_key + line * PRT_ALIGNMENT)); // NOLINT(performance-no-int-to-ptr)
    head.masks = head.scores + prt_block_size(work->args);
    for (size_t task = first; task < end; task++)
        attend_in_span(work, task, first_key_of(work, PRT_MIN(task + 1, end - 1)), &head);
}

/* A span without weight is left out, since its values may be anything. */
static void merge_spans(const one_query *work, size_t matrix, size_t row)
{
    const prt_attention_args *args = work->args;
    const prt_head_index head = head_of(work, matrix * work->spans);
    const prt_out_matrix result = prt_block_results(args, &head, row, 1);
    const float *first = partial_results(work, matrix * work->spans) + row * work->partial_stride;
    const size_t step = args->rows * work->partial_stride;
    float maximum = -INFINITY, total = 0;
    bool sees_keys = false;

    for (const float *span = first; span < first + work->spans * step; span += step) {
        maximum = fmaxf(maximum, span[MAXIMUM]);
        sees_keys |= span[SEES_KEYS] != 0;
    }
    prt_zero_results(result);
    if (!sees_keys)
        return;
    for (const float *span = first; span < first + work->spans * step; span += step) {
        const float share = expf(span[MAXIMUM] - maximum), weight = share * span[WEIGHT];

        total += weight;
        for (size_t i = 0; i < result.columns && weight != 0; i++)
            result.data[i] += share * span[SUMMARY_FLOATS + i];
    }
    prt_normalize_results(args, result, &(float){1 / total});
}

prt_status prt_bind_one_query(prt_step *step, const prt_attention_args *args)
{
    return prt_reserve_attention(step, divide(args).partial_floats, prt_saturating_multiply(prt_block_size(args), 2));
}

void prt_run_one_query(const prt_attention_args *args)
{
    const prt_attention_geometry *geometry = args->geometry;
    one_query work = divide(args);
    const size_t row_bytes = geometry->head_size * prt_type_size(args->key.type) +
                             geometry->value_head_size * prt_type_size(args->value.type);
    const size_t cycles = work.matrices * geometry->keys * row_bytes / BYTES_PER_CYCLE;

    /* One task for each thread keeps its reads in one stream. */
    prt_simd_split_with_setup(args->step, work.matrices * work.spans, 1, cycles, cycles, attend_in_spans, &work);
    for (size_t matrix = 0; matrix < work.matrices && work.spans > 1; matrix++)
        for (size_t row = 0; row < args->rows; row++)
            merge_spans(&work, matrix, row);
}

/* A windowed cache is spread out to a row for each position, attended to as an ordinary one, and cut back.
 *
 * It has room for C tokens, and drops C - window + 1 of them at once whenever it is full. Its rows begin with the
 * oldest token that it still holds. What the rows after the newest hold is not specified. */
#include "kernels/ops/attention/windowed_cache.h"

#include <inttypes.h>

#include "kernels/ops/lowered/emit.h"

enum { QUERY, KEY, PAST_KEY = 3, PAST_VALUE, LAST_POSITIONS, TOTAL, MAX_INPUTS = 17 };
enum { RESULT, PRESENT_KEY, PRESENT_VALUE, SCORES, OUTPUT_COUNT };
enum { ROW_AXIS = 2 };

/* ---- EvictedTokens: how many tokens the cache drops at once ---- */

static prt_status parse_evicted(prt_parse *parse)
{
    *(int64_t *)parse->params = prt_attribute_int(parse, "local_window_size", -1);
    return PRT_OK;
}

static prt_status infer_evicted(prt_call *call)
{
    const int64_t window = *PRT_PARAMS(call, int64_t);

    PRT_TRY(prt_expect_rank(call, 0, "past_key", 4, 4));
    if (call->inputs[0]->shape.dims[ROW_AXIS] < window)
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "its sliding_window_cache has %" PRId64 " rows, but needs at least the window's %" PRId64,
                        call->inputs[0]->shape.dims[ROW_AXIS], window);
    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){0});
}

static prt_status run_evicted(prt_call *call)
{
    prt_set_integer(call->outputs[0], 0, call->inputs[0]->shape.dims[ROW_AXIS] - *PRT_PARAMS(call, int64_t) + 1);
    return PRT_OK;
}

static prt_update describe_window(const prt_node *node, size_t output)
{
    (void)output;
    return (prt_update){.kind = PRT_UPDATE_SLIDES, .axis = ROW_AXIS, .window = *(const int64_t *)node->params};
}

PRT_OPERATOR(internal, EvictedTokens, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_READS_SHAPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(int64_t), .parse = parse_evicted,
             .infer = infer_evicted, .run = run_evicted, .describe_update = describe_window);

/* ---- Lowering ---- */

/* The numbers are int64. */
typedef struct windowed_cache {
    prt_lowering *lowering;
    prt_value_id zero, one, capacity, evicted;
    prt_value_id heads; /* the shape [items, heads, 1, 1] */
} windowed_cache;

static prt_value_id emit_int64(prt_lowering *lowering, prt_value_id value)
{
    prt_set_int(lowering, "to", PRT_INT64);
    return PRT_EMIT(lowering, "Cast", value);
}

static prt_value_id emit_length(prt_lowering *lowering, prt_value_id value, int axis)
{
    const prt_value_id shape = PRT_EMIT(lowering, "Shape", value);

    return PRT_EMIT(lowering, "Gather", shape, prt_emit_scalar(lowering, PRT_INT64, axis));
}

/* The position in row 0, once the cache has taken so many tokens. */
static prt_value_id emit_oldest(const windowed_cache *cache, prt_value_id tokens)
{
    prt_lowering *lowering = cache->lowering;
    const prt_value_id margin = PRT_EMIT(lowering, "Sub", cache->evicted, cache->one);
    prt_value_id excess = PRT_EMIT(lowering, "Sub", tokens, cache->capacity);

    excess = PRT_EMIT(lowering, "Max", excess, cache->zero);
    excess = PRT_EMIT(lowering, "Add", excess, margin);
    return PRT_EMIT(lowering, "Mul", PRT_EMIT(lowering, "Div", excess, cache->evicted), cache->evicted);
}

/* `count` numbers from each item's `first` on, as [items, 1, count, 1]. */
static prt_value_id emit_sequence(const windowed_cache *cache, prt_value_id first, prt_value_id count)
{
    prt_lowering *lowering = cache->lowering;
    const prt_value_id range = PRT_EMIT(lowering, "Range", cache->zero, count, cache->one);
    const prt_value_id column = PRT_EMIT(lowering, "Reshape", range, PRT_EMIT_INTS(lowering, -1, 1));

    return PRT_EMIT(lowering, "Add", column, first);
}

/* Indices for emit_rows: those rows of every head, clamped to the `length` that there is. */
static prt_value_id emit_indices(const windowed_cache *cache, prt_value_id rows, prt_value_id length)
{
    prt_lowering *lowering = cache->lowering;
    const prt_value_id last = PRT_EMIT(lowering, "Sub", length, cache->one);

    rows = PRT_EMIT(lowering, "Max", rows, cache->zero);
    rows = PRT_EMIT(lowering, "Min", rows, last);
    return PRT_EMIT(lowering, "Expand", rows, cache->heads);
}

static prt_value_id emit_rows(prt_lowering *lowering, prt_value_id output, prt_value_id source, prt_value_id indices)
{
    prt_set_int(lowering, "batch_dims", ROW_AXIS);
    return PRT_EMIT_INTO(lowering, output, "GatherND", source, indices);
}

static windowed_cache describe_cache(prt_lowering *lowering, prt_value_id past)
{
    windowed_cache cache = {.lowering = lowering, .evicted = prt_emit_value(lowering)};
    const prt_value_id ones = PRT_EMIT_INTS(lowering, 1, 1);

    cache.zero = prt_emit_scalar(lowering, PRT_INT64, 0);
    cache.one = prt_emit_scalar(lowering, PRT_INT64, 1);
    PRT_PASS_ATTRIBUTES(lowering, "local_window_size");
    prt_emit_node(lowering, PRT_DOMAIN_internal, "EvictedTokens", PRT_VALUES(past), PRT_VALUES(cache.evicted));
    cache.capacity = emit_length(lowering, past, ROW_AXIS);
    prt_set_int(lowering, "end", ROW_AXIS);

    const prt_value_id leading = PRT_EMIT(lowering, "Shape", past);
    prt_set_int(lowering, "axis", 0);
    cache.heads = PRT_EMIT(lowering, "Concat", leading, ones);
    return cache;
}

/* The shape [size of a head]. A blank state does not know that, and has one column of zeros, which is stretched. */
static prt_value_id emit_head_size(prt_lowering *lowering, const prt_value_id *inputs)
{
    const int64_t key_heads = inputs[KEY] == PRT_NO_VALUE ? prt_attribute_int(&lowering->parse, "kv_num_heads", 0) : 0;
    const double heads = (double)prt_attribute_int(&lowering->parse, "num_heads", 1) + 2 * (double)key_heads;
    const prt_value_id width = emit_length(lowering, inputs[QUERY], -1);
    const prt_value_id size = PRT_EMIT(lowering, "Div", width, prt_emit_scalar(lowering, PRT_INT64, PRT_MAX(heads, 1)));

    return PRT_EMIT(lowering, "Reshape", size, PRT_EMIT_INTS(lowering, 1));
}

prt_status prt_lower_windowed_cache(prt_lowering *lowering)
{
    prt_value_id inputs[MAX_INPUTS], outputs[OUTPUT_COUNT];

    if (!prt_attribute_flag(&lowering->parse, "sliding_window_cache", false))
        return PRT_OK;
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        inputs[i] = prt_lowered_input(lowering, i);
        if (inputs[i] == PRT_NO_VALUE && i >= PAST_KEY && i <= TOTAL)
            return prt_fail(lowering->parse.error, PRT_INVALID_MODEL,
                            "a sliding_window_cache needs a past and its lengths");
    }
    if (prt_attribute_int(&lowering->parse, "local_window_size", -1) < 1)
        return prt_fail(lowering->parse.error, PRT_INVALID_MODEL, "a sliding_window_cache needs a local_window_size");

    const windowed_cache cache = describe_cache(lowering, inputs[PAST_KEY]);
    const prt_value_id total = PRT_EMIT(lowering, "Squeeze", emit_int64(lowering, inputs[TOTAL]));
    const prt_value_id last = emit_int64(lowering, inputs[LAST_POSITIONS]);
    const prt_value_id by_item = PRT_EMIT(lowering, "Reshape", last, PRT_EMIT_INTS(lowering, -1, 1, 1, 1));
    const prt_value_id tokens = PRT_EMIT(lowering, "Add", by_item, cache.one);
    const prt_value_id earlier = PRT_EMIT(lowering, "Sub", tokens, emit_length(lowering, inputs[QUERY], 1));
    const prt_value_id origin = PRT_EMIT(lowering, "Neg", emit_oldest(&cache, earlier));
    const prt_value_id spread = emit_indices(&cache, emit_sequence(&cache, origin, total), cache.capacity);
    const prt_value_id positions = emit_sequence(&cache, emit_oldest(&cache, tokens), cache.capacity);
    const prt_value_id head_size = emit_head_size(lowering, inputs);
    const prt_value_id kept = emit_indices(&cache, positions, total);

    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        outputs[i] =
            i == PRESENT_KEY || i == PRESENT_VALUE ? prt_emit_value(lowering) : prt_lowered_output(lowering, i);
    for (size_t i = PAST_KEY; i <= PAST_VALUE; i++)
        inputs[i] = emit_rows(lowering, PRT_NO_VALUE, PRT_EMIT(lowering, "Expand", inputs[i], head_size), spread);
    PRT_PASS_ATTRIBUTES(lowering, "num_heads", "kv_num_heads", "scale", "local_window_size", "softcap", "causal",
                        "do_rotary", "rotary_interleaved", "smooth_softmax", "qk_output", "k_quant_type",
                        "v_quant_type");
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "GroupQueryAttention",
                  (prt_values){inputs, lowering->parse.node->input_count}, (prt_values){outputs, OUTPUT_COUNT});
    for (size_t i = PRESENT_KEY; i <= PRESENT_VALUE; i++)
        if (prt_lowered_output(lowering, i) != PRT_NO_VALUE)
            emit_rows(lowering, prt_lowered_output(lowering, i), outputs[i], kept);
    return PRT_OK;
}

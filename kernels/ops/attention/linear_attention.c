/* LinearAttention and CausalConvWithState, which carry a state from one call to the next. */
#include "kernels/ops/attention/heads.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

#include <inttypes.h>
#include <math.h>

/* ---- LinearAttention ---- */

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE };
enum { ANSWERS, PRESENT_STATE, STATES };

/* An update rule is a set of these. */
enum { GATED = 1, DELTA = 2 };

typedef struct linear_params {
    int64_t query_heads, key_heads, value_heads;
    int rule;
    float scale;
} linear_params;

static prt_status parse_value_heads(prt_parse *parse)
{
    linear_params *params = parse->params;
    const int64_t given = parse->opset >= 29 ? prt_attribute_int(parse, "v_num_heads", 0) : 0;

    params->value_heads = given == 0 ? params->key_heads : given;
    if (given != 0 && (given < 0 || params->key_heads < 1 || given % params->key_heads != 0))
        return prt_fail(parse->error, PRT_INVALID_MODEL,
                        "v_num_heads is %" PRId64 ", but must be a positive multiple of kv_num_heads", given);
    if (given != 0 && params->query_heads != params->key_heads)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "with v_num_heads, q_num_heads must equal kv_num_heads");
    return PRT_OK;
}

static prt_status parse_linear_attention(prt_parse *parse)
{
    static const char *const rules[] = {"linear", [GATED] = "gated", [DELTA] = "delta", "gated_delta", NULL};
    linear_params *params = parse->params;

    params->query_heads = prt_attribute_int(parse, "q_num_heads", 0);
    params->key_heads = prt_attribute_int(parse, "kv_num_heads", 0);
    params->rule = prt_attribute_choice(parse, "update_rule", rules, GATED | DELTA);
    params->scale = prt_attribute_float(parse, "scale", 0);
    prt_has_attribute(parse, "chunk_size");
    PRT_TRY(prt_require_attribute(parse, "q_num_heads"));
    PRT_TRY(prt_require_attribute(parse, "kv_num_heads"));
    if (parse->opset < 29 && parse->node->output_count > STATES)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "the output states exists from opset 29");
    return parse_value_heads(parse);
}

/* There is a state for each head of V. Either several heads of Q read one state, or several states share a head of Q
 * and K. */
static size_t states_for_each_key(const prt_grouped_heads *heads)
{
    return heads->value.heads / heads->key.heads;
}

static prt_heads answer_heads(const prt_grouped_heads *heads)
{
    prt_heads answers = prt_attended_heads(heads);

    answers.heads *= states_for_each_key(heads);
    return answers;
}

/* A gate has a row for each token, of one entry for each head or of `other_width`. */
static prt_status check_gate(prt_call *call, size_t index, const char *what, int rule, int64_t other_width)
{
    const linear_params *params = call->params;
    const prt_tensor *gate = prt_input(call, index);
    prt_shape shape = call->inputs[KEY]->shape;

    if (!gate != !(params->rule & rule))
        return prt_fail(call->error, PRT_INVALID_MODEL, "this update_rule %s the input %s", gate ? "forbids" : "needs",
                        what);
    shape.dims[2] =
        gate && gate->shape.rank == 3 && gate->shape.dims[2] == other_width ? other_width : params->value_heads;
    return prt_expect_operand(call, index, what, &shape);
}

static prt_status infer_linear_attention(prt_call *call)
{
    const linear_params *params = call->params;
    const prt_tensor *past = prt_input(call, PAST_STATE);
    prt_grouped_heads *heads = call->geometry;

    for (size_t index = QUERY; index <= VALUE; index++)
        PRT_TRY(prt_expect_rank(call, index, "each of query, key and value", 3, 3));
    PRT_TRY(prt_read_grouped_heads(call, params->query_heads, params->key_heads, params->value_heads, heads));
    if (heads->query.length != heads->key.length)
        return prt_fail(call->error, PRT_INVALID_MODEL, "query has %zu tokens, but key has %zu", heads->query.length,
                        heads->key.length);

    const prt_type state_type = (past ? past : call->inputs[QUERY])->type;
    const prt_heads answers = answer_heads(heads);
    const prt_shape shape = prt_heads_shape(&answers);
    const prt_shape state =
        prt_heads_shape(&(prt_heads){heads->key.batch, heads->value.heads, heads->key.size, heads->value.size, false});
    const prt_shape states = {5, {state.dims[0], shape.dims[1], state.dims[1], state.dims[2], state.dims[3]}};
    const prt_shape decays =
        prt_heads_shape(&(prt_heads){.heads = heads->value.heads, .size = heads->key.size, .is_packed = true});

    PRT_TRY(check_gate(call, DECAY, "decay", GATED, decays.dims[2]));
    PRT_TRY(check_gate(call, RATE, "beta", DELTA, 1));
    PRT_TRY(prt_expect_type(call, PAST_STATE, "past_state", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_shape(call, past, "past_state", &state));
    PRT_TRY(prt_set_output(call, ANSWERS, call->inputs[QUERY]->type, &shape));
    PRT_TRY(prt_set_output(call, PRESENT_STATE, state_type, &state));
    return prt_set_output(call, STATES, state_type, &states);
}

/* One column of the state, weighted by the vector at `start`. */
static double read_state(const prt_grouped_heads *heads, const double *column, const prt_tensor *vectors, size_t start)
{
    double sum = 0;

    for (size_t row = 0; row < heads->key.size; row++)
        sum += prt_get_double(vectors, start + row) * column[row * heads->value.size];
    return sum;
}

/* `state` is this head's [key size, value size]. */
static void absorb_token(const prt_call *call, double *state, size_t item, size_t head, size_t position)
{
    const prt_grouped_heads *heads = call->geometry;
    const prt_tensor *decay = prt_input(call, DECAY), *rate = prt_input(call, RATE);
    const size_t key = prt_head_start(&heads->key, item, head / states_for_each_key(heads), position),
                 width = heads->value.size;
    const size_t token = item * heads->key.length + position, gate = token * heads->value.heads + head;

    for (size_t row = 0; decay && row < heads->key.size; row++) {
        const bool is_per_head = (size_t)decay->shape.dims[2] == heads->value.heads;
        const double kept = exp(prt_get_double(decay, is_per_head ? gate : gate * heads->key.size + row));

        for (size_t column = 0; column < width; column++)
            state[row * width + column] *= kept;
    }
    for (size_t column = 0; column < width; column++) {
        double value = prt_get_double(call->inputs[VALUE], gate * width + column);

        if (rate)
            value = prt_get_double(rate, rate->shape.dims[2] == 1 ? token : gate) *
                    (value - read_state(heads, state + column, call->inputs[KEY], key));
        for (size_t row = 0; row < heads->key.size; row++)
            state[row * width + column] += prt_get_double(call->inputs[KEY], key + row) * value;
    }
}

static void answer_queries(prt_call *call, const double *state, size_t item, size_t head, size_t position)
{
    const linear_params *params = call->params;
    const prt_grouped_heads *heads = call->geometry;
    const prt_heads answers = answer_heads(heads);
    const double scale = params->scale != 0 ? params->scale : 1 / sqrt((double)PRT_MAX(heads->key.size, 1));

    for (size_t answer = head * heads->group; answer < (head + 1) * heads->group; answer++) {
        const size_t query = prt_head_start(&heads->query, item, answer / states_for_each_key(heads), position);
        const size_t target = prt_head_start(&answers, item, answer, position);

        for (size_t column = 0; column < answers.size; column++)
            prt_set_double(call->outputs[ANSWERS], target + column,
                           scale * read_state(heads, state + column, call->inputs[QUERY], query));
    }
}

static prt_status run_linear_attention(prt_call *call)
{
    const prt_grouped_heads *heads = call->geometry;
    const prt_tensor *past = prt_input(call, PAST_STATE);
    prt_tensor *present = prt_output(call, PRESENT_STATE), *states = prt_output(call, STATES);
    double *state = prt_scratch_matrix(call, heads->key.size, heads->value.size);
    const size_t size = heads->key.size * heads->value.size;

    if (!state)
        return prt_out_of_memory(call->error);
    for (size_t plane = 0; plane < heads->value.batch * heads->value.heads; plane++) {
        const size_t item = plane / heads->value.heads, head = plane % heads->value.heads;

        for (size_t index = 0; index < size; index++)
            state[index] = past ? prt_get_double(past, plane * size + index) : 0;
        for (size_t position = 0; position < heads->key.length; position++) {
            absorb_token(call, state, item, head, position);
            answer_queries(call, state, item, head, position);
            if (states)
                prt_store_doubles(states->data, states->type,
                                  prt_head_start(&heads->value, item, head, position) * heads->key.size, size, state);
        }
        if (present)
            prt_store_doubles(present->data, present->type, plane * size, size, state);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, LinearAttention, .since = 27, .types = PRT_FLOAT_TYPES, .min_inputs = 3, .max_inputs = 6,
             .max_outputs = 3, .params_size = sizeof(linear_params), .geometry_size = sizeof(prt_grouped_heads),
             .parse = parse_linear_attention, .infer = infer_linear_attention, .run = run_linear_attention);

/* ---- CausalConvWithState ---- */

enum { INPUT, WEIGHTS, BIAS, PAST_INPUT };

typedef struct causal_conv_params {
    bool has_silu;
    int64_t dilation;
} causal_conv_params;

static prt_status parse_causal_conv(prt_parse *parse)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    causal_conv_params *params = parse->params;

    params->has_silu = prt_attribute_choice(parse, "activation", activations, 0) != 0;
    params->dilation = parse->opset >= 29 ? prt_attribute_int(parse, "dilation", 1) : 1;
    if (params->dilation < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "dilation is %" PRId64 ", but must be 1 or more",
                        params->dilation);
    return PRT_OK;
}

static prt_status infer_causal_conv(prt_call *call)
{
    const causal_conv_params *params = call->params;
    const prt_tensor *input = call->inputs[INPUT];

    PRT_TRY(prt_expect_rank(call, INPUT, "input", 3, 3));
    PRT_TRY(prt_expect_rank(call, WEIGHTS, "weight", 3, 3));

    const int64_t channels = input->shape.dims[1], taps = PRT_MAX(call->inputs[WEIGHTS]->shape.dims[2], 1);
    prt_shape state = {3, {input->shape.dims[0], channels}};

    if (!prt_checked_multiply(taps - 1, params->dilation, &state.dims[2]))
        return prt_fail(call->error, PRT_INVALID_MODEL, "a dilation of %" PRId64 " makes the kernel too long",
                        params->dilation);
    PRT_TRY(prt_expect_operand(call, WEIGHTS, "weight", &(prt_shape){3, {channels, 1, taps}}));
    PRT_TRY(prt_expect_operand(call, BIAS, "bias", &(prt_shape){1, {channels}}));
    PRT_TRY(prt_expect_operand(call, PAST_INPUT, "past_state", &state));
    PRT_TRY(prt_set_output(call, 0, input->type, &input->shape));
    return prt_set_output(call, 1, input->type, &state);
}

static prt_status run_causal_conv(prt_call *call)
{
    const causal_conv_params *params = call->params;
    const size_t dilation = (size_t)params->dilation;
    const prt_tensor *input = call->inputs[INPUT], *bias = prt_input(call, BIAS), *past = prt_input(call, PAST_INPUT);
    const size_t channels = (size_t)input->shape.dims[1], length = (size_t)input->shape.dims[2];
    const size_t taps = (size_t)call->inputs[WEIGHTS]->shape.dims[2], carried = (taps - 1) * dilation;
    prt_tensor *present = prt_output(call, 1);
    double *line = prt_scratch_matrix(call, 1, carried + length);

    if (!line)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < prt_shape_product(&input->shape, 0, 2); row++) {
        if (past)
            prt_load_doubles(past->data, past->type, row * carried, carried, line);
        prt_load_doubles(input->data, input->type, row * length, length, line + carried);
        for (size_t position = 0; position < length; position++) {
            double sum = bias ? prt_get_double(bias, row % channels) : 0;

            for (size_t tap = 0; tap < taps; tap++)
                sum += line[position + tap * dilation] *
                       prt_get_double(call->inputs[WEIGHTS], row % channels * taps + tap);
            prt_set_double(call->outputs[0], row * length + position, params->has_silu ? sum / (1 + exp(-sum)) : sum);
        }
        if (present)
            prt_store_doubles(present->data, present->type, row * carried, carried, line + length);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, CausalConvWithState, .since = 27, .types = PRT_FLOAT_TYPES, .min_inputs = 2, .max_inputs = 4,
             .max_outputs = 2, .params_size = sizeof(causal_conv_params), .parse = parse_causal_conv,
             .infer = infer_causal_conv, .run = run_causal_conv);

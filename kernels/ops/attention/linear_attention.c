/* LinearAttention, which carries a state from one call to the next. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/attention/heads.h"
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE };
enum { OUTPUT, PRESENT_STATE, STATES };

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

static prt_heads output_heads(const prt_grouped_heads *heads)
{
    prt_heads outputs = prt_attended_heads(heads);

    outputs.heads *= states_for_each_key(heads);
    return outputs;
}

/* A gate has a row for each token, of one entry for each head or of `other_width`. */
static prt_status check_gate(prt_call *call, size_t index, const char *what, int rule, int64_t other_width)
{
    const linear_params *params = PRT_PARAMS(call, linear_params);
    const prt_tensor *gate = prt_input(call, index);
    prt_shape shape = call->inputs[KEY]->shape;

    const bool is_needed = params->rule & rule;
    if (is_needed != (gate != NULL))
        return prt_fail(call->error, PRT_INVALID_MODEL, "this update_rule %s the input %s", gate ? "forbids" : "needs",
                        what);
    const bool has_other_width = gate && gate->shape.rank == 3 && gate->shape.dims[2] == other_width;
    shape.dims[2] = has_other_width ? other_width : params->value_heads;
    return prt_expect_operand(call, index, what, &shape);
}

static prt_status infer_linear_attention(prt_call *call)
{
    const linear_params *params = PRT_PARAMS(call, linear_params);
    const prt_tensor *past = prt_input(call, PAST_STATE);
    prt_grouped_heads *heads = PRT_GEOMETRY(call, prt_grouped_heads);

    for (size_t index = QUERY; index <= VALUE; index++)
        PRT_TRY(prt_expect_rank(call, index, "each of query, key and value", 3, 3));
    PRT_TRY(prt_read_grouped_heads(call, params->query_heads, params->key_heads, params->value_heads, heads));
    if (heads->query.length != heads->key.length)
        return prt_fail(call->error, PRT_INVALID_MODEL, "query has %zu tokens, but key has %zu", heads->query.length,
                        heads->key.length);

    const prt_type state_type = (past ? past : call->inputs[QUERY])->type;
    const prt_heads outputs = output_heads(heads);
    const prt_shape shape = prt_heads_shape(&outputs);
    const prt_shape state = prt_heads_shape(&(prt_heads){.batch = heads->key.batch,
                                                         .heads = heads->value.heads,
                                                         .length = heads->key.size,
                                                         .size = heads->value.size,
                                                         .is_packed = false});
    const prt_shape states = {5, {state.dims[0], shape.dims[1], state.dims[1], state.dims[2], state.dims[3]}};
    const prt_shape decays =
        prt_heads_shape(&(prt_heads){.heads = heads->value.heads, .size = heads->key.size, .is_packed = true});

    PRT_TRY(check_gate(call, DECAY, "decay", GATED, decays.dims[2]));
    PRT_TRY(check_gate(call, RATE, "beta", DELTA, 1));
    PRT_TRY(prt_expect_type(call, PAST_STATE, "past_state", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_shape(call, past, "past_state", &state));
    PRT_TRY(prt_set_output(call, OUTPUT, call->inputs[QUERY]->type, &shape));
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
static void update_state(const prt_call *call, double *state, size_t item, size_t head, size_t position)
{
    const prt_grouped_heads *heads = PRT_GEOMETRY(call, prt_grouped_heads);
    const prt_tensor *decay = prt_input(call, DECAY), *rate = prt_input(call, RATE);
    const size_t key = prt_head_start(&heads->key, item, head / states_for_each_key(heads), position);
    const size_t width = heads->value.size;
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

static void write_outputs(prt_call *call, const double *state, size_t item, size_t head, size_t position)
{
    const linear_params *params = PRT_PARAMS(call, linear_params);
    const prt_grouped_heads *heads = PRT_GEOMETRY(call, prt_grouped_heads);
    const prt_heads outputs = output_heads(heads);
    const double scale = params->scale != 0 ? params->scale : 1 / sqrt((double)PRT_MAX(heads->key.size, 1));

    for (size_t output_head = head * heads->group; output_head < (head + 1) * heads->group; output_head++) {
        const size_t query = prt_head_start(&heads->query, item, output_head / states_for_each_key(heads), position);
        const size_t target = prt_head_start(&outputs, item, output_head, position);

        for (size_t column = 0; column < outputs.size; column++)
            prt_set_double(call->outputs[OUTPUT], target + column,
                           scale * read_state(heads, state + column, call->inputs[QUERY], query));
    }
}

static prt_status run_linear_attention(prt_call *call)
{
    const prt_grouped_heads *heads = PRT_GEOMETRY(call, prt_grouped_heads);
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
            update_state(call, state, item, head, position);
            write_outputs(call, state, item, head, position);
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

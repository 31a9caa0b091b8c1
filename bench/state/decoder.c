/* Makes a decoder's inputs run by run, and chooses its tokens. */
#include "bench/state/decoder.h"

#include "bench/common/console.h"
#include "bench/common/shared_flags.h"
#include "bench/common/text.h"
#include "bench/tensors/compare.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_PROMPT_LENGTH = 16 };

static int64_t declared_length(const prt_port *port)
{
    return port->dims[port->rank - 1].length;
}

static bool is_given(const decoder *state, size_t input)
{
    return input != SIZE_MAX && state->given[input].kind == PRT_TENSOR;
}

/* The value that a file gives the input with that role, or NULL. */
static const prt_tensor *given_for(const decoder *state, input_role role)
{
    const size_t input = input_with_role(state->model, state->roles, role);

    return is_given(state, input) ? &state->given[input] : NULL;
}

static size_t last_length(const prt_shape *shape)
{
    return shape->rank > 0 ? (size_t)shape->dims[shape->rank - 1] : 1;
}

/* ---- The prompt ---- */

decoder *new_decoder(input_specs *specs, size_t capacity)
{
    decoder *state = ALLOCATE(specs->region, 1, decoder);

    *state = (decoder){.model = specs->model, .roles = find_roles(specs->model, specs->region), .capacity = capacity};
    state->ids = input_with_role(specs->model, state->roles, ROLE_IDS);
    state->logits = find_logits(specs->model);
    for (size_t i = 0; i < specs->count; i++)
        if (state->roles[i] != ROLE_NONE)
            specs->items[i].is_optional = specs->items[i].is_cut_up = true;

    /* Raw bytes then tell the prompt's length. */
    input_spec *ids = &specs->items[state->ids];
    if (declared_length(ids->port) >= 0)
        ids->shape.dims[ids->shape.rank - 1] = -1;
    return state;
}

static void measure_given_prompt(decoder *state, const input_spec *ids)
{
    const prt_tensor *prompt = &state->given[state->ids];
    const size_t count = prt_tensor_count(prompt);

    if (prompt->shape.rank < 1 || prompt->shape.rank > 2 || count == 0)
        stop("%s: the prompt must be a list of one or more token ids, or a batch of such lists, but it is %s",
             ids->path, describe_value(prompt).text);
    state->prompt_length = last_length(&prompt->shape);
    state->batch = count / state->prompt_length;
    for (size_t i = 0; i < count; i++)
        if (prt_get_integer(prompt, i) < 0)
            stop("%s: the prompt holds %" PRId64 ", which is no token id", ids->path, prt_get_integer(prompt, i));

    const int64_t batch = ids->shape.rank == 2 ? ids->shape.dims[0] : 1;
    if (batch >= 0 && (size_t)batch != state->batch)
        stop("%s: the file holds %zu prompt%s, but input \"%s\" takes %" PRId64, ids->path, state->batch,
             plural(state->batch), ids->port->name, batch);
}

static void choose_random_prompt(decoder *state, const input_spec *ids, size_t length)
{
    const int64_t from_flags = ids->shape.dims[ids->shape.rank - 1];

    state->batch = ids->shape.rank == 2 && ids->shape.dims[0] >= 0 ? (size_t)ids->shape.dims[0] : 1;
    state->prompt_length = from_flags >= 0 ? (size_t)from_flags : DEFAULT_PROMPT_LENGTH;
    if (length > 0)
        state->prompt_length = length;
    if (state->batch == 0 || state->prompt_length == 0)
        stop("--generate needs a prompt of at least one token");
}

/* optimum's decoders with a past leave the length of their ids open, but have no causal mask. They show it by
 * declaring logits for one position. */
static bool declares_one_token(const decoder *state)
{
    const prt_port *logits = prt_model_output(state->model, state->logits);
    const prt_dimension *positions = logits->has_shape && logits->rank == 3 ? &logits->dims[1] : NULL;

    return declared_length(prt_model_input(state->model, state->ids)) == 1 ||
           (positions && positions->name && strcmp(positions->name, "1") == 0);
}

static void check_given_values(const decoder *state, const input_specs *specs)
{
    for (size_t i = 0; i < specs->count; i++) {
        if (state->roles[i] == ROLE_NONE || !is_given(state, i))
            continue;
        const prt_tensor *value = &state->given[i];
        const bool is_for_tokens = has_number_for_each_token(state->roles[i]);
        if (prt_tensor_count(value) == 0 || (is_for_tokens && last_length(&value->shape) != state->prompt_length))
            stop("%s: input \"%s\" is %s, which does not fit a prompt of %zu token%s", specs->items[i].path,
                 specs->items[i].port->name, describe_value(value).text, state->prompt_length,
                 plural(state->prompt_length));
    }
}

void settle_prompt(decoder *state, input_specs *specs, input_set *inputs, size_t length)
{
    input_spec *ids = &specs->items[state->ids];
    const size_t rank = ids->shape.rank;

    state->given = inputs->values;
    if (declared_length(ids->port) >= 0 && declared_length(ids->port) != 1)
        stop("--generate runs one token at a time, but input \"%s\" takes exactly %" PRId64, ids->port->name,
             declared_length(ids->port));
    if (ids->path && length > 0)
        stop("--prompt-tokens and %s both give the prompt", ids->path);
    if (ids->path) {
        measure_given_prompt(state, ids);
    } else {
        apply_known_lengths(specs, ids);
        choose_random_prompt(state, ids, length);
    }
    check_given_values(state, specs);

    /* The other inputs follow the prompt's batch. */
    prt_shape shape = {.rank = rank, .dims = {(int64_t)state->batch}};
    shape.dims[rank - 1] = (int64_t)state->prompt_length;
    ids->shape = shape;
    fix_shape(specs, ids, &shape);
    inputs->is_random[state->ids] = !ids->path;

    const prt_tensor *branch = given_for(state, ROLE_USES_CACHE);
    state->starts_cached = branch && prt_get_double(branch, 0) != 0;
    state->takes_one_token = state->starts_cached || declares_one_token(state);
    state->tokens = must_allocate(specs->region, state->capacity, state->batch * sizeof *state->tokens);
}

void restart_decoder(decoder *state, size_t cached_length)
{
    const size_t mask = input_with_role(state->model, state->roles, ROLE_MASK);
    const prt_tensor *start = given_for(state, ROLE_PAST_LENGTH);
    const bool is_merged = input_with_role(state->model, state->roles, ROLE_USES_CACHE) != SIZE_MAX;

    state->fed = state->chosen = 0;
    state->past = is_merged && !state->starts_cached ? 0 : cached_length;
    if (!start)
        start = given_for(state, ROLE_SLOTS);
    if (start && cached_length == 0)
        state->past = (size_t)PRT_MIN(PRT_MAX(prt_get_integer(start, 0), 0), INT32_MAX);

    const size_t needed = state->past + state->prompt_length;
    if (!is_given(state, mask))
        return;
    const prt_port *port = prt_model_input(state->model, mask);
    const size_t length = last_length(&state->given[mask].shape);
    if (length != needed && (length < needed || declared_length(port) < 0))
        stop("input \"%s\" covers %zu positions, but the cache and the prompt have %zu", port->name, length, needed);
}

/* ---- A run's inputs ---- */

static size_t tokens_in_run(const decoder *state)
{
    return state->fed == 0 && !state->takes_one_token ? state->prompt_length : 1;
}

/* A file with fewer rows than the input repeats them. */
static int64_t given_element(const prt_tensor *given, size_t row, size_t column)
{
    return (int64_t)prt_get_double(given, (row * last_length(&given->shape) + column) % prt_tensor_count(given));
}

/* The slots before `end` that a given mask hides. */
static size_t count_padding(const decoder *state, size_t row, size_t end)
{
    const prt_tensor *mask = given_for(state, ROLE_MASK);
    size_t count = 0;

    for (size_t slot = 0; mask && slot < PRT_MIN(end, state->past + state->prompt_length); slot++)
        count += given_element(mask, row, slot) == 0;
    return count;
}

/* `token` counts from the start of the prompt. What a file gives for the prompt is continued after it. */
static int64_t number_for_token(const decoder *state, size_t input, size_t row, size_t token)
{
    const input_role role = state->roles[input];
    const size_t last = PRT_MIN(token, state->prompt_length - 1), slot = state->past + token;

    if (role == ROLE_IDS && token > last)
        return chosen_token(state, row, token - state->prompt_length);
    if (is_given(state, input))
        return given_element(&state->given[input], row, last) +
               (role == ROLE_TOKEN_TYPES ? 0 : (int64_t)(token - last));
    if (role == ROLE_TOKEN_TYPES)
        return 0;
    return (int64_t)(role == ROLE_POSITIONS ? slot - count_padding(state, row, slot) : slot);
}

/* A length that a file gives is that of the whole prompt's run, and moves with the tokens. */
static int64_t number_for_run(const decoder *state, size_t input, size_t index)
{
    const input_role role = state->roles[input];
    const size_t end = state->fed + tokens_in_run(state);
    const prt_tensor *given = is_given(state, input) ? &state->given[input] : NULL;

    if (role == ROLE_USES_CACHE)
        return state->starts_cached || state->fed > 0;
    if (role == ROLE_PAST_LENGTH)
        return (given ? given_element(given, 0, index) : (int64_t)state->past) + (int64_t)state->fed;
    if (given)
        return given_element(given, 0, index) + (int64_t)end - (int64_t)state->prompt_length;
    return (int64_t)(state->past + end) - (role == ROLE_LAST_SLOT);
}

static void fill_mask(const decoder *state, size_t input, prt_tensor *mask)
{
    const size_t width = last_length(&mask->shape), end = state->past + state->fed + tokens_in_run(state);
    const size_t given_end = is_given(state, input) ? state->past + state->prompt_length : 0;

    for (size_t row = 0; row * width < prt_tensor_count(mask); row++)
        for (size_t slot = 0; slot < width; slot++) {
            const bool is_padding = slot < given_end && given_element(&state->given[input], row, slot) == 0;
            prt_set_double(mask, row * width + slot, slot < end && !is_padding);
        }
}

static prt_shape shape_for_run(const decoder *state, size_t input)
{
    const prt_port *port = prt_model_input(state->model, input);
    const input_role role = state->roles[input];
    const bool is_for_batch = role != ROLE_USES_CACHE && strstr(port->name, "total") == NULL;
    prt_shape shape = {.rank = port->rank};

    for (size_t axis = 0; axis < port->rank; axis++) {
        const int64_t open_length = is_for_batch ? (int64_t)state->batch : 1;
        shape.dims[axis] = port->dims[axis].length >= 0 ? port->dims[axis].length : open_length;
    }
    if (has_number_for_each_token(role))
        shape.dims[port->rank - 1] = (int64_t)tokens_in_run(state);
    else if (role == ROLE_MASK && declared_length(port) < 0)
        shape.dims[port->rank - 1] = (int64_t)(state->past + state->fed + tokens_in_run(state));
    return shape;
}

prt_tensor make_decoder_input(const decoder *state, size_t input, prt_region *region)
{
    const prt_type type = prt_model_input(state->model, input)->type;
    const prt_shape shape = shape_for_run(state, input);
    const size_t tokens = tokens_in_run(state);
    size_t bytes = 0;
    prt_error error;

    stop_on_failure(prt_shape_bytes(&shape, type, &bytes, &error), &error);
    prt_tensor value = prt_tensor_wrap(type, &shape, must_allocate(region, bytes, 1));
    if (state->roles[input] == ROLE_MASK) {
        fill_mask(state, input, &value);
        return value;
    }
    for (size_t i = 0; i < prt_tensor_count(&value); i++) {
        const int64_t number = has_number_for_each_token(state->roles[input])
                                   ? number_for_token(state, input, i / tokens % state->batch, state->fed + i % tokens)
                                   : number_for_run(state, input, i);
        prt_set_double(&value, i, (double)number);
    }
    return value;
}

/* ---- A run's result ---- */

/* The first of equal scores wins. */
static int64_t best_of(const prt_tensor *logits, size_t first, size_t count)
{
    double highest = -INFINITY;
    size_t best = 0;
    bool has_nan = false;

    for (size_t i = 0; i < count; i++) {
        const double score = prt_get_double(logits, first + i);
        has_nan |= isnan(score);
        if (score > highest) {
            highest = score;
            best = i;
        }
    }
    if (has_nan)
        warn_once(NULL, "the logits hold NaN, so the tokens mean nothing");
    return (int64_t)best;
}

void accept_logits(decoder *state, const prt_tensor *logits)
{
    const size_t count = logits->kind == PRT_TENSOR ? prt_tensor_count(logits) : 0;
    const size_t width = last_length(&logits->shape);

    if (count == 0 || !prt_type_is_float(logits->type) || count / width % state->batch != 0)
        stop("--generate: output \"%s\" is %s, and not scores for %zu sequence%s",
             prt_model_output(state->model, state->logits)->name, describe_value(logits).text, state->batch,
             plural(state->batch));
    state->fed += tokens_in_run(state);
    if (state->fed < state->prompt_length)
        return;
    PRT_ASSERT(state->chosen < state->capacity);
    for (size_t row = 0; row < state->batch; row++)
        state->tokens[state->chosen * state->batch + row] =
            best_of(logits, (row + 1) * (count / state->batch) - width, width);
    state->chosen++;
}

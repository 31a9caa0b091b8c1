/* Ties a context's states as the flags say, and feeds it run by run. */
#include "bench/state/series.h"

#include "bench/common/console.h"
#include "bench/inputs/default_inputs.h"
#include "bench/inputs/random_inputs.h"
#include "runtime/exec/state/states.h"
#include "runtime/graph/model.h"

#include <string.h>

enum { MAX_TOKENS = 1 << 24 };

const flag *state_flag_table(state_flags *flags, prt_region *region)
{
    const flag table[] = {
        {"generate", "N", "decode N tokens greedily, with the cache kept in the context", .integer = &flags->generate,
         .min = 1},
        {"prompt-tokens", "M", "a random prompt of M tokens, unless --input gives input_ids (default 16)",
         .integer = &flags->prompt_tokens, .min = 1},
        {"tie", "OUTPUT=INPUT", "keeps that output in the context as the next run's input; may be repeated",
         .texts = &flags->ties},
        {0},
    };
    *flags = (state_flags){0};
    return memcpy(must_allocate(region, 1, sizeof table), table, sizeof table);
}

void check_state_flags(const state_flags *flags, const shared_flags *shared)
{
    if (flags->prompt_tokens > 0 && flags->generate == 0)
        stop("--prompt-tokens needs --generate");
    if (flags->generate > MAX_TOKENS || flags->prompt_tokens > MAX_TOKENS)
        stop("--generate and --prompt-tokens can be at most %d", MAX_TOKENS);
    if (strcmp(shared->cache_precision, "fp16") == 0 && !keeps_state(flags))
        print_warning("--cache-precision has no effect without --generate or --tie");
}

/* ---- Tying ---- */

typedef struct tied_pair {
    const char *output, *input;
} tied_pair;

/* A name may hold '=' too, so the longest output's name that begins the argument wins. */
static tied_pair split_tie(const prt_model *model, const char *argument, prt_region *region)
{
    const char *sign = strchr(argument, '=');

    if (!sign)
        stop("--tie needs an output and an input, such as --tie=new_state=state, not \"%s\"", argument);
    for (size_t i = 0; i < prt_model_output_count(model); i++) {
        const char *name = prt_model_output(model, i)->name;
        const size_t length = strlen(name);
        if (strncmp(argument, name, length) == 0 && argument[length] == '=' && argument + length > sign)
            sign = argument + length;
    }
    return (tied_pair){format_text(region, "%.*s", (int)(sign - argument), argument), sign + 1};
}

void promote_tied_defaults(prt_model *model, const state_flags *flags, prt_region *region)
{
    for (size_t i = 0; i < flags->ties.count; i++)
        make_ordinary_input(model, split_tie(model, flags->ties.items[i], region).input);
}

void tie_states(const series *runs, prt_context *context)
{
    const text_list ties = runs->flags->ties;
    prt_region region = new_region();
    prt_error error;

    for (size_t i = 0; i < ties.count; i++) {
        const tied_pair pair = split_tie(runs->model, ties.items[i], &region);
        stop_on_failure(prt_context_tie(context, pair.output, pair.input, &error), &error);
    }
    prt_region_release(&region);
    if (!runs->decoder)
        return;
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (!runs->decoder->roles[i] && strncmp(prt_model_input(runs->model, i)->name, "past", strlen("past")) == 0 &&
            !prt_context_is_tied(context, prt_model_input(runs->model, i)->name)) {
            stop_on_failure(prt_context_tie_caches(context, &error), &error);
            return;
        }
    if (ties.count == 0)
        stop("--generate needs a decoder with a cache, but %s has no input \"past*\"; --tie pairs other names",
             runs->model->label);
}

bool is_state_output(const series *runs, size_t output)
{
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (runs->source[i] == output)
            return true;
    return false;
}

void keep_last_logits(const series *runs, prt_context *context)
{
    const prt_port *logits = prt_model_output(runs->model, runs->decoder->logits);
    const size_t ids_rank = prt_model_input(runs->model, runs->decoder->ids)->rank;
    prt_error error;

    /* With fewer axes, the one before the scores is the batch. */
    if (logits->has_shape && logits->rank > ids_rank)
        stop_on_failure(prt_context_keep_last_position(context, logits->name, true, &error), &error);
}

/* ---- Opening ---- */

static const prt_state *state_of(const prt_context *context, size_t input)
{
    return context->frame->inputs[input].state;
}

static void find_ties(series *runs, const prt_context *context, input_specs *specs)
{
    const prt_port *outputs = context->frame->graph->output_ports;

    for (size_t i = 0; i < specs->count; i++) {
        const prt_state *state = state_of(context, i);

        runs->is_tied[i] = state != NULL;
        runs->source[i] = state && state->output_port ? (size_t)(state->output_port - outputs) : NO_OUTPUT;
        runs->is_held[i] = state && state->is_cache && state->kind == PRT_STATE_HELD;
        runs->stores_half |= state && state->whole.tensor.stored != state->whole.tensor.type;
        specs->items[i].is_optional |= runs->source[i] != NO_OUTPUT;
    }
}

/* Only a merged decoder's first branch computes the keys of its cross-attention. */
static void draw_held_states(series *runs)
{
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (runs->is_held[i] && runs->given.values[i].kind == PRT_NONE)
            runs->given.is_random[i] = true;
}

series *open_series(prt_context *context, const state_flags *flags, const input_flags *inputs, size_t token_count,
                    prt_region *region)
{
    const prt_model *model = prt_context_model(context);
    input_specs *specs = new_input_specs(model, inputs, region);
    series *runs = ALLOCATE(region, 1, series);

    *runs = (series){.model = model,
                     .flags = flags,
                     .decoder = flags->generate > 0 ? new_decoder(specs, token_count) : NULL,
                     .is_tied = ALLOCATE(region, specs->count, bool),
                     .is_held = ALLOCATE(region, specs->count, bool),
                     .source = ALLOCATE(region, specs->count, size_t),
                     .next = ALLOCATE(region, specs->count, prt_tensor),
                     .next_memory = new_region()};
    tie_states(runs, context);
    find_ties(runs, context, specs);
    runs->given = read_given_inputs(specs, inputs, inputs->folders.count ? inputs->folders.items[0] : NULL);
    if (runs->decoder)
        settle_prompt(runs->decoder, specs, &runs->given, (size_t)flags->prompt_tokens);
    if (runs->decoder && runs->decoder->starts_cached)
        draw_held_states(runs);
    make_random_inputs(&runs->given);
    return runs;
}

void close_series(series *runs)
{
    if (runs)
        prt_region_release(&runs->next_memory);
}

/* ---- Running ---- */

static prt_status set_input(const series *runs, prt_context *context, size_t input, const prt_tensor *value,
                            prt_error *error)
{
    prt_region region = new_region();
    const prt_array array = array_of_tensor(&region, value);
    const prt_status status = prt_context_set_input(context, prt_model_input(runs->model, input)->name, &array, error);

    prt_region_release(&region);
    return status;
}

static bool has_cache(const series *runs, const prt_context *context)
{
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++) {
        const prt_state *state = state_of(context, i);
        if (state && (state->kind == PRT_STATE_GROWING || state->kind == PRT_STATE_FIXED))
            return true;
    }
    return false;
}

prt_status restart_series(series *runs, prt_context *context, prt_error *error)
{
    decoder *tokens = runs->decoder;

    prt_context_reset(context);
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (runs->is_tied[i] && runs->given.values[i].kind != PRT_NONE)
            PRT_TRY(set_input(runs, context, i, &runs->given.values[i], error));
    if (!tokens)
        return PRT_OK;
    restart_decoder(tokens, prt_context_length(context));
    if (!has_cache(runs, context))
        return PRT_OK;

    /* No run takes the last token. */
    const size_t length = tokens->past + tokens->prompt_length + tokens->capacity - 1;
    return prt_context_reserve(context, PRT_MAX(length, prt_context_length(context)), error);
}

prt_status make_first_states(const series *runs, prt_context *context, prt_region *region, prt_tensor *states,
                             prt_error *error)
{
    PRT_TRY(prt_context_report(context, prt_begin_states(context), error));
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++) {
        states[i] = runs->given.values[i];
        if (!runs->is_tied[i] || states[i].kind != PRT_NONE)
            continue;
        const prt_tensor *blank = &state_of(context, i)->whole.tensor;
        states[i] = prt_tensor_wrap(blank->type, &blank->shape,
                                    must_allocate(region, prt_tensor_count(blank), prt_type_size(blank->type)));
    }
    return PRT_OK;
}

void vary_inputs(series *runs, const input_flags *flags, size_t run)
{
    if (flags->folders.count <= 1) {
        runs->given.seed = flags->seed + run;
        draw_inputs(&runs->given);
        return;
    }
    input_specs *specs = new_input_specs(runs->model, flags, runs->given.specs->region);
    for (size_t i = 0; i < specs->count; i++)
        specs->items[i].is_optional = runs->is_tied[i];
    runs->given = read_given_inputs(specs, flags, flags->folders.items[run % flags->folders.count]);
}

static bool has_role(const series *runs, size_t input)
{
    return runs->decoder && runs->decoder->roles[input] != ROLE_NONE && !runs->is_tied[input];
}

void make_next_inputs(series *runs)
{
    prt_region_reset(&runs->next_memory);
    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        runs->next[i] =
            has_role(runs, i) ? make_decoder_input(runs->decoder, i, &runs->next_memory) : runs->given.values[i];
}

prt_status set_next_inputs(const series *runs, prt_context *context, prt_error *error)
{
    const bool sets_all = !runs->decoder || runs->decoder->fed == 0;

    for (size_t i = 0; i < prt_model_input_count(runs->model); i++)
        if (!runs->is_tied[i] && (sets_all || has_role(runs, i)))
            PRT_TRY(set_input(runs, context, i, &runs->next[i], error));
    return PRT_OK;
}

/* Tying outputs to inputs, by name or by the names that exporters give to a cache. */
#include <string.h>

#include "runtime/bind/state/in_place.h"
#include "runtime/exec/state/states.h"

#define NO_OUTPUT SIZE_MAX

void prt_context_drop_states(prt_context *context, const prt_state *kept)
{
    prt_instance *instance = &context->instance;
    prt_frame *frame = context->frame;

    while (instance->states != kept) {
        prt_state *state = instance->states;

        for (size_t i = 0; i < prt_frame_input_count(frame); i++)
            if (frame->inputs[i].state == state)
                frame->inputs[i].state = NULL;
        for (size_t i = 0; i < frame->graph->output_count; i++)
            if (frame->outputs[i].state == state)
                frame->outputs[i].state = NULL;
        instance->states = state->earlier;
        prt_state_release(instance, state);
    }
}

static prt_status check_declarations(const prt_port *input, const prt_port *output, prt_error *error)
{
    if (input->kind != PRT_TENSOR || input->type == PRT_UNDEFINED || input->type == PRT_STRING)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "only an input that is declared as a tensor of numbers is kept");
    if (!output)
        return PRT_OK;
    if (output->kind != PRT_TENSOR || (output->type != PRT_UNDEFINED && output->type != input->type))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the input is a tensor of %s, and the output is not",
                        prt_type_name(input->type));
    if (!input->has_shape || !output->has_shape)
        return PRT_OK;
    if (input->rank != output->rank)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the output has %zu axes, but the input has %zu", output->rank,
                        input->rank);
    for (size_t axis = 0; axis < input->rank; axis++) {
        const long long wanted = input->dims[axis].length, given = output->dims[axis].length;

        if (wanted >= 0 && given >= 0 && wanted != given)
            return prt_fail(error, PRT_INVALID_ARGUMENT,
                            "axis %zu has length %lld in the output, but %lld in the input", axis, given, wanted);
    }
    return PRT_OK;
}

static bool have_same_name(const prt_dimension *a, const prt_dimension *b)
{
    return a->name && b->name && strcmp(a->name, b->name) == 0;
}

/* The last open axis after the batch that the output does not declare to be the same, or 0. */
static size_t declared_length_axis(const prt_state *state)
{
    const prt_port *input = state->port, *output = state->output_port;

    for (size_t axis = input->has_shape ? input->rank : 0; axis-- > 1;)
        if (input->dims[axis].length < 0 &&
            !(output->has_shape && have_same_name(&input->dims[axis], &output->dims[axis])))
            return axis;
    return 0;
}

static void choose_kind(prt_state *state, prt_relation relation, const prt_update *update)
{
    const prt_port *port = state->port;
    const int64_t axis = update->axis < 0 ? update->axis + (int64_t)port->rank : update->axis;

    const bool has_axis = update->kind != PRT_UPDATE_NONE && port->has_shape && axis >= 0 && axis < (int64_t)port->rank;
    const bool is_open = has_axis && port->dims[axis].length < 0;
    const bool slides = update->kind == PRT_UPDATE_SLIDES;

    state->kind = PRT_STATE_RECURRENT;
    if (has_axis && (relation == PRT_UPDATED || (relation == PRT_COMPUTED && (is_open || slides)))) {
        state->kind = is_open && !slides && update->kind != PRT_UPDATE_SCATTERS ? PRT_STATE_GROWING : PRT_STATE_FIXED;
        state->axis = (size_t)axis;
        state->window = prt_clamp_count(update->window);
        state->keeps_rows = relation == PRT_UPDATED;
    } else if (relation == PRT_PASSED_ON || (relation == PRT_UNRELATED && (state->is_cache || !state->output_port))) {
        state->kind = PRT_STATE_HELD;
    } else if (state->is_cache && declared_length_axis(state) > 0) {
        state->kind = PRT_STATE_GROWING;
        state->axis = declared_length_axis(state);
    }
}

static void choose_storage(const prt_plan *plan, prt_state *state)
{
    const prt_options *options = &plan->options;
    const bool on_device = options->backend == PRT_BACKEND_GPU && plan->device;
    const bool holds_rows = state->kind == PRT_STATE_GROWING || state->kind == PRT_STATE_FIXED ||
                            (state->kind == PRT_STATE_HELD && state->is_cache);
    bool allows_half =
        options->cache_precision == PRT_PRECISION_FP16 || (on_device && options->precision == PRT_PRECISION_FP16);
    prt_tensor *value = &state->whole.tensor;

    *value = (prt_tensor){.type = state->port->type, .stored = state->port->type, .on_device = on_device};

    /* Attention would widen the whole of a cache whose rows are columns, for every token. */
    if (!on_device && state->kind != PRT_STATE_HELD && state->axis + 1 == state->port->rank)
        allows_half = false;
    if (value->type == PRT_FLOAT32 && holds_rows && allows_half && options->backend != PRT_BACKEND_REF)
        value->stored = PRT_FLOAT16;
    state->allocation = (prt_allocation){.tensor = value, .is_external = true, .state = state};
}

static prt_status add_state(prt_context *context, size_t input, size_t output, bool is_cache)
{
    prt_instance *instance = &context->instance;
    prt_frame *frame = context->frame;
    const prt_graph *graph = frame->graph;
    const prt_port *port = &graph->input_ports[input];
    const prt_port *output_port = output == NO_OUTPUT ? NULL : &graph->output_ports[output];
    prt_relation relation = PRT_UNRELATED;
    prt_update update = {0};

    if (frame->inputs[input].state || (output_port && frame->outputs[output].state))
        return prt_fail(&instance->error, PRT_INVALID_ARGUMENT, "the %s is tied already",
                        frame->inputs[input].state ? "input" : "output");
    if (output_port && (frame->outputs[output].buffer || frame->outputs[output].device_buffer))
        return prt_fail(&instance->error, PRT_INVALID_ARGUMENT, "the output is bound to a buffer");
    if (frame->inputs[input].is_set)
        return prt_fail(&instance->error, PRT_INVALID_ARGUMENT,
                        "the input has been set; tie it first, and then set it");
    PRT_TRY(check_declarations(port, output_port, &instance->error));
    prt_region_reset(&frame->scratch);
    if (output_port && graph->values[graph->inputs[input]].constant)
        relation = PRT_COMPUTED; /* this plan has folded the default */
    else if (output_port)
        PRT_TRY(prt_relate(graph, graph->inputs[input], graph->outputs[output], &frame->scratch, &relation, &update,
                           &instance->error));

    prt_state *state = prt_allocate(&instance->plan->options.allocator, 1, sizeof *state);
    if (!state)
        return prt_out_of_memory(&instance->error);
    *state = (prt_state){
        .port = port, .output_port = output_port, .is_cache = is_cache, .is_blank = true, .earlier = instance->states};
    choose_kind(state, relation, &update);
    choose_storage(instance->plan, state);
    instance->states = frame->inputs[input].state = state;
    if (output_port) {
        frame->outputs[output].state = state;
        frame->outputs[output].keeps_last_position = false;
    }
    context->has_new_demands = true;
    context->has_new_defaults |= input >= graph->input_count;
    context->output_arrays = NULL;
    return PRT_OK;
}

static prt_status tie(prt_context *context, size_t input, size_t output, bool is_cache)
{
    const prt_graph *graph = context->frame->graph;
    prt_error *error = &context->instance.error;
    const prt_status status = PRT_BUILDS_STATE ? add_state(context, input, output, is_cache)
                                               : prt_fail(error, PRT_UNSUPPORTED, "%s", prt_no_state_in_build);

    if (status != PRT_OK && output == NO_OUTPUT)
        prt_error_prefix(error, "keeping input \"%.200s\"", graph->input_ports[input].name);
    else if (status != PRT_OK)
        prt_error_prefix(error, "tying output \"%.200s\" to input \"%.200s\"", graph->output_ports[output].name,
                         graph->input_ports[input].name);
    return status;
}

prt_status prt_context_tie(prt_context *context, const char *output, const char *input, prt_error *error)
{
    if (!context || !input)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_tie needs a context and an input's name");

    const prt_graph *graph = context->frame->graph;
    size_t input_index = 0, output_index = NO_OUTPUT;
    prt_status status = prt_find_input(graph, input, &input_index, &context->instance.error);

    if (status == PRT_OK && output)
        status = prt_find_port("output", graph->output_ports, graph->output_count, output, &output_index,
                               &context->instance.error);
    if (status == PRT_OK)
        status = tie(context, input_index, output_index, false);
    return prt_context_report(context, status, error);
}

prt_status prt_context_tie_variables(prt_context *context)
{
    const prt_model *model = context->instance.plan->model;
    const size_t first_output = model->graph.output_count - model->variable_count;

    for (size_t i = 0; i < model->variable_count; i++)
        PRT_TRY(tie(context, model->variable_inputs[i], first_output + i, false));
    return PRT_OK;
}

/* ---- Caches ---- */

/* The rest of the name, or NULL. */
static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static size_t find_present(const prt_graph *graph, const char *past)
{
    static const char *const prefixes[][2] = {{"past_key_values", "present"}, {"past", "present"}};

    for (size_t pair = 0; pair < PRT_COUNT(prefixes); pair++) {
        const char *wanted = after_prefix(past, prefixes[pair][0]);

        for (size_t i = 0; wanted && i < graph->output_count; i++) {
            const char *found = after_prefix(graph->output_ports[i].name, prefixes[pair][1]);

            if (found && strcmp(found, wanted) == 0)
                return i;
        }
    }
    return NO_OUTPUT;
}

static prt_status tie_caches(prt_context *context)
{
    const prt_frame *frame = context->frame;
    size_t pair_count = 0;

    for (size_t input = 0; input < frame->graph->input_count; input++) {
        const char *name = frame->graph->input_ports[input].name;
        const size_t output = find_present(frame->graph, name);

        if (output == NO_OUTPUT && !after_prefix(name, "past_key") && !after_prefix(name, "past_value"))
            continue;
        pair_count += output != NO_OUTPUT || (frame->inputs[input].state && frame->inputs[input].state->output_port);
        if (!frame->inputs[input].state)
            PRT_TRY(tie(context, input, output, true));
    }
    if (pair_count > 0)
        return PRT_OK;
    return prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT,
                    "no input \"past_key_values.X\" or \"pastX\" has an output \"present.X\" or \"presentX\"; "
                    "tie each pair by name instead");
}

prt_status prt_context_tie_caches(prt_context *context, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");

    const prt_state *before = context->instance.states;
    const prt_status status = tie_caches(context);

    if (PRT_BUILDS_STATE && status != PRT_OK)
        prt_context_drop_states(context, before);
    return prt_context_report(context, status, error);
}

bool prt_context_is_tied(const prt_context *context, const char *input)
{
    size_t index = 0;

    return context && input && prt_find_input(context->frame->graph, input, &index, NULL) == PRT_OK &&
           context->frame->inputs[index].state;
}

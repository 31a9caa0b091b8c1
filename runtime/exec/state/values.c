/* Setting a state's value, and reading it. */
#include "runtime/exec/state/states.h"

static prt_status check_driver(prt_context *context, const prt_state *state)
{
    prt_instance *instance = &context->instance;

    return state->whole.tensor.on_device ? prt_instance_device(instance)->check_driver(&instance->error) : PRT_OK;
}

prt_status prt_context_set_state(prt_context *context, prt_state *state, const prt_tensor *value)
{
    PRT_TRY(check_driver(context, state));
    return prt_state_assign(&context->instance, state, value);
}

prt_status prt_context_read_state(prt_context *context, const prt_state *state, prt_array *value)
{
    prt_error *error = &context->instance.error;
    prt_tensor *copy = prt_region_allocate(&context->state_copies, 1, sizeof *copy);

    if (state->is_blank)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "state \"%.200s\" has no value until it is set or a run succeeds",
                        state->port->name);
    if (!copy)
        return prt_out_of_memory(error);
    PRT_TRY(check_driver(context, state));
    PRT_TRY(prt_frame_read(context->frame, &state->whole.tensor, &context->state_copies, copy, error));
    return prt_array_of(copy, &context->state_copies, value, error);
}

prt_status prt_context_get_state(prt_context *context, const char *input, prt_array *value, prt_error *error)
{
    if (!context || !input || !value)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_get_state needs a context, a name and a place");

    size_t index = 0;
    PRT_TRY(prt_context_report(context, prt_find_input(context->frame->graph, input, &index, &context->instance.error),
                               error));

    const prt_state *state = PRT_BUILDS_STATE ? context->frame->inputs[index].state : NULL;
    const prt_status status =
        state ? prt_context_read_state(context, state, value)
              : prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT, "input \"%.200s\" is not tied", input);
    return prt_context_report(context, status, error);
}

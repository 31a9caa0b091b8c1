/* The public functions that reserve, rewind and reset a context's states. */
#include "runtime/exec/state/states.h"

const char prt_no_state_in_build[] = "this build is for models with one input, and keeps no state";

static bool has_kind(const prt_context *context, prt_state_kind kind)
{
    for (const prt_state *state = context->instance.states; PRT_BUILDS_STATE && state; state = state->earlier)
        if (state->kind == kind)
            return true;
    return false;
}

size_t prt_context_length(const prt_context *context)
{
    size_t longest = 0;

    for (const prt_state *state = context ? context->instance.states : NULL; state; state = state->earlier)
        if (state->kind == PRT_STATE_GROWING)
            longest = PRT_MAX(longest, prt_state_length(state));
    return longest;
}

static prt_status reserve(prt_context *context, size_t length)
{
    prt_error *error = &context->instance.error;

    if (!has_kind(context, PRT_STATE_GROWING) && !has_kind(context, PRT_STATE_FIXED))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "there is no cache to reserve a length for among the tied inputs");
    if (length > INT32_MAX)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a length of %zu is too long to reserve", length);
    if (length > 0 && length < prt_context_length(context))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "cannot reserve a length of %zu for a cache that holds %zu",
                        length, prt_context_length(context));
    context->must_rebind |= length != context->instance.reserved_length;
    context->instance.reserved_length = length;
    return PRT_OK;
}

prt_status prt_context_reserve(prt_context *context, size_t length, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");
    return prt_context_report(context, reserve(context, length), error);
}

static prt_status check_rewind(prt_context *context, size_t length)
{
    const size_t held = prt_context_length(context);
    prt_error *error = &context->instance.error;

    if (!has_kind(context, PRT_STATE_GROWING))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "there is no cache that grows, and so none to rewind");
    if (length > held)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "cannot rewind to a length of %zu, beyond the end at %zu", length,
                        held);
    if (length == held)
        return PRT_OK;
    for (const prt_state *state = context->instance.states; state; state = state->earlier) {
        if (state->kind == PRT_STATE_RECURRENT)
            return prt_fail(error, PRT_INVALID_ARGUMENT,
                            "state \"%.200s\" is recurrent: it can be reset, but not rewound", state->port->name);
        if (state->kind != PRT_STATE_HELD && !state->keeps_rows)
            return prt_fail(
                error, PRT_INVALID_ARGUMENT,
                "state \"%.200s\" is not simply appended to, and may have dropped rows: it can be reset, but "
                "not rewound",
                state->port->name);
        if (state->kind == PRT_STATE_GROWING && prt_state_length(state) != held)
            return prt_fail(error, PRT_INVALID_ARGUMENT, "cannot rewind: state \"%.200s\" holds only %zu of %zu rows",
                            state->port->name, prt_state_length(state), held);
    }
    return PRT_OK;
}

prt_status prt_context_rewind(prt_context *context, size_t length, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");
    PRT_TRY(prt_context_report(context, check_rewind(context, length), error));
    for (prt_state *state = context->instance.states; state; state = state->earlier)
        if (state->kind == PRT_STATE_GROWING && length < prt_state_length(state))
            state->whole.tensor.shape.dims[state->axis] = (int64_t)length;
    return PRT_OK;
}

void prt_context_reset(prt_context *context)
{
    for (prt_state *state = context ? context->instance.states : NULL; state; state = state->earlier)
        state->is_blank |= state->output_port != NULL;
}

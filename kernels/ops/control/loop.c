/* Loop: runs its body until the trip count or the condition ends it, carrying values from one iteration to the next. */
#include "kernels/ops/control/appending.h"
#include "kernels/ops/control/bodies.h"

/* The node's inputs. The body takes the iteration's number in place of the first, and gives back the others. */
enum { TRIP_COUNT, CONDITION, FIRST_CARRIED };

typedef struct loop_params {
    size_t body, carried;
    const bool *is_appended; /* NULL, or one for each carried value */
} loop_params;

typedef struct loop_state {
    int64_t iteration;
    bool goes_on;
    prt_tensor controls[FIRST_CARRIED];
    const prt_tensor **arguments;
    prt_stack *stacks;           /* one for each of the node's outputs, though the carried ones need none */
    prt_collection *collections; /* one for each carried value */
} loop_state;

static prt_status parse_loop(prt_parse *parse)
{
    const prt_node *node = parse->node;
    loop_params *params = parse->params;

    params->carried = PRT_MAX(node->input_count, FIRST_CARRIED) - FIRST_CARRIED;
    for (size_t i = FIRST_CARRIED; i < node->input_count; i++)
        if (node->inputs[i] == PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "input %zu is carried, and cannot be omitted", i);
    /* The body gives its condition and every carried value, even one for which the node has no output. */
    const size_t spare_outputs = 1 + PRT_MAX(params->carried, node->output_count) - node->output_count;
    PRT_TRY(prt_parse_body(parse, "body", FIRST_CARRIED + params->carried, spare_outputs, &params->body));
    return prt_find_appended(parse, &node->bodies[params->body], params->carried, &params->is_appended);
}

/* Some exporters declare the iteration's number and the condition with an axis of length 1. */
static prt_tensor wrap_control(const prt_port *declared, prt_type type, void *data)
{
    const prt_shape shape = {.rank = declared->has_shape && declared->rank == 1 ? 1 : 0, .dims = {1}};

    return prt_tensor_wrap(type, &shape, data);
}

static bool is_collected(const prt_call *call, size_t carried)
{
    const loop_params *params = PRT_PARAMS(call, loop_params);

    return params->is_appended && params->is_appended[carried] &&
           call->inputs[FIRST_CARRIED + carried]->kind == PRT_SEQUENCE;
}

/* Makes `value` what the next iteration gets for a carried value. */
static prt_status carry(prt_call *call, loop_state *loop, size_t carried, const prt_tensor *value)
{
    prt_collection *collection = &loop->collections[carried];

    loop->arguments[FIRST_CARRIED + carried] = is_collected(call, carried) ? &collection->none : value;
    return is_collected(call, carried) ? prt_collect(call, collection, value) : PRT_OK;
}

static prt_status begin_loop(prt_call *call, loop_state **begun)
{
    const loop_params *params = PRT_PARAMS(call, loop_params);
    const prt_port *ports = call->node->bodies[params->body].input_ports;
    loop_state *loop = prt_run_memory(call, 1, sizeof *loop);
    const prt_tensor **arguments = prt_run_memory(call, FIRST_CARRIED + params->carried, sizeof *arguments);
    prt_stack *stacks = prt_run_memory(call, call->output_count, sizeof *stacks);
    prt_collection *collections = prt_run_memory(call, params->carried, sizeof *collections);

    if (!loop || !arguments || !stacks || !collections)
        return prt_out_of_memory(call->error);
    *loop = (loop_state){.goes_on = true,
                         .controls = {wrap_control(&ports[TRIP_COUNT], PRT_INT64, &loop->iteration),
                                      wrap_control(&ports[CONDITION], PRT_BOOL, &loop->goes_on)},
                         .arguments = arguments,
                         .stacks = stacks,
                         .collections = collections};
    for (size_t i = 0; i < FIRST_CARRIED; i++)
        arguments[i] = &loop->controls[i];
    for (size_t i = 0; i < params->carried; i++)
        PRT_TRY(carry(call, loop, i, call->inputs[FIRST_CARRIED + i]));
    *begun = loop;
    return PRT_OK;
}

static prt_status iterate(prt_call *call, loop_state *loop, int64_t *condition)
{
    const loop_params *params = PRT_PARAMS(call, loop_params);
    const prt_tensor *const *results = NULL;

    PRT_TRY(prt_run_body(call, params->body, loop->arguments, &results));

    /* A loop with a trip count and no condition ignores its body's. */
    if (prt_input(call, CONDITION) || !prt_input(call, TRIP_COUNT))
        PRT_TRY(prt_read_control(call, results[0], "the body's condition", PRT_BOOL, condition));
    for (size_t i = 0; i < params->carried; i++)
        PRT_TRY(carry(call, loop, i, results[1 + i]));
    for (size_t i = params->carried; i < call->output_count; i++)
        if (call->outputs[i])
            PRT_TRY(prt_stack_put(call, &loop->stacks[i], (size_t)loop->iteration, results[1 + i]));
    return PRT_OK;
}

static prt_status run_loop(prt_call *call)
{
    const loop_params *params = PRT_PARAMS(call, loop_params);
    const prt_port *declared = call->node->bodies[params->body].output_ports + 1;
    int64_t trips = INT64_MAX, condition = true;
    loop_state *loop = NULL;

    if (prt_input(call, TRIP_COUNT))
        PRT_TRY(prt_read_control(call, call->inputs[TRIP_COUNT], "the trip count", PRT_INT64, &trips));
    if (prt_input(call, CONDITION))
        PRT_TRY(prt_read_control(call, call->inputs[CONDITION], "the condition", PRT_BOOL, &condition));
    PRT_TRY(begin_loop(call, &loop));
    for (; condition && loop->iteration < trips; loop->iteration++)
        PRT_TRY(iterate(call, loop, &condition));
    for (size_t i = 0; i < call->output_count; i++) {
        if (!call->outputs[i])
            continue;
        if (i < params->carried && is_collected(call, i))
            *call->outputs[i] = loop->collections[i].all;
        else if (i < params->carried && loop->iteration > 0)
            prt_forward_result(call, i, loop->arguments[FIRST_CARRIED + i]);
        else if (i < params->carried)
            PRT_TRY(prt_clone_to_output(call, i, loop->arguments[FIRST_CARRIED + i]));
        else
            PRT_TRY(prt_stack_finish(call, &loop->stacks[i], &(prt_shape){1, {loop->iteration}}, &declared[i],
                                     call->outputs[i]));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Loop, .since = 1, .flags = PRT_ANY_KIND, .max_inputs = PRT_VARIADIC, .max_outputs = PRT_VARIADIC,
             .params_size = sizeof(loop_params), .parse = parse_loop, .infer = prt_infer_deferred, .run = run_loop);

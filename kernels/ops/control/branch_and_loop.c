/* If and Loop. */
#include "kernels/ops/control/appending.h"
#include "kernels/ops/control/bodies.h"

/* Reads a one-element input or body output. */
static prt_status read_control(prt_call *call, const prt_tensor *value, const char *what, prt_type type,
                               int64_t *number)
{
    if (value->kind != PRT_TENSOR || value->type != type || prt_tensor_count(value) != 1)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s must be one %s, but is %s %s", what, prt_type_name(type),
                        value->kind == PRT_TENSOR ? prt_type_name(value->type) : "no tensor",
                        prt_shape_text(&value->shape).text);
    *number = prt_get_integer(value, 0);
    return PRT_OK;
}

/* ---- If ---- */

static prt_status parse_if(prt_parse *parse)
{
    prt_if_params *params = parse->params;

    PRT_TRY(prt_parse_body(parse, "then_branch", 0, 0, &params->then_body));
    return prt_parse_body(parse, "else_branch", 0, 0, &params->else_body);
}

static prt_status run_if(prt_call *call)
{
    const prt_if_params *params = call->params;
    const prt_tensor *const *results = NULL;
    int64_t condition = 0;

    PRT_TRY(read_control(call, call->inputs[0], "the condition", PRT_BOOL, &condition));
    PRT_TRY(prt_run_body(call, condition ? params->then_body : params->else_body, NULL, &results));
    for (size_t i = 0; i < call->output_count; i++)
        PRT_TRY(prt_clone_to_output(call, i, results[i]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, If, .since = 1, .flags = PRT_DISCONTINUOUS, .min_inputs = 1, .max_inputs = 1,
             .max_outputs = PRT_VARIADIC, .params_size = sizeof(prt_if_params), .parse = parse_if,
             .infer = prt_infer_deferred, .run = run_if);

/* ---- Loop ---- */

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
    PRT_TRY(prt_parse_body(parse, "body", FIRST_CARRIED + params->carried,
                           1 + PRT_MAX(params->carried, node->output_count) - node->output_count, &params->body));
    return prt_find_appended(parse, &node->bodies[params->body], params->carried, &params->is_appended);
}

/* Some exporters declare the iteration's number and the condition with an axis of length 1. */
static prt_tensor wrap_control(const prt_port *declared, prt_type type, void *data)
{
    return prt_tensor_wrap(type, &(prt_shape){declared->has_shape && declared->rank == 1, {1}}, data);
}

static bool is_collected(const prt_call *call, size_t carried)
{
    const loop_params *params = call->params;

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
    const loop_params *params = call->params;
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
    const loop_params *params = call->params;
    const prt_tensor *const *results = NULL;

    PRT_TRY(prt_run_body(call, params->body, loop->arguments, &results));

    /* A loop with a trip count and no condition ignores its body's. */
    if (prt_input(call, CONDITION) || !prt_input(call, TRIP_COUNT))
        PRT_TRY(read_control(call, results[0], "the body's condition", PRT_BOOL, condition));
    for (size_t i = 0; i < params->carried; i++)
        PRT_TRY(carry(call, loop, i, results[1 + i]));
    for (size_t i = params->carried; i < call->output_count; i++)
        if (call->outputs[i])
            PRT_TRY(prt_stack_put(call, &loop->stacks[i], (size_t)loop->iteration, results[1 + i]));
    return PRT_OK;
}

static prt_status run_loop(prt_call *call)
{
    const loop_params *params = call->params;
    const prt_port *declared = call->node->bodies[params->body].output_ports + 1;
    int64_t trips = INT64_MAX, condition = true;
    loop_state *loop = NULL;

    if (prt_input(call, TRIP_COUNT))
        PRT_TRY(read_control(call, call->inputs[TRIP_COUNT], "the trip count", PRT_INT64, &trips));
    if (prt_input(call, CONDITION))
        PRT_TRY(read_control(call, call->inputs[CONDITION], "the condition", PRT_BOOL, &condition));
    PRT_TRY(begin_loop(call, &loop));
    for (; condition && loop->iteration < trips; loop->iteration++)
        PRT_TRY(iterate(call, loop, &condition));
    for (size_t i = 0; i < call->output_count; i++) {
        if (!call->outputs[i])
            continue;
        if (i < params->carried && is_collected(call, i))
            *call->outputs[i] = loop->collections[i].all;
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

/* Operators that run other subgraphs. Each use of a subgraph lowers its operators into the graph that is open. */
#include "loader/tflite/emit/bodies.h"
#include "loader/tflite/ops/operators.h"

/* The fields of the options that name subgraphs. */
enum { THEN_SUBGRAPH, ELSE_SUBGRAPH };
enum { CONDITION_SUBGRAPH, BODY_SUBGRAPH };
enum { INITIAL_SUBGRAPH };
enum { DECOMPOSITION_SUBGRAPH = 1 };

/* A subgraph's inputs. One without a value is its tensor's constant or resource, which so stays known for what it is.
 */
typedef struct arguments {
    prt_tfl_tensor **tensors;
    prt_value_id *values;
    size_t count;
} arguments;

static bool is_passed_as_it_is(const prt_tfl_tensor *tensor)
{
    return !tensor->is_variable && (tensor->constant || tensor->variable);
}

/* The operator's inputs from `first` on. */
static arguments take_arguments(prt_tfl_op *op, size_t first)
{
    arguments taken = {.tensors = op->inputs + first, .count = op->input_count - first};

    taken.values = prt_tfl_scratch(op, taken.count + 1, sizeof *taken.values);
    for (size_t i = 0; taken.values && i < taken.count; i++) {
        if (!taken.tensors[i])
            prt_tfl_fail(op, PRT_INVALID_MODEL, "input %zu is required, but omitted", first + i);
        else
            taken.values[i] = is_passed_as_it_is(taken.tensors[i]) ? PRT_NO_VALUE : prt_tfl_stored(op, first + i);
    }
    return taken;
}

static prt_status bind_inputs(prt_tfl_subgraph *subgraph, const arguments *given)
{
    for (size_t i = 0; i < given->count; i++) {
        const prt_tfl_tensor *source = given->tensors[i];
        prt_tfl_tensor *input = NULL;

        PRT_TRY(prt_tfl_find_tensor(subgraph, prt_fb_int_at(subgraph->inputs, i), &input));
        if (input->type != source->type)
            return prt_fail(subgraph->reader->builder->error, PRT_INVALID_MODEL,
                            "it gives %s for \"%.200s\", which is %s", prt_type_name(source->type), input->name,
                            prt_type_name(input->type));
        input->value = given->values[i];
        input->is_variable = false;
        input->constant = input->value == PRT_NO_VALUE ? source->constant : NULL;
        input->variable = input->value == PRT_NO_VALUE ? source->variable : NULL;
        if (input->constant)
            input->shape = input->constant->shape;
    }
    return PRT_OK;
}

/* A result that is a resource has no value. */
static prt_status inline_subgraph(prt_tfl_reader *reader, int32_t index, const arguments *given, prt_value_id *results,
                                  size_t result_count)
{
    prt_builder *builder = reader->builder;
    prt_tfl_subgraph subgraph;

    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_CALL_DEPTH, "subgraphs use one another to a depth of",
                            reader->call_depth, builder->error));
    PRT_TRY(prt_tfl_open_subgraph(reader, index, &subgraph));
    if (subgraph.inputs.count != given->count || subgraph.outputs.count != result_count)
        return prt_fail(builder->error, PRT_INVALID_MODEL,
                        "subgraph %d has %zu inputs and %zu outputs, but the operator needs %zu and %zu", index,
                        (size_t)subgraph.inputs.count, (size_t)subgraph.outputs.count, given->count, result_count);
    PRT_TRY(bind_inputs(&subgraph, given));
    PRT_TRY(prt_tfl_lower_subgraph(&subgraph));
    for (size_t i = 0; i < result_count; i++) {
        prt_tfl_tensor *output = NULL;

        PRT_TRY(prt_tfl_find_tensor(&subgraph, prt_fb_int_at(subgraph.outputs, i), &output));
        results[i] = PRT_NO_VALUE;
        if (output->type != PRT_UNDEFINED)
            PRT_TRY(prt_tfl_port_value(builder, output, &results[i]));
    }
    return PRT_OK;
}

/* Lowers the subgraph that a field of the options names, and gives its results. NULL after a failure. */
static prt_value_id *call(prt_tfl_op *op, unsigned field, const arguments *given, size_t result_count)
{
    prt_tfl_reader *reader = op->subgraph->reader;
    prt_value_id *results = prt_tfl_scratch(op, result_count + 1, sizeof *results);

    if (!results)
        return NULL;
    reader->call_depth++;
    prt_tfl_note(op, inline_subgraph(reader, prt_fb_int(op->options, field), given, results, result_count));
    reader->call_depth--;
    return prt_tfl_is_sound(op) ? results : NULL;
}

static prt_value_id set_results(prt_tfl_op *op, const prt_value_id *results)
{
    for (size_t i = 0; prt_tfl_is_sound(op) && i < op->output_count; i++) {
        if (results[i] == PRT_NO_VALUE)
            return prt_tfl_fail(op, PRT_UNSUPPORTED, "output %zu is a resource", i);
        prt_tfl_set_stored_result(op, i, results[i]);
    }
    return PRT_NO_VALUE;
}

/* A composite is an operator that some delegates know, with a subgraph that defines it for all others. */
prt_value_id prt_tfl_composite(prt_tfl_op *op)
{
    const prt_value_id attention = prt_tfl_attention(op);

    if (attention != PRT_NO_VALUE)
        return attention;

    const arguments given = take_arguments(op, 0);
    const prt_value_id *results = call(op, DECOMPOSITION_SUBGRAPH, &given, op->output_count);

    return results ? set_results(op, results) : PRT_NO_VALUE;
}

prt_value_id prt_tfl_call_once(prt_tfl_op *op)
{
    prt_tfl_reader *reader = op->subgraph->reader;

    reader->is_initializing = true;
    call(op, INITIAL_SUBGRAPH, &(arguments){0}, 0);
    reader->is_initializing = false;
    return PRT_NO_VALUE;
}

/* The same arguments inside the body that is open. */
static arguments capture_arguments(prt_tfl_op *op, const arguments *outer)
{
    arguments inner = *outer;

    inner.values = prt_tfl_scratch(op, inner.count + 1, sizeof *inner.values);
    for (size_t i = 0; inner.values && i < inner.count; i++)
        inner.values[i] = prt_tfl_capture(op, outer->values[i]);
    return inner;
}

prt_value_id prt_tfl_if(prt_tfl_op *op)
{
    static const char *const names[] = {[THEN_SUBGRAPH] = "then_branch", [ELSE_SUBGRAPH] = "else_branch", NULL};
    const prt_value_id condition = prt_tfl_stored(op, 0);
    const arguments outer = take_arguments(op, 1);
    prt_node *node = prt_tfl_begin_control(op, "If", names, PRT_VALUES(condition), op->output_count);

    for (unsigned branch = 0; names[branch]; branch++) {
        prt_tfl_begin_body(op, node, branch, NULL, 0);

        const arguments inner = capture_arguments(op, &outer);
        prt_tfl_end_body(op, (prt_values){call(op, branch, &inner, op->output_count), op->output_count});
    }
    prt_tfl_end_control(op, node);
    return node ? set_results(op, node->outputs) : PRT_NO_VALUE;
}

/* ---- WHILE. The condition is lowered twice: before the Loop, and at the end of its body ---- */

/* Loop's inputs. Its body has the iteration's number in the first place, and no output for that. */
enum { TRIP_COUNT, GOES_ON, FIRST_CARRIED };

/* Which operands the body changes. The others are not carried, so weights stay constants and nothing copies them. */
static bool *find_carried(prt_tfl_op *op)
{
    prt_tfl_reader *reader = op->subgraph->reader;
    const uint32_t index = (uint32_t)prt_fb_int(op->options, BODY_SUBGRAPH);
    const prt_fb_table body =
        index < reader->subgraphs.count ? prt_fb_table_at(&reader->file, reader->subgraphs, index) : (prt_fb_table){0};
    const prt_fb_vector inputs = prt_fb_list(body, PRT_TFL_SUBGRAPH_INPUTS, sizeof(int32_t));
    const prt_fb_vector outputs = prt_fb_list(body, PRT_TFL_SUBGRAPH_OUTPUTS, sizeof(int32_t));
    bool *is_carried = prt_tfl_scratch(op, op->input_count, sizeof *is_carried);

    for (size_t i = 0; is_carried && i < op->input_count; i++)
        is_carried[i] =
            i >= inputs.count || i >= outputs.count || prt_fb_int_at(inputs, i) != prt_fb_int_at(outputs, i);
    return is_carried;
}

static prt_value_id test_condition(prt_tfl_op *op, const arguments *given)
{
    const prt_value_id *results = call(op, CONDITION_SUBGRAPH, given, 1);

    return results ? results[0] : PRT_NO_VALUE;
}

static void build_loop_body(prt_tfl_op *op, prt_node *node, const arguments *outer, const bool *is_carried,
                            prt_value_id *ports)
{
    const size_t port_count = node->input_count;

    prt_tfl_begin_body(op, node, 0, ports, port_count);

    const arguments inner = capture_arguments(op, outer);
    for (size_t i = 0, port = FIRST_CARRIED; inner.values && i < inner.count; i++)
        if (is_carried[i])
            inner.values[i] = ports[port++];

    const prt_value_id *results = call(op, BODY_SUBGRAPH, &inner, inner.count);
    for (size_t i = 0, port = FIRST_CARRIED; results && inner.values && i < inner.count; i++)
        if (is_carried[i])
            ports[port++] = inner.values[i] = results[i];
    ports[GOES_ON] = test_condition(op, &inner);
    prt_tfl_end_body(op, (prt_values){ports + GOES_ON, port_count - GOES_ON});
}

prt_value_id prt_tfl_while(prt_tfl_op *op)
{
    static const char *const names[] = {"body", NULL};
    const arguments outer = take_arguments(op, 0);
    const bool *is_carried = find_carried(op);
    prt_value_id *ports = prt_tfl_scratch(op, FIRST_CARRIED + outer.count, sizeof *ports);
    size_t port_count = FIRST_CARRIED;

    if (!ports || !is_carried || !outer.values)
        return PRT_NO_VALUE;
    if (op->output_count != op->input_count)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "it has %zu inputs, but %zu outputs", op->input_count,
                            op->output_count);
    ports[TRIP_COUNT] = PRT_NO_VALUE;
    ports[GOES_ON] = test_condition(op, &outer);
    for (size_t i = 0; i < outer.count; i++) {
        if (is_carried[i]) {
            ports[port_count++] = prt_tfl_stored(op, i);
            outer.values[i] = PRT_NO_VALUE;
        }
    }

    prt_node *node =
        prt_tfl_begin_control(op, "Loop", names, (prt_values){ports, port_count}, port_count - FIRST_CARRIED);
    if (!node || node->input_count != port_count)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "its condition is no tensor");
    build_loop_body(op, node, &outer, is_carried, ports);
    prt_tfl_end_control(op, node);
    for (size_t i = 0, output = 0; i < outer.count; i++) {
        if (is_carried[i])
            prt_tfl_set_stored_result(op, i, node->outputs[output++]);
        else if (op->inputs[i]->type == PRT_UNDEFINED)
            op->outputs[i]->variable = op->inputs[i]->variable;
        else
            prt_tfl_set_stored_result(op, i, prt_tfl_stored(op, i));
    }
    return PRT_NO_VALUE;
}

unsigned prt_tfl_subgraph_fields(const prt_tfl_operator *kind)
{
    prt_tfl_lower *lower = kind ? kind->lower : NULL;

    if (lower == prt_tfl_if)
        return 1U << THEN_SUBGRAPH | 1U << ELSE_SUBGRAPH;
    if (lower == prt_tfl_while)
        return 1U << CONDITION_SUBGRAPH | 1U << BODY_SUBGRAPH;
    if (lower == prt_tfl_composite)
        return 1U << DECOMPOSITION_SUBGRAPH;
    return lower == prt_tfl_call_once ? 1U << INITIAL_SUBGRAPH : 0;
}

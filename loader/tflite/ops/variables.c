/* Variables: resources, and the tensors in which recurrent operators keep their state. Each becomes an input of the
 * main graph, whose default is its first value. The reader follows what is assigned to it, and the last such value
 * becomes an output that a context ties to the input. */
#include <string.h>

#include "loader/tflite/ops/operators.h"

static prt_tfl_variable *add_variable(prt_tfl_op *op, const char *name)
{
    prt_tfl_reader *reader = op->subgraph->reader;
    prt_tfl_variable *made = prt_tfl_scratch(op, 1, sizeof *made);

    if (!made)
        return NULL;
    *made = (prt_tfl_variable){.name = name, .first = PRT_NO_VALUE, .latest = PRT_NO_VALUE, .next = reader->variables};
    reader->variables = made;
    return made;
}

/* A body would have to hand the new value out, through every If and Loop around it. */
static bool may_change(prt_tfl_op *op, const char *name)
{
    if (op->lowering.builder->draft != op->subgraph->reader->main_graph)
        prt_tfl_fail(op, PRT_UNSUPPORTED, "variable \"%.200s\" is changed inside a WHILE or an IF", name);
    return prt_tfl_is_sound(op);
}

static void begin_variable(prt_tfl_op *op, prt_tfl_variable *variable, const prt_tensor *initial)
{
    prt_builder *builder = op->lowering.builder;
    const prt_graph *graph = &builder->model->graph;

    if (!variable || !may_change(op, variable->name) ||
        !prt_tfl_note(op, prt_builder_allow_more_ports(builder, 1, 0)) ||
        !prt_tfl_note(op, prt_builder_add_value(builder, variable->name, initial, &variable->first)))
        return;
    variable->type = initial->type;
    variable->latest = variable->first;
    variable->input = graph->input_count + graph->default_count;
    prt_builder_add_input(builder, variable->first, &(prt_port){.name = variable->name, .type = initial->type});
}

static prt_value_id read_variable(prt_tfl_op *op, const prt_tfl_variable *variable)
{
    if (!variable || variable->latest == PRT_NO_VALUE)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "it reads a variable that has no value yet");

    prt_value_id value = variable->latest;
    if (prt_tfl_is_sound(op))
        prt_tfl_note(op, prt_builder_capture(op->lowering.builder, op->subgraph->reader->main_graph, &value));
    return value;
}

/* ---- Variable tensors ---- */

prt_value_id prt_tfl_read_variable_tensor(prt_tfl_op *op, prt_tfl_tensor *tensor)
{
    if (!tensor->variable) {
        tensor->variable = add_variable(op, tensor->name);
        begin_variable(op, tensor->variable, tensor->constant);
    }
    return read_variable(op, tensor->variable);
}

void prt_tfl_update_variable(prt_tfl_op *op, size_t index, prt_value_id value)
{
    const prt_tfl_tensor *tensor = op->inputs[index];

    if (tensor->is_variable && may_change(op, tensor->name)) {
        PRT_ASSERT(tensor->variable); /* it has been read */
        tensor->variable->latest = prt_tfl_quantize(op, tensor, value);
    }
}

/* ---- Resources ---- */

static const char *name_variable(prt_tfl_op *op, const char *text)
{
    const char *name = text ? prt_tfl_unique_name(op->subgraph->reader, (prt_string){text, strlen(text)}) : NULL;

    if (!name)
        prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    return name;
}

prt_value_id prt_tfl_variable_handle(prt_tfl_op *op)
{
    enum { CONTAINER, SHARED_NAME };
    prt_tfl_reader *reader = op->subgraph->reader;
    prt_region *scratch = &reader->builder->scratch;
    const prt_string container = prt_fb_string(op->options, CONTAINER),
                     shared = prt_fb_string(op->options, SHARED_NAME);
    const char *folder = prt_region_text(scratch, container.text, container.length);
    const char *own = prt_region_text(scratch, shared.text, shared.length);
    const char *key = folder && own ? prt_region_join(scratch, folder, *folder ? "/" : "", own) : NULL;
    prt_tfl_variable *variable = key ? prt_hash_table_find(&reader->resources, key) : NULL;

    if (!variable) {
        variable = add_variable(op, name_variable(op, key));
        if (variable && !prt_hash_table_add(&reader->resources, scratch, key, variable))
            prt_tfl_fail(op, PRT_OUT_OF_MEMORY, "out of memory");
    }
    op->outputs[0]->variable = variable;
    return PRT_NO_VALUE;
}

prt_value_id prt_tfl_read_variable(prt_tfl_op *op)
{
    return read_variable(op, op->inputs[0]->variable);
}

static void begin_at_zero(prt_tfl_op *op, prt_tfl_variable *variable, prt_type type)
{
    const prt_value_id zero = prt_tfl_scalar(op, type, 0);

    if (prt_tfl_is_sound(op))
        begin_variable(op, variable, prt_builder_constant(op->lowering.builder, zero));
}

/* A first value that operators compute cannot be a default. A second variable then tells the first run from others. */
static void begin_with_computed(prt_tfl_op *op, prt_tfl_variable *variable)
{
    const prt_value_id computed = prt_tfl_stored(op, 1);
    const char *name = prt_region_join(&op->lowering.builder->scratch, variable->name, "/has_begun", "");
    prt_tfl_variable *has_begun = add_variable(op, name_variable(op, name));

    begin_at_zero(op, variable, op->inputs[1]->type);
    begin_at_zero(op, has_begun, PRT_BOOL);
    if (!has_begun)
        return;
    variable->latest = EMIT(op, "Where", has_begun->first, variable->first, computed);
    has_begun->latest = EMIT(op, "Or", has_begun->first, prt_tfl_scalar(op, PRT_BOOL, 1));
}

prt_value_id prt_tfl_assign_variable(prt_tfl_op *op)
{
    prt_tfl_variable *variable = op->inputs[0]->variable;
    const prt_tensor *constant = op->inputs[1]->constant;

    if (!variable)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "input 0 is no variable");
    if (!may_change(op, variable->name))
        return PRT_NO_VALUE;
    if (!op->subgraph->reader->is_initializing)
        variable->latest = EMIT(op, "Identity", prt_tfl_stored(op, 1));
    else if (constant && !constant->lazy)
        begin_variable(op, variable, constant);
    else
        begin_with_computed(op, variable);
    return PRT_NO_VALUE;
}

bool prt_tfl_only_has_effects(const prt_tfl_operator *kind)
{
    return kind->lower == prt_tfl_assign_variable || kind->lower == prt_tfl_call_once;
}

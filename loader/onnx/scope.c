/* Names, the values that they stand for, and capturing those across graphs. */
#include <string.h>

#include "loader/onnx/loader.h"

typedef struct binding {
    prt_value_id id;
    size_t position;
} binding;

void *prt_duplicate(prt_region *region, const void *items, size_t count, size_t size)
{
    void *copy = prt_region_allocate(region, count, size);

    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

prt_status prt_add_value(prt_loader *loader, prt_draft *draft, const char *name, prt_value_id *id)
{
    if (draft->value_count >= PRT_NO_VALUE)
        return prt_fail(loader->error, PRT_LIMIT_EXCEEDED, "a graph has more values than 32 bits can number");
    if (!prt_reserve(&loader->budget.allocator, &draft->values, &draft->value_capacity, draft->value_count + 1,
                     sizeof *draft->values))
        return prt_out_of_memory(loader->error);
    *id = (prt_value_id)draft->value_count++;
    draft->values[*id].value.name = name;
    return PRT_OK;
}

static prt_status refuse_second_definition(const prt_scope *scope, const char *name, const char *detail)
{
    return prt_fail(scope->loader->error, PRT_INVALID_MODEL, "the value \"%s\" is defined more than once%s", name,
                    detail);
}

prt_status prt_bind_name(prt_scope *scope, const char *name, prt_value_id id, size_t position)
{
    prt_loader *loader = scope->loader;

    if (prt_hash_table_find(&scope->names, name))
        return refuse_second_definition(scope, name, "");

    binding *made = prt_duplicate(&loader->scratch, &(binding){id, position}, 1, sizeof *made);
    if (!made || !prt_hash_table_add(&scope->names, &loader->scratch, name, made))
        return prt_out_of_memory(loader->error);
    return PRT_OK;
}

prt_status prt_define_name(prt_scope *scope, const char *name, size_t position, prt_value_id *id)
{
    const char *full_name = prt_region_join(scope->loader->region, scope->prefix, name, "");

    if (!full_name)
        return prt_out_of_memory(scope->loader->error);
    PRT_TRY(prt_add_value(scope->loader, scope->draft, full_name, id));
    return prt_bind_name(scope, name, *id, position);
}

/* Makes a value of the parent an input of the node that owns `body`, and records that `inner` receives it. */
static prt_status pass_in(prt_loader *loader, prt_draft *body, prt_value_id outer, prt_value_id inner)
{
    const prt_allocator *allocator = &loader->budget.allocator;
    prt_draft *parent = body->parent;
    prt_draft_value *value = &parent->values[outer];

    if (value->passed_to != parent->node) {
        const size_t input = parent->node->input_count + parent->node->extra_count;

        if (!prt_reserve(allocator, &parent->node_inputs, &parent->node_input_capacity, input + 1, sizeof outer))
            return prt_out_of_memory(loader->error);
        parent->node_inputs[input] = outer;
        parent->node->extra_count++;
        value->passed_to = parent->node;
        value->passed_as = input;
    }
    if (!prt_reserve(allocator, &body->captures, &body->capture_capacity, body->capture_count + 1,
                     sizeof *body->captures))
        return prt_out_of_memory(loader->error);
    body->captures[body->capture_count++] = (prt_capture){.value = inner, .input = value->passed_as};
    return PRT_OK;
}

/* Turns `*id` from a value of `owner` into one of `draft`, through every graph between them. */
static prt_status capture(prt_loader *loader, prt_draft *draft, const prt_draft *owner, prt_value_id *id)
{
    if (draft == owner)
        return PRT_OK;
    PRT_TRY(capture(loader, draft->parent, owner, id));

    prt_draft_value *outer = &draft->parent->values[*id];
    if (outer->seen_by != draft) {
        PRT_TRY(prt_add_value(loader, draft, outer->value.name, &outer->seen_as));
        outer->seen_by = draft;
        if (outer->value.constant && !outer->is_default)
            draft->values[outer->seen_as].value.constant = outer->value.constant;
        else
            PRT_TRY(pass_in(loader, draft, *id, outer->seen_as));
    }
    *id = outer->seen_as;
    return PRT_OK;
}

/* The innermost definition that precedes the use. Failing that the nodes are out of order, and a later one serves. */
static const binding *find_binding(const prt_scope *scope, const char *name, const prt_draft **owner)
{
    const binding *later = NULL;

    for (; scope; scope = scope->outer) {
        const binding *found = prt_hash_table_find(&scope->names, name);

        if (found && found->position <= scope->position) {
            *owner = scope->draft;
            return found;
        }
        if (found && !later) {
            *owner = scope->draft;
            later = found;
        }
    }
    return later;
}

prt_status prt_resolve_name(prt_scope *scope, const char *role, const char *name, prt_value_id *id)
{
    const prt_draft *owner = NULL;

    *id = PRT_NO_VALUE;
    if (!*name)
        return PRT_OK;

    const binding *found = find_binding(scope, name, &owner);
    if (!found)
        return prt_fail(scope->loader->error, PRT_INVALID_MODEL,
                        "%s \"%s\" is not defined by any input, initializer or node", role, name);
    *id = found->id;
    return *id == PRT_NO_VALUE ? PRT_OK : capture(scope->loader, scope->draft, owner, id);
}

prt_value_id prt_find_constant(const prt_scope *scope, const char *name)
{
    const binding *found = prt_hash_table_find(&scope->names, name);

    if (!found || found->id == PRT_NO_VALUE || !scope->draft->values[found->id].value.constant)
        return PRT_NO_VALUE;
    return found->id;
}

static bool are_equal(const prt_tensor *a, const prt_tensor *b)
{
    if (a->type != b->type || !prt_shape_equal(&a->shape, &b->shape))
        return false;
    if (a->type != PRT_STRING)
        return prt_tensor_count(a) == 0 || memcmp(a->data, b->data, prt_tensor_bytes(a)) == 0;

    const prt_string *first = a->data, *second = b->data;
    for (size_t i = 0; i < prt_tensor_count(a); i++)
        if (first[i].length != second[i].length ||
            (first[i].length > 0 && memcmp(first[i].text, second[i].text, first[i].length) != 0))
            return false;
    return true;
}

prt_status prt_expect_same_constant(const prt_scope *scope, const char *name, const prt_tensor *repeated)
{
    const prt_value_id first = prt_find_constant(scope, name);

    if (first == PRT_NO_VALUE || !repeated)
        return refuse_second_definition(scope, name, "");
    if (!are_equal(scope->draft->values[first].value.constant, repeated))
        return refuse_second_definition(scope, name, ", with different contents");
    return PRT_OK;
}

bool prt_is_node_output(const prt_scope *scope, const char *name)
{
    const binding *found = prt_hash_table_find(&scope->names, name);

    return found && found->position > 0;
}

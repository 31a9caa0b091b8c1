/* Names, the values that they stand for, and capturing those across graphs. */
#include "loader/graph/scope.h"

#include <string.h>

#include "loader/graph/draft.h"

typedef struct definition {
    prt_value_id id;
    size_t position;
} definition;

static const definition *find_own(const prt_scope *scope, const char *name)
{
    return prt_hash_table_find(&scope->names, name);
}

static prt_status refuse_second_definition(const prt_scope *scope, const char *name, const char *detail)
{
    return prt_fail(scope->builder->error, PRT_INVALID_MODEL, "the value \"%s\" is defined more than once%s", name,
                    detail);
}

prt_status prt_scope_alias(prt_scope *scope, const char *name, prt_value_id id, size_t position)
{
    prt_builder *builder = scope->builder;

    if (find_own(scope, name))
        return refuse_second_definition(scope, name, "");

    definition *made = prt_region_allocate(&builder->scratch, 1, sizeof *made);
    if (!made || !prt_hash_table_add(&scope->names, &builder->scratch, name, made))
        return prt_out_of_memory(builder->error);
    *made = (definition){id, position};
    return PRT_OK;
}

prt_status prt_scope_define(prt_scope *scope, const char *name, size_t position, prt_value_id *id)
{
    prt_builder *builder = scope->builder;
    const char *full_name = prt_region_join(builder->region, scope->prefix, name, "");

    PRT_ASSERT(scope->draft == builder->draft);
    if (!full_name)
        return prt_out_of_memory(builder->error);
    PRT_TRY(prt_builder_add_value(builder, full_name, NULL, id));
    return prt_scope_alias(scope, name, *id, position);
}

prt_status prt_scope_define_constant(prt_scope *scope, const char *name, const prt_tensor *constant)
{
    prt_value_id id = PRT_NO_VALUE;

    PRT_ASSERT(constant->constness == PRT_CONSTANT);
    if (find_own(scope, name))
        return prt_scope_expect_same_constant(scope, name, constant);
    PRT_TRY(prt_scope_define(scope, name, 0, &id));
    scope->draft->values[id].value.constant = constant;
    return PRT_OK;
}

/* Makes `outer`, a value of the body's parent, an extra input of the body's owner, and has `inner` receive it. */
static prt_status pass_in(prt_builder *builder, prt_draft *body, prt_value_id outer, prt_value_id inner)
{
    const prt_allocator *allocator = &builder->budget.allocator;
    prt_draft *parent = body->parent;
    prt_draft_value *value = &parent->values[outer];
    prt_node *owner = body->owner;

    /* Another of the owner's bodies may have captured it already. */
    if (value->passed_to != owner) {
        if (!prt_reserve(allocator, &parent->extra_inputs, &parent->extra_input_capacity, owner->extra_count + 1,
                         sizeof *parent->extra_inputs))
            return prt_out_of_memory(builder->error);
        value->passed_to = owner;
        value->passed_as = owner->input_count + owner->extra_count;
        parent->extra_inputs[owner->extra_count++] = outer;
    }
    if (!prt_reserve(allocator, &body->captures, &body->capture_capacity, body->capture_count + 1,
                     sizeof *body->captures))
        return prt_out_of_memory(builder->error);
    body->captures[body->capture_count++] = (prt_capture){.value = inner, .input = value->passed_as};
    return PRT_OK;
}

/* Turns `*id` from a value of `source` into one of `draft`, through every graph between them. A constant is shared,
 * and anything else is passed in. */
static prt_status capture(prt_builder *builder, prt_draft *draft, const prt_draft *source, prt_value_id *id)
{
    if (draft == source)
        return PRT_OK;
    PRT_ASSERT(draft->parent);
    PRT_TRY(capture(builder, draft->parent, source, id));

    prt_draft_value *outer = &draft->parent->values[*id];
    if (outer->seen_by != draft) {
        const prt_value inner = {.name = outer->value.name,
                                 .constant = outer->is_default ? NULL : outer->value.constant};

        PRT_TRY(prt_draft_add_value(builder, draft, inner, &outer->seen_as));
        outer->seen_by = draft;
        if (!inner.constant)
            PRT_TRY(pass_in(builder, draft, *id, outer->seen_as));
    }
    *id = outer->seen_as;
    return PRT_OK;
}

prt_status prt_builder_capture(prt_builder *builder, const prt_draft *source, prt_value_id *id)
{
    return capture(builder, builder->draft, source ? source : builder->draft->parent, id);
}

/* The innermost definition that precedes the use. If there is none, the file's nodes are out of order, and the
 * innermost later one serves. `*source` is the graph that holds it. */
static const definition *find_visible(const prt_scope *scope, const char *name, const prt_draft **source)
{
    const definition *later = NULL;

    for (; scope; scope = scope->outer) {
        const definition *found = find_own(scope, name);

        if (found && found->position <= scope->position) {
            *source = scope->draft;
            return found;
        }
        if (found && !later) {
            *source = scope->draft;
            later = found;
        }
    }
    return later;
}

prt_status prt_scope_resolve(prt_scope *scope, const char *what, const char *name, prt_value_id *id)
{
    const prt_draft *source = NULL;

    PRT_ASSERT(scope->draft == scope->builder->draft);
    *id = PRT_NO_VALUE;
    if (!*name)
        return PRT_OK;

    const definition *found = find_visible(scope, name, &source);
    if (!found)
        return prt_fail(scope->builder->error, PRT_INVALID_MODEL,
                        "%s \"%s\" is not defined by any input, initializer or node", what, name);
    *id = found->id;
    return *id == PRT_NO_VALUE ? PRT_OK : capture(scope->builder, scope->draft, source, id);
}

bool prt_scope_has(const prt_scope *scope, const char *name)
{
    return find_own(scope, name) != NULL;
}

bool prt_scope_is_node_output(const prt_scope *scope, const char *name)
{
    const definition *found = find_own(scope, name);

    return found && found->position > 0;
}

prt_value_id prt_scope_find_constant(const prt_scope *scope, const char *name)
{
    const definition *found = find_own(scope, name);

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

prt_status prt_scope_expect_same_constant(const prt_scope *scope, const char *name, const prt_tensor *repeated)
{
    const prt_value_id first = prt_scope_find_constant(scope, name);

    if (first == PRT_NO_VALUE || !repeated)
        return refuse_second_definition(scope, name, "");
    if (!are_equal(scope->draft->values[first].value.constant, repeated))
        return refuse_second_definition(scope, name, ", with different contents");
    return PRT_OK;
}

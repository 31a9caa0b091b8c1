/* Combines the shapes that the model declares with --dim and --shape. */
#include "bench/inputs/input_specs.h"

#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/graphs.h"
#include "bench/inputs/default_inputs.h"
#include "runtime/base/assertion.h"
#include "runtime/graph/model.h"

#include <inttypes.h>
#include <string.h>

static const char *list_inputs(const input_specs *specs)
{
    text_list names = {0};

    for (size_t i = 0; i < specs->count; i++)
        *APPEND(specs->region, names.items, names.count) = specs->items[i].port->name;
    for (size_t i = 0; i < specs->count; i++)
        if (specs->items[i].port->signature_name)
            *APPEND(specs->region, names.items, names.count) = specs->items[i].port->signature_name;
    return quote_names(names, 12, specs->region);
}

/* A name may hold '=' too, so the longest of the model's names that begins the argument wins. */
input_spec *split_argument(const input_specs *specs, const char *flag_name, const char *argument, const char **rest)
{
    input_spec *found = NULL;

    *rest = argument;
    for (input_spec *each = specs->items; each < specs->items + specs->count; each++) {
        const char *names[] = {each->port->signature_name, each->port->name};

        for (size_t i = 0; i < PRT_COUNT(names); i++) {
            const size_t length = names[i] ? strlen(names[i]) : 0;

            if (names[i] && strncmp(argument, names[i], length) == 0 && argument[length] == '=' &&
                argument + length >= *rest) {
                found = each;
                *rest = argument + length + 1;
            }
        }
    }
    if (found)
        return found;
    if (strchr(argument, '=') && !path_exists(argument))
        stop("--%s: %s has no input \"%.*s\"; its inputs are %s", flag_name, specs->model->label,
             (int)strcspn(argument, "="), argument, list_inputs(specs));
    if (specs->required_count != 1)
        stop("--%s=%s needs NAME= in front, because the model's inputs are %s", flag_name, argument,
             list_inputs(specs));
    return specs->items;
}

static const char *describe_axis(const input_spec *input, size_t axis, prt_region *region)
{
    const char *name = input->port->has_shape ? input->port->dims[axis].name : NULL;

    if (input->shape.dims[axis] >= 0)
        return format_text(region, "%" PRId64, input->shape.dims[axis]);
    return name ? name : "?";
}

const char *describe_spec(const input_spec *input, prt_region *region)
{
    text_list axes = {0};

    for (size_t axis = 0; axis < input->shape.rank; axis++)
        *APPEND(region, axes.items, axes.count) = describe_axis(input, axis, region);
    return format_text(region, "[%s]", join_texts(region, axes, ", "));
}

bool accepts_shape(const input_spec *input, const prt_shape *shape)
{
    if (input->has_shape && shape->rank != input->shape.rank)
        return false;
    for (size_t axis = 0; input->has_shape && axis < shape->rank; axis++)
        if (input->shape.dims[axis] >= 0 && input->shape.dims[axis] != shape->dims[axis])
            return false;
    return true;
}

void fix_shape(input_specs *specs, input_spec *input, const prt_shape *shape)
{
    PRT_ASSERT(accepts_shape(input, shape));
    input->has_shape = true;
    input->shape = *shape;
    for (size_t axis = 0; input->port->has_shape && axis < shape->rank; axis++)
        if (input->port->dims[axis].name)
            *APPEND(specs->region, specs->lengths.items, specs->lengths.count) =
                (named_length){input->port->dims[axis].name, shape->dims[axis]};
}

/* Returns whether the input has an axis of that name. */
static bool apply_length(input_spec *input, named_length given)
{
    bool is_used = false;

    for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++) {
        const char *name = input->port->dims[axis].name;
        if (!name || strcmp(name, given.name) != 0)
            continue;
        is_used = true;
        if (input->shape.dims[axis] < 0)
            input->shape.dims[axis] = given.length;
    }
    return is_used;
}

void apply_known_lengths(const input_specs *specs, input_spec *input)
{
    for (size_t i = 0; i < specs->lengths.count; i++)
        apply_length(input, specs->lengths.items[i]);
}

static const char *list_dimensions(const input_specs *specs)
{
    text_list names = {0};

    for (const input_spec *input = specs->items; input < specs->items + specs->count; input++)
        for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++)
            if (input->port->dims[axis].name && !has_text(names, input->port->dims[axis].name))
                *APPEND(specs->region, names.items, names.count) = input->port->dims[axis].name;
    return quote_names(names, 12, specs->region);
}

static bool is_in_a_formula(const input_specs *specs, const char *name)
{
    for (const input_spec *input = specs->items; input < specs->items + specs->count; input++)
        for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++) {
            const char *formula = input->port->dims[axis].name;
            if (formula && has_text(formula_variables(formula, specs->region), name))
                return true;
        }
    return false;
}

static void read_dim_flag(input_specs *specs, const char *argument)
{
    const char *sign = strrchr(argument, '=');
    uint64_t length = 0;
    const char *end = sign ? parse_digits(sign + 1, &length) : NULL;
    if (!end || *end || length > INT64_MAX)
        stop("--dim needs a name and a whole number, such as --dim=batch=4, not \"%s\"", argument);

    const named_length given = {format_text(specs->region, "%.*s", (int)(sign - argument), argument), (int64_t)length};
    bool is_used = false;
    for (size_t i = 0; i < specs->count; i++)
        is_used |= apply_length(&specs->items[i], given);
    *APPEND(specs->region, specs->lengths.items, specs->lengths.count) = given;
    if (!is_used && !is_in_a_formula(specs, given.name))
        stop("--dim: no input has a dimension \"%s\"; the named dimensions are %s", given.name, list_dimensions(specs));
}

static void read_shape_flag(input_specs *specs, const char *argument)
{
    const char *text = NULL;
    input_spec *input = split_argument(specs, "shape", argument, &text);
    prt_shape shape = {0};

    while (*text) {
        uint64_t length = 0;
        text = parse_digits(text, &length);
        const bool is_well_formed = text && (*text == '\0' || (strchr("xX,", *text) && text[1] != '\0'));
        if (!is_well_formed || length > INT64_MAX || shape.rank == PRT_MAX_RANK)
            stop("--shape needs up to %d whole numbers such as 1x3x224x224, not \"%s\"", PRT_MAX_RANK, argument);
        shape.dims[shape.rank++] = (int64_t)length;
        if (*text)
            text++;
    }
    if (!accepts_shape(input, &shape))
        stop("--shape: input \"%s\" has the shape %s, not %s", input->port->name, describe_spec(input, specs->region),
             prt_shape_text(&shape).text);
    fix_shape(specs, input, &shape);
}

input_specs *new_input_specs(const prt_model *model, const input_flags *flags, prt_region *region)
{
    const size_t count = prt_model_input_count(model);
    input_specs *specs = ALLOCATE(region, 1, input_specs);

    *specs = (input_specs){.model = model,
                           .region = region,
                           .items = ALLOCATE(region, count, input_spec),
                           .count = count,
                           .required_count = count_required_inputs(model)};
    for (size_t i = 0; i < count; i++) {
        const prt_port *port = prt_model_input(model, i);

        specs->items[i] = (input_spec){.port = port, .has_shape = port->has_shape, .shape.rank = port->rank};
        for (size_t axis = 0; axis < port->rank; axis++)
            specs->items[i].shape.dims[axis] = port->dims[axis].length;
    }
    for (size_t i = 0; i < flags->dims.count; i++)
        read_dim_flag(specs, flags->dims.items[i]);
    for (size_t i = 0; i < flags->shapes.count; i++)
        read_shape_flag(specs, flags->shapes.items[i]);
    return specs;
}

/* Grows a random graph, keeping the proposals that the reference runs. */
#include "tests/bench/checker/graph_generator.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "tests/support/run.h"

enum { MAX_ELEMENTS = 40000, MAX_PATTERNS = 10, MAX_MAGNITUDE = 2000 };

int draw_between(graph_generator *generator, int min, int max)
{
    return min + (int)(draw_bits(&generator->random) % (uint64_t)(PRT_MAX(max, min) - min + 1));
}

bool one_in(graph_generator *generator, int chances)
{
    return draw_between(generator, 1, chances) == 1;
}

const char *draw_word(graph_generator *generator, const char *choices)
{
    int count = 1;

    for (const char *at = choices; *at; at++)
        count += *at == ' ';
    for (int skipped = draw_between(generator, 0, count - 1); skipped > 0; skipped--)
        choices += strcspn(choices, " ") + 1;
    return format_text(generator->region, "%.*s", (int)strcspn(choices, " "), choices);
}

static const char *join_numbers(graph_generator *generator, const int64_t *items, size_t count, const char *separator)
{
    text_list texts = {0};

    for (size_t i = 0; i < count; i++)
        *APPEND(generator->region, texts.items, texts.count) = format_text(generator->region, "%" PRId64, items[i]);
    return join_texts(generator->region, texts, separator);
}

const char *list_text(graph_generator *generator, const int64_t *items, size_t count)
{
    return format_text(generator->region, "[%s]", join_numbers(generator, items, count, ","));
}

const char *draw_list(graph_generator *generator, size_t count, int min, int max)
{
    int64_t *items = ALLOCATE(generator->region, count, int64_t);

    for (size_t i = 0; i < count; i++)
        items[i] = draw_between(generator, min, max);
    return list_text(generator, items, count);
}

int draw_length(graph_generator *generator)
{
    static const int edges[] = {15, 16, 17, 24, 31, 32, 33, 48, 65};
    return one_in(generator, 4) ? edges[draw_between(generator, 0, PRT_COUNT(edges) - 1)]
                                : draw_between(generator, 1, 9);
}

static const char *add_statement(graph_generator *generator, const char *keyword, const char *format, va_list arguments)
{
    const char *name = format_text(generator->region, "%c%zu", *keyword ? *keyword : 'v', generator->names++);
    char *rest = NULL;

    cr_assert_geq(vasprintf(&rest, format, arguments), 0);
    generator->proposed =
        format_text(generator->region, "%s%s%s %s%s\n", generator->proposed, keyword, name, *keyword ? "" : "= ", rest);
    free(rest);
    return name;
}

const char *propose(graph_generator *generator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(generator, "", format, arguments);
    va_end(arguments);
    return name;
}

const char *propose_constant(graph_generator *generator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(generator, "const ", format, arguments);
    va_end(arguments);
    return name;
}

static const char *propose_input(graph_generator *generator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(generator, "input ", format, arguments);
    va_end(arguments);
    return name;
}

const char *propose_integers(graph_generator *generator, const int64_t *items, size_t count)
{
    return propose_constant(generator, "int64[%zu] = %s", count, join_numbers(generator, items, count, " "));
}

const char *propose_floats(graph_generator *generator, const prt_shape *shape, const char *range)
{
    const char *dims = list_text(generator, shape->dims, shape->rank);
    return (one_in(generator, 8) ? propose_input : propose_constant)(generator, "float32%s ~ %s", dims, range);
}

static const char *whole_text(graph_generator *generator, const prt_shape *input, const char *outputs)
{
    return format_text(generator->region, "input x float32[n=%s] ~ -2 2\n%s%soutput %s",
                       join_numbers(generator, input->dims, input->rank, ","), generator->accepted, generator->proposed,
                       outputs);
}

/* Backends may differ on NaN, and half precision has a range, so values stay finite and moderate. */
static void accept_if_valid(graph_generator *generator, const prt_shape *input, const char *result)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    const char *text = whole_text(generator, input, result);
    test_model *model = model_from_text("%s", text);
    test_run *run = try_run(model, &options);

    if (run->status == PRT_OK) {
        const prt_tensor value = output_of(run, 0);
        if (prt_tensor_count(&value) <= MAX_ELEMENTS && find_nan(&value, true) == SIZE_MAX &&
            largest_magnitude(&value) <= MAX_MAGNITUDE) {
            *APPEND(generator->region, generator->values, generator->value_count) =
                (generated_value){result, value.type, value.shape};
            generator->accepted = format_text(generator->region, "%s%s", generator->accepted, generator->proposed);
        }
    } else {
        *APPEND(generator->region, generator->refused.items, generator->refused.count) = text;
    }
    free_test_run(run);
    free_test_model(model);
}

static prt_shape draw_input_shape(graph_generator *generator)
{
    prt_shape shape;

    do {
        shape.rank = one_in(generator, 2) ? 4 : (size_t)draw_between(generator, 1, 5);
        for (size_t axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = axis == 0 && shape.rank > 2 ? draw_between(generator, 1, 2) : draw_length(generator);
    } while (prt_shape_count(&shape) > MAX_ELEMENTS / 4);
    if (one_in(generator, 25))
        shape.dims[draw_between(generator, 0, (int)shape.rank - 1)] = 0;
    return shape;
}

/* Mostly the latest, which makes the chains that invite fusion. */
static generated_value draw_operand(graph_generator *generator)
{
    size_t index = one_in(generator, 5) ? (size_t)draw_between(generator, 0, (int)generator->value_count - 1)
                                        : generator->value_count - 1;

    while (generator->values[index].type != PRT_FLOAT32)
        index--;
    return generator->values[index];
}

random_graph draw_graph(uint64_t seed, prt_region *region)
{
    graph_generator generator = {.region = region, .random = draw_bits(&seed), .accepted = "", .proposed = ""};
    prt_shape input = draw_input_shape(&generator);
    const size_t wanted = 1 + (size_t)draw_between(&generator, 2, MAX_PATTERNS);
    text_list outputs = {0};

    *APPEND(region, generator.values, generator.value_count) = (generated_value){"x", PRT_FLOAT32, input};
    for (int tries = 0; generator.value_count < wanted && tries < 6 * MAX_PATTERNS; tries++) {
        const generated_value operand = draw_operand(&generator);
        const char *result = draw_pattern(&generator)(&generator, &operand);
        if (result)
            accept_if_valid(&generator, &input, result);
        generator.proposed = "";
    }
    /* An inner value that is an output too must survive fusion and the arena's reuse. */
    for (size_t i = 0; i < generator.value_count; i++) {
        const bool is_read = strstr(generator.accepted, format_text(region, "(%s,", generator.values[i].name)) ||
                             strstr(generator.accepted, format_text(region, "(%s)", generator.values[i].name));
        if (!is_read || one_in(&generator, i == 0 ? 30 : 6))
            *APPEND(region, outputs.items, outputs.count) = generator.values[i].name;
    }
    random_graph graph = {.text = whole_text(&generator, &input, join_texts(region, outputs, " ")),
                          .refused = generator.refused};
    input.dims[0] = input.dims[0] == 1 ? 3 : 1;
    graph.rebatched = whole_text(&generator, &input, join_texts(region, outputs, " "));
    return graph;
}

#include "tests/bench/checker/graph_generator.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "tests/support/run.h"

enum { MAX_ELEMENTS = 40000, MAX_MOVES = 10, LARGEST_VALUE = 2000 };

int draw_between(graph_draft *draft, int least, int most)
{
    return least + (int)(draw_bits(&draft->random) % (uint64_t)(PRT_MAX(most, least) - least + 1));
}

bool one_in(graph_draft *draft, int chances)
{
    return draw_between(draft, 1, chances) == 1;
}

const char *draw_word(graph_draft *draft, const char *choices)
{
    int count = 1;

    for (const char *at = choices; *at; at++)
        count += *at == ' ';
    for (int skipped = draw_between(draft, 0, count - 1); skipped > 0; skipped--)
        choices += strcspn(choices, " ") + 1;
    return format_text(draft->region, "%.*s", (int)strcspn(choices, " "), choices);
}

static const char *join_numbers(graph_draft *draft, const int64_t *items, size_t count, const char *separator)
{
    text_list texts = {0};

    for (size_t i = 0; i < count; i++)
        *APPEND(draft->region, texts.items, texts.count) = format_text(draft->region, "%" PRId64, items[i]);
    return join_texts(draft->region, texts, separator);
}

const char *list_text(graph_draft *draft, const int64_t *items, size_t count)
{
    return format_text(draft->region, "[%s]", join_numbers(draft, items, count, ","));
}

const char *draw_list(graph_draft *draft, size_t count, int least, int most)
{
    int64_t *items = ALLOCATE(draft->region, count, int64_t);

    for (size_t i = 0; i < count; i++)
        items[i] = draw_between(draft, least, most);
    return list_text(draft, items, count);
}

int draw_length(graph_draft *draft)
{
    static const int edges[] = {15, 16, 17, 24, 31, 32, 33, 48, 65};
    return one_in(draft, 4) ? edges[draw_between(draft, 0, PRT_COUNT(edges) - 1)] : draw_between(draft, 1, 9);
}

static const char *add_statement(graph_draft *draft, const char *keyword, const char *format, va_list arguments)
{
    const char *name = format_text(draft->region, "%c%zu", *keyword ? *keyword : 'v', draft->names++);
    char *rest = NULL;

    cr_assert_geq(vasprintf(&rest, format, arguments), 0);
    draft->proposed =
        format_text(draft->region, "%s%s%s %s%s\n", draft->proposed, keyword, name, *keyword ? "" : "= ", rest);
    free(rest);
    return name;
}

const char *propose(graph_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(draft, "", format, arguments);
    va_end(arguments);
    return name;
}

const char *propose_constant(graph_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(draft, "const ", format, arguments);
    va_end(arguments);
    return name;
}

static const char *propose_input(graph_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = add_statement(draft, "input ", format, arguments);
    va_end(arguments);
    return name;
}

const char *propose_integers(graph_draft *draft, const int64_t *items, size_t count)
{
    return propose_constant(draft, "int64[%zu] = %s", count, join_numbers(draft, items, count, " "));
}

const char *propose_floats(graph_draft *draft, const prt_shape *shape, const char *range)
{
    const char *dims = list_text(draft, shape->dims, shape->rank);
    return (one_in(draft, 8) ? propose_input : propose_constant)(draft, "float32%s ~ %s", dims, range);
}

static const char *whole_text(graph_draft *draft, const prt_shape *input, const char *outputs)
{
    return format_text(draft->region, "input x float32[n=%s] ~ -2 2\n%s%soutput %s",
                       join_numbers(draft, input->dims, input->rank, ","), draft->accepted, draft->proposed, outputs);
}

/* Backends may differ on NaN, and half precision has a range, so values stay finite and moderate. */
static void accept_if_valid(graph_draft *draft, const prt_shape *input, const char *result)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    const char *text = whole_text(draft, input, result);
    test_model *model = model_from_text("%s", text);
    test_run *run = try_run(model, &options);

    if (run->status == PRT_OK) {
        const prt_tensor value = output_of(run, 0);
        if (prt_tensor_count(&value) <= MAX_ELEMENTS && find_nan(&value, true) == SIZE_MAX &&
            largest_magnitude(&value) <= LARGEST_VALUE) {
            *APPEND(draft->region, draft->values, draft->value_count) = (draft_value){result, value.type, value.shape};
            draft->accepted = format_text(draft->region, "%s%s", draft->accepted, draft->proposed);
        }
    } else {
        *APPEND(draft->region, draft->refused.items, draft->refused.count) = text;
    }
    free_test_run(run);
    free_test_model(model);
}

static prt_shape draw_input_shape(graph_draft *draft)
{
    prt_shape shape;

    do {
        shape.rank = one_in(draft, 2) ? 4 : (size_t)draw_between(draft, 1, 5);
        for (size_t axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = axis == 0 && shape.rank > 2 ? draw_between(draft, 1, 2) : draw_length(draft);
    } while (prt_shape_count(&shape) > MAX_ELEMENTS / 4);
    if (one_in(draft, 25))
        shape.dims[draw_between(draft, 0, (int)shape.rank - 1)] = 0;
    return shape;
}

/* Mostly the latest, which makes the chains that invite fusion. */
static draft_value draw_operand(graph_draft *draft)
{
    size_t index =
        one_in(draft, 5) ? (size_t)draw_between(draft, 0, (int)draft->value_count - 1) : draft->value_count - 1;

    while (draft->values[index].type != PRT_FLOAT32)
        index--;
    return draft->values[index];
}

random_graph draw_graph(uint64_t seed, prt_region *region)
{
    graph_draft draft = {region, draw_bits(&seed), .accepted = "", .proposed = ""};
    prt_shape input = draw_input_shape(&draft);
    const size_t wanted = 1 + (size_t)draw_between(&draft, 2, MAX_MOVES);
    text_list outputs = {0};

    *APPEND(region, draft.values, draft.value_count) = (draft_value){"x", PRT_FLOAT32, input};
    for (int tries = 0; draft.value_count < wanted && tries < 6 * MAX_MOVES; tries++) {
        const draft_value operand = draw_operand(&draft);
        const char *result = draw_move(&draft)(&draft, &operand);
        if (result)
            accept_if_valid(&draft, &input, result);
        draft.proposed = "";
    }
    /* An inner value that is an output too must survive fusion and the arena's reuse. */
    for (size_t i = 0; i < draft.value_count; i++) {
        const bool is_read = strstr(draft.accepted, format_text(region, "(%s,", draft.values[i].name)) ||
                             strstr(draft.accepted, format_text(region, "(%s)", draft.values[i].name));
        if (!is_read || one_in(&draft, i == 0 ? 30 : 6))
            *APPEND(region, outputs.items, outputs.count) = draft.values[i].name;
    }
    random_graph graph = {.text = whole_text(&draft, &input, join_texts(region, outputs, " ")),
                          .refused = draft.refused};
    input.dims[0] = input.dims[0] == 1 ? 3 : 1;
    graph.rebatched = whole_text(&draft, &input, join_texts(region, outputs, " "));
    return graph;
}
